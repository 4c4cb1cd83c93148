#' LD score regression
#'
#' Estimates heritability, genetic correlation, enrichment in annotations, and the correlation of errors between
#' studies that share people, from summary statistics. On the same input it gives the estimates and standard errors of
#' the ldsc program. It needs a genome's variants: a chromosome gives wide errors, and a few loci nothing of use.
#'
#' [hyprcoloc()] takes the result as its `trait.cor`, and [mash_set_data()] and the workflows as their `V`. They find
#' its traits by name, or by position if the data have no names.
#'
#' @section LD scores:
#' A variant's LD score is its sum of r-squared. From an `ld` object that is over the stored pairs, each less the bias
#' `(1 - r^2) / (n - 2)` if the panel's size `n` is known; a store is read a part at a time. From a panel it is over 1
#' cM to each side, or 1 Mb without a genetic map. Heritability is counted over the variants whose minor allele is above
#' 5%, or over all if their frequencies are unknown.
#'
#' Published scores are matched by rsid. Each `.l2.ldscore.gz` file needs its `.l2.M_5_50` or `.l2.M` beside it. Of a
#' folder's files, those marked as outdated, such as `6_old.l2.ldscore.gz`, are left out.
#'
#' @section The regression:
#' `traits` is what `ldsc.py --h2` gives: the intercept comes from the chi-squares below 30, and then the slope from
#' all. The matrices are what `--rg` gives, which fits slope and intercept together on the variants of each pair.
#'
#' With annotations, `traits` and `enrichment` are those of `--h2 --overlap-annot`, which leaves out chi-squares above
#' both 80 and a thousandth of the sample size. The matrices still use the total score. Files with a score for each of
#' several annotations give their coefficients; for the rest of `enrichment`, also give those `annotations`, with a
#' row for each variant that the heritability is counted over.
#'
#' `scripts/ldsc-agreement.R` in the source compares all of these with the program.
#'
#' @param sumstats One study, as anything that [read_sumstats()] reads, or a named list of them. Each needs `n`.
#' @param ld An [ld] object, a panel from [read_genotypes()], or strings: the paths of `.l2.ldscore.gz` files, or of
#'   their folder.
#' @param annotations `NULL`, or a numeric or logical matrix or data frame with a row for each variant of `ld`, as from
#'   [read_annotations()]. A column `base` of ones is added if there is none.
#' @param blocks Whole number from 2 to 10,000: the runs of variants that the jackknife leaves out in turn.
#' @param prevalence `NULL`, or numbers between 0 and 1: a disease's share of the population, to put its heritability
#'   on the liability scale. One for each study, with `NA` for a quantitative trait, or named after some.
#' @param case_share As `prevalence`: the share of cases among the `n` people. By default a study's
#'   `n_effective`, or its cases and controls, give each variant the effective size `4 / (1 / cases + 1 / controls)` in
#'   place of `n`. The share is then a half, unless the standard errors and frequencies show another, with a message.
#' @param weights `NULL`, or paths as for `ld`: the LD scores over the regression's variants alone, which weight it, as
#'   with `--w-ld`. Variants that they lack are left out. By default the total score serves.
#' @return A list of class `"ldsc"`.
#'   * `traits`, a data frame of `trait`, `h2`, `h2_se`, its `scale` (`"observed"` or `"liability"`), `intercept`,
#'     `intercept_se`, `ratio` (the intercept's share of the chi-squares' excess over 1), `ratio_se`, `mean_chi_square`
#'     and `variants`.
#'   * Matrices of traits by traits: the genetic correlation `rg`, the `genetic_covariance` on the observed scale, and
#'     the cross-trait `intercepts`, each with its `_se`. `rg` is `NA` where a heritability is not positive.
#'   * `error_cor`, the intercepts scaled to a correlation matrix, with any eigenvalue below 0.001 raised to that.
#'   * `enrichment`, with annotations: a data frame of `trait`, `annotation`, `variant_share`, `h2_share`, `enrichment`
#'     (their ratio) and `coefficient` (heritability per variant and unit), the last three with their `_se`, and the
#'     enrichment's `p_value`. Shares and enrichment have a meaning only for annotations of 0 and 1.
#'   * `bins`, the mean `ld_score`, `chi_square` and `fitted` chi-square of 25 groups of each trait's variants.
#' @references Bulik-Sullivan BK et al. (2015). LD Score regression distinguishes confounding from polygenicity in
#'   genome-wide association studies. *Nature Genetics* 47, 291-295.
#'
#'   Bulik-Sullivan B et al. (2015). An atlas of genetic correlations across human diseases and traits. *Nature
#'   Genetics* 47, 1236-1241.
#'
#'   Finucane HK et al. (2015). Partitioning heritability by functional annotation using genome-wide association summary
#'   statistics. *Nature Genetics* 47, 1228-1235.
#' @family heritability
#' @export
#' @examples
#' example <- function(name) system.file("extdata", name, package = "traitwise")
#' panel <- read_plink(example("panel.bed"))
#' # Six loci show the calls, but are far too few for good estimates.
#' studies <- list(ldl = example("ldl.fastGWA.gz"), heart = example("heart.tsv.gz"))
#' fit <- ldsc(studies, panel, blocks = 6)
#' fit
#' fit$error_cor
ldsc <- function(sumstats, ld, annotations = NULL, blocks = 200, prevalence = NULL, case_share = NULL, weights = NULL) {
  blocks <- check_count(blocks, min = 2, max = 10000)
  scores <- ldsc_scores(ld, annotations)
  if (!is.null(weights)) {
    read <- ldsc_read_scores(weights, "weights")
    if (ncol(read$scores) > 1) abort("`weights` must have one LD score for each variant, not ", ncol(read$scores), ".")
    scores$redundancy <- read$scores[match(scores[["ids"]] %||% ld$variants$rsid, read$ids)]
  }
  traits <- ldsc_traits(sumstats, scores, if (!is.null(prevalence)) c("n_cases", "n_controls", "n_effective"))
  for (i in which(!is.na(check_proportions(prevalence, names(traits))) &
                    is.na(check_proportions(case_share, names(traits))))) {
    traits[[i]]$n <- traits[[i]]$effective
  }
  factors <- liability_factors(traits, prevalence, case_share)
  if (!is.null(scores[["order"]])) {
    scores[c("total", "redundancy")] <- lapply(scores[c("total", "redundancy")], `[`, scores$order)
    scores["by_annotation"] <- list(scores$by_annotation[scores$order, , drop = FALSE])
  }
  raw <- native(rs_ldsc(traits, scores, blocks), list(arg = "sumstats", names = names(traits)))
  # A variant is in LD with about as many others as its score.
  if (min(raw$variants) / blocks < 2 * mean(scores$total)) {
    warn("The jackknife's blocks have only ", ceiling(min(raw$variants) / blocks), " variants, and the LD reaches ",
         "further, so the standard errors are too small. Give more of the genome, or fewer `blocks`.")
  }
  ldsc_result(raw, names(traits), factors, scores, blocks)
}

# For each trait, by name: its `rows` among the scores in genome order, and their `z`, `n`, `standard_error`,
# `frequency` and the `effective` size that the fields `counts` give.
ldsc_traits <- function(sumstats, scores, counts) {
  reference <- scores[["reference"]]
  place <- if (!is.null(scores[["order"]])) order(scores$order)
  if (is.null(reference)) {
    inputs <- study_inputs(sumstats)
    tables <- Map(inputs, names(inputs), f = function(x, name) {
      with_input_name(if (length(inputs) > 1) name, as_sumstats(x, "sumstats", "effects"))
    })
    reference <- ldsc_allele_reference(tables, scores$ids)
    place <- attr(reference, "rows")
    sumstats <- if (attr(inputs, "lone")) tables[[1]] else tables
  }
  fields <- c("beta", "standard_error", "n", "effect_allele_frequency", counts)
  redundancy <- if (is.null(scores[["ids"]])) scores$redundancy else scores$redundancy[place]
  studies <- align_studies(sumstats, reference, harmonize_settings(), fields)$studies
  unlist(lapply(studies, ldsc_study_traits, place, redundancy), recursive = FALSE)
}

ldsc_study_traits <- function(study, place, redundancy) {
  rows <- study$rows
  if (is_all_missing(rows$n)) {
    abort("The study ", quoted(study$name), " has no sample size. Add a column `n`, as `read_sumstats(n = )` does.")
  }
  all <- list(rows = if (is.null(place)) rows$reference_row else place[rows$reference_row],
              z = rows$beta / rows$standard_error, n = rows$n, standard_error = rows$standard_error,
              frequency = rows$effect_allele_frequency, effective = effective_size(rows))
  usable <- is.finite(rows$n) & rows$n > 1
  if (!all(usable)) warn("Left out ", counted(sum(!usable), "row"), " of ", quoted(study$name), ", for lack of `n`.")
  if (anyNA(redundancy)) usable <- usable & !is.na(redundancy[rows$reference_row])
  is_ready <- length(study$columns) == 1 && all(usable) && !is.unsorted(all$rows)
  if (is_ready) return(stats::setNames(list(all), study$columns))
  kept <- which(usable)[order(all$rows[usable])]
  lapply(split(kept, factor(rows$trait[kept], seq_along(study$columns), study$columns)), function(own) {
    lapply(all, `[`, own)
  })
}

# Published scores have no alleles, so each variant takes those of the first study that has it.
ldsc_allele_reference <- function(tables, ids) {
  effect <- other <- rep(NA_character_, length(ids))
  for (table in tables) {
    open <- which(is.na(other))
    rows <- data.table::chmatch(ids[open], table$rsid)
    effect[open] <- table$effect_allele[rows]
    other[open] <- table$other_allele[rows]
  }
  rows <- which(!is.na(effect) & !is.na(other) & !is.na(ids))
  if (length(rows) == 0) {
    abort("`sumstats` has no variant with both alleles and an rsid of `ld`, which begins with ", quoted(ids[1]), ".")
  }
  structure(new_table(list(rsid = ids[rows], effect_allele = effect[rows], other_allele = other[rows])), rows = rows)
}
