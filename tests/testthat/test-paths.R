test_that("a write that fails is an error, and leaves the old file", {
  skip_on_os("windows")
  folder <- withr::local_tempdir()
  files <- file.path(folder, c("score.txt", "score.txt.gz", "store.ld", "locus.rds"))
  for (file in files) writeLines("old", file)
  study <- simulate_polygenic(2)
  input <- withr::local_tempfile()
  ld <- ld_matrix(read_plink(example_file("panel.bed")), 1:100)
  saveRDS(list(fit = viprs(study$train, study$ld), ld = ld, files = files), input)
  script <- text_file(c(
    "list2env(readRDS(commandArgs(TRUE)), globalenv()) -> ignored",
    "tell <- function(code) writeLines(tryCatch(format(code), traitwise_error = conditionMessage))",
    "for (file in files[1:2]) tell(traitwise::write_pgs(fit, file))",
    "tell(traitwise::write_ld(ld, files[3]))",
    "tell(traitwise:::save_whole(fit, files[4]))"
  ))
  # A limit on the size of files cuts a write short as a full disk does.
  command <- paste(shQuote(c(file.path(R.home("bin"), "Rscript"), script, input)), collapse = " ")
  said <- system(paste("trap '' XFSZ; ulimit -f 2;", command), intern = TRUE)
  expect_identical(startsWith(said, "Cannot write"), rep(TRUE, 4))
  expect_setequal(list.files(folder, all.files = TRUE, full.names = TRUE, no.. = TRUE), files)
  expect_identical(unique(lapply(files, readLines)), list("old"))
})

test_that("paths work in any locale, and so do the results that keep them", {
  skip_if_not(Sys.info()[["sysname"]] == "Linux" && l10n_info()$`UTF-8`)
  # UTF-8 that is marked as such, and bytes that are not UTF-8.
  for (name in list("caf\u00e9", rawToChar(as.raw(c(0x63, 0xe9))))) {
    for (locale in c("C", Sys.getlocale("LC_CTYPE"))) {
      folder <- paste0(withr::local_tempdir(), "/", name)
      dir.create(folder)
      inside <- function(file) paste0(folder, "/", file)
      files <- c("panel.bed", "panel.bim", "panel.fam", "ldl.fastGWA.gz")
      file.copy(example_file(files), inside(files))
      saved <- withr::with_locale(c(LC_CTYPE = locale), {
        panel <- read_plink(inside("panel"))
        ld <- ld_matrix(panel, quietly(harmonize(inside("ldl.fastGWA.gz"), panel))[1:5, ])
        serialize(list(panel, read_ld(write_ld(ld, inside(name)))), NULL)
      })
      kept <- expect_silent(unserialize(saved))
      expect_equal(as.matrix(kept[[2]]), as.matrix(ld_matrix(kept[[1]], ld$variants)), tolerance = 1e-6)
      expect_output(print(kept))
    }
  }
})

test_that("threads keep to what a scheduler grants", {
  withr::local_options(traitwise.threads = NULL)
  threads <- function(omp, slurm) {
    withr::with_envvar(c(OMP_THREAD_LIMIT = omp, SLURM_CPUS_PER_TASK = slurm), thread_count())
  }
  expect_identical(c(threads("1", NA), threads("64", "1")), c(1L, 1L))
  expect_identical(threads("0", "many"), threads(NA, NA))
})

test_that("a missing table is named once", {
  expect_error(read_annotations("absent.annot"), "^Cannot read \"absent.annot\": there is no such file")
})
