# The numbers of summary statistics, from whichever of them a table gives.

# The `columns` after the variant's, and how many rows were `unrounded`. A `finished` table keeps its numbers.
sumstats_numbers <- function(found, rows, request, finished, source) {
  number <- function(field) {
    if (!is.null(found$values[[field]])) as_numbers(found$values[[field]], found$names[field], source)
  }
  delayedAssign("unknown", rep(NA_real_, rows))
  # Users get all the columns, and data.table would change at once any two that are one vector.
  or_missing <- function(x) x %||% if (request$needs == "all") rep(NA_real_, rows) else unknown
  written <- number("beta") %||% number("odds_ratio")
  beta <- if (!is.null(found$values[["beta"]])) written else if (!is.null(written)) log_ratios(written)
  frequency <- within_unit(number("effect_allele_frequency"), "frequencies", source)
  if (request$needs == "weights") {
    columns <- list(beta = beta, effect_allele_frequency = or_missing(frequency))
    return(list(columns = without_failed(columns, found$failed), unrounded = 0))
  }
  sizes <- sample_sizes(number, unknown, request$n, finished)
  se <- number("standard_error")
  delayedAssign("p", given_p_values(found, number, source))
  restored <- NULL
  if (is.null(beta)) {
    se <- standard_error_of_z(number("z"), sizes$n, frequency, source)
    beta <- number("z") * se
  } else if (is.null(se)) {
    z <- number("z")
    if (is.null(z)) p$strength <- filled_strength(p)
    se <- standard_error_of_beta(beta, z, p[["strength"]], found$displaced, source)
  } else if (request$unround && !finished && any(p_fields %in% names(found$values))) {
    restored <- unrounded_effects(beta, se, written, p)
    if (length(restored$rows) > 0) {
      beta[restored$rows] <- restored$beta
      se[restored$rows] <- restored$se
    }
  }
  p_columns <- if (request$needs == "all") lapply(p_value_columns(p, beta, se, finished, request), or_missing)
  columns <- c(list(beta = beta, standard_error = se, effect_allele_frequency = or_missing(frequency)), sizes,
               p_columns,
               if (!is.null(found$values[["info"]])) list(info = number("info")))
  list(columns = without_failed(columns, found$failed), unrounded = length(restored$rows))
}

# What a failed test leaves in its row is no estimate. The row stays, so that `harmonize()` can give the reason.
without_failed <- function(columns, failed) {
  if (length(failed) == 0) return(columns)
  results <- intersect(c("beta", "standard_error", p_fields), names(columns))
  columns[results] <- lapply(columns[results], replace, failed, NA)
  c(columns, list(failed_test = replace(logical(length(columns$beta)), failed, TRUE)))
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
  written <- found$values[["p_value"]]
  if (is.character(written) || is.factor(written)) {
    strength <- strength %||% native(rs_strengths(p))
    # Below the range of a double, only the text has the size.
    tiny <- which(p < 1e-300)
    if (!is.null(found$values[["neg_log_10_p_value"]])) tiny <- tiny[!is.finite(strength[tiny])]
    if (length(tiny)) strength[tiny] <- native(rs_parse_numbers(as.character(written[tiny]), TRUE))$values
  }
  list(p = p, strength = strength, invalid = invalid)
}

# -log10 p, taken from p where it is not known. NULL without either.
filled_strength <- function(p) {
  strength <- p[["strength"]]
  if (is.null(strength)) return(if (!is.null(p[["p"]])) native(rs_strengths(p[["p"]])))
  if (is.null(p[["p"]]) || native(rs_first_non_finite(strength)) == 0) return(strength)
  gaps <- which(!is.finite(strength) & !is.na(p[["p"]]))
  replace(strength, gaps, -log10(p[["p"]][gaps]))
}

# A `finished` table's columns are NULL if it lacks them.
p_value_columns <- function(p, beta, se, finished, request) {
  if (!finished) {
    if (isTRUE(request$logs_later) && are_plain_p_values(p)) return(list(p_value = p[["p"]]))
    p <- complete_p_values(p, beta, se)
  }
  list(p_value = p[["p"]], neg_log_10_p_value = p[["strength"]])
}

# Whether the p-values are all that is given, and each has a logarithm.
are_plain_p_values <- function(p) is.null(p[["strength"]]) && !is.null(p[["p"]]) && isTRUE(min(p[["p"]]) > 0)

complete_p_values <- function(p, beta, se) {
  strength <- filled_strength(p) %||% rep(NA_real_, length(beta))
  if (native(rs_first_non_finite(strength)) > 0) {
    gaps <- which(!is.finite(strength) & is.finite(beta) & se > 0)
    if (length(p$invalid)) gaps <- setdiff(gaps, p$invalid)
    strength[gaps] <- strength_of_z(beta[gaps] / se[gaps])
  }
  values <- if (is.null(p[["p"]])) 10^-strength else p[["p"]]
  if (anyNA(values)) values[is.na(values)] <- 10^-strength[is.na(values)]
  list(p = values, strength = strength)
}

z_of_strength <- function(strength) -stats::qnorm(-strength * log(10) - log(2), log.p = TRUE)

# An error in z below this changes no conclusion.
harmless_z_error <- 0.05
# Made-up numbers have two decimals too, so those count as rounded only if this many rows do, and this share fits.
least_coarse_rows <- 20
least_fitting_share <- 0.95

# The `rows` where beta / se disagrees with the p-value and rounding can explain that, with a `beta` and `se` that agree
# and still round to what was `written` (beta, or its odds ratio). `p` is evaluated only if a row is coarse enough.
unrounded_effects <- function(beta, se, written, p) {
  coarse <- native(rs_coarse_rows(beta, se, written, harmless_z_error))
  rows <- coarse$rows
  if (length(rows) == 0) return(NULL)
  size <- abs(beta[rows])
  error <- se[rows]
  z <- z_of_strength(filled_strength(lapply(p[c("p", "strength")], `[`, rows)))
  slack <- if (!is.null(p[["p"]])) z_rounding_of_p(p[["p"]][rows]) else 0
  per_unit <- ifelse(written[rows] == beta[rows], 1, 1 / written[rows])
  range_of_z <- function(unit) {
    list(low = (size - per_unit * unit / 2) / (error + unit / 2),
         high = (size + per_unit * unit / 2) / pmax(error - unit / 2, 0))
  }
  fits <- function(range) is.finite(z) & z > 0 & z + slack >= range$low & z - slack <= range$high
  unit <- coarse$units
  has_two_decimals <- sum(unit > 0.001) >= max(least_coarse_rows, least_fitting_share * length(rows)) &&
    mean(fits(range_of_z(unit))) >= least_fitting_share
  if (!has_two_decimals) unit[error > 0] <- pmin(unit[error > 0], 0.001)
  range <- range_of_z(unit)
  spoilt <- fits(range) & abs(size / error - z) > harmless_z_error + slack
  z <- pmin(pmax(z, range$low), range$high)
  # Beta moves only where the standard error cannot do it alone.
  restored <- pmin(pmax(size / z, error - unit / 2), error + unit / 2)
  size <- ifelse(restored == size / z, size, z * restored)
  list(rows = rows[spoilt], beta = (sign(beta[rows]) * size)[spoilt], se = restored[spoilt])
}

# How far z may be off for a p-value of one or two significant digits.
z_rounding_of_p <- function(p) {
  has_digits <- function(digits) abs(signif(p, digits) / p - 1) < 1e-9
  half <- 10^floor(log10(p)) * (0.45 * has_digits(1) + 0.05 * has_digits(2))
  slack <- stats::qnorm(p / 2) - stats::qnorm((p - half) / 2)
  replace(slack, !is.finite(slack), 0)
}

standard_error_of_beta <- function(beta, z, strength, displaced, source) {
  if (is.null(z) && is.null(strength)) {
    cannot_read(source, "it has effects but no standard error, z-score or p-value",
                if (length(displaced)) paste0(" (", toString(quoted(displaced)), " went with the column replaced)"),
                ". Name one, as in `columns = c(standard_error = \"NAME\")`.")
  }
  if (is.null(z)) z <- z_of_strength(strength)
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

# -log10 of the two-sided p-value, which does not underflow.
strength_of_z <- function(z) -(stats::pnorm(-abs(z), log.p = TRUE) + log(2)) / log(10)
