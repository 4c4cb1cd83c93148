# The workloads of peers.R. A label ends with what its `answer` is, unless that is as in the row before.

region <- function(variants, causal) {
  z <- chain_z_scores(variants, causal)
  dimnames(z) <- list(paste0("rs", seq_len(variants)), paste0("trait", seq_along(causal)))
  list(beta = z / 100, se = 0 * z + 0.01)
}
clustered <- function(result) sum(lengths(strsplit(setdiff(result$results$traits, "None"), ", ")))

workload("hyprcoloc, 300 variants x 4 traits; traits in clusters", "hyprcoloc", region(300, c(90, 90, 200, 200)),
         hyprcoloc(beta, se), answer = clustered(result))
workload("hyprcoloc, 3,000 x 15", "hyprcoloc", region(3000, rep(c(400, 1500, 2600), 5)), hyprcoloc(beta, se),
         answer = clustered(result))
workload("hyprcoloc, 800 x 60, 48 without a signal", "hyprcoloc", region(800, c(rep(c(150, 600), 6), rep(NA, 48))),
         hyprcoloc(beta, se), answer = clustered(result))
workload("hyprcoloc, 1,000 x 600", "hyprcoloc", region(1000, rep(c(200, 500, 800), 200)), hyprcoloc(beta, se),
         answer = clustered(result))
overlapping_studies <- function(variants, causal, overlap = 0.2) {
  shared <- sqrt(overlap) * c(chain_z_scores(variants, NA))
  own <- region(variants, causal)
  list(beta = sqrt(1 - overlap) * own$beta + shared / 100, se = own$se,
       ld = stats::toeplitz(chain_link^(1:variants - 1)), errors = overlap + diag(1 - overlap, length(causal)))
}
workload("hyprcoloc, 900 x 8, correlated traits and LD", "hyprcoloc", overlapping_studies(900, rep(c(250, 700), 4)),
         hyprcoloc(beta, se, trait.cor = errors, ld.matrix = ld), answer = clustered(result))
workload("sensitivity.plot, 1,500 x 9; sum of similarities", "hyprcoloc", region(1500, rep(c(300, 700, 1200), 3)),
         sensitivity.plot(beta, se, similarity.matrix = TRUE), answer = sum(result[[2]]))

genes_beside_gwas <- function(loci, genes, size) {
  variants <- variant_table(loci * size)
  gwas <- data.frame(variants, beta = c(chain_z_scores(size, rep(size / 2, loci))) / 300, standard_error = 1 / 300)
  z <- chain_z_scores(size, rep(c(size / 2, 5 * seq_len(genes - 1)), loci))
  table <- data.frame(variants[seq_len(size) + size * rep(seq_len(loci) - 1, each = size * genes), ],
                      trait = rep(paste0("gene", seq_len(loci * genes)), each = size), beta = round(c(z) / 25, 4),
                      standard_error = 0.04)
  data.table::fwrite(table[order(table$base_pair_location), ], path <- tempfile(), sep = "\t")
  stopifnot(system2("bgzip", path) == 0, system2("tabix", c("-S1 -s2 -b3 -e3", paste0(path, ".gz"))) == 0)
  ends <- variants$base_pair_location[size * seq_len(loci)]
  list(gwas = gwas, path = paste0(path, ".gz"), header = names(table),
       loci = data.frame(chromosome = "1", start = ends - 3000L * (size - 1L), end = ends))
}
tabix_rows <- function(start, end, path, header) {
  data.table::fread(cmd = sprintf("tabix %s 1:%d-%d", path, start, end), col.names = header)
}
coloc_loop <- function(gwas, path, header, loci) {
  dataset <- function(x) list(beta = x$beta, varbeta = x$standard_error^2, snp = x$rsid, type = "quant", sdY = 1)
  unlist(Map(loci$start, loci$end, f = function(start, end) {
    rows <- tabix_rows(start, end, path, header)
    own <- dataset(gwas[gwas$base_pair_location >= start & gwas$base_pair_location <= end, ])
    vapply(split(rows, rows$trait), function(gene) coloc::coloc.abf(own, dataset(gene))$summary[["PP.H4.abf"]], 0)
  }))
}
workload("colocalize, 1,000 genes in an indexed file; genes that share", "coloc", genes_beside_gwas(40, 25, 1200L),
         colocalize(gwas, path, loci)$PP.H4, coloc_loop(gwas, path, header, loci), sum(result > 0.8))

locus <- function(people, variants, traits = 1, with_ld = TRUE) {
  X <- mosaic_genotypes(people, variants) + 0
  effects <- matrix(c(8, -9, 10) / sqrt(people), 3, traits)
  Y <- scale(X[, variants * 1:3 / 4]) %*% effects + noise(people, traits)
  r <- cor(X, Y)
  list(X = X, y = Y[, 1], z = drop(r * sqrt((people - 2) / (1 - r^2))), n = people, R = if (with_ld) cor(X))
}
workload("susie, 5,000 people x 2,000 variants; objective", "susieR", locus(5000, 2000, with_ld = FALSE), susie(X, y),
         answer = round(susie_get_objective(result), 1))
workload("susie_rss, 800 variants", "susieR", locus(1500, 800), susie_rss(z, R, n),
         answer = round(susie_get_objective(result), 1))
workload("susie_rss, 4,000 variants", "susieR", locus(1000, 4000), susie_rss(z, R, n),
         answer = round(susie_get_objective(result), 1))
workload("susie_z, 1,000 variants, beside susie_rss with n; sets", "susieR", locus(800, 1000), susie_z(z, R),
         susie_rss(z, R, n), length(result$sets$cs))

# The z-scores follow the study's LD, and `R` is that of other people from the same population.
locus_with_panel <- function(panel, variants, study = 4000) {
  X <- mosaic_genotypes(study + panel, variants) + 0
  own <- susie_unit_columns(X[seq_len(study), ])
  causal <- variants * 1:3 / 4
  list(z = drop(crossprod(own, own[, causal] %*% c(30, -15, 13) + rnorm(study))), R = cor(X[-seq_len(study), ]),
       n = 2e5, causal = causal)
}
workload("susie_rss, 2,400 variants, LD from 500 others; effects found less false sets", "susieR 0.16",
         locus_with_panel(500, 2400), susie_rss(z, R, n), susie_rss(z, R, n, R_finite = 500, R_mismatch = "eb"),
         with(as.list(susie_score(result, causal)), found - false))
workload("kriging_rss, 1,600 variants; mean squared difference", "susieR", locus_with_panel(700, 1600),
         kriging_rss(z, R, n), answer = mean(result$conditional_dist$z_std_diff^2))
workload("mvsusie_rss, 1,200 variants x 10 traits; sets", "mvsusieR", locus(1000, 1200, 10),
         mvsusie_rss(z, R, n, prior_variance = create_mixture_prior(R = 10), residual_variance = diag(10)),
         answer = length(result$sets$cs))

three_groups <- function(rows, features) {
  list(x = noise(rows, features) + 2.5 * outer(seq_len(rows) %% 3, seq_len(features) %% 8, "=="))
}
clusters <- function(result) sum(result$p_norm[, 1] < fwer_cutoff(result, 0.001)) + 1
workload("shc, 300 x 60, every node; clusters", "sigclust2", three_groups(300, 60), shc(x), answer = clusters(result))
workload("shc, 90 x 3,000, FWER", "sigclust2", three_groups(90, 3000), shc(x, alpha = 0.05), answer = clusters(result))
workload("shc, 120 x 400, Manhattan", "sigclust2", three_groups(120, 400),
         shc(x, metric = "manhattan", linkage = "average"), answer = clusters(result))

# Effects in all conditions, in half of them, or in none.
tissues <- function(tests, conditions) {
  patterns <- rbind(1, seq_len(conditions) <= conditions / 2, 0)
  list(z = rnorm(tests, 0, 3) * patterns[sample(3, tests, TRUE, c(1, 1, 4)), ] + noise(tests, conditions))
}
mash_steps <- function(z) {
  data <- mash_set_data(z, V = diag(ncol(z)))
  strong <- which(apply(abs(z), 1, max) > 4)
  mash(data, c(cov_ed(data, cov_pca(data, 3, strong), strong), cov_canonical(data)), verbose = FALSE)
}
workload("mash, 3,000 tests x 12, with covariances; log likelihood", "mashr", tissues(3000, 12), mash_steps(z),
         answer = round(result$loglik))
unequal_errors <- function(tests, conditions) {
  se <- matrix(runif(tests * conditions, 0.5, 2), tests)
  list(beta = tissues(tests, conditions)$z * se, se = se)
}
mash_canonical <- function(beta, se) {
  data <- mash_set_data(beta, se, V = diag(ncol(beta)))
  mash(data, cov_canonical(data), verbose = FALSE)
}
workload("mash, 4,000 x 20, unequal errors", "mashr", unequal_errors(4000, 20), mash_canonical(beta, se),
         answer = round(result$loglik))

factors <- function(rows, columns, count) {
  sparse <- noise(columns, count) * (runif(columns * count) < 0.5)
  list(Y = tcrossprod(noise(rows, count), sparse) + noise(rows, columns))
}
sparse_factors <- function(rows, columns) {
  side <- function(size) Matrix::rsparsematrix(size, 3, 0.05, rand.x = function(count) 1 + runif(count))
  list(Y = Matrix::tcrossprod(side(rows), side(columns)) + Matrix::rsparsematrix(rows, columns, 0.005))
}
workload("flash, 1,500 x 400, 6 factors, backfit; ELBO", "flashier", factors(1500, 400, 6),
         flash(Y, backfit = TRUE, verbose = 0), answer = round(result$elbo))
workload("flash, 800 x 350, 4 factors, a quarter missing", "flashier",
         list(Y = replace(factors(800, 350, 4)$Y, sample(800 * 350, 7e4), NA)), flash(Y, backfit = TRUE, verbose = 0),
         answer = round(result$elbo))
workload("flash, sparse, 10,000 x 4,000", "flashier", sparse_factors(10000, 4000),
         flash(Y, greedy_Kmax = 3, verbose = 0), answer = round(result$elbo))
workload("ebnm, 100,000 observations; log likelihood", "ebnm", list(x = rnorm(1e5, 0, 1 + 2 * (runif(1e5) < 0.2))),
         ebnm_point_normal(x, 1), answer = round(c(result$log_likelihood)))

# One block of LD, repeated. Each side's LD is loaded before it is timed.
polygenic_trait <- function(blocks, size = 400, n = 2e5, h2 = 0.03) {
  X <- susie_unit_columns(mosaic_genotypes(2000, size))
  R <- crossprod(X)
  effects <- noise(size, blocks) * (runif(size * blocks) < 0.02)
  effects <- effects * sqrt(h2 / sum(effects * R %*% effects))
  beta <- R %*% effects + crossprod(X, noise(2000, blocks)) / sqrt(n)
  table <- data.frame(variant_table(size * blocks), beta = c(beta), standard_error = 1 / sqrt(n), n = n)
  ld <- if (exists("as_ld")) {
    as_ld(rep(list(R), blocks), table[1:5])
  } else if (exists("snp_ldpred2_auto")) {
    bigsparser::as_SFBM(methods::as(Matrix::bdiag(rep(list(R), blocks)), "generalMatrix"), compact = TRUE)
  }
  predicted <- function(weights) {
    fitted <- R %*% matrix(weights, size)
    round(sum(effects * fitted)^2 / sum(weights * fitted) / h2, 3)
  }
  list(table = table, ld = ld, block = R, h2 = h2, predicted = predicted)
}
ldpred2_auto <- function(table, ld, h2) {
  effects <- data.frame(beta = table$beta, beta_se = table$standard_error, n_eff = table$n)
  chains <- bigsnpr::snp_ldpred2_auto(ld, effects, h2, vec_p_init = 10^(-4:-1), allow_jump_sign = FALSE,
                                      shrink_corr = 0.95, use_MLE = FALSE, ncores = 2)
  rowMeans(sapply(chains, `[[`, "beta_est"))
}
workload("viprs, 40,000 variants, beside LDpred2-auto with 4 chains; share of heritability predicted", "bigsnpr",
         polygenic_trait(100), viprs(table, ld)$effect, ldpred2_auto(table, ld, h2), predicted(result))
python_viprs <- function(table, block, program) {
  dir.create(folder <- tempfile())
  writeBin(c(block), file.path(folder, "block"))
  names(table) <- c("SNP", "CHR", "POS", "A1", "A2", "BETA", "SE", "N")
  data.table::fwrite(table, file.path(folder, "sumstats.tsv"), sep = "\t")
  stopifnot(system2(Sys.getenv("PEER_PYTHON", "python3"), shQuote(c(program, folder))) == 0)
  found <- readBin(file.path(folder, "result"), "double", nrow(table) + 1)
  structure(found[-1], seconds = found[1])
}
workload("viprs, 80,000 variants, beside the Python package's fit alone", "viprs", polygenic_trait(200, h2 = 0.06),
         viprs(table, ld)$effect, python_viprs(table, block, file.path(here, "fit_viprs.py")), predicted(result))

gwas_file <- function(size) {
  table <- data.frame(variant_table(size), beta = round(rnorm(size, 0, 0.02), 5), standard_error = 0.0123)
  data.table::fwrite(table, path <- tempfile(fileext = ".tsv.gz"), sep = "\t")
  list(path = path, reference = table[sort(sample(size, size / 2)), 1:5])
}
bigsnpr_match <- function(path, reference) {
  named <- function(x) stats::setNames(x, replace(names(x), 1:5, c("rsid", "chr", "pos", "a1", "a0")))
  table <- data.table::fread(cmd = paste("gzip -dc", path), colClasses = list(character = 2), data.table = FALSE)
  bigsnpr::snp_match(named(table), named(reference))
}
workload("read_sumstats and harmonize, 600,000 rows; rows kept", "bigsnpr", gwas_file(6e5),
         harmonize(read_sumstats(path), reference), bigsnpr_match(path, reference), nrow(result))
workload("read_sumstats, eight regions of an indexed file", "tabix", genes_beside_gwas(40, 25, 1200L),
         read_sumstats(path, region = loci[5 * 1:8, ]),
         data.table::rbindlist(Map(tabix_rows, loci$start[5 * 1:8], loci$end[5 * 1:8], path, list(header))),
         nrow(result))

# 500 variants, repeated.
panel_files <- function(people, variants) {
  table <- data.frame(variant_table(variants), beta = round(rnorm(variants), 3))
  prefix <- write_panel(rep(bed_bytes(mosaic_genotypes(people, 500)), variants / 500), table, people)
  writeLines(paste(table$rsid, "A", table$beta), paste0(prefix, ".weights"))
  list(prefix = prefix, weights = table)
}
plink2 <- function(prefix, ...) {
  input <- if (file.exists(paste0(prefix, ".pgen"))) "--pfile" else "--bfile"
  stopifnot(system2("plink2", c(input, prefix, ..., "--threads 2 --memory 4000 --out", prefix), FALSE) == 0)
}
pgen_files <- function(people, variants) {
  files <- panel_files(people, variants)
  plink2(files$prefix, "--make-pgen")
  files
}
plink2_ld <- function(prefix, size) {
  plink2(prefix, "--r-unphased square bin ref-based")
  matrix(readBin(paste0(prefix, ".unphased.vcor1.bin"), "double", size^2), size)
}
plink2_scores <- function(prefix) {
  plink2(prefix, "--score", paste0(prefix, ".weights"), "cols=+scoresums")
  data.table::fread(paste0(prefix, ".sscore"))$SCORE1_SUM
}
workload("ld_matrix, 4,000 variants x 10,000 people; sum of r squared", "plink2", panel_files(10000, 4000),
         as.matrix(ld_matrix(read_plink(prefix))), plink2_ld(prefix, 4000), round(sum(result^2)))
workload("ld_matrix, .pgen, 2,500 x 80,000", "plink2", pgen_files(80000, 2500),
         as.matrix(ld_matrix(read_genotypes(paste0(prefix, ".pgen")))), plink2_ld(prefix, 2500), round(sum(result^2)))
bigsnpr_window <- function(prefix, positions, kb) {
  bigsnpr::bed_cor(bigsnpr::bed(paste0(prefix, ".bed")), size = kb, infos.pos = positions, ncores = 2)
}
workload("ld_matrix, 500 kb windows, 5,000 x 12,000", "bigsnpr", panel_files(12000, 5000),
         ld_matrix(read_plink(prefix), window_kb = 500), bigsnpr_window(prefix, weights$base_pair_location, 500),
         round(sum(as.matrix(result)^2)))
workload("polygenic_score, 50,000 variants x 20,000 people; the scores' sd", "plink2", panel_files(20000, 50000),
         polygenic_score(read_plink(prefix), weights), plink2_scores(prefix), sd(result))
