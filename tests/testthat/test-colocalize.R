hypotheses <- paste0("PP.H", 0:4)

# The five posteriors, by enumerating every pair of causal variants.
enumerated <- function(x, y, prior_sd = c(0.15, 0.15), priors = c(1e-4, 1e-4, 1e-5)) {
  both <- merge(x, y, by = "rsid")
  factors <- function(beta, se, sd) stats::dnorm(beta, 0, sqrt(se^2 + sd^2)) / stats::dnorm(beta, 0, se)
  one <- factors(both$beta.x, both$standard_error.x, prior_sd[1])
  two <- factors(both$beta.y, both$standard_error.y, prior_sd[2])
  pairs <- outer(one, two)
  distinct <- sum(pairs[row(pairs) != col(pairs)])
  proportions(c(1, priors[1] * sum(one), priors[2] * sum(two), prod(priors[1:2]) * distinct,
                priors[3] * sum(one * two)))
}
posterior_of <- function(found, gene) unlist(found[found$trait_2 == gene, hypotheses], use.names = FALSE)

test_that("each pair has the enumerated posteriors on its own variants, whatever the alleles and the order", {
  withr::local_seed(1)
  for (case in 1:10) {
    gwas <- chain_study(100, stats::runif(1, 0, 8))[sort(sample(200, 170)), ]
    genes <- lapply(c(a = "a", b = "b", c = "c"), function(gene) {
      study <- chain_study(sample(c(100, 105, 30), 1), stats::runif(1, -8, 8), 500, trait = gene)
      study[sample(200, sample(50:200, 1)), ]
    })
    priors <- 10^-stats::runif(3, 3, 6)
    stacked <- do.call(rbind, genes)
    turned <- stats::runif(nrow(stacked)) < 0.5
    stacked[turned, c("effect_allele", "other_allele", "beta")] <- list("G", "A", -stacked$beta[turned])
    found <- colocalize_quietly(gwas, stacked, "1", p1 = priors[1], p2 = priors[2], p12 = priors[3])
    for (gene in names(genes)) {
      expect_equal(posterior_of(found, gene), enumerated(gwas, genes[[gene]], priors = priors))
      row <- found[found$trait_2 == gene, ]
      expect_identical(row$n_variants, sum(genes[[gene]]$rsid %in% gwas$rsid))
      expect_equal(row$ratio, with(merge(gwas, genes[[gene]], by = "rsid"), (beta.x / beta.y)[rsid == row$candidate]))
    }
  }
})

test_that("the prior follows a stated or estimated standard deviation, and log odds", {
  withr::local_seed(2)
  gwas <- chain_study(100, 5)
  gene <- chain_study(100, 4, 500, trait = "a", effect_allele_frequency = 0.5)
  scaled <- transform(gene, beta = 30 * beta, standard_error = 30 * standard_error)
  posterior <- function(...) posterior_of(colocalize_quietly(gwas, ..., loci = "1"), "a")
  expect_equal(posterior(scaled), enumerated(gwas, gene))
  expect_equal(posterior(scaled, sdY = c(a = 60)), enumerated(gwas, gene, c(0.15, 0.3)))
  expect_equal(posterior(gene, binary.outcomes = c(TRUE, FALSE)), enumerated(gwas, gene, c(0.2, 0.15)))
  expect_warning(posterior(gene, sdY = c(b = 2)), "\"b\"")
})

test_that("the summary ranks genes, and tells distinct variants from no eQTL", {
  withr::local_seed(3)
  genes <- rbind(chain_study(trait = "silent"), chain_study(30, 9, trait = "apart"),
                 chain_study(100, -9, trait = "same"), chain_study(100, 9, trait = "holed")[-100, ])
  found <- colocalize_quietly(chain_study(100, 12), genes)
  ranked <- summary(found)
  expect_identical(ranked$rank, 1:4)
  expect_identical(ranked$trait_2[c(1, 4)], c("same", "apart"))
  expect_identical(ranked$verdict[match(c("same", "silent", "apart"), ranked$trait_2)],
                   c("shared", "first only", "distinct"))
  expect_identical(ranked$trait_2[ranked$lead_missing], "holed")
  expect_identical(subset(credible_sets(found), trait == "x, same")$lead, "rs100")
  expect_identical(ggplot2::layer_data(plot(found), 2)$y, found$PP.H4)
})

test_that("with LD, a shared signal is found behind private ones, and a gene without a set keeps its row", {
  withr::local_seed(4)
  gwas <- chain_study(c(30, 100), c(18, 9), 1e5)
  genes <- rbind(chain_study(c(170, 100), c(12, 8), 2000, trait = "two"), chain_study(trait = "silent"))
  expect_lt(max(colocalize_quietly(gwas, genes)$PP.H4), 0.1)
  found <- colocalize_quietly(gwas, genes, reference = chain_reference())
  expect_identical(found$candidate[found$PP.H4 > 0.8], "rs100")
  expect_identical(c(table(found$trait_2)), c(silent = 1L, two = 4L))
  expect_identical(found$cs_2[found$trait_2 == "silent"], NA_integer_)
  expect_thread_independent(as.data.frame(colocalize_quietly(gwas, genes, reference = chain_reference())))
})

test_that("an indexed file gives the table of the whole file, also on workers and from a checkpoint", {
  path <- testthat::test_path("fixtures", "sumstats", "tbi.tsv.gz")
  gwas <- some_effects(some_variants(1000 * 1:3000, chromosome = "2"), beta = 9 * (1:3000 %in% c(300, 2500)))[-1]
  found <- colocalize_quietly(gwas, path)
  expect_identical(nrow(found), 4L)
  expect_equal(as.data.frame(found), as.data.frame(colocalize_quietly(gwas, some_pairs())))
  folder <- withr::local_tempdir()
  for (run in 1:2) expect_identical(colocalize_quietly(gwas, path, checkpoint = folder), found)
  expect_warning(colocalize_quietly(transform(gwas, chromosome = "5"), list(liver = path)), "\"liver\"")
  skip_on_cran()
  skip_on_os("windows")
  workers <- BiocParallel::MulticoreParam(2, manager.hostname = "127.0.0.1")
  expect_identical(colocalize_quietly(gwas, path, BPPARAM = workers), found)
})

test_that("indexed files of different genome builds are matched by id, or fail their loci", {
  paths <- testthat::test_path("fixtures", "sumstats", c("moved.tsv.gz", "tbi.tsv.gz"))
  # The ids of the second file repeat, so it can only come first.
  by_id <- function(x, y) {
    expect_warning(found <- colocalize_quietly(list(genes = x), list(gwas = y), loci = "1:1-3000000"), "builds differ")
    as.data.frame(found)
  }
  tables <- lapply(paths, function(path) quietly(read_sumstats(path)))
  expected <- by_id(tables[[2]], tables[[1]])
  expect_identical(by_id(paths[2], paths[1]), expected)
  # The table's middle variant is on a chromosome that the file lacks.
  expect_identical(by_id(tables[[2]], paths[1]), expected)
  late <- transform(some_pairs()[some_pairs()$trait == "7", ], position = position + 500L * (position > 2.5e6))
  expect_warning(colocalize_quietly(list(gwas = late), paths[2], loci = c("1:1-100000", "1:2,600,000-2,700,000")),
                 "1 of 2 loci failed.*builds differ")
})

test_that("mistakes are refused by name", {
  study <- withr::with_seed(6, chain_study(100, 9))
  expect_refusal(colocalize(study), "`y`")
  expect_refusal(colocalize(study, study, p12 = 2), "p12")
  expect_refusal(colocalize(study, study, L = 3), "\"L\"", "reference")
  expect_refusal(colocalize(study, study, sdY = 1:3), "sdY")
  expect_refusal(colocalize(list(a = study), list(a = study)), "\"a\"")
})

test_that("fits are compared as their summary statistics are, and need only `lbf_variable` and `sets`", {
  withr::local_seed(4)
  studies <- list(x = chain_study(c(30, 100), c(18, 9), 1e5), y = chain_study(c(170, 100), c(12, 8), 2000))
  fits <- lapply(studies, function(study) {
    fit <- quietly(susie_rss(stats::setNames(study$beta / study$standard_error, study$rsid), chain_reference(),
                             study$n[1]))
    structure(fit[c("lbf_variable", "sets")], class = "susie")
  })
  found <- colocalize(fits$x, fits["y"])
  expect_identical(found$candidate[found$PP.H4 > 0.8], "rs100")
  scanned <- colocalize_quietly(studies$x, studies$y, "1", chain_reference())
  expect_equal(found, as.data.frame(scanned)[names(found)], tolerance = 1e-4)
  expect_identical(hyprcoloc_susie(fits)$results$candidate_snp, "rs100")
  fits$y$sets <- list()
  expect_identical(colocalize(fits$x, fits$y), found[0, ])
  expect_refusal(colocalize(fits$x, studies$y), "both")
})

test_that("some rows of a result give the credible sets of their own loci", {
  withr::local_seed(3)
  twice <- function(...) rbind(chain_study(100, ...), transform(chain_study(100, ...), chromosome = "2"))
  found <- quietly(colocalize(twice(12), twice(9), loci = c("1", "2")))
  expect_identical(credible_sets(found)$chromosome, rep(c("1", "2"), each = 3))
  expect_identical(credible_sets(found[2:1, ]), credible_sets(found))
  expect_identical(credible_sets(found[2, ])$chromosome, rep("2", 3))
  expect_identical(nrow(credible_sets(found[0, ])), 0L)
})
