# The data of the polygenic-score calls, checked and put as Rust takes them.

# The statistics' columns; `matches`, each row's variant in the LD (negated for the other allele, 0 if unused);
# `variants`, the columns that identify them; and the `frequency` of each effect allele, if the table has it.
viprs_data <- function(sumstats, ld, n, check_n, arg = "sumstats", effective = TRUE) {
  check_n <- check_flag(check_n)
  if (inherits(ld, "ld")) check_ld_object(ld)
  if (!is.data.frame(sumstats) || (inherits(ld, "ld") && viprs_has_other_names(sumstats))) {
    sumstats <- as_sumstats(sumstats, arg, needs = "effects")
  }
  rows <- nrow(sumstats)
  column <- function(name) viprs_column(sumstats, name, arg)
  data <- list(beta = column("beta"), standard_error = column("standard_error"))
  if (is.null(n)) {
    if (effective) sumstats[["n"]] <- effective_size(sumstats)
    if (is.null(sumstats[["n"]]) || (rows > 0 && is_all_missing(sumstats[["n"]]))) {
      abort_without_n(arg)
    }
    data$n <- column("n")
  } else {
    data$n <- rep_len(check_numbers(n, if (length(n) != 1) rows, min = 1, open = TRUE), rows)
  }
  data$matches <- if (inherits(ld, "ld") && rows > 0) viprs_matches(sumstats, ld, arg) else seq_len(rows)
  data$frequency <- viprs_frequency(sumstats)
  data <- viprs_usable(data, ld, check_n, arg)
  identifying <- intersect(variant_fields, names(sumstats))
  data$variants <- structure(as.list(sumstats)[identifying], class = "data.frame", row.names = .set_row_names(rows))
  data
}

abort_without_n <- function(arg) abort("`", arg, "` has no sample size. Add a column `n`, or give the argument `n`.")

# `data` without the rows that cannot be used, and with `check_n` the sample sizes that its standard errors support.
viprs_usable <- function(data, ld, check_n, arg) {
  usable <- native(rs_viprs_usable(data))
  rule <- "A row needs a finite `beta`, a positive `standard_error` and an `n` above 1."
  if (usable$used == 0) abort("`", arg, "` has no variant that can be used. ", rule)
  if (usable$unusable > 0) warn("Left out ", counted(usable$unusable, "unusable row"), ". ", rule)
  data$matches <- usable$matches
  if (check_n) data$n <- viprs_supported_n(data, ld, arg)
  data
}

viprs_frequency <- function(table) {
  frequency <- table[["effect_allele_frequency"]]
  if (is.numeric(frequency) && !is_all_missing(frequency)) as.double(frequency)
}

# The stated sample sizes, lowered where the standard errors contradict them.
viprs_supported_n <- function(data, ld, arg) {
  frequency <- data$frequency
  if (is.null(frequency) && inherits(ld, "ld")) {
    frequency <- viprs_frequency(ld$variants)[pmax(1L, abs(data$matches))]
  }
  if (is.null(frequency)) return(data$n)
  implied <- native(rs_viprs_overstated(data, frequency, is.null(data$frequency)))
  if (length(implied$rows) == 0) return(data$n)
  inform("The standard errors of ", counted(length(implied$rows), "variant"), " in `", arg, "` imply fewer people ",
         "than `n` states (typically ", round(100 * stats::median(implied$n / data$n[implied$rows])), "% as many), ",
         "so those sizes are used. `check_n = FALSE` keeps the stated ones.")
  replace(data$n, implied$rows, implied$n)
}

# Whether a table has what a fit reads under the names of a GWAS program.
viprs_has_other_names <- function(table) {
  effects <- c("beta", "standard_error")
  read <- c(variant_fields, effects, "n", "n_cases", "n_controls", "n_effective", "effect_allele_frequency")
  lacking <- c(setdiff(read, names(table)), if (!all(effects %in% names(table))) c("odds_ratio", "z"))
  named <- find_fields(as.list(table), sumstats_formats[[detect_format(header_keys(names(table)))]]$fields)$names
  any(lacking %in% names(named))
}

viprs_column <- function(sumstats, name, arg) {
  values <- sumstats[[name]]
  if (!(is.numeric(values) || (is.logical(values) && all(is.na(values)))) || length(values) != nrow(sumstats)) {
    abort("`", arg, "` needs a numeric column `", name, "`. `read_sumstats()` gives a table the standard names.")
  }
  as.double(values)
}

# For each row of `table`, its variant of `reference`, as in `viprs_data()`.
viprs_matches <- function(table, reference, arg) {
  variants <- if (is.data.frame(reference)) reference else reference$variants
  is_same <- function(field) identical(table[[field]], variants[[field]])
  # As it is when the LD was made for these statistics.
  if (all(vapply(variant_fields[-2], is_same, NA)) &&
        identical(as_chromosomes(table$chromosome), variants$chromosome)) {
    return(seq_len(nrow(table)))
  }
  x <- as_sumstats(table, arg, needs = "effects")
  if (length(unique(x[["trait"]])) > 1 || nrow(x) != nrow(table)) {
    abort("`", arg, "` holds more than one trait or test. Give the rows of one.")
  }
  matched <- align_study(x, as_reference(reference), harmonize_settings(), quiet = TRUE)
  matches <- integer(nrow(x))
  matches[matched$source_row] <- matched$reference_row
  swapped <- matched$source_row[matched$swapped]
  replace(matches, swapped, -matches[swapped])
}

viprs_ld <- function(ld, data) {
  # The statistics have been aligned to an `ld` object, and must be in the order of anything else.
  if (inherits(ld, "ld")) return(ld_storage(ld))
  check_ld(ld, length(data$n), data$variants[["rsid"]], "ld", "sumstats")$storage
}

# The LD for a fit by `method`: its `source`, and what the sampler needs to taper it.
viprs_reference <- function(ld, data, method) {
  source <- if (method == "gibbs" && inherits(ld, "ld")) ld_source(ld) else viprs_ld(ld, data)
  c(list(source = source), viprs_taper(ld))
}

viprs_taper <- function(ld) {
  is_tapered <- inherits(ld, "ld") && !is.na(ld$n) && (ld$layout == "window" || is_in_genome_order(ld$variants))
  list(panel_size = if (is_tapered) ld$n, is_window = is_tapered && ld$layout == "window")
}

is_in_genome_order <- function(variants) {
  falls <- which(diff(variants$base_pair_location) < 0)
  is_within <- variants$chromosome[falls] == variants$chromosome[falls + 1]
  !anyNA(variants$base_pair_location) && !any(is_within, na.rm = TRUE)
}

viprs_annotations <- function(annotations, data) {
  if (!is.null(annotations)) check_annotations(annotations, length(data$n), data$variants$rsid, "`sumstats`")
}
