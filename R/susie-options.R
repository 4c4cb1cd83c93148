# The options that every SuSiE fit shares, checked and in the form that Rust reads.

# `variants` and `names` describe the input, of which `kept` are fitted. The arguments after the dots
# have the defaults of `susie_suff_stat()`, but for `L`, which is NULL unless the user gave it.
susie_options <- function(variants, names, kept, ..., L = NULL, scaled_prior_variance = 0.2, residual_variance = NULL,
                          estimate_residual_variance = TRUE, residual_bounds = c(0, Inf),
                          estimate_prior_variance = TRUE, estimate_prior_method = "optim", check_null_threshold = 0,
                          prior_tol = 1e-9, prior_weights = NULL, null_weight = 0, standardize = TRUE, max_iter = 100,
                          s_init = NULL, coverage = 0.95, min_abs_corr = 0.5, tol = 1e-3, verbose = FALSE,
                          track_fit = FALSE, refine = FALSE, check_prior = FALSE, n_purity = NULL) {
  susie_refuse_dots(...)
  start <- if (!is.null(s_init)) susie_start(s_init, names[kept], length(kept))
  L <- check_count(L %||% nrow(start) %||% min(10, length(kept)), arg = "L")
  method <- check_choice(estimate_prior_method, c("optim", "EM", "simple"))
  list(
    L = min(L, length(kept)),
    scaled_prior_variance = susie_prior_variances(scaled_prior_variance, L),
    residual_variance = if (!is.null(residual_variance)) check_number(residual_variance, min = 0, open = TRUE),
    residual_bounds = if (check_flag(estimate_residual_variance)) residual_bounds,
    prior_method = if (check_flag(estimate_prior_variance)) method else "fixed",
    check_null_threshold = check_number(check_null_threshold, finite = FALSE),
    prior_tol = check_number(prior_tol, min = 0),
    prior_weights = if (!is.null(prior_weights)) susie_prior_weights(prior_weights, variants, names, kept),
    null_weight = check_number(null_weight %||% 0, min = 0, max = 1, open = c(FALSE, TRUE), arg = "null_weight"),
    standardize = check_flag(standardize),
    max_iter = check_count(max_iter),
    start = start,
    sets = if (!is.null(coverage) && !is.null(min_abs_corr)) susie_set_options(coverage, min_abs_corr),
    tol = check_number(tol, min = 0),
    verbose = check_flag(verbose),
    track_fit = check_flag(track_fit),
    refine = check_flag(refine),
    check_prior = check_flag(check_prior)
  )
}

susie_refuse_dots <- function(...) {
  if (...length() == 0) return()
  name <- c(...names(), "")[1]
  if (is.na(name) || name == "") abort("There are too many unnamed arguments. Give options by name.")
  abort("`", name, "` is not an option of this function. Give its name in full, as on the help page.")
}

susie_set_options <- function(coverage, min_abs_corr, squared = FALSE, dedup = TRUE) {
  list(coverage = check_number(coverage, min = 0, max = 1, open = c(TRUE, FALSE)),
       min_abs_corr = check_number(min_abs_corr, min = 0, max = 1),
       squared = check_flag(squared), dedup = check_flag(dedup))
}

susie_prior_variances <- function(x, effects, arg = deparse(substitute(x))) {
  if (length(x) != 1) check_length(x, effects, "of the `L` effects", arg = arg)
  check_numbers(x, min = 0, arg = arg)
}

susie_prior_weights <- function(prior_weights, variants, names, kept) {
  weights <- check_numbers(prior_weights, variants, min = 0)
  check_same_order(names(weights), names, "The names of `prior_weights`", "the variants")
  if (all(weights[kept] == 0)) abort("`prior_weights` are all 0. At least one variant needs a positive weight.")
  weights[kept]
}

# The posterior mean of each effect of `s_init`.
susie_start <- function(s_init, names, variants) {
  susie_check_fit(s_init, c("alpha", "mu"))
  means <- susie_without_null(s_init$alpha * s_init$mu, s_init)
  check_dim(means, c(nrow(means), variants), "one column for each variant", arg = "s_init$alpha")
  check_same_order(colnames(means), names, "The variants of `s_init`", "the data")
  check_finite(check_matrix(means, arg = "s_init"), arg = "s_init")
}

#' Start a SuSiE fit from known effects
#'
#' Makes a value for the `s_init` argument of [susie()] and its relatives, with one effect at each
#' given variant.
#'
#' @param coef_index Whole numbers: the positions of the variants.
#' @param coef_value Numbers: their effects, on the scale of the fit's `mu` (per standard deviation of
#'   the variant, by default).
#' @param p A whole number: how many variants there are.
#' @return A list of class `"susie"` with the matrices `alpha`, `mu` and `mu2`.
#' @family SuSiE
#' @examples
#' X <- susie_example$X
#' start <- susie_init_coef(susie_example$causal, c(0.5, -0.4, 0.3), ncol(X))
#' susie(X, susie_example$y, s_init = start)
#' @export
susie_init_coef <- function(coef_index, coef_value, p) {
  p <- check_count(p)
  index <- susie_statistics(coef_index, "coef_index", min = 1, max = p)
  if (any(index != round(index))) abort("`coef_index` must hold whole numbers: the positions of variants.")
  value <- check_length(check_numbers(coef_value), length(index), "element of `coef_index`", arg = "coef_value")
  check_room(3 * length(index) * p, "`p` and `coef_index`")
  alpha <- matrix(0, length(index), p)
  alpha[cbind(seq_along(index), index)] <- 1
  mu <- alpha * unname(value)
  structure(list(alpha = alpha, mu = mu, mu2 = mu^2), class = c("susie", "list"))
}
