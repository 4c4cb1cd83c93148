#' LD objects
#'
#' An `ld` object holds the signed correlations between counts of the variants' **effect alleles**. [ld_matrix()],
#' [as_ld()] and [read_ld()] make one. [susie_rss()], [susie_z()] and [hyprcoloc()] take one in place of a matrix.
#'
#' It is a list of `variants` (a data frame of `rsid`, `chromosome`, `base_pair_location`, `effect_allele`,
#' `other_allele` and, if known, `effect_allele_frequency`), `n` (the reference's samples, or `NA`) and `layout`
#' (`"dense"`, `"block"`, `"window"` or `"sparse"`). Its storage is private: doubles if dense, and otherwise 32-bit
#' floats. It survives [saveRDS()].
#'
#' @param x An `ld` object.
#' @param ... Not used.
#' @return `as.matrix()` gives a symmetric matrix with a unit diagonal and 0 where nothing is stored. Rows are named by
#'   id or, if that is missing or shared, `chromosome:position:other:effect`. `print()` returns `x` invisibly.
#' @family files
#' @examples
#' panel <- read_plink(system.file("extdata", "panel.bed", package = "traitwise"))
#' ld <- ld_matrix(panel, window_kb = 50)
#' ld
#' round(as.matrix(ld_matrix(ld, 1:4)), 2)
#' @name ld
#' @export
as.matrix.traitwise_ld <- function(x, ...) {
  size <- nrow(x$variants)
  if (x$layout != "dense") check_dense_size(size, "Cut a region with `ld_matrix()`, or keep the window or blocks.")
  storage <- ld_storage(x)
  labels <- variant_labels(x$variants)
  if (x$layout != "dense") storage <- native(rs_ld_cut(storage, seq_len(size), logical(size), TRUE, labels))
  values <- storage$values
  if (!identical(rownames(values), labels)) dimnames(values) <- list(labels, labels)
  values
}

#' @rdname ld
#' @export
dim.traitwise_ld <- function(x) rep(nrow(x$variants), 2)

#' @rdname ld
#' @export
dimnames.traitwise_ld <- function(x) rep(list(variant_labels(x$variants)), 2)

#' @rdname ld
#' @export
print.traitwise_ld <- function(x, ...) {
  storage <- x$storage
  bytes <- if (ld_on_disk(x)) {
    sum(as.double(storage$lengths)) * (storage$bits / 8 + 4 * (x$layout == "sparse"))
  } else {
    sum(vapply(storage, function(part) length(part) * if (is.double(part)) 8 else 4, 0))
  }
  cat("LD of ", nrow(x), " variants, ", x$layout, " layout",
      if (!is.na(x$n)) paste0(", from ", count_text(x$n), " samples"),
      "\n", count_text(bytes), " bytes in ", if (ld_on_disk(x)) storage$path else "memory", "\n", sep = "")
  invisible(x)
}

# In the order of their numbers in the store.
ld_layouts <- c("dense", "block", "window", "sparse")
ld_variant_fields <- c("rsid", "chromosome", "base_pair_location", "effect_allele", "other_allele",
                       "effect_allele_frequency")

new_ld <- function(variants, n, layout, storage) {
  structure(list(variants = variants, n = as.double(n), layout = layout, storage = storage),
            class = c("traitwise_ld", "ld"))
}

ld_on_disk <- function(x) !is.null(x$storage[["path"]])

check_ld_object <- function(x, arg = deparse(substitute(x))) {
  if (!inherits(x, "traitwise_ld")) {
    abort("`", arg, "` must be an `ld` object, not ", describe(x), ". Make one with `ld_matrix()` or `as_ld()`.")
  }
  storage <- x$storage
  size <- if (ld_on_disk(x)) length(storage$lengths) else if (is.matrix(storage$values)) nrow(storage$values)
  if (is.null(size)) size <- length(storage$offsets) - 1
  if (!isTRUE(nrow(x$variants) == size)) {
    abort("The `variants` of this `ld` object no longer match its values. Choose variants with `ld_matrix()`.")
  }
  x
}

# The values in memory, as `files::ld::view()` in Rust borrows them. Those of a store are read.
ld_storage <- function(x) {
  if (!ld_on_disk(check_ld_object(x))) return(x$storage)
  native(rs_ld_load(x$storage, seq_len(nrow(x)), if (x$layout == "dense") variant_labels(x$variants)))
}

check_dense_size <- function(size, remedy) {
  if (size > 50000) {
    abort("Dense LD is limited to 50,000 variants, and these ", count_text(size), " would take ",
          count_text(round(8 * size^2 / 1e9)), " GB. ", remedy)
  }
}
