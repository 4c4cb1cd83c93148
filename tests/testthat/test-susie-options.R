X <- susie_example$X
y <- susie_example$y
z <- susie_example$z
R <- cor(X)
fit <- susie(X, y)

test_that("covariates give the fit to what they leave of the trait and the genotypes", {
  set.seed(1)
  covariates <- data.frame(ancestry = X[, 10] + rnorm(600), site = factor(sample(3, 600, TRUE)))
  trait <- y + 4 * covariates$ancestry + 3 * (covariates$site == 2)
  left <- function(x) residuals(lm(x ~ ancestry + site, covariates))
  want <- susie_ss(crossprod(left(X)), crossprod(left(X), left(trait)), sum(left(trait)^2), 597, tol = 1e-6)
  got <- susie(X, trait, covariates = covariates, tol = 1e-6)
  expect_equal(got$pip, want$pip, tolerance = 1e-4)
  expect_equal(got$sets, want$sets, tolerance = 1e-4)
  expect_equal(unname(got$covariate_effects), c(4, 3, 0), tolerance = 0.25)
  design <- model.matrix(~ ancestry + site, covariates)[, -1]
  expect_equal(unname(got$fitted), unname(predict(got, X) + drop(design %*% got$covariate_effects)))
  lead <- which.max(fit$pip)
  expect_identical(coef(susie(X, y, covariates = X[, lead]))[[lead + 1]], 0)
})

test_that("missing genotypes get their variant's mean, in a matrix or a panel", {
  set.seed(1)
  holed <- replace(X, sample(length(X), 500), NA)
  want <- susie(mean_filled(holed), y)
  expect_message(got <- susie(holed, y), "Missing genotypes")
  expect_equal(unname(got$pip), unname(want$pip))
  expect_equal(unname(quietly(susie(read_plink(write_panel(holed)), unname(y)))$pip), unname(want$pip))
  expect_equal(quietly(calc_z(holed, y)), calc_z(mean_filled(holed), y))
})

test_that("genotypes stand in for their LD, and score statistics are not adjusted", {
  expect_equal(susie_rss(z, X = X, n = 600)$pip, susie_rss(z, R, 600)$pip, tolerance = 1e-4)
  scores <- z * sqrt(599 / (z^2 + 598))
  expect_equal(susie_rss(scores, R, 600, z_method = "score")$pip, susie_rss(z, R, 600)$pip)
})

test_that("with few people, one effect has the Normal-Inverse-Gamma posterior", {
  few <- X[1:30, apply(X[1:30, ], 2, sd) > 0]
  one <- susie(few, y[1:30], L = 1, estimate_prior_variance = FALSE, alpha0 = 0, beta0 = 0)
  shrinkage <- 29 * 0.2 / (1 + 29 * 0.2)
  expect_equal(one$lbf_variable[1, ], 0.5 * (log1p(-shrinkage) - 29 * log1p(-shrinkage * cor(few, y[1:30])[, 1]^2)))
  expect_identical(susie(few, y[1:30], estimate_residual_method = "MLE")$convergence_method, "elbo")
})

test_that("a forced background is part of the coefficients", {
  set.seed(1)
  trait <- y + drop(scale(X) %*% rnorm(300, sd = 0.4))
  inf <- susie(X, trait, unmappable_effects = "inf")
  expect_equal(log(inf$tau2), log(0.4^2), tolerance = 0.6)
  expect_equal(inf$fitted, predict(inf, X))
  expect_gt(cor(inf$fitted, trait), cor(susie(X, trait, L = 3)$fitted, trait))
  expect_equal(do.call(susie_ss, c(compute_suff_stat(X, trait), unmappable_effects = "inf"))$pip, inf$pip,
               tolerance = 0.01)
})

test_that("other ways to grow and to stop reach the same sets", {
  greedy <- susie(X, y, L_greedy = 2)
  expect_lt(nrow(greedy$alpha), 10)
  expect_lt(min(greedy$lbf), 0.1)
  expect_identical(nrow(susie(X, y, L_greedy = 2, greedy_lbf_cutoff = 3)$alpha), 4L)
  restarted <- susie(X, y, model_init = susie(X, y, L = 1), L = 5)
  for (other in list(greedy, susie(X, y, convergence_method = "pip"), restarted)) {
    expect_setequal(unname(other$sets$cs), unname(fit$sets$cs))
  }
})

test_that("sets can be judged by their median, extended, or found without LD", {
  purity <- fit$sets$purity
  by_median <- susie_get_cs(fit, Xcorr = R, min_abs_corr = NULL, median_abs_corr = purity$median.abs.corr[2] - 1e-9)
  expect_identical(by_median$cs, fit$sets$cs[purity$median.abs.corr >= purity$median.abs.corr[2]])
  extended <- susie_get_cs(fit, Xcorr = R, cs_extension_corr = 0.8)$cs[names(fit$sets$cs)]
  close_to <- function(set) unname(which(colSums(abs(R[set, , drop = FALSE]) > 0.8) > 0))
  expect_identical(extended, lapply(fit$sets$cs, close_to))
  alpha <- rbind(c(0.6, 0.39, 0.01, 0), c(0.2, 0.4, 0.2, 0.2), c(0, 0, 0, 1))
  expect_warning(susie_get_cs(alpha), "purity")
  expect_identical(susie_get_cs_attainable(alpha)$cs, list(L3 = 4L))
  expect_identical(susie_get_cs_attainable(alpha, coverage = 0.5, ethres = 1.5)$cs, list(L1 = 1L, L3 = 4L))
  expect_equal(susie_ser(z, n = 600)$pip, susie_rss(z, R, 600, L = 1)$pip)
})

test_that("the table of sets says why a likely variant is in none", {
  table <- credible_sets(fit)
  expect_identical(table$set, names(fit$sets$cs))
  expect_identical(strsplit(table$variants, ","), unname(lapply(fit$sets$cs, function(set) colnames(X)[set])))
  strict <- credible_sets(susie(X, y, min_abs_corr = 1))
  expect_setequal(strict$lead, table$lead)
  expect_identical(strict$status == "reported", strict$size == 1)
  expect_identical(nrow(credible_sets(susie_z(numeric(300), R))), 0L)
})

test_that("marginal regressions match their formulas", {
  Y <- cbind(a = y, b = rev(y))
  expect_equal(calc_z(X, Y)[, "a"], unname(z), tolerance = 1e-6)
  slopes <- crossprod(X, Y) / colSums(X^2)
  found <- compute_marginal_bhat_shat(X, Y)
  expect_equal(unname(found$Bhat), unname(slopes))
  expect_equal(found$Shat[[7, 2]], sd(Y[, 2] - X[, 7] * slopes[7, 2]) / sqrt(sum(X[, 7]^2)))
  expect_equal(compute_marginal_bhat_shat(X, Y, standardized = TRUE)$Shat[[7, 2]],
               sd(Y[, 2] - X[, 7] * slopes[7, 2]) / sqrt(nrow(X) - 1))
  expect_equal(compute_marginal_bhat_shat(X, y, sigma2 = 2)$Shat[, 1], unname(sqrt(2 / colSums(X^2))))
})

test_that("with covariates, z-scores are those of lm(), and people are in one order", {
  set.seed(1)
  covariates <- data.frame(near = X[, 60] + rnorm(600, sd = 0.4), same = X[, 5])
  found <- susie(X, y, covariates = covariates, compute_univariate_zscore = TRUE)$z
  expect_equal(found[c(60, 5)], c(coef(summary(lm(y ~ X[, 60] + near + same, covariates)))[2, 3], 0))
  people <- paste0("p", 1:600)
  expect_refusal(susie(`rownames<-`(X, people), y, covariates = `rownames<-`(covariates, rev(people))), "another order")
})
