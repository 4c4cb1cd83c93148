# The populations of `susie_ancestries()`, as `ancestries_fit()` takes them.

# The list `x`, the argument `arg`, in the order of `populations`. One without names is in that order already.
ancestry_list <- function(x, populations, arg) {
  if (!is_reference_list(x)) {
    abort("`", arg, "` must be a list with an element for each population, not ", describe(x), ".")
  }
  if (is.null(names(x))) {
    return(stats::setNames(check_length(x, length(populations), "population of `z`", arg), populations))
  }
  check_named_after(x, populations, "population of `z`", arg)
}

ancestry_ld <- function(population) check_ld(population$R, length(population$z), names(population$z))

ancestries_of_z <- function(z, R, n, frequency) {
  if (!is.null(frequency) && is.null(n)) abort("`frequency` needs the sample sizes `n`.")
  populations <- lapply(stats::setNames(nm = names(z)), function(name) {
    with_input_name(name, {
      own <- ancestry_named_z(z[[name]], R[[name]])
      f <- if (!is.null(frequency)) check_numbers(frequency[[name]], length(own), 0, 1, TRUE, arg = "frequency")
      check_aligned(names(f), names(own), "`frequency`", "`z`")
      se <- if (!is.null(f)) unname(1 / sqrt(2 * f * (1 - f) * susie_sample_sizes(n[[name]], own)))
      list(z = own, se = se, n = n[[name]], R = R[[name]])
    })
  })
  labels <- ancestries_union(lapply(populations, function(one) names(one$z)))
  populations <- lapply(populations, function(one) c(one, list(places = match(names(one$z), labels))))
  list(populations = populations, labels = labels, aligned = ancestries_alleles_known(populations, labels))
}

# Whether each population's LD is an `ld` object with alleles. Those that are must agree.
ancestries_alleles_known <- function(populations, labels) {
  alleles <- rep(NA_character_, length(labels))
  known <- vapply(names(populations), function(name) {
    one <- populations[[name]]
    variants <- if (inherits(one$R, "ld")) one$R$variants
    if (NROW(variants) != length(one$z) || anyNA(variants$effect_allele)) return(FALSE)
    own <- paste0(variants$effect_allele, "/", variants$other_allele)
    other <- which(own != alleles[one$places])
    if (length(other) > 0) {
      abort(name, ": Its LD counts other alleles than an earlier population's at ", counted(length(other), "variant"),
            ", such as ", own[other[1]], " for ", alleles[one$places[other[1]]], " at ", quoted(names(one$z)[other[1]]),
            ". Give studies in `z`, which are aligned.")
    }
    alleles[one$places] <<- own
    TRUE
  }, NA)
  all(known)
}

ancestry_named_z <- function(z, R) {
  z <- susie_z_scores(z, missing = TRUE)
  if (is.null(names(z)) && length(colnames(R)) == length(z)) names(z) <- colnames(R)
  if (is.null(names(z)) || anyNA(names(z)) || !all(nzchar(names(z)))) {
    abort("Each z-score needs its variant's name, by which the populations are matched.")
  }
  if (anyDuplicated(names(z))) {
    abort("Two z-scores are called ", quoted(names(z)[anyDuplicated(names(z))]),
          ". Give each variant a name of its own.")
  }
  z
}

# All the names, each new one after the name that it follows in its own list, so that the order of the genome is kept.
ancestries_union <- function(lists) {
  Reduce(x = lists, function(labels, own) {
    at <- match(own, labels)
    follows <- c(0L, at)[cummax(seq_along(at) * !is.na(at)) + 1L]
    c(labels, own[is.na(at)])[order(c(seq_along(labels), follows[is.na(at)]))]
  })
}

ancestries_of_studies <- function(studies, panels, n, region) {
  if (!is_ld_reference(panels)) {
    abort("To align studies, each element of `R` must be a panel from `read_genotypes()` or an `ld` object.")
  }
  aligned <- align_studies(read_studies(studies, "z"), panels, harmonize_settings())
  studies <- lapply(studies_within(aligned, if (!is.null(region)) as_regions(region)), function(study) {
    if (length(study$columns) > 1) abort(study$name, ": The study has several traits. Give the rows of one.")
    if (length(study$rows$trait) == 0) {
      abort(study$name, ": The study has no variant in `region`. Check its chromosome and the genome build.")
    }
    replace(study, "columns", study$name)
  })
  effects <- effects_assemble(studies, aligned$variants, "keep", cells = c(sample_size = "n"))
  check_dense_size(max(colSums(!is.na(effects$beta))), "Give a `region`, or scan the genome with `scan_loci()`.")
  views <- Map(aligned$references, aligned$tables, f = function(reference, table) {
    view <- scan_cut_ld(reference, scan_own_rows(table, nrow(aligned$variants))(effects$reference_row))
    replace(view, "rows", list(effects$reference_row[view$rows]))
  })
  ancestries_of_effects(effects, n, scan_ld(views, studies, effects))
}

# A weaker variant would seldom be in a credible set, whatever another study might have said of it.
ancestries_signal_z <- 4

# `effects` and `lds` are as a scan's, with a column for each population. A study may lack a variant that its population
# has. If that stands out in another study, it gets a missing z-score, or its neighbours would take the signal.
ancestries_of_effects <- function(effects, n, lds) {
  names <- colnames(effects$beta)
  Z <- unname(effects$beta / effects$se)
  strong <- which(rowSums(abs(Z) > ancestries_signal_z, na.rm = TRUE) > 0)
  populations <- lapply(stats::setNames(seq_along(names), names), function(k) {
    opened <- with_input_name(names[k], lds[[k]](strong))
    rows <- sort(union(which(!is.na(Z[, k])), intersect(strong, opened$rows)))
    sizes <- n[[names[k]]] %||% if (!is.na(effects$n[[k]])) scan_sample_sizes(effects, k, rows)
    if (is.null(sizes)) abort(names[k], ": The study has no sample size. Give `n`.")
    if (length(n[[names[k]]]) > 1 && length(sizes) == sum(!is.na(Z[, k]))) {
      sizes <- replace(rep(NA, length(rows)), !is.na(Z[rows, k]), sizes)
    }
    list(z = Z[rows, k], se = expected_errors(unname(effects$se[rows, k]), opened$frequency[match(rows, opened$rows)]),
         n = sizes, places = rows, R = scan_trait_ld(lds[[k]], rows))
  })
  list(populations = populations, labels = rownames(effects$beta), aligned = TRUE, variants = effects$variants)
}

# Standard errors, with those that are missing as the others would make them at their `frequency`, if that is known.
expected_errors <- function(se, frequency) {
  if (!anyNA(se)) return(se)
  spread <- if (length(frequency) == 0 || anyNA(frequency)) 1 else sqrt(frequency * (1 - frequency))
  ifelse(is.na(se), stats::median(se * spread, na.rm = TRUE) / spread, se)
}
