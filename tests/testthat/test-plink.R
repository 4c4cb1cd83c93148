test_that("genotypes are indexed as a matrix, across filesets", {
  X <- some_genotypes(7, 5, 0.1)
  second <- some_variants(1:2, chromosome = "chrX", rsid = c(".", "rs1"))
  panel <- read_plink(c(write_panel(X[, 1:3]), write_panel(X[, 4:5], second)))
  dimnames(X) <- list(sprintf("%03d", 1:7), c("1:1000:G:A", "rs2", "rs3", "X:1:G:A", "X:2:G:A"))
  expect_identical(as.matrix(panel), X)
  expect_identical(panel[-1, c("X:1:G:A", "rs2")], X[-1, c(4, 2)])
  expect_identical(panel[1:7 == 2, 3], X[2, 3, drop = FALSE])
  expect_identical(dim(panel[integer(), ]), c(0L, 5L))
  expect_output(print(panel), "7 samples, 5 variants")
  expect_refusal(panel[8, ], "`i`", "7 samples")
  expect_refusal(panel[, "rs1"], "more than one variant")
  expect_refusal(panel[1], "samples and variants")
  panel$variants <- panel$variants[-1, ]
  expect_refusal(ld_matrix(panel), "no longer match")
})

test_that("a fileset whose parts disagree is refused", {
  altered <- function(ending, change) {
    prefix <- write_panel(some_genotypes(7, 5))
    writeLines(change(readLines(paste0(prefix, ending))), paste0(prefix, ending))
    read_plink(prefix)
  }
  expect_refusal(altered(".bim", function(lines) lines[-1]), "size")
  expect_refusal(altered(".fam", function(lines) c("FID IID PAT MAT SEX PHENO", lines)), "header")
  expect_refusal(altered(".fam", function(lines) replace(lines, 1, "f 001")), "six fields")
  expect_identical(dim(altered(".fam", function(lines) paste0(append(lines, "", 2), "\r"))), c(7L, 5L))
  expect_refusal(read_plink(text_file("", ".pgen")), "--make-bed")
})

test_that("a score counts the allele that each weight names", {
  X <- some_genotypes(37, 40, 0.05)
  panel <- read_plink(write_panel(X))
  weights <- data.frame(panel$variants[1:5], beta = sin(1:40), trait = c("b", "a"))
  weights[1:9, 4:5] <- list("G", "A")
  counts <- mean_filled(X)
  counts[, 1:9] <- 2 - counts[, 1:9]
  expected <- counts %*% (weights$beta * outer(weights$trait, c(b = "b", a = "a"), "=="))
  rownames(expected) <- panel$samples$iid
  expect_equal(quietly(polygenic_score(panel, weights)), expected)
  expect_equal(quietly(polygenic_score(panel, weights[1:6])), rowSums(expected))
  expect_refusal(polygenic_score(panel, weights, strand = TRUE), "strand")
})
