skip_on_cran()
skip_on_os("windows")
example <- scan_example()

back_ends <- list(
  serial = function() BiocParallel::SerialParam(),
  forked = function() BiocParallel::MulticoreParam(2, manager.hostname = "127.0.0.1"),
  socket = function() BiocParallel::SnowParam(2, manager.hostname = "127.0.0.1"),
  batchtools = function() {
    BiocParallel::BatchtoolsParam(2, "multicore",
                                  registryargs = BiocParallel::batchtoolsRegistryargs(file.dir = tempfile()))
  }
)
scan_on <- function(BPPARAM, method, ...) {
  withr::with_seed(1, scan_quietly(example$studies, method, example$loci, example$panel, ..., BPPARAM = BPPARAM))
}

for (name in names(back_ends)[-1]) {
  test_that(paste(name, "workers give the serial result, random numbers included"), {
    if (name == "batchtools") skip_if_not_installed("batchtools")
    expect_identical(scan_on(back_ends[[name]](), "hyprcoloc_susie"), scan_on(back_ends$serial(), "hyprcoloc_susie"))

    method <- detached(function(effects, R) {
      data.frame(draw = rnorm(1), sets = length(susie_z(R[, 1] * 8, R)$sets$cs), process = Sys.getpid(),
                 threads = traitwise:::thread_count())
    })
    found <- scan_on(back_ends[[name]](), method)
    expect_identical(found[1:3], scan_on(back_ends$serial(), method)[1:3])
    expect_true(all(found$process != Sys.getpid() & found$threads == 1))
    expect_length(unique(found$draw), 6)
  })
}

# Kills its process at the fourth locus, if the file `armed` exists. It logs each locus that it finishes.
fatal <- detached(function(effects, armed, log) {
  place <- paste(effects$variants$chromosome[1], effects$variants$base_pair_location[1] %/% 1e6)
  if (place == "2 1" && file.exists(armed)) tools::pskill(Sys.getpid(), tools::SIGKILL)
  cat(paste0(place, "\n"), file = log, append = TRUE)
  data.frame(total = sum(effects$beta, na.rm = TRUE))
})

for (name in c("forked", "socket")) {
  test_that(paste("the death of a", name, "worker fails one locus"), {
    armed <- withr::local_tempfile(lines = "")
    log <- withr::local_tempfile()
    arguments <- list(example$studies, fatal, example$loci, example$panel, armed = armed, log = log)
    # In another process, since the surviving worker prints an error of its own when it is cut off.
    run <- callr::r(function(arguments, workers) {
      testthat::evaluate_promise(do.call(traitwise::scan_loci, c(arguments, BPPARAM = workers())))
    }, list(arguments, detached(back_ends[[name]])))
    expect_match(run$warnings, "1 of 6 loci failed.*worker died")
    expect_identical(run$result$locus, c("a", "b", "c", "e", "f"))
  })
}

test_that("after R is killed, only the unfinished loci are computed", {
  arguments <- list(example$studies, fatal, example$loci, example$panel, armed = withr::local_tempfile(lines = ""),
                    log = withr::local_tempfile(), checkpoint = withr::local_tempdir())
  expect_error(callr::r(function(arguments) do.call(traitwise::scan_loci, arguments), list(arguments)),
               "crashed|killed")
  expect_identical(readLines(arguments$log), c("1 1", "1 4", "1 7"))
  unlink(c(arguments$armed, arguments$log))
  resumed <- do.call(scan_quietly, arguments)
  expect_identical(readLines(arguments$log), c("2 1", "2 4", "2 7"))
  expect_identical(resumed, do.call(scan_quietly, arguments[names(arguments) != "checkpoint"]))
})

test_that("a checkpoint never answers for changed data, options, code or genotypes", {
  folder <- withr::local_tempdir()
  file.copy(system.file("extdata", paste0("panel.", c("bed", "bim", "fam")), package = "traitwise"), folder)
  calls <- 0
  method <- function(effects, R, weigh = identity) {
    calls <<- calls + 1
    data.frame(total = sum(weigh(R)))
  }
  computed <- function(studies = example$studies, fun = method, ...) {
    calls <<- 0
    scan_quietly(studies, fun, example$loci, read_plink(file.path(folder, "panel")), ...,
                 checkpoint = file.path(folder, "scan"))
    calls
  }
  expect_identical(c(computed(), computed()), c(6, 0))
  changed <- example$studies
  changed$ldl$standard_error[1] <- changed$ldl$standard_error[1] * (1 + 1e-15)
  expect_identical(computed(changed), 1)
  expect_identical(c(computed(weigh = function(r) r^2), computed(weigh = function(r) r^2)), c(6, 0))
  expect_identical(computed(fun = function(effects, R) method(effects, -R)), 6)

  for (file in list.files(file.path(folder, "scan"), full.names = TRUE)) {
    saved <- readRDS(file)
    saved$outcome[length(saved$outcome)] <- as.raw(7)
    saveRDS(saved, file)
  }
  expect_identical(c(computed(), computed()), c(6, 0))
  Sys.setFileTime(file.path(folder, "panel.bed"), Sys.time() + 5)
  expect_identical(computed(), 6)
})
