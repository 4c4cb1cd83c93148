test_that("the estimators follow their formulas, wide and tall", {
  for (x in list(shc_groups(c(20, 20), 120, gap = 12), shc_groups(c(300, 300), 6, gap = 4))) {
    values <- pmax(eigen(cov(x), only.values = TRUE)$values, 0)
    estimate <- function(...) null_eigval(x, ..., bkgd_guard = FALSE)
    expect_equal(estimate(icovest = 2), list(eigval_dat = values, backvar = mad(x)^2, eigval_sim = values))
    expect_equal(estimate(icovest = 3)$eigval_sim, pmax(values, mad(x)^2))
    soft <- estimate()$eigval_sim
    expect_equal(soft, pmax(values - (values[1] - soft[1]), mad(x)^2))
  }
})

test_that("the guard and the scores lower an inflated noise estimate", {
  x <- shc_groups(30, 100)
  expect_equal(null_eigval(x)$backvar, mad(x)^2)
  moved <- x + rep(1:100, each = 30)
  expect_equal(null_eigval(moved)$backvar, mad(scale(x, scale = FALSE), 0)^2 * 30 / 29)
  expect_equal(null_eigval(moved, bkgd_pca = TRUE, bkgd_guard = FALSE)$backvar, mad(prcomp(x)$x, 0)^2 * 29 / 100)
})

test_that("a wrong size is refused, and an unknown estimator is replaced", {
  x <- shc_groups(10, 4)
  expect_refusal(null_eigval(x, 4, 10), "size")
  expect_warning(expect_equal(null_eigval(x, icovest = 4), null_eigval(x)), "icovest should be 1, 2 or 3")
})
