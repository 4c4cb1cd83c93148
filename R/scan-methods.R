#' Summarise, plot and convert a scan
#'
#' @param x,object A result of [scan_loci()] or [colocalize()], or some of its rows.
#' @param y String: the numeric column to plot along the genome. By default `PP.H4`, `posterior_prob`, `pip`, or the
#'   first.
#' @param ... Unused.
#' @return `summary()` gives a data frame with a row for each locus: its place, its status and its number of `rows`.
#'   `plot()` gives a ggplot, with a point for each row. `as_granges()` gives a `GRanges` with the table's columns: a
#'   row that has a `chromosome` and `base_pair_location` lies there, and any other spans its locus.
#'   `as.data.frame()` gives the plain table. `credible_sets()` gives a row for each credible set, with its `size`, its
#'   `lead` and all its `variants`. A set that traits share is named after them all. Some of a scan's rows give
#'   the sets of their own loci.
#' @name scan-methods
#' @family scan
#' @examples
#' example <- function(file) system.file("extdata", file, package = "traitwise")
#' studies <- list(ldl = example("ldl.fastGWA.gz"), heart = example("heart.tsv.gz"))
#' found <- scan_loci(studies, "hyprcoloc")
#' summary(found)
#' plot(found)
NULL

#' @rdname scan-methods
#' @export
summary.traitwise_scan <- function(object, ...) {
  if (is.null(attr(object, "loci"))) return(summary(as.data.frame(object), ...))
  loci <- attr(object, "loci")
  status <- attr(object, "status")
  new_table(c(loci, status[2:3], list(rows = tabulate(match(object$locus, loci$locus), nrow(loci))),
              status[-(1:3)]))
}

#' @rdname scan-methods
#' @export
as.data.frame.traitwise_scan <- function(x, ...) new_table(.subset(x, names(x)))

# `subset()` names every column, and a data frame then drops what the plots need.
#' @export
`[.traitwise_scan` <- function(x, ...) {
  part <- NextMethod()
  if (is.data.frame(part) && all(names(x) %in% names(part))) {
    for (name in c("status", "loci", "inputs")) attr(part, name) <- attr(x, name)
    sets <- attr(x, "sets")
    if (nrow(part) < nrow(x) && !is.null(sets)) sets[!names(sets) %in% part[["locus"]]] <- list(NULL)
    attr(part, "sets") <- sets
  }
  part
}

scan_check <- function(x, arg = deparse(substitute(x))) {
  if (!is.data.frame(x) || is.null(attr(x, "loci")) || !all(x[["locus"]] %in% attr(x, "loci")$locus)) {
    abort("`", arg, "` must be a result of `scan_loci()` or `colocalize()`, or some of its rows with all columns.")
  }
  x
}

# Each row's `chromosome`, `start` and `end`.
scan_places <- function(x) {
  places <- attr(scan_check(x), "loci")
  places <- lapply(places[-1], `[`, match(x$locus, places$locus))
  own <- which(!is.na(x[["chromosome"]]) & !is.na(x[["base_pair_location"]]))
  places$chromosome[own] <- as.character(x[["chromosome"]][own])
  places$start[own] <- places$end[own] <- x[["base_pair_location"]][own]
  places
}

#' @rdname scan-methods
#' @export
as_granges <- function(x) {
  places <- scan_places(x)
  if (!requireNamespace("GenomicRanges", quietly = TRUE)) {
    abort("`as_granges()` needs the GenomicRanges package. Install it.")
  }
  reserved <- c("seqnames", "ranges", "strand", "seqlevels", "seqlengths", "isCircular", "start", "end",
                "width", "element")
  columns <- as.data.frame(x)
  names(columns) <- utils::tail(make.unique(c(reserved, names(columns))), ncol(columns))
  ranges <- GenomicRanges::makeGRangesFromDataFrame(new_table(places))
  GenomicRanges::mcols(ranges) <- columns
  ranges
}

#' @rdname scan-methods
#' @export
credible_sets.traitwise_scan <- function(x, ...) {
  sets <- attr(scan_check(x), "sets")
  sizes <- vapply(sets, function(own) length(own$trait), 1L)
  locus <- rep(seq_along(sets), sizes)
  members <- if (length(locus) > 0) stack_columns(unname(sets[sizes > 0]))
  # A scan of version 0.1.0 kept only the members' names.
  field <- function(name, type) as.vector(members[[name]] %||% rep(NA, length(locus)), type)
  key <- paste(locus, field("set", "integer"), field("trait", "character"))
  set <- match(key, key)
  ranked <- order(set, -field("pip", "double"))
  leads <- ranked[!duplicated(set[ranked])]
  of_leads <- function(types) Map(function(name, type) field(name, type)[leads], names(types), types)
  new_table(c(
    list(locus = as.character(names(sets))[locus[leads]], trait = field("trait", "character")[leads],
         cs = field("set", "integer")[leads], size = tabulate(set)[set[leads]],
         lead = field("variant", "character")[leads]),
    of_leads(c(pip = "double", z = "double", chromosome = "character", base_pair_location = "integer",
               effect_allele = "character", other_allele = "character", min_abs_corr = "double", cluster = "integer",
               ld_doubtful = "logical")),
    list(variants = unname(vapply(split(field("variant", "character")[ranked], set[ranked]), paste, "",
                                  collapse = ",")))
  ))
}
