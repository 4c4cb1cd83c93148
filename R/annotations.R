#' Read annotations of variants
#'
#' Builds a matrix of variants by annotations from the files of LDSC and PolyFun, and from regions.
#'
#' A file ending in `.annot` or `.annot.gz` gives its columns other than CHR, BP, SNP and CM, and PolyFun's A1 and
#' A2. Files with the same header, such as one per chromosome, are stacked. Their rows are matched to `variants` by id
#' or else by position, and by the alleles in either order if both sides have them; an absent variant gets 0, with a
#' warning. Thin files, without SNP or BP, must together have one row for each variant. If they are named by chromosome,
#' as `coding.22.annot.gz` is, they may come in any order. PolyFun's Parquet files are not read.
#'
#' Any other path is a BED file. It gives one column of 0 and 1, as do the regions in an element of a list.
#'
#' @inheritSection ld_matrix Regions
#' @param files A character vector of paths, or a list of paths and regions. A name is used for its regions' column,
#'   which is otherwise named after the file.
#' @param variants A table of variants, such as summary statistics, or a result of [read_genotypes()] or
#'   [ld_matrix()].
#'   By default, the variants of the first `.annot` files.
#' @return A numeric matrix with a row for each variant, named by id or, if that is missing or shared,
#'   `chromosome:position:other:effect`.
#' @family files
#' @examples
#' example <- function(name) system.file("extdata", name, package = "traitwise")
#' panel <- read_plink(example("panel.bed"))
#' annotations <- read_annotations(c(example("baseline.annot.gz"), example("enhancers.bed")), panel)
#' colMeans(annotations)
#' @export
read_annotations <- function(files, variants = NULL) {
  if (is.data.frame(files) || inherits(files, "GRanges")) files <- list(regions = files)
  if (!is.list(files) || length(files) == 0) check_paths(files)
  if (!is.null(variants)) variants <- as_reference(variants, alleles = FALSE)$variants
  ending <- "[.]annot([.](b?gz|zst|bz2|xz|zip|parquet))?$"
  is_annot <- vapply(files, function(x) {
    is.character(x) && length(x) > 0 && all(grepl(ending, x, ignore.case = TRUE))
  }, NA)
  paths <- unlist(files[is_annot], use.names = FALSE)
  tables <- lapply(paths, read_annot)
  headers <- lapply(tables, `[[`, "header")
  groups <- split(seq_along(paths), match(headers, headers))
  stacks <- lapply(groups, function(members) stack_annots(tables[members], paths[members], variants))
  own_rows <- is.null(variants)
  if (own_rows) variants <- Find(Negate(is.null), lapply(stacks, `[[`, "variants"))
  if (own_rows && !all(is_annot)) abort("Regions need `variants`, to say which variants lie in them.")
  width <- sum(!is_annot, vapply(stacks, function(stack) length(stack$values), 0))
  # The columns, and then the matrix.
  check_room(2 * NROW(variants) * width, "`files` and `variants`")
  parts <- c(lapply(stacks, annot_columns, variants),
             lapply(which(!is_annot), region_column, files = files, variants = variants))
  # Columns follow the order of `files`.
  places <- c(rep(which(is_annot), lengths(files[is_annot]))[vapply(groups, min, 1L)], which(!is_annot))
  columns <- unlist(unname(parts[order(places)]), recursive = FALSE)
  values <- as.double(unlist(columns, use.names = FALSE))
  dim(values) <- c(nrow(variants), length(columns))
  dimnames(values) <- list(variant_labels(variants), names(columns))
  values
}

read_annot <- function(path) {
  source <- quoted(path)
  if (grepl("[.]parquet$", path, ignore.case = TRUE, useBytes = TRUE)) {
    cannot_read(source, "Parquet is not read. Write its table as text, to a file that ends in .annot or .annot.gz.")
  }
  columns <- read_table(path)
  keys <- header_keys(names(columns))
  # Annotations may be called A1 and A2 too, but they are numbers.
  is_allele <- keys %in% c("a1", "a2") & all(c("a1", "a2") %in% keys[!vapply(columns, is.numeric, NA)])
  annotations <- columns[!keys %in% c("chr", "bp", "snp", "cm") & !is_allele]
  if (length(annotations) == 0) cannot_read(source, "it has no column besides CHR, BP, SNP and CM.")
  if (!anyNA(suppressWarnings(as.numeric(names(annotations))))) cannot_read(source, "it has no header. Add one.")
  sites <- columns[keys %in% c("chr", "bp", "snp") | is_allele]
  sites <- find_fields(sites, list(effect_allele = "a1", other_allele = "a2"))
  list(header = names(columns), values = Map(as_numbers, annotations, names(annotations), source),
       variants = if (any(c("snp", "bp") %in% keys)) variant_columns(sites, length(columns[[1]]), source))
}

stack_annots <- function(tables, paths, variants) {
  values <- lapply(tables, `[[`, "values")
  listed <- if (!is.null(tables[[1]]$variants)) lapply(tables, `[[`, "variants")
  check_separate_variants(listed, paths, "Read each by itself, and `cbind()` the results.")
  if (is.null(listed) && length(values) > 1) values <- values[thin_annot_order(values, paths, variants)]
  list(source = quoted(paths[1]), values = if (length(values) == 1) values[[1]] else do.call(Map, c(list(c), values)),
       variants = if (!is.null(listed)) new_table(stack_columns(listed)))
}

# Files that are to be stacked must not be versions of one another. `variants` has the columns that each one lists.
check_separate_variants <- function(variants, paths, remedy) {
  firsts <- lapply(variants, lapply, `[`, 1)
  again <- anyDuplicated(firsts)
  if (again > 0) {
    earlier <- Position(function(first) identical(first, firsts[[again]]), firsts)
    abort(quoted(paths[earlier]), " and ", quoted(paths[again]), " have the same columns and begin with the same ",
          "variant, so they cannot be stacked. ", remedy)
  }
}

# That of the chromosomes of `variants`, if each file is named after one and has its number of rows. A listing of a
# folder puts 10 before 2.
thin_annot_order <- function(values, paths, variants) {
  runs <- rle(as.character(variants$chromosome))
  at <- match(sub("^(.*[^0-9])?([0-9]+|X|Y)[.]annot.*$", "\\2", basename(paths)), runs$values)
  is_named <- identical(runs$lengths[at], vapply(values, function(columns) length(columns[[1]]), 0L))
  if (is_named) order(at) else seq_along(values)
}

annot_columns <- function(stack, variants) {
  if (is.null(stack$variants)) {
    if (!identical(length(stack$values[[1]]), nrow(variants))) {
      cannot_read(stack$source, "without SNP or BP columns it needs `variants` with as many rows (",
                  length(stack$values[[1]]), ")", if (!is.null(variants)) paste0(", but that has ", nrow(variants)),
                  ".")
    }
    return(stack$values)
  }
  if (identical(stack$variants, variants)) return(stack$values)
  rows <- annot_rows(variants, stack$variants)
  absent <- which(is.na(rows))
  if (length(absent)) {
    warn(count_text(length(absent)), " of ", counted(length(rows), "variant"), " are absent from ", stack$source,
         ", and get 0 for its annotations.")
  }
  lapply(stack$values, function(column) replace(column[rows], absent, 0))
}

# Each variant's row among the `listed` ones, or NA.
annot_rows <- function(variants, listed) {
  variants$chromosome <- chromosomes_as_in(variants$chromosome, listed$chromosome)
  rows <- match(variants$rsid, listed$rsid, incomparables = NA)
  if (anyNA(rows)) {
    chromosomes <- unique(listed$chromosome)
    site <- function(table) match(table$chromosome, chromosomes, incomparables = NA) * 2^32 + table$base_pair_location
    rows[is.na(rows)] <- match(site(variants)[is.na(rows)], site(listed), incomparables = NA)
  }
  if (is_all_missing(listed$other_allele)) return(rows)
  # That is the first row at the site, which may be another allele's.
  known <- which(!is.na(rows) & !is.na(variants$effect_allele) & !is.na(variants$other_allele))
  wanted <- c(variant_rows(listed, rows[known], variant_fields[1:3]),
              variant_rows(variants, known, variant_fields[4:5]))
  replace(rows, known, abs(native(rs_locate_variants(wanted, listed))))
}

region_column <- function(i, files, variants) {
  x <- files[[i]]
  is_path <- is.character(files) || (is.character(x) && length(x) == 1 && utils::file_test("-f", x))
  regions <- if (is_path) read_bed_regions(x) else as_regions(x, paste0("files[[", i, "]]"))
  name <- names(files)[i]
  if (is.null(name) || !nzchar(name)) {
    name <- if (is_path) sub(bed_ending, "", basename(x), ignore.case = TRUE) else paste0("regions", i)
  }
  stats::setNames(list(!is.na(assign_regions(variants, regions))), name)
}

# A method's `annotations` for the `size` variants of `along`, which may have `ids`: their `table`, a matrix of any
# numeric type that is not copied, and the `names` of its columns.
check_annotations <- function(annotations, size, ids, along) {
  if (NROW(annotations) != size) {
    abort("`annotations` has ", NROW(annotations), " rows, but ", along, " has ", size, ". Give one for each, as ",
          "`read_annotations()` does.")
  }
  if (NCOL(annotations) > 2000) abort("`annotations` has ", ncol(annotations), " columns, and the limit is 2,000.")
  if (is.data.frame(annotations)) annotations[] <- lapply(annotations, function(x) if (is.logical(x)) x + 0L else x)
  if (is.atomic(annotations) && is.null(dim(annotations))) annotations <- as.matrix(annotations)
  table <- if (is.logical(annotations) && is.matrix(annotations)) annotations else check_matrix(annotations, TRUE)
  check_aligned(rownames(table), ids, "`annotations`", along)
  names <- colnames(table) %||% character(ncol(table))
  list(table = table, names = ifelse(is.na(names) | names == "", paste0("A", seq_along(names)), names))
}
