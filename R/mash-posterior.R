#' Apply a fitted prior to new tests
#'
#' Posteriors and log-likelihoods under a given prior. Tests are streamed in blocks and only components with
#' weight are computed, so the memory needed is little more than the result.
#'
#' @inheritParams mash
#' @param g A fit of [mash()], or its `fitted_g`.
#' @param output_posterior_cov Logical: whether to add posterior covariances.
#' @param algorithm.version Accepted so that mashr scripts run; it changes nothing.
#' @return `mash_compute_posterior_matrices()` returns the `result` of [mash()], with `lfdr`.
#'   `mash_compute_vloglik()` returns each test's log-likelihood in a one-column matrix, and
#'   `mash_compute_loglik()` their sum.
#' @family mash
#' @examples
#' set.seed(1)
#' train <- mash_set_data(simple_sims(100, 3, 1)$Bhat)
#' test <- mash_set_data(simple_sims(2, 3, 1)$Bhat)
#' fit <- mash(train, cov_canonical(train), verbose = FALSE)
#' mash_compute_loglik(fit, test)
#' mash_compute_posterior_matrices(fit, test, A = rbind(average = rep(1 / 3, 3)))$PosteriorMean
#' @export
mash_compute_posterior_matrices <- function(g, data, pi_thresh = 1e-10, algorithm.version = c("Rcpp", "R"), A = NULL,
                                            output_posterior_cov = FALSE, posterior_samples = 0, seed = 123) {
  g <- mash_prior_for_new_data(g, data)
  request <- mash_request(data, pi_thresh, A, posterior_samples, seed, TRUE, check_flag(output_posterior_cov))
  mash_result(mash_compute(mash_settle_correlation(data, g), mash_native_prior(g), request, request$outputs))
}

#' @rdname mash_compute_posterior_matrices
#' @export
mash_compute_vloglik <- function(g, data, algorithm.version = c("Rcpp", "R")) {
  g <- mash_prior_for_new_data(g, data)
  request <- list(pi_thresh = 0, transformation = NULL, seed = 0)
  wanted <- list(log_likelihood = mash_output(c(nrow(data$Bhat), 1)))
  mash_compute(mash_settle_correlation(data, g), mash_native_prior(g), request, wanted)$log_likelihood
}

#' @rdname mash_compute_posterior_matrices
#' @export
mash_compute_loglik <- function(g, data, algorithm.version = c("Rcpp", "R")) sum(mash_compute_vloglik(g, data))

mash_prior_for_new_data <- function(g, data) {
  prior <- mash_given_prior(g, mash_check_data(data))
  if (is.null(g[["fitted_g"]])) {
    inform("`g` is not a whole fit, so its `alpha` cannot be checked against that of `data`.")
  }
  prior
}

# The checked settings of a posterior, and the arrays that it fills.
mash_request <- function(data, pi_thresh, A, posterior_samples, seed, lfdr, covariance) {
  transformation <- mash_transformation(data, A)
  tests <- rownames(data$Bhat)
  quantities <- if (is.null(transformation)) colnames(data$Bhat) else rownames(transformation)
  size <- c(nrow(data$Bhat), if (is.null(transformation)) ncol(data$Bhat) else nrow(transformation))
  cells <- mash_output(size, list(tests, quantities))
  outputs <- list(mean = cells, sd = cells, negative = cells, lfsr = cells)
  if (lfdr) outputs$lfdr <- cells
  if (covariance) outputs$covariance <- mash_output(size[c(2, 2, 1)], list(quantities, quantities, tests))
  draws <- check_count(posterior_samples, 0, 1e7)
  if (draws > 0) {
    outputs$samples <- mash_output(c(size, draws), list(tests, quantities, paste0("sample_", seq_len(draws))))
  }
  list(pi_thresh = check_number(pi_thresh, 0, 1), transformation = transformation, seed = check_number(seed),
       outputs = outputs)
}

mash_output <- function(dim, dimnames = NULL) {
  list(dim = as.integer(dim), dimnames = if (any(lengths(dimnames) > 0)) dimnames)
}

# The matrix that turns the model's effects into those reported; NULL for the identity.
mash_transformation <- function(data, A) {
  restore <- NULL
  conditions <- colnames(data$Bhat)
  if (identical(mash_baseline(data), 0L)) {
    restore <- rbind(diag(ncol(data$Bhat)), -1)
    conditions <- rownames(restore) <- paste0(colnames(data$L), "-mean")
  }
  if (is.null(A)) return(restore)
  A <- check_finite(check_matrix(if (is.vector(A)) t(A) else A, arg = "A"), arg = "A")
  size <- ncol(data$Bhat) + !is.null(restore)
  if (ncol(A) != size) {
    abort("The transformation `A` has ", ncol(A), " columns, but must have ", size, ": one for each condition.")
  }
  check_same_order(colnames(A), conditions, "The column names of `A`", "the conditions")
  if (is.null(restore)) A else A %*% restore
}

mash_compute <- function(data, prior, request, wanted) {
  if (max(prior$pi) <= request$pi_thresh) {
    abort("No component has a weight above `pi_thresh`; the largest is ", format(max(prior$pi)), ". Lower `pi_thresh`.")
  }
  native(rs_mash_posterior(mash_native_data(data), prior, request, wanted))
}

mash_result <- function(found) {
  fields <- c(PosteriorMean = "mean", PosteriorSD = "sd", lfdr = "lfdr", NegativeProb = "negative", lfsr = "lfsr",
              PosteriorCov = "covariance", PosteriorSamples = "samples")
  lapply(fields[fields %in% names(found)], function(field) found[[field]])
}
