#' Fine-map one trait in several ancestries
#'
#' Populations share causal variants but not their LD, so variants that one cannot tell apart, another can. Each effect
#' is one variant with a size in each population. The candidates are all their variants; one that a population lacks
#' gets no evidence from it. Each study has the [noise model][susie-noise] of [susie_rss()], and they must have no
#' people in common.
#'
#' A study may also lack a variant that its population has. If that is causal, its neighbours would take the signal. So
#' it is imputed if its z-score is `NA`; or, for studies, if their LD has it at a frequency of at least 1% and another
#' study has a z-score beyond 4 there. Without LD it cannot be, and coverage falls: there is a warning only where a
#' study lacks another's clear lead and has a signal beside it.
#'
#' @section The prior:
#' An effect's sizes have a correlation of 0.95 (with weight 0.55), 0.7 (0.3) or 0 (0.05); or it is absent from one
#' population (0.05), or present in only one (0.05). The sizes are per allele if there are `frequency` or standard
#' errors to tell that from, and otherwise per standard deviation of the genotype. If the signs of bare LD show that the
#' populations count different alleles, the correlations are 0, with a warning.
#'
#' @inheritParams susie_rss
#' @param z A list with a named element for each population. Each is a numeric vector of z-scores that are named by
#'   variant and count the same alleles. Or each is a study, as [read_sumstats()] takes it, to be aligned.
#' @param R A list with an element of each name: that population's correlations, as [susie_rss()] takes them and in the
#'   order of its z-scores. For studies, each is a panel from [read_genotypes()] or an [ld] object.
#' @param n The sample sizes: a number for each population, or a list that may have one for each variant. They are
#'   matched by name. Studies have their own; otherwise `NULL` estimates them as in [susie_z()].
#' @param L A whole number: the most effects.
#' @param ... Options of [mvsusie()] by name, such as `coverage`, or `prior_weights`, which must be named by variant.
#' @param frequency `NULL`, or a list like `z` of allele frequencies above 0 and below 1. It needs `n`.
#' @param region For studies, `NULL` or the region to fine-map, in any form that [ld_matrix()] takes.
#' @param prior_variance `NULL`, or another prior, as [mvsusie()] takes it.
#' @return A list of class `c("traitwise_joint", "susie")`, with the fields of [mvsusie_rss()] and populations for
#'   traits. Its `effects` has each set's effect and lfsr in each population; `NA` where that lacks the set's lead. A
#'   set's purity takes two variants' strongest correlation in any population that has both. A fit to studies has their
#'   `variants`.
#' @family joint fine-mapping
#' @examples
#' draw <- function(R, size) drop(R[, "rs30"] * size + rnorm(60) %*% chol(R))
#' R <- lapply(c(EUR = 0.995, AFR = 0.8), function(decay) {
#'   structure(decay^abs(outer(1:60, 1:60, "-")), dimnames = rep(list(paste0("rs", 1:60)), 2))
#' })
#' z <- list(EUR = draw(R$EUR, 8), AFR = draw(R$AFR, 5))
#' susie_rss(z$EUR, R$EUR, n = 2e5)
#' susie_ancestries(z, R, n = c(EUR = 2e5, AFR = 8e4))
#' @export
susie_ancestries <- function(z, R, n = NULL, L = 10, ..., frequency = NULL, region = NULL, prior_variance = NULL,
                             z_method = c("wald", "score"), R_mismatch = c("auto", "eb", "none"), R_finite = NULL,
                             unmappable_effects = c("auto", "none", "inf"), check_ld = TRUE) {
  if (!is_reference_list(z)) abort("`z` must be a list with an element for each population, not ", describe(z), ".")
  populations <- names(study_inputs(z, "z"))
  R <- ancestry_list(if (!missing(R)) R, populations, "R")
  if (!is.null(n)) n <- ancestry_list(if (is.numeric(n)) as.list(n) else n, populations, "n")
  given <- if (any(vapply(z, is.numeric, NA))) {
    if (!is.null(region)) abort("`region` needs studies in `z`. Z-scores have no positions.")
    ancestries_of_z(z, R, n, if (!is.null(frequency)) ancestry_list(frequency, populations, "frequency"))
  } else {
    if (!is.null(frequency)) abort("`frequency` goes with z-scores. Studies have standard errors, which serve instead.")
    ancestries_of_studies(z, R, n, region)
  }
  fit <- ancestries_fit(given, ..., L = if (!missing(L)) L, prior_variance = prior_variance, z_method = z_method,
                        R_mismatch = R_mismatch, R_finite = R_finite, unmappable_effects = unmappable_effects,
                        check_ld = check_ld)
  fit$variants <- given$variants
  fit
}

# `.given` has the variants' `labels`, and `populations`. Each has its `places` among those, and its `z`, `se` (or
# NULL), `n` and `R`. It is `aligned` if their alleles are known to agree.
ancestries_fit <- function(.given, ..., prior_variance = NULL, prior_weights = NULL, z_method = "wald",
                           R_mismatch = "auto", R_finite = NULL, unmappable_effects = "auto", check_ld = TRUE,
                           check_prior = TRUE) {
  if ("estimate_residual_variance" %in% ...names()) {
    abort("`susie_ancestries()` has no `estimate_residual_variance`: it allows for the noise that it finds.")
  }
  populations <- .given$populations
  labels <- .given$labels
  each <- function(job) Map(function(one, name) with_input_name(name, job(one, name)), populations, names(populations))
  sources <- each(function(one, name) ancestry_ld(one))
  studies <- each(function(one, name) {
    study <- susie_study(one$z, n = one$n, z_method = z_method)
    if (!is.null(one$se)) study[c("shat", "var_y")] <- list(one$se, 1)
    finite <- if (length(R_finite) > 1) ancestry_list(as.list(R_finite), names(populations), "R_finite")[[name]]
    treatment <- susie_treatment(R_mismatch, finite %||% R_finite, unmappable_effects, check_ld, sources[[name]]$n,
                                 study$people)
    c(study, list(places = one$places, treatment = treatment))
  })
  ancestries_check_overlap(studies, labels)
  ancestries_check_leads(studies, sources, labels)
  prior_variance <- prior_variance %||%
    ancestries_prior(names(studies), .given$aligned || ancestries_signs_agree(studies, sources, labels))
  studies <- Map(function(study, spread) c(study, list(spread = spread)), studies,
                 ancestries_spread(studies, length(labels)))
  model <- joint_model(joint_describe(studies, names(studies)), length(labels), labels,
                       prior_variance, NULL, ...,
                       prior_weights = ancestries_weights(prior_weights, labels), check_prior = check_prior)
  joint_fit_studies(studies, unname(sources), FALSE, length(labels), labels, model)
}

# Common variants' effects per allele correlate at about 0.95 between ancestries within admixed people (Hou et al. 2023,
# Nature Genetics 55, 549), and at 0.7 between cohorts, whose environments and measurements differ too.
ancestries_prior <- function(populations, signs_agree) {
  count <- length(populations)
  all <- seq_len(count)
  correlations <- c(equal = 0.95, similar = 0.7, independent = 0) * signs_agree
  matrices <- lapply(correlations, joint_shared_pattern, count = count)
  weights <- c(0.55, 0.3, 0.05)
  if (count > 1) {
    alone <- stats::setNames(lapply(all, joint_partial_pattern, count = count), paste0("only_", populations))
    absent <- if (count > 2) {
      without <- function(k) joint_partial_pattern(count, all[-k], correlations[["equal"]])
      stats::setNames(lapply(all, without), paste0("not_", populations))
    }
    matrices <- c(matrices, alone, absent)
    weights <- c(weights, rep(0.1 / length(c(alone, absent)), length(c(alone, absent))))
  }
  list(matrices = matrices, weights = weights, units = "sd")
}

# For each study, its variants' heterozygosities over their means in all studies, or NULL without standard errors. That
# factor on the prior variance of a standardised effect makes the prior alike per allele.
ancestries_spread <- function(studies, variants) {
  if (length(studies) == 1 || any(vapply(studies, function(study) is.null(study$shat), NA))) {
    return(vector("list", length(studies)))
  }
  relative <- matrix(NA_real_, variants, length(studies))
  for (k in seq_along(studies)) relative[studies[[k]]$places, k] <- 1 / (studies[[k]]$n * studies[[k]]$shat^2)
  # The studies' units may differ, as between log odds with other shares of cases.
  counts <- rowSums(!is.na(relative))
  for (k in seq_along(studies)) {
    own <- !is.na(relative[, k])
    relative[, k] <- relative[, k] / stats::median(relative[own & counts == max(counts[own]), k])
  }
  relative <- relative / rowMeans(relative, na.rm = TRUE)
  lapply(seq_along(studies), function(k) relative[studies[[k]]$places, k])
}

ancestries_weights <- function(weights, labels) {
  if (is.null(weights) || identical(names(weights), labels)) return(weights)
  if (is.null(names(weights))) abort("`prior_weights` must be named by variant: each population has its own.")
  weights[match_names(labels, names(weights), "variant", "z", "Each needs one of `prior_weights`.")]
}
