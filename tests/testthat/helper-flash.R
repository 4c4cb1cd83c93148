# Dense loadings and sparse factors, with standard normal noise.
flash_example <- function(n = 60, p = 40, K = 2, seed = 1) {
  withr::with_seed(seed, {
    loadings <- matrix(stats::rnorm(n * K), n)
    truth <- tcrossprod(loadings, matrix(stats::rnorm(p * K, 0, 2) * stats::rbinom(p * K, 1, 0.6), p))
    list(Y = truth + stats::rnorm(n * p), truth = truth)
  })
}

flash_error <- function(estimate, truth) sqrt(mean((estimate - truth)^2))

expect_drawable <- function(plot) {
  withr::local_pdf(NULL)
  testthat::expect_s3_class(plot, "ggplot")
  testthat::expect_silent(print(plot))
}
