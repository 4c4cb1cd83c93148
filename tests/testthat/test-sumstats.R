test_that("each format gives its own effect allele, frequency and size", {
  # The effect allele is always T, with frequency 0.2, beta 0.5, standard error 0.25 and 100 people.
  files <- list(
    "gwas-vcf" = c("#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT y",
                   "1 7 rs1 C T . . AF=0.9 SE:ES:AF:SS 0.25:0.5:0.2:100"),
    plink2 = c("#CHROM POS ID REF ALT A1 A1_FREQ OBS_CT BETA T_STAT", "1 7 rs1 T C T 0.2 100 0.5 2"),
    regenie = c("CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N BETA SE LOG10P", "1 7 rs1 C T 0.2 100 0.5 0.25 1.342"),
    "bolt-lmm" = c("SNP CHR BP GENPOS ALLELE1 ALLELE0 A1FREQ BETA SE N", "rs1 1 7 0.3 T C 0.2 0.5 0.25 100"),
    saige = c("CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE N_case N_ctrl", "1 7 rs1 C T 0.2 0.5 0.25 40 60"),
    metal = c("MarkerName Allele1 Allele2 Freq1 Effect StdErr log(P) Direction Weight",
              "1:7 t c 0.2 0.5 0.25 -1.342 ++ 100"),
    fastgwa = c("CHR SNP POS A1 A2 N AF1 BETA SE", "1 rs1 7 T C 100 0.2 0.5 0.25"),
    gemma = c("chr rs ps n_obs allele1 allele0 af beta se p_wald", "1 rs1 7 100 T C 0.2 0.5 0.25 0.0455"),
    plink1 = c("CHR SNP BP A1 A2 EAF NMISS BETA STAT", "1 rs1 7 T C 0.2 100 0.5 2"),
    finngen = c("#chrom pos ref alt rsids beta sebeta af_alt n", "1 7 C T rs1 0.5 0.25 0.2 100"),
    "eqtl-catalogue" = c("molecular_trait_id chromosome position ref alt beta se ac an", "g 1 7 C T 0.5 0.25 40 200"),
    gtex = c("variant_id gene_id af slope slope_se n", "chr1_7_C_T_b38 g 0.2 0.5 0.25 100"),
    generic = c("chr bp EA NEA EAF b se sample_size", "chr1 7 T C 0.2 0.5 0.25 100")
  )
  expected <- list(chromosome = "1", base_pair_location = 7L, effect_allele = "T", other_allele = "C", beta = 0.5,
                   standard_error = 0.25, p_value = 0.0455, effect_allele_frequency = 0.2, n = 100,
                   neg_log_10_p_value = 1.342)
  for (format in names(files)) {
    x <- read_lines_as_sumstats(files[[format]])
    expect_identical(attr(x, "format"), format)
    expect_equal(c(x)[2:11], expected, tolerance = 1e-3, label = format)
    expect_identical(expect_silent(read_sumstats(x)), x)
  }
  ldsc <- read_lines_as_sumstats(c("SNP A1 A2 Z N FRQ", "rs1 T C -3 91 0.1"))
  expect_equal(unlist(ldsc[c(6, 7, 9)], use.names = FALSE), c(-0.3, 0.1, NA))
})

clean <- c("SNP,CHR,POS,EA,OA,BETA,SE", sprintf("rs%d,23,%d,A,G,%g,0.5", 1:6, 1:6 * 100000L, 1:6 / 8))

test_that("a file as people save it reads as the clean one", {
  expected <- read_lines_as_sumstats(clean)
  expect_identical(expected[6, 1:6],
                   data.frame(some_variants(6e5, chromosome = "X", rsid = "rs6"), beta = 0.75, row.names = 6L))
  for (lines in list(chartr(",", ";", clean), gsub(",", "   ", clean), paste0(clean, "\r"), tolower(clean),
                     c("\xef\xbb\xbf# release 3", clean), c("Height in adults", "", clean), append(clean, "", 3),
                     append(c(clean, ",,,,,,"), ",,,,,,", 4), paste0(clean, ","))) {
    expect_identical(read_lines_as_sumstats(lines), expected)
  }
  expect_identical(read_lines_as_sumstats(chartr(",.", ";,", clean), dec = ",", ending = ".txt.gz"), expected)
  expect_identical(quietly(read_sumstats(c(text_file(clean[1:3]), text_file(clean[-(2:3)], ".gz")))), expected)
})

test_that("a damaged or unclear file is refused with its cause", {
  long <- c(clean, rep(clean[-1], 50))
  expect_refusal(read_lines_as_sumstats(append(long, "rs0,1", 200)), "line")
  expect_refusal(read_lines_as_sumstats(c(long, "rs0,1,5,A")), "line")
  expect_refusal(read_lines_as_sumstats(c(clean[1], paste0(clean[-1], ","))), "line")
  expect_refusal(read_lines_as_sumstats(c(clean, clean)), "\"POS\"", "repeated header")
  expect_refusal(read_lines_as_sumstats(clean[1]), "no rows")
  expect_refusal(read_lines_as_sumstats(clean[-1]), "skip")
  expect_refusal(read_lines_as_sumstats(sub("EA,OA", "Ref,Alt", clean)), "effect allele", "\"Ref\"", "\"Alt\"")
  expect_refusal(read_lines_as_sumstats(clean, columns = c(size = "N")), "size")
  expect_refusal(read_lines_as_sumstats(clean, cmd = "date"), "no other input")
  expect_refusal(read_sumstats("echo SNP"), "no such file")
  cut <- text_file(long, ".gz")
  writeBin(readBin(cut, "raw", file.size(cut) - 9), cut)
  before <- list.files(tempdir())
  expect_refusal(read_sumstats(cut), basename(cut), "gzip")
  expect_identical(list.files(tempdir()), before)
})

test_that("a failed read does not spoil the next", {
  expect_refusal(read_sumstats(example_file("panel.bed")), "panel.bed")
  expect_identical(nrow(expect_silent(read_lines_as_sumstats(clean))), 6L)
})

test_that("naming the other member of a pair reverses the frequency but not beta", {
  x <- read_lines_as_sumstats(c("CHR SNP POS A1 A2 AF1 BETA SE", "1 rs1 7 T C 0.2 0.5 1"),
                              columns = c(effect_allele = "a2"))
  expect_equal(c(x)[c(4:6, 9)],
               list(effect_allele = "C", other_allele = "T", beta = 0.5, effect_allele_frequency = 0.8))
})

test_that("tiny p-values keep their size, and impossible ones are dropped for good", {
  lines <- c("SNP EA OA OR P", "rs1 A G 2 5e-2000", "rs2 A G 0.5 0.05", "rs3 A G 2 7")
  expect_warning(x <- read_lines_as_sumstats(lines), "p-value")
  expect_equal(x$neg_log_10_p_value, c(2000 - log10(5), -log10(0.05), NA))
  expect_equal(x$beta[2] / x$standard_error[2], stats::qnorm(0.025))
  expect_identical(read_sumstats(x), x)
})

test_that("an empty beta column gives way to odds ratios, and nan is missing", {
  x <- read_lines_as_sumstats(c("SNP EA OA BETA OR SE", "rs1 A G NA 2 0.1", "", "nan A NaN NA nan 0.1"))
  expect_identical(c(x)[c(1, 5, 6)], list(rsid = c("rs1", NA), other_allele = c("G", NA), beta = c(log(2), NA)))
})

test_that("each sample of a VCF is a trait", {
  lines <- c("##fileformat=VCFv4.2", gsub(" ", "\t", c("#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT beta tg",
                                                       "1 7 . C T . . . ES:SE 1:2 3:4",
                                                       "1 8 a,b C T . . . SE:ES 5:6 .")))
  x <- read_lines_as_sumstats(lines, ending = ".vcf.gz")
  expect_identical(c(x)[c("rsid", "beta", "trait")],
                   list(rsid = c(NA, "a", NA, "a"), beta = c(1, 6, 3, NA), trait = rep(c("beta", "tg"), each = 2)))
})

test_that("a SummarizedExperiment is read trait after trait", {
  skip_if_not_installed("SummarizedExperiment")
  ranges <- GenomicRanges::GRanges(c(rs1 = "chr2:5", rs2 = "chr2:9"), ea = "a", oa = "c")
  beta <- matrix(1:4, 2, dimnames = list(names(ranges), c("x", "y")))
  x <- read_sumstats(SummarizedExperiment::SummarizedExperiment(
    list(beta = beta, se = beta), rowRanges = ranges, colData = data.frame(n = c(10, 20), row.names = c("x", "y"))
  ))
  expect_identical(x[1:5], some_variants(c(5, 9, 5, 9), "A", "C", "2", c("rs1", "rs2")))
  expect_identical(c(x)[c("beta", "n", "trait")],
                   list(beta = c(1, 2, 3, 4), n = c(10, 10, 20, 20), trait = c("x", "x", "y", "y")))
})

test_that("a table's padding goes, and a matrix column is refused", {
  table <- some_effects(some_variants(1:2, effect = "a ", other = " G", chromosome = " chr1", rsid = c("rs1 ", "rs2")))
  expect_identical(read_sumstats(table), read_sumstats(some_effects(some_variants(1:2))))
  table$beta <- matrix(1:4, 2)
  expect_refusal(read_sumstats(table), "\"beta\"", "one value for each row")
})

test_that("trait codes that look like numbers stay as they are written", {
  lines <- c("rsid ea oa beta se phecode", "rs1 A G 1 1 250.1", "rs1 A G 2 1 250.10", "rs1 A G 3 1 008")
  expect_identical(read_lines_as_sumstats(lines, columns = c(trait = "phecode"))$trait, c("250.1", "250.10", "008"))
  expect_identical(read_lines_as_sumstats(sub("phecode", "Trait", lines))$trait, c("250.1", "250.10", "008"))
})
