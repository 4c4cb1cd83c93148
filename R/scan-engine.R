# The course of a scan, for `scan_loci()` and `colocalize()`.

# `studies` is from `scan_studies()`, `job` from `scan_job()` and `workers` from `scan_check_workers()`.
scan_genome <- function(studies, job, loci, reference, checkpoint, workers) {
  if (!is.null(loci)) loci <- scan_named_loci(loci)
  directory <- if (!is.null(checkpoint)) checkpoint_directory(checkpoint)
  inputs <- scan_open(studies, reference, c("beta", "standard_error", "n", setdiff(job$cells, "n")))
  if (job$uses_ld && !is.null(names(job$arguments[["prior_weights"]])) && job$name != "function") {
    inputs$aligned$variants <- scan_place_weights(inputs$aligned$variants, job$arguments$prior_weights)
    job$arguments$prior_weights <- NULL
  }
  subset <- if (job$name == "hyprcoloc") job$arguments[["trait.subset"]]
  if (is.character(subset) || is.factor(subset)) scan_check_trait_names(as.character(subset), inputs)
  if (is.null(loci)) loci <- scan_default_loci(inputs)
  if (length(inputs$indexed) > 0) inputs$aligned <- scan_trim(inputs$aligned, loci)
  job <- c(job, inputs[c("indexed", "fields")])
  store <- if (!is.null(directory)) checkpoint_store(directory, job, reference)
  outcomes <- scan_run(nrow(loci), scan_tasks(inputs, loci, job$uses_ld, store), job, workers)
  scan_warn_unused(inputs$indexed, outcomes)
  structure(scan_result(outcomes, loci, job), inputs = scan_kept_inputs(studies, reference))
}

scan_named_loci <- function(loci) {
  regions <- as_regions(loci)
  given <- if (inherits(loci, "GRanges")) GenomicRanges::mcols(loci)$locus else if (is.data.frame(loci)) loci[["locus"]]
  check_labels(given, nrow(regions), "locus", "loci$locus")
  names <- if (is.null(given)) loci_names(regions) else as_labels(given)
  if (anyDuplicated(names)) {
    abort("`loci` has ", quoted(names[anyDuplicated(names)]),
          " twice. Give each locus once, or a `locus` name of its own.")
  }
  `attr<-`(new_table(c(list(locus = names), regions)), "numbered", attr(regions, "numbered"))
}

# Of a study that is read whole, `harmonize()` would have said so.
scan_warn_unused <- function(indexed, outcomes) {
  judged <- Filter(function(outcome) outcome$status != "failed", outcomes)
  unused <- setdiff(vapply(indexed, `[[`, "", "name"), unlist(lapply(judged, `[[`, "studies")))
  if (length(unused) > 0 && length(judged) > 0) {
    warn("No locus has a variant of ", first_few(quoted(unused)), ". Check the chromosomes and the genome build.")
  }
}

# What `plot_locus()` reads again. Tables are shared with the caller, not copied.
scan_kept_inputs <- function(studies, reference) {
  studies <- lapply(studies, function(study) {
    if (is.character(study$input)) study$input <- kept_path(normalizePath(system_path(study$input), mustWork = FALSE))
    replace(study, "finds_loci", FALSE)
  })
  list(studies = studies, reference = reference)
}
