#' Regress a trait on each variant alone
#'
#' Computes the summary statistics of an association study. Every regression has an intercept, except in
#' `compute_marginal_bhat_shat()`, which expects centred genotypes.
#'
#' @inheritParams susie
#' @param y A numeric vector: the trait, one value for each row of `X`. People whose value is missing
#'   are left out.
#' @param Z `NULL`, or a numeric matrix of covariates with a row for each person. They are regressed
#'   out of `y`, but not out of `X`.
#' @param center `TRUE` or `FALSE`: centre `y`, `X` and `Z` first?
#' @param scale `TRUE` or `FALSE`: scale the columns of `X` as [scale()] does?
#' @param return_residuals `TRUE` or `FALSE`: with `Z`, also return what it leaves of `y`?
#' @param method A string, `"lmfit"` or `"sumstats"`. Both give the same result.
#' @param Y A numeric vector, or a matrix or data frame with a column for each trait.
#' @param predictor_weights `NULL`, or numbers: each variant's sum of squares.
#' @param sigma2 `NULL` for each regression's own residual variance, or a positive number to use in all.
#' @param standardized `TRUE` or `FALSE`: take each column of `X` to have variance 1 in `Shat`, as susieR does? That is
#'   too small a standard error for genotypes that vary less. It has no effect with `sigma2`.
#' @return `calc_z()` gives z-scores, in the shape of `Y`. `compute_marginal_bhat_shat()` gives matrices `Bhat` and
#'   `Shat`, variants by traits. `univariate_regression()` gives a list of the slopes `betahat` and their standard
#'   errors `sebetahat` (both 0 for a variant that does not vary), and `residuals` if asked for.
#' @family SuSiE
#' @examples
#' study <- univariate_regression(susie_example$X, susie_example$y)
#' susie_plot(study$betahat / study$sebetahat, "z")
#' @export
univariate_regression <- function(X, y, Z = NULL, center = TRUE, scale = FALSE, return_residuals = FALSE,
                                  method = c("lmfit", "sumstats")) {
  check_choice(method, c("lmfit", "sumstats"))
  if (is_panel(X)) X <- as.matrix(X)
  y <- susie_trait(y, X, missing = TRUE)
  known <- which(!is.na(y))
  genotypes <- susie_genotypes(X, if (anyNA(y)) known)
  center <- check_flag(center)
  trait <- y[known] - if (center) mean(y[known]) else 0
  if (!is.null(Z)) {
    Z <- check_matrix(if (is.numeric(Z)) as.matrix(Z) else Z, arg = "Z")
    check_dim(Z, c(length(y), ncol(Z)), "one row for each person")
    covariates <- base::scale(check_finite(Z[known, , drop = FALSE], arg = "Z"), center, FALSE)
    trait <- stats::.lm.fit(covariates, trait)$residuals
  }
  marginal <- susie_marginals(genotypes, trait)
  squares <- marginal$squares + if (center) 0 else length(known) * marginal$means^2
  unit <- if (check_flag(scale)) sqrt(squares / (length(known) - 1)) else 1
  study <- list(betahat = marginal$bhat * unit, sebetahat = marginal$shat * unit)
  if (check_flag(return_residuals) && !is.null(Z)) study$residuals <- trait
  study
}

#' @rdname univariate_regression
#' @export
calc_z <- function(X, Y, center = FALSE, scale = FALSE) {
  if (is_panel(X)) X <- as.matrix(X)
  z_scores <- function(y) {
    study <- univariate_regression(X, y, center = center, scale = scale)
    susie_marginal_z(list(bhat = study$betahat, shat = study$sebetahat))
  }
  if (is.null(dim(Y))) z_scores(Y) else susie_by_trait(Y, z_scores)
}

#' @rdname univariate_regression
#' @export
compute_marginal_bhat_shat <- function(X, Y, predictor_weights = NULL, sigma2 = NULL, standardized = FALSE) {
  genotypes <- susie_genotypes(if (is_panel(X)) as.matrix(X) else X)
  n <- genotypes$people
  if (!is.null(predictor_weights)) predictor_weights <- check_numbers(predictor_weights, genotypes$variants, min = 0)
  if (!is.null(sigma2)) sigma2 <- check_number(sigma2, min = 0, open = TRUE)
  standardized <- check_flag(standardized) && is.null(sigma2)
  both <- susie_by_trait(if (is.numeric(Y)) as.matrix(Y) else Y, function(y) {
    marginal <- susie_marginals(genotypes, y <- susie_trait(y, X))
    squares <- predictor_weights %||% (marginal$squares + n * marginal$means^2)
    slopes <- ifelse(squares > 0, (marginal$bhat * marginal$squares + n * marginal$means * mean(y)) / squares, 0)
    left <- (n - 1) * stats::var(y) + slopes * (slopes - 2 * marginal$bhat) * marginal$squares
    c(slopes, sqrt((sigma2 %||% (pmax(left, 0) / (n - 1))) / if (standardized) n - 1 else squares))
  })
  variants <- seq_len(genotypes$variants)
  list(Bhat = both[variants, , drop = FALSE], Shat = both[-variants, , drop = FALSE])
}

# A column of `compute(y)` for each trait of `Y`.
susie_by_trait <- function(Y, compute) {
  Y <- check_matrix(Y, arg = "Y")
  `colnames<-`(do.call(cbind, lapply(seq_len(ncol(Y)), function(trait) compute(Y[, trait]))), colnames(Y))
}

susie_marginals <- function(genotypes, y) {
  with_genotypes(genotypes, function(x) native(rs_susie_marginals(x, y), genotypes_about(x)))
}

susie_marginal_z <- function(marginal) ifelse(marginal$bhat == 0, 0, marginal$bhat / marginal$shat)
