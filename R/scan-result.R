# From the loci's outcomes to a scan's table.

scan_result <- function(outcomes, loci, job) {
  outcomes <- scan_check_columns(outcomes)
  field <- function(name, absent) vapply(outcomes, function(outcome) outcome[[name]] %||% absent, absent)
  status <- new_table(list(locus = loci$locus, status = field("status", ""), n_variants = field("n_variants", 0L),
                           message = field("message", NA_character_)))
  if (isTRUE(job$clusters)) {
    status$unclustered <- vapply(outcomes, function(outcome) toString(outcome[["unclustered"]]), "")
  }
  failed <- which(status$status == "failed")
  if (length(failed) > 0) {
    warn(length(failed), " of ", nrow(status), " loci failed; see `attr(, \"status\")`. The first was ",
         status$locus[failed[1]], ": ", status$message[failed[1]])
  }
  warned <- sum(status$status == "ok" & !is.na(status$message))
  if (warned > 0) inform(warned, " of ", nrow(status), " loci gave warnings; see `attr(, \"status\")`.")

  tables <- lapply(outcomes, `[[`, "rows")
  filled <- tables[lengths(tables) > 0]
  # A user's columns may be factors or dates, which only the slower `rbind()` keeps.
  stack <- if (job$name == "function") function(x) do.call(rbind, c(x, make.row.names = FALSE)) else stack_columns
  rows <- if (length(filled) > 0) stack(filled) else job$columns
  columns <- c(list(locus = rep(loci$locus, vapply(tables, NROW, 0L))), rows)
  sets <- lapply(outcomes, `[[`, "sets")
  structure(new_table(stats::setNames(columns, make.unique(names(columns)))), status = status, loci = loci,
            sets = stats::setNames(sets, loci$locus), class = c("traitwise_scan", "data.frame"))
}

# Fails the loci whose columns are not those of the first result.
scan_check_columns <- function(outcomes) {
  columns <- lapply(outcomes, function(outcome) names(outcome$rows))
  first <- Find(Negate(is.null), columns)
  for (i in which(lengths(columns) > 0 & !vapply(columns, identical, NA, first))) {
    cause <- paste0("Its columns (", first_few(columns[[i]], 10), ") are not those of the first result (",
                    first_few(first, 10), ").")
    outcomes[[i]] <- scan_failure(cause, outcomes[[i]]$n_variants)
  }
  outcomes
}
