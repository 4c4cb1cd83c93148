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
    "regenie-no-split" = c("CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA.Y1 SE.Y1 LOG10P.Y1",
                           "1 7 rs1 C T 0.2 100 ADD 0.5 0.25 1.342"),
    "regenie-htp" = c("Name Chr Pos Ref Alt Model Effect LCI_Effect UCI_Effect Pval AAF Num_Cases Num_Controls Info",
                      "rs1 1 7 C T ADD-WGR-FIRTH 1.6487 1.01 2.691 0.0455 0.2 40 60 REGENIE_BETA=0.5;REGENIE_SE=0.25"),
    gwama = c("rs_number reference_allele other_allele eaf OR OR_se z p-value n_studies n_samples",
              "1:7 T C 0.2 1.6487 0.326 2 0.0455 2 100"),
    mtag = c("SNP CHR BP A1 A2 Z N FRQ mtag_beta mtag_se mtag_z", "rs1 1 7 T C -1 100 0.2 0.5 0.25 2"),
    "plink-meta" = c("CHR BP SNP A1 A2 N P P(R) OR OR(R) Q I EAF Neff", "1 7 rs1 T C 2 0.0455 1 1.6487 1 1 0 0.2 100"),
    gcta = c("SNP A1 A2 freq b se p N", "1:7 T C 0.2 0.5 0.25 0.0455 100"),
    daner = c("CHR SNP BP A1 A2 FRQ_A_25 FRQ_U_75 OR SE", "1 rs1 7 T C 0.35 0.15 1.6487 0.25"),
    pgc = c("#CHROM POS A1 A2 BETA SE FCAS FCON NEFFDIV2 NCAS NCON", "1 7 T C 0.5 0.25 0.35 0.15 37 25 75"),
    "pan-ukb" = c("chr pos ref alt af_cases_EUR af_controls_EUR beta_EUR se_EUR n", "1 7 C T 0.3 0.2 0.5 0.25 100"),
    neale = c("variant minor_allele n_complete_samples AC beta se", "1:7:C:T C 100 40 0.5 0.25"),
    decode = c("Chrom Pos Name effectAllele otherAllele Beta SE N ImpMAF EAF", "chr1 7 v T C 0.5 0.25 100 0.1 0.2"),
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
    expect_equal(read_lines_as_sumstats(files[[format]], region = "1:7-7"), x, label = format)
  }
  eqtlgen <- read_lines_as_sumstats(c("SNP SNPChr SNPPos AssessedAllele OtherAllele Zscore Gene GenePos NrSamples",
                                      "rs1 1 7 T C -3 g 500 91"))
  expect_equal(c(eqtlgen)[c(3, 4, 6, 12)], list(base_pair_location = 7L, effect_allele = "T", beta = -0.3, trait = "g"))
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
                     append(c(clean, ",,,,,,"), ",,,,,,", 4), paste0(clean, ","),
                     c("Height,,,,,,", ",,,,,,", clean), sub(",23,", ",23.0,", clean))) {
    expect_identical(read_lines_as_sumstats(lines), expected)
  }
  utils::write.table(utils::read.csv(text = clean), written <- withr::local_tempfile())
  expect_identical(quietly(read_sumstats(written)), expected)
  expect_identical(quietly(read_sumstats(written, region = "X")), expected)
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

test_that("the texts that a large file's reading passes over change neither its result nor its faults", {
  rows <- seq_len(30000)
  table <- data.frame(note = paste0("note", rows), rsid = replace(paste0("rs", rows), 1:600, NA),
                      variant_id = paste0("1:", rows), SNP = paste0("snp", rows), A = "A", beta = rows / 8, se = 1)
  lines <- c(paste(names(table), collapse = "\t"), do.call(paste, c(table, sep = "\t")))
  expect_gt(sum(nchar(lines)), large_file_bytes)
  chosen <- c(effect_allele = "A")
  expected <- read_sumstats(table, chosen)
  expect_identical(read_lines_as_sumstats(lines, columns = chosen), expected)
  expect_identical(read_lines_as_sumstats(paste0(lines, "\t"), columns = chosen), expected)
  expect_identical(read_lines_as_sumstats(lines, columns = c(chosen, rsid = "variant_id"))$base_pair_location, rows)
  expect_refusal(read_lines_as_sumstats(lines), "note, rsid, variant_id, SNP, A, beta, se")
  expect_refusal(read_lines_as_sumstats(append(lines, paste0(lines[2], "\t1"), 9000), columns = chosen), "line")
})

test_that("a large file's trait codes stay text, whether or not its first rows have any", {
  table <- data.frame(note = strrep("x", 30), rsid = paste0("rs", 1:30000), ea = "A", beta = 1, se = 1,
                      trait = c("1.1", "1.10"))
  for (empty in list(integer(), 1:600)) {
    table$trait[empty] <- NA
    lines <- c(paste(names(table), collapse = "\t"), do.call(paste, c(table, sep = "\t")))
    expect_gt(sum(nchar(lines)), large_file_bytes)
    expect_identical(read_lines_as_sumstats(lines)$trait, table$trait)
  }
})

test_that("a large file with row names keeps its first row", {
  table <- data.frame(note = strrep("x", 20), rsid = paste0("rs", 1:30000), ea = "A", beta = 1:30000 / 8, se = 1,
                      trait = "007", row.names = paste0("row", 1:30000))
  path <- withr::local_tempfile()
  utils::write.table(table, path, quote = FALSE)
  expect_gt(file.size(path), large_file_bytes)
  expect_identical(suppressWarnings(quietly(read_sumstats(path))), read_sumstats(table))
})

test_that("a stray quote loses no rows, and a quoted note may have several lines", {
  for (sep in c("\t", ",", " ")) for (rows in c(2000, 40000)) {
    table <- data.frame(rsid = paste0("rs", seq_len(rows)), note = strrep("x", 20), ea = "A", beta = 1, se = 1,
                        to = "y")
    read <- function(column, at, texts, ...) {
      table[at, column] <- texts
      read_lines_as_sumstats(c(paste(names(table), collapse = sep), do.call(paste, c(table, sep = sep))), ...)
    }
    expect_refusal(read("to", 1250, "\"5prime"), "5prime", "quote")
    expect_refusal(read("note", c(1250, 1251), c("\"5prime", "end\"")), "5prime", "quote")
    expect_identical(read("to", 1250, "\"5prime", quote = "")$rsid, table$rsid)
    expect_identical(read("to", 1250, "\"two\nlines\"")$rsid, table$rsid)
    expect_identical(read("to", 1250, "5\"prime")$rsid, table$rsid)
  }
})

test_that("a p-value just below the least double gives its standard error", {
  sizes <- c(310, 330, 349, 400)
  for (size in sizes) {
    found <- read_lines_as_sumstats(c("SNP EA OR P", paste0("rs1 A 2.5 1e-", size), "rs2 A 1.1 0.01", "rs3 A 1.1 0"))
    expect_equal(found$neg_log_10_p_value, c(size, 2, Inf))
    expect_equal(found$standard_error[1], log(2.5) / z_of_strength(size))
  }
})

test_that("PLINK 2's effects at a multi-allelic site are against the allele without a row", {
  rows <- c("1 A G,C G", "1 A G,C C", "2 A G,C A", "2 A G,C C", "3 A G,C,T A", "3 A G,C,T T", "4 A G A")
  found <- read_lines_as_sumstats(c("#CHROM POS REF ALT A1 OBS_CT BETA SE", paste(1, rows, "100 1 1")))
  expect_identical(found$other_allele, c("A", "A", "G", "G", "G,C", "G,C", "G"))
})

test_that("a comma in a name is not the separator of a region's rows", {
  lines <- c("SNP CHR BP EA BETA SE note,x", "rs1 1 5 A 1 1 y", "rs2 2 5 A 1 1 y")
  expect_identical(read_lines_as_sumstats(lines, region = "2")$rsid, "rs2")
})

test_that("a line of spaces is not blamed on the sound row below it", {
  path <- text_file(c("SNP\tEA\tBETA\tSE", "rs1\tA\t1\t1", "  ", "rs2\tA\t1\t1"))
  expect_refusal(read_sumstats(path), "line of spaces")
})

test_that("rows that look like comments or titles are rows", {
  for (row in c("#NA,A,1,1", "rs0,,,")) {
    expect_identical(nrow(read_lines_as_sumstats(c("SNP,EA,BETA,SE", row, row, "rs1,A,1,1"))), 3L)
  }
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

test_that("a VCF has the keys of version 1.2, and the counts of its header", {
  lines <- c("##SAMPLE=<ID=y,TotalControls=300,TotalCases=100>", "#CHROM POS ID REF ALT INFO FORMAT y z",
             "1 7 . C T RSID=rs5 EZ:ES:SE 2:1:0.5 .", "1 8 v C T . ES:SE:NS:NC . 1:1:50:20")
  x <- read_lines_as_sumstats(lines)
  expect_identical(c(x[c(1, 4), c("rsid", "n_cases", "n_controls")]),
                   list(rsid = c("rs5", "v"), n_cases = c(100, 20), n_controls = c(300, 30)))
  expect_identical(x$n[c(1, 4)], c(400, 50))
  expect_identical(read_lines_as_sumstats(lines, trait = "z")[c("rsid", "trait")],
                   data.frame(rsid = c("rs5", "v"), trait = "z"))
})

test_that("columns for each ancestry or phenotype are traits", {
  lines <- c("chr pos ref alt af_meta beta_meta se_meta neglog10_pval_heterogeneity af_AFR beta_AFR se_AFR",
             "1 7 C T 0.1 1 1 9 0.2 2 1", "1 8 C T 0.3 3 1 9 NA NA NA")
  x <- read_lines_as_sumstats(lines)
  expect_identical(c(x)[c(6, 9, 12)], list(beta = c(1, 3, 2, NA), effect_allele_frequency = c(0.1, 0.3, 0.2, NA),
                                           trait = rep(c("meta", "AFR"), each = 2)))
  expect_identical(read_lines_as_sumstats(lines, trait = "AFR")$beta, c(2, NA))
  expect_identical(read_lines_as_sumstats(lines, trait = "AFR", region = "1:8-8")$beta, NA_real_)
  expect_identical(read_lines_as_sumstats(lines, c(beta = "beta_AFR", standard_error = "se_AFR"))$beta, c(2, NA))
  expect_refusal(read_lines_as_sumstats(lines, trait = "EUR"), "\"AFR\"")
})

test_that("what a program means by a column is not taken for something else", {
  htp <- read_lines_as_sumstats(c("Name Ref Alt Model Effect LCI_Effect UCI_Effect Pval Num_Cases Num_Controls Info",
                                  "rs1 C T ADD-WGR-LR -0.5 -0.99 -0.01 0.0455 100 NA MAC=3"))
  expect_equal(c(htp)[c(6, 7, 10)], list(beta = -0.5, standard_error = 0.25, n = 100), tolerance = 1e-3)
  expect_length(htp, 11)
  expect_identical(read_lines_as_sumstats(c("SNP A1 A2 N P P(R) OR OR(R) Q I", "rs1 T C 2 0.05 1 2 1 1 0"))$n, NA_real_)
  gwama <- c("rs_number reference_allele other_allele eaf beta se n_studies n_samples", "rs1 T C -9 1 1 2 -9")
  expect_identical(unlist(expect_silent(read_lines_as_sumstats(gwama))[9:10], use.names = FALSE), c(NA_real_, NA))
})

test_that("compression is told by content", {
  expected <- read_lines_as_sumstats(clean)
  path <- withr::local_tempfile()
  for (open in list(gzfile, bzfile, xzfile)) {
    # Two members, as `cat` or a parallel compressor leaves them.
    withr::with_connection(list(out = open(path, "wb")), writeLines(clean[1:3], out))
    withr::with_connection(list(out = open(path, "ab")), writeLines(clean[-(1:3)], out))
    expect_identical(quietly(read_sumstats(path)), expected)
    expect_equal(quietly(read_sumstats(path, region = "X")), expected)
    writeBin(readBin(path, "raw", file.size(path) - 5), path)
    expect_refusal(read_sumstats(path), "cut short")
  }
  expect_identical(read_lines_as_sumstats(clean, ending = ".zst"), expected)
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

test_that("no two columns are one vector, which data.table would change together", {
  study <- some_effects(some_variants(1:3))
  for (input in list(study, transform(study, n_eff = 500))) {
    expect_identical(anyDuplicated(vapply(read_sumstats(input), data.table::address, "")), 0L)
  }
})
