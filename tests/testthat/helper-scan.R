scan_example <- function() {
  files <- c(ldl = "ldl.fastGWA.gz", heart = "heart.tsv.gz", liver = "liver.tsv.gz")
  list(studies = suppressMessages(lapply(files, function(file) read_sumstats(example_file(file)))),
       panel = read_plink(example_file("panel.bed")),
       loci = data.frame(chromosome = rep(1:2, each = 3), start = c(1, 4, 7) * 1e6, end = c(2, 5, 8) * 1e6,
                         locus = letters[1:6]))
}

scan_quietly <- function(...) suppressMessages(scan_loci(...))

# `fun` without the test's variables, which would be sent to workers with it.
detached <- function(fun) `environment<-`(fun, globalenv())
