#' Diagnostic plots for the test at a node
#'
#' Shows how well the null Gaussian's assumptions hold at a node, and where the observed index falls.
#'
#' | `pty` | Shows |
#' |---|---|
#' | `"background"` | The node's entries, their density, and the Gaussian of their median and MAD |
#' | `"qq"` | The entries against Gaussian quantiles |
#' | `"covest"` | The sample eigenvalues (black), the null's (red) and the noise variance |
#' | `"pvalue"` | The simulated indices, the Gaussian fitted to them, and the observed index |
#'
#' The last two need a node that was tested. At most 5000 entries are drawn as points.
#'
#' @param obj A result of [shc()].
#' @param K Whole numbers: the nodes, where 1 is the root.
#' @param fname String: the PDF to write; `.pdf` is added if it is missing. The default is
#'   `shc_diagnostic`, in the working directory, if there are several plots.
#' @param ci_idx Whole number: which of the fit's tests the `"pvalue"` plot shows.
#' @param pty Character vector: plot types from the table below, or `"all"`.
#' @param ... Not used.
#' @return A ggplot, for one node and one type without `fname`. Otherwise the PDF's path, invisibly.
#' @family shc
#' @examples
#' set.seed(1)
#' fit <- shc(matrix(rnorm(30 * 10), 30) + rep(c(0, 3), each = 15))
#' diagnostic(fit, pty = "pvalue")
#' @export
diagnostic <- function(obj, K = 1, fname = NULL, ci_idx = 1, pty = "all", ...) UseMethod("diagnostic")

#' @export
diagnostic.default <- function(obj, K = 1, fname = NULL, ci_idx = 1, pty = "all", ...) shc_check_fit(obj)

#' @export
diagnostic.shc <- function(obj, K = 1, fname = NULL, ci_idx = 1, pty = "all", ...) {
  shc_check_fit(obj)
  K <- check_numbers(K, min = 1, max = length(obj$nd_type))
  if (length(K) == 0 || any(K != round(K))) abort("`K` must hold one or more whole node numbers.")
  K <- as.integer(K)
  ci_idx <- check_count(ci_idx, max = ncol(obj$p_norm))
  types <- shc_check_plot_types(pty)
  unsimulated <- K[obj$eigval_sim[K, 1] <= 0]
  if (length(unsimulated) > 0 && any(c("covest", "pvalue") %in% types)) {
    abort("Node ", unsimulated[1], " was not tested, so it has no \"covest\" or \"pvalue\" plot. ",
          "Choose another `K` or `pty`.")
  }

  draw <- function(k, type, entries) {
    switch(type,
      background = shc_background_plot(obj, k, entries),
      qq = shc_qq_plot(k, entries),
      covest = shc_eigenvalue_plot(obj, k, entries),
      pvalue = shc_null_plot(obj$ci_sim[k, , ci_idx], obj$ci_dat[k, ci_idx], obj$p_emp[k, ci_idx],
                             obj$p_norm[k, ci_idx], paste0("SHC Results for ci_idx=", ci_idx, ", K=", k))
    )
  }
  lone <- length(K) == 1 && length(types) == 1
  if (lone && is.null(fname)) return(draw(K, types, shc_entries(obj, K)))
  shc_write_pdf(check_string(fname %||% "shc_diagnostic", "fname"), function() {
    for (k in K) {
      if (!lone) {
        grid::grid.newpage()
        grid::grid.text(paste("K =", k), gp = grid::gpar(fontsize = 28))
      }
      delayedAssign("entries", shc_entries(obj, k))
      for (type in types) print(draw(k, type, entries))
    }
  })
}

shc_check_plot_types <- function(pty) {
  types <- c("background", "qq", "covest", "pvalue")
  if (!is.character(pty) || length(pty) == 0) abort("`pty` must name plot types, not ", describe(pty), ".")
  chosen <- vapply(pty, check_choice, "", choices = c(types, "all"), arg = "pty", USE.NAMES = FALSE)
  if ("all" %in% chosen) types else unique(chosen)
}

shc_write_pdf <- function(fname, draw_pages) {
  path <- if (grepl("\\.pdf$", fname, ignore.case = TRUE)) fname else paste0(fname, ".pdf")
  if (file.access(dirname(path), 2) != 0 || dir.exists(path)) {
    abort("`fname` cannot be written: ", quoted(path), " must be a file in a writable folder that exists.")
  }
  # pdf() would read a leading "|" as a command and "%" as a format.
  literal <- gsub("%", "%%", file.path(normalizePath(dirname(path)), basename(path)), fixed = TRUE)
  previous <- grDevices::dev.cur()
  grDevices::pdf(literal)
  device <- grDevices::dev.cur()
  on.exit({
    grDevices::dev.off(device)
    if (previous > 1) grDevices::dev.set(previous)
  })
  draw_pages()
  invisible(path)
}
