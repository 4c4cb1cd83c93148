X <- susie_example$X
R <- cor(X)
causal <- c(40, 200)
errors <- 0.4 + 0.6 * diag(3)

# The first variant acts on all three traits, and the second on the last alone.
some_traits <- function(size = 0.35) {
  Y <- scale(X[, causal]) %*% (size * rbind(c(1, 1, 1), c(0, 0, 1.3))) + matrix(rnorm(1800), 600) %*% chol(errors)
  `colnames<-`(Y, c("ldl", "hdl", "tg"))
}
z_of <- function(Y) apply(Y, 2, function(y) susie_study_z(X, y))
Y <- withr::with_seed(1, some_traits())
Z <- z_of(Y)
fit <- mvsusie_rss(Z, R, 600, residual_variance = cor(Y))

test_that("each set says which traits it acts on", {
  expect_equal(susie_score(fit, causal), c(sets = 2, false = 0, found = 2))
  effects <- vapply(causal, function(j) fit$sets$cs_index[vapply(fit$sets$cs, is.element, NA, el = j)], 1L)
  expect_equal(unname(fit$single_effect_lfsr[effects, ] < 0.01), rbind(TRUE, c(FALSE, FALSE, TRUE)))
  expect_equal(abs(fit$effects$effect[fit$effects$lfsr < 0.01]), rep(0.33, 4), tolerance = 0.25)
  expect_equal(mvsusie_get_lfsr(fit$conditional_lfsr, fit$alpha), fit$lfsr)
  expect_equal(mvsusie_single_effect_lfsr(fit$conditional_lfsr, fit$alpha), fit$single_effect_lfsr)
  expect_true(all(mvsusie_get_lfsr(fit$conditional_lfsr, fit$alpha, weighted = FALSE) <= fit$lfsr))
})

test_that("genotypes, their sums and summary statistics give one fit", {
  whole <- mvsusie(X, Y)
  centred <- lapply(list(X = X, Y = Y), scale, scale = FALSE)
  sums <- mvsusie_suff_stat(crossprod(centred$X), crossprod(centred$X, centred$Y), crossprod(centred$Y), 600,
                            X_colmeans = colMeans(X), Y_colmeans = colMeans(Y))
  expect_equal(sums[c("pip", "coef", "z", "lfsr")], whole[c("pip", "coef", "z", "lfsr")], tolerance = 1e-4)
  marginal <- lapply(1:3, function(k) univariate_regression(X, Y[, k]))
  summaries <- mvsusie_rss(Bhat = sapply(marginal, `[[`, "betahat"), Shat = sapply(marginal, `[[`, "sebetahat"),
                           R = R, N = 600, varY = cov(Y))
  expect_equal(unname(summaries$coef[-1, ]), unname(whole$coef[-1, ]), tolerance = 1e-4)
  expect_equal(fit$pip, whole$pip, tolerance = 1e-4)
  expect_equal(unname(colMeans(whole$fitted)), unname(colMeans(Y)))
  expect_equal(predict(whole, Matrix::Matrix(X, sparse = TRUE)), predict(whole))
  refitted <- mvsusie(X, Y, estimate_residual_variance = TRUE)
  expect_equal(refitted$sigma2, cov(residuals(lm(Y ~ X[, causal]))), tolerance = 0.02)
  expect_equal(mvsusie(X, Y, s_init = whole)$pip, whole$pip, tolerance = 0.01)
})

test_that("one trait is susie_rss, and the order and units of traits and variants do not matter", {
  for (seed in 1:5) {
    withr::local_seed(seed)
    Y <- some_traits()
    Z <- z_of(Y)
    expect_equal(mvsusie_rss(Z[, 3], R, 600)$pip, susie_rss(Z[, 3], R, 600)$pip)
    rows <- sample(300)
    columns <- sample(3)
    plain <- quietly(mvsusie_rss(Z, R, c(600, 500, 400)))
    moved <- quietly(mvsusie_rss(Z[rows, columns], R[rows, rows], c(600, 500, 400)[columns]))
    expect_equal(moved$pip, plain$pip[rows], tolerance = 1e-5)
    expect_equal(moved$lfsr, plain$lfsr[rows, columns], tolerance = 1e-5)
    expect_setequal(lapply(unname(moved$sets$cs), function(set) sort(rows[set])), unname(plain$sets$cs))
    expect_equal(mvsusie(X, Y * rep(c(1e-6, 1, 1e3), each = 600))$pip, mvsusie(X, Y)$pip, tolerance = 1e-5)
  }
  expect_thread_independent(quietly(mvsusie_rss(Z, R, 600)))
})

test_that("correlated errors are estimated, and are not taken for signals", {
  withr::local_seed(1)
  noise <- function() crossprod(chol(chain_ld), matrix(rnorm(200 * 12), 200)) %*% chol(0.8 + 0.2 * diag(12))
  expect_message(estimated <- mvsusie_rss(noise(), chain_ld, 1e4), "Estimated the correlation")
  expect_equal(mean(estimated$sigma2[upper.tri(diag(12))]), 0.8, tolerance = 0.06)
  sets <- function(V) {
    sum(replicate(10, length(quietly(mvsusie_rss(noise(), chain_ld, 1e4, residual_variance = V))$sets$cs)))
  }
  expect_lte(sets(NULL), 1)
  expect_gt(sets(diag(12)), 10)
})

test_that("traits may lack people or variants", {
  holed <- replace(Y, cbind(1:200, 1), NA)
  expect_equal(susie_score(mvsusie(X, holed), causal), c(sets = 2, false = 0, found = 2))
  expect_equal(mvsusie(X, holed[, 1])$pip, susie(X[-(1:200), ], Y[-(1:200), 1], estimate_residual_variance = FALSE)$pip,
               tolerance = 1e-3)
  lacking <- mvsusie_rss(replace(Z, cbind(30:50, 2), NA), R, 600, residual_variance = cor(Y))
  expect_equal(susie_score(lacking, causal), c(sets = 2, false = 0, found = 2))
})

test_that("correlated traits keep their causal variant where they lack z-scores or people", {
  withr::local_seed(1)
  for (traits in c(3, 6)) for (draw in 1:3) {
    V <- 0.8 + 0.2 * diag(traits)
    noise <- function() crossprod(chol(chain_ld), matrix(rnorm(200 * traits), 200)) %*% chol(V)
    cohort <- function(size) chain_ld[, 100] %o% size + noise()
    size <- c(20, numeric(traits - 1))
    score <- function(Z, N) {
      susie_score(quietly(mvsusie_rss(Z, chain_ld, N, residual_variance = V, z_method = "score")), 100)
    }
    gaps <- replace(matrix(stats::runif(200 * traits) < 0.15, 200), cbind(100, 1:2), c(FALSE, TRUE))
    expect_equal(score(replace(cohort(size), gaps, NA), 4e5), c(sets = 1, false = 0, found = 1))
    # Three cohorts have every variant, and the fourth lacks some: of each trait apart, or of all.
    for (lacks in list(gaps, matrix(gaps[, 2], 200, traits))) {
      Z <- (sqrt(3) * cohort(size * sqrt(3 / 4)) + cohort(size / 2) * !lacks) / sqrt(4 - lacks)
      expect_equal(score(Z, 1e5 * (4 - lacks)), c(sets = 1, false = 0, found = 1))
    }
  }
})

test_that("a variant that acts on two of many traits gives no set without it", {
  withr::local_seed(1)
  V <- 0.3 + 0.7 * diag(60)
  Z <- chain_ld[, 100] %o% c(15, 8, numeric(58)) + crossprod(chol(chain_ld), matrix(rnorm(12000), 200)) %*% chol(V)
  found <- quietly(mvsusie_rss(Z, chain_ld, 1e6, residual_variance = V, R_finite = 5000))
  expect_equal(susie_score(found, 100)[c("false", "found")], c(false = 0, found = 1))
})

test_that("a trait that is nearly a sum of the others adds no signal", {
  for (seed in 1:3) {
    withr::local_seed(seed)
    Y <- some_traits()
    Z <- z_of(cbind(Y, total = rowSums(Y) + rnorm(600, sd = 0.05)))
    expect_equal(susie_score(quietly(mvsusie_rss(Z, R, 600)), causal), c(sets = 2, false = 0, found = 2))
  }
})

test_that("a swapped allele is turned back, and named with its trait", {
  strong <- 3 * Z[, 1:2] - 2 * (Z[, 1:2] - R[, causal] %*% solve(R[causal, causal], Z[causal, 1:2]))
  j <- order(-abs(R[, causal[1]]))[3]
  strong[j, 2] <- -strong[j, 2]
  expect_warning(mended <- suppressMessages(mvsusie_rss(strong, R, 1e5, residual_variance = errors[1:2, 1:2])),
                 "in hdl")
  expect_equal(mended$ld_suspects[c("study", "index", "kind")], data.frame(study = "hdl", index = j, kind = "flip"))
})

test_that("priors come from patterns or from mash, and are matched by name", {
  canonical <- create_mixture_prior(R = 3)
  expect_equal(unname(canonical$weights), rep(1 / 8, 8))
  expect_output(print(canonical), "8 patterns for 3 traits")
  expect_equal(mvsusie_rss(Z, R, 600, prior_variance = canonical, residual_variance = cor(Y))$pip, fit$pip,
               tolerance = 0.01)
  given <- create_mixture_prior(list(matrices = canonical$matrices, weights = 1:8), max_mixture_len = 2,
                                null_weight = 0.5)
  expect_equal(given$weights, c(shared_4 = 7, shared_5 = 8) / 30)
  expect_length(create_mixture_prior(R = 3, include_indices = 1:2)$matrices, 7)

  effects <- withr::with_seed(1, matrix(rnorm(1600), 400) + rnorm(400, sd = 3) %o% c(0, 1, 1, 1))
  data <- mash_set_data(`colnames<-`(effects, c("other", "tg", "ldl", "hdl")), 1, V = diag(4))
  learned <- mash(data, c(cov_canonical(data), list(lipids = tcrossprod(c(0, 1, 1, 1)))), verbose = FALSE)
  expect_gt(create_mixture_prior(learned)$weights[["lipids"]], 0.7)
  shared <- mvsusie_rss(Z, R, 600, prior_variance = learned, residual_variance = cor(Y))
  expect_true(causal[1] %in% unlist(shared$sets$cs))
  expect_refusal(mvsusie_rss(unname(Z), R, 600, prior_variance = learned), "for 4 traits, but the data have 3")
})

test_that("a fit prints, tabulates, plots and is colocalised", {
  expect_output(print(fit), "300 variants and 3 traits.*ldl, hdl, tg")
  expect_output(print(summary(fit)), "Effects at each lead")
  table <- as.data.frame(fit)
  expect_equal(table$lfsr_tg, unname(fit$lfsr[, "tg"]))
  expect_equal(table$mean_hdl, unname(coef(fit)[-1, "hdl"]))
  expect_equal(susie_get_cs(fit, Xcorr = R), fit$sets)
  expect_equal(susie_get_pip(fit), fit$pip)
  expect_true(all(abs(credible_sets(fit)$z) > 5))
  figures <- mvsusie_plot(fit, pos = 1:300 / 10, sentinel_only = FALSE, add_cs = TRUE)
  expect_equal(dim(figures$effects), c(3, 2))
  for (figure in c(figures[1:3], list(plot(fit), plot(fit, "effects"), plot(fit, conditions = "tg")))) {
    expect_drawable(figure)
  }
  empty <- mvsusie_rss(Z / 10, R, 600, residual_variance = errors)
  expect_output(print(summary(empty)), "No credible sets")
  for (figure in list(plot(empty), plot(empty, "effects"), mvsusie_plot(empty)$pip_plot)) expect_drawable(figure)
  other <- susie_rss(susie_study_z(X, withr::with_seed(2, susie_simulate_trait(X, causal[1], 0.15))), R, 600)
  expect_equal(hyprcoloc_susie(list(lipids = fit, heart = other))$results$traits, "lipids, heart")
  expect_damage_refused(fit, c("coef", "lfsr", "z", "effects", "pip"), as.data.frame)
})

test_that("bad input is refused by name", {
  expect_refusal(mvsusie_rss(Z, R[-1, -1], 600), "`R` has 299 variants, but `Z` has 300")
  expect_refusal(mvsusie_rss(replace(Z, cbind(5, 2), Inf), R, 600), "hdl:", "infinite")
  expect_refusal(mvsusie_rss(Z, R, c(600, 500)), "`N` must be")
  expect_refusal(mvsusie_rss(Z, R, 600, residual_variance = diag(2)), "`residual_variance`", "3 x 3")
  expect_refusal(mvsusie_rss(Z, R, 600, residual_variance = matrix(1, 3, 3)), "`residual_variance`")
  expect_refusal(mvsusie_rss(Z, R, 600, prior_variance = -diag(3)), "pattern")
  expect_refusal(mvsusie_rss(Z, R, 600, prior_variance = matrix(0, 3, 3)), "allows no effect")
  expect_refusal(mvsusie_rss(Z, R, 600, covarage = 0.9), "`covarage`")
  expect_refusal(mvsusie_rss(Z[1:2, ], R[1:2, 1:2], 600), "residual_variance")
  expect_refusal(mvsusie_rss(Z[, c(1, 1)], R, 600), "Two traits are called")
  expect_refusal(mvsusie(X, cbind(Y, sum = rowSums(Y))), "combination of others")
  expect_refusal(mvsusie(X, cbind(Y, flat = 1)), "flat:", "constant")
  expect_refusal(mvsusie(X, replace(Y, 1, NA), estimate_residual_variance = TRUE), "missing values")
  expect_refusal(create_mixture_prior(), "`mixture_prior`")
})

test_that("a scan fine-maps each locus's traits together", {
  withr::local_seed(1)
  studies <- list(a = chain_study(50, 8), b = chain_study(c(50, 150), c(6, 8)), c = chain_study()[-(140:160), ])
  named <- structure(diag(4), dimnames = rep(list(c("d", "c", "b", "a")), 2))
  found <- scan_quietly(studies, "mvsusie", "1:1-200000", chain_reference(), residual_variance = named)
  acting <- found[found$lfsr < 0.05 & found$rsid %in% c("rs50", "rs150"), ]
  expect_setequal(paste(acting$trait, acting$base_pair_location), c("a 50000", "b 50000", "b 150000"))
  expect_setequal(credible_sets(found)$trait, c("a, b", "b"))
  expect_drawable(plot(found))
  apart <- list(a = chain_reference(), b = as_ld(chain_ld^3, some_variants(1000 * 1:200)), c = chain_reference())
  expect_warning(scan_quietly(studies, "mvsusie", "1:1-200000", apart), "needs one `reference`")
})

test_that("with many traits, the variants that matter are judged by their own sample sizes", {
  withr::local_seed(1)
  N <- matrix(runif(200 * 6, 4e4, 1e5), 200)
  Z <- (chain_ld[, 80] %o% rep(4, 6) + crossprod(chol(chain_ld), matrix(rnorm(1200), 200))) * sqrt(N / 1e5)
  se <- 1 / sqrt(N)
  fit <- quietly(mvsusie_rss(Bhat = Z * se, Shat = se, R = chain_ld, N = 1e5, varY = diag(6), L = 1,
                             standardize = FALSE,
                             prior_variance = matrix(2e-4, 6, 6), estimate_prior_variance = FALSE, R_mismatch = "none",
                             check_ld = FALSE))
  # One effect that is equal in all traits is a fixed-effect meta-analysis.
  precision <- rowSums(N)
  log_bf <- dnorm(rowSums(Z * se * N) / precision, sd = sqrt(2e-4 + 1 / precision), log = TRUE) -
    dnorm(rowSums(Z * se * N) / precision, sd = sqrt(1 / precision), log = TRUE)
  expect_lt(max(abs(fit$pip - exp(log_bf) / sum(exp(log_bf)))), 1e-3)
  expect_equal(fit$lbf_variable[1, 76:84], log_bf[76:84], tolerance = 1e-3)
})

test_that("a covariance in the traits' units does not rescale z-scores", {
  for (unit in c(0.1, 10)) {
    expect_message(found <- mvsusie_rss(Z, R, 600, residual_variance = cov(unit * Y)), "only its correlation")
    expect_equal(found$pip, fit$pip, tolerance = 1e-6)
  }
})

test_that("one noisy trait keeps the rule of its sets", {
  one <- quietly(susie_rss(Z[, 1], R, 600, R_finite = 100))
  joint <- quietly(mvsusie_rss(Z[, 1, drop = FALSE], R, 600, prior_variance = 0.2, R_finite = 100))
  expect_identical(c(one$set_rule, joint$set_rule), c("margin", "margin"))
})
