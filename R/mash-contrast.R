#' Change the error correlation, or compare conditions with a baseline
#'
#' `mash_update_data()` replaces `V`, and then turns the estimates into differences from a baseline. The
#' differences share the baseline's error, and the model allows for that. `contrast_matrix()` gives the
#' matrix that forms them.
#'
#' @param mashdata A result of [mash_set_data()].
#' @param ref The baseline: the number or name of a condition, or `"mean"` for the mean of all conditions.
#' @param V A new error correlation, as in [mash_set_data()]. It always describes the original conditions.
#' @param R A whole number of conditions, at least 2.
#' @param name A vector of their names.
#' @return `mash_update_data()` returns the data. With a baseline they have one condition fewer, `alpha` is
#'   0, and three fields are added: `Shat_orig`, the original standard errors; `L`, the contrast matrix; and
#'   `LSVSLt`, the correlation of the differences (an array if it varies by test). With `"mean"`,
#'   posteriors report every original condition.
#'
#'   `contrast_matrix()` returns an `R - 1` by `R` matrix with the attribute `reference`.
#' @family mash
#' @examples
#' set.seed(1)
#' sims <- sim_contrast2(200, 4)
#' data <- mash_update_data(mash_set_data(sims$Chat, sims$Shat), ref = 4)
#' mash(data, cov_canonical(data), verbose = FALSE)
#' contrast_matrix(3, "mean")
#' @export
mash_update_data <- function(mashdata, ref = NULL, V = NULL) {
  data <- unclass(mash_check_data(mashdata, "mashdata"))
  has_baseline <- !is.null(data[["L"]])
  if (!is.null(V)) {
    data$V <- mash_check_correlation(V, if (has_baseline) data$Shat_orig else data$Bhat)
    data$commonV <- is.matrix(data$V)
    data$estimatedV <- NULL
  }
  if (!is.null(ref)) {
    if (has_baseline) abort("`mashdata` already has a baseline, so `ref` cannot be set. Start from mash_set_data().")
    data <- mash_subtract_baseline(data, ref)
  }
  if (!is.null(ref) || (has_baseline && !is.null(V))) data <- mash_add_contrast_errors(data)
  mash_new_data(data)
}

#' @rdname mash_update_data
#' @export
contrast_matrix <- function(R, ref, name = 1:R) {
  R <- check_count(R, 1, 1e4)
  if (R < 2) abort("A baseline `ref` needs at least two conditions.")
  check_length(name, R, "condition")
  if (!is.atomic(ref) || length(ref) != 1 || !(ref %in% seq_len(R) || ref %in% c(as.character(name), "mean"))) {
    abort("`ref` must be \"mean\", a number from 1 to ", R, " or one of ", first_few(quoted(name)), ", not ",
          describe(ref), ".")
  }
  baseline <- if (is.numeric(ref) && ref %in% seq_len(R)) ref else match(ref, name, match(ref, seq_len(R)))
  if (is.na(baseline)) {
    contrasts <- diag(R)[-R, , drop = FALSE] - 1 / R
    labels <- paste0(name[-R], "-mean")
  } else {
    contrasts <- diag(R)[-baseline, , drop = FALSE]
    contrasts[, baseline] <- -1
    labels <- paste0(name[-baseline], "-", name[baseline])
  }
  structure(contrasts, dimnames = list(labels, name), reference = ref)
}

mash_subtract_baseline <- function(data, ref) {
  size <- ncol(data$Bhat)
  L <- contrast_matrix(size, ref, colnames(data$Bhat) %||% seq_len(size))
  if (data$alpha != 0) {
    warn("Differences from a baseline are taken on the original scale, so `alpha` is now 0.")
    data$Bhat <- data$Bhat * data$Shat_alpha
    data$Shat <- data$Shat * data$Shat_alpha
  }
  Shat_orig <- data$Shat
  dimnames(Shat_orig) <- dimnames(data$Bhat)
  c(list(Bhat = tcrossprod(data$Bhat, L), Shat = NULL, Shat_orig = Shat_orig,
         Shat_alpha = matrix(1, nrow(Shat_orig), size - 1), V = data$V, commonV = data$commonV, alpha = 0, L = L),
    data[names(data) == "estimatedV"])
}

mash_add_contrast_errors <- function(data) {
  tests <- nrow(data$Bhat)
  shared <- data$commonV && all(data$Shat_orig == rep(data$Shat_orig[1, ], each = tests))
  errors <- native(rs_mash_contrast_errors(mash_native_data(data, if (shared) 1)))
  data$Shat <- mash_rows(errors$errors, if (shared) rep(1, tests))
  data$LSVSLt <- if (shared) matrix(errors$correlations, ncol(data$Bhat)) else errors$correlations
  data
}
