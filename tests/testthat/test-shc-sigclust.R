test_that("sigclust finds and tests two groups", {
  x <- shc_groups(c(14, 10), 20, gap = 9)
  truth <- rep(1:2, c(14, 10))
  fit <- sigclust(x, n_start = 5)
  expect_equal(match(fit$cluster, unique(fit$cluster)), truth)
  expect_equal(fit$ci_dat, sum((x - apply(x, 2, ave, truth))^2) / sum(scale(x, scale = FALSE)^2))
  expect_lt(fit$p_norm, 0.001)
  expect_gt(sigclust(x, labels = rep(1:2, 12))$p_norm, 0.99)
  expect_equal(as.data.frame(fit)$p_norm, fit$p_norm)
  expect_output(summary(fit), "cluster index = 0.")
  expect_equal(shc_drawn(plot(fit), "GeomVline")[[1]]$xintercept, fit$ci_dat)
  expect_thread_independent(sigclust(x, n_start = 3))
})

test_that("the null is that of kmeans() on plain draws", {
  for (p in c(3, 60)) {
    fit <- sigclust(shc_groups(40, p), n_sim = 1000)
    plain <- replicate(1000, {
      with(kmeans(matrix(rnorm(40 * p), 40) * rep(sqrt(fit$eigval_sim), each = 40), 2), tot.withinss / totss)
    })
    expect_gt(suppressWarnings(ks.test(fit$ci_sim, plain)$p.value), 0.001)
  }
})

test_that("identical rows are one cluster, and bad labels are refused", {
  expect_equal(sigclust(matrix(0.1, 9, 3) * rep(1:3, each = 9))$p_norm, 1)
  x <- shc_groups(10, 3)
  expect_refusal(sigclust(x, labels = 1:2), "`labels`", "length")
  expect_refusal(sigclust(x, labels = rep(0:1, 5)), "`labels`", "1s and 2s")
  expect_refusal(sigclust(x, n_start = 0), "`n_start`")
})
