#' Effects of many traits on the same variants
#'
#' Reads and harmonises several studies, and lays them side by side for [hyprcoloc()] or [mash_set_data()].
#'
#' Each input is harmonised as a whole, so that its strand and genome build are judged on all its rows, and is then
#' cut to `region`. Columns without data there are left out.
#'
#' @inheritSection ld_matrix Regions
#' @param sumstats Anything that [read_sumstats()] takes, or a named list of such inputs.
#' @param reference What to align to, as in [harmonize()]. By default, the variants of the first input, which is then
#'   taken at its word.
#' @param region Regions that restrict the rows.
#' @param missing A string: `"drop"` keeps the rows that every column has, and `"keep"` those that any has, with `NA`.
#' @param traits A string: where the traits of an input with a `trait` column go. `"columns"` gives each a column,
#'   named `name:trait`. `"rows"` gives each input one column, such as a tissue for mash, and each pair of trait and
#'   variant a row, named `trait:variant`.
#' @param ... The strings `by` and `palindromic` of [harmonize()].
#' @return A list:
#'   * `beta`, `se`: matrices with the same names, whose rows are in the reference's order and for its effect alleles.
#'   * `n`: each column's median sample size.
#'   * `variants`: a data frame that describes the rows, with `trait` if `traits = "rows"`.
#' @family files
#' @examples
#' example <- function(name) system.file("extdata", name, package = "traitwise")
#' studies <- list(ldl = example("ldl.fastGWA.gz"), heart = example("heart.tsv.gz"),
#'                 liver = example("liver.tsv.gz"))
#' panel <- read_plink(example("panel.bed"))
#' effects <- effect_matrices(studies, panel, region = "1:1,000,000-2,000,000")
#' head(effects$beta)
#' effects$n
#' @export
effect_matrices <- function(sumstats, reference = NULL, region = NULL, missing = c("drop", "keep"),
                            traits = c("columns", "rows"), ...) {
  missing <- check_choice(missing, c("drop", "keep"))
  traits <- check_choice(traits, c("columns", "rows"))
  if (!is.null(region)) region <- as_regions(region)
  aligned <- effects_align(sumstats, reference, harmonize_settings(...))
  studies <- aligned$studies
  if (!is.null(region)) {
    inside <- !is.na(assign_regions(aligned$variants, region))
    studies <- lapply(studies, function(study) effects_subset(study, which(inside[study$rows$reference_row])))
  }
  effects_assemble(studies, aligned$variants, missing, traits)[c("beta", "se", "n", "variants")]
}

# The reference's `variants`, and `studies`: each has its `name`, its `traits` (or NULL), their
# `columns`' names, and `rows`, a list of `reference_row` (increasing), `trait` (a number) and `fields`.
effects_align <- function(sumstats, reference, settings, fields = c("beta", "standard_error", "n")) {
  inputs <- effects_inputs(sumstats)
  lone <- attr(inputs, "lone")
  if (!is.null(reference)) reference <- as_reference(reference)
  needs <- if (any(c("p_value", "neg_log_10_p_value") %in% fields)) "all" else "effects"
  studies <- lapply(names(inputs), function(name) {
    with_input_name(if (!lone) name, {
      x <- as_sumstats(inputs[[name]], "sumstats", needs)
      own_reference <- is.null(reference)
      if (own_reference) {
        if (length(inputs) > 1) check_both_alleles(x, "The first input, which stands in for `reference`,")
        reference <<- list(variants = new_table(.subset(x, ld_variant_fields)), repeats = TRUE)
      }
      matched <- harmonize_rows(x, reference, settings, own_reference)
      traits <- unique(x[["trait"]])
      trait <- if (is.null(traits)) rep(1L, length(matched$source_row)) else match(x$trait[matched$source_row], traits)
      list(name = name, traits = traits,
           columns = if (is.null(traits)) name else paste0(if (!lone) paste0(name, ":"), traits),
           rows = c(list(reference_row = matched$reference_row, trait = trait), harmonized_columns(x, matched, fields)))
    })
  })
  list(variants = reference$variants, studies = studies)
}

# A named list, whose attribute `lone` tells whether the user gave a single input.
effects_inputs <- function(inputs) {
  if (!is.list(inputs) || is.data.frame(inputs)) {
    if (is.character(inputs) && length(names(inputs)) > 1) {
      message("The paths in `sumstats` are stacked as one study. For a study from each, give `as.list()` of them.")
    }
    return(structure(list(trait1 = inputs), lone = TRUE))
  }
  distinct <- setdiff(names(inputs), c("", NA))
  if (length(inputs) == 0 || length(distinct) < length(inputs)) {
    abort("Each element of `sumstats` needs a name of its own, as in `list(ldl = ..., heart = ...)`.")
  }
  structure(inputs, lone = FALSE)
}

# Begins the errors, warnings and messages of `code` with the input's `name`, unless that is NULL.
with_input_name <- function(name, code) {
  if (is.null(name)) return(code)
  named <- function(condition) {
    condition$message <- paste0(name, ": ", conditionMessage(condition))
    condition
  }
  withCallingHandlers(
    code,
    error = function(error) stop(named(error)),
    warning = function(condition) {
      warning(named(condition))
      invokeRestart("muffleWarning")
    },
    message = function(condition) {
      message(named(condition))
      invokeRestart("muffleMessage")
    }
  )
}

effects_subset <- function(study, rows) {
  study$rows <- lapply(study$rows, `[`, rows)
  study
}

# The result of `effect_matrices()`, plus each row's `reference_row`. Its cost does not depend on the reference's size.
effects_assemble <- function(studies, variants, missing, traits = "columns") {
  in_rows <- traits == "rows" && effects_all_have_traits(studies)
  row_traits <- if (in_rows) unique(unlist(lapply(studies, `[[`, "traits")))
  stacked <- function(get) unlist(lapply(studies, get), use.names = FALSE)
  field <- function(name) stacked(function(study) study$rows[[name]])
  key <- field("reference_row")
  if (length(key) == 0) abort("There is no variant in `region`. Check its chromosome and the genome build.")
  counts <- vapply(studies, function(study) length(study$rows$trait), 1L)
  if (in_rows) {
    trait <- stacked(function(study) match(study$traits, row_traits)[study$rows$trait])
    key <- (key - 1) * length(row_traits) + trait - 1
    names <- stacked(function(study) study$name)
    column <- rep(seq_along(studies), counts)
  } else {
    names <- stacked(function(study) study$columns)
    widths <- vapply(studies, function(study) length(study$columns), 1L)
    column <- field("trait") + rep(cumsum(widths) - widths, counts)
  }
  sizes <- tabulate(column, length(names))
  distinct <- rank_keys(key)
  keys <- distinct$keys
  row <- distinct$ranks
  if (missing == "drop") {
    complete <- tabulate(row, length(keys)) == sum(sizes > 0)
    if (!any(complete)) {
      abort("There is no variant that every column has. They have: ",
            first_few(paste(names, count_text(sizes))[sizes > 0], 30), ". Give a `region` or `missing = \"keep\"`.")
    }
    keys <- keys[complete]
    row <- replace(cumsum(complete), !complete, NA)[row]
  }
  reference_row <- if (in_rows) as.integer(keys %/% length(row_traits) + 1) else keys
  table <- variant_rows(variants, reference_row)
  labels <- variant_labels(table)
  if (in_rows) {
    table$trait <- row_traits[keys %% length(row_traits) + 1]
    labels <- paste0(table$trait, ":", labels)
  }
  column <- cumsum(sizes > 0)[column]
  spread <- function(name) native(rs_spread(field(name), row, column, labels, names[sizes > 0]))
  list(beta = spread("beta"), se = spread("standard_error"),
       n = stats::setNames(native(rs_group_medians(field("n"), row, column, sum(sizes > 0))), names[sizes > 0]),
       variants = table, reference_row = reference_row)
}

# The distinct whole numbers of `key` in order, and the rank of each element among them.
rank_keys <- function(key) {
  before <- min(key) - 1L
  span <- max(key) - before
  if (span > min(8 * length(key), .Machine$integer.max)) {
    keys <- sort(unique(key))
    return(list(keys = keys, ranks = match(key, keys)))
  }
  # Counting is many times quicker than hashing.
  if (before != 0) key <- key - before
  present <- tabulate(key, span) > 0
  list(keys = which(present) + before, ranks = cumsum(present)[key])
}

effects_all_have_traits <- function(studies) {
  lacking <- vapply(studies, function(study) is.null(study$traits), NA)
  if (any(lacking) && !all(lacking)) {
    abort("`traits = \"rows\"` needs a `trait` column in every input, but ",
          quoted(studies[[which(lacking)[1]]]$name), " has none.")
  }
  !any(lacking)
}
