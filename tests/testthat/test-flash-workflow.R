tissues <- c(1:4, 11:14, 19:20)
strong <- tissue_eqtls$strong[1:500, tissues]
random <- tissue_eqtls$random[, tissues]
truth <- tissue_eqtls$strong_effects[1:500, tissues]
fits <- flash_workflows(strong, random, c("ohf", "top_2", "zero", "canonical"))

test_that("workflows beat shrinking each tissue by itself, alone as in company", {
  expect_named(fits, c("OHF", "Top 2", "Zero", "Canonical"))
  separate <- apply(strong, 2, function(z) coef(ebnm(z)))
  for (fit in fits[1:3]) expect_lt(flash_error(get_pm(fit), truth), flash_error(separate, truth))
  expect_identical(flash_workflow(strong, random, "Top 2")$result, fits$`Top 2`$result)
  expect_identical(colnames(fits$`Top 2`$EL), c("equal_effects", colnames(strong), "D1", "D2"))
  expect_thread_independent(flash_workflow(strong, rbind(random, random), "Top 2")$result)
})

false_signs <- function(fit) {
  called <- get_lfsr(fit) <= 0.05
  c(found = mean((sign(get_pm(fit)) != sign(truth))[called]), claimed = mean(get_lfsr(fit)[called]))
}

test_that("the false sign rates hold, which they do not without calibration", {
  for (fit in fits) expect_lt(false_signs(fit)[["found"]], 2 * false_signs(fit)[["claimed"]])
  plain <- flash_workflow(strong, random, "Zero", calibrate = FALSE)
  expect_gt(false_signs(plain)[["found"]], 5 * false_signs(plain)[["claimed"]])
  expect_identical(get_lfsr(plain), t(flash_lfsr(plain)))
  expect_identical(get_pm(plain), get_pm(fits$Zero))
  expect_gt(sum(get_lfsr(fits$Zero) <= 0.05), 0.8 * sum(get_lfsr(plain) <= 0.05))
})

test_that("correlated errors are estimated by default, which cuts the false signs", {
  V <- 0.4 + 0.6 * diag(10)
  correlate <- function(z, effects) effects + (z - effects) %*% chol(V)
  data <- list(correlate(strong, truth), correlate(random, tissue_eqtls$random_effects[, tissues]))
  expect_null(fits$OHF$V)
  for (workflow in list(flash_workflow, mash_workflow)) {
    expect_message(fit <- workflow(data[[1]], data[[2]]), "correlated")
    expect_lt(max(abs(fit$V - V)), 0.08)
    ignored <- expect_silent(workflow(data[[1]], data[[2]], V = diag(10)))
    expect_lt(false_signs(fit)[["found"]], 0.5 * false_signs(ignored)[["found"]])
  }
})

test_that("comparisons match the plain formulas", {
  mashed <- mash_workflow(strong, random)
  comparison <- compare_fits(fits, mashed)
  expect_equal(comparison$cor, cor(sapply(c(fits, list(MASH = mashed)), function(fit) c(get_pm(fit)))))
  expect_equal(comparison$confusion$Zero$MASH,
               table(Zero = get_lfsr(fits$Zero) <= 0.05, MASH = get_lfsr(mashed) <= 0.05))
  expect_identical(discordant_tests(comparison, 3, "MASH", "mean", 1),
                   unname(which.max(rowSums((get_pm(fits$Zero) - get_pm(mashed))^2))))
  expect_output(print(comparison), "Seconds")
  expect_identical(summary(comparison)$method, c(names(fits), "MASH"))
  for (type in c("agreement", "timings", "test")) expect_drawable(plot(comparison, type, test = 2, z = strong))
  expect_refusal(compare_fits(mashed, flash_workflow(strong[1:50, ], random, "Canonical")), "dimensions")
  expect_refusal(compare_fits(mashed, flash_workflow(strong[500:1, ], random, "Canonical")), "another order")
})

test_that("workflows print, tabulate and plot", {
  fit <- fits$`Top 2`
  expect_output(print(fit), "11 canonical, 2 data-driven")
  expect_identical(as.data.frame(fit)$lfsr, c(get_lfsr(fit)))
  for (type in c("loadings", "scales")) expect_drawable(plot(fit, plot_type = type, pm_colors = tissue_eqtls$colors))
})

test_that("cov_flash gives patterns that mash can use", {
  data <- mash_set_data(strong, Shat = 1)
  path <- withr::local_tempfile()
  patterns <- cov_flash(data, "nonneg", subset = 1:400, remove_singleton = TRUE, output_model = path)
  expect_identical(names(patterns)[1:2], c("tFLASH_nonneg", "FLASH_nonneg_1"))
  expect_equal(patterns[[1]], crossprod(fitted(readRDS(path)$model)) / 400)
  expect_gte(min(unlist(patterns[-1])), 0)
  expect_gt(mash(data, patterns, verbose = FALSE)$loglik, mash(data, list(diag(10)), verbose = FALSE)$loglik)
  expect_warning(expect_null(cov_flash(mash_set_data(strong - truth, Shat = 1), subset = 1:100)), "no factor")
})

test_that("missing cells are predicted, and the others keep their accuracy, with or without correlated errors", {
  set.seed(1)
  for (correlation in c(0, 0.5)) {
    V <- correlation + (1 - correlation) * diag(10)
    observe <- function(effects) effects + matrix(rnorm(length(effects)), nrow(effects)) %*% chol(V)
    whole <- list(observe(truth), observe(tissue_eqtls$random_effects[, tissues]))
    gaps <- lapply(whole, function(z) runif(length(z)) < 0.2 | row(z) == 3)
    given <- Map(replace, whole, gaps, NA)
    missing <- gaps[[1]]
    for (method in c("OHF", "Top 2")) {
      fit <- suppressMessages(flash_workflow(given[[1]], given[[2]], method))
      complete <- flash_workflow(whole[[1]], whole[[2]], method, V)
      error <- function(fit, cells) sqrt(mean((get_pm(fit) - truth)[cells]^2))
      expect_identical(is.null(fit$V), correlation == 0)
      expect_lt(error(fit, !missing), 1.15 * error(complete, !missing))
      expect_lt(error(fit, missing), 0.7 * sqrt(mean(truth[missing]^2)))
      called <- get_lfsr(fit) <= 0.05
      expect_gt(sum(called & missing), 100)
      expect_lt(mean((sign(get_pm(fit)) != sign(truth))[called]), 0.05)
      expect_false(any(called[3, ]))
    }
  }
  expect_output(print(fit), "correlated errors")
  expect_refusal(flash_greedy(fit), "missing")
})

test_that("bad input is refused", {
  expect_refusal(flash_workflow(strong, random[, 10:1]), "conditions")
  expect_refusal(flash_workflow(strong, replace(random, col(random) == 2, NA)), "missing", colnames(random)[2])
  expect_refusal(mash_workflow(replace(strong, 1, Inf), random), "infinite")
  expect_refusal(flash_workflow(strong, random, "Top 0"), "`method`")
  expect_refusal(flash_workflow(strong, random, loadings = diag(3)), "`loadings`", "dimensions")
  expect_refusal(flash_workflow(0.1 * strong, random, "Zero"), "no factors")
})
