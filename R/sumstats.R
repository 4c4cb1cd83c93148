#' Read summary statistics
#'
#' Reads the output of a GWAS or QTL program into one standard table, whole or for some regions and traits. The effect
#' allele is taken from an unambiguous column name or from the program's format, and is never guessed.
#'
#' @section Formats:
#' Column names are compared in lower case, with each run of punctuation as `_`. The first format whose marks are
#' all present is taken. A column such as `effect_allele` outranks the marks, which a harmonised file may have kept.
#'
#' | Format | Marks | Effect allele |
#' |---|---|---|
#' | `gwas-vcf` | chrom pos ref alt format | alt; each of several samples is a `trait` |
#' | `plink2` | chrom ref alt a1 obs_ct | a1 |
#' | `regenie` | genpos allele0 allele1 log10p | allele1 |
#' | `regenie-no-split` | genpos allele0 allele1 beta_y1 | allele1; Y1, Y2 ... are traits |
#' | `regenie-htp` | ref alt model effect num_cases | alt |
#' | `bolt-lmm` | bp allele1 allele0 a1freq | allele1 |
#' | `saige` | allele1 allele2 af_allele2 | allele2 |
#' | `metal` | markername allele1 allele2 direction | allele1 |
#' | `gwama` | reference_allele other_allele n_studies | reference_allele |
#' | `mtag` | a1 a2 mtag_beta | a1; `n` is that of MTAG's input |
#' | `plink-meta` | snp n p p_r q i | a1; give `n`, since N counts studies |
#' | `fastgwa` | snp pos a1 a2 af1 | a1 |
#' | `gcta` (.mlma, .ma) | snp a1 a2 freq b se p | a1 |
#' | `gemma` | rs ps allele1 allele0 | allele1 |
#' | `plink1` | snp bp a1, and nmiss or f_a | a1 |
#' | `daner` | snp a1 a2, and frq_a_ or frq_u_ with a count | a1 |
#' | `pgc` | a1 a2 ncas ncon, and fcon or impinfo | a1 |
#' | `finngen` | ref alt sebeta | alt |
#' | `pan-ukb` | chr pos ref alt, and beta_eur or the like | alt; AFR ... MID, meta and meta_hq are traits |
#' | `neale` | variant minor_allele n_complete_samples | the second allele in variant |
#' | `decode` | name effectallele otherallele impmaf | effectallele |
#' | `eqtlgen` | snpchr snppos assessedallele | assessedallele |
#' | `eqtl-catalogue` | molecular_trait_id ref alt an | alt |
#' | `gtex` | variant_id slope slope_se | the second allele in variant_id |
#' | `ldsc` | snp a1 a2 z n, and at most frq and info | a1 |
#'
#' What a format leaves open, and every field of any other table (GWAS-SSF included), is found by these names. The
#' first that is present is taken, and an empty column counts as absent. `maf`, `frq` and `freq` do not say which
#' allele they count, and are left out.
#'
#' | Field | Names |
#' |---|---|
#' | `rsid` | rsid rsids rs_id snp markername markerid snpid rs id variant_id variant |
#' | `chromosome` | chromosome chr chrom chr_name |
#' | `base_pair_location` | base_pair_location pos bp position chr_position |
#' | `effect_allele` | effect_allele effectallele ea tested_allele assessedallele |
#' | `other_allele` | other_allele otherallele non_effect_allele nea oa |
#' | `beta` | beta effect b log_odds effect_weight |
#' | `odds_ratio` | odds_ratio or hazard_ratio |
#' | `standard_error` | standard_error se stderr sebeta |
#' | `z` | z zscore z_score |
#' | `p_value` | p_value p pval pvalue p_val pval_nominal |
#' | `neg_log_10_p_value` | neg_log_10_p_value mlogp |
#' | `effect_allele_frequency` | effect_allele_frequency eaf effect_allele_freq |
#' | `n` | n sample_size; or else cases plus controls; or else the effective size |
#' | `n_cases` | n_cases n_case n_cas ncases ncase ncas num_cases |
#' | `n_controls` | n_controls n_control n_ctrl n_con ncontrols ncontrol ncon num_controls |
#' | `n_effective` | n_effective n_eff neff |
#' | `info` | info |
#' | `trait` | trait molecular_trait_id phenotype_id gene_id |
#'
#' @section What is derived:
#' * Only a variant's own test is a row: ADD or, without it, the first of DOM, REC, HOM and HET, with any ending such as
#'   `-CONDTL`. Covariates and interactions are left out.
#' * A test that regenie, PLINK 2, fastGWA or a VCF's FILTER marks as failed keeps its row, with `NA` for its effect and
#'   p-value. [harmonize()] drops it as a `failed test`.
#' * The first of a list of ids is kept. Without columns for them, the chromosome and position come from ids such as
#'   `chr1:123`. Alleles are put in upper case.
#' * Beta is the log of an odds ratio, whose standard error is taken to be that of the log.
#' * A missing standard-error column comes from the z-score, or else the p-value.
#' * Where beta and its standard error have so few decimals that their ratio is more than 0.05 from the p-value's z, and
#'   rounding can explain that, the standard error is moved until they agree, and then beta. Both still round to what
#'   was written. Two decimals count as rounding only in a table of 20 rows or more that fits it throughout.
#' * From z alone, the standard error is `1 / sqrt(2 f (1 - f) (n + z^2))`, or `1 / sqrt(n + z^2)` without
#'   frequencies `f`, and beta is z times that.
#' * At a multi-allelic site, PLINK 2's other allele is the one that has no row, if REF has one.
#' * P-values and their logs fill each other, or come from z. One such as `3.2E-1029` keeps its size in
#'   `neg_log_10_p_value`.
#' * Frequencies and p-values outside \[0, 1\] become `NA`, with a warning.
#' * An effective size that is at most half of `4 / (1 / cases + 1 / controls)`, as in many PGC files, is doubled.
#'
#' A damaged file is an error, and is never read in part. Rows without a usable effect stay, for [harmonize()] to list.
#'
#' @section Chromosomes:
#' Names lose `chr` and a leading zero, and M becomes MT. 23 and 24 become X and Y, unless the file also has a
#' chromosome that no human does (27 and up, Z or W), or has both 23 and X. Where that cannot show the species, as with
#' sheep or a file for each chromosome, set `options(traitwise.autosomes = 26)`: the next two numbers are then X and Y.
#' Genotypes and regions follow the same rule.
#'
#' @section Large files:
#' With `region`, a BGZF file that has a `.tbi` or `.csi` index beside it is read only where the regions lie. Any other
#' file, or one read by `trait` alone, is streamed, and only the rows asked for are held. An index that belongs to
#' another file, or to other columns than the variants' site, is passed over with a warning. Without `region` or
#' `trait`, a compressed file is first inflated into [tempdir()]. Columns of text that give no field, such as a second
#' kind of id, are passed over, unless a whole file is read with `...`.
#'
#' @inheritSection ld_matrix Regions
#' @param file A path, or several (one per chromosome) to stack; a data frame; a `GRanges`; or a
#'   `SummarizedExperiment` of variants by traits, whose assays have the names below and whose `colData` may have `n`.
#'   A file may be compressed by gzip, bgzip, zstd, bzip2 or xz, or be alone in a zip archive, whatever its name.
#' @param columns A named character vector that gives fields' columns, such as `c(effect_allele = "A2", n = "Neff")`.
#'   A choice displaces the columns that belonged to the one it replaces: with another `beta`, name its
#'   `standard_error`, and the p-value follows from those two. Naming one of A1 and A2, Allele1 and Allele2, or Ref and
#'   Alt as the effect allele settles the other. Beta is taken as written; if the choice reverses a format's alleles,
#'   its frequency is reversed too.
#' @param n A positive number: the sample size of rows that have none.
#' @param region Regions: only the rows whose position lies in one are read.
#' @param trait A character vector: only the rows of these traits are read.
#' @param unround A flag: whether the p-value may restore what rounding has done to beta and its standard error.
#' @param ... Arguments of [data.table::fread()] for what it cannot find, such as `skip`, `sep` or `dec`. With `region`
#'   or `trait`, only those three and `na.strings`.
#' @return A data frame with the rows in their order, and the columns `rsid`, `chromosome`, `base_pair_location`,
#'   `effect_allele`, `other_allele`, `beta`, `standard_error`, `p_value`, `effect_allele_frequency`, `n` and
#'   `neg_log_10_p_value`; then those of `info`, `trait`, `n_cases`, `n_controls` and `n_effective` that the input has;
#'   and the flag `failed_test` if any test failed. Attribute `"format"` names the format.
#' @family files
#' @examples
#' ldl <- read_sumstats(system.file("extdata", "ldl.fastGWA.gz", package = "traitwise"))
#' head(ldl)
#'
#' liver <- system.file("extdata", "liver.tsv.gz", package = "traitwise")
#' table(read_sumstats(liver, region = "1:1,000,000-2,000,000")$trait)
#'
#' # A1 and A2 do not say which allele the effect is for.
#' study <- data.frame(SNP = c("rs1", "rs2"), A1 = "a", A2 = "g", OR = c(1.2, 0.9), P = c(1e-9, 0.04))
#' read_sumstats(study, columns = c(effect_allele = "A1"), n = 5000)
#' @export
read_sumstats <- function(file, columns = NULL, n = NULL, region = NULL, trait = NULL, unround = TRUE, ...) {
  if (!is.null(n)) n <- check_number(n, min = 0, open = TRUE)
  if (!is.null(region)) region <- as_regions(region)
  if (!is.null(trait) && (!is.atomic(trait) || length(trait) == 0 || anyNA(trait))) {
    abort("`trait` must name one or more traits, not ", describe(trait), ".")
  }
  options <- list(...)
  if (length(options) && (is.null(names(options)) || any(names(options) %in% c("", "input", "text", "cmd")))) {
    abort("`...` takes named options of `data.table::fread()`, such as `skip`, `sep` or `dec`, and no other input.")
  }
  request <- sumstats_request(chosen = check_sumstats_columns(columns), n = n, unround = check_flag(unround),
                              options = options, regions = region, traits = if (!is.null(trait)) as_labels(trait))
  table <- as_sumstats(file, "file", request = request)
  if (is.character(file)) table else `attributes<-`(unshared(table), attributes(table))
}

check_sumstats_columns <- function(columns) {
  if (length(columns) == 0) return(NULL)
  if (is.list(columns)) columns <- unlist(columns)
  if (!is.character(columns) || anyNA(columns) || is.null(names(columns)) || anyDuplicated(names(columns))) {
    abort("`columns` must name one column for each field, as in `c(effect_allele = \"A1\")`, not ", describe(columns),
          ".")
  }
  unknown <- setdiff(names(columns), names(generic_names))
  if (length(unknown)) {
    abort("`columns` has the unknown field ", quoted(unknown[1]), ". The fields are ", toString(names(generic_names)),
          ".")
  }
  columns
}

is_sumstats_table <- function(x) is.data.frame(x) || inherits(x, c("GRanges", "SummarizedExperiment"))

# Every function takes its summary statistics through this. `needs` is as in `sumstats_request()`.
as_sumstats <- function(x, arg, needs = "all", request = sumstats_request(needs)) {
  if (is_sumstats_table(x)) {
    source <- paste0("`", arg, "`")
    if (NROW(x) == 0) cannot_read(source, "it has no rows.")
    parts <- list(standardise_sumstats(table_columns(x), request, source))
    if (parts[[1]]$finished && is.character(attr(x, "format"))) parts[[1]]$format <- attr(x, "format")
  } else {
    if (!is.character(x) || length(x) == 0 || anyNA(x)) {
      abort("`", arg, "` must be paths, a data frame, a GRanges or a SummarizedExperiment, not ", describe(x), ".")
    }
    source <- first_few(quoted(x), 2)
    parts <- lapply(unname(x), function(path) {
      if (is.null(request$regions) && is.null(request$traits)) return(read_whole_sumstats(path, request))
      read_some_sumstats(open_sumstats_for(path, request), request)
    })
  }
  table <- sumstats_table(parts, request)
  announce_sumstats(parts, if (is.character(x)) x, nrow(table))
  check_sumstats_found(table, parts, request, source)
  table
}

read_whole_sumstats <- function(path, request) {
  file <- plain_file(path)
  options <- request$options
  is_large <- length(options) == 0 && file.size(file) > large_file_bytes
  head <- if (is_large) suppressWarnings(read_table(path, list(nrows = head_rows), file))
  texts_in <- function(columns) if (is.null(options[["colClasses"]])) spoilt_as_numbers(columns, request$chosen)
  read <- function(texts) {
    if (length(texts) > 0) options$colClasses <- list(character = texts)
    if (is_large) read_needed_texts(path, options, file, head, request$chosen) else read_table(path, options, file)
  }
  early <- if (is_large) texts_in(head)
  columns <- read(early)
  late <- texts_in(columns)
  if (length(late) > 0) columns <- read(c(early, late))
  standardise_sumstats(columns, request, quoted(path), list(comments = attr(columns, "comments")))
}

# The names of the `columns` that must be read again, as text. As numbers, the trait codes 1.1 and 1.10, or 7 and 007,
# would be one trait. And fread gives 0 for a p-value from 1e-324 to 1e-349, whose size a standard error may need.
spoilt_as_numbers <- function(columns, chosen) {
  names <- names(columns)
  own <- unlist(layout_of(columns)$fields[c("standard_error", "z")])
  errors <- columns[is_named_as(names, c("standard_error", "z"), chosen) | header_keys(names) %in% own]
  spoilt <- is_named_as(names, "trait", chosen)
  if (all(vapply(errors, is_empty_column, NA))) {
    p_values <- is_named_as(names, "p_value", chosen)
    spoilt[p_values] <- vapply(columns[p_values], function(p) is.double(p) && 0 %in% p, NA)
  }
  names[spoilt & vapply(columns, is.numeric, NA)]
}

# Above this size, a look at the first rows costs little of the whole.
large_file_bytes <- 1e6

# As `read_table()`, but a column of text that no field needs is left empty: making strings is most of the reading.
read_needed_texts <- function(path, options, file, head, chosen) {
  needed <- needed_columns(head, detect_format(header_keys(names(head))), chosen)
  taken <- unname(which(needed | !vapply(head, is.character, NA)))
  if (length(taken) %in% c(0, length(head))) return(read_table(path, options, file))
  read <- read_table(path, c(options, list(select = taken)), file)
  head[] <- list(rep(NA, length(read[[1]])))
  replace(head, taken[seq_along(read)], read)
}

# `paths` is NULL for a table, of which only what was changed is told.
announce_sumstats <- function(parts, paths, rows) {
  notes <- unique(unlist(lapply(parts, `[[`, "notes")))
  total <- function(count) sum(vapply(parts, `[[`, 0, count))
  if (total("failed") > 0) {
    notes <- c(notes, paste0("The effects of ", counted(total("failed"), "failed test"), " are NA."))
  }
  if (total("unrounded") > 0) {
    notes <- c(notes, paste0("In ", counted(total("unrounded"), "row"), ", rounding had spoilt beta / se, and the ",
                             "p-value restored it."))
  }
  if (is.null(paths) && length(notes) == 0) return(invisible())
  readings <- vapply(parts, function(part) paste0(part$format, ": the effect allele is ", part$effect_column), "")
  names <- split(basename(system_path(as.character(paths))), factor(readings, unique(readings))[seq_along(paths)])
  files <- paste0(vapply(names, function(some) first_few(quoted(some), 2), ""), " as ", names(names), collapse = "; ")
  if (!is.null(paths)) notes <- c(paste0("Read ", counted(rows, "row"), " of ", files, "."), notes)
  inform(paste(notes, collapse = " "))
}

# A misspelt trait or chromosome is not to pass for one without data.
check_sumstats_found <- function(table, parts, request, source) {
  all_of <- function(name) unique(unlist(lapply(parts, `[[`, name)))
  absent <- if (!is.null(request$traits)) setdiff(request$traits, c(unique(table[["trait"]]), all_of("lone_trait")))
  if (length(absent) > 0) {
    tell <- if (nrow(table) == 0 && is.null(request$regions)) abort else warn
    tell(source, " has no rows of the trait ", first_few(quoted(absent)), if (!is.null(request$regions)) " in `region`",
         ". Its traits are named as in ", first_few(quoted(all_of("some_traits")), 3), ".")
  } else if (nrow(table) == 0) {
    warn(source, " has no rows in `region`. Check the chromosome and the genome build.")
  }
}
