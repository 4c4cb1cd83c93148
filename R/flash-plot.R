#' Plot a factorisation
#'
#' The scree plot shows each factor's proportion of variance explained. The others show the posterior means of one
#' side, each factor scaled to a largest size of one. The scatter plot sets them against `covariate`. The
#' structure plot stacks them for each row, and suits nonnegative factors; a group's rows are in order of their
#' largest factor, and then of its size. Beyond 300 rows, a bar stands for several, and shows the largest of each sign.
#'
#' @param x,fl A fit from [flash()].
#' @param order_by_pve A flag: put the factors in order of variance explained?
#' @param kset A vector of the factor numbers to show. `NULL` means all.
#' @param pm_which A string: `"factors"` for `F` or `"loadings"` for `L`.
#' @param pm_subset The rows of that side to show, as numbers, names or a logical vector. `NULL` means all.
#' @param pm_groups `NULL`, or a vector with a group for each row shown.
#' @param pm_colors `NULL`, or a character vector of colours: one for each row shown, or for each group. For the
#'   heatmap, two or three for the scale from low to high; for the structure plot, one for each factor.
#' @param plot_type A string: `"scree"`, `"bar"`, `"heatmap"`, `"histogram"`, `"scatter"` or `"structure"`.
#' @param labels A flag: write the names of the factors (scree) or rows (bar, scatter)? For the bar plot, `NULL`
#'   means if there are names, and no more than 20.
#' @param covariate A numeric vector with a value for each row shown. `NULL` means their means in the data.
#' @param shape,label_size Numbers: the points' symbol, and the labels' size in millimetres.
#' @param n_labels A whole number: the scatter plot picks out so many of each factor's largest values.
#' @param max_overlaps Not used; a label that would overlap another is left out.
#' @param gap A number: the space between groups, in rows.
#' @param binwidth,bins,alpha Numbers, as in [ggplot2::geom_histogram()].
#' @param ... `plot()` passes them to the function for `plot_type`; the bar plot, histogram and scatter plot pass
#'   them to [ggplot2::facet_wrap()].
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
                                 plot_type = "scree", ...) {
  plot_type <- check_choice(plot_type, flash_plot_types)
  if (plot_type == "scree") return(flash_plot_scree(x, order_by_pve, kset, ...))
  draw <- switch(plot_type, bar = flash_plot_bar, heatmap = flash_plot_heatmap, histogram = flash_plot_histogram,
                 scatter = flash_plot_scatter, structure = flash_plot_structure)
  draw(x, order_by_pve, kset, pm_which, pm_subset, pm_groups, pm_colors, ...)
}

flash_plot_types <- c("scree", "bar", "heatmap", "histogram", "scatter", "structure")

#' @rdname flash-plot
#' @export
flash_plot_scree <- function(fl, order_by_pve = FALSE, kset = NULL, labels = FALSE, ...) {
  kset <- flash_plot_order(fl, order_by_pve, kset)
  table <- new_table(list(k = if (order_by_pve) seq_along(kset) else kset, pve = fl$pve[kset],
                          name = flash_factor_names(fl)[kset]))
  table <- table[table$pve > 0, ]
  ggplot2::ggplot(table, ggplot2::aes(.data$k, .data$pve, label = .data$name)) +
    list(if (nrow(table) > 1) ggplot2::geom_line(colour = plot_colours[["muted"]]),
         ggplot2::geom_point(colour = plot_colours[["main"]]),
         if (check_flag(labels)) ggplot2::geom_text(hjust = -0.3, vjust = -0.3)) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    ggplot2::scale_y_log10() +
    ggplot2::labs(x = if (order_by_pve) "Rank" else "Factor", y = "Proportion of variance explained") +
    plot_theme()
}

#' @rdname flash-plot
#' @export
flash_plot_bar <- function(fl, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"), pm_subset = NULL,
                           pm_groups = NULL, pm_colors = NULL, labels = NULL, ...) {
  table <- flash_plot_table(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups)
  names <- attr(table, "rows")
  labels <- if (is.null(labels)) is.character(names) && length(names) <= flash_most_bar_names else check_flag(labels)
  width <- ceiling(length(names) / flash_most_bars)
  ggplot2::ggplot(flash_longest_bars(table, width), ggplot2::aes(.data$row, .data$value)) +
    ggplot2::geom_col(position = "identity", width = if (width > 1) width else 0.9) +
    flash_plot_fill(table, pm_colors) +
    ggplot2::facet_wrap("factor", ...) +
    ggplot2::scale_x_continuous(breaks = if (labels) seq_along(names), labels = if (labels) names) +
    ggplot2::labs(x = NULL, y = "Posterior mean") +
    flash_plot_theme()
}

#' @rdname flash-plot
#' @export
flash_plot_heatmap <- function(fl, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"),
                               pm_subset = NULL, pm_groups = NULL, pm_colors = NULL, ...) {
  table <- flash_plot_table(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups)
  names <- attr(table, "rows")
  # Groups are named at their middles.
  ticks <- if (length(names) <= plot_most_names) stats::setNames(seq_along(names), names)
  if (!is.null(pm_groups)) ticks <- c(tapply(table$row, table$group, mean))
  colours <- if (length(pm_colors) %in% 2:3) flash_check_colors(pm_colors) else plot_diverging
  ggplot2::ggplot(table, ggplot2::aes(.data$factor, .data$row, fill = .data$value)) +
    (if (length(names) > plot_most_names) ggplot2::geom_raster() else ggplot2::geom_tile()) +
    ggplot2::scale_fill_gradientn(colours = colours, limits = c(-1, 1)) +
    ggplot2::scale_x_discrete(expand = c(0, 0)) +
    ggplot2::scale_y_reverse(breaks = unname(ticks), labels = names(ticks), expand = c(0, 0)) +
    ggplot2::labs(x = NULL, y = NULL, fill = NULL) +
    flash_plot_theme(axis.text.y = ggplot2::element_text(size = 7))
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
    ggplot2::labs(x = "Posterior mean", y = "Count") +
    plot_theme()
}

#' @rdname flash-plot
#' @export
flash_plot_scatter <- function(fl, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"),
                               pm_subset = NULL, pm_groups = NULL, pm_colors = NULL, covariate = NULL, shape = 1,
                               labels = FALSE, n_labels = 0, label_size = 3, max_overlaps = Inf, ...) {
  table <- flash_plot_table(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups)
  names <- attr(table, "rows")
  side <- flash_check_which(pm_which)
  values <- covariate %||% flash_data_means(flash_state(fl)$data, side)[attr(table, "positions")]
  table$covariate <- check_numbers(values, length(names), finite = FALSE, arg = "covariate")[table$given]
  table$name <- names[table$row]
  ranks <- stats::ave(-abs(table$value), table$factor, FUN = function(x) rank(x, ties.method = "first"))
  largest <- table[order(ranks)[sort(ranks) <= check_count(n_labels, 0)], ]
  names_layer <- ggplot2::geom_text(ggplot2::aes(label = .data$name), largest, size = check_number(label_size, 0),
                                    colour = "black", hjust = "inward", vjust = "inward", check_overlap = TRUE)
  # Values lie within 1 of 0, so this sets the panels side by side.
  known <- which(is.finite(table$covariate))
  shown <- known[visible_points(table$value[known] + 2.1 * as.integer(table$factor)[known], table$covariate[known])]
  ggplot2::ggplot(table[shown, ], ggplot2::aes(.data$value, .data$covariate)) +
    ggplot2::geom_point(shape = shape) +
    flash_plot_fill(table, pm_colors, "colour") +
    list(ggplot2::geom_point(data = largest, shape = shape, colour = plot_colours[["accent"]]),
         if (check_flag(labels)) names_layer) +
    ggplot2::facet_wrap("factor", ...) +
    ggplot2::labs(x = "Posterior mean", y = if (is.null(covariate)) "Mean of the data" else "Covariate") +
    plot_theme()
}

#' @rdname flash-plot
#' @export
flash_plot_structure <- function(fl, order_by_pve = FALSE, kset = NULL, pm_which = c("factors", "loadings"),
                                 pm_subset = NULL, pm_groups = NULL, pm_colors = NULL, gap = 1, ...) {
  table <- flash_plot_table(fl, order_by_pve, kset, pm_which, pm_subset, pm_groups)
  values <- matrix(table$value, ncol = nlevels(table$factor))
  rows <- seq_len(nrow(values))
  groups <- table$group[rows] %||% factor(rep("", length(rows)))
  largest <- max.col(values, "first")
  places <- order(order(groups, largest, -values[cbind(rows, largest)])) + check_number(gap, 0) * as.integer(groups)
  # The bars are stacked here, since ggplot2 takes seconds to do that for thousands of rows.
  stack <- function(part) part %*% upper.tri(diag(ncol(part)), diag = TRUE)
  table$end <- c(ifelse(values < 0, stack(pmin(values, 0)), stack(pmax(values, 0))))
  table$place <- places[table$row]
  ticks <- c(tapply(places, groups, mean))
  if (is.null(pm_groups)) ticks <- if (length(rows) <= plot_most_names) stats::setNames(places, attr(table, "rows"))
  fill <- if (is.null(pm_colors)) plot_groups("fill", nlevels(table$factor)) else
    ggplot2::scale_fill_manual(values = flash_plot_colors(pm_colors, levels(table$factor)))
  ggplot2::ggplot(table, ggplot2::aes(xmin = .data$place - 0.5, xmax = .data$place + 0.5,
                                      ymin = .data$end - .data$value, ymax = .data$end, fill = .data$factor)) +
    list(ggplot2::geom_rect(), fill) +
    ggplot2::scale_x_continuous(breaks = unname(ticks), labels = names(ticks)) +
    ggplot2::labs(x = NULL, y = NULL, fill = NULL) +
    flash_plot_theme()
}

# Bars share the page's width between several panels, so fewer of their names fit.
flash_most_bar_names <- 20

# More bars than a panel has pixels would vanish, and take long to draw.
flash_most_bars <- 300

# The longest bar of each sign in each run of `width` rows, at the run's middle.
flash_longest_bars <- function(table, width) {
  if (width == 1) return(table)
  run <- (table$row - 1) %/% width
  table$row <- run * width + (width + 1) / 2
  cell <- 2 * (run + flash_most_bars * as.integer(table$factor)) + (table$value > 0)
  longest <- order(-abs(table$value))
  table[longest[!duplicated(cell[longest])], ]
}

flash_data_means <- function(data, side) {
  if (isS4(data)) return(if (side == 1) Matrix::rowMeans(data) else Matrix::colMeans(data))
  means <- if (side == 1) rowMeans(data, na.rm = TRUE) else colMeans(data, na.rm = TRUE)
  replace(means, is.na(means), 0)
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
  rows <- choose_named(pm_subset %||% seq_len(nrow(values)), nrow(values), rownames(values), "row", "pm_subset")
  if (length(rows) == 0) abort("`pm_subset` is empty. Choose at least one row.")
  groups <- if (!is.null(pm_groups)) factor(check_labels(pm_groups, length(rows), "row shown"))
  given <- if (is.null(groups)) seq_along(rows) else order(groups)
  names <- make.unique(flash_factor_names(fl)[kset])
  columns <- list(row = rep(seq_along(rows), length(kset)), given = rep(given, length(kset)),
                  factor = factor(rep(names, each = length(rows)), names), value = c(values[rows[given], kset]))
  columns$group <- rep(groups[given], length(kset))
  structure(new_table(columns), rows = mash_labels(values, 1)[rows[given]], positions = rows)
}

flash_plot_fill <- function(table, pm_colors, aesthetic = "fill") {
  named <- function(x) stats::setNames(x, aesthetic)
  names <- attr(table, "rows")
  by_group <- list(named(ggplot2::aes(fill = .data$group)), do.call(ggplot2::labs, named(list(NULL))))
  if (is.null(pm_colors) && is.null(table$group)) {
    return(list(named(ggplot2::aes(fill = plot_colours[["main"]])), ggplot2::scale_discrete_identity(aesthetic)))
  }
  if (is.null(pm_colors)) return(c(by_group, plot_groups(aesthetic, nlevels(table$group))))
  if (!is.null(table$group) && length(pm_colors) == nlevels(table$group)) {
    colors <- flash_plot_colors(pm_colors, levels(table$group))
    return(c(by_group, ggplot2::scale_discrete_manual(aesthetic, values = colors)))
  }
  names[table$given[seq_along(names)]] <- names
  colors <- flash_plot_colors(pm_colors, names)
  list(named(ggplot2::aes(fill = colors[.data$given])), ggplot2::scale_discrete_identity(aesthetic))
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

flash_plot_theme <- function(...) {
  plot_theme(panel.grid.major.x = ggplot2::element_blank(),
             axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5, size = 7), ...)
}
