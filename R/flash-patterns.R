#' Patterns of sharing from a factorisation
#'
#' Fits [flash()] to the estimates, with a residual variance for each condition, and turns its factors into patterns
#' for [mash()], usually by way of [cov_ed()]. They are sparser than principal components.
#'
#' @inheritParams cov_pca
#' @param factors A string: `"default"` for point-normal priors, or `"nonneg"` for patterns with no negative entry.
#' @param remove_singleton A flag: keep only the factors with two or more entries above `1 / sqrt(R)` in size, for `R`
#'   conditions? [cov_canonical()] already has those of one condition.
#' @param tag A string for the patterns' names. The default is `factors`.
#' @param output_model `NULL`, or the path of an rds file to which to save `list(model, factors)`.
#' @param greedy_args,backfit_args Lists of arguments for [flash_greedy()] and [flash_backfit()].
#' @return A list of matrices: `tFLASH_<tag>`, the second moment of the fitted values, and then `FLASH_<tag>_1` and so
#'   on, each of rank one. `NULL`, with a warning, if there is no factor.
#' @family mash
#' @examples
#' set.seed(1)
#' sims <- simple_sims2(100, err_sd = 0.5)
#' lapply(cov_flash(mash_set_data(sims$Bhat, sims$Shat)), round, 1)
#' @export
cov_flash <- function(data, factors = c("default", "nonneg"), subset = NULL, remove_singleton = FALSE, tag = NULL,
                      output_model = NULL, greedy_args = list(), backfit_args = list()) {
  mash_check_data(data)
  factors <- check_choice(factors, c("default", "nonneg"))
  remove_singleton <- check_flag(remove_singleton)
  tag <- check_string(tag %||% factors, "tag")
  if (!is.null(output_model)) writable_path(check_string(output_model))
  flash_check_settings(greedy_args, "flash_greedy")
  flash_check_settings(backfit_args, "flash_backfit")
  cells <- mash_cells(data, mash_check_subset(subset, data))
  estimates <- replace(cells$Bhat, mash_is_missing(cells$Bhat, cells$Shat), NA)
  solvers <- list(ebnm_point_normal, if (factors == "nonneg") ebnm_point_exponential else ebnm_point_normal)
  greedy_args <- c(greedy_args, list(Kmax = 100, ebnm_fn = solvers)[setdiff(c("Kmax", "ebnm_fn"), names(greedy_args))])
  fit <- flash_set_verbose(flash_init(estimates, var_type = 2), 0)
  fit <- do.call(flash_backfit, c(list(do.call(flash_greedy, c(list(fit), greedy_args))), backfit_args))
  fit <- flash_factors_remove(fit, which(fit$pve == 0))
  units <- if (fit$n_factors > 0) ldf(fit)$F else matrix(0, ncol(estimates), 0)
  if (remove_singleton) units <- units[, colSums(abs(units) > 1 / sqrt(nrow(units))) > 1, drop = FALSE]
  if (!is.null(output_model)) save_whole(list(model = fit, factors = units), output_model)
  if (fit$n_factors == 0) {
    warn("flash() found no factor, so there are no patterns.")
    return(NULL)
  }
  total <- fit$F_pm %*% tcrossprod(crossprod(fit$L_pm) / nrow(estimates), fit$F_pm)
  singles <- lapply(seq_len(ncol(units)), function(k) tcrossprod(units[, k, drop = FALSE]))
  stats::setNames(c(list((total + t(total)) / 2), singles),
                  c(paste0("tFLASH_", tag), sprintf("FLASH_%s_%d", tag, seq_along(singles))))
}

flash_check_settings <- function(settings, step, arg = deparse(substitute(settings))) {
  known <- names(formals(step, topenv()))[-1]
  if (!is.list(settings) || length(intersect(names(settings), known)) != length(settings)) {
    abort("`", arg, "` must be a list of named arguments of ", step, "(): any of ", toString(known), ".")
  }
}
