#' Covariance of the null Gaussian
#'
#' Estimates the eigenvalues of the single Gaussian that [shc()] and [sigclust()] draw from: a few
#' strong directions over a floor of background noise.
#'
#' The noise variance starts as the squared [stats::mad()] of all entries of `x`. Soft thresholding
#' lowers the sample eigenvalues by a common amount, but not below the noise; of the amounts up to the
#' one that keeps the total variance, it takes the one that makes the test most conservative. Hard
#' thresholding only raises them to the noise.
#'
#' @param x Numeric matrix or data frame with at least 3 observations in rows, and no missing values.
#' @param n,p Whole numbers: the rows and columns of `x`.
#' @param icovest 1 (soft thresholding), 2 (sample eigenvalues) or 3 (hard thresholding).
#' @param bkgd_pca `TRUE` or `FALSE`: also estimate the noise from the principal-component scores, and
#'   use the lower estimate.
#' @param bkgd_guard `TRUE` or `FALSE`: keep feature means and strong factors from being counted as
#'   noise. `FALSE` gives the published estimate, as in sigclust2.
#'
#' @return A list: `eigval_dat`, the `p` eigenvalues of the sample covariance, largest first;
#'   `backvar`, the noise variance; and `eigval_sim`, the `p` eigenvalues of the null.
#'
#' @section The guard:
#' The published noise estimate pools all entries, so it counts differences between the features'
#' means as noise, and likewise a strong factor among few features. The null is then too round, and
#' one Gaussian is declared two. The guard is this package's own rule. It makes a second estimate from
#' deviations about each feature's mean and, with more observations than features, a third from the
#' variance left after the leading factors. The lower replaces the published estimate only if that
#' exceeds it by a factor of more than 1.05 + 3 / sqrt(n p).
#'
#' The table gives the share of 1000 simulated data sets whose root split had `p_norm` below 0.05 in
#' [shc()] with its defaults: false positives for one Gaussian, power for two equal groups. Features
#' have variance 1 unless stated, "uncentred" adds a standard normal mean to each, and groups differ in
#' the first. Standard errors are at most 0.016.
#'
#' | Data | Size | With the guard | Without |
#' |---|---|--:|--:|
#' | One Gaussian, spherical | 30 x 100 | 0.000 | 0.000 |
#' | One Gaussian, first variance 25 | 30 x 100 | 0.011 | 0.009 |
#' | The same, uncentred | 30 x 100 | 0.004 | 0.977 |
#' | One Gaussian, first variance 100, uncentred | 50 x 1000 | 0.005 | 1.000 |
#' | One Gaussian, first variance 9 | 40 x 3 | 0.025 | 0.334 |
#' | One Gaussian, first variance 9 | 200 x 2 | 0.022 | 0.675 |
#' | Two groups, 7 apart | 30 x 100 | 0.949 | 0.954 |
#' | The same, uncentred | 30 x 100 | 0.957 | 1.000 |
#' | Two groups, 4 apart | 60 x 20 | 0.885 | 0.912 |
#' | Two groups, 4 apart | 40 x 3 | 0.856 | 0.983 |
#'
#' @references Huang H, Liu Y, Yuan M, Marron JS (2015). Statistical significance of clustering using
#'   soft thresholding. *Journal of Computational and Graphical Statistics*.
#' @family shc
#' @examples
#' set.seed(1)
#' x <- matrix(rnorm(30 * 100, mean = rep(1:100 / 20, each = 30)), 30)
#' null_eigval(x)$backvar # the truth is 1
#' null_eigval(x, bkgd_guard = FALSE)$backvar
#' @export
null_eigval <- function(x, n = nrow(x), p = ncol(x), icovest = 1, bkgd_pca = FALSE, bkgd_guard = TRUE) {
  x <- shc_check_data(x)
  if (check_count(n) != nrow(x) || check_count(p) != ncol(x)) {
    abort("`n` and `p` give the size ", n, " x ", p, ", but `x` is ", shape(x), ". Leave them out.")
  }
  options <- shc_check_covariance(icovest, bkgd_pca, bkgd_guard)
  native(rs_null_eigval(check_matrix(x), options))
}
