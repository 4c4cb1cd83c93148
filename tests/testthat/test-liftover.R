chain_lines <- c("chain 900 chr1 10000 + 100 1100 chr1 20000 + 5100 6000 1", "400\t100\t0", "500", "",
                 "chain 500 chr2 10000 + 0 1000 chrX 5000 - 1000 2000 2", "1000", "",
                 "chain 100 chr2 10000 + 900 1000 chr3 5000 + 0 100 3", "100")
lift <- function(x, lines = chain_lines, ...) quietly(liftover(x, text_file(lines, ".chain.gz"), ...))

test_that("variants move, change strand or are listed", {
  x <- some_effects(some_variants(c(101, 550, 601, 1, 10, 20, 950, 500, NA, 700, 5),
                                  c("A", "A", "A", "A", "AC", "AT", "A", "AC", "A", "ATT", "A"),
                                  c("C", "C", "C", "T", "GG", "A", "C", "GG", "C", "A", "C"),
                                  c(1, 1, 1, 2, 2, 2, 2, 1, 1, 1, 9)), note = letters[1:11])
  lifted <- lift(x)
  expected <- some_effects(some_variants(c(5101, 5501, 4000, 3990, 5600), c("A", "A", "T", "GT", "ATT"),
                                         c("C", "C", "A", "CC", "A"), c(1, 1, "X", "X", 1),
                                         paste0("rs", c(1, 3:5, 10))),
                           c(1L, 3:5, 10L), note = letters[c(1, 3:5, 10)])
  expect_identical(`attr<-`(lifted, "dropped", NULL), expected)
  expect_identical(attr(lifted, "dropped")$reason,
                   c("unmapped", "reversed indel", "several places", "split", "no position", "unmapped"))
  expect_identical(lift(x, c("Chains", paste0(toupper(gsub("\\s", ",", chain_lines)), "\r"))), lifted)
  file <- withr::local_tempfile()
  write.csv(x, file, row.names = FALSE)
  expect_identical(lift(file)[1:5], lifted[1:5])
  expect_identical(lift(data.frame(CHR = 2, BP = 1:2, A1 = "a", A2 = c("g", "at")))[1:4],
                   data.frame(CHR = "X", BP = 4000L, A1 = "t", A2 = "c"))

  expect_refusal(lift(x, chain_lines[-3]), "chain 1", "cut short")
  expect_refusal(lift(x, replace(chain_lines, 2, "400 x 0")), "400 x 0")
  expect_refusal(lift(x, "1 2 3"), "UCSC")
  expect_refusal(lift(x[2, ]), "1 unmapped", "build")
})

test_that("a table of any format changes strand as its file does", {
  tables <- list(
    neale = data.frame(variant = "2:200:A:C", minor_allele = "C", n_complete_samples = 100, beta = 0.4, se = 0.1),
    gtex = data.frame(variant_id = "chr2_200_A_C_b37", slope = 0.4, slope_se = 0.1),
    plink2 = data.frame(CHROM = 2, POS = 200, REF = "A", ALT = "C", A1 = "C", OMITTED = "A", OBS_CT = 100, BETA = 0.4,
                        SE = 0.1),
    gwama = data.frame(chromosome = 2, position = 200, reference_allele = "C", other_allele = "A", n_studies = 2,
                       beta = 0.4, se = 0.1)
  )
  for (table in tables) {
    expect_identical(as.list(read_sumstats(lift(table))[3:6]),
                     list(base_pair_location = 3801L, effect_allele = "G", other_allele = "T", beta = 0.4))
  }
})

test_that("regions move if enough of them aligns", {
  regions <- data.frame(chr = c(1, 1, 2), start = c(200, 495, 11), stop = c(1100, 605, 20))
  lifted <- lift(regions, min_match = 0.8)
  expect_identical(lifted[1:3], data.frame(chr = c("1", "X"), start = c(5200L, 3981L), stop = c(6000L, 3990L)))
  expect_identical(attr(lift(regions), "dropped")$reason, c("split", "split"))
  expect_identical(lift("chr2:11-20")$end, 3990L)
  skip_if_not_installed("GenomicRanges")
  ranges <- GenomicRanges::GRanges(c(a = "chr2:11:+", b = "chr1:101:+"), ea = "A", oa = "G")
  expect_identical(as.character(lift(ranges)), c(a = "chrX:3990:-", b = "chr1:5101:+"))
  expect_identical(lift(ranges)$ea, c("T", "A"))
})

test_that("a panel and its LD keep their values", {
  variants <- some_variants(c(101, 550, 601, 1, 2), chromosome = c(1, 1, 1, 2, 2))
  panel <- read_plink(write_panel(some_genotypes(30, 5), variants))
  lifted <- lift(panel)
  expect_identical(lifted[, ][, ], panel[, -2][, ])
  weights <- data.frame(variants, beta = 1:5)[-2, ]
  expect_identical(quietly(polygenic_score(lifted, lift(weights))), quietly(polygenic_score(panel, weights)))
  expect_equal(as.matrix(ld_matrix(lift(ld_matrix(panel)), region = "X")), as.matrix(ld_matrix(lifted, region = "X")))
})
