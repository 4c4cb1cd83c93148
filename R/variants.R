# Variant tables: their standard form, order and labels.

as_alleles <- function(x) {
  # `read.table()` takes a column of T for logical.
  if (is.logical(x)) x <- c("F", "T")[x + 1]
  upper_text(x)
}

as_ids <- function(x) {
  ids <- as_labels(x)
  irregular <- native(rs_irregular_ids(ids))
  if (length(irregular$rows)) ids[irregular$rows] <- irregular$ids
  ids
}

# The five standard columns from those `found` (see `find_fields()`), with NA for the absent.
variant_columns <- function(found, rows, source, name_chromosomes = as_chromosomes) {
  values <- found$values
  wide <- match(TRUE, lengths(values) != rows, 0)
  if (wide > 0) {
    cannot_read(source, "column ", quoted(found$names[names(values)[wide]]), " must have one value for each row.")
  }
  standard <- function(field, convert) {
    if (is.null(values[[field]])) rep(NA_character_, rows) else convert(values[[field]])
  }
  rsid <- standard("rsid", as_ids)
  if (is.null(values[["chromosome"]]) || is.null(values[["base_pair_location"]])) {
    placed <- native(rs_split_ids(rsid, FALSE))
    for (field in variant_fields[2:3]) if (is.null(values[[field]])) values[[field]] <- placed[[field]]
  }
  list(rsid = rsid, chromosome = name_chromosomes(values[["chromosome"]]),
       base_pair_location = as_positions(values[["base_pair_location"]], found$names["base_pair_location"], source),
       effect_allele = standard("effect_allele", as_alleles), other_allele = standard("other_allele", as_alleles))
}

# The `variants` of a panel or of LD, which users may have edited, must have the standard types and `count` rows.
# `remedy` says how to choose rows instead.
check_own_variants <- function(variants, count, arg, remedy) {
  if (!is.data.frame(variants) || !isTRUE(nrow(variants) == count) || is_reordered(variants)) {
    abort("The `variants` of `", arg, "` no longer match its values. ", remedy)
  }
  types <- c(rsid = "character", chromosome = "character", base_pair_location = "integer", effect_allele = "character",
             other_allele = "character", effect_allele_frequency = "double", cm = "double")
  for (field in c(variant_fields, intersect(names(types)[-(1:5)], names(variants)))) {
    column <- .subset2(variants, field)
    if (typeof(column) != types[[field]] || is.object(column) || length(column) != count) {
      abort("`", arg, "$variants$", field, "` must be a plain ", types[[field]], " vector of length ", count, ", not ",
            describe(column), ". Convert it with `as.", types[[field]], "()`.")
    }
  }
}

# `table[order, ]` leaves its old row numbers behind.
is_reordered <- function(table) {
  if (.row_names_info(table) < 0) return(FALSE)
  rows <- attr(table, "row.names")
  is.integer(rows) && is.unsorted(rows)
}

check_sites <- function(found, columns, source) {
  has <- function(field) !is.null(found$values[[field]])
  if (!has("rsid") && !(has("chromosome") && has("base_pair_location"))) {
    cannot_read(source, "it has neither ids nor a chromosome and position among its columns (",
                first_few(names(columns), 20), "). They are called `rsid`, `chromosome` and `base_pair_location`.")
  }
}

variant_rows <- function(variants, rows, fields = variant_fields) {
  new_table(lapply(.subset(variants, fields[fields %in% names(variants)]), `[`, rows))
}

# What the values for the two alleles of a variant add up to.
allele_totals <- c(beta = 0, effect_allele_frequency = 1)

# Restates the `swapped` rows of a list of columns for the other allele.
swap_alleles <- function(columns, swapped) {
  has <- function(field) !is.null(columns[[field]]) && length(swapped) > 0
  for (field in Filter(has, names(allele_totals))) {
    columns[[field]][swapped] <- allele_totals[[field]] - columns[[field]][swapped]
  }
  if (has("effect_allele")) {
    effect <- columns$effect_allele[swapped]
    columns$effect_allele[swapped] <- columns$other_allele[swapped]
    columns$other_allele[swapped] <- effect
  }
  columns
}

# The id or, where that is missing or shared by different variants, `chromosome:position:other:effect`. Unless
# `with_alleles`, it is as PLINK spells it: the id, else `chromosome:position`, else NA.
variant_labels <- function(variants, with_alleles = TRUE) {
  labels <- as.character(variants$rsid %||% rep(NA, length(variants$base_pair_location)))
  if (!anyNA(labels) && !(with_alleles && anyDuplicated(labels))) return(labels)
  rows <- which(is.na(labels) | (with_alleles & labels %in% labels[duplicated(labels)]))
  ids <- labels[rows]
  chromosome <- variants$chromosome[rows] %||% NA
  position <- variants$base_pair_location[rows] %||% rep(NA, length(rows))
  site <- paste0(chromosome, ":", as_labels(position))
  if (!with_alleles) return(replace(labels, rows, replace(site, is.na(chromosome) | is.na(position), NA)))
  site <- ifelse(is.na(position), ids, site)
  spelled <- paste(site, variants$other_allele[rows], variants$effect_allele[rows], sep = ":")
  unclear <- is.na(ids) | ids %in% ids[spelled != spelled[match(ids, ids)]]
  replace(labels, rows[unclear], spelled[unclear])
}

# The positions among `count` things that numbers, logicals or names choose. `find` turns names into positions.
choose_positions <- function(chosen, count, find, noun, arg) {
  if (is.factor(chosen)) chosen <- as.character(chosen)
  if (is.atomic(chosen) && anyNA(chosen)) abort("`", arg, "` has missing values. Remove them.")
  if (is.character(chosen)) return(find(chosen))
  if (is.logical(chosen)) {
    if (length(chosen) != 1) check_length(chosen, count, noun, arg = arg)
    return(which(rep_len(chosen, count)))
  }
  if (!is.numeric(chosen)) abort("`", arg, "` must be numbers, logicals or names, not ", describe(chosen), ".")
  excludes <- length(chosen) > 0 && all(chosen < 0)
  size <- if (excludes) -chosen else chosen
  bad <- match(TRUE, size < 1 | size > count | size != round(size), 0)
  if (bad > 0) abort("`", arg, "` has ", describe(chosen[[bad]]), ", but there are ", counted(count, noun), ".")
  if (excludes) seq_len(count)[chosen] else as.integer(chosen)
}

# As `choose_positions()`, among things with these `names`.
choose_named <- function(chosen, count, names, noun, arg) {
  choose_positions(chosen, count, function(wanted) match_names(wanted, names, noun, arg), noun, arg)
}

# `match()` that refuses a name which is absent or belongs to several.
match_names <- function(names, known, noun, arg, remedy = NULL) {
  positions <- match(names, known)
  if (anyNA(positions)) {
    abort("`", arg, "` has ", counted(sum(is.na(positions)), noun), " not found: ",
          first_few(quoted(names[is.na(positions)])), ".", remedy)
  }
  hits <- known[known %in% names]
  if (anyDuplicated(hits)) {
    abort("`", arg, "` has ", quoted(hits[anyDuplicated(hits)]), ", which names more than one ", noun,
          ". Choose by number instead.")
  }
  positions
}

absent_variant_remedy <- " Use `harmonize()` first, which keeps the variants that the reference has."

choose_variants <- function(chosen, variants, arg) {
  find <- function(ids) {
    known <- if (all(ids %in% variants$rsid)) variants$rsid else variant_labels(variants)
    match_names(ids, known, "variant", arg, absent_variant_remedy)
  }
  choose_positions(chosen, nrow(variants), find, "variant", arg)
}

# A row for each chromosome: its number of variants, first and last position, and the mean of each of `columns`.
chromosome_table <- function(variants, columns) {
  rows <- unname(split(seq_len(nrow(variants)), chromosome_ranks(variants$chromosome)))
  ends <- vapply(rows, function(at) {
    positions <- variants$base_pair_location[at]
    if (is_all_missing(positions)) rep(NA_integer_, 2) else range(positions, na.rm = TRUE)
  }, integer(2))
  means <- lapply(columns, function(column) vapply(rows, function(at) mean(column[at], na.rm = TRUE), 0))
  new_table(c(list(chromosome = variants$chromosome[vapply(rows, `[`, 1L, 1)], variants = lengths(rows),
                   start = ends[1, ], end = ends[2, ]), means))
}
