# What `plot_locus()` reads of each kind of result. A view has
#
# * `variants`, with a `label` and perhaps an `id` for each, and `strength`, their -log10 p in a column for each trait;
# * `study`, the name of each trait's; and `reference`, the LD;
# * `findings`, the best first: each has its `traits`, its `candidate`, and perhaps a `note`;
# * `sets`: the `trait`, `variant`, `pip` and `set` of each member of a credible set; and whether that is `shared` by
#   traits, whose names are then joined by commas. A variant in no set may be there too, with the `set` NA.

# Findings with a lower posterior are drawn only for want of better.
locus_least_posterior <- 0.5

locus_of_scan <- function(x, locus, sumstats, reference, genes) {
  loci <- attr(x, "loci")
  chosen <- locus_choose(x, locus, genes)
  kept <- attr(x, "inputs")
  view <- if (is.null(sumstats)) {
    if (is.null(kept)) abort("`x` has not kept its inputs. Give `sumstats`, and `reference` for the LD.")
    locus_read(kept$studies, kept$reference, loci[chosen$locus, ])
  } else if (is_effect_matrices(sumstats)) {
    locus_of_effects(sumstats)
  } else {
    locus_read(locus_studies(sumstats, kept$studies), reference %||% kept$reference, loci[chosen$locus, ])
  }
  sets <- attr(x, "sets")[[chosen$locus]]
  sets <- list(trait = as.character(sets$trait), variant = sets$variant, pip = sets[["pip"]], set = sets$set,
               shared = !sets$trait %in% colnames(view$strength) & grepl(", ", sets$trait, fixed = TRUE))
  rows <- as.data.frame(x)[chosen$rows, , drop = FALSE]
  c(view, list(reference = reference %||% kept$reference, sets = sets,
               findings = locus_findings(rows, colnames(view$strength))))
}

# Studies that are given anew keep the names that the scan had for them.
locus_studies <- function(sumstats, kept) {
  inputs <- study_inputs(sumstats)
  Map(scan_studies(inputs, FALSE), f = function(study) {
    known <- Find(function(old) old$name == study$name, kept)
    if (is.null(known)) study else replace(known, "input", study["input"])
  })
}

# The number of the `locus`, and the `rows` of `x` to draw there, the best first.
locus_choose <- function(x, locus, genes) {
  names <- attr(x, "loci")$locus
  if (length(names) == 0) abort("`x` has no locus to draw.")
  score <- x[["PP.H4"]] %||% x[["posterior_prob"]] %||% x[["pip"]] %||% numeric(nrow(x))
  rows <- order(-score)
  number <- if (is.numeric(locus)) check_count(locus, max = length(names))
  if (!is.null(locus) && is.null(number)) {
    number <- if (check_string(locus) %in% names) match(locus, names)
    if (is.null(number)) rows <- rows[locus_mentions(x, c(locus, genes$id[genes$name %in% locus]))[rows]]
    if (is.null(number) && length(rows) == 0) {
      abort("`locus` is ", quoted(locus), ", which is no trait in the rows of `x`, and its loci are ",
            first_few(quoted(names)), ". To find a gene by a name that the files lack, give `genes`.")
    }
  }
  number <- number %||% match(x$locus[rows[1]], names, 1L)
  rows <- rows[x$locus[rows] == names[number]]
  likely <- is.null(x[["PP.H4"]]) & is.null(x[["posterior_prob"]]) | score[rows] > locus_least_posterior
  list(locus = number, rows = rows[likely %in% TRUE | seq_along(rows) == 1])
}

# Whether each row has a trait with one of these `names`, with or without its study and its gene's version.
locus_mentions <- function(x, names) {
  columns <- .subset(x, intersect(c("trait", "traits", "trait_1", "trait_2"), names(x)))
  Reduce(`|`, init = logical(nrow(x)), lapply(columns, function(column) {
    distinct <- unique(as.character(column))
    named <- vapply(strsplit(distinct, ", ", fixed = TRUE), function(traits) {
      any(c(traits, sub("^[^:]*:", "", traits), gene_of_trait(traits)) %in% names)
    }, NA)
    column %in% c(distinct[named], names)
  }))
}

# Which of `traits` are in a `joined` list of them.
locus_among <- function(traits, joined) {
  traits[vapply(sprintf(", %s, ", traits), grepl, NA, x = paste0(", ", joined, ", "), fixed = TRUE)]
}

locus_findings <- function(rows, traits) {
  if (!is.null(rows[["PP.H4"]])) {
    return(lapply(seq_len(nrow(rows)), function(i) {
      list(traits = c(rows$trait_1[i], rows$trait_2[i]), note = sprintf("PP.H4 = %.2f", rows$PP.H4[i]),
           candidate = if (rows$PP.H4[i] > locus_least_posterior) rows$candidate[i])
    }))
  }
  if (is.null(rows[["candidate_snp"]])) {
    return(lapply(unique(intersect(rows[["trait"]], traits)), function(trait) list(traits = trait)))
  }
  lapply(which(!is.na(rows$candidate_snp)), function(i) {
    list(traits = locus_among(traits, rows$traits[i]), candidate = as.character(rows$candidate_snp[i]),
         note = sprintf("Posterior = %.2f", rows$posterior_prob[i]))
  })
}

locus_read <- function(studies, reference, region) {
  inputs <- suppressMessages(scan_open(studies, reference, locus_fields))
  task <- scan_tasks(inputs, region, FALSE, NULL)(1)
  aligned <- if (is.null(task$outcome)) scan_locus_studies(task, inputs)
  if (length(aligned$studies) == 0) {
    abort("The studies have no variant in locus ", quoted(region$locus), ". Choose another.")
  }
  locus_of_aligned(aligned$studies, aligned$variants)
}

locus_fields <- c("beta", "standard_error", "n", "neg_log_10_p_value", "rsid")

# A variant that the reference does not name is shown with the id that a study has for it.
locus_of_aligned <- function(studies, variants) {
  effects <- effects_assemble(studies, variants, "keep", cells = c(strength = "neg_log_10_p_value"))
  ids <- lapply(studies, function(study) study$rows$rsid[match(effects$reference_row, study$rows$reference_row)])
  effects$variants$id <- Reduce(filled_from, ids, effects$variants$rsid)
  locus_of_effects(replace(effects, "study", list(vapply(studies, `[[`, "", "name")[effects$study])))
}

locus_of_effects <- function(effects) {
  strength <- effects[["strength"]] %||% (effects$beta + NA)
  strength[] <- filled_from(c(strength), strength_of_z(c(effects$beta / effects$se)))
  list(variants = c(effects$variants, list(label = rownames(effects$beta))), strength = strength,
       study = effects[["study"]])
}

# The rows of `sumstats` that have these `labels`, or all of them.
locus_of_studies <- function(sumstats, labels) {
  if (is_effect_matrices(sumstats)) return(locus_of_effects(sumstats))
  aligned <- suppressMessages(align_studies(sumstats, NULL, harmonize_settings(), locus_fields))
  wanted <- is.null(labels) | aligned$variants$rsid %in% labels | variant_labels(aligned$variants) %in% labels
  if (!any(wanted)) {
    abort("`sumstats` has none of the variants of `x`, such as ", quoted(labels[1]), ". Name them alike in both.")
  }
  studies <- studies_inside(aligned$studies, wanted)
  locus_of_aligned(studies, aligned$variants)
}

locus_of_fit <- function(fit, sumstats, reference) {
  pip <- check_fields(fit, "a SuSiE fit", "x", "pip", pip = is.numeric(fit[["pip"]]))[["pip"]]
  view <- if (!is.null(sumstats)) locus_of_studies(sumstats, names(pip))
  # Variants without names are in the order of what describes them.
  described <- view$variants$label %||% if (inherits(reference, c("ld", "plink"))) variant_labels(reference$variants)
  if (is.null(names(pip)) && !is.null(view)) check_length(described, length(pip), "variant of `x`", arg = "sumstats")
  labels <- names(pip) %||% (if (length(described) == length(pip)) described) %||% as_labels(seq_along(pip))
  view <- view %||% list(variants = locus_place_labels(labels, reference, attr(fit, "places")),
                         strength = locus_fit_strength(fit, labels))
  members <- lapply(fit[["sets"]][["cs"]], function(set) set[set <= length(pip)])
  rows <- c(unlist(members), setdiff(seq_along(pip), unlist(members)))
  set <- rep(c(names(members) %||% as_labels(seq_along(members)), NA),
             c(lengths(members), length(rows) - sum(lengths(members))))
  traits <- colnames(view$strength)
  leads <- vapply(members[lengths(members) > 0], function(set) set[which.max(pip[set])], 1)
  c(view, list(reference = locus_name_matrix(reference, labels), by_set = TRUE,
               findings = lapply(labels[leads[order(-pip[leads])]], function(at) list(traits = traits, candidate = at)),
               sets = list(trait = rep(NA_character_, length(rows)), variant = labels[rows], pip = unname(pip[rows]),
                           set = set, shared = logical(length(rows)))))
}

# A fit's z-scores are a vector, a matrix with a column for each trait, or a list with a named vector for each study.
locus_fit_strength <- function(fit, labels) {
  z <- fit[["z"]]
  if (is.list(z)) z <- vapply(z, function(own) if (is.null(names(own))) own else own[labels], numeric(length(labels)))
  z <- if (is.numeric(z) && NROW(z) == length(labels)) as.matrix(z) else matrix(0, length(labels), 0)
  colnames(z) <- colnames(z) %||% if (ncol(z) == 1) "trait1" else as_labels(seq_len(ncol(z)))
  strength_of_z(z) + 0 * z
}

# Variants that have only `labels`, with the places that a reference gives them, or that they spell, or else the
# `places` that the result has kept.
locus_place_labels <- function(labels, reference, places) {
  known <- if (inherits(reference, c("ld", "plink"))) reference$variants
  at <- if (!is.null(known)) filled_from(match(labels, known$rsid), match(labels, variant_labels(known)))
  variants <- c(if (all(is.na(at))) spelt_variants(labels) else variant_rows(known, at), list(label = labels))
  if (all(is.na(variants[["base_pair_location"]])) && all(lengths(places) == length(labels))) {
    variants[names(places)] <- places
  }
  variants
}

# A bare matrix of LD is in the order of the result's variants.
locus_name_matrix <- function(reference, labels) {
  if (is.null(reference) || is_ld_reference(reference) || is.data.frame(reference)) return(reference)
  structure(list(ld = check_ld(reference, length(labels), labels, "reference", "x"), labels = labels),
            class = "bare_ld")
}

locus_of_clusters <- function(result, sumstats, reference) {
  named <- hyprcoloc_named(result, "x")
  rows <- named$results
  scores <- if (!is.null(result[["snpscores"]])) hyprcoloc_cluster_scores(result, "x")
  labels <- if (length(scores) > 0) names(scores[[1]])
  if (is.null(sumstats) && is.null(labels)) {
    abort("`x` holds no statistics to draw. Give `sumstats`, or make it with `snpscores = TRUE`.")
  }
  # Traits and SNPs that have no names are numbered, and are in the order of `sumstats`.
  is_numbered <- identical(labels, as_labels(seq_along(labels)))
  view <- if (is.null(sumstats)) {
    list(variants = locus_place_labels(labels, reference, attr(result, "places")),
         strength = matrix(0, length(labels), 0))
  } else {
    locus_of_studies(sumstats, if (!is_numbered) labels)
  }
  if (is_numbered) check_length(view$variants$label, length(labels), "variant of `x`", arg = "sumstats")
  traits_of <- function(x) unique(x[["signals"]]$trait %||% names(attr(x, "membership")))
  traits <- colnames(view$strength)
  if (!any(traits_of(named) %in% traits) && all(traits_of(result) %in% seq_along(traits))) {
    by_number <- function(joined) toString(traits[as.integer(locus_among(traits_of(result), joined))])
    rows$traits <- vapply(result$results$traits, by_number, "")
  }
  label <- function(snps) {
    numbered <- !snps %in% view$variants$label & snps %in% seq_along(view$variants$label)
    replace(as.character(snps), numbered, view$variants$label[as.integer(snps[numbered])])
  }
  rows$candidate_snp <- label(rows$candidate_snp)
  sets <- if (length(scores) > 0) cred.sets(result)
  cluster <- rep(as.integer(names(scores)), lengths(sets))
  c(view, list(reference = locus_name_matrix(reference, view$variants$label),
               findings = locus_findings(rows[order(-rows$posterior_prob), ], traits),
               sets = list(trait = rows$traits[cluster], variant = label(names(unlist(sets))), set = cluster,
                           pip = as.double(unlist(sets)), shared = rep(TRUE, length(cluster)))))
}
