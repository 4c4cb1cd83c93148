test_that("shcutree applies the family-wise rule to the stored p-values", {
  fit <- shc(shc_groups(c(12, 12, 12), 10, gap = 15), n_sim = 2)
  expect_equal(fwer_cutoff(fit, 0.06)[1:3], c(0.06, 0.04, 0.02))
  expect_identical(fwer_cutoff(fit$idx_hc, 0.06), fwer_cutoff(fit, 0.06))
  fit$p_norm[1:5] <- c(0.01, 0.035, 0.5, 0.5, 0.5)
  counts <- vapply(c(0.01, 0.05, 0.06, 1), function(alpha) max(shcutree(fit, alpha)), 0)
  expect_equal(counts, c(1, 2, 3, 3))
  expect_equal(as.vector(table(shcutree(fit, 0.06))), c(12, 12, 12))
})

test_that("a row shed by a significant split is a cluster", {
  fit <- shc(rbind(30, shc_groups(20, 3)), n_sim = 2)
  fit$p_norm[1:2] <- c(0, 0.5)
  expect_identical(shcutree(fit), c(2, rep(1, 20)))
})

test_that("a fit that stopped early overrules a looser cut", {
  fit <- shc(shc_groups(c(12, 12), 10, gap = 15), alpha = 0.01, p_emp = TRUE)
  expect_warning(shcutree(fit, 0.05, ci_emp = TRUE), "using alpha = 0.01")
  expect_warning(shcutree(fit, 0.01), "ci_emp")
  expect_silent(shcutree(fit, 0.001, ci_emp = TRUE))
  expect_refusal(shcutree(fit$hc_dat), "`obj`")
  expect_refusal(fwer_cutoff(1:3, 0.05), "`obj`")
})
