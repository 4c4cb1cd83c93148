# Making and reading the fields of mash's data.

mash_new_data <- function(fields) structure(fields, class = c("traitwise_mash_data", "mash"))

mash_missing_error <- 1e6

mash_is_missing <- function(Bhat, Shat) Shat == mash_missing_error & Bhat == 0

mash_name_conditions <- function(V, data) {
  conditions <- colnames(data$Bhat)
  `dimnames<-`(V, if (!is.null(conditions)) list(conditions, conditions))
}

mash_rows <- function(x, rows) if (is.null(rows)) x else x[rows, , drop = FALSE]

# The `Bhat` and `Shat` of `rows`, in which a contrast with a missing cell is itself marked as missing.
mash_cells <- function(data, rows) {
  cells <- list(Bhat = mash_rows(data$Bhat, rows), Shat = mash_rows(data$Shat, rows))
  if (is.null(data[["L"]]) || max(data$Shat_orig) < mash_missing_error) return(cells)
  absent <- tcrossprod(mash_rows(data$Shat_orig, rows) == mash_missing_error, data$L != 0) > 0
  list(Bhat = replace(cells$Bhat, absent, 0), Shat = replace(cells$Shat, absent, mash_missing_error))
}

# NULL without a baseline, 0 for the mean, or the number of the baseline condition.
mash_baseline <- function(data) {
  if (!is.null(data[["L"]])) match(-1, data$L[1, ], 0L)
}

# The data as bindings/src/mash.rs reads them.
mash_native_data <- function(data, rows = NULL) {
  V <- data$V
  if (!is.double(V)) storage.mode(V) <- "double"
  if (!is.matrix(V) && !is.null(rows)) V <- V[, , rows, drop = FALSE]
  baseline <- mash_baseline(data)
  list(Bhat = mash_rows(data$Bhat, rows), Shat = mash_rows(if (is.null(baseline)) data$Shat else data$Shat_orig, rows),
       V = V, baseline = baseline, units = if (data$alpha != 0) mash_rows(data$Shat_alpha, rows))
}
