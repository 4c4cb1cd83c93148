#' Fine-map from summary statistics and LD
#'
#' The fit of [susie()], from each variant's z-score (or estimate and standard error), the correlations between
#' variants, and the sample size. If the z-scores agree with their LD, it is the classic fit. If they do not, it allows
#' for that and says so: see [susie-noise] for the model, and for how often its credible sets hold.
#'
#' @param z A numeric vector, or one-column matrix: each variant's z-score. One that is `NA` is imputed, so its variant
#'   can still be the cause.
#' @param R The correlations (not their squares) between the variants, in the order of `z` and for the same alleles: a
#'   numeric matrix, data frame, sparse `Matrix`, list of blocks or [ld] object. It is read in place.
#' @param n A number, or one for each variant: how many people the study had. Without it, it is estimated as in
#'   [susie_z()], and effects are in units of z.
#' @param bhat,shat Numeric vectors: estimates and their positive standard errors, in place of `z`.
#' @param var_y A positive number: the trait's variance. With `bhat`, `shat` and `n` it puts the
#'   coefficients in the trait's units. Otherwise they are in standard deviations.
#' @param z_ld_weight A number from 0 to below 1: the weight of `tcrossprod(z)` in a blend with `R`.
#'   A positive weight copies `R`, and is seldom wise.
#' @param estimate_residual_variance `TRUE` or `FALSE`. It needs `n`, and has no effect once noise is allowed for.
#' @param prior_variance A number, or one for each effect: the starting prior variance, in units of z, if
#'   there is no `n`.
#' @param check_prior `TRUE` or `FALSE`: stop with an error if a prior variance exceeds 100 times the
#'   largest squared z-score, which is a sign of mismatched LD?
#' @param ... Options of [susie_suff_stat()], by name, such as `L`, `coverage` or `prior_weights`.
#' @param X In place of `R`, genotypes as [susie()] takes them, with a column for each of `z` and for the same alleles.
#' @param z_method A string: `"wald"` if each z-score has its own regression's standard error, and `"score"` if all
#'   share one, as in a mixed model. The first is adjusted for `n`.
#' @param R_mismatch A string. `"auto"` (or `"eb"`, the same) allows for the noise that is found. `"none"` gives the
#'   classic fit, with the median of `n`.
#' @param R_finite The size of the LD's panel, whose noise is then allowed for even if none shows: a number, `TRUE` for
#'   that of `X` or of an `ld` object, or `FALSE` for none. `NULL` is as `TRUE` if the size is known and below `n`.
#' @param unmappable_effects A string: whether to add a polygenic background if it is clear (`"auto"`), always
#'   (`"inf"`) or never (`"none"`).
#' @param check_ld `TRUE` or `FALSE`: look for swapped alleles and outliers?
#' @return A fit as from [susie_suff_stat()], with the z-scores as `z`, and:
#'   * `ld_suspects`, a data frame with a row for each faulty z-score: its `index` and name (`variant`), its `kind`
#'     (`"flip"` or `"outlier"`), its `z`, the z that was `expected`, and the `action` taken. They are warned about.
#'   * `ld_inflation`, the variance of the z-scores' noise over what the LD allows, or 1 if it is not clearly more;
#'     and `ld_allowed_for`, which is `FALSE` if the fit is the classic one because you asked for that.
#' @references Zou, Carbonetto, Wang and Stephens (2022). Fine-mapping from summary data with the "Sum
#'   of Single Effects" model. *PLoS Genetics* 18, e1010299.
#' @family SuSiE
#' @examples
#' z <- susie_example$z
#' R <- cor(susie_example$X)
#' susie_rss(z, R, n = 600)
#'
#' # An allele coded the other way round in the study is turned back, with a warning.
#' j <- order(-abs(z))[2]
#' susie_rss(replace(z, j, -z[j]), R, n = 600)$ld_suspects
#' @export
susie_rss <- function(z = NULL, R = NULL, n = NULL, bhat = NULL, shat = NULL, var_y = NULL, z_ld_weight = 0,
                      estimate_residual_variance = FALSE, prior_variance = 50, check_prior = TRUE, ..., X = NULL,
                      z_method = c("wald", "score"), R_mismatch = c("auto", "eb", "none"), R_finite = NULL,
                      unmappable_effects = c("auto", "none", "inf"), check_ld = TRUE) {
  study <- susie_study(z, bhat, shat, var_y, n, z_method)
  source <- susie_study_source(R, X, study)
  treatment <- susie_treatment(R_mismatch, R_finite, unmappable_effects, check_ld, source$n, study$people)
  if (check_number(z_ld_weight, min = 0, max = 1, open = c(FALSE, TRUE)) > 0) {
    source <- susie_blend_ld(source, study, z_ld_weight)
  }
  if (!study$in_z) {
    return(susie_fit_study(study, source, treatment, ..., estimate_residual_variance = estimate_residual_variance,
                           check_prior = check_prior))
  }
  if (check_flag(estimate_residual_variance)) abort("`estimate_residual_variance = TRUE` needs the sample size `n`.")
  if ("scaled_prior_variance" %in% ...names()) abort("Without `n`, give `prior_variance`, not `scaled_prior_variance`.")
  if (!treatment$panel) {
    inform("Without `n`, strong signals can give false credible sets. Give `n`, or use `susie_z()` to estimate it.")
    study$n <- Inf
  }
  susie_fit_study(study, source, treatment, ..., estimate_residual_variance = FALSE, check_prior = check_prior,
                  scaled_prior_variance = check_numbers(prior_variance, min = 0))
}

#' Fine-map from z-scores without a sample size
#'
#' SuSiE's model needs z-scores that share one residual variance, but a study divides each by its own,
#' which is smallest where the signal is strongest. Strong z-scores are therefore inflated, and a fit that
#' takes them at face value adds false effects to explain that. [susie_rss()] adjusts them for the
#' variance that each explains (PVE), which needs the sample size. `susie_z()` estimates that from the inflation itself,
#' and allows for the same [noise][susie-noise].
#'
#' @inheritParams susie_rss
#' @param L A whole number: the most effects. With `model_init`, the default is its number of effects.
#' @param n `NULL` to estimate the sample size; a number, or one for each variant. `Inf` takes the z-scores as they are.
#' @param residual_variance `NULL` for 1, or a positive number: the variance of the z-scores' noise if their LD is
#'   right. Together with `n = Inf`, a number gives the classic fit.
#' @param ... Options of [susie_suff_stat()] for the model, by name, such as `coverage`, `prior_weights`,
#'   `model_init` or `max_iter`.
#' @return A fit as from [susie_rss()], with effects and variances in units of z. It also has `n`
#'   (`Inf` if no inflation was seen) and `n_estimated`. An estimate of `n`
#'   serves to adjust the z-scores, and is rough unless the signal is very strong.
#' @family SuSiE
#' @examples
#' fit <- susie_z(susie_example$z, cor(susie_example$X))
#' fit
#' susie_example$causal
#' @export
susie_z <- function(z, R, L = 10, n = NULL, residual_variance = NULL, ..., R_mismatch = c("auto", "eb", "none"),
                    R_finite = NULL, unmappable_effects = c("auto", "none", "inf"), check_ld = TRUE) {
  study <- susie_study(z, n = n, finite = FALSE)
  study$in_z <- TRUE
  source <- susie_study_source(if (!missing(R)) R, NULL, study)
  if ("estimate_residual_variance" %in% ...names()) {
    abort("`susie_z()` has no `estimate_residual_variance`: it allows for the noise that it finds.")
  }
  if (missing(R_mismatch) && identical(study$n, Inf) && !is.null(residual_variance)) R_mismatch <- "none"
  treatment <- susie_treatment(R_mismatch, R_finite, unmappable_effects, check_ld, source$n, study$people)
  susie_fit_study(study, source, treatment, ..., L = if (!missing(L)) L, residual_variance = residual_variance,
                  estimate_residual_variance = FALSE)
}

#' Fine-map one effect, without LD
#'
#' If a region has one causal variant, its probabilities need no LD (Maller et al. 2012, *Nature Genetics* 44, 1294).
#'
#' @inheritParams susie_rss
#' @inheritParams susie
#' @inheritParams susie_get_cs
#' @param z A numeric vector: each variant's z-score.
#' @param n `NULL`, or a number: how many people the study had.
#' @param prior_variance,scaled_prior_variance Numbers: the starting prior variance, in units of z if there is no `n`,
#'   and otherwise as a share of the trait's variance.
#' @return A fit as from [susie_rss()], with one effect. Its set is that of [susie_get_cs_attainable()].
#' @family SuSiE
#' @examples
#' susie_ser(susie_example$z, n = 600)
#' @export
susie_ser <- function(z = NULL, bhat = NULL, shat = NULL, n = NULL, var_y = NULL, prior_variance = 50,
                      scaled_prior_variance = 0.2, prior_weights = NULL, null_weight = 0,
                      estimate_prior_method = c("optim", "EM", "simple"), check_null_threshold = 0, prior_tol = 1e-9,
                      coverage = 0.95, ethres = NULL) {
  study <- susie_study(z, bhat, shat, var_y, susie_sample_size(n))
  study$n <- study$n %||% Inf
  fit <- susie_fit_study(
    study, list(names = names(study$z)), susie_treatment("none", NULL, "none", FALSE, NA, NULL), L = 1,
    scaled_prior_variance = if (study$in_z) check_number(prior_variance, min = 0) else scaled_prior_variance,
    prior_weights = prior_weights, null_weight = null_weight, estimate_prior_method = estimate_prior_method,
    check_null_threshold = check_null_threshold, prior_tol = prior_tol, coverage = NULL,
    estimate_residual_variance = FALSE
  )
  if (!is.null(coverage)) fit$sets <- susie_get_cs_attainable(fit, coverage, ethres)
  fit
}
