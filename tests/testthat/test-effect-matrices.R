gwas <- some_effects(some_variants(c(10, 20, 30, 30), c("A", "A", "A", "AT"), c("T", "G", "AT", "A")),
                     n = c(1, 2, 4, 9))
liver <- some_effects(some_variants(c(20, 20, 10), c("G", "A", "A"), c("A", "G", "T")), 11:13,
                      trait = c("g2", "g1", "g1"))

test_that("the first input is taken at its word, and the others are aligned to it", {
  kept <- quietly(effect_matrices(list(gwas = gwas, liver = liver), missing = "keep"))
  expect_identical(kept$beta, cbind(gwas = c(rs1 = 1, rs2 = 2, rs3 = 3, rs4 = 4), "liver:g2" = c(NA, -11, NA, NA),
                                    "liver:g1" = c(NA, 12, NA, NA)))
  expect_identical(unname(kept$n), c(3, NA, NA))
  expect_identical(quietly(effect_matrices(list(gwas = gwas, liver = liver)))$beta, kept$beta[2, , drop = FALSE])
  expect_identical(colnames(quietly(effect_matrices(list(gwas = gwas, liver = liver), region = "1:30-30"))$se), "gwas")
  expect_identical(colnames(quietly(effect_matrices(gwas))$beta), "trait1")
})

test_that("traits can be rows", {
  effects <- quietly(effect_matrices(list(liver = liver, lung = liver[2:1, ]), gwas, traits = "rows"))
  expect_identical(effects$beta, cbind(liver = c("g2:rs2" = -11, "g1:rs2" = 12), lung = c(-11, 12)))
  expect_identical(effects$variants$trait, c("g2", "g1"))
})

test_that("faults name their input", {
  expect_refusal(effect_matrices(list(gwas, liver)), "name")
  expect_refusal(quietly(effect_matrices(list(gwas = gwas, liver = liver[-6]))), "liver: ", "no beta")
  expect_refusal(quietly(effect_matrices(list(a = gwas[1, ], b = gwas[2, ]), gwas, palindromic = "keep")), "a 1, b 1")
  expect_refusal(quietly(effect_matrices(gwas, region = "2")), "no variant")
})

test_that("named paths are said to be one study", {
  paths <- vapply(c(a = "rs1", b = "rs2"), function(id) text_file(c("rsid ea oa beta se", paste(id, "A C 1 1"))), "")
  quietly(expect_message(effect_matrices(paths), "stacked as one study"))
})

test_that("a first study without positions takes them from the next", {
  placed <- some_effects(some_variants(1000 * 1:4))
  studies <- list(ids = placed[1:3, -(2:3)], second = placed, third = placed)
  expect_identical(rownames(quietly(effect_matrices(studies))$beta), c("rs1", "rs2", "rs3"))
  expect_identical(rownames(quietly(effect_matrices(studies[1:2], region = "1:1-2000"))$beta), c("rs1", "rs2"))
})
