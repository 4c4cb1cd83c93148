#' Judge a score in people with measured outcomes
#'
#' How well a score predicts an outcome, beyond covariates such as age, sex and principal components. The people must
#' not have been in the study that gave the score. With only their summary statistics, use [prs_r2()].
#'
#' | Measure | Meaning | Interval |
#' |---|---|---|
#' | `r2` | The gain in R-squared when the score joins the covariates in a linear model | Delta method, on its root |
#' | `r2_liability` | `r2` on the liability scale (Lee et al. 2012) | That of `r2` |
#' | `auc` | The chance that a case outscores a control, once the covariates are regressed out of the score | DeLong |
#' | `odds_ratio` | Per standard deviation of the score, in a logistic model with the covariates | Wald |
#'
#' The last three are for an outcome of 0 and 1. People with a missing value are left out, with a message.
#'
#' @param score Numeric vector with an element for each person, as from `predict()` or [polygenic_score()].
#' @param outcome Numeric or logical vector, in the same order. Cases and controls are 1 and 0, `TRUE` and `FALSE`, the
#'   second and first level of a factor, or PLINK's 2 and 1. PLINK's -9 is missing, unless another value lies
#'   within 1 of it.
#' @param covariates `NULL`, or a matrix, data frame or vector with a row for each person. Factors and text are
#'   categories.
#' @param prevalence `NULL`, or a number between 0 and 1: the disease's share of the population. By default it is the
#'   share of cases here, which is right for a cohort but not for a study that sought cases out.
#' @param level Number between 0 and 1: the intervals' coverage.
#' @param quantiles Whole number from 2 to 1,000: the groups, by adjusted score, that `plot()` shows.
#' @param x,object A result of `evaluate_score()`.
#' @param row.names,optional,... Not used.
#' @return A list of class `"score_evaluation"`: each measure as a number; `intervals`, a data frame of `measure`,
#'   `estimate`, `lower` and `upper`, which `as.data.frame()` also gives; `correlation`, the signed root of `r2`;
#'   `r2_covariates`; the numbers of `people` and of `cases`; `prevalence`; `level`; and `quantiles`, a data frame of
#'   each `quantile`'s `people` and `mean` outcome, from `lower` to `upper`. A quantitative outcome is adjusted for the
#'   covariates there. `summary()` gives a list of the two tables, and `plot()` a ggplot of the second.
#' @references Lee SH, Goddard ME, Wray NR, Visscher PM (2012). A better coefficient of determination for genetic
#'   profile analysis. *Genetic Epidemiology* 36, 214-224.
#' @family viprs
#' @export
#' @examples
#' panel <- read_plink(system.file("extdata", "panel.bed", package = "traitwise"))
#' height <- read_sumstats(system.file("extdata", "height.regenie.gz", package = "traitwise"))
#' scores <- predict(viprs(height, ld_matrix(panel, window_kb = 1000)), panel)
#' judged <- evaluate_score(scores, panel$samples$phenotype, panel$samples["sex"])
#' judged
#' plot(judged)
evaluate_score <- function(score, outcome, covariates = NULL, prevalence = NULL, level = 0.95, quantiles = 10) {
  level <- check_number(level, 0, 1, open = TRUE)
  quantiles <- check_count(quantiles, min = 2, max = 1000)
  people <- evaluation_people(score, outcome, covariates)
  raw <- native(rs_evaluate_score(people$score, people$outcome, people$covariates, quantiles))
  is_binary <- !is.null(raw$auc)
  if (!is.null(prevalence)) {
    prevalence <- check_number(prevalence, 0, 1, open = TRUE)
    if (!is_binary) abort("`prevalence` needs an `outcome` of cases and controls, coded 1 and 0.")
  }
  z <- stats::qnorm((1 + level) / 2)
  interval <- function(estimate) estimate[1] + c(0, -z, z) * estimate[2]
  root <- pmin(interval(c(abs(raw$correlation[1]), raw$correlation[2])), 1)
  if (root[2] > 0 && raw$correlation[1] < 0) {
    warn("A higher `score` goes with a lower `outcome`. Check which allele the weights count, and how cases are coded.")
  }
  measures <- list(r2 = pmax(root, 0)^2)
  margin <- z * raw$se
  bounds <- list(lower = raw$mean - margin, upper = raw$mean + margin)
  if (is_binary) {
    share <- mean(people$outcome)
    prevalence <- prevalence %||% share
    measures$r2_liability <- measures$r2 * liability_factor(prevalence, share, measures$r2)
    measures$auc <- pmin(pmax(interval(raw$auc), 0), 1)
    if (is.null(raw$log_odds_ratio)) warn("The score separates the cases from the controls, so it has no odds ratio.")
    measures$odds_ratio <- exp(interval(raw$log_odds_ratio %||% c(NA_real_, NA)))
    bounds <- wilson_interval(raw$mean, raw$people, z)
  }
  column <- function(i) vapply(measures, `[`, 0, i, USE.NAMES = FALSE)
  structure(c(lapply(measures, `[`, 1), list(
    intervals = new_table(list(measure = names(measures), estimate = column(1), lower = column(2), upper = column(3))),
    correlation = raw$correlation[1], r2_covariates = max(raw$baseline, 0), people = length(people$score),
    cases = if (is_binary) as.integer(sum(people$outcome)), prevalence = prevalence, level = level,
    quantiles = new_table(c(list(quantile = seq_along(raw$mean)), raw[c("people", "mean")], bounds))
  )), class = c("traitwise_score_evaluation", "score_evaluation"))
}

# Unlike the mean and its error, this has a width where a group has no case.
wilson_interval <- function(share, count, z) {
  centre <- share + z^2 / (2 * count)
  margin <- z * sqrt(share * (1 - share) / count + (z / (2 * count))^2)
  lapply(list(lower = centre - margin, upper = centre + margin), `/`, 1 + z^2 / count)
}

# The `score`, `outcome` and `covariates` of the people who have all three, as finite doubles.
evaluation_people <- function(score, outcome, covariates) {
  if (is.factor(outcome) && nlevels(outcome) == 2) outcome <- outcome == levels(outcome)[2]
  as_column <- function(x, arg) {
    if (is.data.frame(x) && length(x) == 1) x <- x[[1]]
    if (!(is.numeric(x) || is.logical(x)) || NCOL(x) != 1) {
      abort("`", arg, "` must be a numeric vector with an element for each person, not ", describe(x), ".")
    }
    drop(x)
  }
  score <- as_column(score, "score")
  outcome <- check_length(as_column(outcome, "outcome"), length(score), "element of `score`", "outcome")
  check_same_order(names(outcome), names(score), "The names of `outcome`", "`score`")
  # A panel's phenotypes are as in its .fam file, where -9 marks a missing one.
  near_code <- which(abs(outcome + 9) <= 1)
  if (all(outcome[near_code] == -9)) outcome[near_code] <- NA
  design <- evaluation_design(covariates, score)
  complete <- stats::complete.cases(score, outcome, if (ncol(design) > 0) design)
  if (!all(complete)) {
    inform("Left out ", count_text(sum(!complete)), " of ", count_text(length(score)), " people, for a missing value.")
    design <- design[complete, , drop = FALSE]
  }
  if (sum(complete) < ncol(design) + 4) {
    abort("There are ", sum(complete), " people with every value, too few for ", counted(ncol(design), "covariate"),
          ".")
  }
  outcome <- check_finite(as.double(outcome[complete]), arg = "`outcome`")
  if (all(outcome == 1 | outcome == 2)) outcome <- outcome - 1
  list(score = check_finite(as.double(score[complete]), arg = "`score`"), outcome = outcome,
       covariates = check_finite(design, arg = "`covariates`"))
}

# More categories than this are identifiers, and would fill the memory.
evaluation_most_categories <- 1000

# A double matrix with a column for each number, and for each category but the first.
evaluation_design <- function(covariates, score) {
  if (is.null(covariates)) return(matrix(0, length(score), 0))
  if (!(is.atomic(covariates) || is.data.frame(covariates)) || NROW(covariates) != length(score)) {
    abort("`covariates` must be a matrix or data frame with a row for each of the ", length(score), " people, not ",
          describe(covariates), if (is.data.frame(covariates)) paste(" with", nrow(covariates)), ".")
  }
  if (!is.data.frame(covariates) || is.character(attr(covariates, "row.names"))) {
    check_same_order(rownames(covariates), names(score), "The row names of `covariates`", "`score`")
  }
  if (is.matrix(covariates) && is.double(covariates)) return(covariates)
  table <- as.data.frame(covariates)
  columns <- Map(table, names(table), f = function(x, name) {
    if (!is.character(x) && !is.factor(x)) return(unclass(x) + 0)
    x <- factor(x)
    if (nlevels(x) > min(evaluation_most_categories, length(x) / 2)) {
      abort("The covariate ", quoted(name), " has ", nlevels(x), " categories. Drop it if it names the people, or ",
            "convert it to numbers.")
    }
    check_room(2 * length(x) * nlevels(x), "`covariates`")
    outer(as.integer(x), seq_len(max(1, nlevels(x) - 1)) + 1L, "==") + 0
  })
  do.call(cbind, c(list(matrix(0, length(score), 0)), unname(columns)))
}
