test_that("canonical patterns come in the order asked, with methods of one's own", {
  data <- mash_set_data(cbind(a = 1:3, b = 3:1))
  own <- list(fn = function(data, k) list(k * diag(ncol(data$Bhat))), args = list(k = 2))
  expect_identical(cov_canonical(data, list("sing", twice = own)),
                   list(a = diag(c(1, 0)), b = diag(c(0, 1)), twice_1 = diag(2, 2)))
  expect_refusal(cov_canonical(data, "s"), "cov_methods")
})

test_that("principal components are those of the SVD, however the subset is given", {
  sims <- mash_example()
  data <- mash_set_data(sims$Bhat, sims$Shat)
  parts <- svd(sims$Bhat[51:200, ], 0, 2)
  patterns <- cov_pca(data, 2, 51:200)
  expect_equal(unname(patterns$PCA_2), tcrossprod(parts$v[, 2]))
  expect_equal(unname(patterns$tPCA), tcrossprod(parts$v %*% diag(parts$d[1:2])) / 150)
  for (subset in list(-(1:50), 1:200 > 50, paste0("effect_", 51:200))) {
    expect_identical(cov_pca(data, 2, subset), patterns)
  }
  expect_refusal(cov_pca(data, 2, integer()), "subset")
  expect_refusal(cov_pca(data, 2, 201), "subset")
})

test_that("deconvolution recovers a covariance through noise and missing cells", {
  withr::local_seed(1)
  U <- 4 * mash_equicorrelation(3, 0.7)
  z <- matrix(rnorm(15000), ncol = 3) %*% chol(U + diag(3))
  data <- mash_set_data(replace(z, runif(15000) < 0.3, NA))
  for (algorithm in c("bovy", "teem")) {
    learnt <- cov_ed(data, list(diag(3)), algorithm = algorithm)$ED_1
    expect_equal(learnt, crossprod(z) / 5000 - diag(3), tolerance = 0.03)
  }
  expect_thread_independent(cov_ed(data, cov_pca(data, 2), maxiter = 10))
  expect_refusal(cov_ed(data, list(diag(3)), splitnmerge = 2), "splitnmerge")
})

test_that("extreme_deconvolution honours weights, fixed parts and every form of the errors", {
  sims <- mash_example(40)
  fit <- function(rows = 1:40, ycovar = sims$Shat[rows, ]^2, ...) {
    extreme_deconvolution(sims$Bhat[rows, ], ycovar, c(0.3, 0.7), rbind(rep(0, 4), 1), list(diag(4), diag(4) + 1),
                          maxiter = 3, ...)
  }
  matrices <- lapply(1:40, function(j) diag(sims$Shat[j, ]^2))
  expect_equal(fit(ycovar = matrices), fit())
  expect_equal(fit(ycovar = aperm(simplify2array(matrices), c(3, 1, 2))), fit())
  expect_equal(fit(weight = rep(1:2, each = 20))[1:3], fit(c(1:40, 21:40))[1:3])
  held <- fit(fixamp = c(TRUE, FALSE), fixmean = TRUE, fixcovar = c(FALSE, TRUE))
  expect_equal(list(held$xamp, held$xmean[2, ], held$xcovar[[2]]), list(c(0.3, 0.7), rep(1, 4), diag(4) + 1))
  expect_lt(fit(likeonly = TRUE)$avgloglikedata, fit()$avgloglikedata)
  expect_refusal(fit(projection = list()), "unsupported")
})

test_that("an indirect association follows the error correlation", {
  data <- mash_set_data(matrix(1:6, 2), V = mash_equicorrelation(3, 0.5))
  expect_equal(cov_udi(data, c("D", "U", "I")), list(cov_udi_DUI = 0.75 * tcrossprod(c(1, 0, 1 / 3))))
  expect_length(cov_udi(data), 3^3 - 2^3)
})

test_that("cov_udi() follows its formula under any correlation", {
  withr::local_seed(1)
  V <- cor(matrix(rnorm(40), 8))
  patterns <- cov_udi(mash_set_data(matrix(1, 2, 5), V = V))
  direct <- c(2, 5)
  given_3 <- V[direct, direct] - tcrossprod(V[direct, 3])
  G <- rbind(0, c(1, 0), 0, 0, c(0, 1))
  G[c(1, 4), ] <- (V[c(1, 4), c(direct, 3)] %*% solve(V[c(direct, 3), c(direct, 3)]))[, 1:2]
  expect_equal(patterns$cov_udi_IDUID, G %*% given_3 %*% t(G))
})

test_that("a baseline is found by name, and a missing cell adds nothing to the patterns of contrasts", {
  expect_identical(rownames(contrast_matrix(3, "1", c("0", "1", "2"))), c("0-1", "2-1"))
  expect_identical(rownames(contrast_matrix(3, 1, c("0", "1", "2"))), c("1-0", "2-0"))
  sims <- withr::with_seed(1, sim_contrast2(300, 4))
  data <- mash_update_data(mash_set_data(replace(sims$Chat, cbind(1:30, 2), NA), sims$Shat), ref = 4)
  expect_lt(max(cov_pca(data, 3)$tPCA, cov_flash(data)[[1]]), 2)
})

test_that("a prior of canonical patterns refuses its conditions in another order", {
  Bhat <- withr::with_seed(1, simple_sims(20, 3, 1))$Bhat
  data <- mash_set_data(Bhat)
  prior <- mash(data, rev(cov_canonical(data)), outputlevel = 1, verbose = FALSE)
  expect_equal(mash_compute_loglik(prior, data), prior$loglik)
  expect_refusal(mash_compute_loglik(prior, mash_set_data(Bhat[, 3:1])), "another order")
})
