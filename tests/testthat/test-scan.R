example <- scan_example()
studies <- example$studies
panel <- example$panel
loci <- example$loci

test_that("loci are joined up to a width, and parted between their leads beyond it", {
  hits <- data.frame(rsid = letters[1:5], chromosome = c(10, 2, 2, 2, 2), base_pair_location = c(2, 2, 3.5, 5, 9) * 1e5,
                     effect_allele = "A", beta = c(7, 9, 50, 60, 1), standard_error = 1)
  found <- find_loci(hits, flank_kb = 100, max_kb = 400)
  expect_identical(found$locus, c("2:100000-425000", "2:425001-600000", "10:100000-300000"))
  expect_identical(found$lead, c("c", "d", "a"))
  expect_identical(find_loci(list(a = hits, b = hits), flank_kb = 100)$n_significant, c(6L, 2L))
  expect_identical(nrow(find_loci(hits[5, ])), 0L)
  expect_refusal(find_loci(hits[-(2:3)]), "harmonize")
})

test_that("a scan finds the simulated shared variants, and each row is that of the method on its own", {
  found <- scan_quietly(studies, "hyprcoloc_susie", reference = panel)
  expect_setequal(found$traits, c("ldl, heart, liver:GENE1", "ldl, heart, liver:GENE3"))

  effects <- suppressMessages(effect_matrices(studies[1:2], panel, loci[1, ]))
  direct <- hyprcoloc(effects$beta, effects$se, trait.names = names(studies)[1:2], snp.id = rownames(effects$beta),
                      binary.outcomes = 0:1)
  scanned <- scan_quietly(studies[1:2], "hyprcoloc", loci[1, ], panel, binary.outcomes = c(heart = 1, ldl = 0))
  expect_equal(as.data.frame(scanned)[2:7], direct$results[1:6])

  effects <- suppressMessages(effect_matrices(studies[1], panel, loci[3, ]))
  fit <- quietly(susie_rss(c(effects$beta / effects$se), ld_matrix(panel, effects$variants), effects$n, L = 3))
  scanned <- scan_quietly(studies[1], "susie", loci[3, ], panel, L = 3)
  expect_equal(scanned$pip, unname(fit$pip[unlist(fit$sets$cs)]))
})

test_that("the reference may be an LD store, or in any order", {
  expected <- scan_quietly(studies, "susie", loci, panel)
  file <- write_ld(ld_matrix(panel, window_kb = 1000), withr::local_tempfile())
  expect_equal(scan_quietly(studies, "susie", loci, read_ld(file))$pip, expected$pip, tolerance = 1e-4)
  total <- function(effects) data.frame(total = sum(effects$beta, na.rm = TRUE))
  expect_equal(scan_quietly(studies[-2], total, loci, panel$variants[1200:1, ])$total,
               scan_quietly(studies[-2], total, loci, panel)$total)
})

test_that("a locus's LD warnings go into its status", {
  flipped <- studies$ldl
  in_first <- flipped$chromosome == 1 & flipped$base_pair_location < 2e6
  lead <- which.max(abs(flipped$beta / flipped$standard_error) * in_first)
  flipped$beta[lead] <- -flipped$beta[lead]
  status <- attr(expect_no_warning(scan_quietly(list(ldl = flipped), "susie", loci[1:2, ], panel)), "status")
  expect_match(status$message[1], paste0("^ldl: .*", flipped$rsid[lead]))
  expect_identical(status$message[2], NA_character_)
})

test_that("a bad locus fails alone", {
  method <- function(effects) {
    switch(match(effects$variants$rsid[1], panel$variants$rsid) %/% 200 + 1,
           data.frame(a = 1), stop("singular"), "text", data.frame(b = 1), NULL, data.frame(a = 2))
  }
  nowhere <- data.frame(chromosome = 3, start = 1, end = 2, locus = "g")
  expect_warning(found <- scan_quietly(studies, method, rbind(loci, nowhere), panel), "3 of 7 loci failed.*singular")
  expect_identical(found$a, c(1, 2))
  expect_identical(summary(found)$status, c("ok", "failed", "failed", "failed", "ok", "ok", "skipped"))
})

test_that("a scan without loci or findings keeps its columns", {
  for (method in c("susie", "hyprcoloc", "hyprcoloc_susie")) {
    types <- function(...) lapply(as.data.frame(scan_quietly(studies, method, ..., reference = panel)), class)
    expect_identical(types(loci[0, ]), types(loci))
  }
})

test_that("mistakes are refused before any work", {
  expect_refusal(scan_loci("absent.tsv", "susie"), "reference")
  expect_refusal(scan_loci("absent.tsv", "susie", reference = panel, coverge = 0.9), "coverge")
  expect_refusal(scan_loci("absent.tsv", "hyprcoloc", loci[c(1, 1), ]), "\"a\" twice")
  expect_refusal(scan_loci("absent.tsv", "hyprcoloc", BPPARAM = 4), "BPPARAM")
  expect_refusal(scan_loci("absent.tsv"), "method")
})

test_that("a scan plots, and becomes a GRanges", {
  clusters <- scan_quietly(studies, "hyprcoloc_susie", loci, panel)
  expect_identical(ggplot2::layer_data(plot(clusters), 2)$y, clusters$posterior_prob)

  skip_if_not_installed("GenomicRanges")
  expect_identical(GenomicRanges::start(as_granges(clusters)), clusters$base_pair_location)
  own <- scan_quietly(studies, function(effects) data.frame(count = 1), loci, panel)
  expect_identical(GenomicRanges::width(as_granges(own)), rep(1000001L, 6))
  sets <- scan_quietly(studies, "susie", loci, panel)[1:3, ]
  expect_identical(GenomicRanges::start(as_granges(sets)), sets$base_pair_location)
  expect_identical(as_granges(sets)$pip, sets$pip)
})

test_that("each study may have a reference of its own, with other variants and alleles", {
  turned <- ld_matrix(panel, transform(panel$variants[1:380, ], effect_allele = other_allele,
                                       other_allele = effect_allele))
  scan <- function(studies, reference) as.data.frame(quietly(scan_loci(studies, "susie", loci[1, ], reference)))
  apart <- scan(studies[1:2], stats::setNames(list(turned, panel), names(studies)[1:2]))
  first <- scan(studies[1], turned)
  second <- scan(studies[2], panel)
  expect_gt(min(nrow(first), nrow(second)), 0)
  expect_equal(apart$pip, c(first$pip, second$pip), tolerance = 1e-6)
  expect_equal(apart$z, c(first$z, -second$z))
  expect_refusal(scan(studies[1:2], list(other = panel)), "named after each study")
})

test_that("a study without a signal changes no cluster, whichever variants it lacks", {
  withr::local_seed(1)
  for (case in 1:5) {
    two <- list(a = chain_study(100, 12), b = chain_study(100, 9))
    third <- list(c = chain_study()[-c(98:102, sample(200, 30 * case)), ])
    for (method in c("hyprcoloc", "hyprcoloc_susie")) {
      scan <- function(studies) as.data.frame(scan_quietly(studies, method, "1", chain_reference()))
      expect_identical(scan(two)$n_variants, 200L)
      expect_equal(scan(c(third, two)), scan(two))
    }
  }
})

test_that("a cluster is judged on its members' variants, and the other traits are in the status", {
  withr::local_seed(2)
  studies <- list(a = chain_study(100, 12), b = chain_study(100, 9)[61:140, ], c = chain_study(20, 9)[1:50, ])
  found <- scan_quietly(studies, "hyprcoloc", "1")
  expect_identical(as.list(found[c("traits", "candidate_snp", "n_variants", "effect_allele")]),
                   list(traits = "a, b", candidate_snp = "rs100", n_variants = 80L, effect_allele = "A"))
  expect_identical(summary(found)$unclustered, "c")
})

test_that("prior weights may be named for the whole genome", {
  weights <- withr::with_seed(3, stats::setNames(stats::rexp(1200), panel$variants$rsid))
  effects <- quietly(effect_matrices(studies[1], panel, loci[3, ]))
  fit <- quietly(susie_rss(c(effects$beta / effects$se), ld_matrix(panel, effects$variants), effects$n,
                           prior_weights = unname(weights[effects$variants$rsid])))
  scanned <- scan_quietly(studies[1], "susie", loci[3, ], panel, prior_weights = rev(weights))
  expect_equal(scanned$pip, unname(fit$pip[unlist(fit$sets$cs)]), tolerance = 1e-12)
  expect_refusal(scan_quietly(studies[1], "susie", loci, panel, prior_weights = c(other = 1)), "\"other\"")
})

test_that("a checkpoint covers what a function captures, and `RNGseed` fixes its draws", {
  folder <- withr::local_tempdir()
  giving <- function(value) function(effects) data.frame(value)
  scan <- function(method, ...) scan_quietly(studies[1], method, loci[1, ], ...)$value
  expect_identical(c(scan(giving(1), checkpoint = folder), scan(giving(2), checkpoint = folder)), c(1, 2))
  draw <- function(seed) {
    scan(function(effects) data.frame(value = stats::runif(1)), BPPARAM = BiocParallel::SerialParam(RNGseed = seed))
  }
  expect_identical(duplicated(c(draw(1), draw(2), draw(1))), c(FALSE, FALSE, TRUE))
})

test_that("a locus need not have every trait of `trait.subset`, but the scan must", {
  studies <- example$studies
  studies$few <- studies$ldl[studies$ldl$chromosome == "2", ]
  scan <- function(subset) scan_quietly(studies, "hyprcoloc", example$loci, example$panel, trait.subset = subset)
  found <- scan(c("ldl", "heart", "few"))
  expect_true(all(attr(found, "status")$status == "ok"))
  expect_identical(found$traits[found$chromosome == "1"], subset(scan(c("ldl", "heart")), chromosome == "1")$traits)
  expect_refusal(scan(c("ldl", "haert")), "trait.subset", "haert")
})
