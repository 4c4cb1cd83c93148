variants <- some_variants(c(100, 101, 200, 100), chromosome = c("1", "1", "1", "2"), rsid = c("rs1", "rs2", NA, "rs4"))

test_that("annotation files are stacked, and matched by id or else by position", {
  files <- c(text_file(c("CHR BP SNP CM a.1 b", "2 5 rs4 0 1 0.5"), ".annot"),
             text_file(c("CHR BP SNP CM a.1 b", "1 200 rs3 0 0 2", "1 100 rs1 0 1 3"), ".annot.gz"))
  expect_warning(A <- read_annotations(files, variants), "1 of 4 variants are absent")
  expect_identical(A, cbind(a.1 = c(rs1 = 1, rs2 = 0, "1:200:G:A" = 0, rs4 = 1), b = c(3, 0, 2, 0.5)))
  expect_identical(rownames(read_annotations(files)), c("rs4", "rs3", "rs1"))
  expect_refusal(read_annotations(text_file(c("thin", 1, 0), ".annot"), variants), "rows")
})

test_that("PolyFun's alleles tell the variants of one site apart", {
  file <- text_file(c("CHR BP SNP A1 A2 a", "1 100 rs1 C G 1", "1 100 rs1 G A 2", "1 101 rs2 T C 3"), ".annot")
  expect_warning(A <- read_annotations(file, variants[1:2, ]), "1 of 2 variants are absent")
  expect_identical(A, cbind(a = c(rs1 = 2, rs2 = 0)))
  expect_identical(colnames(read_annotations(text_file(c("SNP A1 A2", "rs1 0 1"), ".annot"))), c("A1", "A2"))
})

test_that("regions count from 0 in a BED file, and from 1 elsewhere", {
  rows <- c("chr1\t100\t200", "chr2\t100\t100")
  forms <- list(plain = text_file(rows, ".bed"), header = text_file(c("chrom\tstart\tend", rows), ".bed.gz"),
                track = text_file(c("track name=a description=\"b c d e\"", rows[1]), ".bed"),
                text = "chr1:101-200", table = data.frame(CHR = 1, start = 101, stop = Inf))
  expect_identical(unname(read_annotations(forms, variants)), matrix(c(0, 1, 1, 0), 4, 5))
  expect_refusal(read_annotations(forms$plain), "variants")
  expect_refusal(read_annotations(list("1:9-5"), variants), "start")
  expect_refusal(read_annotations(text_file(c(rows, "chr1\t5"), ".bed"), variants), "region")
})

test_that("a matrix too large for memory is refused before it is made", {
  expect_refusal(read_annotations(rep(list("1"), 5e5), some_variants(1:5e5, rsid = NA)), "memory", "`files`")
})

test_that("stacking neither loses a file nor gives its rows to another chromosome", {
  tissue <- function(value) text_file(c("CHR BP SNP CM ANNOT", paste("1 100 rs1 0", value)), ".annot")
  expect_refusal(read_annotations(c(tissue(0), tissue(1)), variants), "same variant")
  thin <- c(text_file(c("ANNOT", 0, 0), ".10.annot"), text_file(c("ANNOT", 1), ".2.annot"))
  expect_identical(c(read_annotations(thin, some_variants(1:3, chromosome = c("2", "10", "10")))), c(1, 0, 0))
})
