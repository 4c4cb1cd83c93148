# The files in fixtures/ were written when version 1 was fixed. They must never be written again.
stored_variants <- data.frame(some_variants(c(100, 200, NA, 400), c("A", "CT", "G", "T"), "C", "X",
                                            c("rs1", NA, "rs3", "rs4")),
                              effect_allele_frequency = c(0.5, 0.25, NA, 0.125))
stored_values <- matrix(c(1, -0.3, 0, 0, -0.3, 1, 0, 0, 0, 0, 1, 0.7, 0, 0, 0.7, 1), 4)

test_that("version 1 files open whole, and are what is still written", {
  for (case in list(list("dense", 32), list("block", 16), list("window", 8), list("sparse", 16))) {
    path <- test_path("fixtures", paste0("version1-", case[[1]], ".ld"))
    ld <- read_ld(path)
    scale <- 2^(case[[2]] - 1) - 1
    expect_identical(unclass(ld)[c("variants", "n", "layout")],
                     list(variants = stored_variants, n = 500, layout = case[[1]]))
    expect_equal(unname(as.matrix(ld)), round(stored_values * scale) / scale, tolerance = 1e-7)
    expect_identical(readBin(write_ld(ld, tempfile(), bits = case[[2]]), "raw", 1e4), readBin(path, "raw", 1e4))
  }
})

test_that("damage is an error that names its kind", {
  bytes <- readBin(test_path("fixtures", "version1-sparse.ld"), "raw", 1e4)
  path <- withr::local_tempfile()
  read <- function(bytes) {
    writeBin(bytes, path)
    as.matrix(read_ld(path))
  }
  for (at in c(13, 30, 80, length(bytes))) expect_refusal(read(replace(bytes, at, !bytes[at])), "corrupt")
  expect_refusal(read(bytes[1:10]), "corrupt")
  expect_refusal(read(replace(bytes, 9, as.raw(2))), "version 2")
  expect_refusal(read(raw()), "not an LD store")
})

test_that("a replaced file never answers for an older object", {
  folder <- withr::local_tempdir()
  path <- write_ld(as_ld(stored_values, stored_variants[1:5]), file.path(folder, "a.ld"))
  held <- read_ld(path)
  loaded <- ld_matrix(held)
  expect_identical(held$variants, stored_variants[1:5])
  expect_output(print(held), "4 variants, dense layout")
  write_ld(as_ld(diag(4), stored_variants[1:5]), path)
  expect_refusal(as.matrix(held), "replaced")
  expect_refusal(write_ld(held, path), "replaced")
  expect_equal(unname(as.matrix(unserialize(serialize(loaded, NULL)))), stored_values, tolerance = 1e-7)
  expect_identical(unname(as.matrix(read_ld(path))), diag(4))
  expect_identical(list.files(folder, all.files = TRUE, no.. = TRUE), "a.ld")
  expect_refusal(write_ld(loaded, path, bits = 4), "`bits`")
})
