#' Empirical Bayes normal means
#'
#' Each estimate `x[i]` is normal about a true value, with standard error `s[i]`, and the true values come from
#' one prior. `ebnm()` finds the prior of a family that has the largest marginal likelihood (the global maximum,
#' also when signals are weak or rare), and shrinks the estimates under it.
#'
#' @param x A numeric vector of estimates.
#' @param s A numeric vector of their standard errors, or one for all. An estimate whose error is `Inf` gets the
#'   prior.
#' @param prior_family A string: `"point_normal"`, `"point_laplace"` or `"point_exponential"` for a point mass
#'   and one slab; `"normal"`; or `"normal_scale_mixture"`. If it is not given, it follows `g_init`.
#' @param mode A number, the prior's centre, or `"estimate"`. If it is not given, it follows `g_init`.
#' @param scale `"estimate"`, or a number: the slab's scale. For the scale mixture, a vector of standard deviations.
#' @param g_init A prior (see [normalmix()]) or a result of `ebnm()`, to start from. The scale mixture keeps its grid.
#' @param fix_g A flag: use `g_init` as it is?
#' @param output A character vector: the parts of `ebnm_output_all()` to return.
#' @param optmethod,control Not used.
#' @return A list of class `ebnm`, with those asked for of
#'   * `data`: a data frame of `x` and `s`;
#'   * `posterior`: a data frame of `mean`, `sd`, `second_moment` and `lfsr` (the local false sign rate, which
#'     needs a mode of zero);
#'   * `fitted_g`: the prior;
#'   * `log_likelihood`: of class `logLik`;
#'   * `posterior_sampler`: a function of `nsamp` that returns a matrix with a draw in each row.
#' @references Willwerscheid, Carbonetto and Stephens (2025). ebnm: an R package for solving the empirical Bayes
#'   normal means problem using a variety of prior families. *Journal of Statistical Software* 114(3).
#' @family ebnm
#' @examples
#' set.seed(1)
#' truth <- rbinom(1000, 1, 0.2) * rnorm(1000, 0, 3)
#' x <- truth + rnorm(1000)
#' fit <- ebnm(x)
#' fit
#' c(raw = mean((x - truth)^2), shrunk = mean((coef(fit) - truth)^2))
#' @export
ebnm <- function(x, s = 1, prior_family = "point_normal", mode = 0, scale = "estimate", g_init = NULL, fix_g = FALSE,
                 output = ebnm_output_default(), optmethod = NULL, control = NULL) {
  options <- ebnm_options(if (!missing(prior_family)) prior_family, if (!missing(mode)) mode, scale, g_init, fix_g)
  ebnm_fit(x, s, options, output, match.call())
}

# The attribute lets flash() solve in Rust, without calling the function.
ebnm_of_family <- function(family) {
  solver <- function(x, s = 1, mode = 0, scale = "estimate", g_init = NULL, fix_g = FALSE,
                     output = ebnm_output_default(), optmethod = NULL, control = NULL) {
    ebnm_fit(x, s, ebnm_options(family, if (!missing(mode)) mode, scale, g_init, fix_g), output, match.call())
  }
  # As if written out for each family, so that an error names the function that the user called.
  body(solver) <- do.call(substitute, list(body(solver), list(family = family)))
  environment(solver) <- topenv()
  structure(solver, ebnm_settings = list(prior_family = family))
}

#' @rdname ebnm
#' @export
ebnm_point_normal <- ebnm_of_family("point_normal")

#' @rdname ebnm
#' @export
ebnm_normal <- ebnm_of_family("normal")

#' @rdname ebnm
#' @export
ebnm_point_laplace <- ebnm_of_family("point_laplace")

#' @rdname ebnm
#' @export
ebnm_point_exponential <- ebnm_of_family("point_exponential")

#' @rdname ebnm
#' @export
ebnm_normal_scale_mixture <- ebnm_of_family("normal_scale_mixture")

#' @rdname ebnm
#' @export
ebnm_output_default <- function() c("data", "posterior_mean", "posterior_sd", "fitted_g", "log_likelihood")

#' @rdname ebnm
#' @export
ebnm_output_all <- function() {
  c("data", "posterior_mean", "posterior_sd", "posterior_second_moment", "lfsr", "fitted_g", "log_likelihood",
    "posterior_sampler")
}

ebnm_fit <- function(x, s, options, output, call) {
  x <- check_numbers(x)
  if (length(x) == 0) abort("`x` is empty. Give at least one estimate.")
  s <- ebnm_check_errors(s, x)
  if (!is.character(output) || !all(output %in% ebnm_output_all())) {
    abort("`output` must name parts from ", toString(quoted(ebnm_output_all())), ".")
  }
  found <- native(rs_ebnm(x, s, options, options$start))
  if ("lfsr" %in% output && found$prior$mode != 0) {
    warn("The lfsr is left out, because the prior's mode is not zero.")
    output <- setdiff(output, "lfsr")
  }
  wanted <- function(part, value) if (part %in% output) value
  rows <- if (!is.null(names(x))) make.unique(replace(names(x), is.na(names(x)), "NA"))
  table <- function(columns) {
    columns <- columns[lengths(columns) > 0]
    if (length(columns) > 0) structure(new_table(columns), row.names = rows %||% .set_row_names(length(x)))
  }
  likelihood <- structure(found$log_likelihood, nobs = length(x), df = ebnm_df(options, found$prior), class = "logLik")
  fit <- list(
    data = wanted("data", table(list(x = unname(x), s = rep_len(s, length(x))))),
    posterior = table(list(mean = wanted("posterior_mean", found$mean),
                           sd = wanted("posterior_sd", sqrt(found$variance)),
                           second_moment = wanted("posterior_second_moment", found$mean^2 + found$variance),
                           lfsr = wanted("lfsr", native(rs_ebnm_lfsr(x, s, found$prior))))),
    fitted_g = wanted("fitted_g", ebnm_public_prior(found$prior)),
    log_likelihood = wanted("log_likelihood", likelihood),
    posterior_sampler = wanted("posterior_sampler", ebnm_sampler(x, s, found$prior)),
    call = call
  )
  structure(fit[lengths(fit) > 0], family = options$family, class = c("traitwise_ebnm", "ebnm", "list"))
}

ebnm_check_errors <- function(s, x) {
  s <- check_numbers(s, finite = FALSE)
  if (length(s) != 1) check_length(s, length(x), "value of `x`")
  check_same_order(names(s), names(x), "The names of `s`", "`x`")
  bounds <- range(s)
  if (bounds[1] < 0) abort("`s` must be positive, but ", locate(s, which.min(s)), " is ", describe(bounds[1]), ".")
  if (bounds[1] == 0) {
    tiny <- sqrt(.Machine$double.eps) * Find(function(size) size > 0, c(diff(range(x)), abs(x[1]), 1))
    warn("Standard errors of zero in `s` were replaced by ", format(tiny, digits = 3), ".")
    s[s == 0] <- tiny
  }
  unname(if (bounds[1] == bounds[2]) s[1] else s)
}

ebnm_df <- function(options, prior) {
  if (!is.null(options$fixed)) return(0)
  free <- switch(options$family, normal_scale_mixture = length(prior$weights) - 1, normal = is.null(options$scales),
                 1 + is.null(options$scales))
  as.double(free + is.null(options$mode))
}

ebnm_sampler <- function(x, s, prior) {
  list(x, s, prior) # Forced, so that the function does not keep its caller alive.
  function(nsamp) {
    draws <- native(rs_ebnm_draws(x, s, prior, check_count(nsamp), random_key()))
    if (is.null(names(x))) draws else `colnames<-`(draws, names(x))
  }
}
