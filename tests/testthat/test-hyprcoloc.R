true_clusters <- c("T1, T2, T3, T4, T5", "T6, T7, T8", "T9, T10")

test_that("both models and both priors find the simulated clusters", {
  for (result in list(colocalise(), colocalise(uniform.priors = TRUE), colocalise(reg.steps = 0),
                      colocalise(trait.cor = test.corr, ld.matrix = test.ld))) {
    expect_setequal(result$results$traits, true_clusters)
    expect_setequal(result$results$candidate_snp, c("snp0449", "snp0132", "snp0029"))
  }
})

test_that("the probabilities of two traits equal their formula", {
  w2 <- (0.15 / test.ses[, 9:10])^2
  factors <- exp(((test.betas / test.ses)[, 9:10]^2 * w2 / (1 + w2) - log1p(w2)) / 2)
  shared <- sum(factors[, 1] * factors[, 2])
  full <- 1e-4 * 0.02 * shared
  regional <- full / (1 + full + 1e-4 * sum(factors))
  alignment <- full / (full + 1e-8 / 2 * (prod(colSums(factors)) - shared))
  result <- colocalise(trait.subset = 9:10, bb.alg = FALSE, snpscores = TRUE)
  expect_equal(result$results$regional_prob, round(regional, 4))
  expect_equal(result$results$posterior_prob, round(regional * alignment, 4))
  expect_equal(result$snpscores, factors[, 1] * factors[, 2] / shared)
})

test_that("a vanishing correlation gives the independent model's answer", {
  nearly_none <- diag(10) + 1e-12 * (1 - diag(10))
  expect_equal(colocalise(trait.cor = nearly_none, ld.matrix = test.ld, snpscores = TRUE), colocalise(snpscores = TRUE))
})

test_that("a trait that joins no cluster gets a row and no membership", {
  result <- colocalise(trait.subset = c(1, 6), snpscores = TRUE)
  expect_identical(result$results$traits, "None")
  expect_identical(result$results$posterior_prob, NA)
  expect_identical(attr(result, "membership"), c(T1 = NA_integer_, T6 = NA_integer_))
  expect_identical(cred.sets(result), list())
  expect_output(print(result), "In no cluster: T1, T6")
})

test_that("the prior follows units that cannot be standard deviations", {
  in_units <- function(units, ...) {
    hyprcoloc(t(t(test.betas) * units), t(t(test.ses) * units), trait.names = colnames(test.betas), ...)
  }
  expect_silent(standardised <- in_units(1))
  expect_message(mixed <- in_units(c(1, 38.67)), "\"T2\", \"T4\"")
  expect_setequal(mixed$results$traits, true_clusters)
  expect_equal(suppressMessages(in_units(1e-4)), suppressMessages(in_units(100)))
  expect_equal(in_units(c(1, 38.67), trait.sd = rep(c(NA, 38.67), 5)), standardised)
  expect_identical(unique(in_units(38.67, trait.sd = 1)$results$traits), "None")
  expect_identical(in_units(38.67, guard = FALSE), in_units(38.67, trait.sd = 1))
  expect_refusal(in_units(1, trait.sd = 1:2), "trait.sd", "length 10")
  expect_refusal(in_units(1, trait.sd = 0), "trait.sd")
})

test_that("many traits without a signal neither cluster nor join", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  z <- matrix(rnorm(40 * 300), 40)
  z[7, 1:20] <- 7
  z[7, 21] <- 3.2
  expect_message(result <- hyprcoloc(z / 50, 0 * z + 1 / 50), "280 traits")
  expect_identical(unname(attr(result, "membership")), rep(c(1L, NA), c(20, 280)))
  expect_identical(result$results$dropped_trait, c(NA, as.character(21:300)))
  expect_output(print(result), "In no cluster: 21, 22.*280 traits")
  expect_identical(attr(hyprcoloc(z / 50, 0 * z + 1 / 50, guard = FALSE), "membership")[[21]], 1L)
  expect_equal(unname(sensitivity.plot(z / 50, 0 * z + 1 / 50, similarity.matrix = TRUE)[[2]][1, 20:21]), 1:0)
  expect_identical(suppressMessages(hyprcoloc(z[-7, ] / 50, 0 * z[-7, ] + 1 / 50))$results$traits, rep("None", 300))
})

test_that("a correlation without LD splits no cluster", {
  expect_setequal(colocalise(trait.cor = test.corr)$results$traits, true_clusters)
  expect_equal(colocalise(trait.cor = test.corr, guard = FALSE),
               colocalise(trait.cor = test.corr, ld.matrix = diag(1062), guard = FALSE))
})

test_that("one SNP is refused wherever alignment is tested", {
  one <- function(...) hyprcoloc(test.betas[449, 1:5, drop = FALSE], test.ses[449, 1:5, drop = FALSE], ...)
  expect_refusal(one(), "one SNP")
  expect_identical(one(guard = FALSE)$results$posterior_prob, 1)
  expect_identical(one(bb.selection = "reg.only", reg.thresh = 0.9)$results$regional_prob, 1)
})

test_that("subsets, spellings of the prior and data frames are taken", {
  expect_identical(colocalise(trait.subset = c("t8", "T6", "t7"))$results$traits, "T6, T7, T8")
  expect_identical(colocalise(trait.subset = c(8, 6, 7))$results$traits, "T8, T6, T7")
  expect_equal(colocalise(prior.2 = 0.99), colocalise(prior.c = 0.01))
  expect_equal(colocalise(prior.12 = 1e-4), colocalise(prior.c = 0.5))
  expect_identical(hyprcoloc(as.data.frame(test.betas), as.data.frame(test.ses)), hyprcoloc(test.betas, test.ses))
})

test_that("more steps can only lower the regional probability", {
  weak <- 0.6 * test.betas[, 6:8]
  expect_message(result <- hyprcoloc(weak, test.ses[, 6:8], sensitivity = TRUE)$results, "no posterior")
  expect_lt(result$regional_prob_2, result$regional_prob_1)
  expect_equal(result$relative_diff, result$regional_prob_1 / result$regional_prob_2 - 1)
})

test_that("large positions label SNPs in full", {
  result <- hyprcoloc(test.betas, test.ses, snp.id = 1e5 + seq_len(1062) - 449)
  expect_identical(result$results$candidate_snp[1], "100000")
})

test_that("results do not depend on the threads", {
  columns <- rep(1:10, 8)
  expect_thread_independent(hyprcoloc(test.betas[, columns], test.ses[, columns], reg.steps = 2, snpscores = TRUE))
  expect_thread_independent(colocalise(trait.cor = test.corr, ld.matrix = test.ld, snpscores = TRUE))
})

test_that("bad statistics are refused with their place", {
  expect_refusal(hyprcoloc(replace(test.betas, 1067, NA), test.ses), "missing values in effect.est", "snp0005", "T2")
  expect_refusal(hyprcoloc(test.betas, replace(test.ses, 5, 0)), "zero values in effect.se", "SNP 5")
  expect_refusal(hyprcoloc(test.betas, replace(test.ses, 5, 1e-200)), "effect.se", "SNP 5")
  expect_refusal(hyprcoloc(test.betas, test.ses[-1, ]), "effect.se", "1062 x 10")
  expect_refusal(hyprcoloc(test.betas, test.ses[1062:1, ]), "row names")
  expect_refusal(hyprcoloc(test.betas, test.ses[, 10:1]), "column names")
  expect_refusal(hyprcoloc(data.frame(id = "a", b = 1), test.ses), "effect.est", "\"id\"")
})

test_that("bad settings and correlations are refused by name", {
  expect_refusal(colocalise(trait.subset = c(1, 1)), "trait.subset")
  expect_refusal(colocalise(trait.subset = "T1"), "two traits")
  expect_refusal(colocalise(prior.c = 0.1, prior.2 = 0.9), "prior.2")
  expect_refusal(colocalise(uniform.priors = TRUE, reg.thresh = 0.55), "reg.thresh")
  expect_refusal(colocalise(reg.steps = 11), "reg.steps")
  expect_refusal(colocalise(trait.cor = matrix(1, 10, 10)), "positive definite")
  expect_refusal(colocalise(trait.cor = test.corr, ld.matrix = replace(test.ld, 2, NA)), "missing values in ld.matrix")
  expect_refusal(colocalise(trait.cor = test.corr, ld.matrix = test.ld * upper.tri(test.ld, TRUE)), "symmetric")
  expect_warning(colocalise(bb.selection = "reg.only"), "0.9")
})

test_that("settings that passed in one call are checked again for another region", {
  hyprcoloc(test.betas, test.ses, reg.steps = 3)
  expect_refusal(hyprcoloc(test.betas[, 1:2], test.ses[, 1:2], reg.steps = 3), "reg.steps")
  for (call in 1:2) expect_warning(hyprcoloc(test.betas, test.ses, bb.selection = "reg.only"), "reg.thresh")
})

test_that("arguments that name the traits in another order are refused", {
  traits <- colnames(test.betas)
  binary <- stats::setNames(c(1, numeric(9)), rev(traits))
  expect_refusal(hyprcoloc(test.betas, test.ses, binary.outcomes = binary), "binary.outcomes", "another order")
  reversed <- `dimnames<-`(test.corr[10:1, 10:1], list(rev(traits), rev(traits)))
  expect_refusal(hyprcoloc(unname(test.betas), unname(test.ses), trait.names = traits, trait.cor = reversed),
                 "trait.cor", "another order")
})

test_that("the message on units names the columns, and a plot claims nothing that was not tested", {
  expect_message(hyprcoloc(test.betas / test.ses, test.ses^0), "\"T1\", \"T2\"")
  compared <- suppressMessages(hyprcoloc(test.betas, test.ses, sensitivity = TRUE))
  expect_identical(plot(compared)$labels$title, "No clusters were sought")
})

test_that("trait names keep their letters in any encoding", {
  z <- outer(8 * 0.8^abs(1:50 - 20), c(1, 1, 1, 0, 0)) + cos(outer(1:50, 1:5))
  utf8 <- c("M\u00e9ni\u00e8re", "Sj\u00f6gren", "plain", "Beh\u00e7et", "Guillain-Barr\u00e9")
  mixed <- replace(utf8, c(1, 4), iconv(utf8[c(1, 4)], "UTF-8", "latin1"))
  results <- function(names) hyprcoloc(z / 50, 0 * z + 1 / 50, trait.names = names)$results
  expect_identical(results(utf8)$traits[1], toString(utf8[1:3]))
  expect_true(results(utf8)$dropped_trait[2] %in% utf8[4:5])
  expect_identical(results(mixed), results(utf8))
})

test_that("effects that run against the errors' correlation do not join two SNPs", {
  R <- 0.9^abs(outer(1:100, 1:100, "-")) * tcrossprod(rep(c(1, -1), c(60, 40)))
  se <- matrix(0.002, 100, 2)
  clusters <- function(second, ...) {
    beta <- cbind(25 * R[, 40], -20 * R[, second]) * se
    sum(hyprcoloc(beta, se, trait.cor = 0.7 + 0.3 * diag(2), ld.matrix = R, ...)$results$traits != "None")
  }
  expect_identical(c(clusters(40), clusters(43), clusters(47)), c(1L, 0L, 0L))
  expect_identical(clusters(47, guard = FALSE), 1L)
})
