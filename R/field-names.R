# The names that each field goes by in any table.

variant_fields <- c("rsid", "chromosome", "base_pair_location", "effect_allele", "other_allele")

# Summary statistics have the first always, and the second if their source does.
sumstats_fields_in_order <- c(variant_fields, "beta", "standard_error", "p_value", "effect_allele_frequency", "n",
                              "neg_log_10_p_value")
optional_sumstats_fields <- c("info", "trait", "n_cases", "n_controls", "n_effective", "failed_test")

generic_names <- list(
  rsid = c("rsid", "rsids", "rs_id", "snp", "markername", "markerid", "snpid", "rs", "id", "variant_id", "variant"),
  chromosome = c("chromosome", "chr", "chrom", "chr_name"),
  base_pair_location = c("base_pair_location", "pos", "bp", "position", "chr_position"),
  effect_allele = c("effect_allele", "effectallele", "ea", "tested_allele", "assessedallele"),
  other_allele = c("other_allele", "otherallele", "non_effect_allele", "nea", "oa"),
  beta = c("beta", "effect", "b", "log_odds", "effect_weight"),
  odds_ratio = c("odds_ratio", "or", "hazard_ratio"),
  standard_error = c("standard_error", "se", "stderr", "sebeta"),
  z = c("z", "zscore", "z_score"),
  p_value = c("p_value", "p", "pval", "pvalue", "p_val", "pval_nominal"),
  neg_log_10_p_value = c("neg_log_10_p_value", "mlogp"),
  effect_allele_frequency = c("effect_allele_frequency", "eaf", "effect_allele_freq"),
  n = c("n", "sample_size"),
  n_cases = c("n_cases", "n_case", "n_cas", "ncases", "ncase", "ncas", "num_cases"),
  n_controls = c("n_controls", "n_control", "n_ctrl", "n_con", "ncontrols", "ncontrol", "ncon", "num_controls"),
  n_effective = c("n_effective", "n_eff", "neff"),
  info = "info",
  trait = c("trait", "molecular_trait_id", "phenotype_id", "gene_id")
)

# Columns of two alleles whose names do not say which one the effect is for.
allele_pairs <- list(c("a1", "a2"), c("a1", "a0"), c("allele1", "allele2"), c("allele1", "allele0"), c("ref", "alt"))

# The columns that make a score's weights other than additive.
pgs_dosage_columns <- paste0("dosage_", 0:2, "_weight")
pgs_model_columns <- c("is_dominant", "is_recessive", pgs_dosage_columns)

# The `values` of each field that `columns` hold, and the `names` of their columns. The names of a format's `fields`
# come before the `generic` ones. A column whose key is NA is not taken.
find_fields <- function(columns, fields = NULL, keys = header_keys(names(columns)), generic = generic_names) {
  candidates <- c(fields[names(fields) %in% names(generic_names)], generic)
  at <- match(unlist(candidates, use.names = FALSE), keys)
  names(at) <- rep(names(candidates), lengths(candidates))
  at <- at[!is.na(at)]
  at <- at[names(generic_names)[names(generic_names) %in% names(at)]]
  list(values = stats::setNames(columns[at], names(at)), names = stats::setNames(names(columns)[at], names(at)))
}

# Whether each of the column `names` is a generic or `chosen` one of any of `fields`.
is_named_as <- function(names, fields, chosen = NULL) {
  header_keys(names) %in% c(unlist(generic_names[fields]), header_keys(chosen[names(chosen) %in% fields]))
}

# Whether these are the columns of a result of `read_sumstats()`, which is not worked over again.
is_finished <- function(columns, keys = header_keys(names(columns))) {
  identical(keys[seq_along(sumstats_fields_in_order)], sumstats_fields_in_order)
}
