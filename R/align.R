# Aligning studies to references, for every method and scan.

# `reference` is NULL, one reference, or a list with one for each study. Gives
# * `variants`: those of the reference; of several, or of the studies if there is none, all that they have, with the
#   alleles of the first that has each;
# * `references`: the distinct ones as they were given, for `ld_view()`; and their `tables`, from `as_reference()`. Each
#   but the first has the `place` of its rows in `variants`, negated where those count the other allele;
# * `studies`: each is as from `name_studies()`, with its `traits` (or NULL), their `columns`' names, and `rows`. Those
#   are a list of `reference_row` (in `variants`), `ld_row` (in its own reference, negated where that counts the other
#   allele), `trait` (a number) and `fields`, which are stated for the alleles of `variants`.
align_studies <- function(sumstats, reference, settings, fields = c("beta", "standard_error", "n")) {
  inputs <- study_inputs(sumstats)
  aligned <- align_start(reference, names(inputs))
  for (study in name_studies(inputs)) {
    aligned <- with_input_name(study$said_as, {
      align_add(aligned, study, as_sumstats(inputs[[study$name]], "sumstats", fields_need(fields)), settings, fields)
    })
  }
  aligned
}

# `as_sumstats()` of each of a named list of `studies`, whose `n` is the `effective` size if that is wanted.
read_studies <- function(studies, arg, effective = TRUE) {
  Map(studies, names(studies), f = function(study, name) {
    table <- with_input_name(name, as_sumstats(study, arg, "effects"))
    if (effective) table$n <- effective_size(table)
    table
  })
}

fields_need <- function(fields) if (any(c("p_value", "neg_log_10_p_value") %in% fields)) "all" else "effects"

# For each of `study_inputs()`: its `name`, what it is `said_as` in messages, and what its columns are called: the
# `prefix` of its traits' names, or its `label` if it has no traits.
name_studies <- function(inputs) {
  lone <- attr(inputs, "lone")
  lapply(names(inputs), function(name) {
    list(name = name, said_as = if (!lone) name, prefix = if (lone) "" else paste0(name, ":"), label = name)
  })
}

study_columns <- function(study, traits) if (is.null(traits)) study$label else paste0(study$prefix, traits)

# An alignment without studies yet. `of_study` is the number of the reference of each of their `names`.
align_start <- function(reference, names) {
  references <- study_references(reference, names)
  tables <- lapply(references$distinct, as_reference, arg = "reference")
  variants <- if (length(tables) > 0) tables[[1]]$variants
  for (k in seq_along(tables)[-1]) {
    place <- native(rs_locate_variants(tables[[k]]$variants, variants))
    added <- which(is.na(place))
    tables[[k]]$place <- replace(place, added, nrow(variants) + seq_along(added))
    variants <- append_variants(variants, tables[[k]]$variants, added, variant_fields)
  }
  list(variants = variants, references = references$distinct, tables = tables,
       of_study = stats::setNames(references$of_study, names), studies = list())
}

append_variants <- function(variants, more, rows, fields) {
  new_table(Map(c, .subset(variants, fields), variant_rows(more, rows, fields)))
}

# Adds a study, whose table `x` is from `as_sumstats()`.
align_add <- function(aligned, study, x, settings, fields) {
  study$reference <- aligned$of_study[[study$name]]
  table <- if (length(aligned$tables) > 0) aligned$tables[[study$reference]]
  if (is.null(table)) {
    if (is.null(aligned$variants) && length(aligned$of_study) > 1) {
      check_both_alleles(x, "The first input, which stands in for `reference`,")
    }
    matched <- align_to_studies(x, aligned$variants, settings, fields)
    aligned$variants <- matched$variants
  } else {
    matched <- align_study(x, table, settings, fields)
  }
  traits <- if ("trait" %in% names(x)) distinct_texts(x$trait)
  trait <- if (is.null(traits)) rep(1L, length(matched$source_row)) else matched[["traits"]]
  # A study with new variants was matched in two parts.
  trait <- trait %||% match(x$trait[matched$source_row], traits)
  rows <- c(list(reference_row = matched$reference_row, ld_row = matched$reference_row, trait = trait), matched$columns)
  study[c("traits", "columns", "rows")] <- list(traits, study_columns(study, traits), rows)
  if (!is.null(table$place)) study <- move_study(study, table$place)
  aligned$studies <- c(aligned$studies, list(study))
  aligned
}

# As `align_study()`, against the `variants` of earlier studies (or NULL). The variants that those lack are taken at the
# study's word, and added to the result's `variants`; so are the positions that those lack.
align_to_studies <- function(x, variants, settings, fields) {
  as_own <- function(x) list(variants = new_table(.subset(x, ld_variant_fields)), repeats = TRUE)
  if (is.null(variants)) {
    return(c(align_study(x, as_own(x), settings, fields, own_reference = TRUE), as_own(x)["variants"]))
  }
  matched <- align_study(x, list(variants = variants, repeats = TRUE), settings, fields, keep_new = TRUE)
  if (anyNA(variants$base_pair_location) && is.null(matched$moved)) {
    variants <- with_sites_from(variants, x, which(is.na(variants$base_pair_location)))
  }
  if (length(matched$new_row) == 0) return(c(matched, list(variants = variants)))
  x <- variant_rows(x, matched$new_row, names(x))
  x$chromosome <- chromosomes_as_in(x$chromosome, variants$chromosome)
  new <- align_study(x, as_own(x), c(settings, partial = TRUE), fields, own_reference = TRUE)
  if (length(new$reason) > 0 && !isTRUE(settings[["partial"]])) {
    inform("Of those, ", count_text(nrow(x)), " are of variants that no earlier input has. Dropped from them: ",
           harmonize_reason_counts(new), ".")
  }
  added <- unique(new$reference_row)
  list(source_row = c(matched$source_row, matched$new_row[new$source_row]),
       reference_row = c(matched$reference_row, nrow(variants) + match(new$reference_row, added)),
       columns = Map(c, matched$columns, new$columns),
       variants = append_variants(variants, x, added, intersect(ld_variant_fields, names(variants))))
}

# From the rows of a study's own reference to their `place` among all the variants.
move_study <- function(study, place) {
  at <- place[study$rows$ld_row]
  study$rows <- swap_alleles(study$rows, which(at < 0))
  study$rows[c("reference_row", "ld_row")] <- list(abs(at), study$rows$ld_row * as.integer(sign(at)))
  studies_subset(list(study), list(order(abs(at))))[[1]]
}

# The `distinct` references, and the number of each study's.
study_references <- function(reference, studies) {
  if (!is_reference_list(reference)) {
    return(list(distinct = if (!is.null(reference)) list(reference), of_study = rep(1L, length(studies))))
  }
  given <- unname(check_named_after(reference, studies, "study"))
  first <- vapply(given, function(own) Position(function(other) identical(own, other), given), 1L)
  list(distinct = given[unique(first)], of_study = match(first, unique(first)))
}

is_reference_list <- function(reference) is.list(reference) && !is.object(reference)

# A named list, whose attribute `lone` tells whether the user gave a single input.
study_inputs <- function(inputs, arg = "sumstats") {
  if (!is.list(inputs) || is.data.frame(inputs)) {
    if (is.character(inputs) && length(names(inputs)) > 1) {
      inform("The paths in `", arg, "` are stacked as one study. For a study from each, give `as.list()` of them.")
    }
    return(structure(list(trait1 = inputs), lone = TRUE))
  }
  distinct <- setdiff(names(inputs), c("", NA))
  if (length(inputs) == 0 || length(distinct) < length(inputs)) {
    abort("Each element of `", arg, "` needs a name of its own, as in `list(ldl = ..., heart = ...)`.")
  }
  structure(inputs, lone = FALSE)
}

# The aligned studies' rows in some `regions` from `as_regions()`; with NULL, all of them.
studies_within <- function(aligned, regions) {
  if (is.null(regions)) return(aligned$studies)
  inside <- !is.na(assign_regions(aligned$variants, regions))
  studies_inside(aligned$studies, inside)
}

# `inside` is TRUE or FALSE for each of the aligned variants.
studies_inside <- function(studies, inside) {
  studies_subset(studies, lapply(studies, function(study) which(inside[study$rows$reference_row])))
}

# `chosen` has the numbers of some rows for each of the `studies`.
studies_subset <- function(studies, chosen) {
  rows <- native(rs_choose_rows(lapply(studies, `[[`, "rows"), chosen))
  for (k in seq_along(studies)) studies[[k]]$rows <- rows[[k]]
  studies
}

# The LD of some `ld_rows` of a panel or `ld` object, without the genome's tables, so that it can go to a worker.
# A panel's is computed only by `ld_view_open()`, which gives an `ld` object of the view's `rows`.
ld_view <- function(reference, ld_rows) {
  chosen <- list(rows = abs(ld_rows), swapped = ld_rows < 0)
  if (inherits(reference, "ld")) return(ld_cut(reference, chosen))
  source <- source_rows(check_plink(reference)$source, chosen$rows)
  source$places$row <- chosen$rows
  list(source = source, chosen = list(rows = seq_along(ld_rows), swapped = chosen$swapped),
       variants = ld_variants(reference$variants, chosen), n = nrow(reference))
}

ld_view_open <- function(view, rows = seq_len(nrow(view$variants))) {
  if (inherits(view, "ld")) return(ld_view(view, rows))
  view$chosen <- lapply(view$chosen, `[`, rows)
  view$variants <- variant_rows(view$variants, rows, names(view$variants))
  check_dense_size(nrow(view$variants), "Give narrower `loci`.")
  shape <- list(layout = "dense", labels = variant_labels(view$variants))
  new_ld(view$variants, view$n, "dense", ld_compute(view$source, view$chosen, NULL, shape)$storage)
}

# Those of either allele at some `rows` of a view; NA if an `ld` object has none.
ld_view_frequencies <- function(view, rows) {
  if (inherits(view, "ld")) return(view$variants[["effect_allele_frequency"]][rows] %||% rep(NA_real_, length(rows)))
  native(rs_panel_describe(source_rows(view$source, view$chosen$rows[rows])))$effect_allele_frequency
}
