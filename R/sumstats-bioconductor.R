# Tables held in R, as lists of columns.

table_columns <- function(x) {
  # Results may keep these columns, and a data.table's are sorted and changed in place.
  if (inherits(x, "data.table")) return(data.table::copy(as.list(x)))
  if (is.data.frame(x)) return(as.list(x))
  if (inherits(x, "SummarizedExperiment")) return(experiment_columns(x))
  sites <- list(chromosome = as.character(GenomicRanges::seqnames(x)), base_pair_location = GenomicRanges::start(x))
  # `variant` is the last of the generic names of an id, so any id column comes before the ranges' names.
  c(sites, s4_columns(GenomicRanges::mcols(x)), if (!is.null(names(x))) list(variant = names(x)))
}

s4_columns <- function(table) {
  stats::setNames(lapply(seq_along(names(table)), function(column) table[[column]]), names(table))
}

# Trait after trait.
experiment_columns <- function(x) {
  ranges <- if (inherits(x, "RangedSummarizedExperiment")) SummarizedExperiment::rowRanges(x)
  variants <- if (inherits(ranges, "GRanges")) {
    table_columns(ranges)
  } else {
    c(s4_columns(SummarizedExperiment::rowData(x)), if (!is.null(rownames(x))) list(variant = rownames(x)))
  }
  assays <- sapply(SummarizedExperiment::assayNames(x), simplify = FALSE, function(name) {
    as.vector(as.matrix(SummarizedExperiment::assay(x, name, withDimnames = FALSE)))
  })
  traits <- if (is.null(colnames(x))) paste0("trait", seq_len(ncol(x))) else colnames(x)
  n <- SummarizedExperiment::colData(x)[["n"]]
  c(list(trait = rep(traits, each = nrow(x))), assays, if (!is.null(n)) list(n = rep(n, each = nrow(x))),
    lapply(variants, `[`, rep(seq_len(nrow(x)), ncol(x))))
}
