# The numbers of summary statistics, from whichever of them a table gives.

# The columns after the variant's. `needs` is as in `as_sumstats()`; a `finished` table keeps its p-values.
sumstats_numbers <- function(found, rows, n, needs, finished, source) {
  number <- function(field) {
    if (!is.null(found$values[[field]])) as_numbers(found$values[[field]], found$names[field], source)
  }
  or_missing <- function(x) if (is.null(x)) rep(NA_real_, rows) else x
  beta <- number("beta")
  if (is.null(beta) && !is.null(found$values[["odds_ratio"]])) {
    beta <- suppressWarnings(log(number("odds_ratio")))
    beta[is.nan(beta)] <- NA
  }
  frequency <- within_unit(number("effect_allele_frequency"), "frequencies", source)
  if (needs == "weights") return(list(beta = beta, effect_allele_frequency = or_missing(frequency)))

  size <- or_missing(number("n"))
  if (!is.null(n)) size[is.na(size)] <- n
  se <- number("standard_error")
  z <- if (is.null(beta) || is.null(se)) number("z")
  p <- if (needs == "all" || is.null(se)) given_p_values(found, number, source)
  if (is.null(beta)) {
    se <- standard_error_of_z(z, size, frequency, source)
    beta <- z * se
  } else if (is.null(se)) {
    se <- standard_error_of_beta(beta, z, p, source)
  }
  if (needs == "all" && !finished) p <- complete_p_values(p, beta, se)
  c(list(beta = beta, standard_error = se),
    if (needs == "all") list(p_value = or_missing(p[["p"]])),
    list(effect_allele_frequency = or_missing(frequency), n = size),
    if (needs == "all") list(neg_log_10_p_value = or_missing(p[["strength"]])),
    if (!is.null(found$values[["info"]])) list(info = number("info")))
}

# The rows of `x` below `low` or above `high`.
rows_outside <- function(x, low, high) {
  if (suppressWarnings(min(x, na.rm = TRUE) >= low && max(x, na.rm = TRUE) <= high)) return(integer())
  which(x < low | x > high)
}

warn_outside_unit <- function(rows, what, source) {
  warn(source, " has ", what, " outside [0, 1] in ", counted(length(rows), "row"), ", first in row ", min(rows),
       ". They are now NA: check the column's units.")
}

within_unit <- function(x, what, source) {
  bad <- rows_outside(x, 0, 1)
  if (length(bad) == 0) return(x)
  warn_outside_unit(bad, what, source)
  replace(x, bad, NA)
}

# `p` and `strength` (-log10 p), each NULL if not given, and the rows where they were `invalid`.
given_p_values <- function(found, number, source) {
  p <- number("p_value")
  strength <- number("neg_log_10_p_value")
  invalid <- union(rows_outside(p, 0, 1), rows_outside(strength, 0, Inf))
  if (length(invalid)) {
    warn_outside_unit(invalid, "p-values", source)
    if (!is.null(p)) p[invalid] <- NA
    if (!is.null(strength)) strength[invalid] <- NA
  }
  if (is.null(strength) && !is.null(p)) strength <- -log10(p)
  written <- found$values[["p_value"]]
  if (is.character(written) || is.factor(written)) {
    # Below the range of a double, only the text has the size.
    tiny <- which(p < 1e-300)
    if (!is.null(found$values[["neg_log_10_p_value"]])) tiny <- tiny[!is.finite(strength[tiny])]
    if (length(tiny)) strength[tiny] <- native(rs_parse_numbers(as.character(written[tiny]), TRUE))$values
  }
  list(p = p, strength = strength, invalid = invalid)
}

# -log10 p, taken from p where it is not known.
filled_strength <- function(p) {
  strength <- p[["strength"]]
  if (is.null(p[["p"]]) || native(rs_first_non_finite(strength)) == 0) return(strength)
  gaps <- which(!is.finite(strength) & !is.na(p[["p"]]))
  replace(strength, gaps, -log10(p[["p"]][gaps]))
}

complete_p_values <- function(p, beta, se) {
  strength <- if (is.null(p[["strength"]])) rep(NA_real_, length(beta)) else filled_strength(p)
  if (native(rs_first_non_finite(strength)) > 0) {
    gaps <- which(!is.finite(strength) & is.finite(beta) & se > 0)
    if (length(p$invalid)) gaps <- setdiff(gaps, p$invalid)
    strength[gaps] <- -(stats::pnorm(-abs(beta[gaps] / se[gaps]), log.p = TRUE) + log(2)) / log(10)
  }
  values <- if (is.null(p[["p"]])) 10^-strength else p[["p"]]
  if (anyNA(values)) values[is.na(values)] <- 10^-strength[is.na(values)]
  list(p = values, strength = strength)
}

standard_error_of_beta <- function(beta, z, p, source) {
  if (is.null(z) && is.null(p[["strength"]])) {
    cannot_read(source, "it has effects but no standard error, z-score or p-value. ",
                "Name one, as in `columns = c(standard_error = \"NAME\")`.")
  }
  if (is.null(z)) z <- stats::qnorm(-filled_strength(p) * log(10) - log(2), log.p = TRUE)
  se <- abs(beta / z)
  # At p = 1, rounding leaves a z of about 1e-16 where it is 0.
  replace(se, !is.finite(se) | se == 0 | abs(z) < 1e-12, NA)
}

# For a trait of unit variance: per allele if there are frequencies, else per standard deviation.
standard_error_of_z <- function(z, size, frequency, source) {
  if (all(is.na(size))) {
    cannot_read(source, "it has z-scores but no sample size, which is needed to turn them into effects. Give `n`.")
  }
  variance <- if (is.null(frequency)) 1 else 2 * frequency * (1 - frequency)
  se <- suppressWarnings(1 / sqrt(variance * (size + z^2)))
  replace(se, !is.finite(se), NA)
}
