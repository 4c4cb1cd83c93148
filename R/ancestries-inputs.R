# The populations of `susie_ancestries()`, as `ancestries_fit()` takes them, and the checks that they belong together.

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
  ancestries_of_effects(effects, n, function(k, rows) {
    own <- studies[[k]]$rows
    ld_rows <- own$ld_row[match(effects$reference_row[rows], own$reference_row)]
    check_dense_size(length(rows), "Give a `region`, or scan the genome with `scan_loci()`.")
    ld_view_open(ld_view(aligned$references[[studies[[k]]$reference]], ld_rows))
  })
}

# `effects` is as a scan's, with a column for each population, and `ld_of(k, rows)` gives the LD of one's variants.
ancestries_of_effects <- function(effects, n, ld_of) {
  names <- colnames(effects$beta)
  populations <- lapply(stats::setNames(seq_along(names), names), function(k) {
    z <- unname(effects$beta[, k] / effects$se[, k])
    rows <- which(!is.na(z))
    sizes <- n[[names[k]]] %||% if (!is.na(effects$n[[k]])) scan_sample_sizes(effects, k, rows)
    if (is.null(sizes)) abort(names[k], ": The study has no sample size. Give `n`.")
    list(z = z[rows], se = unname(effects$se[rows, k]), n = sizes, places = rows,
         R = with_input_name(names[k], ld_of(k, rows)))
  })
  list(populations = populations, labels = rownames(effects$beta), aligned = TRUE, variants = effects$variants)
}

ancestries_check_overlap <- function(studies, labels) {
  counts <- tabulate(unlist(lapply(studies, `[[`, "places"), use.names = FALSE), length(labels))
  alone <- which(vapply(studies, function(study) all(counts[study$places] == 1), NA))
  if (length(studies) == 1 || length(alone) == 0) return()
  first <- function(k) quoted(labels[studies[[k]]$places[1]])
  k <- max(alone)
  other <- seq_along(studies)[-k][1]
  abort(names(studies)[k], " shares no variant with another population: it begins with ", first(k), ", and ",
        names(studies)[other], " with ", first(other), ". Name the variants alike, and check the genome build.")
}

# Variants in strong LD in two populations are all but always so with one sign, unless their alleles are counted
# differently. Signs are compared among the variants with the strongest signals, where they matter.
ancestries_sign_check <- c(variants = 60, strong_ld = 0.8, fewest_pairs = 3, least_share = 0.1)

ancestries_signs_agree <- function(studies, sources, labels) {
  limits <- as.list(ancestries_sign_check)
  for (k in seq_along(studies)[-1]) {
    in_first <- match(studies[[k]]$places, studies[[1]]$places)
    own <- which(!is.na(in_first))
    own <- utils::head(own[order(-studies[[k]]$z[own]^2 - studies[[1]]$z[in_first[own]]^2)], limits$variants)
    if (length(own) < 3) next
    first <- ld_block(sources[[1]], in_first[own])
    other <- ld_block(sources[[k]], own)
    strong <- pmin(abs(first), abs(other)) > limits$strong_ld & upper.tri(first)
    opposed <- which(strong & first * other < 0, arr.ind = TRUE)
    if (nrow(opposed) >= max(limits$fewest_pairs, limits$least_share * sum(strong))) {
      warn(names(studies)[k], " and ", names(studies)[1], " seem not to count the same alleles: ", nrow(opposed),
           " of ", sum(strong), " pairs in strong LD have opposite signs, such as ",
           paste(quoted(labels[studies[[k]]$places[own[opposed[1, ]]]]), collapse = " with "),
           ". So the fit takes the populations' effects as independent. Studies and panels would be aligned.")
      return(FALSE)
    }
  }
  TRUE
}
