# Which rows of summary statistics are a variant's own, and the traits that a file lays side by side.

# A model's name and regenie's additions to it, as in ADD-CONDTL, but no interaction or test of a gene.
own_test_pattern <- "^(ADD|DOM|REC|HOM|HET)(?!.*(INT_|SKAT|ACAT|BURDEN))(-.*)?$"
# The variant's term in regenie's model of an interaction, for a file that lacks its test without one.
main_effect_pattern <- "^(ADD|DOM|REC)(-.*)?-INT_SNP(-.*)?$"

# The `columns` without the rows of covariates, interactions and further models, and a `note` if there were any.
own_tests <- function(columns, layout, source) {
  at <- match(layout$test %||% "test", header_keys(names(columns)))
  if (is.na(at) || is_empty_column(columns[[at]])) return(list(columns = columns))
  tests <- upper_text(columns[[at]])
  names <- distinct_texts(tests)
  named <- function(pattern) grep(pattern, names, value = TRUE, perl = TRUE, useBytes = TRUE)
  own <- named(own_test_pattern)
  if (length(own) == 0) own <- named(main_effect_pattern)
  if (length(own) == 0 && !is.null(layout$test)) {
    cannot_read(source, "column ", quoted(names(columns)[at]), " has no test of a variant, such as ADD, DOM or REC, ",
                "but only ", first_few(quoted(names)), ".")
  }
  # A covariate may be called DOM too, but the variant's own row comes before it.
  models <- sub("-.*", "", own, useBytes = TRUE)
  own <- own[models == if ("ADD" %in% models) "ADD" else models[1]]
  if (length(own) %in% c(0, length(names))) return(list(columns = columns))
  list(columns = lapply(columns, `[`, which(tests %in% own)),
       note = paste0("Rows of tests other than ", paste(own, collapse = " and "), " were left out."))
}

# For each of the column `names`, the trait that it belongs to, or NA if all share it.
column_traits <- function(names, format) {
  keys <- header_keys(names)
  if (format == "gwas-vcf") return(replace(names, seq_len(match("format", keys)), NA))
  pattern <- sumstats_formats[[format]]$traits
  if (is.null(pattern)) return(rep(NA_character_, length(names)))
  traits <- sub(pattern, "\\2", keys)
  replace(ifelse(startsWith(traits, "meta"), traits, toupper(traits)), !grepl(pattern, keys), NA)
}

# Whether each column is shared, or belongs to one of the `wanted` traits (NULL for all).
of_wanted_traits <- function(traits, wanted, source) {
  if (is.null(wanted) || all(is.na(traits))) return(rep(TRUE, length(traits)))
  if (!any(traits %in% wanted)) {
    cannot_read(source, "it has no trait ", first_few(quoted(wanted)), ". Its traits are ",
                first_few(quoted(unique(traits[!is.na(traits)])), 10), ".")
  }
  traits %in% c(NA, wanted)
}

# A table with columns for each of its `traits`, as one with rows for each, trait after trait. A VCF file names them
# only if it has several, and its `comments` may count their cases and controls.
stack_traits <- function(columns, traits, format, named, comments, source) {
  shared <- columns[is.na(traits)]
  names <- unique(traits[!is.na(traits)])
  if (format == "gwas-vcf") {
    if (length(names) == 0) cannot_read(source, "it has no sample column after FORMAT, and so no beta.")
    keys <- header_keys(names(shared))
    formats <- as_labels(shared[[match("format", keys)]])
    own <- lapply(names, function(name) vcf_sample(columns[[match(name, traits)]], formats, name, comments, source))
    # GWAS-VCF 1.2 has the rsid in INFO.
    info <- column_readers(shared, keys, source)$text("info")
    has_rsids <- any(grepl("RSID=", info, fixed = TRUE, useBytes = TRUE))
    if (has_rsids) shared$rsid <- first_known(keyed_text(info, "RSID"), shared[keys == "id"][1][[1]])
    shared <- shared[header_keys(names(shared)) %in% c("chrom", "pos", "rsid", "id", "ref", "alt", "filter")]
  } else {
    own <- lapply(names, function(name) {
      part <- columns[traits %in% name]
      stats::setNames(Map(as_numbers, part, names(part), source),
                      sub(sumstats_formats[[format]]$traits, "\\1", header_keys(names(part))))
    })
  }
  if (length(names) > 1) shared <- lapply(shared, rep, length(names))
  c(if (named) list(trait = rep(names, each = length(columns[[1]]))), stack_columns(own), shared)
}

# A column for each key of FORMAT.
vcf_sample <- function(sample, formats, name, comments, source) {
  parsed <- native(rs_vcf_samples(formats, as_labels(sample)))
  if (!is.null(parsed$bad)) {
    cannot_read(source, "column ", quoted(name), " must hold one number for each key, but row ", parsed$bad, " has ",
                quoted(sample[parsed$bad]), ". Split multi-allelic rows, and give a GWAS-VCF, not genotypes.")
  }
  values <- parsed$values
  line <- grep(paste0("##SAMPLE=<ID=", name, ","), comments, fixed = TRUE, value = TRUE, useBytes = TRUE)[1]
  totals <- vapply(c("TotalCases", "TotalControls"), function(key) {
    suppressWarnings(as.numeric(keyed_text(gsub("[,>]", ";", line, useBytes = TRUE), key)))
  }, 0)
  has <- function(keys) !all(vapply(values[keys], is_all_missing, NA))
  if (isTRUE(all(totals > 0)) && !(has("NC") && has(c("SS", "NS")))) {
    values$NC <- filled_from(values$NC, rep(totals[[1]], length(formats)))
    values$n_controls <- rep(totals[[2]], length(formats))
  }
  values
}
