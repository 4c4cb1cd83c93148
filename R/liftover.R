#' Move to another genome build
#'
#' Moves the positions of summary statistics, weights, regions, or the variants of a panel or of LD by a UCSC chain
#' file, such as `hg19ToHg38.over.chain.gz`. The package has none: UCSC and Ensembl publish them.
#'
#' On a stretch that the new build reverses, alleles are complemented, so effects and genotypes keep their meaning. The
#' rows keep their order and their ids, even ids that spell the old position. Nothing tells which build `x` is in, so
#' check that it is the one that the chain is from.
#'
#' @section Reasons:
#' | Reason | Meaning |
#' |---|---|
#' | `no position` | The chromosome or position is missing |
#' | `unmapped` | No chain aligns any of its bases |
#' | `split` | No one chain aligns enough of them: all of a variant's shorter allele, or `min_match` of a region |
#' | `several places` | More than one chain does |
#' | `reversed indel` | On a reversed stretch, its alleles cannot be restated without the genome's sequence |
#'
#' @param x A data frame or `GRanges` of variants; a path that [read_sumstats()] or [read_pgs()] takes; a panel from
#'   [read_genotypes()]; an [ld] object; or regions, as in [ld_matrix()]. A table without alleles that has a `start`
#'   and an `end` is regions.
#' @param chain A string: the path of the chain file.
#' @param min_match A number above 0 and up to 1: the share of a region's bases that must align. It then runs from the
#'   first of those to the last.
#' @return `x` without the rows that were dropped. A table keeps its other columns, and paths and strings give a data
#'   frame. One whose ids spell its alleles (`gtex`, `neale`) comes back as from [read_sumstats()]. Attribute
#'   `"dropped"` is a data frame of `source_row`, `rsid` (`NA` for regions) and `reason`, which a message counts.
#' @family files
#' @examples
#' chain <- tempfile()
#' writeLines(c("chain 900 chr1 9000 + 0 1000 chr1 9000 + 5000 5900 1", "400 100 0", "500", "",
#'              "chain 500 chr2 9000 + 0 1000 chr2 5000 - 1000 2000 2", "1000"), chain)
#' study <- data.frame(rsid = c("rs1", "rs2", "rs3"), chromosome = c(1, 1, 2),
#'                     base_pair_location = c(100, 450, 1),
#'                     effect_allele = "A", other_allele = "C", beta = 0.1)
#' lifted <- liftover(study, chain)
#' lifted
#' attr(lifted, "dropped")
#' liftover("1:1-300", chain)
#' unlink(chain)
#' @export
liftover <- function(x, chain, min_match = 0.95) {
  min_match <- check_number(min_match, 0, 1, open = c(TRUE, FALSE))
  chains <- read_chains(check_string(chain))
  # A chromosome's name may hold a dot, but only before a version.
  are_paths <- is.character(x) && (all(file.exists(system_path(x))) || any(grepl("/|[.][A-Za-z]", x, useBytes = TRUE)))
  if (are_paths && !any(is_bed_path(x))) {
    x <- if (length(x) == 1 && !is.null(weights <- read_weights_file(x))) weights else as_sumstats(x, "x")
  }
  if (!is_variant_source(x)) x <- as_regions(x)
  # A harmonised score has two sets of positions.
  if (is.data.frame(x) && all(c("effect_weight", "hm_pos") %in% header_keys(names(x)))) x <- read_pgs(x)
  if (is.data.frame(x) && !is.null(layout_of(x)$id)) x <- as_sumstats(x, "x")
  if (NROW(x) == 0) abort("`x` has no rows.")
  are_regions <- is_region_table(x)
  sites <- if (are_regions) as_regions(x) else as_reference(x, alleles = FALSE)$variants
  moved <- if (are_regions) lift_spans(sites, chains, min_match) else lift_variants(sites, alleles_of(x), chains)
  kept <- which(is.na(moved$reason))
  dropped <- which(!is.na(moved$reason))
  counts <- table(factor(moved$reason[dropped], liftover_reasons))
  counts <- paste(count_text(counts[counts > 0]), names(counts)[counts > 0], collapse = "; ")
  if (length(kept) == 0) {
    abort("Nothing in `x` could be moved (", counts, "). Check that `chain` is from its genome build and species.")
  }
  inform("Moved ", count_text(length(kept)), " of ", counted(nrow(sites), if (are_regions) "region" else "variant"),
         " (", count_text(sum(moved$reversed[kept])), " to the other strand).",
         if (length(dropped)) paste0(" Dropped: ", counts, "."))
  lifted <- with_lifted(x, kept, lapply(moved, `[`, kept), are_regions)
  attr(lifted, "dropped") <- new_table(list(source_row = dropped, rsid = as.character(sites$rsid)[dropped],
                                            reason = moved$reason[dropped]))
  lifted
}

# The second to fourth are in the order of Rust's `chain::Reason`.
liftover_reasons <- c("no position", "unmapped", "split", "several places", "reversed indel")

# The file's `lines`, and for each chain the chromosomes that it is `from` and `to`, and whether it is `reversed`.
read_chains <- function(path) {
  lines <- read_text(path, list(header = FALSE, sep = "", quote = "", colClasses = "character"))[[1]]
  chains <- reading(path, rs_chains(lines))
  list(lines = lines, from = as_chromosomes(chains$from), to = as_chromosomes(chains$to), reversed = chains$reversed)
}

is_region_table <- function(x) {
  keys <- header_keys(names(x))
  length(alleles_of(x)) == 0 && (inherits(x, "GRanges") || ("start" %in% keys && any(region_columns$end %in% keys)))
}

# Whether each column is known to hold alleles, whichever of them has the effect.
holds_alleles <- function(table) {
  known <- list(generic_names[variant_fields[4:5]], layout_of(table)$fields[variant_fields[4:5]], allele_pairs)
  header_keys(names(table)) %in% unlist(known)
}

alleles_of <- function(x) {
  columns <- table_columns(if (inherits(x, c("plink", "ld"))) x$variants else x)
  lapply(unname(columns[holds_alleles(columns)]), as_alleles)
}

# The new `chromosome`, `start` and `end` of each span, whether it is `reversed`, and NA or the `reason` to drop it.
lift_spans <- function(spans, chains, least) {
  known <- unique(chains$from)
  spans$chromosome <- chromosomes_as_in(spans$chromosome, known)
  placed <- !is.na(spans$chromosome) & !is.na(spans$end) & spans$end > 0
  numbered <- list(chromosome = replace(match(spans$chromosome, known, 0L), !placed, 0L), start = spans$start,
                   end = spans$end)
  lifted <- native(rs_lift(chains$lines, match(chains$from, known), numbered, least))
  list(chromosome = chains$to[lifted$chain], start = lifted$start, end = lifted$end,
       reversed = chains$reversed[lifted$chain],
       reason = replace(c(NA, liftover_reasons[2:4])[lifted$reason + 1L], !placed, liftover_reasons[1]))
}

lift_variants <- function(variants, alleles, chains) {
  check_positions(variants)
  # 0 for what is not bases, and NA for no allele.
  bases <- lapply(alleles, function(column) {
    as.integer(recode_text(column, function(text) {
      replace(nchar(text, "bytes") * grepl("^[ACGTN]+$", text, useBytes = TRUE), text %in% c(NA, "0"), NA)
    }))
  })
  across <- function(pick) do.call(pick, c(bases, list(rep(NA_integer_, nrow(variants)), na.rm = TRUE)))
  shorter <- across(pmin)
  extent <- pmax(shorter, 1L, na.rm = TRUE) - 1L
  start <- variants$base_pair_location
  moved <- lift_spans(list(chromosome = variants$chromosome, start = start, end = start + extent), chains, 1)
  moved$reason[which(moved$end - moved$start != extent)] <- "split"
  is_lone <- Reduce(`+`, lapply(bases, Negate(is.na)), 0) < 2
  is_indel <- shorter == 0 | across(pmax) != shorter | (shorter > 1 & is_lone)
  moved$reason[which(is.na(moved$reason) & moved$reversed & is_indel)] <- "reversed indel"
  moved
}

reverse_complement <- function(alleles) {
  recode_text(alleles, function(text) {
    letters <- strsplit(chartr("ACGTacgt", "TGCAtgca", text), "")
    replace(vapply(letters, function(x) paste(rev(x), collapse = ""), ""), is.na(text), NA)
  })
}

# The `kept` rows of `x`, at the places that they have `moved` to.
with_lifted <- function(x, kept, moved, are_regions) {
  if (inherits(x, c("plink", "ld"))) {
    if (inherits(x, "plink")) {
      x <- check_plink(x)
      x$source <- source_rows(x$source, kept)
      x$variants <- variant_rows(x$variants, kept, names(x$variants))
    } else if (length(kept) < nrow(x)) {
      x <- ld_matrix(x, kept)
    }
    x$variants <- lifted_columns(x$variants, moved, FALSE)
    return(x)
  }
  if (is.data.frame(x)) return(`row.names<-`(lifted_columns(x[kept, , drop = FALSE], moved, are_regions), NULL))
  # A GRanges keeps its way of naming chromosomes, and loses the old build's lengths.
  x <- x[kept]
  prefixed <- startsWith(as.character(GenomicRanges::seqnames(x)), "chr")
  names <- ifelse(prefixed, paste0("chr", sub("^MT$", "M", moved$chromosome)), moved$chromosome)
  strand <- as.character(GenomicRanges::strand(x))
  end <- if (are_regions) moved$end else moved$start + GenomicRanges::width(x) - 1L
  strand <- ifelse(moved$reversed, chartr("+-", "-+", strand), strand)
  lifted <- GenomicRanges::makeGRangesFromDataFrame(data.frame(seqnames = names, start = moved$start, end, strand))
  GenomicRanges::mcols(lifted) <- lifted_alleles(GenomicRanges::mcols(x), moved$reversed)
  stats::setNames(lifted, names(x))
}

lifted_columns <- function(table, moved, are_regions) {
  names <- if (are_regions) {
    lapply(region_columns, function(keys) names(table)[first_match(keys, header_keys(names(table)))])
  } else {
    found <- find_fields(as.list(table))$names
    list(chromosome = c(stats::na.omit(found["chromosome"]), "chromosome")[1],
         start = c(stats::na.omit(found["base_pair_location"]), "base_pair_location")[1])
  }
  for (field in names(names)) table[[names[[field]]]] <- moved[[field]]
  lifted_alleles(table, moved$reversed)
}

lifted_alleles <- function(table, reversed) {
  for (column in if (any(reversed)) which(holds_alleles(table))) {
    alleles <- if (is.logical(table[[column]])) as_alleles(table[[column]]) else as.character(table[[column]])
    table[[column]] <- replace(alleles, reversed, reverse_complement(alleles[reversed]))
  }
  table
}
