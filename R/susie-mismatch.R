# Reporting what the check of z-scores against their LD found.

# A fit is warned about if its z-scores' noise is this many times what it allows for. A large panel
# from the study's population stays below it.
susie_tolerated_inflation <- 2.5

# The warnings come first, because they may be the reason why there is no fit.
susie_checked_result <- function(raw, options, z, names, check_ld, allowed) {
  more <- list(z = stats::setNames(z, names))
  if (check_ld) {
    more$ld_suspects <- susie_suspects(raw$report, z, names)
    more$ld_inflation <- raw$report$inflation
    if (more$ld_inflation > max(1, susie_tolerated_inflation * allowed)) {
      susie_warn_inflated(more$ld_inflation, "Credible sets may be false; by default `susie_z()` allows for this.")
    }
    if (nrow(more$ld_suspects) > 0) susie_warn_suspects(more$ld_suspects)
  }
  if (is.character(raw$fit)) abort(raw$fit)
  susie_result(raw$fit, options, names, c(list(intercept = NA_real_), raw$fit$extra, more))
}

susie_suspects <- function(report, z, names) {
  index <- report$index
  new_table(list(index = index, variant = if (is.null(names)) as.character(index) else names[index],
                 kind = c("outlier", "flip")[report$flip + 1], z = unname(z[index]), expected = report$expected))
}

susie_warn_suspects <- function(suspects) {
  each <- sprintf("%s (%sz = %.2f, expected %.2f)", suspects$variant,
                  ifelse(suspects$kind == "flip", "allele flipped? ", ""), suspects$z, suspects$expected)
  warn(if (length(each) == 1) "A z-score contradicts" else "Some z-scores contradict",
       " the LD: ", first_few(each, 3), ". Credible sets may be false. Check the alleles and the LD panel; ",
       "the fit's `ld_suspects` has the list.", class = "traitwise_ld_mismatch")
}

susie_warn_inflated <- function(inflation, consequence) {
  warn("The noise in the z-scores is inflated: its variance is ", signif(inflation, 2), " times what the LD allows. ",
       "Likely causes are a small LD panel, one from another population, or variants measured in different people. ",
       consequence, class = "traitwise_ld_mismatch")
}
