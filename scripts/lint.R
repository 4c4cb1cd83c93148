# Lints all R code. traitwise must be installed, so that lintr knows the package's own functions.

folders <- c("R", "tests", "vignettes", "inst", "data-raw", "scripts", "bench")
files <- c("README.Rmd", list.files(folders, "\\.(R|Rmd)$", recursive = TRUE, full.names = TRUE))
# Tests see testthat and their helpers, and benchmarks their simulators.
library(lintr)
library(testthat)
library(traitwise)
invisible(source_test_helpers("tests/testthat", globalenv()))
source("bench/simulate.R")
lints <- parallel::mclapply(setdiff(files, "R/extendr-wrappers.R"), lint, mc.cores = 2)
for (found in lints[lengths(lints) > 0]) print(found)
cat(sum(lengths(lints)), "lints in", length(lints), "files\n")
quit(status = as.integer(any(lengths(lints) > 0)))
