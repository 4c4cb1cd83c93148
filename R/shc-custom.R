# Users' dissimilarity functions, wrapped for Rust to call on the data and on each null draw.

# NULL without one. Otherwise `measure(x)` gives the values of a `dist`, and `method()` its name.
# The first matrix measured is `observed`, if given, so that the function sees the data's names.
shc_custom_metric <- function(vecmet, matmet, observed) {
  if (is.null(vecmet) && is.null(matmet)) return(NULL)
  if (!is.null(vecmet) && !is.null(matmet)) abort("Give only one of `vecmet` and `matmet`.")
  arg <- if (is.null(matmet)) "vecmet" else "matmet"
  given <- matmet %||% vecmet
  if (!is.function(given)) abort("`", arg, "` must be a function, not ", describe(given), ".")

  first <- TRUE
  method <- NULL
  measure <- function(x) {
    is_observed <- first && !is.null(observed)
    if (is_observed) x <- observed
    on <- if (is_observed) "`x`" else "a draw from the null Gaussian"
    remedy <- if (!is_observed) " With `null_alg = \"2means\"` it is called on `x` alone."
    values <- withCallingHandlers(
      if (is.null(matmet)) shc_each_pair(x, vecmet, strict = first) else matmet(x),
      error = function(e) abort("`", arg, "` failed on ", on, ": ", conditionMessage(e), remedy)
    )
    if (!is.null(matmet)) shc_check_dist(values, nrow(x))
    if (!all(is.finite(values))) abort("`", arg, "` gave missing or infinite values on ", on, ".", remedy)
    if (first) method <<- attr(values, "method")
    first <<- FALSE
    as.double(values)
  }
  list(measure = measure, method = function() method)
}

# With `strict`, a warning on the first pair is an error: it would recur at every other pair.
shc_each_pair <- function(x, vecmet, strict) {
  n <- nrow(x)
  rows <- lapply(seq_len(n), function(i) x[i, ])
  against <- function(j, later) vapply(rows[later], function(row) vecmet(row, rows[[j]]), 0)
  first <- withCallingHandlers(against(1, 2), warning = function(w) if (strict) stop(conditionMessage(w)))
  c(first, against(1, 3:n), unlist(lapply(2:(n - 1), function(j) against(j, (j + 1):n))))
}

shc_check_dist <- function(values, n) {
  if (!inherits(values, "dist") || !is.numeric(values)) {
    abort("`matmet` must return a dist, not ", describe(values), ". Wrap its result in as.dist().")
  }
  if (length(values) != choose(n, 2)) {
    abort("`matmet` must return a dist over the ", n, " rows of its argument, but it gave one of size ",
          describe(attr(values, "Size")), ".")
  }
}
