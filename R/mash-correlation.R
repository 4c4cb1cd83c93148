#' Estimate the correlation of errors between conditions
#'
#' Errors are correlated when conditions share samples, and ignoring that makes false discoveries. Estimate
#' the correlation from all tests or a random subset, and pass it as `V` to [mash_set_data()] or [mash_update_data()].
#'
#' `estimate_null_correlation_simple()` uses the z-scores of tests that look null. With missing cells, each
#' pair of conditions uses the tests that observe both; if the result is not positive definite, its small
#' eigenvalues are raised, with a warning. Cutting off large z-scores shrinks the estimate toward zero.
#'
#' `mash_estimate_corr_em()` maximises the likelihood of the whole model, by EM steps for `V` between fits of
#' the mixture weights. During those steps, a standard error below 1e-5 of its condition's median is raised to that.
#'
#' @inheritParams mash
#' @param z_thresh A number. A test looks null if all its z-scores are smaller than this in size.
#' @param est_cor Logical: whether to estimate a correlation matrix, or a covariance matrix.
#' @param init A positive definite matrix to start from. The default is the simple estimate.
#' @param max_iter A whole number: the most EM steps.
#' @param tol A number. A step that gains no more log-likelihood is the last; one that loses any is dropped.
#' @param track_fit Logical: whether to keep the fit before each step.
#' @param details Logical: whether to return more than `V`.
#' @param ... Passed to [mash()].
#' @return A matrix of conditions by conditions. With `details`, `mash_estimate_corr_em()` returns a list of
#'   that matrix `V`; `mash.model`, its fit at `outputlevel` 3; `loglik`, of every fit that was kept; `niter`, their
#'   number; and, with `track_fit`, `trace`, a list of the `V` and `mash.model` before each step.
#' @family mash
#' @examples
#' set.seed(1)
#' z <- matrix(rnorm(1500), 500) %*% chol(0.5 + 0.5 * diag(3))
#' data <- mash_set_data(z)
#' estimate_null_correlation_simple(data)
#' mash_estimate_corr_em(data, cov_canonical(data), details = FALSE)
#' @export
estimate_null_correlation_simple <- function(data, z_thresh = 2, est_cor = TRUE) {
  mash_check_data(data)
  z_thresh <- check_number(z_thresh, 0, open = TRUE, finite = FALSE)
  est_cor <- check_flag(est_cor)
  size <- ncol(data$Bhat)
  input <- list(Bhat = data$Bhat, Shat = data$Shat, V = diag(size), baseline = NULL)
  found <- native(rs_mash_null_covariance(input, z_thresh))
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

#' @rdname estimate_null_correlation_simple
#' @export
mash_estimate_corr_em <- function(data, Ulist, init, max_iter = 30, tol = 1, est_cor = TRUE, track_fit = FALSE,
                                  prior = c("nullbiased", "uniform"), details = TRUE, ...) {
  mash_check_data(data)
  if (!is.null(data[["L"]])) abort("`data` holds contrasts. Estimate `V` before setting a baseline with `ref`.")
  options <- list(max_iter = check_count(max_iter, 0), tol = check_number(tol, 0), est_cor = check_flag(est_cor))
  details <- check_flag(details)
  track_fit <- check_flag(track_fit)
  known <- setdiff(names(formals(mash)), c("data", "Ulist", "prior"))
  given <- Filter(Negate(is.null), mash_dots(list(...), sapply(known, function(name) NULL)))
  settings <- utils::modifyList(as.list(formals(mash)), given)
  init <- if (missing(init) || is.null(init)) mash_starting_correlation(data, est_cor) else check_matrix(init)
  data <- mash_update_data(data, V = mash_check_correlation(init, data$Bhat, "init"))

  fitting <- c(list(Ulist = if (!missing(Ulist)) Ulist), if (!missing(prior)) list(prior = prior), given)
  fitting[c("outputlevel", "verbose")] <- list(1, FALSE)
  g <- do.call(mash, c(list(data), fitting))$fitted_g
  options$pi_thresh <- as.double(settings$pi_thresh)
  options["penalties"] <- list(if (!settings$fixg) mash_penalties(prior, settings$nullweight, length(g$pi)))
  input <- mash_floor_errors(mash_native_data(data))
  steps <- native(rs_mash_estimate_correlation(input, mash_native_prior(g), options))
  last <- steps[[length(steps)]]
  if (!details) return(mash_name_conditions(last$V, data))

  request <- mash_request(data, settings$pi_thresh, settings[["A"]], settings$posterior_samples, settings$seed,
                          settings$output_lfdr, TRUE)
  complete <- function(step) {
    data$V <- mash_name_conditions(step$V, data)
    g$pi[] <- step$pi
    list(V = data$V, mash.model = mash_apply_prior(data, g, request, 3))
  }
  loglik <- vapply(steps, `[[`, 0, "loglik") - if (data$alpha == 0) 0 else sum(log(data$Shat_alpha))
  result <- c(complete(last), list(loglik = loglik, niter = length(steps)))
  # A step was tried from the last fit too, unless that fit itself ended the search.
  ended <- length(steps) > options$max_iter || any(diff(loglik) <= options$tol)
  if (track_fit) result$trace <- lapply(steps[seq_len(length(steps) - ended)], complete)
  result
}

mash_starting_correlation <- function(data, est_cor) {
  tryCatch(estimate_null_correlation_simple(data, est_cor = est_cor), traitwise_too_few_nulls = function(error) {
    warn("Too few tests look null for a simple estimate of `V`, so EM starts from the identity.")
    diag(ncol(data$Bhat))
  })
}
