#' Fine-map from genotypes
#'
#' Fits the sum of single effects (SuSiE) regression: `y` depends on at most `L` of the columns of
#' `X`, each effect being at one variant. The fit says how probable each variant is (`pip`), and gives
#' for each effect a credible set: the fewest variants that hold it with probability `coverage`.
#'
#' `X` is read in place, and is never centred, adjusted for covariates or made dense. It is copied whole only if it
#' has missing values, which are replaced by their variant's mean. A long fit copies hard calls at a byte each.
#' Where 1% or more of the calls are missing, impute them from their neighbours first: under a strong signal, a proxy
#' that is better called can take the causal variant's place.
#'
#' @param X A numeric matrix (double or integer), data frame, sparse `Matrix` or genotype panel: people by variants.
#' @param y A numeric vector: the trait, one value for each row of `X`.
#' @param L A whole number: the most effects. Those not needed vanish, so too many does little harm.
#'   With `model_init`, the default is its number of effects.
#' @param scaled_prior_variance A number, or one for each effect: its starting prior variance, as a share
#'   of the trait's variance.
#' @param residual_variance A positive number: its starting value. `NULL` means the trait's variance.
#' @param prior_weights Non-negative numbers, one for each variant, in any units: the prior
#'   probability that an effect is there. A weight of 0 excludes the variant. `NULL` means equal weights.
#' @param null_weight A number from 0 to below 1: the prior probability that an effect is at no
#'   variant. If it is positive, the fit's matrices gain a last column, `"null"`.
#' @param standardize `TRUE` or `FALSE`: is the prior on effects per standard deviation of a variant?
#'   Coefficients are in the variants' own units either way.
#' @param intercept `TRUE` or `FALSE`: fit an intercept?
#' @param estimate_residual_variance,estimate_prior_variance `TRUE` or `FALSE`: estimate it, or keep
#'   its starting value?
#' @param estimate_prior_method A string. `"optim"` maximises each effect's Bayes factor, `"EM"` takes
#'   one step towards that in each iteration, and `"simple"` chooses between the starting value and 0.
#' @param check_null_threshold A number: where the prior variance is estimated, an effect is dropped
#'   unless its log Bayes factor exceeds this.
#' @param prior_tol A number: effects whose prior variance is at most this share of the trait's
#'   variance count as absent.
#' @param residual_variance_lowerbound,residual_variance_upperbound Numbers: bounds of its estimate.
#' @param s_init The older name of `model_init`: see `...`.
#' @param coverage A number above 0 and at most 1: the probability that a credible set holds its
#'   effect. `NULL` skips the sets.
#' @param min_abs_corr A number from 0 to 1: a set is dropped if two of its variants have a smaller
#'   absolute correlation.
#' @param compute_univariate_zscore `TRUE` or `FALSE`: add each variant's own z-score as `z`?
#' @param na.rm `TRUE` or `FALSE`: leave out the people whose `y` is missing?
#' @param max_iter A whole number: the most iterations. Reaching it gives a warning.
#' @param tol A number: the fit stops once the objective rises by less than this.
#' @param verbose `TRUE` or `FALSE`: report the objective of each iteration?
#' @param track_fit `TRUE` or `FALSE`: keep `alpha`, `V` and `sigma2` at the start of each iteration,
#'   as `trace`?
#' @param refine `TRUE` or `FALSE`: look for a better optimum by refitting without each credible set
#'   in turn?
#' @param n_purity Ignored: purity is always computed from all pairs of a set's variants.
#' @param ... More options, by name:
#'   * `model_init`: an earlier fit, or the result of [susie_init_coef()], whose effects are the starting point. Nothing
#'     else is taken from it.
#'   * `estimate_residual_method`: `"MLE"` (or `"MoM"`, the same) or `"NIG"`, which integrates the residual variance out
#'     of each effect's update. With fewer than 80 people the first overfits, and `"NIG"` is the default. Its prior
#'     adds `alpha0` people whose squares sum to `beta0` times the trait's variance; both are numbers, by default
#'     `1 / sqrt(n)`.
#'   * `convergence_method`: `"elbo"`, or `"pip"` to stop once no `alpha` changes by `tol`. A fit with `"NIG"`, or
#'     one that allows for noise, always uses `"pip"`; its `elbo` is approximate, and may fall.
#'   * `L_greedy`, a whole number: fit this many more effects at a time, up to `L`, until the weakest has a log Bayes
#'     factor below the number `greedy_lbf_cutoff` (0.1).
#'   * `median_abs_corr` and `cs_extension_corr`, as in [susie_get_cs()].
#' @param covariates `NULL`, or a numeric matrix, vector or data frame (with factors, if need be), with a row for each
#'   person. They are regressed out of both `y` and `X`.
#' @param unmappable_effects A string: `"inf"` adds a polygenic background, a tiny effect of every variant (Cui et al.
#'   2024).
#' @return A list of class `c("traitwise_susie", "susie")`, which `coloc::coloc.susie()` accepts.
#'   Matrices have a row for each effect and a column for each variant.
#'
#'   | Field | Meaning |
#'   |---|---|
#'   | `pip` | each variant's posterior inclusion probability |
#'   | `sets` | the credible sets, as from [susie_get_cs()] |
#'   | `alpha` | the probability that the effect is at the variant |
#'   | `mu`, `mu2` | the effect's mean and second moment if it is there |
#'   | `X_column_scale_factors` | what `mu` is divided by to be in the variant's own units |
#'   | `lbf_variable`, `lbf` | log Bayes factors, by variant and for each whole effect |
#'   | `V`, `KL` | each effect's prior variance, and its divergence from the prior |
#'   | `sigma2`, `var_y` | the residual variance and the trait's variance |
#'   | `pi`, `null_index` | the prior weights, and the null's column (0 if there is none) |
#'   | `elbo`, `niter`, `converged` | the objective after each iteration, their number, and whether it settled |
#'   | `convergence_method` | what it settled by |
#'   | `intercept`, `fitted`, `Xr` | the intercept, the fitted values, and the variants' centred part of those |
#'   | `covariate_effects` | with `covariates`, their coefficients; `predict()` takes them as 0 for new people |
#'   | `tau2`, `theta` | with a background, its effects' variance and means, on the scale of `mu` |
#' @references Wang, Sarkar, Carbonetto and Stephens (2020). A simple new approach to variable
#'   selection in regression, with application to genetic fine mapping. *JRSS B* 82, 1273.
#' @family SuSiE
#' @examples
#' fit <- susie(susie_example$X, susie_example$y)
#' fit
#' susie_example$causal
#' plot(fit)
#' @export
susie <- function(X, y, L = min(10, ncol(X)), scaled_prior_variance = 0.2, residual_variance = NULL,
                  prior_weights = NULL, null_weight = 0, standardize = TRUE, intercept = TRUE,
                  estimate_residual_variance = TRUE, estimate_prior_variance = TRUE,
                  estimate_prior_method = c("optim", "EM", "simple"), check_null_threshold = 0, prior_tol = 1e-9,
                  residual_variance_upperbound = Inf, s_init = NULL, coverage = 0.95, min_abs_corr = 0.5,
                  compute_univariate_zscore = FALSE, na.rm = FALSE, max_iter = 100, tol = 1e-3, verbose = FALSE,
                  track_fit = FALSE, residual_variance_lowerbound = stats::var(y) / 1e4, refine = FALSE,
                  n_purity = 100, ..., covariates = NULL, unmappable_effects = c("none", "inf")) {
  if (!check_flag(na.rm) && is.atomic(y) && anyNA(y)) {
    abort("There are missing values in y, first at position ", which.max(is.na(y)),
          ". Set `na.rm = TRUE` to leave those people out.")
  }
  if (is_panel(X)) X <- as.matrix(X)
  y <- susie_trait(y, X, missing = na.rm)
  known <- if (anyNA(y)) which(!is.na(y))
  intercept <- check_flag(intercept)
  background <- susie_background(unmappable_effects, c("none", "inf")) == "inf"
  if (!intercept && (background || !is.null(covariates))) {
    abort(if (background) "`unmappable_effects`" else "`covariates`", " needs `intercept = TRUE`.")
  }
  design <- if (!is.null(covariates)) susie_covariates(covariates, y, names(y) %||% rownames(X))
  y <- y[!is.na(y)]
  trait <- if (is.null(design)) y else susie_adjusted_trait(design, y)
  with_z <- check_flag(compute_univariate_zscore)
  genotypes <- susie_genotypes(X, known)
  options <- susie_options(
    genotypes$variants, genotypes$names, seq_len(genotypes$variants), length(y), ..., L = if (!missing(L)) L,
    scaled_prior_variance = scaled_prior_variance, residual_variance = residual_variance,
    estimate_residual_variance = estimate_residual_variance,
    residual_variance_lowerbound = (if (!missing(residual_variance_lowerbound)) residual_variance_lowerbound) %||%
      (stats::var(trait) / 1e4),
    residual_variance_upperbound = residual_variance_upperbound,
    estimate_prior_variance = estimate_prior_variance, estimate_prior_method = estimate_prior_method,
    check_null_threshold = check_null_threshold, prior_tol = prior_tol, prior_weights = prior_weights,
    null_weight = null_weight, standardize = standardize, max_iter = max_iter, s_init = s_init, coverage = coverage,
    min_abs_corr = min_abs_corr, tol = tol, verbose = verbose, track_fit = track_fit, refine = refine
  )
  basis <- if (!is.null(design)) qr.Q(design)[, seq_len(design$rank)[-1], drop = FALSE]
  raw <- with_genotypes(genotypes, function(genotypes) {
    c(native(rs_susie_genotypes(genotypes, trait, intercept, basis, background, options), genotypes_about(genotypes)),
      list(z = if (with_z) susie_adjusted_z(genotypes, trait, basis)))
  })
  more <- susie_fitted(raw$extra, y, intercept, design)
  names(more$fitted) <- if (is.null(names(y)) && length(y) == nrow(X)) rownames(X) else names(y)
  more$z <- raw[["z"]]
  raw$z <- NULL
  susie_result(raw, options, genotypes$names, more)
}

# `genetic` has the variants' centred part of the fit, `Xr`, and the `offset` that centring took from it.
susie_fitted <- function(genetic, y, intercept, design) {
  if (is.null(design)) {
    y_mean <- if (intercept) mean(y) else 0
    return(list(intercept = y_mean - genetic$offset, Xr = genetic$Xr, fitted = genetic$Xr + y_mean))
  }
  effects <- qr.coef(design, y - genetic$Xr)
  list(intercept = effects[[1]] - genetic$offset, Xr = genetic$Xr,
       fitted = genetic$Xr + unname(qr.fitted(design, y - genetic$Xr)), covariate_effects = effects[-1])
}

# The QR decomposition of an intercept and `covariates`, for the people whose `y` is known.
susie_covariates <- function(covariates, y, people) {
  if (is.atomic(covariates) && is.null(dim(covariates))) covariates <- data.frame(covariate = covariates)
  if (!is.data.frame(covariates)) covariates <- check_matrix(covariates)
  check_dim(covariates, c(length(y), ncol(covariates)), "one row for each person")
  if (is.matrix(covariates) || is.character(attr(covariates, "row.names"))) {
    check_same_order(rownames(covariates), people, "The row names of `covariates`", "the people")
  }
  covariates <- covariates[!is.na(y), , drop = FALSE]
  if (anyNA(covariates)) abort("There are missing values in covariates. Impute them, or leave those people out.")
  if (is.data.frame(covariates)) {
    varying <- vapply(covariates, function(column) NROW(unique(column)) > 1, NA)
    covariates <- stats::model.matrix(~., cbind(covariates[varying], .constant = 0))
    covariates <- covariates[, !colnames(covariates) %in% c("(Intercept)", ".constant"), drop = FALSE]
  }
  design <- qr(cbind(1, check_finite(covariates)))
  if (design$rank > nrow(covariates) - 2) {
    abort("`covariates` has ", design$rank - 1, " columns for ", nrow(covariates), " people. Give fewer.")
  }
  design
}

# Each variant's z-score beside the covariates, of which `trait` is free and `basis` is orthonormal and centred.
susie_adjusted_z <- function(genotypes, trait, basis) {
  own <- native(rs_susie_marginals(genotypes, trait))
  if (is.null(basis)) return(susie_marginal_z(own))
  left <- own$squares
  for (k in seq_len(ncol(basis))) {
    left <- left - (native(rs_susie_marginals(genotypes, basis[, k]))$bhat * own$squares)^2
  }
  explained <- ifelse(left > sqrt(.Machine$double.eps) * own$squares, (own$bhat * own$squares)^2 / left, 0)
  sign(own$bhat) * sqrt((length(trait) - ncol(basis) - 2) * explained / pmax(sum(trait^2) - explained, 0))
}

susie_adjusted_trait <- function(design, y) {
  trait <- unname(qr.resid(design, y))
  if (stats::var(trait) < 1e-20 * stats::var(y)) abort("`covariates` explain all of `y`, so no variant can.")
  trait
}
