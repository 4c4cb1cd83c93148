# From the observed scale of a study of cases and controls to the liability scale (Lee et al. 2011, 2012).

# The factor for a heritability. With `r2`, for that share of variance explained in the sample itself, where the excess
# of cases has also widened the score's variance.
liability_factor <- function(prevalence, case_share, r2 = 0) {
  threshold <- stats::qnorm(prevalence, lower.tail = FALSE)
  density <- stats::dnorm(threshold)
  factor <- (prevalence * (1 - prevalence) / density)^2 / (case_share * (1 - case_share))
  shift <- density / prevalence * (case_share - prevalence) / (1 - prevalence)
  factor / (1 + r2 * factor * shift * (shift - threshold))
}

# The factor for each of a list of `studies`, or NA for one that stays on the observed scale.
liability_factors <- function(studies, prevalence, case_share) {
  if (is.null(prevalence)) return(rep(NA_real_, length(studies)))
  prevalence <- check_proportions(prevalence, names(studies) %||% "")
  case_share <- check_proportions(case_share, names(studies) %||% "")
  for (i in which(!is.na(prevalence) & is.na(case_share))) {
    case_share[i] <- with_input_name(if (length(studies) > 1) names(studies)[i], implied_case_share(studies[[i]]))
  }
  liability_factor(prevalence, case_share)
}

# Covariates and imputation make standard errors up to about this much larger in variance than the counts imply.
case_share_tolerance <- 1.25

# The share of cases (or of controls, if those are fewer) among the `n` people, as the standard errors show it. It is a
# half if `n` is the effective size, or if they show nothing. `study` has `standard_error`, `n` and `frequency`.
implied_case_share <- function(study) {
  frequency <- study$frequency
  rows <- which(frequency > 0.05 & frequency < 0.95)
  rows <- rows[seq(1, length(rows), length.out = min(length(rows), 5000))]
  spread <- stats::median(2 * frequency[rows] * (1 - frequency[rows]) * study$n[rows] * study$standard_error[rows]^2,
                          na.rm = TRUE)
  # That is the outcome's variance for a linear model, its inverse for a logistic one, and 1 for effects made from z.
  variance <- min(spread, 1 / spread)
  if (is.na(variance) || variance * case_share_tolerance > 0.25) return(0.5)
  share <- 0.5 - sqrt(0.25 - variance)
  inform("By the standard errors, `n` is a total of which ", signif(100 * share, 2), "% are cases, so that share is ",
         "used for the liability scale. `case_share` overrides it.")
  share
}

# A proportion for each of `studies`, or NA: from one for each in order, or from some that are named.
check_proportions <- function(x, studies, arg = deparse(substitute(x))) {
  shares <- rep(NA_real_, length(studies))
  if (is.null(x)) return(shares)
  if (!is.atomic(x) || !(is.numeric(x) || all(is.na(x)))) abort("`", arg, "` must be numbers, not ", describe(x), ".")
  check_numbers(as.double(x[!is.na(x)]), min = 0, max = 1, open = TRUE, arg = arg)
  if (is.null(names(x)) || length(studies) == 1) return(as.double(check_length(x, length(studies), "study", arg)))
  replace(shares, match_names(names(x), studies, "name", arg), x)
}
