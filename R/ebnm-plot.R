#' Plot normal-means fits
#'
#' Draws posterior means against estimates, or the distribution functions of the priors, for one fit or several.
#'
#' @param x A result of [ebnm()].
#' @param ... Further results, named by their arguments or else by their families.
#' @param incl_pm,incl_cdf Flags: draw the posterior means, and the priors? With both, the first is printed.
#' @param subset The estimates to show, as numbers, names or a logical vector. `NULL` means all.
#' @param remove_abline A flag: leave out the line of no shrinkage?
#' @return A ggplot.
#' @family ebnm
#' @examples
#' set.seed(1)
#' x <- rt(500, 2)
#' plot(ebnm_normal(x), ebnm_unimodal(x))
#' plot(ebnm_normal(x), ebnm_unimodal(x), incl_pm = FALSE, incl_cdf = TRUE)
#' @export
plot.traitwise_ebnm <- function(x, ..., incl_pm = TRUE, incl_cdf = FALSE, subset = NULL, remove_abline = FALSE) {
  fits <- Filter(function(fit) inherits(fit, "ebnm"), list(x, ...))
  given <- names(fits) %||% character(length(fits))
  families <- vapply(fits, function(fit) attr(fit, "family") %||% class(fit[["fitted_g"]])[1], "")
  names(fits) <- make.unique(ifelse(nzchar(given), given, families))
  if (!check_flag(incl_pm) && !check_flag(incl_cdf)) abort("There is nothing to plot. Set `incl_pm` or `incl_cdf`.")
  means <- if (incl_pm) ebnm_plot_means(fits, subset, check_flag(remove_abline))
  if (!check_flag(incl_cdf)) return(means)
  if (incl_pm) print(means)
  ebnm_plot_priors(fits)
}

ebnm_plot_means <- function(fits, subset, remove_abline) {
  points <- function(fit) {
    table <- new_table(list(x = ebnm_part(fit$data$x, "data"), y = unname(coef.traitwise_ebnm(fit))))
    if (!is.null(subset)) table <- table[choose_named(subset, nrow(table), rownames(fit$data), "estimate", "subset"), ]
    table[visible_points(table$x, table$y), ]
  }
  ebnm_plot_tables(lapply(fits, points), "Estimate", "Posterior mean") +
    list(if (!remove_abline) ggplot2::geom_abline(linetype = "dashed", colour = plot_colours[["muted"]]),
         ggplot2::geom_point(size = 1))
}

ebnm_plot_priors <- function(fits) {
  ends <- range(unlist(lapply(fits, function(fit) ebnm_part(fit$data$x, "data"))))
  x <- seq(ends[1], ends[2], length.out = 1000)
  curve <- function(fit) {
    y <- ebnm_prior_cdf(ebnm_part(fit[["fitted_g"]], "fitted_g"), x)
    new_table(list(x = x, y = y %||% abort("`incl_cdf` is not supported for a ", class(fit$fitted_g)[1], " prior.")))
  }
  ebnm_plot_tables(lapply(fits, curve), "True value", "Cumulative prior probability") + ggplot2::geom_line()
}

ebnm_plot_tables <- function(tables, x, y) {
  table <- do.call(rbind, unname(tables))
  table$fit <- factor(rep(names(tables), vapply(tables, nrow, 0L)), names(tables))
  ggplot2::ggplot(table, ggplot2::aes(.data$x, .data$y, colour = .data$fit)) +
    plot_groups("colour", length(tables), name = NULL, guide = if (length(tables) > 1) "legend" else "none") +
    ggplot2::labs(x = x, y = y) +
    plot_theme()
}
