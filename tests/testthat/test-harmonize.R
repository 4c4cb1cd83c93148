test_that("every row is kept with the right sign, or listed with its reason", {
  reference <- some_variants(c(1:6, 7, 7, 8), c(rep("A", 6), "A", "AT", "C"), c(rep("G", 4), "T", "G", "AT", "A", "CA"))
  x <- some_effects(some_variants(c(2, 1, 3, 4, 4, 5, 6, 6, 7, 8, 9, 1), rsid = letters[1:12],
                                  c("G", "T", "A", "A", "G", "A", "A", "A", "A", "I", "A", "A"),
                                  c("A", "C", "C", "G", "A", "T", "G", "G", "AT", "D", "G", "G")),
                    beta = c(1, 2, 3, 4, -4, 6, 7, 8, 9, 10, 11, NA), eaf = 0.25)
  expect_message(h <- harmonize(x, reference), "Kept 4 of 12 rows (2 swapped, 1 strand-flipped)", fixed = TRUE)
  expect_equal(h[1:5], reference[c(1, 2, 4, 9), ], ignore_attr = TRUE)
  expect_identical(h$beta, c(2, -1, 4, -10))
  expect_identical(h$effect_allele_frequency, c(0.25, 0.75, 0.25, 0.75))
  expect_identical(attr(h, "dropped")$source_row, setdiff(1:12, h$source_row))
  expect_identical(attr(h, "dropped")$reason,
                   c("allele mismatch", "duplicate", "palindromic", rep("conflicting duplicate", 2),
                                                "ambiguous match", "not in reference", "no effect"))
})

panel <- read_plink(example_file("panel.bed"))
ldl <- quietly(read_sumstats(example_file("ldl.fastGWA.gz")))

test_that("palindromic variants on an unknown strand are oriented by frequency or dropped", {
  truth <- quietly(harmonize(ldl, panel))
  expect_identical(nrow(truth), nrow(ldl))
  odd <- seq(1, nrow(ldl), 2)
  ldl[odd, 4:5] <- lapply(ldl[odd, 4:5], chartr, old = "ACGT", new = "TGCA")
  h <- quietly(harmonize(ldl, panel))
  expect_identical(h$beta, truth$beta[h$reference_row])
  expect_true(all(abs(ldl$effect_allele_frequency[attr(h, "dropped")$source_row] - 0.5) < 0.15))
  expect_gt(nrow(h), nrow(quietly(harmonize(ldl, panel, palindromic = "drop"))))
})

test_that("another build or a mislabelled allele is noticed", {
  moved <- transform(ldl, base_pair_location = base_pair_location + 7L)
  expect_warning(h <- quietly(harmonize(moved, panel)), "build")
  expect_identical(h$base_pair_location, panel$variants$base_pair_location)
  expect_refusal(harmonize(moved, panel, by = "position"), "build")
  expect_refusal(harmonize(transform(ldl, rsid = NA, base_pair_location = rev(base_pair_location),
                                     chromosome = rev(chromosome)), panel), "build")
  expect_refusal(harmonize(transform(ldl, rsid = NA, chromosome = "9"), panel), "no variant", "not in reference")
  expect_warning(quietly(harmonize(transform(ldl, rsid = NA, chromosome = replace(chromosome, -(1:99), "9")), panel)),
                 "Only 99")
  expect_warning(quietly(harmonize(transform(ldl, effect_allele = other_allele, other_allele = effect_allele), panel)),
                 "frequenc")
  expect_refusal(harmonize(ldl, panel$variants[1:4]), "other_allele")
})

test_that("many traits are ordered within variants, on any threads and in any row order", {
  long <- data.frame(ldl[rep(seq_len(nrow(ldl)), 30), ], trait = rep(paste0("t", 30:1), each = nrow(ldl)))
  expect_thread_independent(quietly(harmonize(long, panel)))
  h <- quietly(harmonize(long, panel))
  expect_identical(h$trait, rep(paste0("t", 30:1), nrow(ldl)))
  expect_identical(quietly(harmonize(long, long))$reference_row, h$reference_row)
  sorted <- quietly(harmonize(h, panel))
  expect_identical(sorted[1:12], h[1:12])
})

test_that("a variant that one side knows only by its id is matched by that", {
  variants <- some_variants(1000 * 1:4)
  mixed <- data.frame(MarkerName = c("rs1", "1:2000", "rs3", "rs9"), Allele1 = "g", Allele2 = "a", Effect = 1:4,
                      StdErr = 1, Direction = "+")
  expect_identical(quietly(harmonize(mixed, variants))$beta, c(-1, -2, -3))
  expect_identical(quietly(harmonize(mixed, variants, by = "position"))$beta, -2)
  some_placed <- transform(variants, base_pair_location = c(NA, 2000L, NA, 4000L))
  expect_identical(quietly(harmonize(some_effects(variants), some_placed))$base_pair_location, 1000L * 1:4)
  expect_identical(unname(quietly(effect_matrices(mixed))$beta[, 1]), c(1, 2, 3, 4))
})

test_that("sorting a result in place leaves the reference and the input as they were", {
  inputs <- function(size) {
    list(read_sumstats(some_effects(some_variants(2L * 1:size), n = 7 + 1:size)),
         reference = some_variants(2L * 1:size))
  }
  # R copies short vectors and long ones differently.
  for (size in c(3, 500)) {
    given <- inputs(size)
    results <- function() {
      quietly(list(do.call(harmonize, given), do.call(effect_matrices, given)$variants, read_sumstats(given[[1]])))
    }
    for (result in results()) data.table::setorderv(data.table::setDT(result), "base_pair_location", -1)
    for (result in results()) data.table::setorderv(result, "base_pair_location", -1)
    for (result in results()) data.table::set(result, 1L, c("rsid", "base_pair_location"), list("new", 9L))
    expect_identical(given, inputs(size))
  }
})

test_that("sorting a data.table in place leaves the results that were made from it as they were", {
  made <- function() {
    given <- lapply(list(some_effects(some_variants(2L * 1:500)), some_variants(2L * 1:500)), data.table::as.data.table)
    list(given = given, results = quietly(list(read_sumstats(given[[1]]), harmonize(given[[1]], given[[2]]))))
  }
  first <- made()
  for (table in first$given) data.table::setorderv(table, "base_pair_location", -1)
  expect_identical(first$results, made()$results)
})

test_that("the logs of the kept p-values are those that reading gives", {
  reference <- data.frame(rsid = c("rs3", "rs1"), effect_allele = "G", other_allele = "A")
  for (p in list(c(0.1, 0.2, 1e-300), c(0.1, 0.2, 0), c(NA, 0.2, 0.3))) {
    x <- data.frame(rsid = paste0("rs", 1:3), ea = "A", oa = "G", beta = 1:3, se = 0.1, p = p, info = 1)
    expect_identical(quietly(harmonize(x, reference)), quietly(harmonize(read_sumstats(x), reference)))
  }
})
