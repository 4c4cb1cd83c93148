#' Add, fix, remove and reorder factors
#'
#' `flash_factors_init()` appends factors, which are unfitted until [flash_backfit()] updates them. Entries that
#' `flash_factors_fix()` fixes keep their means and variances, and take no part in estimating the prior;
#' `flash_factors_unfix()` frees both sides. A factor that is set to zero stays so.
#'
#' @inheritParams flash_greedy
#' @param init `list(L, F)` of matrices with a column per factor, a result of [svd()] or [ldf()], or a fit
#'   from [flash()].
#' @param kset A vector of factor numbers; `NULL` is none. For `flash_factors_reorder()`, all of them, in their new
#'   order.
#' @param which_dim A string: `"factors"` for `F` or `"loadings"` for `L`.
#' @param fixed_idx Which entries to fix: `NULL` for all, a logical vector with one value or one per entry, or a
#'   logical matrix with a column for each of `kset`.
#' @param use_fixed_in_ebnm `NULL` or `FALSE`.
#' @return The fit, as from [flash()].
#' @family flash
#' @examples
#' Y <- t(tissue_eqtls$strong)
#' known <- cbind(all = 1, brain = startsWith(rownames(Y), "Brain"))
#' flash_init(Y) |>
#'   flash_factors_init(list(known, matrix(0, ncol(Y), 2))) |>
#'   flash_factors_fix(1:2, "loadings") |>
#'   flash_backfit(verbose = 0)
#' @export
flash_factors_init <- function(flash, init, ebnm_fn = ebnm_point_normal) {
  state <- flash_state(flash)
  solvers <- flash_check_solvers(ebnm_fn)
  sds <- NULL
  if (inherits(init, "flash")) {
    if (isTRUE(init$n_factors == 0)) return(flash)
    sds <- flash_check_pair(list(init$L_psd, init$F_psd), state, "init")
    init <- list(init$L_pm, init$F_pm)
  }
  for (parts in list(c("u", "d", "v"), c("L", "D", "F"))) {
    if (is.list(init) && all(parts %in% names(init))) init <- flash_share_sizes(init[parts], state)
  }
  means <- flash_check_pair(init, state, "init")
  state$factors <- c(state$factors, lapply(seq_len(ncol(means[[1]])), function(k) {
    side <- function(i) {
      flash_new_side(means[[i]][, k], solvers[[i]], if (is.null(sds)) numeric(nrow(means[[i]])) else sds[[i]][, k]^2)
    }
    list(L = side(1), F = side(2), zero = FALSE)
  }))
  state <- flash_run(state, wrap_up = FALSE)
  if (!is.finite(state$elbo)) abort("`init` is too large to square. Give factors on the scale of the data.")
  flash_wrap_up(state)
}

# `list(L, F)` from unit vectors, their sizes and unit vectors.
flash_share_sizes <- function(parts, state) {
  args <- paste0("init$", names(parts))
  units <- lapply(1:2, function(side) flash_check_side(parts[[2 * side - 1]], state, side, args[2 * side - 1]))
  kept <- seq_len(min(vapply(units, ncol, 0L)))
  roots <- sqrt(check_numbers(utils::head(check_numbers(parts[[2]], min = 0, arg = args[2]), length(kept)),
                              length(kept), arg = args[2]))
  lapply(units, function(x) x[, kept, drop = FALSE] * rep(roots, each = nrow(x)))
}

#' @rdname flash_factors_init
#' @export
flash_factors_fix <- function(flash, kset, which_dim = c("factors", "loadings"), fixed_idx = NULL,
                              use_fixed_in_ebnm = NULL) {
  state <- flash_state(flash)
  kset <- flash_check_kset(kset %||% integer(), state)
  side <- flash_check_which(which_dim)
  if (check_flag(use_fixed_in_ebnm %||% FALSE, "use_fixed_in_ebnm")) {
    abort("`use_fixed_in_ebnm = TRUE` is not supported: fixed entries take no part in estimating the prior.")
  }
  size <- dim(state$data)[side]
  fixed <- fixed_idx %||% TRUE
  fits <- if (NCOL(fixed) > 1) identical(dim(fixed), c(size, length(kset))) else length(fixed) %in% c(1, size)
  if (!is.logical(fixed) || anyNA(fixed) || !fits) {
    abort("`fixed_idx` must be TRUE or FALSE: one value, ", size, " values, or a matrix of dimensions ", size, " x ",
          length(kset), "; not ", describe(fixed), ".")
  }
  for (i in seq_along(kset)) {
    flags <- as.vector(if (NCOL(fixed) > 1) fixed[, i] else fixed)
    state$factors[[kset[i]]][[side]] <- flash_fix_side(state$factors[[kset[i]]][[side]], flags)
  }
  flash_wrap_up(flash_run(state))
}

#' @rdname flash_factors_init
#' @export
flash_factors_unfix <- function(flash, kset) {
  flash_change_sides(flash, kset, function(side) flash_fix_side(side, FALSE))
}

#' @rdname flash_factors_init
#' @export
flash_factors_set_to_zero <- function(flash, kset) {
  flash_change_sides(flash, kset, function(side) flash_new_side(0 * side$mean, side$solver), zero = TRUE)
}

#' @rdname flash_factors_init
#' @export
flash_factors_remove <- function(flash, kset) {
  state <- flash_state(flash)
  state$factors[flash_check_kset(kset %||% integer(), state)] <- NULL
  flash_wrap_up(flash_run(state))
}

#' @rdname flash_factors_init
#' @export
flash_factors_reorder <- function(flash, kset) {
  state <- flash_state(flash)
  order <- flash_check_kset(kset, state)
  if (length(order) != length(state$factors) || length(kset) != length(order)) {
    abort("`kset` must hold each factor number from 1 to ", length(state$factors), " once.")
  }
  state$factors <- state$factors[order]
  flash_wrap_up(state)
}

flash_check_which <- function(x, arg = deparse(substitute(x))) {
  match(check_choice(x, c("factors", "loadings"), arg), c("loadings", "factors"))
}

flash_fix_side <- function(side, flags) {
  if (all(flags == flags[1])) flags <- flags[1]
  # The divergence covers the entries that were free when it was computed.
  if (length(flags) > 1 || length(side$fixed) > 1) side$settled <- FALSE
  side$fixed <- flags
  side
}

flash_change_sides <- function(flash, kset, change, zero = FALSE) {
  state <- flash_state(flash)
  kset <- flash_check_kset(kset %||% integer(), state)
  state$factors[kset] <- lapply(state$factors[kset], function(factor) {
    list(L = change(factor[[1]]), F = change(factor[[2]]), zero = zero || factor$zero)
  })
  flash_wrap_up(flash_run(state))
}
