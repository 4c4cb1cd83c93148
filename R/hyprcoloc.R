#' Colocalisation across many traits
#'
#' Finds the clusters of traits that share a causal variant in one region, from their effects and
#' standard errors. Each trait is assumed to have at most one causal variant there; [hyprcoloc_susie()]
#' lifts that assumption.
#'
#' @section The method:
#' A set of traits is a cluster when two probabilities exceed their thresholds. The *regional*
#' probability is that one variant is associated with all of them, and not with fewer or none. The
#' *alignment* probability is that they share that variant, and no trait has another. The posterior
#' is their product. The search starts from all unplaced traits and removes one at a time until the set
#' passes. It is greedy, so adding traits can change the clusters of the others. Ties go to the first
#' SNP, the first trait and the larger subset.
#'
#' For two traits the prior of distinct variants is `prior.1^2 / 4` for each ordering, where a half would
#' be exact. This doubles the odds of sharing compared with H4 : H3 of the coloc package. We keep it
#' because published HyPrColoc results depend on it.
#'
#' @section Correlated traits:
#' Studies that share participants have correlated errors. Give `trait.cor`, and `sample.overlap` if the
#' overlap is partial; their elementwise product must be positive definite. `ld.matrix` need not be; without it, the
#' alignment probability is that of independent traits. With `reg.steps` other than 1 this model visits every
#' subset, and refuses a step that has over a million.
#'
#' @section The guard:
#' These rules are this package's own. None acts on data that meet the published method's assumptions.
#'
#' * **Units.** The prior is for effects in standard deviations, or log odds ratios. A trait is taken to be on
#'   another scale, such as mg/dL or z-scores, if the second percentile of its standard errors would mean fewer
#'   than 32 people or more than 22 million; or fewer than 2,200, and an effect is 4.5 standard deviations from what
#'   the prior predicts. Its prior standard deviation is then that percentile times its largest z-score, or times
#'   10 if that is more. A message names the trait.
#' * **Many traits without a signal.** The published prior ignores how many traits are tried, so among hundreds some
#'   cluster by chance. If m traits are more likely to have no causal variant than one, and m is over 50, the prior
#'   odds of joining k others at a SNP are taken as k / m, and a first trait's as `prior.1` times 50 / m. Only a trait
#'   that then has a variant of its own, or joins a set with posterior odds of 3, is searched. A message counts the
#'   rest.
#' * **`trait.cor` without `ld.matrix`** is treated as above. The published method takes the SNPs to be uncorrelated.
#' * **With both**, the published method joins distinct SNPs whose effects run against the errors' correlation, and a
#'   panel's LD parts shared ones. So alignment is judged as for independent traits wherever only one of the two models
#'   gives a trait's own SNP a Bayes factor above 1,000.
#' * **A single SNP** is refused, except with `"reg.only"`. The published method finds every association shared.
#'
#' @section Error rates:
#' Each row averages 10 to 500 simulated regions of 500 SNPs, with 10,000 people and causal z-scores of 7 unless
#' stated. The first seven have three sets of three traits, two of whose causal SNPs are five apart, mostly in strong
#' LD. *Found* is the share of the pairs with one causal SNP that are clustered. *Misplaced* is the number of traits in
#' a cluster that is mostly of another SNP, or of none. `scripts/hyprcoloc-calibration.R` in the source makes the table.
#'
#' | Data | Found | Without the guard | Misplaced | Without the guard |
#' |---|--:|--:|--:|--:|
#' | Standardised | 0.95 | 0.95 | 0.30 | 0.30 |
#' | In mg/dL (SD 39) | 0.95 | 0.00 | 0.30 | 0.00 |
#' | The same, 300,000 people | 0.92 | 0.91 | 0.48 | 0.93 |
#' | SDs of 0.001, 1 and 5 | 0.93 | 0.92 | 0.36 | 0.36 |
#' | As z-scores | 0.95 | 0.00 | 0.31 | 0.00 |
#' | Errors correlated at 0.4, `trait.cor` without LD | 0.94 | 0.00 | 0.39 | 0.00 |
#' | The same, no `trait.cor` | 0.95 | 0.95 | 0.42 | 0.42 |
#' | 20 traits and 40 null | 1.00 | 1.00 | 0.45 | 0.45 |
#' | 20 traits and 400 null | 1.00 | 1.00 | 0.14 | 2.40 |
#' | The same, z of 4 | 0.37 | 0.58 | 0.06 | 1.02 |
#' | The same, z of 7 and errors correlated at 0.3 | 1.00 | 0.85 | 0.23 | 11.27 |
#' | The same, with `trait.cor` | 0.71 | - | 0.00 | - |
#' | 20 traits and 2,000 null | 1.00 | 0.60 | 0.00 | 5.10 |
#'
#' @param effect.est,effect.se Numeric matrices or data frames of effects and their standard errors, with a row
#'   for each SNP and a column for each trait. Or give a result of [effect_matrices()] alone, which names both.
#' @param binary.outcomes Numeric or logical vector: 1 or `TRUE` for each case-control trait. The prior standard
#'   deviation of an effect is 0.2 for those and 0.15 for the rest, times `trait.sd`.
#' @param trait.subset The traits to analyse: numeric positions, taken in the order given, or names among
#'   `trait.names`, taken in column order. A name that has no exact match may match in another letter case.
#' @param trait.names Vector of labels for all the columns. By default `results` has their numbers, and prints and
#'   plots have their names.
#' @param snp.id Vector of labels for the rows, with the same default.
#' @param ld.matrix Numeric matrix or [ld] object: signed correlations between the SNPs.
#'   Only the model of correlated traits reads it.
#' @param trait.cor Numeric matrix of correlations between the traits, or a result of [ldsc()]; the identity by default.
#' @param sample.overlap Numeric matrix of the share of participants that each two studies have in common; all 1
#'   by default.
#' @param bb.alg Logical: search for clusters? `FALSE` tests all the traits at once.
#' @param bb.selection String: how the trait to remove is chosen. `"regional"`, `"align"`, or `"reg.only"`, which
#'   does not test alignment and so finds traits that are merely associated with one variant. It has no posterior,
#'   and gives 0 as `posterior_prob`.
#' @param reg.steps Whole number: the most traits that a rival hypothesis may leave out; 0 means no limit.
#' @param reg.thresh,align.thresh Numbers: the thresholds of the regional and alignment probabilities, at least 0.5
#'   (0.6 with uniform priors). The default is 0.5 (0.7).
#' @param prior.1 Number: the prior probability that a SNP is causal for one trait.
#' @param prior.c Number: the prior probability that it is causal for a second trait, given one.
#' @param prior.12 Number or `NULL`: coloc's `p12`. It sets `prior.c` to `prior.12 / (prior.1 + prior.12)`.
#' @param sensitivity Logical: instead of clustering, compare the regional probability of all the traits
#'   under two values of `reg.steps`?
#' @param sense.1,sense.2 Whole numbers: those two values, in increasing order.
#' @param uniform.priors Logical: give every hypothesis the prior probability `prior.1`, whatever its number of traits?
#' @param ind.traits Logical: ignore `trait.cor`?
#' @param snpscores Logical: also return each SNP's share of each cluster's evidence? [cred.sets()] needs them.
#' @param prior.2 Number or `NULL`: an older spelling of `1 - prior.c`.
#' @param trait.sd Numeric vector, or one number for all: each trait's standard deviation in the units of its effects.
#'   Where it is `NULL` or `NA`, it is 1 unless the data rule that out.
#' @param guard Logical: allow for data that break the method's assumptions? `FALSE` gives the published method.
#'
#' @return A list of class `"hyprcoloc"`. `results` is a data frame with a row for each iteration of the search:
#'   its `traits`, `posterior_prob`, `regional_prob`, `candidate_snp` and `posterior_explained_by_snp`, rounded to four
#'   places. An iteration that ends with one trait has the `traits` `"None"`, and that trait as `dropped_trait`.
#'   So has each trait that the guard left out of the search; those rows come last, and have no `regional_prob`.
#'   `snpscores`, if asked for, has a vector for each row up to the last cluster (one vector with `bb.alg = FALSE`).
#'   `attr(, "membership")` gives each analysed trait's row, or `NA`.
#'
#'   With `sensitivity = TRUE`, `results` has the two regional probabilities and their `relative_diff`.
#' @references Foley CN, Staley JR and others (2021). A fast and efficient colocalization algorithm for identifying
#'   shared genetic risk factors across multiple traits. *Nature Communications* 12, 764.
#' @family hyprcoloc
#' @export
#' @examples
#' hyprcoloc(test.betas, test.ses)
#'
#' # Studies that share their participants
#' hyprcoloc(test.betas, test.ses, trait.cor = test.corr, ld.matrix = test.ld)
hyprcoloc <- function(effect.est, effect.se, binary.outcomes = NULL, trait.subset = NULL, trait.names = NULL,
                      snp.id = NULL, ld.matrix = NULL, trait.cor = NULL, sample.overlap = NULL, bb.alg = TRUE,
                      bb.selection = "regional", reg.steps = 1, reg.thresh = "default", align.thresh = "default",
                      prior.1 = 1e-4, prior.c = 0.02, prior.12 = NULL, sensitivity = FALSE, sense.1 = 1, sense.2 = 2,
                      uniform.priors = FALSE, ind.traits = FALSE, snpscores = FALSE, prior.2 = NULL,
                      trait.sd = NULL, guard = TRUE) {
  region <- hyprcoloc_region(effect.est, effect.se, binary.outcomes, trait.subset, trait.names, snp.id, ld.matrix,
                             trait.cor, sample.overlap, ind.traits, trait.sd, guard)
  settings <- hyprcoloc_checked_once(list(
    traits = length(region$trait.names), sensitivity = sensitivity, bb.alg = bb.alg, bb.selection = bb.selection,
    reg.steps = reg.steps, sense.1 = sense.1, sense.2 = sense.2, reg.thresh = reg.thresh, align.thresh = align.thresh,
    prior.1 = prior.1, prior.c = prior.c, prior.12 = prior.12, prior.2 = prior.2, prior.c_given = !missing(prior.c),
    uniform.priors = uniform.priors, snpscores = snpscores
  ))
  hyprcoloc_check_snps(region, settings)

  if (settings$sensitivity) {
    inform("With `sensitivity = TRUE` no posterior is computed; only the regional probabilities are compared.")
    hyprcoloc_step_comparison(native(rs_hyprcoloc_log_regional(region, settings)), region)
  } else if (settings$clustering) {
    hyprcoloc_clustering(native(rs_hyprcoloc(region, settings)), region)
  } else {
    hyprcoloc_single_test(native(rs_hyprcoloc_test_all(region, settings)), region)
  }
}
