# The layouts that programs and consortia write.

# A header must have all of `marks` and satisfy `also`. `...` gives fields' columns, in order of preference.
# * `never`: fields whose generic names mean something else here.
# * `id`: a column of ids such as `chr1_7_C_T`, which give the site and then the other and the effect allele.
# * `test`: the column that names each row's test, if the program writes covariates' rows too.
# * `traits`: a pattern for the columns that each trait has; its two groups are the column's key and the trait.
# * `computed(text, number, keys)` gives the fields that are made from several columns, and `failed(text, number)` the
#   rows whose test failed. The first two arguments give a column by its key, or NULL. `uses` is a pattern for the keys
#   that they ask for, besides the marks and the fields'.
sumstats_format <- function(marks, effect, other, ..., also = NULL, never = NULL, id = NULL, test = NULL, traits = NULL,
                            computed = NULL, failed = NULL, uses = NULL) {
  list(marks = marks, also = also, never = never, id = id, test = test, traits = traits, computed = computed,
       failed = failed, uses = uses, fields = list(effect_allele = effect, other_allele = other, ...))
}

# The rows on which a column has a value other than those that are `good`.
flagged <- function(column, good = NULL) {
  if (!is.null(column)) which(!upper_text(column) %in% c(NA, good))
}

# The text after `KEY=` in a column of such pairs.
keyed_text <- function(column, key) {
  text <- as_labels(column)
  pattern <- paste0("^(?:.*;)?", key, "=([^;]*).*")
  has <- grepl(pattern, text, ignore.case = TRUE, perl = TRUE, useBytes = TRUE)
  values <- sub(pattern, "\\1", text[has], ignore.case = TRUE, perl = TRUE, useBytes = TRUE)
  replace(rep(NA_character_, length(text)), has, values)
}

# Effects are against the allele that has no row. At a site with several ALT alleles, that is the commonest, by default.
plink2_fields <- function(text, number, keys) {
  if (!is.null(text("ax")) || !is.null(text("omitted"))) return(NULL)
  alleles <- lapply(c(ref = "ref", alt = "alt", a1 = "a1"), function(key) as_alleles(text(key)))
  tested <- which(alleles$ref == alleles$a1)
  other <- replace(alleles$ref, tested, alleles$alt[tested])
  lists <- grep(",", distinct_texts(alleles$alt), fixed = TRUE, value = TRUE, useBytes = TRUE)
  if (length(lists) == 0) return(list(other_allele = other))
  rows <- which(alleles$alt %in% lists)
  site <- paste(text("chrom")[rows], text("pos")[rows], text("id")[rows], alleles$alt[rows])
  of_tested_ref <- site %in% site[rows %in% tested]
  sites <- split(rows[of_tested_ref], site[of_tested_ref])
  untested <- vapply(sites, function(at) {
    paste(setdiff(strsplit(alleles$alt[at[1]], ",", fixed = TRUE)[[1]], alleles$a1[at]), collapse = ",")
  }, "")
  list(other_allele = replace(other, unlist(sites), rep(untested, lengths(sites))))
}

# A failed Firth or saddlepoint test has an uncorrected effect, and no p-value.
regenie_failed <- function(text, number) {
  extra <- text("extra")
  marked <- if (!is.null(extra)) grep("TEST_FAIL", upper_text(extra), fixed = TRUE, useBytes = TRUE)
  union(marked, if (anyNA(text("log10p"))) which(is.na(text("log10p")) & !is.na(text("beta"))))
}

regenie_format <- function(marks, ...) {
  sumstats_format(c("genpos", "allele0", "allele1", marks), "allele1", "allele0", base_pair_location = "genpos",
                  effect_allele_frequency = "a1freq", neg_log_10_p_value = "log10p", test = "test",
                  failed = regenie_failed, uses = "extra", ...)
}

# `Effect` is a ratio if there are controls. Without them, `Num_Cases` counts everyone.
htp_fields <- function(text, number, keys) {
  controls <- number("num_controls") %||% 0
  controls <- rep_len(replace(controls, is.na(controls), 0), length(text("effect")))
  binary <- controls > 0
  additive <- function(key) if (!is.null(text(key))) replace(number(key), binary, log_ratios(number(key)[binary]))
  keyed <- function(key) {
    values <- keyed_text(text("info"), key)
    if (!all(is.na(values))) number("info", values)
  }
  own_beta <- keyed("REGENIE_BETA")
  own_se <- keyed("REGENIE_SE")
  if (!is.null(own_se)) own_se[binary & is.na(own_beta %||% NA)] <- NA
  width <- additive("uci_effect") - additive("lci_effect")
  list(beta = filled_from(own_beta, additive("effect")),
       standard_error = filled_from(own_se, width / (2 * stats::qnorm(0.975))),
       neg_log_10_p_value = keyed("LOG10P"), info = keyed("INFO"), n = number("num_cases") + controls,
       n_cases = replace(number("num_cases"), !binary, NA), n_controls = replace(controls, !binary, NA))
}

# The frequency among cases and controls together, and the effective size where half of it is given. The headers of
# daner's two frequencies end in the numbers of cases and of controls.
pgc_fields <- function(text, number, keys) {
  groups <- lapply(list(c("a", "ca"), c("u", "co")), function(group) {
    key <- grep(paste0("^(frq_", group[1], "_[0-9]+|f", group[2], ".)$"), keys, value = TRUE)[1]
    count <- number(grep(paste0("^n", group[2], ".?$"), keys, value = TRUE)[1])
    if (is.null(count) && grepl("[0-9]$", key)) count <- rep(as.numeric(sub(".*_", "", key)), length(text("a1")))
    list(frequency = number(key), count = count)
  })
  cases <- groups[[1]]
  controls <- groups[[2]]
  pooled <- (cases$frequency * cases$count + controls$frequency * controls$count) / (cases$count + controls$count)
  list(effect_allele_frequency = filled_from(pooled, controls$frequency), n_cases = cases$count,
       n_controls = controls$count, n_effective = 2 * (number("neff_half") %||% number("neffdiv2")))
}

pgc_format <- function(marks, ...) {
  sumstats_format(c("a1", "a2", marks), "a1", "a2", ..., computed = pgc_fields,
                  uses = "frq_[au]_[0-9]+|fcas|fcon|nca|nco|neff_half|neffdiv2")
}

# GWAMA writes -9 for a frequency or size that it was not given.
gwama_fields <- function(text, number, keys) {
  known <- function(key) if (!is.null(text(key))) replace(number(key), which(number(key) < 0), NA)
  list(effect_allele_frequency = known("eaf"), n = known("n_samples"))
}

pan_ukb_columns <- "^(af|af_controls|beta|se|neglog10_pval)_(afr|amr|csa|eas|eur|mid|meta|meta_hq)$"

# The first that fits is taken.
sumstats_formats <- list(
  "gwas-vcf" = sumstats_format(
    c("chrom", "pos", "ref", "alt", "format"), "alt", "ref",
    beta = "es", z = "ez", neg_log_10_p_value = "lp", effect_allele_frequency = "af", n = c("ss", "ns"),
    n_cases = "nc", n_effective = "ne", info = "si", never = "info", uses = "filter",
    failed = function(text, number) flagged(text("filter"), "PASS")
  ),
  plink2 = sumstats_format(
    c("chrom", "ref", "alt", "a1", "obs_ct"), "a1", c("ax", "omitted"),
    effect_allele_frequency = "a1_freq", n = "obs_ct", standard_error = "log_or_se",
    neg_log_10_p_value = c("log10_p", "neg_log10_p"), z = c("t_stat", "z_stat", "t_or_f_stat", "z_or_f_stat"),
    test = "test", computed = plink2_fields, failed = function(text, number) flagged(text("errcode")), uses = "errcode"
  ),
  regenie = regenie_format("log10p"),
  "regenie-no-split" = regenie_format(
    NULL, traits = "^(beta|se|log10p)_(y[0-9]+)$", also = function(keys) any(grepl("^beta_y[0-9]+$", keys))
  ),
  "regenie-htp" = sumstats_format(
    c("ref", "alt", "model", "effect", "num_cases"), "alt", "ref",
    rsid = "name", effect_allele_frequency = "aaf", never = c("beta", "info", "n_cases", "n_controls"), test = "model",
    computed = htp_fields, uses = "[lu]ci_effect",
    failed = function(text, number) which(is.na(text("pval")) & !is.na(text("effect")))
  ),
  "bolt-lmm" = sumstats_format(
    c("bp", "allele1", "allele0", "a1freq"), "allele1", "allele0",
    effect_allele_frequency = "a1freq", p_value = c("p_bolt_lmm", "p_bolt_lmm_inf", "p_linreg")
  ),
  saige = sumstats_format(
    c("allele1", "allele2", "af_allele2"), "allele2", "allele1",
    effect_allele_frequency = "af_allele2", info = "imputationinfo"
  ),
  metal = sumstats_format(
    c("markername", "allele1", "allele2", "direction"), "allele1", "allele2",
    effect_allele_frequency = "freq1", n = c("weight", "totalsamplesize"), uses = "log_p",
    computed = function(text, number, keys) list(neg_log_10_p_value = -1 * number("log_p"))
  ),
  gwama = sumstats_format(
    c("reference_allele", "other_allele", "n_studies"), "reference_allele", "other_allele",
    rsid = "rs_number", computed = gwama_fields, uses = "n_samples"
  ),
  # Z and N are those of the study that MTAG was given.
  mtag = sumstats_format(
    c("a1", "a2", "mtag_beta"), "a1", "a2",
    beta = "mtag_beta", standard_error = "mtag_se", z = "mtag_z", p_value = "mtag_pval",
    effect_allele_frequency = c("frq", "meta_freq"), never = c("beta", "standard_error", "z", "p_value")
  ),
  # N counts studies.
  "plink-meta" = sumstats_format(c("snp", "n", "p", "p_r", "q", "i"), "a1", "a2", never = "n"),
  fastgwa = sumstats_format(
    c("snp", "pos", "a1", "a2", "af1"), "a1", "a2", effect_allele_frequency = "af1",
    failed = function(text, number) flagged(text("converge"), "1"), uses = "converge"
  ),
  gcta = sumstats_format(c("snp", "a1", "a2", "freq", "b", "se", "p"), "a1", "a2", effect_allele_frequency = "freq"),
  gemma = sumstats_format(
    c("rs", "ps", "allele1", "allele0"), "allele1", "allele0",
    base_pair_location = "ps", effect_allele_frequency = "af", n = "n_obs", p_value = "p_wald"
  ),
  plink1 = sumstats_format(
    c("snp", "bp", "a1"), "a1", "a2", n = "nmiss", z = "stat", test = "test",
    also = function(keys) any(c("nmiss", "f_a") %in% keys)
  ),
  daner = pgc_format("snp", also = function(keys) any(grepl("^frq_[au]_[0-9]+$", keys))),
  pgc = pgc_format(c("ncas", "ncon"), info = "impinfo", also = function(keys) any(c("fcon", "impinfo") %in% keys)),
  finngen = sumstats_format(c("ref", "alt", "sebeta"), "alt", "ref", effect_allele_frequency = "af_alt"),
  "pan-ukb" = sumstats_format(
    c("chr", "pos", "ref", "alt"), "alt", "ref",
    effect_allele_frequency = c("af", "af_controls"), neg_log_10_p_value = "neglog10_pval", traits = pan_ukb_columns,
    also = function(keys) any(startsWith(grep(pan_ukb_columns, keys, value = TRUE), "beta")) && !"beta" %in% keys
  ),
  # The effect is not that of `minor_allele`.
  neale = sumstats_format(
    c("variant", "minor_allele", "n_complete_samples"), NULL, NULL,
    n = "n_complete_samples", z = "tstat", id = "variant", uses = "ac",
    computed = function(text, number, keys) {
      list(effect_allele_frequency = number("ac") / (2 * number("n_complete_samples")))
    }
  ),
  decode = sumstats_format(
    c("name", "effectallele", "otherallele", "impmaf"), "effectallele", "otherallele",
    neg_log_10_p_value = c("minus_log10_pval", "min_log10_pval")
  ),
  eqtlgen = sumstats_format(
    c("snpchr", "snppos", "assessedallele"), "assessedallele", "otherallele",
    chromosome = "snpchr", base_pair_location = "snppos", n = "nrsamples", trait = "gene"
  ),
  "eqtl-catalogue" = sumstats_format(
    c("molecular_trait_id", "ref", "alt", "an"), "alt", "ref", info = "r2", uses = "ac",
    computed = function(text, number, keys) {
      list(effect_allele_frequency = number("ac") / number("an"), n = number("an") / 2)
    }
  ),
  gtex = sumstats_format(
    c("variant_id", "slope", "slope_se"), NULL, NULL,
    beta = "slope", standard_error = "slope_se", effect_allele_frequency = "af", id = "variant_id"
  ),
  ldsc = sumstats_format(
    c("snp", "a1", "a2", "z", "n"), "a1", "a2",
    also = function(keys) all(keys %in% c("snp", "a1", "a2", "z", "n", "frq", "info"))
  )
)

detect_format <- function(keys) {
  for (name in names(sumstats_formats)) {
    format <- sumstats_formats[[name]]
    if (all(format$marks %in% keys) && (is.null(format$also) || format$also(keys))) return(name)
  }
  "generic"
}

# NULL for a generic table.
layout_of <- function(table) sumstats_formats[[detect_format(header_keys(names(table)))]]
