#' Fine-map several traits from summary statistics and LD
#'
#' The fit of [mvsusie()], for traits of one population. They may differ in their sample sizes and in their variants.
#' Each has the [noise model][susie-noise] of [susie_rss()], and they share the panel's noise.
#'
#' Traits of the same people have correlated errors, and a fit that ignores this finds false signals. If you give
#' neither `residual_variance` nor `varY`, their correlation is estimated from the locus: from what the z-scores of up
#' to 500 variants add to the signals and to each other through the LD. That is good to about 0.06; [ldsc()] on the
#' whole genome is better.
#'
#' Much of the evidence lies in how correlated traits differ. So where a z-score is missing or is from fewer people, all
#' the traits are imputed together, from the variants around any trait's signals: the closest that have up to 2,000 such
#' z-scores between them. Traits whose sample sizes rise and fall together are taken to lack the same people.
#'
#' @inheritParams mvsusie
#' @inheritParams susie_rss
#' @param Z A numeric matrix of z-scores, variants by traits. One that is `NA` is imputed.
#' @param R The correlations between the variants, as [susie_rss()] takes them.
#' @param N How many people there were: a number, one for each trait, or a matrix like `Z`. Without it, each trait's is
#'   estimated as in [susie_z()], and effects are in units of z.
#' @param Bhat,Shat Numeric matrices: estimates and their positive standard errors, in place of `Z`.
#' @param varY `NULL`, or the traits' covariance matrix. With `Bhat`, `Shat` and `N` it puts the coefficients in the
#'   traits' units; otherwise they are in standard deviations.
#' @param residual_variance The covariance or correlation of the errors: a numeric matrix, or a result of [ldsc()].
#'   `NULL` takes it from `varY`, or else estimates it. For studies without shared people, it is `diag()`. If
#'   the coefficients are not in the traits' units, a covariance is that of the z-scores. One with a variance below 0.8
#'   or above 2 gives only its correlation, unless `R_mismatch = "none"`.
#' @param ... Options of [mvsusie()] by name, such as `L`, `coverage` or `prior_weights`.
#' @return A fit as from [mvsusie()]. Its `ld_inflation` and `ld_suspects` are as from [susie_rss()], for each trait;
#'   and `background` says which have a polygenic one.
#' @family joint fine-mapping
#' @examples
#' X <- susie_example$X
#' Y <- cbind(one = susie_example$y, two = X[, susie_example$causal[1]] + rnorm(600, sd = 2),
#'            three = rnorm(600))
#' Z <- calc_z(X, Y, center = TRUE)
#' mvsusie_rss(Z, cor(X), N = 600, residual_variance = cor(Y))
#' @export
mvsusie_rss <- function(Z = NULL, R = NULL, N = NULL, Bhat = NULL, Shat = NULL, varY = NULL, prior_variance = 0.2,
                        residual_variance = NULL, ..., X = NULL, z_method = c("wald", "score"),
                        R_mismatch = c("auto", "eb", "none"), R_finite = NULL,
                        unmappable_effects = c("auto", "none", "inf"), check_ld = TRUE, check_prior = TRUE) {
  if (is.null(Z) == is.null(Bhat) || is.null(Bhat) != is.null(Shat)) abort("Give either `Z`, or `Bhat` and `Shat`.")
  arg <- if (is.null(Z)) "Bhat" else "Z"
  first <- joint_columns(Z %||% Bhat, arg)
  traits <- joint_trait_names(first)
  if (!is.null(Shat)) Shat <- joint_like(Shat, first, "Shat", arg)
  if (!is.null(varY)) varY <- joint_covariance(varY, colnames(first), length(traits), "varY")
  sizes <- joint_sample_sizes(N, first, arg)
  studies <- lapply(stats::setNames(seq_along(traits), traits), function(k) {
    with_input_name(traits[k], susie_study(if (!is.null(Z)) first[, k], if (is.null(Z)) first[, k], Shat[, k],
                                           varY[k, k],
                                           sizes[[k]], z_method))
  })
  studies[[1]]$arg <- arg
  source <- susie_study_source(R, X, studies[[1]])
  studies <- lapply(studies, function(study) {
    treatment <- susie_treatment(R_mismatch, R_finite, unmappable_effects, check_ld, source$n, study$people)
    c(study, list(places = seq_len(nrow(first)), treatment = treatment, spread = NULL))
  })
  described <- joint_describe(studies, colnames(first))
  covariance <- if (!is.null(residual_variance)) {
    joint_covariance(residual_variance, colnames(first), length(traits), "residual_variance")
  } else if (!is.null(varY)) {
    stats::cov2cor(varY)
  }
  if (is.null(studies[[1]]$shat) && studies[[1]]$treatment$panel) covariance <- joint_z_covariance(covariance)
  is_correlation <- !is.null(covariance) && all(abs(diag(covariance) - 1) < 1e-8)
  if (is_correlation) covariance <- covariance * tcrossprod(described$sds)
  model <- joint_model(described, nrow(first), source$names, prior_variance, covariance, ..., check_prior = check_prior)
  if (is.null(N) && !is.null(model$options$residual_bounds)) {
    abort("`estimate_residual_variance = TRUE` needs the sample size `N`.")
  }
  fit <- joint_fit_studies(studies, list(source), TRUE, nrow(first), source$names, model)
  attr(fit, "places") <- source[["places"]]
  if (is.null(covariance) && length(traits) > 1) {
    between <- range(stats::cov2cor(fit$sigma2)[upper.tri(fit$sigma2)])
    inform("Estimated the correlation of the traits' errors from this locus: ",
           paste(unique(sprintf("%.2f", between)), collapse = " to "), ".")
  }
  fit
}

# The errors of z-scores have a variance of 1, or somewhat more if they are inflated.
joint_z_variances <- c(0.8, 2)

joint_z_covariance <- function(covariance) {
  if (is.null(covariance) || all(in_range(diag(covariance), joint_z_variances[1], joint_z_variances[2]))) {
    return(covariance)
  }
  inform("`residual_variance` is not on the scale of z-scores, so only its correlation is used.")
  stats::cov2cor(covariance)
}

# The matrix `x`, the argument `arg`, which must have the rows and columns of `other`.
joint_like <- function(x, other, arg, other_arg) {
  x <- check_dim(joint_columns(x, arg), dim(other), paste0("those of `", other_arg, "`"), arg = arg)
  check_same_order(colnames(x), colnames(other), paste0("The columns of `", arg, "`"), paste0("`", other_arg, "`"))
  x
}

# The `n` of each column of `statistics`.
joint_sample_sizes <- function(N, statistics, arg) {
  count <- ncol(statistics)
  if (is.null(N)) return(vector("list", count))
  if (length(dim(N)) == 2) return(asplit(joint_like(N, statistics, "N", arg), 2))
  if (!is.numeric(N) || !length(N) %in% c(1, count)) {
    abort("`N` must be a number, one for each of the ", count, " traits, or a matrix like `", arg, "`; not ",
          describe(N), ".")
  }
  if (length(N) > 1 && setequal(names(N), colnames(statistics)) && !is.null(names(N))) N <- N[colnames(statistics)]
  as.list(rep_len(N, count))
}
