# The methods of a scan that cluster traits or their signals.

# What the scan adds to the results of `hyprcoloc()` and `hyprcoloc_susie()`.
scan_candidate_columns <- list(n_variants = integer(), chromosome = character(), base_pair_location = integer(),
                               effect_allele = character(), other_allele = character(), lead_missing = logical())

scan_hyprcoloc_options <- function() {
  setdiff(names(formals(hyprcoloc)), c("effect.est", "effect.se", "trait.names", "snp.id", "ld.matrix", "sensitivity"))
}

# An indexed study's traits are known only by their prefix.
scan_check_trait_names <- function(subset, inputs) {
  known <- c(unlist(lapply(inputs$aligned$studies, `[[`, "columns")), vapply(inputs$indexed, `[[`, "", "label"))
  unknown <- subset[!tolower(subset) %in% tolower(known)]
  for (study in inputs$indexed) unknown <- unknown[!startsWith(tolower(unknown), tolower(study$prefix))]
  if (length(unknown) > 0) {
    abort("`trait.subset` has ", first_few(quoted(unknown)), ", but the traits are ", first_few(quoted(known)), ".")
  }
}

scan_signal_options <- function() setdiff(names(formals(hyprcoloc_susie)), c("fits", "trait.names"))

# For each of `clusters`, which have `rows` and the `leads` of their members, all as rows of the effects.
scan_candidates <- function(effects, clusters, candidates) {
  lacks_lead <- function(cluster) length(cluster$leads) > 0 && !all(cluster$leads %in% cluster$rows)
  c(list(n_variants = vapply(clusters, function(cluster) length(cluster$rows), 1L)),
    variant_rows(effects$variants, match(candidates, rownames(effects$beta)), variant_fields[-1]),
    list(lead_missing = vapply(clusters, lacks_lead, NA)))
}

scan_hyprcoloc_susie <- function(effects, lds, arguments) {
  present <- !is.na(effects$beta)
  shared <- rows_of_two(present)
  if (length(shared) < 2) return(NULL)
  for_clusters <- names(arguments) %in% scan_signal_options()
  fits <- scan_fine_map(effects, lds, arguments[!for_clusters])
  found <- do.call("hyprcoloc_susie", c(list(quote(fits)), replace(arguments[for_clusters], "snpscores", TRUE)))
  signals <- found$signals
  traits <- unname(split(match(signals$trait, names(fits)), signals$cluster))
  leads <- split(match(signals$lead_snp, rownames(present)), signals$cluster)
  clusters <- Map(function(traits, leads) list(rows = rows_of_all(present, traits), leads = leads), traits, leads)
  doubtful <- vapply(fits, `[[`, NA, "ld_doubtful")
  rows <- c(found$results, scan_candidates(effects, clusters, found$results$candidate_snp),
            list(ld_doubtful = vapply(traits, function(own) any(doubtful[own]), NA)))
  members <- scan_set_members(fits)
  members$cluster <- unname(attr(found, "membership")[sprintf("%s:%s", members$trait, members$signal)])
  members <- stack_columns(list(members, scan_shared_sets(cred.sets(found), found$results$traits, effects)))
  list(rows = new_table(rows), sets = scan_sets(effects, members), n_variants = length(shared),
       unclustered = setdiff(names(fits), names(fits)[unlist(traits)]))
}

scan_hyprcoloc <- function(effects, lds, arguments) {
  names <- colnames(effects$beta)
  present <- !is.na(effects$beta)
  subset <- arguments[["trait.subset"]]
  if (is.character(subset) || is.factor(subset)) {
    # A locus need not have them all.
    here <- as.character(subset)[tolower(subset) %in% tolower(names)]
    present[, !seq_along(names) %in% hyprcoloc_named_columns(here, names)] <- FALSE
  } else if (length(names) > 1 && !is.null(subset)) {
    present[, -hyprcoloc_columns(subset, names)] <- FALSE
  }
  rows <- rows_of_two(present)
  is_whole <- all(present)
  counts <- if (is_whole) rep(length(rows), length(names)) else colSums(present[rows, , drop = FALSE])
  traits <- which(unname(counts) > 1)
  if (length(traits) < 2) return(NULL)
  search <- scan_trait_search(effects, lds, arguments)
  clusters <- clusters_on_own_variants(present, traits, rows, search)
  if (!is_whole && !all(present[rows, traits]) && !isFALSE(as.logical(arguments[["bb.alg"]]))) {
    clusters <- scan_add_hidden_clusters(clusters, effects, present, traits, search)
  }
  lead <- function(trait) which.max(abs(effects$beta[, trait] / effects$se[, trait]))
  # No lead can be missing where no variant is.
  if (!is_whole) clusters <- lapply(clusters, function(one) c(one, list(leads = vapply(one$members, lead, 1L))))
  columns <- cluster_columns(clusters, hyprcoloc_cluster_columns)
  list(rows = new_table(c(columns, scan_candidates(effects, clusters, columns$candidate_snp))),
       sets = scan_sets(effects, scan_shared_sets(lapply(clusters, `[[`, "set"), columns$traits, effects)),
       n_variants = length(rows), unclustered = names[!seq_along(names) %in% unlist(lapply(clusters, `[[`, "members"))])
}

# `hyprcoloc()` as the `search` of `clusters_on_own_variants()`. A cluster also has its `row` and its credible `set`.
scan_trait_search <- function(effects, lds, arguments) {
  arguments$trait.subset <- NULL
  function(traits, rows) {
    part <- function(x) if (length(rows) * length(traits) == length(x)) x else x[rows, traits]
    beta <- part(effects$beta)
    se <- part(effects$se)
    absent <- if (anyNA(beta)) which(is.na(beta))
    if (length(absent) > 0) {
      beta[absent] <- 0
      se[absent] <- colMeans(se, na.rm = TRUE)[(absent - 1) %/% length(rows) + 1]
    }
    own <- scan_trait_options(arguments, traits, effects)
    own[c("trait.names", "snp.id", "snpscores")] <- list(colnames(beta), rownames(beta), TRUE)
    ld <- if (length(absent) == 0) scan_trait_ld(lds[[traits[1]]], rows)
    found <- do.call("hyprcoloc", c(alist(beta, se, ld.matrix = ld), own))
    results <- unclass(found$results)
    scores <- if (is.list(found$snpscores)) found$snpscores else list(found$snpscores)
    # A single test of all the traits is reported whatever its outcome.
    membership <- if (is.null(results$iteration)) rep(1L, length(traits)) else attr(found, "membership")
    lapply(which(results$traits != "None"), function(i) {
      list(members = traits[which(membership == i)], row = lapply(results, `[`, i),
           set = if (!is.na(results$candidate_snp[i])) hyprcoloc_credible_set(scores[[i]]))
    })
  }
}

# A pair is searched for alone if a trait with a signal has less than this share of its evidence on their variants.
scan_ample_overlap <- 0.9
# The least posterior of a cluster under the default thresholds.
scan_least_link <- 0.25

# The search sees no sharing where a trait lacks the variants that hold another's evidence. So such pairs are compared
# on the variants that they have, and one that may be linked is judged with its clusters, or else alone. Each find is a
# further cluster, and leaves the others as they are.
scan_add_hidden_clusters <- function(clusters, effects, present, traits, search) {
  links <- scan_hidden_links(effects$beta[, traits], effects$se[, traits])
  for (link in lapply(links, function(pair) traits[pair])) {
    holds <- function(cluster, members) all(members %in% cluster$members)
    if (any(vapply(clusters, holds, NA, link))) next
    with_clusters <- unlist(lapply(link, function(trait) Find(function(one) holds(one, trait), clusters)$members))
    for (members in unique(list(sort(union(link, with_clusters)), link))) {
      rows <- rows_of_all(present, members)
      found <- if (length(rows) > 1) clusters_on_own_variants(present, members, rows, search)
      found <- Find(function(cluster) holds(cluster, link), found)
      clusters <- c(clusters, if (!is.null(found)) list(found))
      if (!is.null(found)) break
    }
  }
  clusters
}

# Pairs of columns, the likeliest first.
scan_hidden_links <- function(beta, se) {
  count <- ncol(beta)
  logs <- native(rs_log_bayes_factors(beta, se, rep(effect_prior_sd[["quantitative"]], count), rep(TRUE, count)))
  totals <- native(rs_peaks(logs, rep(Inf, count)))$log_sum
  signals <- which(totals > -log(pair_priors[["p1"]]))
  first <- rep(signals, each = count)
  second <- rep(seq_len(count), length(signals))
  found <- native(rs_compare_pairs(logs, first, second, pair_priors))
  first <- first[found$kept]
  second <- second[found$kept]
  chance <- found$posterior[, 5]
  hidden <- which(chance > scan_least_link & found$log_sums[, 1] - totals[first] < log(scan_ample_overlap))
  lapply(hidden[order(-chance[hidden])], function(i) sort(c(first[i], second[i])))
}

# The `members` for `scan_sets()` of each cluster's credible set, which is named after all its `traits`.
scan_shared_sets <- function(sets, traits, effects) {
  cluster <- rep(seq_along(sets), lengths(sets))
  scores <- unlist(sets)
  list(trait = traits[cluster], cs = cluster, cluster = cluster, variant = match(names(scores), rownames(effects$beta)),
       pip = as.double(scores))
}

# The options that have a value for each trait, cut to some `traits` of the effects.
scan_trait_options <- function(arguments, traits, effects) {
  names <- colnames(effects$beta)
  for (arg in names(arguments)[names(arguments) %in% c("binary.outcomes", "trait.sd", "trait.cor", "sample.overlap")]) {
    value <- arguments[[arg]]
    if (inherits(value, "ldsc")) next
    named <- if (is.null(dim(value))) names(value) else colnames(value)
    if (is.null(named) && NROW(value) != length(names)) next
    at <- if (is.null(named)) traits else match(names[traits], named)
    if (is.null(dim(value)) && anyNA(at)) at <- match_traits(effects, named)[traits]
    if (anyNA(at)) abort("`", arg, "` does not name the trait ", quoted(names[traits][is.na(at)][1]), ". Add it.")
    arguments[[arg]] <- if (is.null(dim(value))) unname(value[at]) else unname(as.matrix(value)[at, at])
  }
  if (is.numeric(arguments[["reg.steps"]])) arguments$reg.steps <- pmin(arguments$reg.steps, length(traits))
  arguments
}
