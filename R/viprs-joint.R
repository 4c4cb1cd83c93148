# One fit for several ancestries.

# As `MOST_POPULATIONS` in Rust.
viprs_most_populations <- 8

viprs_joint <- function(sumstats, ld, annotations, settings, n, check_n, prevalence, case_share) {
  names <- names(study_inputs(sumstats))
  if (length(names) > viprs_most_populations) {
    abort("`sumstats` has ", length(names), " studies, and the limit is ", viprs_most_populations,
          ". Meta-analyse those of one ancestry first.")
  }
  if (!is_reference_list(ld)) {
    abort("With a list of studies, `ld` must be a list of `ld` objects with the same names: ",
          first_few(quoted(names)), ".")
  }
  ld <- Map(check_ld_object, check_named_after(ld, names, "study"), paste0("ld$", names))
  if (!is.null(n)) n <- check_numbers(n, length(names), min = 1, open = TRUE)
  if (!is.null(names(n))) n <- check_named_after(n, names, "study")
  tables <- read_studies(sumstats, "sumstats", effective = is.null(case_share))
  fields <- c("beta", "standard_error", "n", "effect_allele_frequency")
  aligned <- align_studies(tables, ld, harmonize_settings(), fields)
  rows <- viprs_union_rows(aligned)
  variants <- variant_rows(aligned$variants, rows)
  place <- replace(integer(nrow(aligned$variants)), rows, seq_along(rows))
  populations <- lapply(stats::setNames(seq_along(names), names), function(i) {
    with_input_name(names[i], viprs_population(aligned$studies[[i]], place, variants, ld[[i]], n[i], check_n))
  })
  for_each <- function(x) if (length(x) == 1 && is.null(names(x))) rep(x, length(names)) else x
  factors <- liability_factors(populations, for_each(prevalence), for_each(case_share))
  annotations <- viprs_union_annotations(annotations, variants, tables[[1]])

  raw <- viprs_sample(populations, annotations, settings)
  fits <- Map(names, raw$fits, populations, factors, f = function(name, raw, data, factor) {
    fit <- viprs_on_scale(with_input_name(name, new_viprs(raw, data, annotations$names, settings)), factor)
    `[[<-`(fit, "in_study", data$matches != 0)
  })
  viprs_warn_unconverged(fits[[1]], settings)
  structure(list(fits = fits, genetic_correlation = `dimnames<-`(raw$correlation, list(names, names))),
            class = c("traitwise_viprs_joint", "viprs_joint"))
}

# The rows of the references' variants that any study has, by position. Chromosomes keep the order of the LD.
viprs_union_rows <- function(aligned) {
  has_study <- logical(nrow(aligned$variants))
  for (study in aligned$studies) has_study[study$rows$reference_row] <- TRUE
  rows <- which(has_study)
  chromosome <- aligned$variants$chromosome[rows]
  rows[order(data.table::chmatch(chromosome, chromosome), aligned$variants$base_pair_location[rows], method = "radix")]
}

# As `viprs_data()` and `viprs_reference()` together, for all `variants`. `place` is each reference row's among those.
viprs_population <- function(study, place, variants, ld, n, check_n) {
  if (length(study$columns) > 1) abort("`sumstats` holds more than one trait or test. Give the rows of one.")
  rows <- place[study$rows$reference_row]
  spread <- function(values, absent = NA_real_) replace(rep(absent, nrow(variants)), rows, values)
  if (is.null(n) && is_all_missing(study$rows$n)) abort_without_n("sumstats")
  own <- list(beta = study$rows$beta, standard_error = study$rows$standard_error,
              n = if (is.null(n)) study$rows$n else rep(n, length(rows)), matches = study$rows$ld_row,
              frequency = viprs_frequency(study$rows))
  own <- viprs_usable(own, ld, check_flag(check_n), "sumstats")
  data <- c(lapply(own[c("beta", "standard_error", "n")], spread), list(matches = spread(own$matches, 0L)))
  # A variant that the study lacks still passes its effect through the LD, if that has it.
  absent <- which(data$matches == 0L)
  located <- native(rs_locate_variants(variant_rows(variants, absent), ld$variants))
  located[is.na(located) | abs(located) %in% abs(own$matches) | duplicated(abs(located))] <- 0L
  c(data, viprs_reference(ld, data, "gibbs"),
    list(places = replace(data$matches, absent, located), variants = variants, used = rep(TRUE, nrow(variants)),
         frequency = if (!is.null(own$frequency)) spread(own$frequency)))
}

# As `viprs_annotations()` for `variants`: by name, or else from the rows of the `first` study.
viprs_union_annotations <- function(annotations, variants, first) {
  if (is.null(annotations)) return(NULL)
  ids <- if (is.data.frame(annotations)) attr(annotations, "row.names") else rownames(as.matrix(annotations))
  if (is.character(ids)) {
    given <- check_annotations(annotations, length(ids), NULL, "`sumstats`")
    rows <- match(variant_labels(variants), ids)
  } else {
    given <- check_annotations(annotations, nrow(first), NULL, "the first study")
    rows <- abs(native(rs_locate_variants(variants, first)))
  }
  lacking <- which(is.na(rows))
  if (length(lacking) == length(rows)) abort("The row names of `annotations` match no variant. Name the rows by rsid.")
  given$table <- given$table[rows, , drop = FALSE]
  if (length(lacking) > 0) {
    inform("`annotations` lacks ", count_text(length(lacking)), " of ", counted(length(rows), "variant"),
           ", which get each column's mean.")
    given$table[lacking, ] <- rep(colMeans(given$table, na.rm = TRUE), each = length(lacking))
  }
  given
}
