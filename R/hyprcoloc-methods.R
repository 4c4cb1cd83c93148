#' Read a colocalisation result
#'
#' @param x,object A result of [hyprcoloc()] or [hyprcoloc_susie()].
#' @param ... Passed on by `print()` to the data frame's method; otherwise unused.
#' @return `as.data.frame()` gives the `results` table. `summary()` gives a data frame with a row for each trait (or
#'   signal): its `cluster`, and that cluster's `posterior_prob` and `candidate_snp`. `plot()` gives a ggplot of each
#'   cluster's traits or, for a result made with `snpscores = TRUE`, of its scores along the SNPs. `print()` shows the
#'   search and the traits in no cluster, and returns `x` invisibly.
#'
#'   Without `trait.names` or `snp.id`, `results` has numbers, and the others show the names of `effect.est` if it had
#'   any.
#' @name hyprcoloc-methods
#' @family hyprcoloc
#' @examples
#' result <- hyprcoloc(test.betas, test.ses, snpscores = TRUE)
#' summary(result)
#' plot(result)
NULL

#' @rdname hyprcoloc-methods
#' @export
print.traitwise_hyprcoloc <- function(x, ...) {
  named <- hyprcoloc_named(x, "x")
  writeLines(c("", "Call: ", if (inherits(x, "hyprcoloc_susie")) "hyprcoloc_susie" else "hyprcoloc", "", "Results:"))
  if (nrow(x$results) == 0) {
    writeLines(paste("No cluster among", nrow(x$signals), "signals."))
  } else if (is.null(x$results$dropped_trait)) {
    print(named$results, ...)
  } else {
    hyprcoloc_print_search(named$results, attr(named, "membership"), ...)
  }
  writeLines("")
  invisible(x)
}

# The result with the matrix's names in place of the numbers of its traits and candidates.
hyprcoloc_named <- function(x, arg) {
  traits <- attr(hyprcoloc_check_result(x, arg), "trait_names")
  rename <- function(numbers, names, known) {
    if (is.character(numbers)) filled_from(names[match(numbers, known)], numbers) else numbers
  }
  if (!is.null(traits)) {
    numbers <- as_labels(seq_along(traits))
    traits <- replace(traits, !nzchar(traits), NA)
    members <- strsplit(as.character(x$results$traits), ", ", fixed = TRUE)
    several <- x$results$traits != "None"
    x$results$traits[several] <- vapply(members[several], function(own) toString(rename(own, traits, numbers)), "")
    x$results$dropped_trait <- rename(x$results$dropped_trait, traits, numbers)
    names(attr(x, "membership")) <- rename(names(attr(x, "membership")), traits, numbers)
  }
  snps <- attr(x, "candidate_names")
  if (length(snps) > 0) x$results$candidate_snp <- rename(x$results$candidate_snp, unname(snps), names(snps))
  `attributes<-`(x, attributes(x)[setdiff(names(attributes(x)), c("trait_names", "candidate_names"))])
}

# The last trait of a search has no row, and those left out of it can be thousands.
hyprcoloc_print_search <- function(results, membership, ...) {
  searched <- !is.na(results$regional_prob)
  if (any(searched)) print(results[searched, ], ...)
  alone <- names(membership)[is.na(membership)]
  if (length(alone) > 0) writeLines(c(if (any(searched)) "", paste("In no cluster:", first_few(alone, 20))))
  if (!all(searched)) writeLines(paste("Left out of the search for lack of signal:", counted(sum(!searched), "trait")))
}

#' @rdname hyprcoloc-methods
#' @export
summary.traitwise_hyprcoloc <- function(object, ...) {
  object <- hyprcoloc_named(object, "object")
  membership <- attr(object, "membership")
  cluster <- unname(membership)
  labels <- if (is.null(object$signals)) list(trait = names(membership)) else object$signals[c("trait", "cs")]
  new_table(c(labels, list(cluster = cluster,
                           posterior_prob = as.double(object$results$posterior_prob)[cluster],
                           candidate_snp = as.character(object$results$candidate_snp)[cluster])))
}

#' @rdname hyprcoloc-methods
#' @export
as.data.frame.traitwise_hyprcoloc <- function(x, ...) x$results

#' @rdname hyprcoloc-methods
#' @export
plot.traitwise_hyprcoloc <- function(x, ...) {
  x <- hyprcoloc_named(x, "x")
  if (all(is.na(x$results$candidate_snp))) {
    return(plot_nothing(if (is.null(x$results$iteration)) "No clusters were sought" else "No traits colocalise"))
  }
  if (is.null(x[["snpscores"]])) hyprcoloc_plot_clusters(x) else hyprcoloc_plot_scores(x)
}

hyprcoloc_plot_clusters <- function(x) {
  members <- summary.traitwise_hyprcoloc(x)
  # A single test of all the traits is shown whatever its outcome.
  if (is.null(x$results$iteration)) members$cluster <- 1L
  members <- members[order(members$cluster), ]
  points <- members[!is.na(members$cluster), ]
  # Among too many traits to name, those in no cluster are left out.
  traits <- unique((if (nrow(members) > plot_most_names) points else members)$trait)
  rows <- x$results[points$cluster, ]
  titles <- sprintf("%d: %s\n%.0f%% of evidence", points$cluster, rows$candidate_snp,
                    100 * rows$posterior_explained_by_snp)
  points[c("title", "posterior_prob")] <- list(factor(titles, unique(titles)), rows$posterior_prob)
  ggplot2::ggplot(points, ggplot2::aes(.data$title, .data$trait)) +
    ggplot2::geom_line(ggplot2::aes(group = .data$title), colour = plot_colours[["muted"]]) +
    ggplot2::geom_point(ggplot2::aes(fill = .data$posterior_prob), shape = 21, size = 3.5, colour = "grey30") +
    ggplot2::scale_fill_gradientn("Posterior", colours = plot_sequential, limits = 0:1) +
    ggplot2::scale_y_discrete(limits = rev(traits), breaks = if (length(traits) <= plot_most_names) traits) +
    ggplot2::labs(x = "Cluster and its candidate SNP", y = "Trait") +
    plot_theme()
}

hyprcoloc_plot_scores <- function(x) {
  scores <- hyprcoloc_cluster_scores(x, "x")
  rows <- x$results[as.integer(names(scores)), ]
  traits <- ifelse(nchar(rows$traits) > 60, paste(substr(rows$traits, 1, 56), "..."), rows$traits)
  titles <- paste0(names(scores), ": ", traits, " (posterior ", rows$posterior_prob, ")")
  cluster <- factor(titles, titles)
  snps <- length(scores[[1]])
  axis <- variant_axis(attr(x, "places") %||% spelt_variants(names(scores[[1]])), snps)
  points <- new_table(list(cluster = rep(cluster, each = snps), snp = rep(axis$x, length(scores)),
                           score = unlist(scores, use.names = FALSE)))
  top <- vapply(scores, which.max, 0L)
  candidates <- points[top + snps * (seq_along(scores) - 1), ]
  candidates$label <- names(scores[[1]])[top]
  ends <- range(axis$x)
  right <- candidates$snp > mean(ends)

  # Scores too small to see are drawn as the line at 0.
  ggplot2::ggplot(points[points$score > 1e-4, ], ggplot2::aes(.data$snp, .data$score)) +
    ggplot2::annotate("segment", x = ends[1], xend = ends[2], y = 0, yend = 0, colour = plot_colours[["muted"]]) +
    ggplot2::geom_segment(ggplot2::aes(xend = .data$snp, yend = 0), colour = plot_colours[["muted"]]) +
    ggplot2::geom_point(colour = plot_colours[["main"]]) +
    ggplot2::geom_text(ggplot2::aes(label = paste("", .data$label, "")), candidates, size = 3,
                       hjust = as.numeric(right), nudge_x = ifelse(right, -1, 1) * diff(ends) / 100) +
    genome_scale(axis) +
    ggplot2::facet_wrap("cluster", ncol = ceiling(length(scores) / 6)) +
    ggplot2::expand_limits(y = 1.05) +
    ggplot2::labs(x = axis$title, y = "Share of the cluster's evidence") +
    plot_theme()
}

# The scores of each cluster, named by its row of the results.
hyprcoloc_cluster_scores <- function(result, arg) {
  hyprcoloc_check_result(result, arg)
  rows <- which(!is.na(result$results$candidate_snp))
  scores <- result[["snpscores"]]
  if (length(rows) > 0 && is.null(scores)) {
    abort("`", arg, "` has no SNP scores. Run the analysis again with `snpscores = TRUE`.")
  }
  scores <- stats::setNames((if (is.list(scores)) scores else list(scores))[rows], rows)
  check_fields(result, "a result of `hyprcoloc()`", arg, NULL,
               snpscores = all(vapply(scores, has_shape, NA, length(scores[[1]]))))
  scores
}

hyprcoloc_check_result <- function(result, arg) {
  check_fields(result, "a result of `hyprcoloc()`", arg, "results", results = is.data.frame(result$results))
}

#' Credible sets of colocalised traits
#'
#' For each cluster, the fewest SNPs whose scores add up to `value`.
#'
#' @param res A result of [hyprcoloc()] or [hyprcoloc_susie()], made with `snpscores = TRUE`.
#' @param value Number above 0 and at most 1: the share of the evidence to cover.
#' @return A list with a named vector of scores for each cluster, in decreasing order; tied SNPs keep their order.
#' @family hyprcoloc
#' @export
#' @examples
#' cred.sets(hyprcoloc(test.betas, test.ses, snpscores = TRUE))
cred.sets <- function(res, value = 0.95) {
  value <- check_number(value, min = 0, max = 1, open = c(TRUE, FALSE))
  lapply(unname(hyprcoloc_cluster_scores(res, "res")), hyprcoloc_credible_set, value)
}

hyprcoloc_credible_set <- function(scores, value = formals(cred.sets)$value) {
  # Scores below this add up to too little to be needed, and most are.
  scores <- scores[scores > (1 - value) / (2 * length(scores))]
  if (length(scores) == 1) return(scores)
  scores <- scores[native(rs_rank_scores(as.double(scores)))]
  if (value == 1) scores else scores[seq_len(match(TRUE, cumsum(scores) >= value, length(scores)))]
}
