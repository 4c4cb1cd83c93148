# From what Rust returns to the results of the colocalisation calls. A small region takes Rust less time than
# `structure()` and `lapply()` would take here, hence the plain loops.

hyprcoloc_cluster_columns <- list(iteration = double(), traits = character(), posterior_prob = double(),
                                  regional_prob = double(), candidate_snp = character(),
                                  posterior_explained_by_snp = double())

hyprcoloc_signal_columns <- append(hyprcoloc_cluster_columns, list(signals = character()), 2)

hyprcoloc_clustering <- function(found, region) {
  rows <- found$rows
  clustered <- rows$clustered
  columns <- hyprcoloc_row_columns(rows, region$labels, region$snp.id)
  columns$dropped_trait <- columns$traits
  columns$dropped_trait[clustered] <- NA
  columns$traits[!clustered] <- "None"
  # "reg.only" does not test alignment.
  columns$posterior_prob[clustered & is.na(rows$alignment)] <- 0
  if (length(found$set_aside) > 0) columns <- hyprcoloc_add_set_aside(columns, region$labels[found$set_aside])
  results <- c(list(iteration = as.double(seq_along(columns$traits))), columns)
  scores <- hyprcoloc_scores(rows, region$snp.id %||% rownames(region$effect.est))
  new_hyprcoloc(results, scores, hyprcoloc_membership(rows, region$labels), region)
}

# A "None" row without a regional probability for each trait that was not searched.
hyprcoloc_add_set_aside <- function(columns, labels) {
  inform("Left out of the search: ", counted(length(labels), "trait"), " with no more signal than chance gives ",
         "among so many. `guard = FALSE` searches all.")
  rows <- length(columns$traits) + seq_along(labels)
  columns <- lapply(columns, `length<-`, max(rows))
  columns$traits[rows] <- "None"
  columns$dropped_trait[rows] <- labels
  columns
}

hyprcoloc_single_test <- function(rows, region, settings) {
  rows$clustered <- isTRUE(rows$regional > settings$reg.thresh && rows$alignment > settings$align.thresh)
  scores <- hyprcoloc_scores(rows, region$snp.id %||% rownames(region$effect.est))
  new_hyprcoloc(hyprcoloc_row_columns(rows, region$labels, region$snp.id), scores[[1]],
                hyprcoloc_membership(rows, region$labels), region)
}

hyprcoloc_step_comparison <- function(log_regional, region) {
  new_hyprcoloc(list(traits = hyprcoloc_joined(list(seq_along(region$labels)), region$labels),
                     regional_prob_1 = exp(log_regional[1]), regional_prob_2 = exp(log_regional[2]),
                     relative_diff = abs(expm1(log_regional[1] - log_regional[2]))),
                NULL, stats::setNames(rep(NA_integer_, length(region$labels)), region$labels), region)
}

new_hyprcoloc <- function(columns, scores, membership, region = NULL) {
  # A column of nothing but missing values is logical, so that it prints as NA and not as <NA>.
  for (i in seq_along(columns)) if (all(is.na(columns[[i]]))) columns[[i]] <- as.logical(columns[[i]])
  result <- list(results = new_table(columns))
  result$snpscores <- scores
  attr(result, "membership") <- membership
  # The table numbers what `trait.names` and `snp.id` do not name, so the matrix's own names are kept for display.
  attr(result, "trait_names") <- region$column_names
  if (is.null(region$snp.id)) {
    attr(result, "candidate_names") <- hyprcoloc_candidate_names(columns$candidate_snp, region$effect.est)
  }
  if (!is.null(scores)) attr(result, "places") <- variant_places(region$variants)
  class(result) <- c("traitwise_hyprcoloc", "hyprcoloc")
  result
}

# The row names of the `candidates`, named by their numbers; NULL if there are none.
hyprcoloc_candidate_names <- function(candidates, estimates) {
  names <- dimnames(estimates)[[1]][as.integer(candidates)]
  if (length(names) > 0) names(names) <- candidates
  names
}

hyprcoloc_joined <- function(members, labels) {
  joined <- character(length(members))
  for (i in seq_along(members)) joined[i] <- paste(labels[members[[i]]], collapse = ", ")
  joined
}

hyprcoloc_row_columns <- function(rows, labels, snps) {
  list(traits = hyprcoloc_joined(rows$members, labels),
       posterior_prob = round(rows$regional * rows$alignment, 4),
       regional_prob = round(rows$regional, 4),
       candidate_snp = as_labels(if (is.null(snps)) rows$snp else snps[rows$snp]),
       posterior_explained_by_snp = round(rows$score, 4))
}

# The named scores of each row up to the last that has any; NULL if none has.
hyprcoloc_scores <- function(rows, snps) {
  if (sum(lengths(rows$scores)) == 0) return(NULL)
  scored <- which(lengths(rows$scores) > 0)
  names <- as_labels(snps %||% seq_along(rows$scores[[scored[1]]]))
  lapply(rows$scores[seq_len(max(scored))], function(scores) if (!is.null(scores)) stats::setNames(scores, names))
}

hyprcoloc_membership <- function(rows, labels) {
  membership <- rep(NA_integer_, length(labels))
  for (i in seq_along(rows$members)) if (rows$clustered[i]) membership[rows$members[[i]]] <- i
  names(membership) <- labels
  membership
}
