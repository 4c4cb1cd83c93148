#' Significance of one split into two clusters
#'
#' Tests whether the rows of `x` split in two more strongly than draws from one Gaussian do. The
#' index is the sum of squares within the two clusters over the total. The arguments are those of
#' sigclust2, not of the older package sigclust.
#'
#' @inheritParams null_eigval
#' @param n_sim Whole number: the null draws.
#' @param n_start Whole number: runs of Hartigan's 2-means on the data and on each draw, of which the
#'   best counts.
#' @param labels Vector of 1s and 2s, one for each row: the split to test instead of that of 2-means.
#'
#' @return A list of class `sigclust`: `in_mat` and `in_args`, the input; `eigval_dat`, `eigval_sim`
#'   and `backvar`, as from [null_eigval()]; `ci_dat` and `ci_sim`, the observed and simulated indices;
#'   `p_emp` and `p_norm`, the empirical and Gaussian p-values; and `cluster`, the labels tested.
#'
#'   `print()` and `summary()` show the test, `plot()` returns a ggplot of the null distribution, and
#'   `as.data.frame()` gives one row.
#' @references Liu Y, Hayes DN, Nobel A, Marron JS (2008). Statistical significance of clustering for
#'   high-dimension, low-sample size data. *Journal of the American Statistical Association*.
#' @family shc
#' @examples
#' set.seed(1)
#' x <- matrix(rnorm(40 * 50), 40)
#' x[1:20, 1] <- x[1:20, 1] + 7
#' sigclust(x, n_start = 5)
#' @export
sigclust <- function(x, n_sim = 100, n_start = 1, icovest = 1, bkgd_pca = FALSE, labels = NULL, bkgd_guard = TRUE) {
  x <- shc_check_data(x)
  options <- c(list(n_sim = check_count(n_sim), n_start = check_count(n_start)),
               shc_check_covariance(icovest, bkgd_pca, bkgd_guard))
  if (!is.null(labels)) labels <- sigclust_check_labels(labels, x)
  options$key <- random_key()
  fit <- native(rs_sigclust(check_matrix(x), options, labels))
  in_args <- list(n_sim = n_sim, n_start = n_start, icovest = icovest, bkgd_pca = bkgd_pca, bkgd_guard = bkgd_guard)
  names(fit$cluster) <- rownames(x)
  structure(c(list(in_mat = x, in_args = in_args), fit$covariance[c("eigval_dat", "eigval_sim", "backvar")], fit[-1]),
            class = c("traitwise_sigclust", "sigclust"))
}

sigclust_check_fit <- function(x) {
  check_fields(x, "a result of sigclust()", "x", c("in_mat", "cluster", "ci_dat", "ci_sim", "p_emp", "p_norm"),
               cluster = has_shape(x$cluster, NROW(x$in_mat)), ci_dat = has_shape(x$ci_dat, 1),
               ci_sim = is.numeric(x$ci_sim), p_emp = has_shape(x$p_emp, 1), p_norm = has_shape(x$p_norm, 1))
}

sigclust_check_labels <- function(labels, x) {
  check_length(labels, nrow(x), per = "row of `x`")
  if (!is.atomic(labels) || !setequal(as.character(labels), c("1", "2"))) {
    abort("`labels` must hold only 1s and 2s, and both, but it holds ", first_few(unique(labels)), ".")
  }
  check_same_order(names(labels), rownames(x), "The names of `labels`", "the rows of `x`")
  as.integer(as.character(labels))
}

#' @export
print.traitwise_sigclust <- function(x, ...) {
  settings <- vapply(sigclust_check_fit(x)$in_args, format, "")
  writeLines(c(
    paste0("SigClust test of two clusters in ", nrow(x$in_mat), " observations of ", ncol(x$in_mat), " features"),
    paste0("    cluster sizes = ", toString(tabulate(x$cluster, 2))),
    paste0("    cluster index = ", format(x$ci_dat, digits = 4)),
    paste0("    p_emp = ", format(x$p_emp, digits = 3)),
    paste0("    p_norm = ", format(x$p_norm, digits = 3)),
    "Testing Parameters:",
    paste0("    ", names(settings), " = ", settings)
  ))
  invisible(x)
}

#' @export
summary.traitwise_sigclust <- function(object, ...) print(object)

#' @export
plot.traitwise_sigclust <- function(x, ...) {
  sigclust_check_fit(x)
  if (is.nan(x$ci_dat)) abort("The rows of the data are identical, so there is no null distribution to plot.")
  shc_null_plot(x$ci_sim, x$ci_dat, x$p_emp, x$p_norm, "SigClust Results")
}

#' @export
as.data.frame.traitwise_sigclust <- function(x, row.names = NULL, optional = FALSE, ...) {
  sizes <- tabulate(sigclust_check_fit(x)$cluster, 2)
  new_table(c(list(size_1 = sizes[1], size_2 = sizes[2]), unclass(x)[c("backvar", "ci_dat", "p_emp", "p_norm")]))
}
