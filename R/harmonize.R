#' Align summary statistics to a reference
#'
#' Restates each row for the effect allele of `reference`. A sign is never guessed, and every row is either kept or
#' listed with the reason why it was dropped.
#'
#' Alleles are matched as they are or swapped and, failing that, on the other strand. A swap negates `beta` and
#' reverses the frequency. Multi-allelic sites are matched allele by allele, and `I` and `D` stand for the longer and
#' shorter allele of an indel. A row without `other_allele` must have one of the reference's two.
#'
#' @section Reasons:
#' The first that applies is given.
#'
#' | Reason | Meaning |
#' |---|---|
#' | `failed test` | The program that made the statistics marked the test as failed |
#' | `no effect` | Beta, a positive standard error or the effect allele is missing |
#' | `not in reference` | The reference has no variant at that site, or knows only one of its alleles |
#' | `allele mismatch` | It has none there with those alleles |
#' | `ambiguous match` | Several fit, as do A/AT and AT/A |
#' | `palindromic` | The variant is A/T or C/G, and its strand is not settled |
#' | `duplicate` | An earlier row has the same trait, variant and effect |
#' | `conflicting duplicate` | Rows for the same trait and variant disagree |
#'
#' @section Mistakes that are noticed:
#' * Most shared ids lie at other positions, so the genome builds differ. `by = "auto"` warns and matches by id;
#'   `by = "position"` stops. See [liftover()].
#' * The alleles fail at over a fifth of the shared sites, so the others fit by chance. This is an error.
#' * Under a fifth of the smaller table is kept: a warning. Nothing is kept: an error.
#' * The frequencies run against the reference's, so the effect allele is probably mislabelled: a warning.
#'
#' @param sumstats Anything that [read_sumstats()] takes.
#' @param reference A result of [read_genotypes()] or [ld_matrix()], or a data frame or `GRanges` of variants with
#'   both alleles. In a table with `beta`, rows that repeat a variant count as the first of them.
#' @param by A string: match sites by `"position"` or by `"rsid"`. `"auto"` takes positions, and the id of a variant
#'   that one side has no position for.
#' @param palindromic A string: what to do with A/T and C/G variants. `"keep"` trusts their letters, and `"drop"`
#'   drops them. `"infer"` trusts the letters if at least 50 other SNPs matched and at most 1% of those were on the
#'   other strand. Otherwise it orients a row by frequency if both frequencies lie outside \[0.4, 0.6\], or drops it.
#' @return A table as from [read_sumstats()], in the reference's order and with its alleles, ids and positions, plus the
#'   integer columns `source_row` and `reference_row`. Attribute `"dropped"` is a data frame of `source_row`, `rsid` and
#'   `reason`.
#' @family files
#' @examples
#' example <- function(name) system.file("extdata", name, package = "traitwise")
#' panel <- read_plink(example("panel.bed"))
#' heart <- harmonize(example("heart.tsv.gz"), panel)
#' head(heart)
#' head(attr(heart, "dropped"))
#' @export
harmonize <- function(sumstats, reference, by = c("auto", "position", "rsid"),
                      palindromic = c("infer", "keep", "drop")) {
  settings <- harmonize_settings(by, palindromic)
  reference <- as_reference(reference)
  # Few rows may be kept. Files that are stacked must have the same columns.
  is_stacked <- is.character(sumstats) && length(sumstats) > 1
  x <- as_sumstats(sumstats, "sumstats", request = sumstats_request(logs_later = !is_stacked))
  fields <- setdiff(names(x), c(variant_fields, "failed_test"))
  matched <- align_study(x, reference, settings, fields)
  if (!"neg_log_10_p_value" %in% fields) {
    logs <- list(neg_log_10_p_value = native(rs_strengths(matched$columns$p_value)))
    matched$columns <- append(matched$columns, logs, after = match("n", fields))
  }
  known <- function(field) {
    values <- at_rows(reference$variants[[field]], matched$reference_row)
    if (anyNA(values)) values[is.na(values)] <- x[[field]][matched$source_row[is.na(values)]]
    values
  }
  table <- new_table(c(unshared(c(sapply(variant_fields, known, simplify = FALSE), matched$columns)),
                       matched[c("source_row", "reference_row")]))
  attr(table, "format") <- attr(x, "format")
  attr(table, "dropped") <- new_table(list(source_row = matched$dropped_row, rsid = x$rsid[matched$dropped_row],
                                           reason = harmonize_reasons[matched$reason]))
  table
}

# One table from `as_sumstats()` against one from `as_reference()`: the kept rows' `source_row` and `reference_row`,
# the places among them that are `swapped`, and the `columns` of `fields` for the reference's effect allele.
align_study <- function(x, reference, settings, fields = character(), ...) {
  matched <- harmonize_rows(x, reference, settings, ...)
  columns <- sapply(fields, simplify = FALSE, function(field) {
    column <- .subset2(x, field)
    swapped <- if (field %in% names(allele_totals)) matched$swapped else integer()
    if (is.null(column) || (length(swapped) == 0 && is_every_row(matched$source_row, column))) return(column)
    if (!is.double(column)) return(column[matched$source_row])
    native(rs_restated_rows(column, matched$source_row, swapped, allele_totals[field]))
  })
  c(matched, list(columns = columns))
}

# All but the last are in the order of Rust's `Reason`.
harmonize_reasons <- c("no effect", "not in reference", "allele mismatch", "ambiguous match", "palindromic",
                       "duplicate", "conflicting duplicate", "failed test")

# Also takes the `...` that other functions pass on to `harmonize()`.
harmonize_settings <- function(by = "auto", palindromic = "infer", ...) {
  if (...length() > 0) {
    abort("`...` takes `by` and `palindromic`, as `harmonize()` does, but not ", first_few(quoted(...names())), ".")
  }
  list(by = check_choice(by, c("auto", "position", "rsid")),
       palindromic = check_choice(palindromic, c("infer", "keep", "drop")))
}

# The kept rows' `source_row` and `reference_row`, the places among them that are `swapped`, and each
# `dropped_row` with its `reason`. `x` is from `as_sumstats()` and `reference` from `as_reference()`.
# With `quiet`, there is a message only if rows are dropped. With `keep_new`, each row of a variant that the reference
# lacks is a `new_row`, and is not dropped. If `settings` are `partial`, `x` is part of a study, which may keep no row
# and gets no message.
harmonize_rows <- function(x, reference, settings, own_reference = FALSE, quiet = FALSE, keep_new = FALSE) {
  settings <- c(settings, repeats = reference$repeats, own_reference = own_reference)
  x$chromosome <- chromosomes_as_in(x$chromosome, reference$variants$chromosome)
  match_sites <- function(x, variants) native(rs_harmonize(x, variants, reference$source, settings))
  matched <- match_sites(x, reference$variants)
  # The build is judged first, since sites that are taken from ids agree whatever it is.
  if (settings$by == "auto" && is.null(matched$moved) && is.null(matched$mismatched)) {
    placed <- sites_for_ids(x, reference$variants)
    if (!is.null(placed)) matched <- match_sites(placed$x, placed$variants)
  }
  if (!is.null(x[["failed_test"]])) {
    matched$reason[x$failed_test[matched$dropped_row]] <- match("failed test", harmonize_reasons)
  }
  harmonize_diagnose(matched, x, reference$variants, settings)
  # Positions that were not compared may be of another genome build.
  if (keep_new && is.null(matched$moved) && settings$by != "rsid") {
    new <- matched$reason %in% match(c("not in reference", "allele mismatch"), harmonize_reasons)
    matched[c("new_row", "dropped_row", "reason")] <- list(matched$dropped_row[new], matched$dropped_row[!new],
                                                           matched$reason[!new])
  }
  if (isTRUE(settings[["partial"]]) || (quiet && length(matched$reason) == 0)) return(matched)
  inform("Kept ", count_text(nrow(x) - length(matched$reason)), " of ", counted(nrow(x), "row"), " (",
         count_text(length(matched$swapped)), " swapped, ", count_text(matched$flipped), " strand-flipped).",
         if (length(matched$reason)) paste0(" Dropped: ", harmonize_reason_counts(matched), "."))
  matched
}

# Rust matches all rows by position, or else all by id. So where only some rows have positions, this gives `x` and the
# `variants` the same site for each id that one of them cannot place. NULL if there is no such id.
sites_for_ids <- function(x, variants) {
  positions <- list(x$base_pair_location, variants$base_pair_location)
  if (!anyNA(positions, recursive = TRUE) || any(vapply(positions, is_all_missing, NA))) return(NULL)
  unplaced <- which(is.na(variants$base_pair_location) & !is.na(variants$rsid))
  ids <- variants$rsid[unplaced]
  rows <- which((is.na(x$base_pair_location) & !is.na(x$rsid)) | x$rsid %in% ids)
  if (length(rows) == 0) return(NULL)
  # They are numbered along a chromosome without a name.
  variants$chromosome[unplaced] <- ""
  variants$base_pair_location[unplaced] <- match(ids, ids)
  list(x = with_sites_from(x, variants, rows), variants = variants)
}

# `table`, whose `rows` have the chromosome and position that `other` gives their ids.
with_sites_from <- function(table, other, rows) {
  at <- match(table$rsid[rows], other$rsid, incomparables = NA)
  for (field in variant_fields[2:3]) table[[field]][rows[!is.na(at)]] <- other[[field]][at[!is.na(at)]]
  table
}

harmonize_reason_counts <- function(matched) {
  counts <- tabulate(matched$reason, length(harmonize_reasons))
  paste(count_text(counts[counts > 0]), harmonize_reasons[counts > 0], collapse = "; ")
}

harmonize_diagnose <- function(matched, x, variants, settings) {
  share <- function(counts) paste(count_text(counts[1]), "of", count_text(counts[2]))
  if (!is.null(matched$moved)) {
    finding <- paste(share(matched$moved), "shared ids lie at other positions in the reference, so the builds differ.")
    # The rows that were read by their positions are not those that the ids would find.
    if (isTRUE(settings[["partial"]])) abort(finding, " Use `liftover()`, or give `read_sumstats()` of the file.")
    if (settings$by == "position") abort(finding, " Use `by = \"rsid\"`, or `liftover()`.")
    warn(finding, " Variants were matched by rsid, and now have the reference's positions.")
  }
  if (!is.null(matched$mismatched)) {
    abort("The alleles differ from the reference's at ", share(matched$mismatched), " shared sites, so the rest may ",
          "fit by chance. Check that both use the same genome build, and that the allele columns are right.")
  }
  if (length(matched$source_row) == 0 && !isTRUE(settings[["partial"]])) {
    example <- function(table) paste0(table$rsid[1], " at ", table$chromosome[1], ":", table$base_pair_location[1])
    abort("There is no variant left after matching to the reference (", harmonize_reason_counts(matched),
          "). The statistics begin with ", example(x), " and the reference with ", example(variants),
          ". Check the chromosome, the genome build, `by` and `palindromic`.")
  }
  if (!is.null(matched$scarce)) {
    warn("Only ", share(matched$scarce), " variants were kept. Check that both sides use the same genome build.")
  }
  if (!is.null(matched$opposed)) {
    warn("The allele frequencies correlate at ", round(matched$opposed, 2), " with the reference's. The effect allele ",
         "is probably mislabelled, which reverses every sign: see `columns` in `read_sumstats()`.")
  }
}
