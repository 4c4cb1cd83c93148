# A scan's finished loci on disk: one file each, named by a hash of all that its result depends on.
# They are a cache. Another version of the package has other names, and so computes afresh.

checkpoint_directory <- function(checkpoint) {
  checkpoint <- system_path(check_string(checkpoint))
  dir.create(checkpoint, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(checkpoint) || file.access(checkpoint, 2) != 0) {
    abort("`checkpoint` must be a directory that can be written to, and ", quoted(checkpoint), " is not.")
  }
  normalizePath(checkpoint)
}

checkpoint_store <- function(directory, job, reference) {
  source <- lapply(if (is_reference_list(reference)) reference else list(reference), function(one) {
    if (inherits(one, "plink")) {
      check_plink(one)$source
    } else if (inherits(one, "ld")) {
      one[c("n", "storage")]
    }
  })
  files <- lapply(job$indexed, function(study) {
    list(study[c("name", "prefix", "label")], lapply(study$opened, `[[`, "stamp"))
  })
  context <- list(job[c("name", "identity", "arguments")], source, files,
                  as.character(getNamespaceVersion("traitwise")))
  list(directory = directory, context = fingerprint(context))
}

checkpoint_file <- function(store, task) {
  paste0(store$directory, "/", fingerprint(list(store$context, task)), ".rds")
}

# The outcome, or NULL if it is absent or damaged.
checkpoint_read <- function(file) {
  if (is.null(file) || !file.exists(file)) return(NULL)
  tryCatch({
    saved <- readRDS(file)
    if (identical(saved$hash, fingerprint(list(basename(file), saved$outcome)))) unserialize(saved$outcome)
  }, error = function(error) NULL, warning = function(warning) NULL)
}

checkpoint_write <- function(file, outcome) {
  if (is.null(file) || outcome$status == "failed") return(invisible())
  bytes <- serialize(outcome, NULL)
  saved <- list(hash = fingerprint(list(basename(file), bytes)), outcome = bytes)
  save_whole(saved, file)
}

# A full disk must not lose the results that are in memory.
checkpoint_keep <- function(file, outcome, only_if_absent = FALSE) {
  if (is.null(file) || (only_if_absent && !is.null(checkpoint_read(file)))) return(invisible())
  tryCatch(checkpoint_write(file, outcome), traitwise_error = function(error) warn(conditionMessage(error)))
}
