# The indexed fixtures hold `some_pairs()`: see fixtures/sumstats/README.md.
pairs_fixture <- function(name) testthat::test_path("fixtures", "sumstats", name)

rows_of <- function(x, kept) `attr<-`(new_table(lapply(x, `[`, which(kept))), "format", attr(x, "format"))

test_that("regions and traits are the rows of the whole file, by either index and by none", {
  table <- some_pairs()
  plain <- withr::local_tempfile()
  data.table::fwrite(table, plain)
  whole <- read_sumstats(table)
  regions <- withr::with_seed(1, lapply(1:12, function(i) {
    start <- sample(3e6, 3)
    data.frame(chromosome = sample(c("chr1", "2", "X", "23"), 3, TRUE), start, end = start + sample(1e6, 3))
  }))
  regions <- c(regions, list(data.frame(chromosome = "1", start = c(1000, 3e6), end = c(1000, 3e6))))
  for (input in list(pairs_fixture("tbi.tsv.gz"), pairs_fixture("csi.tsv.gz"), plain, table)) {
    for (region in regions) {
      inside <- Reduce(`|`, Map(function(chromosome, start, end) {
        whole$chromosome == as_chromosomes(chromosome) & data.table::between(whole$base_pair_location, start, end)
      }, region$chromosome, region$start, region$end))
      expect_equal(quietly(read_sumstats(input, region = region)), rows_of(whole, inside))
    }
    expect_equal(quietly(read_sumstats(input, trait = "007")), rows_of(whole, whole$trait == "007"))
    expect_equal(quietly(read_sumstats(input, region = "2", trait = "7")),
                 rows_of(whole, whole$trait == "7" & whole$chromosome == "2"))
  }
})

test_that("an opened file is read by its index, after being saved too, until it changes", {
  folder <- withr::local_tempdir()
  file.copy(pairs_fixture(c("tbi.tsv.gz", "tbi.tsv.gz.tbi")), folder)
  path <- file.path(folder, "tbi.tsv.gz")
  # Only a reader that skips to the region can miss the damage.
  bytes <- readBin(path, "raw", 1e6)
  writeBin(replace(bytes, length(bytes) - 500, as.raw(0)), path)
  expect_refusal(read_sumstats(path), "gzip")
  opened <- unserialize(serialize(open_sumstats(path), NULL))
  expect_true(opened$indexed)
  expect_identical(expect_silent(sumstats_rows(opened, as_regions("1:2000-3000")))$rsid, rep(c("rs2", "rs3"), each = 2))
  none <- sumstats_rows(opened, as_regions("9"), needs = "effects")
  expect_identical(none, rows_of(sumstats_rows(opened, as_regions("1"), needs = "effects"), FALSE))
  expect_refusal(sumstats_rows(opened, as_regions("X")), "gzip")
  writeBin(bytes, path)
  expect_refusal(sumstats_rows(opened, as_regions("1")), "changed")
})

test_that("an index of another file or of other columns is not used", {
  folder <- withr::local_tempdir()
  path <- file.path(folder, "pairs.gz")
  file.copy(pairs_fixture("tbi.tsv.gz.tbi"), paste0(path, ".tbi"))
  data.table::fwrite(some_pairs()[1:8, ], path, sep = "\t")
  expect_warning(x <- quietly(read_sumstats(path, region = "1:2000-3000")), "another file")
  expect_identical(nrow(x), 4L)
  path <- pairs_fixture("tbi.tsv.gz")
  expect_warning(x <- quietly(read_sumstats(path, c(base_pair_location = "n"), region = "1:1-500")), "other columns")
  expect_identical(nrow(x), 6000L)
})

test_that("a region of a file as people save it is that of the clean one", {
  clean <- c("SNP,CHR,POS,EA,OA,BETA,SE,P,NOTE", sprintf("rs%d,23,%g,A,G,%g,0.5,%s,", 1:6, 1:6 * 1e5, 1:6 / 8,
                                                        c("0.8", "NA", "3e-400", "0.3", ".", "0.1")))
  read <- function(lines, ...) read_lines_as_sumstats(lines, region = "X:200000-500000", ...)
  whole <- read_lines_as_sumstats(clean)
  expected <- rows_of(whole, 1:6 %in% 2:5)
  in_quotes <- paste0("\"", gsub(",", "\",\"", clean), "a, b\"")
  for (lines in list(clean, chartr(",", ";", clean), paste0(" ", gsub(",", "   ", clean), "x"), paste0(clean, "\r"),
                     tolower(clean), c("\xef\xbb\xbf# release 3", clean), c("Height in adults", "", clean), in_quotes,
                     append(c(clean, ",,,,,,,,"), "", 4), paste0(clean, ","), c(paste0("##key=", 1:150), clean),
                     c("Height,,,,,,,,", clean), sub(",23,", ",23.0,", clean))) {
    expect_equal(read(lines), expected)
  }
  writeChar(paste(clean, collapse = "\r"), old_mac <- withr::local_tempfile(), eos = NULL)
  expect_equal(quietly(read_sumstats(old_mac, region = "X:200000-500000")), expected)
  expect_equal(read(chartr(",.", ";,", sub(",.,", ",,", clean, fixed = TRUE)), dec = ","), expected)
  expect_refusal(read(c(clean, rep(clean[7], 600), "rs7,23,9")), "line")
  expect_refusal(read(c(clean, rep(clean[7], 600), clean)), "repeated header")
  expect_refusal(read(clean, nrows = 2), "`nrows`")
})

test_that("ids place the rows of a stream, and what is not found is named", {
  lines <- c("gene_id variant_id slope slope_se", sprintf("g.%d chr1_%d_C_T_b38 1 1", 1:2, c(5, 9, 9, 5)))
  expect_identical(read_lines_as_sumstats(lines, region = "1:1-6")$trait, c("g.1", "g.2"))
  expect_warning(expect_identical(nrow(read_lines_as_sumstats(lines, region = "2")), 0L), "no rows in `region`")
  expect_refusal(read_lines_as_sumstats(lines, trait = "g"), "\"g\"", "\"g.1\"")
  expect_warning(read_lines_as_sumstats(lines, trait = c("g.1", "h")), "\"h\"")
  lines <- c("SNP EA OA BETA SE", "rs1 A G 1 1")
  expect_refusal(read_lines_as_sumstats(lines, region = "1"), "harmonize")
  expect_refusal(read_lines_as_sumstats(lines, trait = "g"), "no column of traits")
})

test_that("a region's empty column does not give way to one that the file does not use", {
  lines <- c("CHR POS EA OA BETA SE Z N", "1 5 A G 3 1 3 100", "2 5 A G NA NA 2 100")
  expect_identical(read_lines_as_sumstats(lines, region = "2")$beta, NA_real_)
})

test_that("a file that is named as compressed but is not, or has a line of spaces, is read", {
  lines <- c("rsid\tchromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error",
             "rs1\t1\t100\tA\tG\t0.1234\t0.0101", "rs2\t1\t200\tA\tG\t-0.2345\t0.0102")
  misnamed <- withr::local_tempfile(lines = lines, fileext = ".gz")
  expect_identical(quietly(read_sumstats(misnamed))$beta, c(0.1234, -0.2345))
  expect_identical(quietly(read_sumstats(text_file(append(lines, "  ", 2)), region = "1"))$beta, c(0.1234, -0.2345))
})

test_that("a region that was read ahead has its own rows, and so has another that is asked for instead", {
  withr::local_options(traitwise.threads = 2)
  opened <- open_sumstats(pairs_fixture("tbi.tsv.gz"))
  regions <- lapply(c("1:1-900000", "2", "X", "1:2000-3000"), as_regions)
  plain <- lapply(regions, sumstats_rows, opened = opened)
  expect_identical(Map(sumstats_rows, list(opened), regions, next_regions = regions[c(2, 4, 4, 1)]), plain)
})
