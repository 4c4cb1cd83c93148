# From what Rust returns to the results of the colocalisation calls.

hyprcoloc_clustering <- function(rows, region) {
  clustered <- rows$clustered
  dropped <- region$labels[vapply(rows$members, `[`, 0L, 1)]
  dropped[clustered] <- NA
  columns <- hyprcoloc_row_columns(rows, region$labels, region$snp.id)
  columns$traits[!clustered] <- "None"
  # "reg.only" does not test alignment.
  columns$posterior_prob[clustered & is.na(rows$alignment)] <- 0
  results <- c(list(iteration = as.double(seq_along(clustered))), columns, list(dropped_trait = dropped))
  scores <- hyprcoloc_scores(rows, region$snp.id %||% rownames(region$effect.est))
  new_hyprcoloc(results, scores, hyprcoloc_membership(rows, region$labels))
}

hyprcoloc_single_test <- function(rows, region, settings) {
  rows$clustered <- isTRUE(rows$regional > settings$reg.thresh && rows$alignment > settings$align.thresh)
  scores <- hyprcoloc_scores(rows, region$snp.id %||% rownames(region$effect.est))
  new_hyprcoloc(hyprcoloc_row_columns(rows, region$labels, region$snp.id), scores[[1]],
                hyprcoloc_membership(rows, region$labels))
}

hyprcoloc_step_comparison <- function(log_regional, region) {
  new_hyprcoloc(list(traits = hyprcoloc_joined(list(seq_along(region$labels)), region$labels),
                     regional_prob_1 = exp(log_regional[1]), regional_prob_2 = exp(log_regional[2]),
                     relative_diff = abs(expm1(log_regional[1] - log_regional[2]))),
                NULL, stats::setNames(rep(NA_integer_, length(region$labels)), region$labels))
}

new_hyprcoloc <- function(columns, scores, membership) {
  # A column of nothing but missing values is logical, so that it prints as NA and not as <NA>.
  columns <- lapply(columns, function(column) if (all(is.na(column))) as.logical(column) else column)
  result <- list(results = new_table(columns))
  result$snpscores <- scores
  structure(result, membership = membership, class = c("traitwise_hyprcoloc", "hyprcoloc"))
}

hyprcoloc_joined <- function(members, labels) vapply(members, function(i) paste(labels[i], collapse = ", "), "")

hyprcoloc_row_columns <- function(rows, labels, snps) {
  list(traits = hyprcoloc_joined(rows$members, labels),
       posterior_prob = round(rows$regional * rows$alignment, 4),
       regional_prob = round(rows$regional, 4),
       candidate_snp = as_labels(if (is.null(snps)) rows$snp else snps[rows$snp]),
       posterior_explained_by_snp = round(rows$score, 4))
}

# The named scores of each row up to the last that has any; NULL if none has.
hyprcoloc_scores <- function(rows, snps) {
  scored <- which(lengths(rows$scores) > 0)
  if (length(scored) == 0) return(NULL)
  names <- as_labels(snps %||% seq_along(rows$scores[[scored[1]]]))
  lapply(rows$scores[seq_len(max(scored))], function(scores) if (!is.null(scores)) stats::setNames(scores, names))
}

hyprcoloc_membership <- function(rows, labels) {
  clusters <- which(rows$clustered)
  membership <- rep(NA_integer_, length(labels))
  membership[unlist(rows$members[clusters])] <- rep(clusters, lengths(rows$members[clusters]))
  names(membership) <- labels
  membership
}
