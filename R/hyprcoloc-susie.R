#' Colocalisation with several causal variants per trait
#'
#' SuSiE splits each trait into signals with one causal variant each. This clusters those signals as
#' [hyprcoloc()] clusters traits, so a trait can share different variants with different traits. A cluster
#' never holds two signals of one trait. The studies are treated as independent.
#'
#' A signal is an effect that has a credible set. If every fit names its variants, a cluster is judged on those that its
#' own members have; otherwise the fits must have the same variants in the same order. A signal with under half of its
#' evidence on variants that another fit has is left out with a warning, because its causal variant is probably absent.
#'
#' @section The guard:
#' Three rules find links that clustering the credible sets as if they were traits would miss. They act only with fits
#' of more than one effect.
#'
#' * An effect with some evidence but no credible set may join a cluster, since the other members say where to look.
#' * The prior odds of sharing are 0.1, as in coloc, unless you give `prior.c` or `prior.12`.
#' * Clusters that pass both thresholds at 0.8 are taken first. A posterior is that all members belong, so one doubtful
#'   member would otherwise cast doubt on the links between the rest.
#'
#' @param fits List of two or more SuSiE fits, ours or susieR's. Any list with `lbf_variable` and `sets` will do.
#' @param trait.names Vector of a label for each fit; their numbers if `NULL`.
#' @param bb.selection String: `"regional"` or `"align"`, as in [hyprcoloc()].
#' @param guard Logical: apply the rules of that section?
#' @inheritParams hyprcoloc
#'
#' @return A list of class `c("hyprcoloc_susie", "hyprcoloc")`. `results` has a row for each cluster, with the
#'   columns of [hyprcoloc()] but for `dropped_trait`, and its `signals`, labelled as `trait:L1`. `snpscores`, if asked
#'   for, has a vector for each row. `signals` has a row for every signal: its `trait`, `cs`, `lead_snp`, `overlap`
#'   (the share of its evidence on variants that another fit has) and `cluster`.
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
                            uniform.priors = FALSE, snpscores = FALSE, guard = TRUE) {
  if (!is.list(fits) || length(fits) < 2 || "lbf_variable" %in% names(fits)) {
    abort("`fits` must be a list of at least two SuSiE fits, one for each trait, as in `list(LDL = fit1, CAD = fit2)`.")
  }
  labels <- as_labels(check_labels(trait.names, length(fits), "element of `fits`") %||% seq_along(fits))
  labels[labels == ""] <- which(labels == "")
  check_choice(hyprcoloc_selection(bb.selection), c("regional", "align"), "bb.selection")
  parts <- Map(hyprcoloc_signals, unname(fits), labels)
  published <- !check_flag(guard) || all(vapply(parts, function(part) nrow(part$lbf) == 1, NA))
  if (!published && missing(prior.c)) prior.12 <- prior.12 %||% (check_number(prior.1) * signal_sharing_odds)
  prior.c <- hyprcoloc_conditional_prior(prior.1, prior.c, prior.12, NULL, FALSE, check_number)
  settings <- hyprcoloc_settings(bb.selection, 1, reg.thresh, align.thresh, prior.1, prior.c, uniform.priors,
                                 snpscores, TRUE, check_number)
  signals <- hyprcoloc_signal_table(parts, labels, with_weak = !published)
  left_out <- signals$overlap < least_signal_overlap
  if (any(left_out & !signals$weak)) {
    warn("Left out ", first_few(signals$name[left_out & !signals$weak], 20), ": under half of the evidence lies on ",
         "variants that another fit has, so the causal one is probably absent. Fit the traits on the same variants.")
  }
  search <- hyprcoloc_signal_search(signals, c(settings, cores_first = !published))
  clusters <- clusters_on_own_variants(signals$logs > -Inf, which(!left_out), signals$shared, search)
  hyprcoloc_signal_result(clusters, signals, settings$snpscores)
}

# The prior odds that a signal's variant is causal for a second trait: coloc's p12 / p1.
signal_sharing_odds <- 0.1
least_signal_overlap <- 0.5

# The signals of all `parts`: the columns of `logs`, which has a row for each variant of any fit and -Inf for those that
# a signal's own lacks. `shared` are the rows that two fits have, and `overlap` is the share of the evidence on them.
hyprcoloc_signal_table <- function(parts, labels, with_weak) {
  variants <- hyprcoloc_match_variants(parts)
  effects <- lapply(parts, function(part) sort(c(part$rows, if (with_weak) part$weak)))
  owner <- rep(seq_along(parts), lengths(effects))
  logs <- matrix(-Inf, length(variants$names), length(owner))
  for (i in unique(owner)) {
    own <- seq_len(ncol(parts[[i]]$lbf)) != parts[[i]]$null
    logs[variants$rows[[i]], owner == i] <- t(parts[[i]]$lbf[effects[[i]], own, drop = FALSE])
  }
  peaks <- function(logs) native(rs_peaks(logs, rep(Inf, ncol(logs))))
  whole <- peaks(logs)
  cs <- sprintf("L%d", unlist(effects))
  list(logs = logs, variants = variants$names, shared = variants$shared, owner = owner, trait = labels[owner], cs = cs,
       name = sprintf("%s:%s", labels[owner], cs), lead = whole$lead,
       weak = unlist(Map(function(own, part) !own %in% part$rows, effects, parts)),
       overlap = pmin(1, exp(peaks(logs[variants$shared, , drop = FALSE])$log_sum - whole$log_sum)))
}

# The `search` of `clusters_on_own_variants()`. A cluster also has its `row` of the results, and its `scores`.
hyprcoloc_signal_search <- function(signals, settings) {
  function(columns, rows) {
    if (length(columns) < 2) return(NULL)
    found <- native(rs_hyprcoloc_signals(signals$logs, rows, columns, signals$owner[columns], signals$trait[columns],
                                         settings))
    found$columns$candidate_snp <- as_labels(signals$variants[rows][found$candidate])
    lapply(seq_along(found$candidate), function(i) {
      members <- columns[which(found$membership == i)]
      list(members = members, row = c(lapply(found$columns, `[`, i), signals = toString(signals$name[members])),
           scores = found$scores[i][[1]])
    })
  }
}

hyprcoloc_signal_result <- function(clusters, signals, snpscores) {
  result <- list(results = new_table(cluster_columns(clusters, hyprcoloc_signal_columns)))
  if (snpscores && length(clusters) > 0) {
    none <- stats::setNames(numeric(length(signals$shared)), as_labels(signals$variants[signals$shared]))
    result$snpscores <- lapply(clusters, function(one) replace(none, match(one$rows, signals$shared), one$scores))
  }
  membership <- stats::setNames(rep(NA_integer_, length(signals$name)), signals$name)
  for (i in seq_along(clusters)) membership[clusters[[i]]$members] <- i
  listed <- !signals$weak | !is.na(membership)
  columns <- list(trait = signals$trait, cs = signals$cs, lead_snp = as_labels(signals$variants[signals$lead]),
                  overlap = signals$overlap, cluster = unname(membership))
  result$signals <- new_table(lapply(columns, `[`, listed))
  structure(result, membership = membership[listed], class = c("traitwise_hyprcoloc", "hyprcoloc_susie", "hyprcoloc"))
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
       size = ncol(lbf) - (null > 0), weak = weak_signals(fit))
}

# The `names` of the variants of any part, each part's `rows` among them, and the rows that are `shared` by two.
hyprcoloc_match_variants <- function(parts) {
  names <- lapply(parts, `[[`, "snps")
  if (any(lengths(names) == 0)) {
    sizes <- vapply(parts, `[[`, 0L, "size")
    if (any(sizes != sizes[1])) {
      abort("The fits have different numbers of variants (", first_few(unique(sizes)), "), and not all name them. ",
            "Name the variants, or fit the traits on the same ones.")
    }
    names <- rep(list(seq_len(sizes[1])), length(parts))
  }
  alike <- all(vapply(names, identical, NA, names[[1]]))
  repeated <- if (!alike) unique(unlist(lapply(names, function(own) own[duplicated(own)])))
  if (length(repeated) > 0) {
    abort("The fits repeat the names of variants ", first_few(quoted(repeated)), ". Give each a name of its own.")
  }
  all <- if (alike) names[[1]] else unique(unlist(names))
  rows <- lapply(names, function(own) if (alike) seq_along(own) else match(own, all))
  shared <- which(tabulate(unlist(rows), length(all)) > 1)
  if (length(shared) < 2) {
    abort("The fits have ", length(shared),
          " variants in common, and need at least two. Name the variants alike in all.")
  }
  list(names = all, rows = rows, shared = shared)
}
