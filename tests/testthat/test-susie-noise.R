z <- susie_example$z
R <- cor(susie_example$X)
causal <- susie_example$causal

test_that("susie_z finds the truth where z at face value does not", {
  classic <- function() suppressWarnings(susie_rss(z, R, check_prior = FALSE, R_mismatch = "none"))
  expect_message(face_value <- classic(), "susie_z")
  expect_gt(susie_score(face_value, causal)[["false"]], 0)
  expect_silent(fit <- susie_z(z, R))
  expect_equal(susie_score(fit, causal), c(sets = 3, false = 0, found = 3))
  expect_equal(fit$n, 600, tolerance = 0.15)
  expect_true(fit$n_estimated)
  expect_equal(susie_rss(z, R)[c("n", "pip")], fit[c("n", "pip")], tolerance = 1e-3)
})

test_that("weak signals, and variants without LD, are left as they are", {
  expect_identical(susie_z(z / 6, R)$n, Inf)
  expect_equal(susie_z(c(8, 0.3, -1), diag(3))$sets$cs, list(L1 = 1L))
  expect_equal(susie_z(7, matrix(1))$pip, 1)
  expect_null(susie_z(numeric(300), R)$sets$cs)
})

test_that("a flipped allele is turned back and named, and matching LD is left alone", {
  j <- order(-abs(z))[2]
  flipped <- replace(z, j, -z[j])
  for (ld in list(R, round(R, 2))) {
    expect_warning(fit <- suppressMessages(susie_rss(flipped, ld, 600)), names(z)[j], class = "traitwise_ld_mismatch")
    expect_equal(fit$ld_suspects[c("index", "kind", "z", "action")],
                 data.frame(index = j, kind = "flip", z = -z[[j]], action = "turned back"))
    expect_equal(fit$ld_suspects$expected, z[[j]], tolerance = 0.1)
    clean <- suppressMessages(susie_rss(z, ld, 600))
    expect_identical(nrow(clean$ld_suspects), 0L)
    expect_identical(fit$sets$cs, clean$sets$cs)
  }
  expect_identical(expect_silent(susie_rss(z, R, 600))$pip, susie_rss(z, R, 600, R_mismatch = "none")$pip)
  expect_identical(susie_rss(z, R, rep(600, 300))$pip, susie_rss(z, R, 600)$pip)
  expect_warning(classic <- susie_rss(flipped, R, 600, L = 1, R_mismatch = "none"), "may be false")
  expect_identical(classic$ld_suspects$action, "none")
  expect_null(suppressMessages(susie_rss(flipped, R, 600, L = 1, check_ld = FALSE))$ld_suspects)
})

set.seed(1)
people <- susie_population(300)
X <- susie_unit_columns(people(2000))
own <- cor(X)
panel <- cor(people(400))
effects <- replace(numeric(300), c(60, 220), c(40, 15))

hushed <- function(code) suppressMessages(suppressWarnings(code))

# The totals of `susie_score()` over 20 studies, for the default fit and for the classic one.
compare <- function(R, draw = function() susie_large_study(X, effects)) {
  Reduce(`+`, replicate(20, simplify = FALSE, {
    study <- draw()
    vapply(c(auto = "auto", none = "none"), function(mode) {
      susie_score(hushed(susie_rss(study$z, R, study$n, R_mismatch = mode, check_prior = FALSE, max_iter = 30)),
                  c(60, 220))
    }, numeric(3))
  }))
}

test_that("each kind of noise makes false sets in the classic fit, and few in the default one", {
  set.seed(2)
  swap <- function(study) `[[<-`(study, "z", study$z * ifelse(runif(300) < 0.02, -1, 1))
  totals <- list(
    panel = compare(panel), swapped = compare(panel, function() swap(susie_large_study(X, effects))),
    unequal = compare(own, function() susie_large_study(X, effects, lacking = 0.2)),
    background = compare(own, function() susie_large_study(X, effects + rnorm(300, sd = 0.6)))
  )
  for (total in totals) {
    expect_gte(total["false", "none"], 10)
    expect_lte(total["false", "auto"], 0.15 * total["sets", "auto"])
    expect_gte(total["found", "auto"], 32)
  }
})

test_that("the fit says what it allowed for, and a lone signal keeps its classic set", {
  set.seed(3)
  z <- susie_large_study(X, replace(effects, 220, 0))$z
  expect_message(fit <- susie_rss(z, panel, 3e5), "Allowed for noise")
  expect_output(print(fit), "Allowed for noise")
  expect_gt(fit$ld_inflation, 2)
  expect_silent(susie_get_objective(fit))
  expect_equal(fit$alpha[1, ], susie_ser(z, n = 3e5)$alpha[1, ], tolerance = 0.01)
  expect_warning(susie_rss(z, panel, 3e5, L = 1, R_mismatch = "none"), "inflated")
})

test_that("a strong signal hides no distant ones, even of equal strength, and leaves no false set in its tails", {
  set.seed(9)
  chain <- function(people) t(stats::filter(matrix(rnorm(1500 * people), 1500), 0.93, "recursive"))
  study <- susie_unit_columns(chain(6000))
  R <- cor(chain(400))
  causal <- c(200, 800, 1300)
  order <- sample(1500)
  totals <- Reduce(`+`, replicate(12, simplify = FALSE, {
    z <- susie_large_study(study, replace(numeric(1500), causal, c(50, 11, -11)))$z
    cbind(by_position = susie_score(hushed(susie_rss(z, R, 3e5)), causal),
          shuffled = susie_score(hushed(susie_rss(z[order], R[order, order], 3e5)), match(causal, order)))
  }))
  expect_gte(totals["found", "by_position"], 34)
  expect_lte(totals["found", "shuffled"], 24)
  expect_lte(max(totals["false", ]), 2)
})

test_that("a panel's size is a floor for the noise, unless the panel may be the study", {
  set.seed(4)
  z <- susie_large_study(X, effects)$z
  inflation <- function(R, ...) quietly(susie_rss(z, R, 3e5, ...))$ld_inflation
  sized <- function(n) as_ld(own, some_variants(1:300), n = n)
  expect_identical(c(inflation(own), inflation(sized(3e5)), inflation(sized(500), R_finite = FALSE)), c(1, 1, 1))
  expect_gt(inflation(sized(500)), 1 + 40^2 / 500)
  expect_equal(inflation(sized(500)), inflation(own, R_finite = 500), tolerance = 0.01)
})

test_that("a variant without a z-score, or with a wild one, can still be the cause", {
  set.seed(5)
  z <- susie_large_study(X, effects)$z
  expect_true(60 %in% unlist(susie_rss(replace(z, 60, NA), own, 3e5)$sets$cs))
  partner <- order(-abs(own[, 220]))[2]
  expect_warning(fit <- susie_rss(replace(z, partner, 0), own, 3e5), "1 set aside")
  expect_identical(fit$ld_suspects[c("index", "kind")], data.frame(index = partner, kind = "outlier"))
  expect_equal(susie_score(fit, c(60, 220)), c(sets = 2, false = 0, found = 2))
})

test_that("twins whose z-scores differ do not run away", {
  twins <- c(1:300, 60)
  set.seed(6)
  z <- susie_large_study(X, replace(numeric(300), 60, 9))$z[twins] - c(numeric(300), 4.5)
  fit <- function(...) hushed(susie_rss(z, own[twins, twins], 3e5, check_prior = FALSE, ...))
  expect_gt(length(fit(R_mismatch = "none")$sets$cs), 1)
  for (check_ld in c(TRUE, FALSE)) expect_length(fit(check_ld = check_ld)$sets$cs, 1)
})

test_that("the strongest signal is never lost to a panel's noise and a background together", {
  set.seed(8)
  sets <- replicate(20, {
    z <- susie_large_study(X, rnorm(300, sd = 1))$z
    c(alone = length(hushed(susie_rss(z, panel, 3e5, L = 1, R_mismatch = "none"))$sets$cs) * (max(abs(z)) > 5.5),
      default = length(hushed(susie_rss(z, panel, 3e5, R_finite = 400))$sets$cs),
      forced = length(hushed(susie_rss(z, panel, 3e5, R_finite = 400, unmappable_effects = "inf"))$sets$cs))
  })
  expect_true(all(sets["default", ] >= sets["alone", ]))
  expect_true(any(sets["forced", ] < sets["alone", ]))
})

test_that("a noisy fit depends on no order but that of position, nor on alleles or threads", {
  set.seed(7)
  study <- susie_large_study(X, effects + rnorm(300, sd = 0.6), lacking = 0.1)
  recoded <- function(order, sign = sample(c(-1, 1), 300, replace = TRUE)) {
    fit <- quietly(susie_rss((study$z * sign)[order], (panel * tcrossprod(sign))[order, order], study$n[order]))
    fit$pip[order(order)]
  }
  expect_equal(recoded(sample(300)), recoded(sample(300), rep(1, 300)), tolerance = 1e-4)
  expect_equal(recoded(300:1), recoded(1:300, rep(1, 300)), tolerance = 1e-4)
  expect_thread_independent(quietly(susie_rss(study$z, panel, study$n)))
})

test_that("under noise a set keeps a margin and whole ties, and is found again so", {
  twins <- c(1:200, 100)
  z <- withr::with_seed(1, drop(5.5 * chain_ld[100, ] + rnorm(200) %*% chol(chain_ld)))[twins]
  ld <- chain_ld[twins, twins]
  classic <- susie_rss(z, ld, 1e5, coverage = 0.2, R_mismatch = "none")
  noisy <- quietly(susie_rss(z, ld, 1e5, coverage = 0.2, R_finite = 500))
  expect_lt(classic$sets$coverage, 0.52)
  expect_gte(noisy$sets$coverage, 0.52)
  expect_true(all(c(100, 201) %in% noisy$sets$cs[[1]]))
  expect_equal(susie_get_cs(noisy, Xcorr = ld, coverage = 0.2), noisy$sets)
})

test_that("unequal sample sizes with pairwise LD, which is indefinite, give a fit", {
  chain <- 0.97^abs(outer(1:80, 1:80, "-"))
  set.seed(39)
  panel <- matrix(rnorm(150 * 80), 150) %*% chol(chain)
  panel[runif(length(panel)) < 0.04] <- NA
  n <- runif(80, 9000, 10000)
  z <- drop(30 * chain[, 30] * sqrt(n / 10000) + rnorm(80) %*% chol(chain))
  fit <- hushed(susie_rss(z, cor(panel, use = "pairwise"), n, L = 2))
  expect_true(all(is.finite(fit$pip)))
  expect_lt(fit$ld_inflation, 1000)
})

test_that("an outlier of exactly 0 has an expected value", {
  ld <- (-0.95)^abs(outer(1:60, 1:60, "-"))
  z <- withr::with_seed(1, drop(12 * ld[, 30] + rnorm(60) %*% chol(ld)))
  suspects <- function(value) hushed(susie_rss(replace(z, 28, value), ld, 1e4))$ld_suspects
  expect_identical(suspects(0)$index, 28L)
  expect_equal(suspects(0)$expected, suspects(1e-9)$expected, tolerance = 1e-3)
})

test_that("true opposite effects on correlated variants get the classic fit", {
  set.seed(1)
  genotypes <- matrix(rnorm(2000 * 60), 2000) %*% chol((-0.95)^abs(outer(1:60, 1:60, "-")))
  r <- drop(cor(genotypes, genotypes[, 28] - genotypes[, 32] + rnorm(2000)))
  z <- r * sqrt(1998 / (1 - r^2))
  fit <- function(...) susie_rss(z, cor(genotypes), 2000, estimate_residual_variance = TRUE, ...)
  expect_identical(expect_silent(fit())[c("pip", "sigma2")], fit(R_mismatch = "none")[c("pip", "sigma2")])
})

test_that("a missing z-score beside the lead does not tie with it", {
  R <- (-0.6)^abs(outer(1:100, 1:100, "-"))
  for (size in c(8, 100)) for (gone in list(51, c(49, 51))) {
    expect_equal(unname(susie_rss(replace(size * R[, 50], gone, NA), R, n = 1e6)$sets$cs), list(50))
  }
})
