# The sample sizes of summary statistics.

# `n`, and those of `n_cases`, `n_controls` and `n_effective` that are known. `number(field)` gives a table's column or
# NULL, `unknown` is a column of NA, and `otherwise` is the size of rows that have none.
sample_sizes <- function(number, unknown, otherwise, finished) {
  given <- function(field) if (!is.null(values <- number(field)) && (finished || !is_all_missing(values))) values
  cases <- given("n_cases")
  controls <- given("n_controls")
  effective <- given("n_effective")
  n <- number("n")
  if (!is.null(n) && !finished) {
    rest <- function(group) if (!is.null(group)) replace(n - group, which(group > n), NA)
    controls <- filled_from(controls, rest(cases))
    cases <- filled_from(cases, rest(controls))
  }
  has_groups <- !is.null(cases) && !is.null(controls)
  if (has_groups && !is.null(effective) && !finished) {
    share <- stats::median(effective / balanced_size(cases, controls), na.rm = TRUE)
    if (isTRUE(share <= halved_share)) effective <- 2 * effective
  }
  if (has_groups && !finished) n <- filled_from(n, cases + controls)
  # `c()` copies, so that no two columns are one vector.
  n <- n %||% (if (is.null(otherwise)) c(effective)) %||% unknown
  if (!is.null(otherwise)) n[is.na(n)] <- otherwise
  Filter(Negate(is.null), list(n = n, n_cases = cases, n_controls = controls, n_effective = effective))
}

# Ricopili's `Neff`, and the PGC files that copy it, are half the effective size. Summed over cohorts, that is at most
# half of what the totals give, and the whole is seldom so little.
halved_share <- 0.501

# The size of the study with as many cases as controls that has the same power.
balanced_size <- function(cases, controls) 4 / (1 / cases + 1 / controls)

# Each row's size for a method that takes log odds ratios as a quantitative trait's effects: the table's own effective
# size, or else that of its cases and controls, or else `n`. It is never above `n`, which the user may have chosen.
effective_size <- function(sumstats) {
  column <- function(name) .subset2(sumstats, name)
  n <- column("n")
  has_groups <- is.numeric(column("n_cases")) && is.numeric(column("n_controls"))
  balanced <- if (has_groups) balanced_size(column("n_cases"), column("n_controls"))
  effective <- filled_from(column("n_effective"), replace(balanced, which(balanced == 0), NA))
  if (is.null(effective) || is.null(n)) effective %||% n else pmin(effective, n, na.rm = TRUE)
}
