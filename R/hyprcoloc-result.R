# From what Rust returns (see bindings/src/hyprcoloc/results.rs) to the results of the colocalisation calls.

hyprcoloc_cluster_columns <- list(iteration = double(), traits = character(), posterior_prob = double(),
                                  regional_prob = double(), candidate_snp = character(),
                                  posterior_explained_by_snp = double())

hyprcoloc_signal_columns <- append(hyprcoloc_cluster_columns, list(signals = character()), 2)

hyprcoloc_clustering <- function(found, region) {
  if (found$set_aside > 0) {
    inform("Left out of the search: ", counted(found$set_aside, "trait"), " with no more signal than chance gives ",
           "among so many. `guard = FALSE` searches all.")
  }
  new_hyprcoloc(found, if (length(found$scores) > 0) hyprcoloc_scores(found$scores, region), region)
}

hyprcoloc_single_test <- function(found, region) {
  found$columns[c("iteration", "dropped_trait")] <- NULL
  new_hyprcoloc(found, if (length(found$scores) > 0) hyprcoloc_scores(found$scores, region)[[1]], region)
}

hyprcoloc_step_comparison <- function(log_regional, region) {
  columns <- list(traits = toString(region$labels), regional_prob_1 = exp(log_regional[1]),
                  regional_prob_2 = exp(log_regional[2]), relative_diff = abs(expm1(log_regional[1] - log_regional[2])))
  new_hyprcoloc(list(columns = columns, membership = rep(NA_integer_, length(region$labels))), NULL, region)
}

new_hyprcoloc <- function(found, scores, region) {
  columns <- found$columns
  candidate_names <- NULL
  if (is.null(region$snp.id)) {
    # The table numbers what `trait.names` and `snp.id` do not name, so the matrix's own names are kept for display.
    names <- dimnames(region$effect.est)[[1]][found$candidate]
    if (length(names) > 0) candidate_names <- `names<-`(names, columns$candidate_snp)
  } else if (is.character(columns$candidate_snp)) {
    columns$candidate_snp <- as_labels(region$snp.id[found$candidate])
  }
  result <- list(results = new_table(columns))
  result$snpscores <- scores
  attributes(result) <- list(names = names(result), membership = `names<-`(found$membership, region$labels),
                             trait_names = region$column_names, candidate_names = candidate_names,
                             places = if (!is.null(scores)) variant_places(region$variants),
                             class = c("traitwise_hyprcoloc", "hyprcoloc"))
  result
}

# Each row's `scores`, with the names of the SNPs. The last row has some.
hyprcoloc_scores <- function(scores, region) {
  names <- as_labels(region$snp.id %||% rownames(region$effect.est) %||% seq_along(scores[[length(scores)]]))
  lapply(scores, function(scores) if (!is.null(scores)) `names<-`(scores, names))
}
