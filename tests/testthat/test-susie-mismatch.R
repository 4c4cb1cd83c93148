z <- susie_example$z
R <- cor(susie_example$X)
causal <- susie_example$causal

test_that("susie_z finds the truth where z at face value does not", {
  expect_message(face_value <- suppressWarnings(susie_rss(z, R, check_prior = FALSE)), "susie_z")
  expect_gt(susie_score(face_value, causal)[["false"]], 0)
  expect_silent(fit <- susie_z(z, R))
  expect_equal(susie_score(fit, causal), c(sets = 3, false = 0, found = 3))
  expect_equal(fit$n, 600, tolerance = 0.15)
  expect_true(fit$n_estimated)
})

test_that("weak signals, and variants without LD, are left as they are", {
  expect_identical(susie_z(z / 6, R)$n, Inf)
  expect_equal(susie_z(c(8, 0.3, -1), diag(3))$sets$cs, list(L1 = 1L))
  expect_equal(susie_z(7, matrix(1))$pip, 1)
  expect_null(susie_z(numeric(300), R)$sets$cs)
})

test_that("a flipped allele is named, and matching LD is not", {
  j <- order(-abs(z))[2]
  flipped <- replace(z, j, -z[j])
  for (ld in list(R, round(R, 2))) {
    expect_warning(fit <- susie_rss(flipped, ld, 600, L = 1), names(z)[j], class = "traitwise_ld_mismatch")
    expect_equal(fit$ld_suspects[c("index", "kind", "z")], data.frame(index = j, kind = "flip", z = -z[[j]]))
    expect_equal(fit$ld_suspects$expected, z[[j]], tolerance = 0.1)
    expect_identical(nrow(expect_silent(susie_rss(z, ld, 600))$ld_suspects), 0L)
  }
  expect_null(expect_silent(susie_rss(flipped, R, 600, L = 1, check_ld = FALSE))$ld_suspects)
})

test_that("a small panel is noticed and allowed for", {
  set.seed(1)
  people <- susie_population(300)
  X <- people(8000)
  z <- susie_study_z(X, susie_simulate_trait(X, causal, 0.3, c(1, 1, -1)))
  panel <- cor(people(300))
  expect_warning(fit <- susie_z(z, panel, check_ld = FALSE), "inflated")
  expect_gt(fit$sigma2, 2)
  expect_equal(susie_score(fit, causal)[["false"]], 0)
  expect_match(capture_warnings(susie_rss(z, panel, 8000, L = 1)), "inflated", all = FALSE)
})

test_that("kriging matches the plain formula, whether or not the LD needs mending", {
  j <- order(-abs(z))[2]
  flipped <- replace(z, j, -z[j])
  straight <- unname(flipped * sqrt(599 / (flipped^2 + 598)))
  for (ld in list(R, round(R, 2))) {
    mended <- with(eigen(ld, symmetric = TRUE), vectors %*% (pmax(values, 0) * t(vectors)))
    covariance <- function(s) (1 - s) * mended + diag(s, 300)
    deviance <- function(s) determinant(covariance(s))$modulus[1] + sum(straight * solve(covariance(s), straight))
    s <- suppressMessages(estimate_s_rss(flipped, ld, 600))
    expect_lt(deviance(s), min(deviance(0.999 * s), deviance(1.001 * s)))
    table <- suppressMessages(kriging_rss(flipped, ld, 600))$conditional_dist
    precision <- solve(covariance(s))
    expect_equal(table$condvar, 1 / diag(precision), tolerance = 1e-6)
    expect_equal(table$condmean, straight - drop(precision %*% straight) / diag(precision), tolerance = 1e-6)
    expect_equal(which.max(table$logLR), j)
  }
  expect_message(estimate_s_rss(z, round(R, 2), 600), "semidefinite")
  for (method in c("null-mle", "null-partialmle", "null-pseudomle")) {
    expect_lt(estimate_s_rss(z, R, 600, method = method), 1e-4)
  }
})
