#' Score people from their genotypes
#'
#' Sums each person's allele counts or dosages times their weights, as `plink2 --score cols=+scoresums` does. The
#' weights are first aligned to the genotypes by the rules of [harmonize()], but five other SNPs that all lie on one
#' strand are enough to place the A/T and C/G variants on it. A weight with an id and no position is found by its id.
#'
#' * A row marked `is_dominant` counts the effect allele up to one copy, and one marked `is_recessive` only its second
#'   copy. With `dosage_0_weight`, `dosage_1_weight` and `dosage_2_weight`, each genotype has its own weight, and a
#'   dosage lies on the line between its two neighbours.
#' * A missing genotype adds the mean of what the others add, and a variant that all lack adds nothing.
#' * On X, as in PLINK 2, a male counts 0 or 2, and half as much as others towards that mean. Males are the samples
#'   whose `sex` is 1. Y and MT count 0 or 2 as well, where PLINK 2 counts 0 or 1.
#' * At a site with several ALT alleles, a weight is for one of them against REF, as after splitting the site. So a
#'   weight on REF counts the copies that are not its `other_allele`, where PLINK 2 counts only those of REF.
#'
#' @param genotypes A result of [read_genotypes()].
#' @param weights A scoring file or its table (see [read_pgs()]), or anything that [read_sumstats()] takes with
#'   alleles and a `beta` for each copy of the effect allele. It needs no standard error. Several paths are parts of
#'   one score, unless they are different scores of the PGS Catalog: each of those is a `trait`.
#' @param ... The strings `by` and `palindromic` of [harmonize()].
#' @param min_overlap A number from 0 to 1: refuse a score if the variants that are kept hold less than this share of
#'   its weight. Each variant weighs the most that it can add or take away.
#' @return A numeric vector named by `iid`; or, if `weights` has a `trait` column, a matrix with a column for each.
#' @family files
#' @examples
#' example <- function(name) system.file("extdata", name, package = "traitwise")
#' ldl <- read_sumstats(example("ldl.fastGWA.gz"))
#' head(polygenic_score(read_genotypes(example("panel.bed")), ldl[ldl$p_value < 5e-8, ]))
#' @export
polygenic_score <- function(genotypes, weights, ..., min_overlap = 0.75) {
  genotypes <- check_plink(genotypes)
  settings <- harmonize_settings(...)
  min_overlap <- check_number(min_overlap, 0, 1)
  weights <- as_weights(weights, "weights")
  traits <- unique(weights[["trait"]])
  score <- if (is.null(traits)) rep(1L, nrow(weights)) else match(weights$trait, traits)
  values <- genotype_weights(weights)
  matched <- match_weights(weights, score, genotypes, settings)
  check_overlap(values, score, traits, matched, min_overlap)
  rows <- matched$source_row
  values <- values[rows, , drop = FALSE]
  values[matched$swapped, ] <- values[matched$swapped, 3:1]
  males <- which(genotypes$samples[["sex"]] == 1)
  kept <- list(variant = matched$reference_row, score = score[rows], values = values,
               sex_linked = length(males) > 0 & genotypes$variants$chromosome[matched$reference_row] %in% "X")
  scores <- native(rs_panel_scores(genotypes$source, kept, males, max(score)))
  dimnames(scores) <- list(genotypes$samples$iid, traits)
  if (is.null(traits)) stats::setNames(as.vector(scores), genotypes$samples$iid) else scores
}

# A row for each weight: what 0, 1 and 2 copies of its effect allele add.
genotype_weights <- function(weights) {
  beta <- weights$beta
  values <- cbind(0, beta, 2 * beta, deparse.level = 0)
  dominant <- which(weights[["is_dominant"]] %||% FALSE)
  values[dominant, 3] <- beta[dominant]
  recessive <- which(weights[["is_recessive"]] %||% FALSE)
  values[recessive, 2:3] <- cbind(0, beta[recessive])
  own <- which(!is.na(weights[["dosage_0_weight"]]))
  if (length(own) > 0) values[own, ] <- as.matrix(weights[own, pgs_dosage_columns])
  values
}

# As `align_study()`.
match_weights <- function(weights, score, genotypes, settings) {
  if (any(pgs_model_columns %in% names(weights))) {
    # A variant may have a weight of each kind, and those are no duplicates.
    kinds <- lapply(weights[intersect(pgs_model_columns, names(weights))], function(x) match(x, unique(x)))
    weights$trait <- do.call(paste, c(list(score), kinds))
  }
  align_study(weights, as_reference(genotypes), settings)
}

check_overlap <- function(values, score, traits, matched, min_overlap) {
  if (length(matched$dropped_row) == 0) return(invisible())
  size <- pmax(abs(values[, 2] - values[, 1]), abs(values[, 3] - values[, 1]))
  size[!is.finite(size)] <- 0
  size[matched$dropped_row[harmonize_reasons[matched$reason] == "duplicate"]] <- 0
  sums <- rowsum(cbind(size, replace(size, matched$dropped_row, 0)), score)
  share <- sums[, 2] / sums[, 1]
  short <- which(share < min_overlap)
  if (length(short) > 0) {
    abort("The panel has only ", floor(100 * share[short[1]]), "% of the weight of ",
          if (is.null(traits)) "the score" else quoted(traits[short[1]]),
          if (length(short) > 1) paste0(" (and too little of ", counted(length(short) - 1, "other score"), ")"),
          ", so it would be another score. Dropped: ", harmonize_reason_counts(matched),
          ". Check the genome build and `palindromic`, use imputed genotypes, or lower `min_overlap`.")
  }
  unscored <- traits[tabulate(score[matched$source_row], length(traits)) == 0]
  if (length(unscored)) warn("No weight of ", first_few(quoted(unscored)), " was kept, so those scores are 0.")
}
