#' Priors for normal means
#'
#' Mixtures of normal, Laplace or exponential distributions about one centre. A component of scale zero is a
#' point mass.
#'
#' @param pi A numeric vector of weights that sum to one.
#' @param mean,shift A numeric vector: each component's centre. [ebnm()] needs them all equal.
#' @param sd,scale A numeric vector: each component's scale, zero or more.
#' @param shape A numeric vector of gamma shapes. [ebnm()] needs them all 1, which is the exponential.
#' @return A list of these vectors, of the class that the function names.
#' @family ebnm
#' @examples
#' g <- normalmix(c(0.9, 0.1), 0, c(0, 3))
#' coef(ebnm(c(-4, 1, 6), g_init = g, fix_g = TRUE))
#' @export
normalmix <- function(pi, mean, sd) ebnm_new_prior("normalmix", list(pi = pi, mean = mean, sd = sd))

#' @rdname normalmix
#' @export
laplacemix <- function(pi, mean, scale) ebnm_new_prior("laplacemix", list(pi = pi, mean = mean, scale = scale))

#' @rdname normalmix
#' @export
gammamix <- function(pi, shape, scale, shift = 0) {
  ebnm_new_prior("gammamix", list(pi = pi, shape = shape, scale = scale, shift = shift))
}

ebnm_new_prior <- function(class, parts) {
  count <- length(parts$pi)
  for (name in names(parts)) {
    values <- check_numbers(parts[[name]], arg = name)
    if (length(values) == 1) values <- rep(values, count)
    parts[[name]] <- unname(check_numbers(values, count, if (name %in% c("mean", "shift")) -Inf else 0, arg = name))
  }
  if (abs(sum(parts$pi) - 1) > 1e-6) abort("The weights `pi` must sum to one, not ", format(sum(parts$pi)), ".")
  structure(parts, row.names = seq_len(count), class = class)
}

ebnm_classes <- c(normal = "normalmix", laplace = "laplacemix", exponential = "gammamix")

ebnm_families <- c(point_normal = "normal", normal = "normal", point_laplace = "laplace",
                   point_exponential = "exponential", normal_scale_mixture = "normal")

# A prior as bindings/src/ebnm.rs reads it, or NULL if `g` is of a kind that Rust does not know.
ebnm_native_prior <- function(g) {
  shape <- names(ebnm_classes)[inherits(g, ebnm_classes, which = TRUE) > 0][1]
  if (is.na(shape) || !is.list(g)) return(NULL)
  g <- switch(shape, normal = normalmix(g$pi, g$mean, g$sd), laplace = laplacemix(g$pi, g$mean, g$scale),
              exponential = gammamix(g$pi, g$shape, g$scale, g$shift %||% 0))
  centres <- g[["mean"]] %||% g$shift
  if (any(centres != centres[1]) || any(g[["shape"]] != 1)) return(NULL)
  list(shape = shape, mode = centres[1], weights = g$pi / sum(g$pi), scales = g[["sd"]] %||% g$scale)
}

ebnm_public_prior <- function(prior) {
  count <- length(prior$weights)
  centres <- rep(prior$mode, count)
  parts <- switch(prior$shape,
    normal = list(pi = prior$weights, mean = centres, sd = prior$scales),
    laplace = list(pi = prior$weights, mean = centres, scale = prior$scales),
    exponential = list(pi = prior$weights, shape = rep(1, count), scale = prior$scales, shift = centres)
  )
  structure(parts, row.names = seq_len(count), class = ebnm_classes[[prior$shape]])
}

ebnm_family_of <- function(prior) {
  if (prior$shape != "normal") return(paste0("point_", prior$shape))
  count <- length(prior$scales)
  if (count == 1) "normal" else if (count == 2 && prior$scales[1] == 0) "point_normal" else "normal_scale_mixture"
}

# The checked choice of priors, as bindings/src/ebnm.rs reads it. NULL arguments follow `g_init`.
ebnm_options <- function(prior_family = NULL, mode = NULL, scale = "estimate", g_init = NULL, fix_g = FALSE) {
  fix_g <- check_flag(fix_g)
  if (fix_g && is.null(g_init)) abort("`fix_g` needs a prior to fix. Give it as `g_init`.")
  start <- ebnm_check_start(g_init)
  family <- ebnm_check_family(prior_family, start)
  mode <- if (!identical(mode, "estimate")) check_number(mode %||% start$mode %||% 0, arg = "mode")
  mixture <- family == "normal_scale_mixture"
  scales <- if (!identical(scale, "estimate")) {
    if (mixture && length(scale) > 0) unname(check_numbers(scale, min = 0)) else check_number(scale, 0)
  } else if (mixture) {
    start$scales
  }
  list(family = family, mode = mode, scales = scales, fixed = if (fix_g) start, start = start)
}

ebnm_check_start <- function(g_init) {
  if (is.null(g_init)) return(NULL)
  start <- ebnm_native_prior(if (inherits(g_init, "ebnm")) g_init[["fitted_g"]] else g_init)
  if (is.null(start)) {
    abort("This `g_init` is not supported. Give a result of ebnm() with its `fitted_g`, or a normalmix(), ",
          "laplacemix() or gammamix() of shape 1 whose components have one centre.")
  }
  start
}

ebnm_check_family <- function(prior_family, start) {
  if (is.null(prior_family)) return(if (is.null(start)) "point_normal" else ebnm_family_of(start))
  family <- names(ebnm_families)[pmatch(check_string(prior_family), names(ebnm_families))]
  if (is.na(family)) {
    abort("`prior_family` ", quoted(prior_family), " is not supported. Choose from ",
          toString(quoted(names(ebnm_families))), ".")
  }
  if (!is.null(start) && start$shape != ebnm_families[[family]]) {
    abort("`g_init` must be a ", ebnm_classes[[ebnm_families[[family]]]], " for the ", family, " family, not a ",
          ebnm_classes[[start$shape]], ".")
  }
  family
}
