# Times the calls that users type on a tiny input, a usual one and ten times that, in awkward shapes.
# Usage: Rscript bench/run.R [PATTERN]. `growth` is the last time over the one before: 10 means linear.

library(traitwise)
grDevices::pdf(NULL)
source(file.path(dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))), "simulate.R"))
chain <- function(size) (-0.9)^abs(outer(seq_len(size), seq_len(size), "-"))
with_gaps <- function(x) replace(x, runif(length(x)) < 0.2, NA)
low_rank <- function(rows, columns) noise(rows, 3) %*% noise(3, columns) + noise(rows, columns)

gwas <- function(size) {
  z <- rnorm(size) + 7 * (runif(size) < 0.002)
  data.frame(variant_table(size), beta = z / 300, standard_error = 1 / 300, n = 9e4)
}

panel_of <- function(table) read_plink(write_panel(as.raw(sample(0:255, 100 * nrow(table), TRUE)), table, 400))

# `setup` is not timed, and sees `size`: a hundredth of `usual`, then `usual`, then ten times it.
case <- function(label, usual, setup, run) {
  if (!grepl(c(commandArgs(TRUE), "")[1], label)) return(invisible())
  code <- list(setup = substitute(setup), run = substitute(run))
  seconds <- vapply(usual * c(0.01, 1, 10), function(size) {
    set.seed(1)
    data <- list2env(list(size = size))
    quietly <- function(code) utils::capture.output(suppressMessages(suppressWarnings(invisible(eval(code, data)))))
    quietly(code$setup)
    times <- numeric()
    while (length(times) < 9 && (sum(times) < 1 || length(times) < 2)) {
      start <- Sys.time()
      quietly(code$run)
      times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    }
    min(times)
  }, 0)
  cat(sprintf("%-52s %8g %9.4f %9.4f %9.4f %7.1f\n", label, usual, seconds[1], seconds[2], seconds[3],
              seconds[3] / seconds[2]))
}

cat(sprintf("%-52s %8s %9s %9s %9s %7s\n", "seconds", "size", "tiny", "usual", "ten times", "growth"))
case("hyprcoloc, 40 null traits; SNPs", 5000, b <- noise(size, 40) / 50, hyprcoloc(b, b * 0 + 0.02))
case("hyprcoloc, tied; traits", 200, j <- rep_len(1:10, size), print(hyprcoloc(test.betas[, j], test.ses[, j])))
case("hyprcoloc, sets and plot; SNPs", 10000,
     r <- hyprcoloc((noise(size, 4) + 9 * (1:size == 7)) / 50, matrix(0.02, size, 4), snpscores = TRUE),
     list(cred.sets(r), print(plot(r))))
case("susie, wide and null; variants", 2000, x <- noise(200, size), summary(susie(x, rnorm(200))))
case("susie, tall; people", 5000, x <- noise(size, 200), susie_plot(susie(x, x[, 1] + rnorm(size)), "PIP"))
case("susie_z; variants (LD is their square)", 500, ld <- chain(size), susie_z(9 * ld[, 2] + rnorm(1), ld))
case("mvsusie_rss, 20 traits, with plot; variants", 500, z <- 9 * (ld <- chain(size))[, 2] + noise(size, 20) / 100,
     print(plot(mvsusie_rss(z, ld, 1e5, residual_variance = diag(20)))))
case("shc, wide; features", 2000, x <- noise(50, size), shcutree(shc(x)))
case("shc, tied, with plot; rows (distances: square)", 300, x <- round(noise(size + 10, 8)),
     print(plot(shc(x, alpha = 0.05))))
case("mash, missing cells; tests", 2000, d <- mash_set_data(with_gaps(low_rank(size, 8))),
     print(mash(d, cov_canonical(d))))
case("mash, sharing; tests", 5000, m <- mash_1by1(mash_set_data(low_rank(size, 8))), get_pairwise_sharing(m))
case("ebnm, null; observations", 1e5, x <- rnorm(size), print(ebnm(x, 1)))
case("flash, tall, missing cells; rows", 3000, x <- with_gaps(low_rank(size, 30)), print(flash(x, backfit = TRUE)))
case("flash, wide and null; columns", 3000, x <- noise(30, size), print(flash(x)))
case("read_sumstats, gzip; rows", 1e5, data.table::fwrite(gwas(size), f <- tempfile(fileext = ".gz")), read_sumstats(f))
case("harmonize, shuffled; rows", 1e5, y <- (x <- gwas(size))[sample(size), ], harmonize(y, x))
case("ld_matrix, window; variants", 2e4, g <- panel_of(gwas(size)), print(ld_matrix(g, window_kb = 300)))
case("write_ld and read_ld; variants", 2e4, ld <- ld_matrix(panel_of(gwas(size)), window_kb = 300),
     ld_matrix(read_ld(write_ld(ld, tempfile())), 1:100))
case("viprs, window, with plot; variants", 2e4, ld <- ld_matrix(panel_of(x <- gwas(size)), window_kb = 300),
     plot(viprs(x, ld)))
case("viprs_cv, blocks; variants", 2e4,
     ld <- as_ld(rep(list(chain(100) * 0.3 + diag(0.7, 100)), size / 100), x <- gwas(size)),
     viprs_cv(x, ld))
case("ldsc, 5 traits, with plot; variants", 1e5, ld <- ld_matrix(panel_of(x <- gwas(size)), window_kb = 300),
     print(plot(ldsc(stats::setNames(rep(list(x), 5), letters[1:5]), ld))))
case("evaluate_score, 20 covariates; people", 2e4, x <- matrix(rnorm(20 * size), size),
     evaluate_score(x[, 1] + x[, 2] + rnorm(size), x[, 1] + rnorm(size) > 1, x[, -1]))
case("polygenic_score; variants", 2e4, g <- panel_of(x <- gwas(size)), polygenic_score(g, x))
case("scan_loci, susie; variants", 2e4, g <- panel_of(x <- gwas(size)), summary(scan_loci(x, "susie", reference = g)))
case("colocalize, 10 genes; variants", 2e4, genes <- data.frame(x <- gwas(size), trait = rep(1:10, each = size)),
     summary(colocalize(x, genes)))
case("colocalize with LD, and plot_locus; variants", 5000, g <- panel_of(x <- gwas(size + 500)),
     print(plot_locus(colocalize(list(a = x), list(b = x), reference = g), 1)))
case("susie_ancestries, 3, with plot; variants", 300,
     ld <- `dimnames<-`(chain(size), rep(list(paste0("rs", seq_len(size))), 2)),
     print(plot(susie_ancestries(list(a = 9 * ld[, 2], b = 5 * ld[, 2], c = 3 * ld[, 2]),
                                 list(a = ld, b = ld, c = ld), c(a = 1e5, b = 1e4, c = 1e4)))))
case("viprs, 2 ancestries; variants", 2e4, ld <- ld_matrix(panel_of(x <- gwas(size)), window_kb = 300),
     print(viprs(list(a = x, b = x), list(a = ld, b = ld))))
case("pick_tests, 5 tissues; rows", 5e4, x <- data.frame(gwas(size), trait = seq_len(size) %/% 100),
     pick_tests(stats::setNames(rep(list(x), 5), letters[1:5])))
case("read_sumstats, a region without an index; rows", 1e5, data.table::fwrite(gwas(size), f <- tempfile()),
     read_sumstats(f, region = "1:1-300000"))
case("liftover; rows", 5e4, writeLines(c("chain 1 chr1 2000000000 + 0 1900000000 chr1 2000000000 + 9 1900000009 1",
                                         "1900000000"), (x <- list(gwas(size), tempfile()))[[2]]),
     liftover(x[[1]], x[[2]]))
case("ebnm, unimodal, with plot; observations", 2e4, x <- rnorm(size, 0, 1 + 2 * (runif(size) < 0.2)),
     print(plot(ebnm_unimodal(x, 1))))
case("flash, sparse, with plot; rows", 5000, x <- Matrix::Matrix(low_rank(size, 200) * (runif(size) < 0.1)),
     print(plot(flash(x, greedy_Kmax = 3))))
