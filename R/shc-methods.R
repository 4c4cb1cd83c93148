#' Print or tabulate a tested dendrogram
#'
#' @param x,object A result of [shc()].
#' @param row.names,optional,... Not used.
#' @return `print()` and `summary()` write the settings and return the fit invisibly.
#'
#'   `as.data.frame()` gives a row for each node, from the root: `node`, `size`, `height`, `nd_type`,
#'   the observed index `ci_dat`, `p_emp` and `p_norm`. P-values are `NA` where there was no test. With
#'   several tests, the last three columns repeat, with each test's name appended.
#' @family shc
#' @examples
#' set.seed(1)
#' fit <- shc(matrix(rnorm(200), 20))
#' summary(fit)
#' head(as.data.frame(fit))
#' @name shc-methods
#' @export
print.traitwise_shc <- function(x, ...) {
  args <- shc_check_fit(x, "x")$in_args
  setting <- function(name, value = args[[name]]) paste0("    ", name, " = ", toString(value))
  writeLines(c(
    "", "shc object created using shc(..)", strrep("-", 32),
    "Clustering Parameters:",
    setting("dissimilarity", args$metric %||% "custom"), setting("linkage"),
    "Testing Parameters:",
    vapply(c("n_sim", "icovest", "ci", "null_alg", "n_min"), setting, ""), setting("FWER control", args$alpha < 1),
    if (args$alpha < 1) paste0("    ", c(setting("alpha"), setting("ci_idx"))), ""
  ))
  invisible(x)
}

#' @rdname shc-methods
#' @export
summary.traitwise_shc <- function(object, ...) print(object)

#' @rdname shc-methods
#' @export
as.data.frame.traitwise_shc <- function(x, row.names = NULL, optional = FALSE, ...) {
  tests <- colnames(shc_check_fit(x, "x")$p_norm)
  untested <- x$nd_type %in% c("n_small", "no_test")
  per_test <- lapply(seq_along(tests), function(j) {
    columns <- list(ci_dat = x$ci_dat[, j], p_emp = replace(x$p_emp[, j], untested, NA),
                    p_norm = replace(x$p_norm[, j], untested, NA))
    if (length(tests) > 1) names(columns) <- paste(names(columns), make.unique(tests)[j], sep = "_")
    columns
  })
  nodes <- list(node = seq_along(x$nd_type), size = shc_node_sizes(x$idx_hc), height = rev(x$hc_dat$height),
                nd_type = x$nd_type)
  new_table(c(nodes, do.call(c, per_test)))
}
