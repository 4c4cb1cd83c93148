# Which column of a table holds which field.

generic_names <- list(
  rsid = c("rsid", "rsids", "rs_id", "snp", "markername", "markerid", "snpid", "rs", "id", "variant_id", "variant"),
  chromosome = c("chromosome", "chr", "chrom", "chr_name"),
  base_pair_location = c("base_pair_location", "pos", "bp", "position", "chr_position"),
  effect_allele = c("effect_allele", "ea", "tested_allele"),
  other_allele = c("other_allele", "non_effect_allele", "nea", "oa"),
  beta = c("beta", "effect", "b", "log_odds", "effect_weight"),
  odds_ratio = c("odds_ratio", "or", "hazard_ratio"),
  standard_error = c("standard_error", "se", "stderr", "sebeta"),
  z = c("z", "zscore", "z_score"),
  p_value = c("p_value", "p", "pval", "pvalue", "p_val", "pval_nominal"),
  neg_log_10_p_value = c("neg_log_10_p_value", "mlogp"),
  effect_allele_frequency = c("effect_allele_frequency", "eaf", "effect_allele_freq"),
  n = c("n", "sample_size"),
  info = "info",
  trait = c("trait", "molecular_trait_id", "phenotype_id", "gene_id")
)

# Columns of two alleles whose names do not say which one the effect is for.
allele_pairs <- list(c("a1", "a2"), c("a1", "a0"), c("allele1", "allele2"), c("allele1", "allele0"), c("ref", "alt"))

# A header must have all of `marks` and satisfy `also`. `...` gives fields' columns, in order of
# preference, and `computed(text, number)` those that are made from several.
sumstats_format <- function(marks, effect, other, ..., also = NULL, computed = NULL) {
  list(marks = marks, also = also, computed = computed,
       fields = list(effect_allele = effect, other_allele = other, ...))
}

# The first that fits is taken.
sumstats_formats <- list(
  "gwas-vcf" = sumstats_format(
    c("chrom", "pos", "ref", "alt", "format"), "alt", "ref",
    beta = "es", neg_log_10_p_value = "lp", effect_allele_frequency = "af", n = "ss", info = "si"
  ),
  plink2 = sumstats_format(
    c("chrom", "ref", "alt", "a1", "obs_ct"), "a1", c("ax", "omitted"),
    effect_allele_frequency = "a1_freq", n = "obs_ct", standard_error = "log_or_se",
    neg_log_10_p_value = c("log10_p", "neg_log10_p"), z = c("t_stat", "z_stat"),
    computed = function(text, number) {
      if (!is.null(text("ax")) || !is.null(text("omitted"))) return(NULL)
      other <- as_alleles(text("ref"))
      tested <- which(other == as_alleles(text("a1")))
      list(other_allele = replace(other, tested, as_alleles(text("alt"))[tested]))
    }
  ),
  regenie = sumstats_format(
    c("genpos", "allele0", "allele1", "log10p"), "allele1", "allele0",
    base_pair_location = "genpos", effect_allele_frequency = "a1freq", neg_log_10_p_value = "log10p"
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
    effect_allele_frequency = "freq1", n = c("weight", "totalsamplesize"),
    computed = function(text, number) if (!is.null(text("log_p"))) list(neg_log_10_p_value = -number("log_p"))
  ),
  fastgwa = sumstats_format(c("snp", "pos", "a1", "a2", "af1"), "a1", "a2", effect_allele_frequency = "af1"),
  gemma = sumstats_format(
    c("rs", "ps", "allele1", "allele0"), "allele1", "allele0",
    base_pair_location = "ps", effect_allele_frequency = "af", n = "n_obs", p_value = "p_wald"
  ),
  plink1 = sumstats_format(
    c("snp", "bp", "a1"), "a1", "a2", n = "nmiss", z = "stat",
    also = function(keys) any(c("nmiss", "f_a") %in% keys)
  ),
  finngen = sumstats_format(c("ref", "alt", "sebeta"), "alt", "ref", effect_allele_frequency = "af_alt"),
  "eqtl-catalogue" = sumstats_format(
    c("molecular_trait_id", "ref", "alt", "an"), "alt", "ref", info = "r2",
    computed = function(text, number) {
      list(effect_allele_frequency = if (!is.null(text("ac"))) number("ac") / number("an"), n = number("an") / 2)
    }
  ),
  gtex = sumstats_format(
    c("variant_id", "slope", "slope_se"), NULL, NULL,
    beta = "slope", standard_error = "slope_se", effect_allele_frequency = "af",
    computed = function(text, number) native(rs_split_ids(as_text(text("variant_id")), TRUE))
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

# Where the first of `candidates` that is among `keys` stands, or NA.
first_match <- function(candidates, keys) {
  at <- match(candidates, keys)
  at[!is.na(at)][1]
}

# The `values` of each field that `columns` hold, and the `names` of their columns. The names of a
# format's `fields` come before the generic ones.
find_fields <- function(columns, fields = NULL, keys = header_keys(names(columns))) {
  at <- vapply(names(generic_names), function(field) first_match(c(fields[[field]], generic_names[[field]]), keys), 1L)
  at <- at[!is.na(at)]
  list(values = stats::setNames(columns[at], names(at)), names = stats::setNames(names(columns)[at], names(at)))
}

# As `find_fields()`, for a table of the given `format`, and with the user's `chosen` columns.
sumstats_fields <- function(columns, format, chosen, source) {
  keys <- header_keys(names(columns))
  layout <- sumstats_formats[[format]]
  found <- find_fields(columns, layout$fields, keys)
  text <- function(key) if (key %in% keys) columns[[match(key, keys)]]
  number <- function(key) as_numbers(text(key), names(columns)[match(key, keys)], source)
  computed <- if (!is.null(layout$computed)) Filter(Negate(is.null), layout$computed(text, number))
  found$values[names(computed)] <- computed
  found$names[names(computed)] <- if (format == "gtex") "variant_id" else names(computed)
  groups <- keys[c(first_match(c("n_case", "n_cases"), keys),
                   first_match(c("n_ctrl", "n_control", "n_controls"), keys))]
  if (is.null(found$values[["n"]]) && !anyNA(groups)) found$values$n <- number(groups[1]) + number(groups[2])
  # The GWAS Catalog writes an empty beta column beside odds ratios.
  has_rival <- any(c("odds_ratio", "z") %in% names(found$values))
  if (has_rival && all(is.na(found$values[["beta"]]))) found$values$beta <- NULL
  if (length(chosen)) found <- apply_chosen_columns(found, columns, keys, chosen, format, source)
  found
}

apply_chosen_columns <- function(found, columns, keys, chosen, format, source) {
  at <- match(chosen, names(columns))
  at[is.na(at)] <- match(header_keys(chosen[is.na(at)]), keys)
  if (anyNA(at)) {
    cannot_read(source, "`columns` names ", quoted(chosen[is.na(at)][1]), ", which is not among its columns (",
                first_few(names(columns), 30), ").")
  }
  names(at) <- names(chosen)
  before <- found
  if ("effect_allele" %in% names(at) && !"other_allele" %in% names(at)) {
    effect <- keys[at[["effect_allele"]]]
    # A format's or a table's own two allele columns are a pair too.
    own <- header_keys(found$names[variant_fields[4:5]])
    partners <- unlist(lapply(c(if (!anyNA(own)) list(own), allele_pairs), function(pair) pair[rev(pair == effect)]))
    if (any(partners %in% keys)) at["other_allele"] <- first_match(partners, keys)
  }
  # A chosen column is not to lose to another way of giving the same thing.
  rivals <- c(odds_ratio = "beta", p_value = "neg_log_10_p_value", neg_log_10_p_value = "p_value")
  found$values[rivals[intersect(names(rivals), names(at))]] <- NULL
  found$values[names(at)] <- columns[at]
  found$names[names(at)] <- names(columns)[at]
  if (isTRUE(found$names["effect_allele"] == found$names["other_allele"]) && any(variant_fields[4:5] %in% names(at))) {
    cannot_read(source, "`columns` makes ", quoted(found$names[["effect_allele"]]),
                " both alleles. Name the `effect_allele` and the `other_allele`.")
  }
  frequency <- found$values[["effect_allele_frequency"]]
  if (format != "generic" && !is.null(frequency) && !"effect_allele_frequency" %in% names(at)) {
    frequency <- as_numbers(frequency, found$names["effect_allele_frequency"], source)
    reversed <- which(as_alleles(found$values$effect_allele) != as_alleles(before$values$effect_allele))
    found$values$effect_allele_frequency <- replace(frequency, reversed, 1 - frequency[reversed])
  }
  found
}

# A GWAS-VCF's columns with one for each key of FORMAT, sample after sample.
unpack_vcf <- function(columns, source) {
  keys <- header_keys(names(columns))
  samples <- columns[-seq_len(match("format", keys))]
  if (length(samples) == 0) cannot_read(source, "it has no sample column after FORMAT, and so no beta.")
  formats <- as_text(columns[[match("format", keys)]])
  values <- Map(function(sample, name) {
    parsed <- native(rs_vcf_samples(formats, as_text(sample)))
    if (!is.null(parsed$bad)) {
      cannot_read(source, "column ", quoted(name), " must hold one number for each key, but row ", parsed$bad, " has ",
                  quoted(sample[parsed$bad]), ". Split multi-allelic rows, and give a GWAS-VCF, not genotypes.")
    }
    parsed$values
  }, samples, names(samples))
  sites <- columns[keys %in% c("chrom", "pos", "id", "ref", "alt")]
  if (length(samples) > 1) {
    sites <- c(lapply(sites, rep, length(samples)), list(trait = rep(names(samples), each = length(formats))))
  }
  c(sites, Filter(function(column) !all(is.na(column)), stack_columns(values)))
}

# Lists of columns, one under another; a column that one of them lacks is NA there.
stack_columns <- function(parts) {
  if (length(parts) == 1) return(parts[[1]])
  sapply(unique(unlist(lapply(parts, names))), simplify = FALSE, function(name) {
    filled <- lapply(parts, function(part) if (is.null(part[[name]])) rep(NA, length(part[[1]])) else part[[name]])
    unlist(filled, use.names = FALSE)
  })
}
