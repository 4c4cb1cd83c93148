#' How fine-mapping allows for the LD that you have
#'
#' Few studies come with their own LD, one sample size and clean alleles. [susie_rss()], [susie_z()] and the scans
#' share one model of what that does to z-scores. If the z-scores agree with their LD, the fit is the classic one.
#' `R_mismatch = "none"` gives the classic fit in any case.
#'
#' @section The model:
#' Let \eqn{y} be the z-scores, adjusted for the variance that each explains and scaled to the largest sample size, and
#' \eqn{b} the joint effects in those units. The classic model is \eqn{y \sim N(Rb, R)}{y ~ N(Rb, R)}. Ours has the
#' covariance \deqn{R + c (R + \eta I) + D + \tau R^2.}{R + c (R + eta I) + D + tau R^2.}
#'
#' * **A finite or drifted panel** adds \eqn{c = \kappa \sum b^2}{c = kappa sum(b^2)}, because subtracting an effect
#'   through the wrong LD leaves noise in proportion to its size. \eqn{\kappa}{kappa} is about one over the panel's
#'   size, plus drift, and \eqn{\eta = 0.04}{eta = 0.04} stands for haplotypes that the panel lacks. One effect alone
#'   needs no LD, so each is fitted with the noise of the others only, and a lone signal keeps its classic set. The
#'   errors of a poor panel have heavy tails, so a further effect needs more evidence, and may not sit on a variant that
#'   the earlier effects' variants all but determine.
#' * **In a wide window**, a small panel's correlations between distant variants are mostly chance. If the z-scores far
#'   from the strongest signal clearly follow only a share of them, only that share of any effect is subtracted there,
#'   and distant signals are spared its noise. Distance is that in the variants' order, so give them by position: this
#'   is the one step that another order turns off. [mvsusie_rss()] and [susie_ancestries()] do not take it.
#' * **Unequal sample sizes** add \eqn{D}, whose diagonal is \eqn{\max(n) / n_j - 1}{max(n) / n_j - 1}. Whether two
#'   variants lack the same people, as when whole cohorts did not impute them, is estimated. A missing z-score has an
#'   infinite \eqn{D_j}, so it is imputed.
#' * **Swapped alleles and outliers.** Each variant that the others fail to predict is judged by its 32 closest
#'   neighbours, which follow a real effect and contradict a faulty value. A swap is turned back. An outlier is set
#'   aside as if it were missing.
#' * **A polygenic background**, a tiny effect of variance \eqn{\tau}{tau} at every variant, adds
#'   \eqn{\tau R^2}{tau R^2} (SuSiE-inf). Its prior favours the sizes that polygenic traits have, so a small study does
#'   not get one.
#'
#' @section Estimation:
#' Forward selection picks up to 20 *leads*, and 100 *anchors* are drawn around them. Their z-scores give the likelihood
#' of \eqn{c} and \eqn{\tau}{tau}, with the leads' effects integrated out. Noise reaches every whitened residual and an
#' effect only one, so neither can imitate the other. Each stays at 0 unless it clearly fits better; an [ld] object's
#' panel size is a floor for \eqn{\kappa}{kappa}. \eqn{D} and \eqn{\tau}{tau} are then allowed for by generalised least
#' squares, among the anchors and at most 1,500 variants near the leads. `R` is never copied or factorised whole.
#' If a panel's noise leaves a genome-wide significant locus without any set, its strongest signal is fitted alone.
#'
#' @section How often the sets hold:
#' The noise is only estimated, so a fit that allows for any keeps a margin: a 95% set takes variants up to 97% if it
#' stays pure, and never splits variants that tie. Such a fit has `set_rule = "margin"`, which [susie_get_cs()] follows.
#'
#' `vignette("susie")` measures coverage and power under each kind of noise. The price of coverage is power: beside a
#' signal with z = 40, a panel of 500 hides a second one nearby below about z = 9. A background on top of a small panel
#' is the hardest case, since each can pass for the other.
#'
#' @references Zou, Carbonetto, Wang and Stephens (2022). Fine-mapping from summary data with the "Sum of Single
#'   Effects" model. *PLoS Genetics* 18, e1010299.
#'
#'   Cui et al. (2024). Improving fine-mapping by modeling infinitesimal effects. *Nature Genetics* 56, 162.
#' @family SuSiE
#' @name susie-noise
NULL

# `panel` is the size of the LD's panel (or NA), and `people` the study's (or NULL).
susie_treatment <- function(R_mismatch, R_finite, unmappable_effects, check_ld, panel, people) {
  mismatch <- check_choice(R_mismatch, c("auto", "eb", "none")) != "none"
  background <- susie_background(unmappable_effects, c("auto", "none", "inf"))
  check_ld <- check_flag(check_ld)
  least <- if (is.null(R_finite)) {
    # A panel as large as the study may well be the study.
    if (mismatch && !is.na(panel)) max(0, 1 / panel - 1 / (people %||% Inf)) else 0
  } else if (isFALSE(R_finite)) {
    0
  } else if (isTRUE(R_finite)) {
    if (is.na(panel)) abort("`R_finite = TRUE` needs `X`, or an `ld` object that knows its panel. Give a number.")
    1 / panel
  } else {
    1 / check_number(R_finite, min = 2, finite = FALSE)
  }
  allow <- mismatch || least > 0 || background == "inf"
  list(allow = allow, report = check_ld, suspects = mismatch && check_ld, panel = mismatch, least_panel = least,
       background = if (mismatch || background == "inf") background else "none")
}

# The fields that describe the `noise` of z-scores, and its `suspects`. It speaks first, because the noise may be the
# reason why there is no fit.
susie_noise_fields <- function(noise, treatment, suspects) {
  if (!treatment$allow && !treatment$report) return(NULL)
  if (noise$ran_away) inform("Some z-scores differ where their LD says that they cannot. Effects were kept apart.")
  if (noise$strongest_only) inform("Amid this noise, only the strongest signal could be mapped.")
  fields <- list(ld_inflation = noise$inflation, ld_allowed_for = treatment$allow)
  if (treatment$report) {
    fields$ld_suspects <- suspects
    if (nrow(suspects) > 0) susie_warn_suspects(suspects, treatment$allow)
  }
  if (!treatment$allow && max(noise$inflation) > susie_tolerated_inflation) {
    warn("The noise in the z-scores is inflated: its variance is ", signif(max(noise$inflation), 2), " times what the ",
         "LD allows, so credible sets may be false. The default `R_mismatch` allows for this.",
         class = "traitwise_ld_mismatch")
  }
  fields
}

# The table of the faulty z-scores among `z`, which are called `names`.
susie_suspects <- function(noise, treatment, z, names) {
  action <- if (treatment$allow) c("set aside", "turned back") else c("none", "none")
  new_table(list(index = noise$index, variant = if (is.null(names)) as.character(noise$index) else names[noise$index],
                 kind = c("outlier", "flip")[noise$flip + 1], z = unname(z[noise$index]), expected = noise$expected,
                 action = action[noise$flip + 1]))
}

# The classic fit is warned about beyond this. A large panel from the study's population stays below it.
susie_tolerated_inflation <- 2.5

susie_warn_suspects <- function(suspects, mended) {
  where <- if (is.null(suspects[["study"]])) suspects$variant else paste(suspects$variant, "in", suspects$study)
  each <- sprintf("%s (%sz = %.2f, expected %.2f)", where,
                  ifelse(suspects$kind == "flip", "allele flipped? ", ""), suspects$z, suspects$expected)
  done <- table(suspects$action)
  warn(if (length(each) == 1) "A z-score contradicts" else "Some z-scores contradict", " the LD: ", first_few(each, 3),
       ". ", if (mended) paste0("In the fit: ", toString(paste(done, names(done))), ".") else
         "Credible sets may be false.", " Check the alleles; the fit's `ld_suspects` has the list.",
       class = "traitwise_ld_mismatch")
}

# A sentence for each kind of noise that a fit has, but for `suspects` if those have been warned about.
susie_noise_lines <- function(fit, suspects = TRUE) {
  inflated <- which(fit$ld_inflation >= 1.05)
  # A joint fit has a value for each study.
  where <- function(studies) if (!is.null(names(studies))) paste(" in", first_few(names(studies), 3))
  times <- if (length(inflated) > 0) paste0(if (length(inflated) > 1) "up to ", signif(max(fit$ld_inflation), 2),
                                            " times")
  background <- which(c(fit[["background"]], fit[["tau2"]] > 0))
  c(character(),
    if (length(inflated) > 0 && isTRUE(fit$ld_allowed_for)) {
      paste0("Allowed for noise of ", times, " what the LD implies", where(inflated), ".")
    } else if (length(inflated) > 0) {
      paste0("Noise is ", times, " what the LD allows", where(inflated), ".")
    },
    if (length(background) > 0) paste0("Allowed for a polygenic background", where(background), "."),
    if (suspects && NROW(fit$ld_suspects) > 0) {
      paste0("At odds with the LD: ", first_few(unique(fit$ld_suspects$variant)), ".")
    })
}

susie_say_noise <- function(fit, treatment) {
  said <- if (treatment$allow) susie_noise_lines(fit, suspects = FALSE)
  if (length(said) > 0) inform(paste(said, collapse = " "))
}
