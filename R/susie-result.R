# From what Rust returns to a SuSiE fit.

# `more` holds the fields of this entry point.
susie_result <- function(raw, options, names, more) {
  susie_report_course(raw, options)
  fit <- c(raw[setdiff(names(raw), c("sets", "trace", "prior_too_large", "classic", "margin", "background", "extra"))],
           raw$background, convergence_method = if (options$by_pip || !raw$classic) "pip" else "elbo")
  has_null <- options$null_weight > 0
  fit$null_index <- if (has_null) ncol(fit$alpha) else 0L
  fit$niter <- length(fit$elbo)
  if (has_null) fit$X_column_scale_factors <- c(fit$X_column_scale_factors, 1)
  if (!is.null(names)) {
    columns <- c(names, if (has_null) "null")
    for (field in c("alpha", "mu", "mu2", "lbf_variable")) dimnames(fit[[field]]) <- list(NULL, columns)
    names(fit$X_column_scale_factors) <- columns
    names(fit$pip) <- names
    if (!is.null(fit$theta)) names(fit$theta) <- names
  }
  if (!is.null(options$sets)) fit$sets <- susie_sets(raw$sets, options$sets)
  if (raw$margin) fit$set_rule <- "margin"
  if (options$track_fit) fit$trace <- raw$trace
  structure(c(fit, more), class = c("traitwise_susie", "susie"))
}

susie_report_course <- function(raw, options) {
  if (options$verbose) inform(paste0("Iteration ", seq_along(raw$elbo), ": objective ", raw$elbo, collapse = "\n"))
  if (raw$prior_too_large) {
    abort("The estimated prior variance is unreasonably large. This usually means that the statistics do not match ",
          "their LD: see `kriging_rss()`. To fit them anyway, set `check_prior = FALSE`.")
  }
  if (!raw$converged) {
    warn("IBSS algorithm did not converge in ", options$max_iter, " iterations! Raise `max_iter`; for summary ",
         "statistics, check that they match their LD.", class = "traitwise_not_converged")
  }
}

susie_sets <- function(raw, options) {
  if (length(raw$effect) == 0) return(list(cs = NULL, coverage = NULL, requested_coverage = options$coverage))
  labels <- paste0("L", raw$effect)
  sets <- list(cs = stats::setNames(raw$members, labels))
  if (length(raw$purity$min) > 0) {
    names(raw$purity) <- paste0(names(raw$purity), if (options$squared) ".sq.corr" else ".abs.corr")
    sets$purity <- structure(new_table(raw$purity), row.names = labels)
  }
  c(sets, list(cs_index = raw$effect, coverage = raw$coverage, requested_coverage = options$coverage))
}

# The intercept of a fit to sums, if the means are known.
susie_add_intercept <- function(fit, X_colmeans, y_mean, variants, kept) {
  if (all(is.na(X_colmeans)) || all(is.na(y_mean))) return(fit)
  means <- rep_len(check_numbers(X_colmeans, if (length(X_colmeans) != 1) variants), variants)
  fit$intercept <- check_number(y_mean) - sum(means[kept] * susie_coefficients(fit))
  fit
}
