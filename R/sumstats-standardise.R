# From the columns of a table or file to standard summary statistics.

# What is wanted of summary statistics. It `needs` "all" the columns, the "effects" without p-values, or "weights",
# which have no standard error either. With `logs_later`, -log10 p is left out if it is no more than that. The rest are
# the checked arguments of `read_sumstats()`.
sumstats_request <- function(needs = "all", chosen = NULL, n = NULL, unround = TRUE, options = list(), regions = NULL,
                             traits = NULL, logs_later = FALSE) {
  list(needs = needs, chosen = chosen, n = n, unround = unround, options = options, regions = regions, traits = traits,
       logs_later = logs_later)
}

# One table or file's standard `columns`, for `sumstats_table()`, and what is to be told about them. `file` may have the
# `comments` above the header. If the columns are only part of a file, it also has the file's `format`, whether that
# `has_traits` in several columns, and the columns that are `filled` in its first rows.
standardise_sumstats <- function(columns, request, source, file = list()) {
  keys <- header_keys(names(columns))
  if (request$needs == "weights" && any(pgs_model_columns %in% keys)) {
    cannot_read(source, "its weights are not all additive. Read it into a data frame, and give that.")
  }
  finished <- length(request$chosen) == 0 && is_finished(columns, keys)
  if (identical(request$options[["dec"]], ",")) columns <- lapply(columns, with_decimal_points)
  long <- long_columns(columns, file[["format"]] %||% detect_format(keys), request, source, file)
  columns <- long$columns
  # A result of ours keeps its empty columns.
  absent <- if (finished) FALSE else vapply(columns, is_empty_column, NA) & !names(columns) %in% file[["filled"]]
  found <- sumstats_fields(columns, long$format, request$chosen, source, absent)
  # Some rows cannot show that a column is empty throughout.
  if (!is.null(file[["filled"]]) && !has_effects(found)) {
    found <- sumstats_fields(columns, long$format, request$chosen, source)
  }
  check_sumstats_fields(found, columns, request$needs, source)
  if (!is.null(request$traits) && is.null(found$values[["trait"]]) && is.null(long$lone_trait)) {
    cannot_read(source, "it has no column of traits for `trait` to choose from. Name one, as in ",
                "`columns = c(trait = \"NAME\")`.")
  }
  rows <- NROW(found$values$effect_allele)
  variants <- variant_columns(found, rows, source, chromosome_names)
  numbers <- sumstats_numbers(found, rows, request, finished, source)
  trait <- if (!is.null(found$values[["trait"]])) as_labels(found$values[["trait"]])
  is_derived <- !any(c("beta", "odds_ratio") %in% names(found$values))
  list(columns = c(variants, numbers$columns, if (!is.null(trait)) list(trait = trait)), format = found$format,
       effect_column = paste0(if ("effect_allele" %in% found$in_id) "the second (alt) in ",
                              quoted(found$names[["effect_allele"]])),
       names = found$names, in_id = found$in_id, filled = names(columns)[!absent], finished = finished,
       notes = c(long$note, if (is_derived) "Effects and standard errors were derived from z and n."),
       failed = if (finished) 0 else length(found$failed), unrounded = numbers$unrounded, lone_trait = long$lone_trait,
       some_traits = c(long$lone_trait, unique(trait[seq_len(min(length(trait), head_rows))])))
}

# One p-value beyond the range of a double leaves its whole column as text.
with_decimal_points <- function(x) {
  if (is.character(x)) sub("^(-?[0-9]+),([0-9]+([eE][-+]?[0-9]+)?)$", "\\1.\\2", x, perl = TRUE, useBytes = TRUE) else x
}

has_effects <- function(found) {
  has <- function(...) any(c(...) %in% names(found$values))
  has("effect_allele") && (has("z") || (has("beta", "odds_ratio") && has("standard_error", p_fields)))
}

# The `columns` with a row for each variant's own test of each wanted trait. A VCF file's only sample is a `lone_trait`.
long_columns <- function(columns, format, request, source, file) {
  long <- c(own_tests(columns, sumstats_formats[[format]], source), list(format = format))
  traits <- column_traits(names(columns), format)
  is_long <- all(is.na(traits)) || chooses_trait(names(columns), traits, request$chosen)
  if (is_long && format != "gwas-vcf") return(long)
  named <- format != "gwas-vcf" || (file[["has_traits"]] %||% (sum(!is.na(traits)) > 1))
  kept <- of_wanted_traits(traits, request$traits, source)
  long$columns <- stack_traits(long$columns[kept], traits[kept], format, named, file[["comments"]], source)
  c(long, if (!named) list(lone_trait = traits[!is.na(traits)]))
}

# Whether one of the `chosen` columns belongs to a single trait, so that the table is read for that alone.
chooses_trait <- function(names, traits, chosen) {
  length(chosen) > 0 && any(header_keys(chosen) %in% header_keys(names[!is.na(traits)]))
}

# The wanted rows of some `parts` from `standardise_sumstats()`, as one table. A part that was `sifted` as it was read
# has the `chromosomes` of its whole file.
sumstats_table <- function(parts, request) {
  columns <- stack_columns(lapply(parts, `[[`, "columns"))
  if (anyNA(columns[["failed_test"]])) columns$failed_test <- columns$failed_test %in% TRUE
  all_are <- function(flag) all(vapply(parts, function(part) isTRUE(part[[flag]]), NA))
  known <- unique(unlist(lapply(parts, `[[`, "chromosomes"))) %||% distinct_texts(columns$chromosome)
  if (!all_are("finished") && any(sex_chromosome_numbers() %in% known)) {
    columns$chromosome <- as_chromosomes(columns$chromosome, known)
    known <- as_chromosomes(known)
  }
  table <- new_table(columns[intersect(c(sumstats_fields_in_order, optional_sumstats_fields), names(columns))])
  keep <- function(rows) if (all(rows)) table else new_table(lapply(table, `[`, which(rows)))
  if (!all_are("sifted") && !is.null(request$traits) && !is.null(table[["trait"]])) {
    table <- keep(table$trait %in% request$traits)
  }
  # Sifting keeps both X and its number.
  regions <- request$regions
  if (!is.null(regions) && (!all_are("sifted") || !all(is.na(chromosome_aliases(regions$chromosome))))) {
    table <- keep(!is.na(assign_regions(table, regions, known)))
  }
  formats <- unique(vapply(parts, `[[`, "", "format"))
  `attr<-`(table, "format", if (length(formats) == 1) formats else "generic")
}
