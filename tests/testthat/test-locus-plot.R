panel <- read_genotypes(example_file("panel.bed"))
studies <- list(ldl = example_file("ldl.fastGWA.gz"), liver = example_file("liver.tsv.gz"))
found <- colocalize_quietly(studies[1], studies[2], reference = panel)

# The tables of a figure's layers of one kind, once it has been drawn.
drawn <- function(figure, geom) {
  withr::local_pdf(NULL)
  expect_no_warning(ggplot2::ggplotGrob(figure))
  layers <- Filter(function(layer) inherits(layer$geom, geom), figure$layers)
  data.table::rbindlist(lapply(layers, `[[`, "data"), fill = TRUE)
}

test_that("each panel has its file's p-values, coloured by LD with the labelled candidate", {
  figure <- plot_locus(found, "GENE3", genes = example_file("genes.gtf"))
  points <- drawn(figure, "GeomPoint")
  for (i in 1:2) {
    own <- points[points$panel == i, ]
    file <- quietly(read_sumstats(studies[[i]]))
    expect_identical(nrow(own), 200L)
    expect_equal(own$y, file$neg_log_10_p_value[match(own$label, file$rsid)])
    expect_equal(own$r2, unname(as.matrix(ld_matrix(panel, own$label))[own$label, "rs1560"]^2), tolerance = 1e-6)
  }
  text <- drawn(figure, "GeomText")
  expect_identical(setdiff(c("ldl", "liver: GENE3", "rs1560", "GENE3A"), c(text$label, text$name)), character())
  ggplot2::ggsave(path <- withr::local_tempfile(fileext = ".pdf"), figure, width = 7.2, height = 5)
  expect_gt(file.size(path), 5000)
})

test_that("scans, fits and clusters are drawn too", {
  expect_true("rs1560" %in% drawn(plot_locus(subset(found, trait_2 == "liver:GENE3")), "GeomText")$id)
  scan <- scan_quietly(studies, "hyprcoloc_susie", reference = panel)
  expect_true(scan$candidate_snp[1] %in% drawn(plot_locus(scan, 1), "GeomText")$label)
  expect_true("LDL" %in% drawn(plot_locus(scan, 1, traits = c(LDL = "ldl")), "GeomText")$label)
  effects <- quietly(effect_matrices(studies, panel, "1:1-2000000"))
  expect_true("rs1100" %in% drawn(plot_locus(hyprcoloc(effects), sumstats = effects), "GeomText")$label)
  z <- effects$beta[, 1] / effects$se[, 1]
  fit <- suppressMessages(susie_rss(z, ld_matrix(panel, effects$variants), effects$n[[1]]))
  points <- drawn(plot_locus(fit, reference = panel), "GeomPoint")
  expect_equal(max(points$y[points$panel == "posterior"]), max(fit$pip))
})

test_that("genes may be a GRanges, which names the traits", {
  skip_if_not_installed("GenomicRanges")
  genes <- GenomicRanges::GRanges("chr1:1100000-1200000:+", gene_id = "GENE1", gene_name = "SORT1")
  expect_true("liver: SORT1" %in% drawn(plot_locus(found, "SORT1", genes = genes), "GeomText")$label)
})

test_that("a scan saved by 0.1.0 prints and plots", {
  old <- readRDS(testthat::test_path("fixtures", "scan-0.1.0.rds"))
  expect_output(print(old), "rs1100")
  expect_identical(summary(old)$rows, 1L)
  expect_identical(credible_sets(old)$lead, c("rs1100", "rs1100"))
  expect_identical(ggplot2::layer_data(plot(old), 2)$y, old$posterior_prob)
  expect_true("rs1100" %in% drawn(plot_locus(old, 1, studies, panel), "GeomText")$label)
  expect_refusal(plot_locus(old), "sumstats")
})

test_that("mistakes are refused by name", {
  expect_refusal(plot_locus(found, "GENE9"), "\"GENE9\"", "genes")
  expect_refusal(plot_locus(found, traits = "heart"), "heart")
  expect_refusal(plot_locus(found, genes = studies$ldl), "GTF")
  expect_refusal(plot_locus(1:3), "`x`")
})

test_that("a variant is labelled with any study's id", {
  unnamed <- withr::with_seed(1, colocalize_quietly(chain_study(100, 12)[-1], chain_study(100, 12)))
  expect_identical(unique(stats::na.omit(drawn(plot_locus(unnamed), "GeomText")$id)), "rs100")
})

test_that("numbered clusters are found in `sumstats` by the matrices' names", {
  three <- c(studies[1], heart = example_file("heart.tsv.gz"), tg = example_file("triglycerides.vcf.gz"))
  effects <- quietly(effect_matrices(three, panel, "1:1-2000000"))
  wider <- quietly(effect_matrices(rev(three), panel, "1:1-2000000", missing = "keep"))
  figure <- plot_locus(hyprcoloc(effects$beta, effects$se), sumstats = wider)
  expect_setequal(drawn(figure, "GeomText")$label, c("ldl", "heart", "rs1100"))
  bare <- hyprcoloc(unname(effects$beta), unname(effects$se), snpscores = TRUE)
  expect_setequal(drawn(plot_locus(bare, sumstats = effects), "GeomText")$label, c("ldl", "heart", "rs1100"))
  expect_refusal(plot_locus(bare, sumstats = wider), "sumstats")
})

test_that("a result's own positions serve, and a fit needs no credible set", {
  effects <- quietly(effect_matrices(studies, panel, "1:1-2000000"))
  expect_match(plot_locus(hyprcoloc(effects, snpscores = TRUE))$labels$x, "chromosome 1")
  fit <- suppressMessages(susie_rss(0 * effects$beta[, 1], ld_matrix(panel, effects$variants), 20000))
  expect_length(fit$sets$cs, 0)
  expect_match(plot_locus(fit)$labels$x, "chromosome 1")
  expect_identical(sum(drawn(plot_locus(fit), "GeomPoint")$panel == "posterior"), 200L)
})
