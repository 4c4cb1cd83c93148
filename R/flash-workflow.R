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
#' Each test is fitted on the conditions that it has, and its other effects are predicted from them. Where `strong` has
#' missing cells, the search for data-driven loadings takes the errors to be independent; the priors and posteriors
#' still allow for `V`.
#'
#' @section False sign rates:
#' Overlapping loadings must cancel to give an effect of zero, and a learned loading is seldom exactly zero outside
#' its conditions. So FLASH's posterior is often sure of the sign of a small effect that is not there. The workflow
#' therefore checks each effect's prediction from the other conditions against its own z-score, estimates how often
#' such predictions are really zeros, and adds that probability to the lfsr. Only `"Zero"` with orthogonal `loadings`,
#' whose posterior is exact, is not checked. Where small effects cannot be told from zeros they are not called, which
#' on real eQTLs can be many.
#'
#' These are the calls at an lfsr of 0.05 among the strongest 1,000 of 12,000 simulated tests, with the share whose
#' true effect is zero or of the other sign, and the share that the lfsr claims
#' (`scripts/mash-flash-error-rates.R`):
#'
#' | Effects | Method | Calls | False, claimed | Calls, `calibrate = FALSE` | False, claimed |
#' |---|---|--:|--:|--:|--:|
#' | Sums, 44 conditions | OHF | 29722 | 0.14%, 0.27% | 35592 | 3.49%, 0.15% |
#' |  | Top 5 | 31726 | 0.09%, 0.25% | 37300 | 5.75%, 0.20% |
#' |  | Zero | 31265 | 0.23%, 0.24% | 37687 | 6.39%, 0.20% |
#' |  | MASH | 33650 | 0.85%, 0.15% |  |  |
#' | The same, errors at 0.3 | OHF | 28076 | 0.24%, 0.25% | 30067 | 1.22%, 0.22% |
#' |  | Top 5 | 29693 | 0.33%, 0.26% | 33360 | 3.56%, 0.22% |
#' |  | Zero | 29608 | 0.40%, 0.27% | 34430 | 4.78%, 0.24% |
#' |  | MASH | 30673 | 1.90%, 0.18% |  |  |
#' | That, a fifth missing | OHF | 25600 | 0.41%, 0.43% | 29134 | 1.49%, 0.26% |
#' |  | Top 5 | 28458 | 0.21%, 0.40% | 34243 | 7.63%, 0.36% |
#' |  | Zero | 28903 | 0.47%, 0.39% | 35815 | 8.83%, 0.33% |
#' |  | MASH | 30266 | 2.50%, 0.22% |  |  |
#' | One kind, 30 conditions | OHF | 16327 | 0.04%, 0.09% | 17462 | 5.26%, 0.12% |
#' |  | Top 5 | 17197 | 0.01%, 0.03% | 18599 | 7.12%, 0.17% |
#' |  | Zero | 17133 | 0.06%, 0.04% | 21989 | 21.45%, 0.59% |
#' |  | MASH | 17535 | 1.45%, 0.05% |  |  |
#' | One kind, 9, errors at 0.3 | OHF | 4656 | 0.09%, 0.08% | 4682 | 0.16%, 0.08% |
#' |  | Top 5 | 4807 | 0.29%, 0.11% | 5394 | 9.50%, 0.24% |
#' |  | Zero | 4788 | 0.43%, 0.12% | 5723 | 14.86%, 0.37% |
#' |  | MASH | 5134 | 5.29%, 0.15% |  |  |
#'
#' With few conditions and correlated errors, the other conditions say little about an effect, and the check is
#' weakest. MASH's lfsr is mashr's. Its learned patterns have no exact zeros either, and nearly all its false signs
#' are zeros in tests that have an effect in other conditions.
#'
#' @param strong,random Numeric matrices of z-scores, tests by conditions, with the same columns: see [pick_tests()].
#'   `NA` marks a test that a condition lacks.
#' @param method A string from the table. Case, spaces and underscores do not matter.
#' @param methods A character vector of them. The greedy factors that they share are fitted once.
#' @param V The correlation of the errors between conditions. `NULL` estimates it from `random` if the errors are
#'   plainly correlated, as [mash_set_data()] does. A matrix is used as it is, so `diag(ncol(strong))` treats them as
#'   independent. `"estimate"` always uses [estimate_null_correlation_simple()]. A result of [ldsc()] gives its own.
#' @param Kmax A whole number: the most data-driven loadings for `"OHF"` and `"Zero"`.
#' @param loadings `NULL`, or a numeric matrix with a row per condition, to use as the data-driven loadings.
#' @param nsamp,seed Numbers, as in [flash_lfsr()].
#' @param verbose A number or flag: report each step?
#' @param calibrate A flag: check the false sign rates against the data? `FALSE` gives those of [flash_lfsr()].
#' @param npc A whole number of principal components, from which MASH's data-driven patterns start.
#' @param ... Further arguments of `flash_workflow()`.
#' @return `flash_workflow()` returns the [flash()] fit to the transpose of `strong`, of class `flash_workflow`, with
#'   * `result`: `PosteriorMean`, `PosteriorSD` and `lfsr`, tests by conditions, which [get_pm()], [get_psd()],
#'     [get_lfsr()] and [get_significant_results()] read;
#'   * `method`; `V`, which is `NULL` for independent errors; and `data_driven`, a flag for each loading;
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
                           verbose = 0, calibrate = TRUE) {
  flash_run_workflows(strong, random, check_string(method), V, Kmax, loadings, nsamp, seed, verbose, calibrate)[[1]]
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
                                verbose = 0, calibrate = TRUE) {
  tests <- flash_check_tests(strong, random, V)
  methods <- flash_check_methods(methods, check_count(Kmax, 0))
  draws <- list(nsamp = check_count(nsamp), seed = check_number(seed))
  calibrate <- check_flag(calibrate)
  states <- lapply(tests[c("strong", "random")], flash_tests_state, tests$V)
  if (!is.null(loadings)) loadings <- flash_check_side(loadings, states$strong, 1, "loadings")
  add_greedily <- function(state, count) {
    if (anyNA(state$data)) state[c("V", "V_dim")] <- list(NULL)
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
    is_exact <- method == "Zero" && !is.null(loadings) && flash_is_orthogonal(loadings, states$strong)
    signs <- c(draws, calibrate = calibrate && !is_exact)
    fit <- flash_finish_workflow(states, if (method != "Zero") canonical, found, lap() + charged, signs, verbose)
    fit[c("method", "V")] <- list(method, tests$V)
    fit
  })
}

# Fixed loadings meet missing cells faster by way of a `V` than by weights, even if it is the identity.
flash_tests_state <- function(Z, V) {
  flash_new_state(t(Z), 1, NULL, V = V %||% if (anyNA(Z)) diag(ncol(Z)), V_dim = 1)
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

flash_finish_workflow <- function(states, canonical, found, seconds, signs, verbose) {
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
  result$lfsr <- t(flash_lfsr(fit, signs$nsamp, "loadings", signs$seed))
  if (signs$calibrate) result$lfsr <- flash_calibrate(fit, result$lfsr)
  conditions <- names[[2]] %||% paste0("condition_", seq_len(nrow(loadings)))
  colnames(fit$L_pm) <- c(if (!is.null(canonical)) c("equal_effects", conditions), sprintf("D%d", seq_len(ncol(found))))
  fit$EL <- fit$L_pm
  structure(c(fit, list(data_driven = data_driven, elbo_random = random$elbo, timings = c(timings, lfsr = lap()),
                        result = result)),
            class = c("traitwise_flash_workflow", "traitwise_flash", "flash_workflow", "flash", "list"))
}

# Given such loadings, the factors are independent and their posterior is exact.
flash_is_orthogonal <- function(loadings, state) {
  overlaps <- crossprod(loadings, if (is.null(state$V)) loadings else solve(state$V, loadings))
  !anyNA(state$data) && all(overlaps[lower.tri(overlaps)] == 0)
}

# `lfsr`, tests by conditions, raised by the chance that the fit predicts an effect where there is none.
flash_calibrate <- function(fit, lfsr) {
  state <- fit$flash_fit
  fitted <- list(data = t(state$data), errors = sqrt(diag(state$V %||% diag(ncol(lfsr)))), loadings = fit$L_pm,
                 means = fit$F_pm, variances = fit$F_psd^2,
                 sampling_variances = flash_columns(state, 2, function(side) rep_len(side$s^2, nrow(lfsr))))
  `dimnames<-`(native(rs_flash_calibrate(fitted, lfsr)), dimnames(lfsr))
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
  check <- function(z, arg) {
    z <- check_matrix(z, arg = arg)
    check_finite(if (anyNA(z)) replace(z, is.na(z), 0) else z, c("test", "condition"), arg)
    z
  }
  strong <- check(strong, "strong")
  random <- check(random, "random")
  if (ncol(strong) != ncol(random)) {
    abort("`strong` has ", ncol(strong), " conditions and `random` has ", ncol(random),
          ". Give both as tests by conditions.")
  }
  differs <- match(TRUE, colnames(strong) != colnames(random), 0)
  if (differs > 0) {
    abort("`strong` and `random` must have the same conditions in the same order, but column ", differs, " is ",
          quoted(colnames(strong)[differs]), " in one and ", quoted(colnames(random)[differs]), " in the other.")
  }
  empty <- if (anyNA(random)) match(0, colSums(!is.na(random)), 0) else 0
  if (empty > 0) {
    abort("All of `random` is missing in condition ", colnames(random)[empty] %||% empty, ", so its prior cannot be ",
          "learned. Give more tests, or drop that column.")
  }
  if (is.null(V)) {
    V <- mash_null_correlation(mash_set_data(random, V = diag(ncol(random))))
    if (!is.null(V)) mash_announce_correlation(V)
  } else if (is.character(V)) {
    check_choice(V, "estimate")
    V <- estimate_null_correlation_simple(mash_set_data(random, V = diag(ncol(random))))
  } else {
    V <- error_correlation(V, colnames(strong), ncol(strong))
    V <- check_dim(flash_check_covariance(V), rep(ncol(strong), 2), "a row and column for each condition", arg = "V")
    if (mash_is_identity(V)) V <- NULL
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
