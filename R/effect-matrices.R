#' Effects of many traits on the same variants
#'
#' Reads and harmonises several studies, and lays them side by side for [hyprcoloc()] or [mash_set_data()].
#'
#' Each input is harmonised as a whole, so that its strand and genome build are judged on all its rows, and is then
#' cut to `region`. Columns without data there are left out.
#'
#' @inheritSection ld_matrix Regions
#' @param sumstats Anything that [read_sumstats()] takes, or a named list of such inputs.
#' @param reference What to align to, as in [harmonize()]. By default, all the inputs' variants, each with the
#'   alleles of the first input that has it. A named list gives each study its own, and the rows then have the alleles
#'   of the first.
#' @param region Regions that restrict the rows.
#' @param missing A string: `"drop"` keeps the rows that every column has, and says which columns lack the others.
#'   `"keep"` keeps those that any has, with `NA`.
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
  aligned <- align_studies(sumstats, reference, harmonize_settings(...))
  studies <- studies_within(aligned, region)
  effects <- effects_assemble(studies, aligned$variants, missing, traits)
  c(effects[c("beta", "se", "n")], list(variants = new_table(unshared(effects$variants))))
}

# The result of `effect_matrices()`, plus each row's `reference_row`, each column's `study` and, a matrix for
# each field in `cells`, under its name there. Its cost does not depend on the reference's size.
effects_assemble <- function(studies, variants, missing, traits = "columns", cells = character()) {
  in_rows <- traits == "rows" && effects_all_have_traits(studies)
  row_traits <- if (in_rows) unique(unlist(lapply(studies, `[[`, "traits")))
  rows <- lapply(studies, `[[`, "rows")
  keys <- lapply(rows, `[[`, "reference_row")
  if (sum(lengths(keys)) == 0) abort("There is no variant in `region`. Check its chromosome and the genome build.")
  if (in_rows) {
    keys <- Map(keys, studies, f = function(key, study) {
      (key - 1) * length(row_traits) + match(study$traits, row_traits)[study$rows$trait] - 1
    })
  }
  names <- lapply(studies, `[[`, if (in_rows) "name" else "columns")
  widths <- lengths(names)
  names <- unlist(names, use.names = FALSE)
  sizes <- native(rs_column_sizes(rows, widths))
  distinct <- native(rs_rank_keys(keys, TRUE))
  keys <- distinct$keys
  row <- distinct$ranks
  if (missing == "drop") {
    complete <- tabulate(row, length(keys)) == sum(sizes > 0)
    if (!any(complete)) {
      abort("There is no variant that every column has. They have: ",
            first_few(paste(names, count_text(sizes))[sizes > 0], 30), ". Give a `region` or `missing = \"keep\"`.")
    }
    if (!all(complete)) effects_announce_dropped(complete, (length(keys) - sizes)[sizes > 0], names[sizes > 0])
    keys <- keys[complete]
    row <- replace(cumsum(complete), !complete, NA)[row]
  }
  reference_row <- if (in_rows) as.integer(keys %/% length(row_traits) + 1) else keys
  table <- .subset(variants, variant_fields)
  table <- if (is_every_row(reference_row, table$rsid)) new_table(table) else variant_rows(table, reference_row)
  labels <- variant_labels(table)
  if (in_rows) {
    table$trait <- row_traits[keys %% length(row_traits) + 1]
    labels <- paste0(table$trait, ":", labels)
  }
  fields <- union(c("beta", "standard_error", "n"), cells)
  matrices <- native(rs_spread(rows, widths, fields, row, cumsum(sizes > 0), list(labels, names[sizes > 0])))
  c(list(beta = matrices[[1]], se = matrices[[2]],
         n = `names<-`(native(rs_column_medians(matrices[[3]])), names[sizes > 0]), variants = table,
         reference_row = reference_row, study = rep(seq_along(studies), widths)[sizes > 0]),
    `names<-`(matrices[match(cells, fields)], names(cells)))
}

effects_announce_dropped <- function(complete, lacking, names) {
  worst <- order(-lacking)[seq_len(sum(lacking > 0))]
  inform("Dropped ", count_text(sum(!complete)), " of ", counted(length(complete), "row"), " that some column lacks: ",
         first_few(paste(names[worst], "lacks", count_text(lacking[worst]))), ". `missing = \"keep\"` keeps them.")
}

effects_all_have_traits <- function(studies) {
  lacking <- vapply(studies, function(study) is.null(study$traits), NA)
  if (any(lacking) && !all(lacking)) {
    abort("`traits = \"rows\"` needs a `trait` column in every input, but ",
          quoted(studies[[which(lacking)[1]]]$name), " has none.")
  }
  !any(lacking)
}

is_effect_matrices <- function(x) is.list(x) && !is.object(x) && is.matrix(x[["beta"]]) && is.matrix(x[["se"]])
