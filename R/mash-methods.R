#' Print, summarise or tabulate a mash fit
#'
#' @param x,object A result of [mash()] or [mash_1by1()]; `print()` also takes one of [mash_set_data()].
#' @param thresh A number. An effect is significant if its local false sign rate is below it.
#' @param row.names,optional,... Not used.
#' @return `print()` writes a few lines and returns its argument invisibly.
#'
#'   `summary()` returns a list of `overview`, those lines; `weights`, a data frame of the patterns with weight,
#'   heaviest first; and `conditions`, a data frame of each condition's numbers of significant effects: all,
#'   `positive`, `negative`, and `specific` to it.
#'
#'   `as.data.frame()` has a row for each effect: `test`, `condition`, `mean`, `sd`, `lfsr` and, if the fit
#'   has it, `lfdr`.
#' @family mash
#' @examples
#' set.seed(1)
#' sims <- simple_sims(100, 3, 0.5)
#' data <- mash_set_data(sims$Bhat, sims$Shat)
#' fit <- mash(data, cov_canonical(data), verbose = FALSE)
#' summary(fit)
#' head(as.data.frame(fit))
#' @name mash-methods
#' @export
print.traitwise_mash <- function(x, ...) {
  weights <- mash_weight_table(mash_check_fit(x, "x", "loglik"))
  heaviest <- if (!is.null(weights)) first_few(sprintf("%s %.2f", weights$pattern, weights$weight), 4)
  writeLines(c(mash_overview(x, 0.05), if (!is.null(weights)) paste("Weights:", heaviest)))
  invisible(x)
}

#' @rdname mash-methods
#' @export
summary.traitwise_mash <- function(object, thresh = 0.05, ...) {
  mash_check_fit(object, "object", "loglik")
  thresh <- check_number(thresh, 0, 1)
  conditions <- NULL
  if (!is.null(object$result)) {
    significant <- get_lfsr(mash_check_posterior(object, "PosteriorMean", "object")) < thresh
    count <- function(cells) as.integer(colSums(significant & cells))
    conditions <- new_table(list(condition = mash_labels(significant, 2), significant = count(TRUE),
                                 positive = count(get_pm(object) > 0), negative = count(get_pm(object) < 0),
                                 specific = count(rowSums(significant) == 1)))
  }
  parts <- list(overview = mash_overview(object, thresh), weights = mash_weight_table(object), conditions = conditions)
  structure(parts, class = "traitwise_mash_summary")
}

#' @export
print.traitwise_mash_summary <- function(x, ...) {
  writeLines(x$overview)
  print_tables(list("Weights by pattern" = x$weights, "Significant effects by condition" = x$conditions))
  invisible(x)
}

#' @rdname mash-methods
#' @export
as.data.frame.traitwise_mash <- function(x, row.names = NULL, optional = FALSE, ...) {
  lfsr <- get_lfsr(mash_check_posterior(x, c("PosteriorMean", "PosteriorSD"), "x"))
  values <- list(mean = get_pm(x), sd = get_psd(x), lfsr = lfsr, lfdr = get_lfdr(x))
  cells <- list(test = rep(mash_labels(lfsr, 1), ncol(lfsr)), condition = rep(mash_labels(lfsr, 2), each = nrow(lfsr)))
  new_table(c(cells, lapply(values[lengths(values) > 0], as.vector)))
}

#' @export
print.traitwise_mash_1by1 <- print.traitwise_mash

#' @export
summary.traitwise_mash_1by1 <- summary.traitwise_mash

#' @export
as.data.frame.traitwise_mash_1by1 <- as.data.frame.traitwise_mash

#' @rdname mash-methods
#' @export
print.traitwise_mash_data <- function(x, ...) {
  baseline <- attr(mash_check_data(x, "x")[["L"]], "reference")
  absent <- sum(if (is.null(baseline)) mash_is_missing(x$Bhat, x$Shat) else x$Shat_orig == mash_missing_error)
  errors <- if (!x$commonV) "by test" else if (all(x$V[lower.tri(x$V)] == 0)) "none" else "one matrix for all tests"
  if (isTRUE(x[["estimatedV"]])) errors <- paste0("estimated (", mash_describe_correlation(x$V), ")")
  writeLines(c(
    paste("mash data:", counted(nrow(x$Bhat), "test"), "in", counted(ncol(x$Bhat), "condition")),
    if (!is.null(colnames(x$Bhat))) paste("Conditions:", first_few(colnames(x$Bhat))),
    paste0("Error correlation: ", errors, "; alpha: ", format(x$alpha), "; ", counted(absent, "missing cell")),
    if (!is.null(baseline)) paste("Baseline:", baseline)
  ))
  invisible(x)
}

# The names along one side of a matrix, or their numbers.
mash_labels <- function(x, side) dimnames(x)[[side]] %||% seq_len(dim(x)[side])

mash_overview <- function(fit, thresh) {
  g <- fit[["fitted_g"]]
  lfsr <- get_lfsr(fit)
  size <- dim(lfsr) %||% c(NROW(fit$vloglik), NCOL(g$Ulist[[1]]))
  significance <- if (is.null(lfsr)) {
    "No posterior (outputlevel 1)"
  } else {
    tests <- length(get_significant_results(fit, thresh))
    paste0("Significant at lfsr < ", format(thresh), ": ", counted(sum(lfsr < thresh), "effect"), " of ",
           counted(tests, "test"))
  }
  c(paste0("mash fit", if (is.null(g)) " of each condition by itself", ": ", counted(size[1], "test"), " in ",
           counted(size[2], "condition")),
    if (!is.null(g)) {
      paste0("Prior: ", counted(length(g$Ulist), "pattern"), " at ", counted(length(g$grid), "scale"), "; ",
             sum(g$pi > 0), " of ", counted(length(g$pi), "component"), " in use")
    },
    if (NCOL(g[["V"]]) > 1) paste("Fitted with correlated errors:", mash_describe_correlation(g$V)),
    sprintf("Log-likelihood: %.2f", fit$loglik), significance)
}

mash_weight_table <- function(fit) {
  if (is.null(fit[["fitted_g"]])) return(NULL)
  weights <- sort(get_estimated_pi(fit), decreasing = TRUE)
  new_table(list(pattern = names(weights)[weights > 0], weight = unname(weights[weights > 0])))
}
