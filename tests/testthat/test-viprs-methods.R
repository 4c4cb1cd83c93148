study <- simulate_polygenic(3)
fit <- viprs(study$train, study$ld, cbind(odd = 1:300 %% 2))

test_that("a fit prints, summarises and plots", {
  withr::local_pdf(NULL)
  expect_output(print(fit), "300 of 300 variants, mixture of 4 slabs, 1 annotation")
  expect_identical(summary(fit)$top$pip, sort(fit$pip, TRUE)[1:10])
  expect_identical(coef(fit), setNames(fit$beta, study$train$rsid))
  for (which in c("effects", "pip", "trace", "annotations")) {
    expect_identical(expect_silent(print(plot(fit, which, main = "A title")))$labels$title, "A title")
  }
  expect_identical(ggplot2::layer_data(plot(fit), 2)$label[1], study$train$rsid[which.max(abs(fit$effect))])
  expect_silent(print(plot(viprs(study$train[c("beta", "standard_error", "n")], study$ld))))
})

test_that("a fit saved by version 0.1.0 still serves, and `method` gives it again", {
  withr::local_pdf(NULL)
  saved <- readRDS(test_path("fixtures", "viprs-0.1.0.rds"))
  expect_output(print(summary(saved)), "spike-and-slab prior, 1 annotation.*observed scale")
  for (which in c("effects", "pip", "elbo", "annotations")) expect_silent(print(plot(saved, which)))
  expect_equal(predict(saved, diag(300)), saved$beta)
  again <- viprs(study$train, study$ld, cbind(odd = 1:300 %% 2), method = "variational")
  expect_equal(again$beta, saved$beta, tolerance = 1e-3)
})

test_that("people are scored by name or position, with missing counts at the mean", {
  counts <- withr::with_seed(1, matrix(rbinom(1500, 2, 0.4), 5, dimnames = list(letters[1:5], study$train$rsid)))
  expect_equal(predict(fit, counts[, 300:1]), drop(counts %*% fit$beta))
  expect_equal(predict(fit, replace(counts, 1, NA)), predict(fit, replace(counts, 1, mean(counts[-1, 1]))))
  expect_warning(predict(fit, counts[, -1]), "1 variants .* absent")
  expect_refusal(predict(fit, unname(counts[, -1])), "columns")
  expect_refusal(predict(fit, counts[, c(1, 1:300)]), "\"rs1\"")
})

test_that("a panel's matrix scores as the panel does, whichever allele the fit counts", {
  genotypes <- withr::with_seed(1, matrix(rbinom(40 * 300, 2, 0.15), 40))
  genotypes[1, 1] <- genotypes[, 4] <- NA
  panel <- read_plink(write_panel(genotypes, study$train[1:5]))
  turned <- 1:300 %% 4 < 2
  table <- new_table(swap_alleles(c(study$train, list(effect_allele_frequency = rep(0.15, 300))), which(turned)))
  fit <- viprs(table, lapply(study$ld, `*`, tcrossprod(1 - 2 * turned[1:100])))
  score <- function(genotypes) suppressMessages(predict(fit, genotypes))
  counts <- as.matrix(panel)
  expect_equal(score(counts), score(panel))
  expect_equal(score(panel[, 300:1]), score(panel))
  expect_warning(score(counts[, ]), "50% of the columns")
  counts[, turned] <- 2 - counts[, turned]
  expect_equal(score(counts), score(panel))
  expect_equal(expect_silent(score(counts[, ])), score(panel))
  expect_output(print(panel[1:2, 1:2]), "Counts of A, A")
})

test_that("scoring files hold the weights, and users' text cannot add lines", {
  file <- write_pgs(fit, withr::local_tempfile(fileext = ".gz"), trait = "Height")
  table <- read.delim(file, comment.char = "#")
  expect_equal(table$effect_weight, fit$beta)
  expect_identical(table$chr_position, 100000L * 1:300)
  expect_true("#trait_reported=Height" %in% readLines(file))
  expect_refusal(write_pgs(fit, file, trait = "a\n#b"), "trait")
  expect_refusal(write_pgs(fit, file.path(file, "x")), "folder")

  unnamed <- viprs(study$train[-1], study$ld)
  expect_identical(read.delim(write_pgs(unnamed, file, "plink"))$ID[1], "1:100000")
  expect_refusal(write_pgs(viprs(study$train[-4], study$ld), file), "effect_allele")
})

test_that("a damaged fit is refused by name", {
  study <- simulate_polygenic(2)
  fit <- viprs(study$train, study$ld)
  for (use in list(print, summary, coef, function(fit) write_pgs(fit, tempfile()))) {
    expect_damage_refused(fit, c("variants", "beta", "effect", "pip"), use)
  }
})

test_that("what PLINK or a panel cannot match is said", {
  study <- simulate_polygenic(2)
  study$train$rsid[2] <- "rs1"
  expect_warning(write_pgs(viprs(study$train, study$ld), tempfile(), "plink"), "\"rs1\"")
  bare <- viprs(study$train[c("beta", "standard_error", "n")], study$ld)
  expect_refusal(predict(bare, read_plink(example_file("panel.bed"))), "effect_allele")
})

test_that("other names of the variants' columns are read beside `beta` and `standard_error`", {
  ld <- ld_matrix(read_plink(example_file("panel.bed")), window_kb = 50)
  table <- as.data.frame(quietly(read_sumstats(example_file("height.regenie.gz"))))[1:100, c(1:7, 10)]
  renamed <- setNames(table, c("SNP", "CHR", "BP", "EA", "OA", "beta", "standard_error", "N"))
  expect_equal(quietly(viprs(renamed, ld, method = "variational")), quietly(viprs(table, ld, method = "variational")))
})
