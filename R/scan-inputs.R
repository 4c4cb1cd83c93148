# A scan's studies: those that are read whole and aligned once, and the indexed files that are read a locus at a time.

# Each of `name_studies()` with its `input`, and whether it `finds_loci`.
scan_studies <- function(inputs, finds_loci) {
  Map(function(study, input) c(study, list(input = input, finds_loci = finds_loci)), name_studies(inputs), inputs)
}

# The alignment (see `align_studies()`) of the studies that are read whole, the `indexed` ones with their `opened`
# files, and the `fields` that a locus has.
scan_open <- function(studies, reference, fields) {
  aligned <- align_start(reference, vapply(studies, `[[`, "", "name"))
  add_whole <- function(study) {
    own <- c(fields, if (study$finds_loci) "neg_log_10_p_value")
    with_input_name(study$said_as, {
      x <- as_sumstats(study$input, "sumstats", fields_need(own))
      aligned <<- scan_add(aligned, study, x, harmonize_settings(), own)
    })
  }
  studies <- lapply(studies, function(study) {
    c(study, list(opened = with_input_name(study$said_as, scan_open_indexed(study$input))))
  })
  indexed <- list()
  for (study in studies[order(lengths(lapply(studies, `[[`, "opened")) > 0)]) {
    # While there are no variants, the first indexed study stands in for them.
    first <- if (is.null(aligned$variants) && length(indexed) > 0) indexed[[1]]
    by_locus <- !is.null(study$opened) &&
      !with_input_name(study$said_as, scan_builds_differ(study$opened, aligned$variants, first$opened))
    if (by_locus) {
      indexed <- c(indexed, list(study))
      next
    }
    if (!is.null(first)) {
      add_whole(first)
      indexed <- indexed[-1]
    }
    add_whole(study)
  }
  indexed <- lapply(indexed, function(study) study[names(study) != "input"])
  if (!is.null(aligned$variants)) check_positions(aligned$variants)
  list(aligned = in_given_order(aligned), indexed = indexed, fields = fields)
}

in_given_order <- function(aligned) {
  places <- match(vapply(aligned$studies, `[[`, "", "name"), names(aligned$of_study))
  if (is.unsorted(places)) aligned$studies <- aligned$studies[order(places)]
  aligned
}

# As `align_add()`, for a study that does not take its input along. It notes which columns `have_cases`.
scan_add <- function(aligned, study, x, settings, fields) {
  study[c("input", "opened")] <- NULL
  counted <- !is.na(x[["n_cases"]])
  if (any(counted)) study$have_cases <- study_columns(study, unique(x[["trait"]][counted]))
  x$n <- effective_size(x)
  lacking <- Filter(function(field) is_all_missing(x[[field]]), intersect(fields, c("n", "effect_allele_frequency")))
  align_add(aligned, study, x, settings, setdiff(fields, lacking))
}

# The input's files if all have an index that works, or else NULL.
scan_open_indexed <- function(input) {
  if (!is.character(input) || length(input) == 0 || anyNA(input)) return(NULL)
  if (any(vapply(input, function(path) is.null(find_index(path)), NA))) return(NULL)
  opened <- lapply(unname(input), open_sumstats)
  if (all(vapply(opened, `[[`, NA, "indexed"))) opened
}

# The rows of an indexed study in some regions; NULL if it has none.
scan_read <- function(opened, regions, needs, next_regions = NULL) {
  tables <- Filter(nrow, lapply(opened, sumstats_rows, regions, needs = needs, next_regions = next_regions))
  if (length(tables) > 0) new_table(stack_columns(tables))
}

# An index finds positions, so it cannot serve a study that must be matched by id. The test is that of `harmonize()`,
# against the `variants` or else the files of an `earlier` study, in the first window where they share enough ids.
scan_builds_differ <- function(opened, variants, earlier) {
  if (is.null(variants) && is.null(earlier)) return(FALSE)
  middle <- if (!is.null(variants)) variant_rows(variants, ceiling(nrow(variants) / 2))
  around <- function(site, reach) {
    at <- site$base_pair_location
    new_regions(as_chromosomes(site$chromosome), max(1, at - reach), at + reach, "")
  }
  settings <- c(harmonize_settings(), repeats = TRUE, own_reference = FALSE)
  for (probe in list(list(middle, scan_probe_flank), list(opened[[1]]$first_site, scan_start_flank),
                     list(earlier[[1]]$first_site, scan_start_flank))) {
    site <- probe[[1]]
    if (is.null(site) || anyNA(site[variant_fields[2:3]])) next
    x <- scan_read(opened, around(site, probe[[2]]), "effects")
    known <- if (!is.null(x)) variants %||% scan_read(earlier, around(site, probe[[2]] + scan_build_shift), "effects")
    named <- which(known$rsid %in% distinct_texts(x$rsid %||% character()) & !is.na(known$rsid))
    if (length(unique(known$rsid[named])) < scan_probe_ids) next
    moved <- !is.null(native(rs_harmonize(x, variant_rows(known, named), NULL, settings))$moved)
    if (moved) inform("Its positions are of another genome build, so it is read whole. `liftover()` would avoid that.")
    return(moved)
  }
  FALSE
}

# The shared ids that the test needs, and a flank that holds so many, even on an array.
scan_probe_ids <- 20
scan_probe_flank <- 1e5
# A file may begin in the first 200 kb of chromosome 1, where GRCh37 and GRCh38 agree.
scan_start_flank <- 1e6
# Near a chromosome's start, a variant moves by less than this from one human build to the next.
scan_build_shift <- 2e6

# The loci of the studies that find them.
scan_default_loci <- function(inputs) {
  settings <- loci_settings()
  finding <- function(studies) Filter(function(study) study$finds_loci, studies)
  hits_of <- function(study, aligned) {
    loci_hits(aligned$variants, study$rows$reference_row, study$rows$neg_log_10_p_value, settings)
  }
  hits <- lapply(finding(inputs$aligned$studies), hits_of, inputs$aligned)
  for (study in finding(inputs$indexed)) {
    x <- with_input_name(study$said_as, scan_significant_rows(study$opened, settings$threshold))
    if (!is.null(x) && length(inputs$aligned$tables) > 0) {
      # Only their places matter here. Each locus is harmonised, and warned about, when it is read.
      partial <- c(harmonize_settings(palindromic = "keep"), partial = TRUE)
      aligned <- with_input_name(study$said_as, suppressWarnings(
        scan_add(`[[<-`(inputs$aligned, "studies", list()), study, x, partial, "neg_log_10_p_value")
      ))
      hits <- c(hits, list(hits_of(aligned$studies[[1]], aligned)))
    } else {
      x <- x %||% new_table(study$opened[[1]]$empty$columns)
      hits <- c(hits, list(loci_hits(x, seq_len(nrow(x)), x$neg_log_10_p_value, settings)))
    }
  }
  loci <- loci_around(hits, settings)
  inform("Found ", count_text(nrow(loci)), if (nrow(loci) == 1) " locus" else " loci", " with p below 5e-8.")
  loci[1:4]
}

# Windows that hold under a million rows of an all-pairs eQTL file. The last takes all beyond a .tbi index's reach.
scan_window_starts <- c(0, seq(2^24, 2^29, 2^24))

scan_significant_rows <- function(opened, threshold) {
  ends <- c(scan_window_starts[-1] - 1, Inf)
  parts <- lapply(opened, function(file) {
    windows <- expand.grid(at = seq_along(ends), chromosome = unique(file$index$chromosomes), stringsAsFactors = FALSE)
    Map(windows$chromosome, windows$at, USE.NAMES = FALSE, f = function(chromosome, at) {
      x <- sumstats_rows(file, new_regions(chromosome, scan_window_starts[at], ends[at], ""))
      variant_rows(x, which(x$neg_log_10_p_value > threshold & x$standard_error > 0), names(x))
    })
  })
  parts <- Filter(nrow, unlist(parts, recursive = FALSE))
  if (length(parts) > 0) new_table(stack_columns(parts))
}

# Moves `prior_weights` that are named by variant from the `arguments` to the aligned variants, which loci then carry.
scan_place_weights <- function(variants, weights) {
  weights <- check_numbers(weights, min = 0, arg = "prior_weights")
  at <- match(variants$rsid, names(weights), incomparables = NA)
  if (anyNA(at)) at[is.na(at)] <- match(variant_labels(variants)[is.na(at)], names(weights))
  if (all(is.na(at))) {
    abort("`prior_weights` names no variant of the reference: it begins with ", quoted(names(weights)[1]),
          ", and the reference with ", quoted(variants$rsid[1]), ".")
  }
  if (anyNA(at)) inform("The median of `prior_weights` serves for ", counted(sum(is.na(at)), "other variant"), ".")
  variants$prior_weight <- replace(unname(weights)[at], is.na(at), stats::median(weights))
  variants
}
