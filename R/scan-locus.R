# What the methods of a scan share: a locus's effects and LD, and the members of its credible sets.

# A task's alignment, with the rows of the `job`'s `indexed` studies, and without the studies that have none there.
scan_locus_studies <- function(task, job) {
  aligned <- task$aligned
  if (length(job$indexed) == 0) return(aligned)
  partial <- c(harmonize_settings(), partial = TRUE)
  for (study in job$indexed) {
    aligned <- with_input_name(study$said_as, {
      x <- scan_read(study$opened, task$region, fields_need(job$fields), task$next_region)
      if (is.null(x)) aligned else scan_add(aligned, study, x, partial, job$fields)
    })
  }
  aligned$studies <- Filter(function(study) length(study$rows$trait) > 0, aligned$studies)
  in_given_order(aligned)
}

# The `effects` and `lds` of a task, as `scan_table()` describes them; NULL if it has no variant.
scan_locus_data <- function(task, job) {
  aligned <- scan_locus_studies(task, job)
  studies <- aligned$studies
  if (length(studies) == 0) return(NULL)
  effects <- effects_assemble(studies, aligned$variants, "keep", cells = job$cells)
  lds <- if (!is.null(task$views)) scan_ld(task$views, studies, effects)
  cases <- unlist(lapply(studies, `[[`, "have_cases"))
  effects <- c(effects[c("beta", "se", "n", "variants", names(job$cells))],
               list(study = vapply(studies, `[[`, "", "name")[effects$study], has_cases = names(effects$n) %in% cases,
                    locus = task$locus, prior_weights = aligned$variants[["prior_weight"]][effects$reference_row]))
  list(effects = effects, lds = lds)
}

# For each trait, a function that gives its `ld` object and the `rows` of the effects that this covers: those of the
# reference's studies, and those of `also` that are common in it. With any of the latter, it gives each `frequency`
# too. A reference's LD is computed when it is first wanted.
scan_ld <- function(views, studies, effects) {
  of_study <- vapply(studies, `[[`, 1L, "reference")
  Map(views, seq_along(views), f = function(view, k) {
    opened <- NULL
    function(also = integer()) {
      if (!is.null(opened)) return(opened)
      used <- scan_rows_used(studies[of_study == k])
      wanted <- if (length(also) > 0) sort(union(used, intersect(effects$reference_row[also], view$rows)))
      frequency <- NULL
      if (length(wanted) > length(used)) {
        frequency <- ld_view_frequencies(view$ld, match(wanted, view$rows))
        kept <- wanted %in% used | is.na(frequency) | pmin(frequency, 1 - frequency) >= least_imputed_frequency
        used <- wanted[kept]
        frequency <- frequency[kept]
      }
      opened <<- list(ld = ld_view_open(view$ld, match(used, view$rows)), rows = match(used, effects$reference_row),
                      frequency = frequency)
      opened
    }
  })[of_study[effects$study]]
}

# A panel has too few copies of a rarer variant to show its LD.
least_imputed_frequency <- 0.01

# The LD of some `rows` of the effects, from one trait's element of `scan_ld()`.
scan_trait_ld <- function(view, rows) {
  if (!is.null(view)) ld_view(view()$ld, match(rows, view()$rows))
}

# The members of a locus's credible sets, as a result keeps them for `credible_sets()` and `plot_locus()`. `members` has
# equally long `trait` (a column name of the effects, or several joined by commas for a set that they share), `variant`
# (a row of the effects), `cs` (a number for each of a trait's sets) and `pip`; and may have `cluster` (a number for the
# sets of one variant), `min_abs_corr` and `ld_doubtful`.
scan_sets <- function(effects, members) {
  rows <- members$variant
  cells <- cbind(rows, match(members$trait, colnames(effects$beta)))
  optional <- function(name, absent) rep_len(members[[name]] %||% absent, length(rows))
  c(list(trait = members$trait, variant = rownames(effects$beta)[rows], set = members$cs,
         cluster = as.integer(optional("cluster", NA)), pip = members$pip, z = effects$beta[cells] / effects$se[cells],
         min_abs_corr = as.double(optional("min_abs_corr", NA)), ld_doubtful = optional("ld_doubtful", NA)),
    variant_rows(effects$variants, rows, variant_fields[-1]))
}

# Where each trait of the effects is among some `names`. A study's name serves all its traits, such as a tissue's genes.
match_traits <- function(effects, names) {
  at <- match(colnames(effects$beta), names)
  replace(at, is.na(at), match(effects$study[is.na(at)], names))
}
