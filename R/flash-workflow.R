#' FLASH and MASH workflows for eQTL z-scores
#'
#' Each learns patterns of sharing from the strong tests, learns how common they are from the random tests, and
#' then gives posteriors for the strong tests. Compare their results with [compare_fits()].
#'
#' FLASH writes each test's effects as a sum over fixed loadings, each with a point-normal prior. The *canonical*
#' loadings are equal effects and one for each condition alone. The *data-driven* ones depend on `method`:
#'
#' | `method` | Data-driven loadings | With the canonical ones? |
#' |---|---|---|
#' | `"OHF"` (one-hots first) | up to `Kmax`, from what the canonical ones leave | yes |
#' | `"Top N"`, such as `"Top 5"` | the first N greedy factors | yes |
#' | `"Zero"` | up to `Kmax` greedy factors | no |
#' | `"Canonical"` | none | yes |
#'
#' @section The FLASH lfsr is optimistic:
#' The posterior ignores the dependence between overlapping loadings, and treats the loadings as known. In
#' simulations with independent errors, 4 to 5% of calls at an lfsr of 0.05 have a false sign where the lfsr claims
#' under 0.5%. MASH's rate is much nearer its claim.
#' If the errors are correlated, as when tissues share donors, give `V`: without it over a third of the signs called
#' can be false. See `vignette("flash")`.
#'
#' @param strong,random Numeric matrices of z-scores, tests by conditions, complete and with the same columns.
#' @param method A string from the table. Case, spaces and underscores do not matter.
#' @param methods A character vector of them. The greedy factors that they share are fitted once.
#' @param V The correlation of the errors between conditions: `NULL` for none, a matrix, or `"estimate"` for that
#'   of the random tests whose z-scores are all below 2 in size.
#' @param Kmax A whole number: the most data-driven loadings for `"OHF"` and `"Zero"`.
#' @param loadings `NULL`, or a numeric matrix with a row per condition, to use as the data-driven loadings.
#' @param nsamp,seed Numbers, as in [flash_lfsr()].
#' @param verbose A number or flag: report each step?
#' @param npc A whole number of principal components, from which MASH's data-driven patterns start.
#' @param ... Further arguments of `flash_workflow()`.
#' @return `flash_workflow()` returns the [flash()] fit to the transpose of `strong`, of class `flash_workflow`, with
#'   * `result`: `PosteriorMean`, `PosteriorSD` and `lfsr`, tests by conditions, which [get_pm()], [get_psd()],
#'     [get_lfsr()] and [get_significant_results()] read;
#'   * `method`, `V`, and `data_driven`, a flag for each loading;
#'   * `elbo_random`: the evidence lower bound of the random tests;
#'   * `timings`: the seconds taken by `strong` (the loadings), `random` (the priors), `final` and `lfsr`.
#'
#'   `flash_workflows()` returns a list of these, named by method. `mash_workflow()` returns a [mash()] fit with
#'   `method`, `V`, `loglik_random` and `timings`.
#' @family flash
#' @examples
#' fit <- flash_workflow(tissue_eqtls$strong, tissue_eqtls$random, "Top 5")
#' fit
#' length(get_significant_results(fit))
#' plot(fit, plot_type = "loadings", pm_colors = tissue_eqtls$colors)
#' @export
flash_workflow <- function(strong, random, method = "OHF", V = NULL, Kmax = 50, loadings = NULL, nsamp = 200, seed = 1,
                           verbose = 0) {
  flash_run_workflows(strong, random, check_string(method), V, Kmax, loadings, nsamp, seed, verbose)[[1]]
}

#' @rdname flash_workflow
#' @export
flash_workflows <- function(strong, random, methods = c("OHF", "Top 5", "Top 10", "Top 20", "Zero"), ...) {
  flash_run_workflows(strong, random, methods, ...)
}

#' @rdname flash_workflow
#' @export
mash_workflow <- function(strong, random, V = NULL, npc = 5, verbose = FALSE) {
  tests <- flash_check_tests(strong, random, V)
  size <- ncol(tests$strong)
  npc <- max(1, min(check_count(npc), size - 1))
  verbose <- check_flag(verbose)
  lap <- flash_stopwatch()
  data <- lapply(tests[c("strong", "random")], mash_set_data, Shat = 1, V = tests$V %||% diag(size))
  patterns <- cov_ed(data$strong, cov_pca(data$strong, npc))
  timings <- c(strong = lap())
  prior <- mash(data$random, c(patterns, cov_canonical(data$random)), outputlevel = 1, verbose = verbose)
  timings["random"] <- lap()
  fit <- mash(data$strong, g = prior$fitted_g, fixg = TRUE, verbose = verbose)
  timings <- c(timings, final = lap(), lfsr = 0)
  fit[c("method", "V", "loglik_random", "timings")] <- list("MASH", tests$V, prior$loglik, timings)
  fit
}

flash_run_workflows <- function(strong, random, methods, V = NULL, Kmax = 50, loadings = NULL, nsamp = 200, seed = 1,
                                verbose = 0) {
  tests <- flash_check_tests(strong, random, V)
  methods <- flash_check_methods(methods, check_count(Kmax, 0))
  nsamp <- check_count(nsamp)
  seed <- check_number(seed)
  states <- lapply(tests[c("strong", "random")], function(Z) flash_new_state(t(Z), 1, NULL, V = tests$V, V_dim = 1))
  if (!is.null(loadings)) loadings <- flash_check_side(loadings, states$strong, 1, "loadings")
  add_greedily <- function(state, count) {
    flash_run(state, list(flash_greedy_step(state, count, ebnm_point_normal)), verbose, wrap_up = FALSE)
  }
  shared <- !names(methods) %in% c("OHF", "Canonical")
  greedy <- if (is.null(loadings) && any(shared)) add_greedily(states$strong, max(methods[shared]))
  canonical <- cbind(1, diag(ncol(tests$strong)))
  lapply(stats::setNames(nm = names(methods)), function(method) {
    lap <- flash_stopwatch()
    most <- methods[[method]]
    charged <- 0
    found <- if (method == "Canonical") {
      canonical[, 0, drop = FALSE]
    } else if (!is.null(loadings)) {
      loadings
    } else if (method == "OHF") {
      first <- flash_fit_loadings(states$strong, canonical, verbose = verbose)
      flash_data_driven(add_greedily(first, most), ncol(canonical), most)
    } else {
      charged <- max(0, utils::head(greedy$greedy_seconds, most))
      flash_data_driven(greedy, 0, most)
    }
    if (method == "Zero" && ncol(found) == 0) {
      abort("The \"Zero\" `method` found no factors in `strong`. Choose another, or give stronger tests.")
    }
    fit <- flash_finish_workflow(states, if (method != "Zero") canonical, found, lap() + charged, nsamp, seed, verbose)
    fit[c("method", "V")] <- list(method, tests$V)
    fit
  })
}

# The loadings of up to `most` factors after the first `skipped`, each with a largest entry of one.
flash_data_driven <- function(state, skipped, most) {
  state$factors <- utils::head(state$factors[seq_along(state$factors) > skipped], most)
  flash_columns(state, 1, function(side) side$mean / side$mean[which.max(abs(side$mean))])
}

# Backfits factors from zero on fixed `loadings`, in the order `kset`, estimating their priors unless those are given.
flash_fit_loadings <- function(state, loadings, kset = NULL, priors = NULL, verbose = 0) {
  free <- ebnm_options()
  zeros <- numeric(ncol(state$data))
  state$factors <- lapply(seq_len(ncol(loadings)), function(k) {
    solver <- replace(free, "fixed", list(priors[[k]]))
    list(L = flash_new_side(loadings[, k], free, fixed = TRUE), F = flash_new_side(zeros, solver, zeros), zero = FALSE)
  })
  flash_run(state, list(flash_step("backfit", state, maxiter = 5000, kset = kset)), verbose, wrap_up = !is.null(priors))
}

flash_finish_workflow <- function(states, canonical, found, seconds, nsamp, seed, verbose) {
  lap <- flash_stopwatch()
  loadings <- cbind(canonical, found)
  data_driven <- seq_len(ncol(loadings)) > ncol(loadings) - ncol(found)
  # One-hot loadings that came first would absorb shared effects for good.
  kset <- order(!data_driven & seq_along(data_driven) > 1)
  random <- flash_fit_loadings(states$random, loadings, kset, verbose = verbose)
  timings <- c(strong = seconds, random = lap())
  priors <- lapply(flash_sides(random, 2), `[[`, "prior")
  fit <- flash_wrap_up(flash_fit_loadings(states$strong, loadings, kset, priors, verbose))
  names <- rev(dimnames(states$strong$data))
  result <- list(PosteriorMean = flash_outer(fit$F_pm, loadings, names),
                 PosteriorSD = sqrt(flash_outer(fit$F_psd^2, loadings^2, names)))
  timings["final"] <- lap()
  result$lfsr <- t(flash_lfsr(fit, nsamp, "loadings", seed))
  conditions <- names[[2]] %||% paste0("condition_", seq_len(nrow(loadings)))
  colnames(fit$L_pm) <- c(if (!is.null(canonical)) c("equal_effects", conditions), sprintf("D%d", seq_len(ncol(found))))
  fit$EL <- fit$L_pm
  structure(c(fit, list(data_driven = data_driven, elbo_random = random$elbo, timings = c(timings, lfsr = lap()),
                        result = result)),
            class = c("traitwise_flash_workflow", "traitwise_flash", "flash_workflow", "flash", "list"))
}

# A function that gives the seconds since it was last called, or made.
flash_stopwatch <- function() {
  last <- as.double(Sys.time())
  function() {
    before <- last
    last <<- as.double(Sys.time())
    last - before
  }
}

flash_check_tests <- function(strong, random, V) {
  axes <- c("test", "condition")
  strong <- check_finite(check_matrix(strong), axes, "strong")
  random <- check_finite(check_matrix(random), axes, "random")
  if (ncol(strong) != ncol(random)) {
    abort("`strong` has ", ncol(strong), " conditions and `random` has ", ncol(random),
          ". Give both as tests by conditions.")
  }
  differs <- match(TRUE, colnames(strong) != colnames(random), 0)
  if (differs > 0) {
    abort("`strong` and `random` must have the same conditions in the same order, but column ", differs, " is ",
          quoted(colnames(strong)[differs]), " in one and ", quoted(colnames(random)[differs]), " in the other.")
  }
  if (is.character(V)) {
    check_choice(V, "estimate")
    V <- estimate_null_correlation_simple(mash_set_data(random, Shat = 1))
  } else if (!is.null(V)) {
    V <- check_dim(flash_check_covariance(V), rep(ncol(strong), 2), "a row and column for each condition", arg = "V")
  }
  list(strong = strong, random = random, V = V)
}

# The most data-driven loadings of each method, under its proper name.
flash_check_methods <- function(methods, Kmax) {
  keys <- if (is.character(methods)) gsub("[ _]", "", tolower(methods))
  top <- grepl("^top[1-9][0-9]{0,5}$", keys)
  names <- ifelse(top, sub("top", "Top ", keys), c(ohf = "OHF", zero = "Zero", canonical = "Canonical")[keys])
  if (length(keys) == 0 || anyNA(names)) {
    abort("A `method` must be \"OHF\", \"Zero\", \"Canonical\" or like \"Top 5\", not ",
          describe(if (length(keys) > 0) methods[is.na(names)][1] else methods), ".")
  }
  most <- replace(rep(Kmax, length(keys)), top, as.integer(sub("top", "", keys[top])))
  stats::setNames(most, names)[!duplicated(names)]
}
