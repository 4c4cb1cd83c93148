test_that("genotypes are indexed as a matrix, across filesets", {
  X <- some_genotypes(7, 5, 0.1)
  second <- some_variants(1:2, chromosome = "chrX", rsid = c(".", "rs1"))
  panel <- read_plink(c(write_panel(X[, 1:3]), write_panel(X[, 4:5], second)))
  dimnames(X) <- list(sprintf("%03d", 1:7), c("1:1000:G:A", "rs2", "rs3", "X:1:G:A", "X:2:G:A"))
  expect_identical(as.matrix(panel)[, ], X)
  expect_identical(panel[-1, c("X:1:G:A", "rs2")][, ], X[-1, c(4, 2)])
  expect_identical(panel[1:7 == 2, 3][, , drop = FALSE], X[2, 3, drop = FALSE])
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

test_that("every format gives PLINK's counts, and their LD, frequencies and scores", {
  expected <- readRDS(genotype_fixture("counts.rds"))
  for (name in names(expected)) {
    panel <- read_genotypes(genotype_fixture(name))
    X <- as.matrix(panel)
    expect_equal(X, expected[[name]], tolerance = 2e-4, ignore_attr = TRUE, label = name)
    expect_identical(panel[c(9, 2), rev(seq_len(ncol(X)))][, ], X[c(9, 2), rev(seq_len(ncol(X)))])
    expect_identical(rownames(X), paste0("s", 1:256))
    expect_equal(as.data.frame(panel)$effect_allele_frequency, unname(colMeans(X, na.rm = TRUE)) / 2)
    varying <- which(apply(X[-1, ], 2, sd, na.rm = TRUE) > 0)
    expect_equal(as.matrix(ld_matrix(panel, varying, samples = -1)), cor(mean_filled(X[-1, varying])),
                 tolerance = 1e-5, ignore_attr = TRUE)
    weights <- data.frame(panel$variants, beta = sin(seq_len(ncol(X))))
    if (!startsWith(name, "x.")) {
      expect_equal(quietly(polygenic_score(panel, weights)), drop(mean_filled(X) %*% weights$beta))
    }
  }
  x <- read_genotypes(genotype_fixture("x"))
  weights <- data.frame(rsid = paste0("rs", 1:3), effect_allele = c("G", "A", "G"), beta = c(1, -2, 0.5))
  expect_equal(unname(quietly(polygenic_score(x, weights))), attr(expected$x.pgen, "score"), tolerance = 1e-5)
  expect_identical(read_genotypes(genotype_fixture("x.bgen"))$samples$sex, x$samples$sex)
  expect_identical(read_genotypes(genotype_fixture("multi.pgen"))$variants,
                   read_genotypes(genotype_fixture("multi.bcf"))$variants)
})

test_that("dosages can be passed over, and formats joined", {
  calls <- as.matrix(read_plink(genotype_fixture("calls")))
  expect_identical(as.matrix(read_genotypes(genotype_fixture("dosages.pgen"), dosages = FALSE)), calls)
  expect_type(as.matrix(read_genotypes(genotype_fixture("dosages.bcf"), dosages = FALSE)), "integer")
  joined <- read_genotypes(genotype_fixture(c("calls.bed", "x.bgen")))
  expect_equal(joined[, ], cbind(calls, read_genotypes(genotype_fixture("x.bgen"))[, ]), ignore_attr = TRUE)
  expect_output(print(joined), "PLINK and BGEN dosages: 256 samples, 39 variants")
  expect_thread_independent(suppressWarnings(ld_matrix(joined)))
})

test_that("a region is the same with an index, without one and with another file's", {
  copy <- local_genotype_fixtures()
  region <- c("chr1:5,100,000-5,200,000", "1:5,180,000-5,240,000", "1:5,720,000-6,000,000", "7")
  expected <- read_plink(copy("calls"))[, c(5:12, 36)]
  for (name in c("calls.bed", "calls.pgen", "calls.vcf.gz", "calls.bcf")) {
    expect_identical(expect_silent(read_genotypes(copy(name), region))[, ], expected)
  }
  expect_refusal(read_genotypes(copy("calls.bcf"), "2"), "no variant", "`region`")
  unindexed <- read_genotypes(copy("dosages.vcf.gz"), region)
  file.copy(copy("calls.vcf.gz.tbi"), copy("dosages.vcf.gz.tbi"))
  expect_warning(expect_identical(read_genotypes(copy("dosages.vcf.gz"), region), unindexed), "another file")
})

test_that("a BGEN index is used, unless it is another file's", {
  skip_if_not_installed("RSQLite")
  copy <- local_genotype_fixtures()
  whole <- read_genotypes(copy("zlib8.bgen"))
  part <- read_genotypes(copy("zlib8.bgen"), "1:5,100,000-5,200,000")
  starts <- whole$source$places$offset
  index <- with(whole$variants, data.frame(
    chromosome, position = base_pair_location, rsid, number_of_alleles = 2L, allele1 = other_allele,
    allele2 = effect_allele, file_start_position = starts,
    size_in_bytes = diff(c(starts, file.size(copy("zlib8.bgen"))))
  ))
  read_with <- function(index, ...) {
    database <- RSQLite::dbConnect(RSQLite::SQLite(), copy("zlib8.bgen.bgi"))
    RSQLite::dbWriteTable(database, "Variant", index[36:1, ], overwrite = TRUE)
    RSQLite::dbDisconnect(database)
    read_genotypes(copy("zlib8.bgen"), ...)
  }
  expect_identical(expect_silent(read_with(index)), whole)
  expect_identical(expect_silent(read_with(index, "1:5,100,000-5,200,000")), part)
  expect_refusal(read_with(index, "2"), "no variant")
  expect_warning(expect_identical(read_with(transform(index, allele1 = "T")), whole), "another file")
})

test_that("tables are read as people save them, or refused", {
  copy <- local_genotype_fixtures()
  expected <- unclass(read_genotypes(copy("multi.pgen")))[1:2]
  saved <- function(name, change, genotypes = "multi.pgen", use = identity) {
    writeLines(change(readLines(genotype_fixture(name))), copy(name))
    on.exit(file.copy(genotype_fixture(name), copy(name), overwrite = TRUE))
    use(read_genotypes(copy(genotypes)))
  }
  changes <- c(function(x) gsub("\t", "  ", x), function(x) paste0(c("A title", append(x, "", 5)), "\r"),
               function(x) tolower(gsub("\t", ";", x)), function(x) paste0("\"", gsub("\t", "\",\"", x), "\""))
  for (change in changes) {
    for (name in c("multi.pvar", "multi.psam")) expect_identical(unclass(saved(name, change))[1:2], expected)
  }
  expect_refusal(saved("multi.pvar", function(x) head(x, -1)), "do not belong together")
  expect_refusal(saved("multi.pvar", function(x) sub(",.*", "", x), use = as.matrix), "variant 6 ", "more alleles")
  expect_refusal(saved("x.sample", function(x) x[-3], "x.bgen"), "255 samples")
  expect_refusal(saved("x.sample", function(x) x[c(1, 2, 258:3)], "x.bgen"), "another order")
  expect_identical(read_genotypes(copy("zlib8.bgen"), sample_file = copy("x.sample"))$samples$sex[1:2], 1:2)
})

test_that("what is not read is refused by name", {
  copy <- local_genotype_fixtures()
  with_byte <- function(name, at, byte) {
    writeBin(replace(readBin(genotype_fixture(name), "raw", 1e5), at, as.raw(byte)), copy(name))
    read_genotypes(copy(name))
  }
  expect_refusal(with_byte("calls.pgen", 3, 0x20), ".pgi")
  expect_refusal(with_byte("zlib8.bgen", 21, 5), "layout 1", "BGEN 1.0 and 1.1")
  writeLines(sub("\tG(\t|$)", "\tG,T\\1", readLines(copy("calls.pvar"))), copy("dosages.pvar"))
  expect_refusal(read_genotypes(copy("dosages.pgen"))[, ], "multi-allelic dosages", "dosages = FALSE")
  expect_refusal(read_genotypes(text_file(readLines(copy("calls.vcf.gz")), ".vcf.gz")), "bgzip")
  expect_refusal(read_genotypes(copy("calls")), "both a .bed and a .pgen")
  expect_refusal(read_genotypes(copy("x.sample")), ".bgen")
  expect_refusal(read_genotypes(copy("x.bgen"), dosages = FALSE), "`dosages`")
})

test_that("a panel whose files have changed is refused by every use", {
  X <- some_genotypes(40, 6)
  for (ending in c(".bed", ".bim", ".fam")) {
    prefix <- write_panel(X)
    panel <- read_plink(prefix)
    view <- ld_view(panel, 1:3)
    # The size and time stay as they were.
    file <- paste0(prefix, ending)
    bytes <- readBin(file, "raw", 1e4)
    time <- file.mtime(file)
    writeBin(replace(bytes, 4, xor(bytes[4], as.raw(1))), file)
    Sys.setFileTime(file, time)
    effects <- some_effects(panel$variants[1:5])
    for (use in c(as.matrix, summary, ld_matrix, function(x) harmonize(effects, x), function(x) ld_view_open(view),
                  function(x) polygenic_score(x, effects))) {
      expect_refusal(use(panel), paste0(basename(file), "\" has changed"))
    }
  }
})

test_that("a file that is cut while in use is an error", {
  skip_on_os("windows")
  prefix <- write_panel(some_genotypes(4000, 200))
  panel <- read_plink(prefix)
  cutter <- parallel::mcparallel({
    Sys.sleep(0.2)
    writeBin(raw(3), paste0(prefix, ".bed"))
  })
  expect_refusal(for (i in 1:1000) ld_matrix(panel, rep(1:200, 100), window_kb = 3), "has changed")
  parallel::mccollect(cutter)
})

test_that("panels and LD that version 0.1.0 saved still work", {
  copy <- local_genotype_fixtures()
  old <- readRDS(genotype_fixture("version-0.1.0.rds"))
  old$panel$bed$paths <- copy("calls.bed")
  old$store$storage$path <- test_path("fixtures", "version1-window.ld")
  panel <- read_plink(copy("calls"))
  effects <- some_effects(panel$variants[1:6, 1:5])
  uses <- c(as.matrix, summary, function(x) capture.output(x), function(x) ld_view_open(ld_view(x, c(3, -1))),
            function(x) quietly(polygenic_score(x, effects)))
  for (use in uses) expect_identical(use(old$panel), use(panel))
  expect_identical(capture.output(old$summary), capture.output(summary(panel)))
  expect_equal(old$dense, ld_matrix(panel, 1:6))
  expect_equal(old$window, ld_matrix(panel, 1:6, window_kb = 50))
  expect_identical(as.matrix(old$store), as.matrix(read_ld(old$store$storage$path)))
  writeLines(chartr("AG", "GA", readLines(copy("calls.bim"))), copy("calls.bim"))
  Sys.setFileTime(copy("calls.bed"), Sys.time() + 5)
  expect_refusal(as.matrix(old$panel), "has changed")
})

test_that("a scan reads every format, on workers and from a checkpoint", {
  skip_on_os("windows")
  total <- function(effects, R) data.frame(total = sum(R))
  for (name in c("dosages.pgen", "zstd16.bgen", "dosages.vcf.gz", "multi.bcf")) {
    panel <- read_genotypes(genotype_fixture(name))
    study <- some_effects(panel$variants[c(1, 3, 6), 1:5])
    loci <- c("1:1-6000000", "1:1-7000000")
    checkpoint <- withr::local_tempdir()
    for (workers in c(BiocParallel::MulticoreParam(2), BiocParallel::SerialParam())) {
      found <- quietly(scan_loci(study, total, loci, panel, checkpoint = checkpoint, BPPARAM = workers))
      expect_equal(found$total, rep(sum(as.matrix(ld_matrix(panel, study))), 2))
    }
  }
})

test_that("files with different numbers of samples are refused without a warning", {
  prefixes <- c(write_panel(some_genotypes(5, 2)), write_panel(some_genotypes(7, 2)))
  expect_silent(expect_refusal(read_genotypes(prefixes), "same samples"))
})
