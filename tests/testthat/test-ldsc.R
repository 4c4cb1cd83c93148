# Blocks of 20 variants whose LD runs from none to strong. Heritabilities are 0.3, five times as dense where `marked`.
simulate_heritable <- function(variants, n = 20000) {
  withr::local_seed(1)
  size <- nrow(variants)
  ld <- lapply(stats::runif(size / 20, -0.95, 0), function(rho) rho^abs(outer(1:20, 1:20, "-")))
  R <- Matrix::bdiag(ld)
  root <- Matrix::bdiag(lapply(ld, chol))
  marked <- stats::runif(size) < 0.2
  pair <- function(rho) matrix(stats::rnorm(2 * size), size) %*% chol(matrix(c(1, rho, rho, 1), 2))
  effects <- pair(0.6) * sqrt(0.3 * (1 + 4 * marked) / sum(1 + 4 * marked))
  r <- as.matrix(R %*% effects + Matrix::crossprod(root, pair(0.4)) / sqrt(n))
  list(studies = lapply(c(a = 1, b = 2),
                        function(i) data.frame(variants, beta = r[, i], standard_error = 1 / sqrt(n), n)),
       ld = as_ld(ld, variants), marked = marked, scores = Matrix::rowSums(R^2), variants = variants)
}
data <- simulate_heritable(some_variants(1000 * 1:20000))
fit <- quietly(ldsc(data$studies, data$ld))

test_that("the estimates lie within their errors of the truth", {
  expect_lt(max(abs(fit$traits$h2 - 0.3) / fit$traits$h2_se), 3)
  expect_lt(max(abs(fit$traits$intercept - 1) / fit$traits$intercept_se), 3)
  expect_lt(abs(fit$rg["a", "b"] - 0.6) / fit$rg_se["a", "b"], 3)
  expect_lt(abs(fit$error_cor["a", "b"] - 0.4), 0.06)
  expect_true(all(fit$traits$h2_se < 0.05) && fit$rg_se[1, 2] < 0.1)
  expect_thread_independent(quietly(ldsc(data$studies, data$ld, cbind(marked = data$marked))))
})

test_that("an annotation's enrichment is found", {
  found <- quietly(ldsc(data$studies$a, data$ld, cbind(marked = data$marked)))$enrichment
  expect_identical(found$annotation, c("base", "marked"))
  expect_equal(found$enrichment[1], 1)
  expect_lt(abs(found$enrichment[2] - 5 / 1.8) / found$enrichment_se[2], 3)
  expect_lt(found$p_value[2], 1e-4)
})

test_that("a store, published files, and rows in any order or for either allele give the same numbers", {
  folder <- withr::local_tempdir()
  store <- read_ld(write_ld(data$ld, file.path(folder, "blocks.ld")))
  marks <- cbind(marked = data$marked)
  expect_equal(quietly(ldsc(data$studies, store, marks)), quietly(ldsc(data$studies, data$ld, marks)))

  # Chromosome 10 sorts before 2 as text.
  for (part in 1:2) {
    rows <- (part - 1) * 10000 + 1:10000
    name <- file.path(folder, c(2, 10)[part])
    data.table::fwrite(data.frame(CHR = c(2, 10)[part], SNP = data$variants$rsid[rows], BP = rows,
                                  L2 = data$scores[rows]),
                       paste0(name, ".l2.ldscore"), sep = "\t")
    writeLines("10000", paste0(name, ".l2.M_5_50"))
  }
  studies <- data$studies
  studies$b <- transform(studies$b, beta = -beta, effect_allele = "G", other_allele = "A")[20000:1, ]
  expect_equal(quietly(ldsc(studies, folder))[1:8], fit[1:8], tolerance = 1e-6)
  expect_equal(quietly(ldsc(studies, data$ld, weights = folder))[1:8], fit[1:8], tolerance = 1e-6)
  stacked <- rbind(cbind(data$studies$a, trait = "a"), cbind(data$studies$b, trait = "b"))
  expect_equal(quietly(ldsc(stacked, data$ld)), fit)
  unlink(file.path(folder, "2.l2.M_5_50"))
  expect_refusal(ldsc(studies, folder), "2.l2.M_5_50")
})

test_that("a panel gives the numbers of its LD in windows of 1 cM", {
  panel <- read_plink(example_file("panel.bed"))
  marks <- read_annotations(example_file("enhancers.bed"), panel)
  run <- function(ld) quietly(ldsc(example_file("height.regenie.gz"), ld, marks, blocks = 6))
  expect_equal(run(panel), run(ld_matrix(panel, window_cm = 1)))
  expect_warning(quietly(ldsc(example_file("height.regenie.gz"), panel)), "standard errors are too small")
})

test_that("a prevalence gives the liability scale, for the share of cases that the errors show", {
  factor <- function(share) (0.01 * 0.99 / dnorm(qnorm(0.01)))^2 / (share * (1 - share))
  found <- quietly(ldsc(data$studies, data$ld, prevalence = c(b = 0.01)))$traits
  expect_identical(found$scale, c("observed", "liability"))
  expect_equal(found$h2, fit$traits$h2 * c(1, factor(0.5)))
  logistic <- transform(data$studies$a, effect_allele_frequency = 0.5)
  logistic[c("beta", "standard_error")] <- logistic[c("beta", "standard_error")] / sqrt(0.5 * 0.1 * 0.9)
  quietly(expect_message(found <- ldsc(logistic, data$ld, prevalence = 0.01), "10% are cases"))
  expect_equal(found$traits$h2, fit$traits$h2[1] * factor(0.1))
  # Some variants have many more controls, who add little.
  counted <- transform(data$studies$a, n_effective = n, n = n * (1 + 9 * seq_along(n) %% 2))
  expect_equal(quietly(ldsc(counted, data$ld, prevalence = 0.01))$traits$h2, fit$traits$h2[1] * factor(0.5))
  counted <- transform(data$studies$a, n_cases = 0.1 * n, n_controls = 0.9 * n)
  expect_equal(quietly(ldsc(counted, data$ld, prevalence = 0.01))$traits$h2, fit$traits$h2[1] * factor(0.1))
})

test_that("the methods for several traits take the result as their correlation of errors", {
  beta <- cbind(b = data$studies$b$beta, a = data$studies$a$beta)[1:200, ]
  se <- 0 * beta + 1 / sqrt(20000)
  V <- fit$error_cor[2:1, 2:1]
  expect_identical(mash_set_data(beta, se, V = fit)$V, V)
  expect_identical(hyprcoloc(beta, se, trait.cor = fit), hyprcoloc(beta, se, trait.cor = V))
  expect_identical(unname(mash_set_data(unname(beta), unname(se), V = fit)$V), unname(V))
  expect_identical(mash_workflow(beta / se, beta / se, V = fit, npc = 2)$V, V)
  scan <- function(x) summary(quietly(scan_loci(data$studies, "hyprcoloc", "1:1-200000", trait.cor = x)))
  expect_identical(scan(fit), scan(V))
  expect_refusal(hyprcoloc(beta, se, trait.names = c("a", "c"), trait.cor = fit), "`trait.cor`", "\"c\"")
  expect_refusal(hyprcoloc(beta, se, trait.cor = fit, sample.overlap = V), "sample.overlap")
  twins <- quietly(ldsc(c(data$studies, list(again = data$studies$a)), data$ld))$error_cor
  expect_gt(min(eigen(twins)$values), 5e-4)
  expect_equal(diag(twins), c(a = 1, b = 1, again = 1))
})

test_that("studies without shared variants have no correlation", {
  apart <- list(a = data$studies$a[1:10000, ], b = data$studies$b[10001:20000, ])
  expect_warning(found <- quietly(ldsc(apart, data$ld)), "too few variants")
  expect_identical(c(found$rg[1, 2], found$error_cor[1, 2]), c(NA, 0))
})

test_that("a result prints, plots and becomes tables", {
  annotated <- quietly(ldsc(data$studies, data$ld, cbind(marked = data$marked)))
  expect_output(print(annotated), "2 traits, 2 annotations.*Genetic correlation")
  expect_output(print(summary(annotated)), "Correlations.*Enrichment")
  expect_identical(as.data.frame(fit), fit$traits)
  expect_identical(as.data.frame(fit, which = "pairs")$rg, fit$rg[2, 1])
  for (which in c("regression", "correlation", "enrichment")) {
    expect_gt(nrow(ggplot2::layer_data(plot(annotated, which), 2)), 0)
  }
  expect_refusal(plot(fit, "enrichment"), "annotations")
  expect_damage_refused(fit, c("traits", "rg", "error_cor"), print)
})

test_that("bad input is refused by name", {
  run <- function(...) quietly(ldsc(...))
  expect_refusal(run(data$studies, diag(3)), "`ld`", "as_ld")
  expect_refusal(run(list(a = data$studies$a[-8]), data$ld), "\"a\"", "sample size")
  expect_refusal(run(list(a = data$studies$a[1:5, ]), data$ld), "\"a\"", "too few")
  expect_refusal(run(data$studies, data$ld, data$marked[-1]), "`annotations`", "rows")
  expect_refusal(run(data$studies, data$ld, cbind(data$marked, !data$marked)), "collinear")
  expect_refusal(run(data$studies, data$ld, prevalence = 0.1), "`prevalence`", "length")
  expect_refusal(run(data$studies, data$ld, prevalence = c(a = 2)), "`prevalence`")
  expect_refusal(run(data$studies, data$ld, blocks = 1), "`blocks`")
  expect_refusal(run(data$studies, example_file("height.regenie.gz")), "L2")
})

test_that("a second file of the same variants is not counted", {
  folder <- withr::local_tempdir()
  write_scores <- function(name) {
    path <- file.path(folder, name)
    data.table::fwrite(data.frame(CHR = 1, SNP = data$variants$rsid, BP = 1:20000, L2 = data$scores),
                       paste0(path, ".l2.ldscore"), sep = "\t")
    writeLines("20000", paste0(path, ".l2.M_5_50"))
  }
  write_scores("1")
  write_scores("1_old")
  expect_equal(quietly(ldsc(data$studies, folder))$traits, fit$traits, tolerance = 1e-6)
  write_scores("weights.1")
  expect_refusal(ldsc(data$studies, folder), "weights.1.l2.ldscore", "same variant")
})
