# Simulates a genome of files, scans it with "hyprcoloc_susie", and reports the time, the memory and the accuracy.
# Usage: Rscript bench/genome.R FOLDER [VARIANTS]. The first run writes the files into FOLDER; run it again to measure.

library(traitwise)
source(file.path(dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))), "simulate.R"))
folder <- commandArgs(TRUE)[1]
variants <- as.numeric(c(commandArgs(TRUE)[-1], 1e6)[1])
traits <- sprintf("trait%02d", 1:20)
files <- setNames(file.path(folder, paste0(traits, ".tsv.gz")), traits)
size <- 500 # Variants in a block, 3 kb apart. Every fourth block is a locus.

# The .bed bytes of a panel of 2,500, and the LD of 20,000 other people.
simulate_block <- function() {
  X <- mosaic_genotypes(22500, size)
  R <- cor(X[-(1:2500), ])
  list(bytes = bed_bytes(X[1:2500, ]), R = R, root = chol(R))
}

simulate_genome <- function() {
  set.seed(1)
  kinds <- replicate(10, simulate_block(), simplify = FALSE)
  blocks <- variants / size
  chromosome <- rep(ceiling(seq_len(blocks) * 20 / blocks), each = size)
  table <- data.frame(chromosome, rsid = paste0("rs", seq_len(variants)), cm = 0,
                      base_pair_location = 3000L * sequence(tabulate(chromosome)), effect_allele = "A",
                      other_allele = "G")
  data.table::fwrite(table, file.path(folder, "panel.bim"), sep = "\t", col.names = FALSE)
  writeLines(sprintf("%d %d 0 0 0 -9", 1:2500, 1:2500), file.path(folder, "panel.fam"))
  bed <- file(file.path(folder, "panel.bed"), "wb")
  on.exit(close(bed))
  writeBin(as.raw(c(0x6c, 0x1b, 1)), bed)
  z <- matrix(0, variants, 20)
  truth <- list()
  for (block in seq_len(blocks)) {
    kind <- kinds[[sample(10, 1)]]
    writeBin(kind$bytes, bed)
    # One to three causal variants, each acting on one to six traits with a z-score of 7 to 12.
    effects <- matrix(0, size, 20)
    for (j in if (block %% 4 == 2) sample(200:300, sample(3, 1))) {
      affected <- sort(sample(20, sample(6, 1)))
      effects[j, affected] <- runif(length(affected), 7, 12) * sample(c(-1, 1), length(affected), TRUE)
      truth <- c(truth, list(list(variant = (block - 1) * size + j, traits = traits[affected], ld = kind$R[, j])))
    }
    z[(block - 1) * size + seq_len(size), ] <- kind$R %*% effects + crossprod(kind$root, matrix(rnorm(size * 20), size))
  }
  for (t in 1:20) {
    data.table::fwrite(cbind(table[-3], beta = signif(z[, t] * 0.007, 5), standard_error = 0.007, n = 50000L),
                       files[t], sep = "\t")
  }
  saveRDS(truth, file.path(folder, "truth.rds"))
}

# A link is two traits and a variant. A found link is true if its candidate has r^2 above 0.5 with such a variant.
report_accuracy <- function(found, truth) {
  pairs <- function(names) if (length(names) > 1) utils::combn(names, 2, toString) else character()
  place <- vapply(truth, `[[`, 0, "variant")
  links <- unlist(lapply(seq_along(truth), function(i) sprintf("%s %d", pairs(truth[[i]]$traits), i)))
  candidate <- as.numeric(sub("rs", "", found$candidate_snp))
  matched <- unlist(Map(function(names, j) {
    near <- Filter(function(i) truth[[i]]$ld[(j - 1) %% size + 1]^2 > 0.5,
                   which((place - 1) %/% size == (j - 1) %/% size))
    lapply(pairs(names), function(pair) intersect(sprintf("%s %d", pair, near), links))
  }, strsplit(found$traits, ", "), candidate), recursive = FALSE)
  cat(sprintf("%d true links, %.1f%% found; %d called, %.2f%% false\n", length(links),
              100 * mean(links %in% unlist(matched)), length(matched), 100 * mean(lengths(matched) == 0)))
}

if (!file.exists(file.path(folder, "truth.rds"))) {
  dir.create(folder, showWarnings = FALSE)
  simulate_genome()
  quit()
}
profile <- tempfile()
Rprof(profile, interval = 0.01)
seconds <- system.time({
  found <- suppressMessages(scan_loci(as.list(files), "hyprcoloc_susie",
                                      reference = read_plink(file.path(folder, "panel"))))
})[["elapsed"]]
Rprof(NULL)
status <- attr(found, "status")
cat(sprintf("%.1f s; %d loci of %.0f variants; %d failed, %d warned\n", seconds, nrow(status), mean(status$n_variants),
            sum(status$status == "failed"), sum(!is.na(status$message))))
if (file.exists("/proc/self/status")) writeLines(grep("VmHWM", readLines("/proc/self/status"), value = TRUE))
stages <- c("read_plink", "as_sumstats", "harmonize_rows", "scan_tasks", "task_of", "scan_ld", "scan_fine_map",
            "hyprcoloc_susie")
cat("Share of processor time, in percent:\n")
print(setNames(summaryRprof(profile)$by.total[dQuote(stages, FALSE), "total.pct"], stages))
report_accuracy(found, readRDS(file.path(folder, "truth.rds")))
