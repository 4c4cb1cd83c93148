# Times traitwise beside the established tools, each in a fresh process, and prints the table of vignettes/speed.Rmd.
# Usage: Rscript bench/peers.R [PATTERN] [SEED]. `PEER_RSCRIPT` may name another R that has the established packages.
# `PEER_SUSIER2` names a library with susieR 0.16, and `PEER_PYTHON` a Python with viprs.
# plink2, bgzip and tabix must be on the PATH. A tool that is not installed leaves its row out.

arguments <- commandArgs(TRUE)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
here <- dirname(script)
workloads <- list()

# `data` is not timed. `ours` and `theirs` see its elements, and `answer` also sees their `result`.
workload <- function(label, peer, data, ours, theirs = ours, answer) {
  workloads[[label]] <<- as.list(match.call())[-1]
}
source(file.path(here, "..", "inst", "simulation", "susie.R"))
source(file.path(here, "simulate.R"))
source(file.path(here, "workloads.R"))

attach_tool <- function(tool) {
  # bigsnpr would refuse to use two cores beside a threaded BLAS.
  options(bigstatsr.check.parallel.blas = FALSE)
  switch(tool, plink2 = , tabix = , viprs = NULL,
         `susieR 0.16` = library("susieR", lib.loc = c(Sys.getenv("PEER_SUSIER2"), .libPaths())),
         library(tool, character.only = TRUE))
}

# A program that times its own work gives its result the attribute `seconds`.
measure <- function(workload, side, seed) {
  attach_tool(if (side == "ours") "traitwise" else workload$peer)
  grDevices::pdf(NULL)
  call <- if (side == "ours" || is.null(workload$theirs)) workload$ours else workload$theirs
  set.seed(seed)
  data <- list2env(eval(workload$data))
  gc()
  seconds <- numeric()
  while (length(seconds) < 25 && sum(seconds) < 3) {
    start <- Sys.time()
    data$result <- eval(call, data)
    seconds <- c(seconds, c(attr(data$result, "seconds"), as.numeric(Sys.time() - start, units = "secs"))[1])
  }
  list(seconds = stats::median(seconds), answer = eval(workload$answer, data))
}

# NULL if it fails. Another R must not inherit this one's libraries.
in_fresh_process <- function(index, side, seed) {
  out <- tempfile()
  other <- if (side == "theirs") Sys.getenv("PEER_RSCRIPT") else ""
  inherited <- c("R_HOME", "R_LIBS", "R_LIBS_SITE", "R_LIBS_USER", "LD_LIBRARY_PATH")
  rscript <- if (nzchar(other)) c(rbind("-u", inherited), other) else file.path(R.home("bin"), "Rscript")
  log <- suppressWarnings(system2("env", shQuote(c(rscript, script, "--measure", index, side, seed, out)), TRUE, TRUE))
  if (file.exists(out)) readRDS(out) else message(names(workloads)[index], ", ", side, ": ", utils::tail(log, 4))
}

if (identical(arguments[1], "--measure")) {
  saveRDS(measure(workloads[[as.integer(arguments[2])]], arguments[3], as.integer(arguments[4])), arguments[5])
  quit()
}
two_figures <- function(x) format(signif(x, 2), big.mark = ",", scientific = FALSE)
writeLines(c("| Workload | Other tool | Ours, ms | Other, s | Ratio | Our answer | Other |",
             "|---|---|--:|--:|--:|--:|--:|"))
for (index in grep(c(arguments, "")[1], names(workloads))) {
  found <- lapply(c("ours", "theirs"), in_fresh_process, index = index, seed = c(arguments[-1], 1)[1])
  if (any(lengths(found) == 0)) next
  seconds <- vapply(found, `[[`, 0, "seconds")
  answers <- vapply(found, function(side) format(side$answer, digits = 4, big.mark = ","), "")
  cat("|", paste(c(names(workloads)[index], workloads[[index]]$peer, two_figures(1000 * seconds[1]),
                   two_figures(seconds[2]), two_figures(seconds[2] / seconds[1]), answers), collapse = " | "), "|\n")
}
