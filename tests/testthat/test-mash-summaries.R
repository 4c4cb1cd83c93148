sims <- mash_example(1200)
fit <- mash_fixed(mash_set_data(sims$Bhat, sims$Shat), posterior_samples = 3)
lfsr <- get_lfsr(fit)

test_that("significant tests are ordered by their least lfsr", {
  least <- pmin(lfsr[, 1], lfsr[, 3])
  found <- get_significant_results(fit, 0.1, c("condition_1", "condition_3"))
  expect_identical(names(found), names(sort(least[least < 0.1])))
  expect_equal(get_n_significant_conditions(fit), rowSums(lfsr < 0.05))
  expect_refusal(get_significant_results(fit, conditions = "liver"), "conditions", "liver")
  expect_refusal(get_significant_results(fit, sig_fn = get_lfdr), "output_lfdr")
})

test_that("sharing counts the ratios within the factor", {
  rows <- lfsr[, 1] < 0.05 | lfsr[, 3] < 0.05
  within <- function(ratio) mean(!is.na(ratio) & ratio > 0.5 & ratio < 2)
  expect_equal(get_pairwise_sharing(fit)[3, 1], within(get_pm(fit)[rows, 1] / get_pm(fit)[rows, 3]))
  draws <- abs(get_samples(fit)[rows, , ])
  expect_equal(get_pairwise_sharing_from_samples(fit, FUN = abs)[1, 3], within(draws[, 1, ] / draws[, 3, ]))
  expect_true(all(is.nan(get_pairwise_sharing(fit, lfsr_thresh = 0))))
})

test_that("a fit prints briefly, and its summary and table agree with it", {
  expect_length(capture.output(print(fit)), 5)
  expect_output(print(summary(fit)), "1,200 tests in 4 conditions.*het.*specific")
  expect_equal(summary(fit, 0.01)$conditions$significant, unname(colSums(lfsr < 0.01)))
  expect_equal(get_estimated_pi(fit), c(null = 0.4, identity = 0.2, equal = 0.2, het = 0.2))
  table <- as.data.frame(fit)
  expect_equal(table$lfsr, lfsr[cbind(table$test, table$condition)])
  expect_output(print(summary(mash_1by1(sims))), "by itself")
  bare <- mash_fixed(mash_set_data(sims$Bhat), outputlevel = 1)
  expect_output(print(summary(bare)), "No posterior")
  expect_refusal(as.data.frame(bare), "outputlevel")
})

test_that("plots show the fit's own numbers", {
  withr::local_pdf(NULL)
  expect_equal(plot(fit, factor = 0)$data$sharing, as.vector(get_pairwise_sharing(fit, factor = 0)))
  expect_equal(sum(ggplot2::layer_data(plot(fit, "weights"))$x), 1)
  mash_plot_meta(fit, "effect_1200", labels = colnames(lfsr), main = "A test")
  expect_gt(par("usr")[2], max(get_pm(fit)[1200, ] + 1.95 * get_psd(fit)[1200, ]))
  nothing <- mash(mash_set_data(matrix(0.1, 5, 2)), list(diag(2)), verbose = FALSE)
  expect_null(mash_plot_meta(nothing, 1))
})

test_that("simulated effects have their stated structure", {
  expect_equal(unname(simple_sims(1, 3)$B != 0), rbind(FALSE, TRUE, c(TRUE, FALSE, FALSE), TRUE))
  expect_equal(unname(rowSums(simple_sims2(1)$B != 0)), c(2, 3))
  expect_equal(sum(apply(sim_contrast1(20)$C, 1, sd) > 0), 0)
  expect_equal(unname(which(apply(sim_contrast2(20)$C, 1, sd) > 0)), 19:20)
})
