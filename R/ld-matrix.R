#' Compute or cut LD
#'
#' Computes the correlations between variants from a panel, or cuts some variants out of an [ld] object.
#'
#' The correlation is Pearson's, with each missing call replaced by its variant's mean, so that dense LD and each
#' block are positive semi-definite. Without missing calls it equals `plink --r --keep-allele-order`. A variant that
#' does not vary has 0 with all others, and a warning counts those. All samples count, founders or not.
#'
#' LD from calls is summed in whole numbers, 256 variants at a time, and is fastest where variants are rare or in LD.
#' LD from dosages is accurate to about 1e-6, and holds about 1 GB of them at a time, however many there are.
#'
#' Without `window_kb`, `window_cm` or `blocks`, all pairs of up to 50,000 variants are computed, in the order asked
#' for. With one of them the variants are sorted by chromosome and position. A cut keeps the order asked for and the
#' layout, except that reordering a window or blocks makes them sparse.
#'
#' @section Regions:
#' Regions are a data frame of `chromosome` (or `chr`), `start` and `end` (or `stop`), counted from 1 with both ends
#' included; a `GRanges`; strings such as `"chr22:20,000,000-21,000,000"` or `"22"`; or the path of a BED file, whose
#' starts count from 0.
#'
#' @param x A result of [read_genotypes()], or an [ld] object.
#' @param variants Numbers, logicals, ids or a table of variants; by default all. A table, such as one from
#'   [harmonize()], is matched by site and alleles, and **the result counts the table's effect alleles**.
#' @param region Regions that restrict the variants.
#' @param window_kb,window_cm A number: keep the pairs on one chromosome that are at most this many kilobases, or
#'   centimorgans, apart.
#' @param blocks Regions: keep the pairs within one. A variant belongs to the last-starting block that contains it,
#'   or else stands alone.
#' @param samples Numbers, logicals or `iid`s of at least two samples; by default all.
#' @return An [ld] object.
#' @family files
#' @examples
#' example <- function(name) system.file("extdata", name, package = "traitwise")
#' panel <- read_plink(example("panel.bed"))
#' ld_matrix(panel, window_cm = 0.2)
#'
#' ldl <- harmonize(example("ldl.fastGWA.gz"), panel)
#' locus <- ldl[ldl$chromosome == "1" & ldl$base_pair_location < 2e6, ]
#' fit <- susie_rss(locus$beta / locus$standard_error, ld_matrix(panel, locus), n = median(locus$n))
#' fit$sets$cs
#' @export
ld_matrix <- function(x, variants = NULL, region = NULL, window_kb = NULL, window_cm = NULL, blocks = NULL,
                      samples = NULL) {
  if (!inherits(x, c("traitwise_plink", "traitwise_ld"))) {
    abort("`x` must be a result of `read_genotypes()` or an `ld` object, not ", describe(x),
          ". For a matrix, see `as_ld()`.")
  }
  given <- !vapply(list(window_kb = window_kb, window_cm = window_cm, blocks = blocks, samples = samples), is.null, NA)
  if (inherits(x, "ld")) {
    if (any(given)) abort("`", names(which(given))[1], "` needs genotypes, but `x` is LD already. Give the panel.")
    return(ld_cut(check_ld_object(x), ld_choose(x$variants, variants, region)))
  }
  if (sum(given[1:3]) > 1) abort("Give only one of `window_kb`, `window_cm` and `blocks`.")
  source <- check_plink(x)$source
  if (!is.null(samples)) samples <- choose_samples(samples, x, "samples")
  n <- if (is.null(samples)) nrow(x) else length(samples)
  if (n < 2) abort("LD needs at least 2 samples, but `samples` leaves ", n, ".")
  chosen <- ld_choose(x$variants, variants, region)
  if (any(given[1:3])) {
    ranks <- chromosome_ranks(x$variants$chromosome[chosen$rows])
    sorted <- order(ranks, x$variants$base_pair_location[chosen$rows], method = "radix")
    chosen <- lapply(chosen, `[`, sorted)
  }
  table <- ld_variants(x$variants, chosen)
  shape <- if (given[["blocks"]]) {
    ld_block_shape(table, as_regions(blocks))
  } else if (any(given[1:2])) {
    ld_window_shape(table, ranks[sorted], x$variants$cm[chosen$rows], window_kb, window_cm)
  } else {
    check_dense_size(nrow(table), "Give `window_kb`, `window_cm`, `blocks` or a `region`.")
    list(layout = "dense", labels = variant_labels(table))
  }
  computed <- ld_compute(source, chosen, samples, shape)
  table$effect_allele_frequency <- computed$frequency
  new_ld(table, n, shape$layout, computed$storage)
}

ld_compute <- function(source, chosen, samples, shape) {
  computed <- native(rs_ld_compute(source, chosen$rows, chosen$swapped, samples, shape))
  if (computed$constant > 0) {
    warn("There is no variation in ", counted(computed$constant, "variant"), " among these samples. Their ",
         "correlation with all others is set to 0.")
  }
  computed
}

# The chosen `rows` of `all`, and whether each has its alleles `swapped`.
ld_choose <- function(all, variants, region) {
  if (is_variant_source(variants)) {
    wanted <- as_reference(variants)$variants
    wanted$chromosome <- chromosomes_as_in(wanted$chromosome, all$chromosome)
    rows <- native(rs_locate_variants(wanted, all))
    if (anyNA(rows)) {
      abort("`x` lacks ", counted(sum(is.na(rows)), "variant"), " of `variants`, or has other alleles there: ",
            first_few(variant_labels(variant_rows(wanted, which(is.na(rows))))), ".", absent_variant_remedy)
    }
  } else {
    rows <- if (is.null(variants)) seq_len(nrow(all)) else choose_variants(variants, all, "variants")
  }
  if (!is.null(region)) {
    sites <- if (is.null(variants)) all else variant_rows(all, abs(rows), variant_fields[2:3])
    rows <- rows[!is.na(assign_regions(sites, as_regions(region)))]
  }
  if (length(rows) == 0) {
    abort("There is no variant in the chosen `variants` and `region`. `x` begins at ", all$chromosome[1], ":",
          all$base_pair_location[1], ": check the chromosome and the genome build.")
  }
  list(rows = abs(rows), swapped = rows < 0)
}

ld_variants <- function(all, chosen) {
  new_table(swap_alleles(as.list(variant_rows(all, chosen$rows, ld_variant_fields)), which(chosen$swapped)))
}

ld_block_shape <- function(table, blocks) {
  groups <- assign_regions(table, blocks)
  alone <- which(is.na(groups))
  if (length(alone) == length(groups)) {
    warn("No variant lies in any of `blocks`, so the LD is the identity. Check their chromosomes and genome build.")
  }
  list(layout = "block", groups = replace(groups, alone, nrow(blocks) + seq_along(alone)))
}

ld_window_shape <- function(table, chromosomes, cm, window_kb, window_cm) {
  if (!is.null(window_kb)) {
    # Rounded, since 1.001 * 1000 falls just short of 1001.
    width <- round(1000 * check_number(window_kb, min = 0, finite = FALSE), 6)
    return(list(layout = "window", chromosomes = chromosomes, coordinates = as.double(table$base_pair_location),
                width = width))
  }
  width <- check_number(window_cm, min = 0, finite = FALSE)
  sizes <- tabulate(chromosomes)
  mapped <- tabulate(chromosomes[which(cm != 0)], length(sizes)) > 0
  # A few variants at the tip of a chromosome may all lie at 0.
  if (anyNA(cm) || !any(mapped) || any(!mapped & sizes > 1000)) {
    abort("`window_cm` needs a genetic map, but `x$variants$cm` is missing or 0 along a chromosome. Fill in each ",
          "variant's cM, as `plink --cm-map` does, or use `window_kb`.")
  }
  falls <- match(TRUE, diff(cm) < 0 & diff(chromosomes) == 0, 0)
  if (falls > 0) {
    abort("The cM of the panel decreases at ", variant_labels(variant_rows(table, falls + 1)),
          ". Mend the genetic map, or use `window_kb`.")
  }
  list(layout = "window", chromosomes = chromosomes, coordinates = as.double(cm), width = width)
}

ld_cut <- function(x, chosen) {
  table <- ld_variants(x$variants, chosen)
  dense <- x$layout == "dense"
  labels <- if (dense) variant_labels(table)
  storage <- x$storage
  rows <- chosen$rows
  as_stored <- !any(chosen$swapped) && !is.unsorted(rows, strictly = TRUE)
  if (ld_on_disk(x)) {
    stored <- if (as_stored) rows else sort(unique(rows))
    storage <- native(rs_ld_load(storage, stored, if (as_stored) labels))
    rows <- match(rows, stored)
  }
  if (!as_stored || !(ld_on_disk(x) || length(rows) == nrow(x))) {
    storage <- native(rs_ld_cut(storage, rows, chosen$swapped, dense, labels))
  }
  new_ld(table, x$n, if (is.null(storage[["columns"]])) x$layout else "sparse", storage)
}
