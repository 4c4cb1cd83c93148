X <- susie_example$X
y <- susie_example$y
fit <- susie(X, y)

test_that("credible sets are the fewest variants, with the purity of all their pairs", {
  sets <- susie_get_cs(fit, X = X, coverage = 0.9999, min_abs_corr = 0)
  expect_equal(susie_get_cs(fit, Xcorr = cor(X), coverage = 0.9999, min_abs_corr = 0), sets)
  expect_gt(max(lengths(sets$cs)), 2)
  for (k in which(lengths(sets$cs) > 1)) {
    alpha <- fit$alpha[sets$cs_index[k], sets$cs[[k]]]
    expect_true(sum(alpha) >= 0.9999 && sum(alpha) - min(alpha) < 0.9999)
    r <- abs(cor(X[, sets$cs[[k]]]))
    r <- r[upper.tri(r)]
    expect_equal(unlist(sets$purity[k, ], use.names = FALSE), c(min(r), mean(r), median(r)))
  }
  expect_lt(get_cs_correlation(fit, X = X, max = TRUE), 0.3)
})

test_that("posterior draws have the posterior's moments", {
  set.seed(1)
  draws <- susie_get_posterior_samples(fit, 5000)
  expect_equal(rowMeans(draws$gamma), fit$pip, tolerance = 0.05)
  expect_equal(rowMeans(draws$b), susie_get_posterior_mean(fit), tolerance = 0.05)
  expect_equal(apply(draws$b, 1, sd), susie_get_posterior_sd(fit), tolerance = 0.1)
  expect_lt(max(susie_get_lfsr(fit)[fit$sets$cs_index]), 1e-4)
  expect_equal(susie_get_lfsr(fit)[fit$V == 0], rep(1, sum(fit$V == 0)))
})

test_that("marginal regressions match lm()", {
  study <- univariate_regression(X, replace(y, 1, NA), Z = X[, 60], return_residuals = TRUE)
  expect_equal(study$residuals, unname(residuals(lm(y[-1] ~ X[-1, 60]))))
  want <- coef(summary(lm(study$residuals ~ X[-1, 7])))[2, 1:2]
  expect_equal(c(study$betahat[7], study$sebetahat[7]), unname(want))
  expect_equal(compute_suff_stat(X, y, standardize = TRUE)$XtX, crossprod(scale(X)))
})

test_that("fits print and tabulate, with sets and without", {
  table <- as.data.frame(fit)
  expect_equal(which(!is.na(table$cs)), sort(unlist(fit$sets$cs, use.names = FALSE)))
  expect_equal(table$mean, unname(coef(fit)[-1]))
  expect_output(print(fit), "3 credible sets")
  expect_equal(summary(fit)$cs$cs_log10bf, fit$lbf[fit$sets$cs_index] / log(10))
  expect_output(print(summary(fit)), "Credible sets summary")
  empty <- susie_z(numeric(4), diag(4))
  expect_output(print(empty), "0 credible sets")
  expect_output(print(summary(empty)), "No credible sets")
  expect_identical(as.data.frame(empty)$cs, rep(NA_integer_, 4))
})

test_that("plots span the values that they are given", {
  withr::local_pdf(NULL)
  spans <- function(x) grDevices::extendrange(x, f = 0.04)
  susie_plot(c(0, 50), "z")
  expect_equal(par("usr")[3:4], spans(c(0, 544.67)), tolerance = 1e-4)
  fit$position <- 1000 + 1:300
  susie_plot(fit, pos = list(attr = "position", start = 1100, end = 1200), add_bar = TRUE, add_legend = TRUE,
             ylab = "P")
  expect_equal(par("usr"), c(spans(c(1100, 1200)), spans(fit$pip[100:200])))
  expect_error(plot(fit, "z"), "compute_univariate_zscore", class = "traitwise_error")
})

test_that("a fit's plot and summary have its names, and its positions if they are known", {
  places <- 1e6 + (1:300)^2
  labels <- sprintf("2:%d:A:G", places)
  named <- susie(`colnames<-`(susie_example$X, labels), susie_example$y)
  leads <- labels[vapply(named$sets$cs, function(set) set[which.max(named$pip[set])], 0)]
  figure <- plot(named, pos = 2:300, b = seq_len(300) == 7, main = "Mine", ylim = 0:1)
  expect_drawable(figure)
  expect_equal(figure$data$x, places[-1] / 1e6)
  expect_identical(ggplot2::layer_data(figure, 3)$label, leads)
  expect_equal(ggplot2::layer_data(figure, 4)$x, places[7] / 1e6)
  expect_output(print(summary(named)), leads[1])
  expect_type(summary(named)$vars$variable, "integer")
  expect_drawable(plot(susie_z(numeric(4), diag(4)), add_bar = TRUE))

  ld <- ld_matrix(read_genotypes(example_file("panel.bed")), 1:50)
  expect_equal(plot(quietly(susie_rss(6 * ld[, 9], ld, n = 1e4)))$data$x, ld$variants$base_pair_location / 1e6)
})

test_that("the accessors give a fit's variances and iterations", {
  held <- susie(susie_example$X, susie_example$y, L = 2, scaled_prior_variance = 0.1, residual_variance = 0.5,
                estimate_prior_variance = FALSE, estimate_residual_variance = FALSE)
  expect_equal(susie_get_prior_variance(held), rep(0.1 * var(susie_example$y), 2))
  expect_equal(susie_get_residual_variance(held), 0.5)
  expect_equal(susie_get_niter(held), length(held$elbo))
})

test_that("predictions take the genotypes that a fit takes", {
  holed <- replace(X, cbind(1:20, susie_example$causal[1]), NA)
  expect_message(found <- predict(fit, holed), "replaced")
  expect_equal(found, predict(fit, mean_filled(holed)))
  expect_refusal(predict(fit, `colnames<-`(X, c(colnames(X)[-1], "new"))), "another order")
  panel <- read_plink(example_file("panel.bed"))
  own <- quietly(susie(panel, panel$samples$phenotype, L = 1))
  expect_equal(quietly(predict(own, panel)), own$fitted)
})
