#' Plot a factorisation
#'
#' The scree plot shows each factor's proportion of variance explained. The others show the posterior means of one
#' side, each factor scaled to a largest size of one.
#'
#' @param x,fl A fit from [flash()].
#' @param order_by_pve A flag: put the factors in order of variance explained?
#' @param kset A vector of the factor numbers to show. `NULL` means all.
#' @param pm_which A string: `"factors"` for `F` or `"loadings"` for `L`.
#' @param pm_subset The rows of that side to show, as numbers, names or a logical vector. `NULL` means all.
#' @param pm_groups `NULL`, or a vector with a group for each row shown.
#' @param pm_colors `NULL`, or a character vector of colours: one for each row shown, or for each group. For the
#'   heatmap, those of the scale from low to high.
#' @param plot_type A string: `"scree"`, `"bar"`, `"heatmap"` or `"histogram"`.
#' @param labels A flag: write the names of the factors (scree) or rows (bar)?
#' @param binwidth,bins,alpha Numbers, as in [ggplot2::geom_histogram()].
#' @param ... `plot()` passes them to the function for `plot_type`; the bar plot and histogram pass them to
#'   [ggplot2::facet_wrap()].
#' @return A ggplot.
#' @family flash
#' @examples
#' fit <- flash(tissue_eqtls$strong, greedy_Kmax = 4, verbose = 0)
#' plot(fit)
#' plot(fit, plot_type = "heatmap")
#' @name flash-plot
#' @export
plot.traitwise_flash <- function(x, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"),
                                 pm_subset = NULL, pm_groups = NULL, pm_colors = NULL,
                                 plot_type = c("scree", "bar", "heatmap", "histogram"), ...) {
  plot_type <- check_choice(plot_type, c("scree", "bar", "heatmap", "histogram"))
  if (plot_type == "scree") return(flash_plot_scree(x, order_by_pve, kset, ...))
  draw <- switch(plot_type, bar = flash_plot_bar, heatmap = flash_plot_heatmap, histogram = flash_plot_histogram)
  draw(x, order_by_pve, kset, pm_which, pm_subset, pm_groups, pm_colors, ...)
}

#' @rdname flash-plot
#' @export
flash_plot_scree <- function(fl, order_by_pve = FALSE, kset = NULL, labels = FALSE, ...) {
  kset <- flash_plot_order(fl, order_by_pve, kset)
  table <- new_table(list(k = if (order_by_pve) seq_along(kset) else kset, pve = fl$pve[kset],
                          name = flash_factor_names(fl)[kset]))
  table <- table[table$pve > 0, ]
  ggplot2::ggplot(table, ggplot2::aes(.data$k, .data$pve, label = .data$name)) +
    list(if (nrow(table) > 1) ggplot2::geom_line(colour = "grey60"), ggplot2::geom_point(),
         if (check_flag(labels)) ggplot2::geom_text(hjust = -0.3, vjust = -0.3)) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    ggplot2::scale_y_log10() +
    ggplot2::labs(x = if (order_by_pve) "Rank" else "Factor", y = "Proportion of variance explained") +
    ggplot2::theme_minimal()
}

#' @rdname flash-plot
#' @export
flash_plot_bar <- function(fl, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"), pm_subset = NULL,
                           pm_groups = NULL, pm_colors = NULL, labels = FALSE, ...) {
  table <- flash_plot_table(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups)
  names <- attr(table, "rows")
  labels <- check_flag(labels)
  ggplot2::ggplot(table, ggplot2::aes(.data$row, .data$value)) +
    ggplot2::geom_col(position = "identity") +
    flash_plot_fill(table, pm_colors) +
    ggplot2::facet_wrap("factor", ...) +
    ggplot2::scale_x_continuous(breaks = if (labels) seq_along(names), labels = if (labels) names) +
    ggplot2::labs(x = NULL, y = NULL) +
    flash_plot_theme()
}

#' @rdname flash-plot
#' @export
flash_plot_heatmap <- function(fl, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"),
                               pm_subset = NULL, pm_groups = NULL, pm_colors = NULL, ...) {
  table <- flash_plot_table(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups)
  names <- attr(table, "rows")
  # Names are written only while they can be read; groups are named at their middles.
  ticks <- if (length(names) <= 60) stats::setNames(seq_along(names), names)
  if (!is.null(pm_groups)) ticks <- c(tapply(table$row, table$group, mean))
  colours <- if (length(pm_colors) %in% 2:3) flash_check_colors(pm_colors) else c("#2166AC", "white", "#B2182B")
  ggplot2::ggplot(table, ggplot2::aes(.data$factor, .data$row, fill = .data$value)) +
    (if (length(names) > 60) ggplot2::geom_raster() else ggplot2::geom_tile()) +
    ggplot2::scale_fill_gradientn(colours = colours, limits = c(-1, 1)) +
    ggplot2::scale_y_reverse(breaks = unname(ticks), labels = names(ticks), expand = c(0, 0)) +
    ggplot2::labs(x = NULL, y = NULL, fill = NULL) +
    flash_plot_theme() +
    ggplot2::theme(axis.text.y = ggplot2::element_text(size = 7))
}

#' @rdname flash-plot
#' @export
flash_plot_histogram <- function(fl, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"),
                                 pm_subset = NULL, pm_groups = NULL, pm_colors = NULL, binwidth = NULL, bins = NULL,
                                 alpha = 0.5, ...) {
  table <- flash_plot_table(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups)
  if (!is.null(binwidth)) check_number(binwidth, 1e-4)
  bins <- check_count(bins %||% 30, 1, 20000, arg = "bins")
  alpha <- check_number(alpha, 0, 1)
  ggplot2::ggplot(table, ggplot2::aes(.data$value)) +
    ggplot2::geom_histogram(position = "identity", binwidth = binwidth, bins = bins, alpha = alpha) +
    flash_plot_fill(table, pm_colors) +
    ggplot2::facet_wrap("factor", ...) +
    ggplot2::labs(x = NULL, y = "Count") +
    ggplot2::theme_minimal()
}

flash_plot_order <- function(fl, order_by_pve, kset) {
  kset <- flash_check_kset(kset, flash_need_factors(flash_state(fl)))
  if (length(kset) == 0) abort("`kset` is empty, so there are no factors to plot.")
  if (check_flag(order_by_pve)) kset[order(-fl$pve[kset])] else kset
}

# A row for each value shown. `row` is its position, with each group together; `given` that in `pm_subset`.
flash_plot_table <- function(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups) {
  kset <- flash_plot_order(fl, order_by_pve, kset)
  values <- ldf(fl, "i")[[c("L", "F")[flash_check_which(pm_which)]]]
  rows <- mash_positions(pm_subset %||% seq_len(nrow(values)), nrow(values), rownames(values), "pm_subset", "row")
  if (length(rows) == 0) abort("`pm_subset` is empty. Choose at least one row.")
  groups <- if (!is.null(pm_groups)) factor(check_labels(pm_groups, length(rows), "row shown"))
  given <- if (is.null(groups)) seq_along(rows) else order(groups)
  names <- make.unique(flash_factor_names(fl)[kset])
  columns <- list(row = rep(seq_along(rows), length(kset)), given = rep(given, length(kset)),
                  factor = factor(rep(names, each = length(rows)), names), value = c(values[rows[given], kset]))
  columns$group <- rep(groups[given], length(kset))
  structure(new_table(columns), rows = mash_labels(values, 1)[rows[given]])
}

flash_plot_fill <- function(table, pm_colors) {
  names <- attr(table, "rows")
  by_group <- list(ggplot2::aes(fill = .data$group), ggplot2::labs(fill = NULL))
  if (is.null(pm_colors)) return(if (!is.null(table$group)) by_group)
  if (!is.null(table$group) && length(pm_colors) == nlevels(table$group)) {
    return(c(by_group, ggplot2::scale_fill_manual(values = flash_plot_colors(pm_colors, levels(table$group)))))
  }
  names[table$given[seq_along(names)]] <- names
  colors <- flash_plot_colors(pm_colors, names)
  list(ggplot2::aes(fill = colors[.data$given]), ggplot2::scale_fill_identity())
}

# A colour for each of `names`: by name if the colours have them all, and otherwise by position.
flash_plot_colors <- function(colors, names, arg = "pm_colors") {
  if (is.factor(colors)) colors <- as.character(colors)
  if (is.character(names) && all(names %in% names(colors))) colors <- colors[names]
  flash_check_colors(check_labels(colors, length(names), "row or group shown", arg), arg)
}

flash_check_colors <- function(colors, arg = "pm_colors") {
  if (!is.atomic(colors) || inherits(try(grDevices::col2rgb(unique(colors)), silent = TRUE), "try-error")) {
    abort("`", arg, "` must hold colours, such as \"red\" or \"#1B9E77\". See colors() for their names.")
  }
  unname(colors)
}

flash_plot_theme <- function() {
  ggplot2::theme_minimal() +
    ggplot2::theme(panel.grid.minor = ggplot2::element_blank(), panel.grid.major.x = ggplot2::element_blank(),
                   axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5, size = 7))
}
