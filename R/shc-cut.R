#' Cut a tested dendrogram into its significant clusters
#'
#' Applies the family-wise rule of [fwer_cutoff()] to the stored p-values. The clusters are the children
#' of significant nodes that are not themselves significant.
#'
#' @param obj A result of [shc()].
#' @param alpha Number from 0 to 1: the family-wise error rate.
#' @param ci_idx Whole number: which of the fit's tests decides.
#' @param ci_emp `TRUE` or `FALSE`: decide by the empirical p-value instead of the Gaussian one.
#'
#' @details A fit made with `alpha` below 1 holds only the tests that its own rule reached. Its
#'   `ci_idx`, its `ci_emp` and the smaller `alpha` are then used, with a warning if they differ.
#'
#' @return A numeric vector: each observation's cluster. Clusters are numbered in the order of their
#'   nodes, and those of a single observation come last.
#' @family shc
#' @examples
#' set.seed(1)
#' group <- rep(1:2, each = 15)
#' fit <- shc(matrix(rnorm(30 * 10), 30) + 3 * group)
#' shcutree(fit)
#' @export
shcutree <- function(obj, alpha = 0.05, ci_idx = 1, ci_emp = FALSE) {
  shc_check_fit(obj)
  shc_apply_rule(obj, shc_rule(obj, alpha, ci_idx, ci_emp))$clusters
}

#' Cutoffs that control the family-wise error rate
#'
#' A node's cutoff is `alpha` times its share of the observations. Going down from the root, a node is
#' significant if its p-value is below its cutoff and its parent is significant. The chance of any false
#' split is then at most `alpha`.
#'
#' @param obj A result of [shc()], or its `idx_hc`.
#' @param alpha Number from 0 to 1: the family-wise error rate.
#' @param ... Not used.
#' @return A numeric vector: each node's cutoff, from the root.
#' @family shc
#' @examples
#' set.seed(1)
#' head(fwer_cutoff(shc(matrix(rnorm(200), 20)), 0.05))
#' @export
fwer_cutoff <- function(obj, alpha, ...) UseMethod("fwer_cutoff")

#' @export
fwer_cutoff.shc <- function(obj, alpha, ...) fwer_cutoff(obj$idx_hc, alpha)

#' @export
fwer_cutoff.default <- function(obj, alpha, ...) {
  if (!is.list(obj) || !is.matrix(obj) || ncol(obj) != 2) {
    abort("`obj` must be a result of shc() or its `idx_hc`, not ", describe(obj), ".")
  }
  if (missing(alpha)) abort("`alpha` is missing. Give the family-wise error rate, such as 0.05.")
  check_number(alpha, 0, 1) * shc_node_sizes(obj) / (nrow(obj) + 1)
}

shc_node_sizes <- function(idx_hc) lengths(idx_hc[, 1]) + lengths(idx_hc[, 2])

# The rule that was asked for, as far as the fit's own stopping allows. NULL asks for the default.
shc_rule <- function(fit, alpha, ci_idx, ci_emp, fwer = TRUE) {
  stopped <- fit$in_args$alpha < 1
  own <- if (stopped) fit$in_args else list(alpha = 0.05, ci_idx = 1, ci_emp = FALSE)
  rule <- list(alpha = if (is.null(alpha)) own$alpha else check_number(alpha, 0, 1),
               ci_idx = if (is.null(ci_idx)) own$ci_idx else check_count(ci_idx, max = ncol(fit$p_norm)),
               ci_emp = if (is.null(ci_emp)) own$ci_emp else check_flag(ci_emp), fwer = check_flag(fwer))
  if (!stopped) return(rule)
  allowed <- list(alpha = min(rule$alpha, own$alpha), ci_idx = own$ci_idx, ci_emp = own$ci_emp, fwer = TRUE)
  for (name in names(rule)[unlist(rule) != unlist(allowed)]) {
    warn("The fit holds only the tests that its own stopping rule reached: using ", name, " = ", allowed[[name]],
         ", not ", rule[[name]], ".")
  }
  allowed
}

# The node types, clusters and deciding p-values under a rule.
shc_apply_rule <- function(fit, rule) {
  p_values <- as.double(fit[[if (rule$ci_emp) "p_emp" else "p_norm"]][, rule$ci_idx])
  cut <- native(rs_shc_cut(shc_bare_tree(fit$hc_dat), p_values, rule$alpha, fit$in_args$n_min, rule$fwer))
  c(cut, list(p_values = p_values))
}
