# Measures the table in the help page of null_eigval() and shc(): the share of data sets whose root
# split has p_norm < 0.05, with and without the guard. Run it with traitwise installed.
library(traitwise)

gaussian <- function(n, p, first_variance = 1) {
  x <- matrix(rnorm(n * p), n)
  x[, 1] <- x[, 1] * sqrt(first_variance)
  x
}
two_groups <- function(n, p, gap) {
  x <- gaussian(n, p)
  x[, 1] <- x[, 1] + gap * (seq_len(n) %% 2)
  x
}
uncentred <- function(x) x + rep(rnorm(ncol(x)), each = nrow(x))

settings <- list(
  "One Gaussian, spherical | 30 x 100" = function() gaussian(30, 100),
  "One Gaussian, first variance 25 | 30 x 100" = function() gaussian(30, 100, 25),
  "The same, uncentred | 30 x 100" = function() uncentred(gaussian(30, 100, 25)),
  "One Gaussian, first variance 100, uncentred | 50 x 1000" = function() uncentred(gaussian(50, 1000, 100)),
  "One Gaussian, first variance 9 | 40 x 3" = function() gaussian(40, 3, 9),
  "One Gaussian, first variance 9 | 200 x 2" = function() gaussian(200, 2, 9),
  "Two groups, 7 apart | 30 x 100" = function() two_groups(30, 100, 7),
  "The same, uncentred | 30 x 100" = function() uncentred(two_groups(30, 100, 7)),
  "Two groups, 4 apart | 60 x 20" = function() two_groups(60, 20, 4),
  "Two groups, 4 apart | 40 x 3" = function() two_groups(40, 3, 4)
)

splits <- function(x, ...) shc(x, n_min = nrow(x), ...)$p_norm[1] < 0.05
set.seed(1)
for (i in seq_along(settings)) {
  rates <- rowMeans(replicate(1000, {
    x <- settings[[i]]()
    c(splits(x), splits(x, bkgd_guard = FALSE))
  }))
  cat(sprintf("| %s | %.3f | %.3f |\n", names(settings)[i], rates[1], rates[2]))
}

by_estimator <- function(x) vapply(1:3, function(icovest) splits(x, icovest = icovest), NA)
cat("icovest 1, 2, 3; one Gaussian:", rowMeans(replicate(1000, by_estimator(gaussian(20, 400, 100)))), "\n")
cat("icovest 1, 2, 3; two groups:", rowMeans(replicate(1000, by_estimator(two_groups(20, 400, 14)))), "\n")
