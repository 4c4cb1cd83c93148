#' Colocalisation with several causal variants per trait
#'
#' SuSiE splits each trait into signals with one causal variant each. This clusters those signals as
#' [hyprcoloc()] clusters traits, so a trait can share different variants with different traits. A cluster
#' never holds two signals of one trait. The studies are treated as independent.
#'
#' A signal is an effect that has a credible set. If every fit names its variants, those common to all are
#' used; otherwise the fits must have the same variants in the same order. A signal with under half of its
#' evidence on the common variants is left out with a warning, because its causal variant is probably absent.
#'
#' @param fits List of two or more fits from [susie_rss()], [susie_z()], [susie()] or the susieR package.
#' @param trait.names Vector of a label for each fit; their numbers if `NULL`.
#' @param bb.selection String: `"regional"` or `"align"`, as in [hyprcoloc()].
#' @inheritParams hyprcoloc
#'
#' @return A list of class `c("hyprcoloc_susie", "hyprcoloc")`. `results` has a row for each cluster, with the
#'   columns of [hyprcoloc()] but for `dropped_trait`, and its `signals`, labelled as `trait:L1`. `snpscores`, if asked
#'   for, has a vector for each row. `signals` has a row for every signal: its `trait`, `cs`, `lead_snp`, `overlap`
#'   (the share of its evidence on the common variants) and `cluster`.
#' @family hyprcoloc
#' @export
#' @examples
#' z <- test.betas / test.ses
#' # The first trait has the causal variants of both of the others.
#' traits <- list(both = z[, 1] + test.ld[, 29] * 9, first = z[, 2], second = z[, 10])
#' fits <- lapply(traits, susie_rss, R = test.ld, n = 10000)
#' hyprcoloc_susie(fits)
hyprcoloc_susie <- function(fits, trait.names = names(fits), bb.selection = "regional", reg.thresh = "default",
                            align.thresh = "default", prior.1 = 1e-4, prior.c = 0.02, prior.12 = NULL,
                            uniform.priors = FALSE, snpscores = FALSE) {
  if (!is.list(fits) || length(fits) < 2 || "lbf_variable" %in% names(fits)) {
    abort("`fits` must be a list of at least two SuSiE fits, one for each trait, as in `list(LDL = fit1, CAD = fit2)`.")
  }
  labels <- as_labels(check_labels(trait.names, length(fits), "element of `fits`") %||% seq_along(fits))
  labels[labels == ""] <- which(labels == "")
  check_choice(hyprcoloc_selection(bb.selection), c("regional", "align"), "bb.selection")
  prior.c <- hyprcoloc_conditional_prior(prior.1, prior.c, prior.12, NULL, FALSE, check_number)
  settings <- hyprcoloc_settings(bb.selection, 1, reg.thresh, align.thresh, prior.1, prior.c, uniform.priors,
                                 snpscores, TRUE, check_number)
  parts <- hyprcoloc_match_variants(Map(hyprcoloc_signals, unname(fits), labels))

  found <- native(rs_hyprcoloc_signals(parts, settings))
  effects <- lapply(parts, `[[`, "rows")
  owner <- rep(seq_along(parts), lengths(effects))
  sets <- sprintf("L%d", unlist(effects))
  signals <- sprintf("%s:%s", labels[owner], sets)
  if (length(found$left_out) > 0) {
    warn("Left out ", first_few(signals[found$left_out], 20), ": under half of the evidence lies on the variants ",
         "common to all fits, so the causal one is probably absent. Fit the traits on the same variants.")
  }

  snps <- parts[[1]]$snps[parts[[1]]$common]
  columns <- hyprcoloc_row_columns(found$rows, labels[owner], snps)
  membership <- hyprcoloc_membership(found$rows, signals)
  result <- list(results = new_table(c(list(iteration = as.double(seq_along(columns$traits))), columns[1],
                                       list(signals = hyprcoloc_joined(found$rows$members, signals)), columns[-1])))
  result$snpscores <- hyprcoloc_scores(found$rows, snps)
  leads <- vapply(seq_along(owner), function(i) as_labels(parts[[owner[i]]]$snps[found$leads[i]]), "")
  result$signals <- new_table(list(trait = labels[owner], cs = sets, lead_snp = leads, overlap = found$overlaps,
                                   cluster = unname(membership)))
  structure(result, membership = membership, class = c("traitwise_hyprcoloc", "hyprcoloc_susie", "hyprcoloc"))
}

# What colocalisation reads of one fit.
hyprcoloc_signals <- function(fit, label) {
  if (!is.list(fit) || is.null(fit[["lbf_variable"]])) {
    abort("The element of `fits` for trait ", quoted(label), " has no `lbf_variable`. Give a SuSiE fit.")
  }
  arg <- function(field) paste0("fits[[", quoted(label), "]]$", field)
  lbf <- check_matrix(fit[["lbf_variable"]], arg = arg("lbf_variable"))
  check_finite(lbf, c("effect", "variant"), arg = arg("lbf_variable"))
  null <- check_count(fit[["null_index"]] %||% 0, min = 0, max = ncol(lbf), arg = arg("null_index"))
  rows <- check_numbers(fit[["sets"]][["cs_index"]] %||% 0[0], min = 1, max = nrow(lbf), arg = arg("sets$cs_index"))
  snps <- colnames(lbf)
  list(lbf = lbf, null = null, rows = which(seq_len(nrow(lbf)) %in% rows), snps = if (null > 0) snps[-null] else snps,
       size = ncol(lbf) - (null > 0))
}

# Gives each part `snps`, its variants' labels, and `common`, the positions of those that all share.
hyprcoloc_match_variants <- function(parts) {
  names <- lapply(parts, `[[`, "snps")
  if (any(lengths(names) == 0)) {
    sizes <- vapply(parts, `[[`, 0L, "size")
    if (any(sizes != sizes[1])) {
      abort("`fits` have different numbers of variants (", first_few(unique(sizes)), "), and not all name them. ",
            "Name the variants, or fit the traits on the same ones.")
    }
    names <- rep(list(seq_len(sizes[1])), length(parts))
  }
  alike <- all(vapply(names, identical, NA, names[[1]]))
  common <- if (alike) names[[1]] else Reduce(intersect, names)
  if (length(common) < 2) {
    abort("`fits` have ", length(common), " variants in common, and need at least two. Name the variants alike in all.")
  }
  Map(function(part, snps) {
    repeated <- if (!alike) intersect(snps[duplicated(snps)], common)
    if (length(repeated) > 0) {
      abort("`fits` repeat the names of variants ", first_few(quoted(repeated)), ". Give each a name of its own.")
    }
    part$snps <- snps
    part$common <- if (alike) seq_along(snps) else match(common, snps)
    part
  }, parts, names)
}
