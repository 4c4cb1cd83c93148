#' @rdname scan-methods
#' @export
plot.traitwise_scan <- function(x, y = NULL, ...) {
  places <- scan_places(x)
  if (nrow(x) == 0) return(ggplot2::ggplot() + ggplot2::ggtitle("The scan found nothing") + ggplot2::theme_bw())
  numeric <- names(x)[vapply(x, is.numeric, NA)]
  if (length(numeric) == 0) abort("`x` has no numeric column to plot.")
  y <- if (is.null(y)) c(intersect(c("posterior_prob", "pip"), numeric), numeric)[1] else check_choice(y, numeric)

  # Loci without rows keep their place on the axis. One that runs to its chromosome's end has no known end.
  middle <- function(regions) {
    regions$start + ifelse(regions$end == .Machine$integer.max, 0, (regions$end - regions$start) / 2)
  }
  loci <- attr(x, "loci")
  axis <- genome_axis(c(places$chromosome, loci$chromosome), c(middle(places), middle(loci)))
  rows <- which(is.finite(x[[y]]))
  rows <- rows[visible_points(axis$x[rows], x[[y]][rows])]
  named <- x[["traits"]] %||% x[["trait"]]
  by_trait <- length(unique(named[rows])) %in% 1:12 && all(nchar(as.character(named[rows])) <= 60, na.rm = TRUE)
  points <- new_table(list(x = axis$x[rows], y = x[[y]][rows],
                           group = if (by_trait) named[rows] else genome_shades[axis$shade[rows]]))
  if (by_trait) {
    # A locus's traits or clusters stand side by side, or one would hide the rest.
    place <- stats::ave(match(points$group, points$group), x$locus[rows], FUN = function(i) match(i, unique(i)))
    points$x <- points$x + (place - stats::ave(place, x$locus[rows])) * diff(range(axis$x)) / max(80, nrow(loci)) *
      (nrow(loci) > 1)
  }
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y, colour = .data$group)) +
    ggplot2::geom_segment(ggplot2::aes(xend = .data$x, yend = 0), colour = "grey85") +
    ggplot2::geom_point(size = 2, alpha = 0.85) +
    (if (!by_trait) ggplot2::scale_colour_identity()) +
    (if (!is.null(axis$breaks)) ggplot2::scale_x_continuous(breaks = axis$breaks, labels = names(axis$breaks))) +
    ggplot2::expand_limits(x = range(axis$x), y = 0) +
    ggplot2::labs(x = axis$title, y = y, colour = NULL) +
    ggplot2::theme_bw() +
    ggplot2::theme(panel.grid.minor = ggplot2::element_blank(), panel.grid.major.x = ggplot2::element_blank())
}

#' Plot one locus of a scan
#'
#' Stacks a regional association plot for each trait, and marks the credible sets that the scan found. The sets of one
#' cluster have one colour.
#'
#' @param x A result of [scan_loci()].
#' @param locus String or whole number: the locus's name, or its row of `summary(x)`.
#' @param sumstats,reference As they were given to [scan_loci()]. To plot many loci, give tables from
#'   [read_sumstats()], so that the files are not read each time.
#' @param traits `NULL`, or a character vector of the traits to show. By default, all of them up to eight; of more, the
#'   eight strongest, with those that have a credible set first.
#' @return A ggplot.
#' @family scan
#' @export
#' @examples
#' example <- function(file) system.file("extdata", file, package = "traitwise")
#' studies <- list(ldl = example("ldl.fastGWA.gz"), heart = example("heart.tsv.gz"))
#' plot_locus(scan_loci(studies, "hyprcoloc"), 1, studies)
plot_locus <- function(x, locus, sumstats, reference = NULL, traits = NULL) {
  loci <- attr(scan_check(x), "loci")
  row <- if (is.numeric(locus)) check_count(locus, max = nrow(loci)) else match(check_string(locus), loci$locus)
  if (is.na(row)) abort("`locus` is ", quoted(locus), ", but the scan's loci are ", first_few(quoted(loci$locus)), ".")
  effects <- suppressMessages(effect_matrices(sumstats, reference, loci[row, ], missing = "keep"))
  strength <- -(stats::pnorm(-abs(effects$beta / effects$se), log.p = TRUE) + log(2)) / log(10)
  sets <- attr(x, "sets")[[row]]
  traits <- plot_locus_traits(traits, strength, sets$trait)

  cells <- which(!is.na(strength[, traits, drop = FALSE]), arr.ind = TRUE)
  points <- new_table(list(trait = factor(traits, traits)[cells[, 2]], y = strength[, traits, drop = FALSE][cells],
                           x = effects$variants$base_pair_location[cells[, 1]] / 1e6))
  marked <- match(paste(sets$trait, sets$variant), paste(points$trait, rownames(strength)[cells[, 1]]))
  members <- points[marked, ]
  members$set <- ifelse(is.na(sets$cluster), sprintf("%s, set %d", sets$trait, sets$set),
                        sprintf("Cluster %d", sets$cluster))
  members <- members[!is.na(marked), ]

  shown <- visible_points(points$x, points$y + max(points$y) * cells[, 2])
  ggplot2::ggplot(points[shown, ], ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_point(colour = "grey65", size = 0.8) +
    (if (nrow(members) > 0) ggplot2::geom_point(ggplot2::aes(fill = .data$set), members, shape = 21, size = 2.5)) +
    ggplot2::facet_wrap("trait", ncol = 1, scales = "free_y", strip.position = "right") +
    ggplot2::labs(x = paste0("Position on chromosome ", loci$chromosome[row], " (Mb)"), y = quote(-log[10] ~ p),
                  fill = "Credible set", title = loci$locus[row]) +
    ggplot2::theme_bw() +
    ggplot2::theme(strip.text.y = ggplot2::element_text(angle = 0), panel.grid.minor = ggplot2::element_blank())
}

plot_locus_traits <- function(traits, strength, with_sets) {
  all <- colnames(strength)
  if (is.null(traits)) {
    return(all[sort(utils::head(order(!all %in% with_sets, -apply(strength, 2, max, na.rm = TRUE)), 8))])
  }
  if (!is.character(traits) || length(traits) == 0) {
    abort("`traits` must be the names of traits, not ", describe(traits), ".")
  }
  all[match_names(unique(traits), all, "trait", "traits")]
}
