# The prior of mash: checking its patterns, scales and weights, and naming its components.

# A list of double matrices, each with a row and a column for each column of `Bhat`.
mash_check_patterns <- function(Ulist, Bhat, arg) {
  if (!is.list(Ulist) || is.data.frame(Ulist) || length(Ulist) == 0) {
    abort("`", arg, "` must be a list of covariance matrices, such as cov_canonical() makes, not ",
          describe(Ulist), ".")
  }
  size <- rep(ncol(Bhat), 2)
  conditions <- colnames(Bhat)
  for (k in seq_along(Ulist)) {
    U <- Ulist[[k]]
    delayedAssign("label", paste0(arg, "$", mash_fill_names(Ulist, "U")[k]))
    if (!is.double(U) || !identical(dim(U), size)) {
      if (is.numeric(U) && is.null(dim(U))) U <- as.matrix(U)
      U <- Ulist[[k]] <- check_matrix(U, arg = label)
      check_dim(U, size, "one row and column for each condition", arg = label)
    }
    check_same_order(dimnames(U)[[2]], conditions, paste0("The names of `", label, "`"), "the conditions")
  }
  Ulist
}

# Rust's messages start with these names.
mash_label_patterns <- function(Ulist) stats::setNames(Ulist, paste("The pattern", quoted(mash_fill_names(Ulist, "U"))))

# Weights scaled to sum to one.
mash_check_weights <- function(weights, count, arg) {
  weights <- check_numbers(weights, count, min = 0, arg = arg)
  if (sum(weights) == 0) abort("The weights in `", arg, "` are all zero. At least one must be positive.")
  weights / sum(weights)
}

mash_check_grid <- function(grid, arg) {
  if (length(grid) == 0) abort("`", arg, "` is empty. Give at least one standard deviation.")
  unname(check_numbers(grid, min = 0, arg = arg))
}

mash_check_gridmult <- function(gridmult) {
  gridmult <- check_number(gridmult)
  if (gridmult != 0 && gridmult <= 1) abort("`gridmult` must be 0 or above 1, not ", describe(gridmult), ".")
  gridmult
}

mash_new_prior <- function(data, Ulist, grid, gridmult, normalizeU, usepointmass) {
  Ulist <- mash_check_patterns(Ulist, data$Bhat, "Ulist")
  names(Ulist) <- mash_fill_names(Ulist, "U")
  if (check_flag(normalizeU)) {
    diagonal <- seq.int(1, by = ncol(data$Bhat) + 1, length.out = ncol(data$Bhat))
    Ulist <- lapply(Ulist, function(U) {
      largest <- max(U[diagonal])
      if (isTRUE(largest > 0 && largest != 1)) U / largest else U
    })
  }
  gridmult <- mash_check_gridmult(gridmult)
  grid <- if (is.null(grid)) native(rs_mash_grid(data$Bhat, data$Shat, gridmult)) else mash_check_grid(grid, "grid")
  list(pi = NULL, Ulist = Ulist, grid = grid, usepointmass = check_flag(usepointmass))
}

# The `fitted_g` of a fit, or `g` itself. Its weights are checked when they are used.
mash_given_prior <- function(g, data) {
  if (is.list(g) && !is.null(g[["fitted_g"]])) {
    if (!isTRUE(g$alpha == data$alpha)) {
      abort("`g` was fitted with `alpha` = ", format(g$alpha), ", but `data` has ", format(data$alpha),
            ". Use the same `alpha` in mash_set_data().")
    }
    g <- g$fitted_g
  }
  if (!is.list(g) || !all(c("Ulist", "grid", "usepointmass") %in% names(g))) {
    abort("`g` must be a fit of mash(), or a list of `pi`, `Ulist`, `grid` and `usepointmass`, not ", describe(g), ".")
  }
  Ulist <- mash_check_patterns(g$Ulist, data$Bhat, "g$Ulist")
  # Canonical patterns have no row names, but each singleton is named after its condition.
  singletons <- Filter(function(U) isTRUE(sum(U != 0) == 1), Ulist[intersect(names(Ulist), colnames(data$Bhat))])
  fitted <- names(singletons)[order(vapply(singletons, which.max, 1L))]
  check_same_order(colnames(data$Bhat), fitted, "The conditions of `data`", "`g`")
  c(list(pi = g[["pi"]], Ulist = Ulist,
         grid = mash_check_grid(g$grid, "g$grid"), usepointmass = check_flag(g$usepointmass)),
    g[names(g) == "V"])
}

mash_component_count <- function(g) length(g$Ulist) * length(g$grid) + g$usepointmass

mash_component_names <- function(g, components = seq_len(mash_component_count(g))) {
  index <- components - g$usepointmass - 1L
  count <- length(g$Ulist)
  labels <- paste(mash_fill_names(g$Ulist, "U")[index %% count + 1L], index %/% count + 1L, sep = ".")
  replace(labels, index < 0, "null")
}

# The Dirichlet parameters less one, for the first components.
mash_penalties <- function(prior, nullweight, count) {
  if (is.numeric(prior)) return(unname(check_numbers(prior, count, min = 1)) - 1)
  nullweight <- check_number(nullweight, 1)
  if (check_choice(prior, c("nullbiased", "uniform")) == "nullbiased") nullweight - 1 else 0
}

# The prior as bindings/src/mash.rs reads it.
mash_native_prior <- function(g, weights = TRUE) {
  list(pi = if (weights) mash_check_weights(g$pi, mash_component_count(g), "g$pi"),
       Ulist = mash_label_patterns(g$Ulist), grid = g$grid, usepointmass = g$usepointmass)
}

# `defaults` updated by the list of dots `given`, whose names may be shortened.
mash_dots <- function(given, defaults) {
  labels <- mash_fill_names(given, "..")
  found <- pmatch(labels, names(defaults))
  if (anyNA(found)) {
    abort("`", labels[is.na(found)][1], "` is not supported here. `...` takes ", toString(names(defaults)), ".")
  }
  defaults[found] <- given
  defaults
}
