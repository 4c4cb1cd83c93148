#' Print, summarise and predict from a SuSiE fit
#'
#' @param x,object A fit from [susie()] or its relatives; for the last `print()`, its summary.
#' @param newx Genotypes as [susie()] takes them, for the fit's variants and alleles. A missing one stands for its
#'   column's mean, or for 0 if all are missing. `NULL` gives the fitted values of a fit to genotypes.
#' @param type A string: `"response"` or `"coefficients"`.
#' @param row.names,optional,... Ignored.
#' @return
#' * `coef()`: the intercept, and then each variant's posterior mean coefficient.
#' * `predict()`: a value for each person. If the fit has no intercept (`NA`), they are relative to
#'   genotypes of 0.
#' * `as.data.frame()`: a row for each variant, with its `index`, name (`variant`), `pip`, the effect of
#'   its credible set (`cs`; `NA` if in none, the purest if in several), and its coefficient's `mean` and `sd`.
#' * `summary()`: a list of two data frames. `vars` has each variant's position (`variable`), probability and
#'   set (-1 if none). `cs` has each set's log10 Bayes factor, the squares of its mean and least absolute
#'   correlation, and its variants; it is `NULL` if there are no sets. It prints with the variants' names.
#' @family SuSiE
#' @examples
#' fit <- susie(susie_example$X, susie_example$y)
#' summary(fit)
#' subset(as.data.frame(fit), pip > 0.2)
#' predict(fit, susie_example$X[1:3, ])
#' @name susie-methods
NULL

#' @rdname susie-methods
#' @export
print.traitwise_susie <- function(x, ...) {
  susie_check_fit(x, c("pip", "lbf", "converged", "niter"))
  susie_print(x, counted(length(x$pip), "variant"))
}

# `of` says what was fitted, and `more` has further columns for the sets.
susie_print <- function(x, of, more = NULL) {
  cat("SuSiE fit of ", of, ": ", if (x$converged) "converged" else "did not converge",
      " in ", counted(x$niter, "iteration"), ".\n", sep = "")
  if (isTRUE(x$n_estimated)) {
    cat(if (is.finite(x[["n"]])) paste0("Sample size estimated from the z-scores: ", signif(x[["n"]], 3), ".\n") else
      "No z-score is inflated by its own effect, so no sample size was needed.\n")
  }
  writeLines(susie_noise_lines(x))
  sets <- x$sets
  if (is.null(sets)) return(invisible(x))
  cat(counted(length(sets$cs), "credible set"), " at ", 100 * sets$requested_coverage, "% coverage",
      if (length(sets$cs) > 0) ":\n" else ".\n", sep = "")
  if (length(sets$cs) > 0) {
    leads <- susie_leads(x)
    table <- list(set = paste0("L", sets$cs_index), size = lengths(sets$cs), lead = susie_labels(x)[leads],
                  pip = round(x$pip[leads], 3), log10_bf = round(x$lbf[sets$cs_index] / log(10), 1))
    table$min_abs_corr <- if (!is.null(sets$purity)) round(susie_abs_purity(sets)[[1]], 3)
    print(new_table(lapply(c(table, more), unname)), row.names = FALSE)
  }
  invisible(x)
}

#' @rdname susie-methods
#' @export
summary.traitwise_susie <- function(object, ...) {
  sets <- susie_check_fit(object, c("pip", "lbf"), "object")$sets
  if (is.null(sets)) abort("The fit has no credible sets to summarise. Fit it with a `coverage`.")
  by_pip <- order(object$pip, decreasing = TRUE)
  vars <- new_table(list(variable = by_pip, variable_prob = unname(object$pip[by_pip]),
                         cs = susie_membership(object, -1L)[by_pip]))
  table <- if (length(sets$cs) > 0) {
    purity <- susie_abs_purity(sets)
    new_table(list(cs = sets$cs_index, cs_log10bf = object$lbf[sets$cs_index] / log(10), cs_avg_r2 = purity[[2]]^2,
                   cs_min_r2 = purity[[1]]^2, variable = unname(vapply(sets$cs, paste, "", collapse = ","))))
  }
  structure(list(vars = vars, cs = table), labels = names(object$pip),
            class = c("traitwise_susie_summary", "summary.susie"))
}

#' @rdname susie-methods
#' @export
print.traitwise_susie_summary <- function(x, ...) {
  if (is.null(x$cs)) {
    cat("\nNo credible sets.\n")
    return(invisible(x))
  }
  cat("\nVariables in credible sets:\n\n")
  vars <- x$vars[x$vars$cs > 0, ]
  sets <- x$cs
  labels <- attr(x, "labels")
  if (!is.null(labels)) {
    vars$variable <- labels[vars$variable]
    sets$variable <- vapply(strsplit(sets$variable, ",", fixed = TRUE), function(at) {
      first_few(labels[as.integer(at)], 4)
    }, "")
  }
  print(vars, row.names = FALSE)
  cat("\nCredible sets summary:\n\n")
  print(sets, row.names = FALSE)
  invisible(x)
}

#' @rdname susie-methods
#' @export
as.data.frame.traitwise_susie <- function(x, row.names = NULL, optional = FALSE, ...) {
  susie_check_fit(x, c("pip", "alpha", "mu", "mu2"))
  columns <- list(index = seq_along(x$pip), variant = susie_labels(x), pip = x$pip,
                  cs = susie_membership(x, NA_integer_), mean = susie_get_posterior_mean(x),
                  sd = susie_get_posterior_sd(x))
  new_table(lapply(columns, unname))
}

#' @rdname susie-methods
#' @importFrom stats coef
#' @export
coef.traitwise_susie <- function(object, ...) {
  coefficients <- susie_coefficients(susie_check_fit(object, c("alpha", "mu", "intercept")))
  c(object$intercept, coefficients)
}

#' @rdname susie-methods
#' @importFrom stats predict
#' @export
predict.traitwise_susie <- function(object, newx = NULL, type = c("response", "coefficients"), ...) {
  susie_check_fit(object, c("pip", "alpha", "mu", "intercept"))
  if (check_choice(type, c("response", "coefficients")) == "coefficients") return(coef(object))
  newx <- susie_new_genotypes(object, newx, ...)
  if (is.null(newx)) return(object$fitted)
  scores <- stats::setNames(as.vector(newx %*% susie_coefficients(object)), rownames(newx))
  if (is.na(object$intercept)) scores else object$intercept + scores
}

# The genotypes to predict from, or NULL if the fit's own fitted values are wanted.
susie_new_genotypes <- function(fit, newx, ...) {
  if ("newdata" %in% ...names()) abort("Give the new genotypes as `newx`, not `newdata`.")
  if (is.null(newx)) {
    if (is.null(fit$fitted)) abort("A fit to summary statistics has no fitted values. Give genotypes as `newx`.")
    return(NULL)
  }
  if (is_panel(newx)) newx <- as.matrix(newx)
  if (!inherits(newx, "sparseMatrix")) newx <- check_matrix(newx, integer = TRUE)
  check_dim(newx, c(nrow(newx), length(fit$pip)), "one column for each variant of the fit")
  check_aligned(colnames(newx), names(fit$pip), "`newx`", "the fit")
  if (!is.matrix(newx) || !anyNA(newx)) return(newx)
  inform("Missing genotypes in `newx` were replaced by their variant's mean.")
  `dimnames<-`(native(rs_susie_impute(newx)), dimnames(newx))
}

susie_labels <- function(fit) names(fit$pip) %||% as.character(seq_along(fit$pip))

# The most probable variant of each set.
susie_leads <- function(fit) vapply(fit$sets$cs, function(set) as.integer(set[which.max(fit$pip[set])]), 1L)

# For each variant, the effect of the first set that holds it.
susie_membership <- function(fit, outside) {
  effect <- rep(fit$sets$cs_index, lengths(fit$sets$cs))[match(seq_along(fit$pip), unlist(fit$sets$cs))]
  if (is.null(effect)) rep(outside, length(fit$pip)) else replace(effect, is.na(effect), outside)
}

# The least and mean purity as absolute correlations, however the sets were made.
susie_abs_purity <- function(sets) {
  if (is.null(sets$purity)) return(rep(list(rep(NA_real_, length(sets$cs))), 2))
  if (names(sets$purity)[1] == "min.sq.corr") sqrt(sets$purity) else sets$purity
}
