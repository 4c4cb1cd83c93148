#' Make an LD object from a matrix
#'
#' Joins correlations computed elsewhere to the variants and alleles that they are for, so that statistics can be
#' aligned to them by [harmonize()].
#'
#' Asymmetry, a diagonal other than 1 and correlations beyond 1 are repaired if they are within 0.001, and are errors
#' otherwise. More than 50 variants without one negative value draw a warning, as they may be r squared.
#'
#' @param R Signed correlations between counts of the effect alleles: a numeric matrix or data frame, a sparse
#'   `Matrix`, which stays sparse, or a list of dense blocks in order. Its names are ignored.
#' @param variants A data frame or `GRanges` with one row for each row of `R`: `effect_allele`, `other_allele`, and
#'   `rsid` or `chromosome` and `base_pair_location`.
#' @param n A number: how many samples `R` was computed from, or `NA`.
#' @return An [ld] object.
#' @family files
#' @examples
#' variants <- data.frame(rsid = c("rs1", "rs2", "rs3"), effect_allele = "A", other_allele = "G")
#' ld <- as_ld(list(matrix(c(1, -0.6, -0.6, 1), 2), matrix(1)), variants, n = 500)
#' as.matrix(ld)
#' @export
as_ld <- function(R, variants, n = NA) {
  if (missing(variants)) abort("`variants` is missing. Give the ids or positions, and the alleles, of the rows of `R`.")
  table <- as_reference(variants)$variants
  table <- new_table(.subset(table, intersect(ld_variant_fields, names(table))))
  n <- if (length(n) == 0 || (length(n) == 1 && is.na(n))) NA else check_number(n, min = 2)
  imported <- ld_import(R, nrow(table), labels = variant_labels(table))
  new_ld(table, n, imported$layout, imported$storage)
}

# The `layout` and `storage` of a bare matrix or list of blocks, which must have `size` variants.
# With `in_place`, dense `blocks` are checked but not copied.
ld_import <- function(R, size, labels = NULL, arg = "R", size_arg = "variants", in_place = FALSE) {
  layout <- if (is.list(R) && !is.data.frame(R)) "block" else "dense"
  if (isS4(R) && inherits(R, "sparseMatrix")) layout <- "sparse"
  if (inherits(R, "ld")) abort("`", arg, "` is an `ld` object already. Choose variants from it with `ld_matrix()`.")
  block <- function(i) {
    # `R[rows, rows]` of a single variant is a bare number.
    lone <- is.numeric(R[[i]]) && length(R[[i]]) == 1
    check_matrix(if (lone) as.matrix(R[[i]]) else R[[i]], arg = paste0(arg, "[[", i, "]]"))
  }
  blocks <- switch(layout, sparse = list(R), dense = list(check_matrix(R, arg = arg)),
                   block = lapply(seq_along(R), block))
  sizes <- vapply(blocks, dim, integer(2))
  oblong <- match(TRUE, sizes[1, ] != sizes[2, ], 0)
  if (oblong > 0) {
    abort(if (layout == "block") paste("Block", oblong, "of "), "`", arg, "` is ", shape(blocks[[oblong]]),
          ", but must be square, with a row and a column for each of its variants.")
  }
  if (sum(sizes[1, ]) != size) {
    abort("`", arg, "` has ", sum(sizes[1, ]), " variants, but `", size_arg, "` has ", size,
          ". Give the same variants in the same order.")
  }
  imported <- if (layout == "sparse") {
    for (class in c("CsparseMatrix", "generalMatrix", "dMatrix")) R <- methods::as(R, class)
    slots <- function(matrix) list(p = matrix@p, i = matrix@i, x = matrix@x)
    native(rs_ld_from_sparse(slots(R), slots(Matrix::t(R))))
  } else if (in_place) {
    list(storage = list(blocks = blocks), negative = native(rs_ld_check_blocks(blocks)))
  } else {
    native(rs_ld_from_blocks(blocks, layout == "dense", if (layout == "dense") labels))
  }
  if (size > 50 && !imported$negative) {
    warn("`", arg, "` has no negative value, so it may be r squared. The methods need the signed correlation r.")
  }
  list(layout = layout, storage = imported$storage)
}
