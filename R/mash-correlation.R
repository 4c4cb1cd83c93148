#' Estimate the correlation of errors between conditions
#'
#' Errors are correlated when conditions share samples, and ignoring that makes false discoveries.
#' [mash_set_data()] makes the simple estimate by itself if it is given no `V`. Call these functions to look at
#' the estimate or to refine it, on all tests or a random subset.
#'
#' `estimate_null_correlation_simple()` weights up to 20,000 evenly spaced tests by how null they look, with a normal
#' taper whose bias is known and is removed (Windham 1995). Missing cells are filled in by EM, and the sampling noise
#' of the eigenvalues is shrunk away (Ledoit and Wolf 2022). Effects only add variance to z-scores, whereas correlated
#' errors leave some combinations of conditions with a variance below one. The errors count as correlated when that
#' shortfall is beyond chance (p < 0.0025), and it sets how much of the remaining variance is put down to them.
#'
#' Otherwise, with fewer than about three null tests for each condition, or with `unbiased = FALSE`, the estimate is
#' mashr's: the correlation of the tests with no z-score beyond `z_thresh`, which that cut shrinks toward zero. Each
#' pair of conditions then uses the tests that observe both; if the result is not positive definite, its small
#' eigenvalues are raised, with a warning.
#'
#' `mash_estimate_corr_em()` maximises the likelihood of the whole model, by EM steps for `V` between fits of
#' the mixture weights. During those steps, a standard error below 1e-5 of its condition's median is raised to that.
#'
#' @section Accuracy:
#' The mean estimate of a correlation of 0.3 from 10,000 tests, by `scripts/mash-flash-error-rates.R`:
#'
#' | Conditions | No effects | `unbiased = FALSE` | Effects in 30% | `unbiased = FALSE` |
#' |--:|--:|--:|--:|--:|
#' | 5 | 0.31 | 0.22 | 0.33 | 0.21 |
#' | 20 | 0.31 | 0.15 | 0.32 | 0.14 |
#' | 50 | 0.30 | 0.09 | 0.33 | 0.09 |
#'
#' @inheritParams mash
#' @param z_thresh A number. The larger it is, the larger the z-scores that look null: it is the width of the taper,
#'   or the point of the cut.
#' @param est_cor Logical: whether to estimate a correlation matrix, or a covariance matrix.
#' @param unbiased Logical: `FALSE` always gives mashr's estimate.
#' @param init A positive definite matrix to start from. The default is the simple estimate with `unbiased = FALSE`.
#' @param max_iter A whole number: the most EM steps.
#' @param tol A number. A step that gains no more log-likelihood is the last; one that loses any is dropped.
#' @param track_fit Logical: whether to keep the fit before each step.
#' @param details Logical: whether to return more than `V`.
#' @param ... Passed to [mash()].
#' @return A matrix of conditions by conditions. With `details`, `mash_estimate_corr_em()` returns a list of
#'   that matrix `V`; `mash.model`, its fit at `outputlevel` 3; `loglik`, of every fit that was kept; `niter`, their
#'   number; and, with `track_fit`, `trace`, a list of the `V` and `mash.model` before each step.
#' @references Windham MP (1995). Journal of the Royal Statistical Society B 57:599.
#'
#'   Ledoit O, Wolf M (2022). Bernoulli 28:1519.
#' @family mash
#' @examples
#' set.seed(1)
#' z <- matrix(rnorm(1500), 500) %*% chol(0.5 + 0.5 * diag(3))
#' data <- mash_set_data(z)
#' estimate_null_correlation_simple(data)
#' mash_estimate_corr_em(data, cov_canonical(data), details = FALSE)
#' @export
estimate_null_correlation_simple <- function(data, z_thresh = 2, est_cor = TRUE, unbiased = TRUE) {
  mash_check_data(data)
  z_thresh <- check_number(z_thresh, 0, open = TRUE, finite = FALSE)
  est_cor <- check_flag(est_cor)
  V <- if (check_flag(unbiased)) mash_null_correlation(data, z_thresh, est_cor)
  V %||% mash_truncated_correlation(data, z_thresh, est_cor)
}

mash_native_z_scores <- function(data) {
  c(mash_cells(data, NULL), list(V = diag(ncol(data$Bhat)), baseline = NULL))
}

# NULL if too few tests look null or, with `est_cor`, if the data allow independent errors.
mash_null_correlation <- function(data, z_thresh = 2, est_cor = TRUE) {
  V <- native(rs_mash_null_correlation(mash_native_z_scores(data), z_thresh, est_cor))
  if (!is.null(V)) mash_name_conditions(V, data)
}

# Data that were given no `V` take that of the prior `g`, or else keep their own estimate.
mash_settle_correlation <- function(data, g) {
  if (is.null(data[["estimatedV"]])) return(data)
  if (!is.null(g[["V"]])) {
    return(mash_update_data(data, V = mash_check_correlation(g$V, data[["Shat_orig"]] %||% data$Bhat, "g$V")))
  }
  if (isTRUE(data$estimatedV)) mash_announce_correlation(data$V)
  data
}

mash_announce_correlation <- function(V) {
  inform("The errors are correlated between conditions (", mash_describe_correlation(V), "), so `V` was estimated. ",
         "Give `V = diag(", ncol(V), ")` to treat them as independent.")
}

mash_describe_correlation <- function(V) {
  pairs <- stats::cov2cor(V)[lower.tri(V)]
  sprintf("mean %.2f, from %.2f to %.2f", mean(pairs), min(pairs), max(pairs))
}

mash_is_identity <- function(V) all(V == diag(ncol(V)))

mash_truncated_correlation <- function(data, z_thresh, est_cor) {
  size <- ncol(data$Bhat)
  found <- native(rs_mash_null_covariance(mash_native_z_scores(data), z_thresh))
  V <- found$covariance
  if (found$tests < size || any(diag(V) <= 0)) {
    abort("There is not enough null data: ", found$tests, " tests have every z-score within `z_thresh` = ", z_thresh,
          ", too few to show how each of the ", size, " conditions varies. Use more random tests, or raise `z_thresh`.",
          class = "traitwise_too_few_nulls")
  }
  spectrum <- eigen(V, symmetric = TRUE)
  if (spectrum$values[size] <= 1e-12 * spectrum$values[1]) {
    warn("The covariance of the null tests is not positive definite, so its smallest eigenvalues were raised.")
    V <- tcrossprod(spectrum$vectors * rep(sqrt(pmax(spectrum$values, 1e-3 * mean(spectrum$values))), each = size))
  }
  mash_name_conditions(if (est_cor) stats::cov2cor(V) else V, data)
}
