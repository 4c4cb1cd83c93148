#' Plot a polygenic score
#'
#' @param x A fit from [viprs()].
#' @param which String: `"effects"` or `"pip"` along the genome, with variants whose LD was shrunk further marked in
#'   red; the `"elbo"` by iteration; or the weights of the `"annotations"`.
#' @param ... Graphical parameters, which override the plot's own.
#' @return `x`, invisibly.
#' @family viprs
#' @export
#' @examples
#' panel <- read_plink(system.file("extdata", "panel.bed", package = "traitwise"))
#' height <- read_sumstats(system.file("extdata", "height.regenie.gz", package = "traitwise"))
#' ld <- ld_matrix(panel, window_kb = 1000)
#' plot(viprs(height, ld), "pip")
plot.traitwise_viprs <- function(x, which = c("effects", "pip", "elbo", "annotations"), ...) {
  check_viprs_fit(x)
  switch(
    check_choice(which, c("effects", "pip", "elbo", "annotations")),
    effects = viprs_plot_genome(x, x$effect, "Standardised effect", ...),
    pip = viprs_plot_genome(x, x$pip, "Probability of an effect", ...),
    elbo = {
      if (length(x$elbo) == 0) abort("`x` has no ELBO, as the guard acted in every iteration. Raise `max_iter`.")
      viprs_draw(list(x = seq_along(x$elbo), y = x$elbo, type = "b", pch = 20, xlab = "Iteration", ylab = "ELBO"), ...)
    },
    annotations = viprs_plot_weights(x$annotations, ...)
  )
  invisible(x)
}

viprs_draw <- function(arguments, ...) draw_with(graphics::plot.default, arguments, ...)

viprs_plot_genome <- function(fit, values, label, ...) {
  variants <- fit$variants
  placed <- !is.null(variants$chromosome) && !is.null(variants$base_pair_location) &&
    !anyNA(variants$chromosome[fit$used]) && !anyNA(variants$base_pair_location[fit$used])
  rows <- which(fit$used)
  axis <- if (placed) {
    genome_axis(variants$chromosome[rows], variants$base_pair_location[rows])
  } else {
    list(x = rows, shade = rep(1, length(rows)), title = "Row")
  }
  shown <- visible_points(axis$x, values[rows])
  viprs_draw(list(x = axis$x[shown], y = values[rows[shown]], col = genome_shades[axis$shade[shown]], pch = 20,
                  cex = 0.6, xlab = axis$title, ylab = label, xaxt = if (is.null(axis$breaks)) "s" else "n"), ...)
  if (!is.null(axis$breaks)) graphics::axis(1, axis$breaks, names(axis$breaks), tick = FALSE)
  raised <- axis$x[rows %in% viprs_raised(fit)]
  if (length(raised) > 0) {
    graphics::rug(raised[visible_points(raised, 0 * raised)], col = "red", lwd = 1, quiet = TRUE)
    graphics::mtext("Red: LD shrunk further", adj = 1, cex = 0.8, col = "red")
  }
}

viprs_plot_weights <- function(weights, ...) {
  if (is.null(weights)) abort("`x` was fitted without annotations, so it has no weights to plot.")
  weights <- weights[order(weights$w), ]
  label <- paste0("Weight on the log odds", if (!is.null(weights[["v"]])) " (filled) and log variance (open)")
  arguments <- list(x = weights$w, labels = weights$annotation, pch = 19, xlim = range(0, weights$w, weights[["v"]]),
                    xlab = label)
  draw_with(graphics::dotchart, arguments, ...)
  graphics::abline(v = 0, col = "grey")
  if (!is.null(weights[["v"]])) graphics::points(weights$v, seq_along(weights$v))
}
