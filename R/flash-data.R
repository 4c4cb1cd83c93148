#' Simulated eQTL z-scores in 44 tissues
#'
#' An eQTL's effect is a sum of parts: one common to all tissues, one for each block of related tissues (such as the
#' ten of the brain), and one for a single tissue. Most of the parts are zero. The errors are independent and
#' standard normal. The tissue names are only labels: no value comes from a real study.
#'
#' @format A list of
#'   * `strong`: the z-scores of the 1,000 tests with the largest size among 12,000, tests by tissues;
#'   * `random`: those of 3,000 other tests, three quarters of which are null;
#'   * `strong_effects`, `random_effects`: their true effects;
#'   * `colors`: a colour for each tissue, with a hue for each block.
#' @family flash
#' @examples
#' str(tissue_eqtls)
"tissue_eqtls"
