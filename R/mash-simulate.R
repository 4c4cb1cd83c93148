#' Simulated effects for trying mash
#'
#' * `simple_sims()`: `nsamp` tests each with no effect, independent effects, an effect in the first condition
#'   only, and equal effects.
#' * `simple_sims2()`: five conditions; `nsamp` tests with equal effects in the first two, and `nsamp` in
#'   the other three.
#' * `sim_contrast1()`: each test has one level in all conditions, so that no contrast has an effect.
#' * `sim_contrast2()`: the same, but the last tenth of tests depart from the last condition: independently,
#'   equally, or in the first condition only.
#'
#' Effects are standard normal. Use [set.seed()] to repeat a simulation.
#'
#' @param nsamp A whole number of tests: of each kind for `simple_sims()` and `simple_sims2()`, and in all
#'   for the others.
#' @param ncond A whole number of conditions.
#' @param err_sd A number: the standard deviation of the errors.
#' @return A list of three matrices of tests by conditions: the truth (`B`, or `C` for contrasts), its noisy
#'   estimate (`Bhat` or `Chat`), and the standard errors `Shat`.
#' @family mash
#' @examples
#' set.seed(1)
#' simple_sims(1, 3, err_sd = 0.1)
#' str(sim_contrast2(100))
#' @export
simple_sims <- function(nsamp = 100, ncond = 5, err_sd = 0.01) {
  mash_check_size(nsamp, ncond, 4)
  kinds <- mash_draw_effects(rep(nsamp, 3), ncond)
  mash_observe(rbind(0 * kinds$equal, kinds$independent, kinds$first, kinds$equal), err_sd, "B", "effect_")
}

#' @rdname simple_sims
#' @export
simple_sims2 <- function(nsamp = 100, err_sd = 0.01) {
  mash_check_size(nsamp, 5, 2)
  u <- stats::rnorm(nsamp)
  v <- stats::rnorm(nsamp)
  mash_observe(rbind(cbind(u, u, 0, 0, 0), cbind(0, 0, v, v, v)), err_sd, "B", "effect_")
}

#' @rdname simple_sims
#' @export
sim_contrast1 <- function(nsamp = 100, ncond = 5, err_sd = sqrt(0.5)) {
  mash_check_size(nsamp, ncond)
  mash_observe(matrix(stats::rnorm(nsamp, 10), nsamp, ncond), err_sd, "C", "sample_")
}

#' @rdname simple_sims
#' @export
sim_contrast2 <- function(nsamp = 1000, ncond = 5, err_sd = sqrt(0.5)) {
  mash_check_size(nsamp, check_count(ncond, 2))
  levels <- matrix(stats::rnorm(nsamp, 10), nsamp, ncond)
  changed <- ceiling(0.1 * nsamp)
  third <- changed %/% 3
  departures <- do.call(rbind, mash_draw_effects(c(third, third, changed - 2 * third), ncond - 1))
  mash_observe(levels + rbind(matrix(0, nsamp - changed, ncond), cbind(departures, 0)), err_sd, "C", "sample_")
}

# The result has `kinds` times `nsamp` rows. Making it takes about six matrices, and a name for each row.
mash_check_size <- function(nsamp, ncond, kinds = 1) {
  check_room(kinds * check_count(nsamp) * (6 * check_count(ncond) + 10), "`nsamp` and `ncond`")
}

mash_draw_effects <- function(counts, size) {
  list(independent = matrix(stats::rnorm(as.double(counts[1]) * size), counts[1], size),
       equal = matrix(stats::rnorm(counts[2]), counts[2], size),
       first = cbind(stats::rnorm(counts[3]), matrix(0, counts[3], size - 1)))
}

mash_observe <- function(truth, err_sd, name, row_prefix) {
  err_sd <- check_number(err_sd, 0)
  dimnames(truth) <- list(paste0(row_prefix, seq_len(nrow(truth))), paste0("condition_", seq_len(ncol(truth))))
  observed <- list(truth, truth + stats::rnorm(length(truth), sd = err_sd), array(err_sd, dim(truth), dimnames(truth)))
  stats::setNames(observed, c(name, paste0(name, "hat"), "Shat"))
}
