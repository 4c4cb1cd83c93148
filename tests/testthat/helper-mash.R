mash_equicorrelation <- function(size, rho) rho + (1 - rho) * diag(size)

# Null, independent, single-condition and equal effects in four conditions, with unequal errors.
mash_example <- function(tests = 200, V = diag(4), spread = 0.4) {
  withr::with_seed(1, {
    truth <- 3 * simple_sims(tests / 4, 4)$B
    Shat <- matrix(exp(stats::rnorm(length(truth), sd = spread)), tests)
    list(B = truth, Bhat = truth + Shat * (matrix(stats::rnorm(length(truth)), tests) %*% chol(V)), Shat = Shat)
  })
}

mash_example_prior <- function(size = 4) {
  Ulist <- list(identity = diag(size), equal = matrix(1, size, size), het = mash_equicorrelation(size, 0.5))
  list(pi = c(0.4, 0.1, 0, 0.1, 0.1, 0.2, 0.1), Ulist = Ulist, grid = c(1, 3), usepointmass = TRUE)
}

mash_fixed <- function(data, g = mash_example_prior(ncol(data$Bhat)), ...) {
  mash(data, g = g, fixg = TRUE, verbose = FALSE, ...)
}

# The textbook posterior mean of one complete row, for effects whose prior is scaled by `units`.
mash_plain_mean <- function(x, noise, g, units = rep(1, length(x))) {
  scaled <- unlist(lapply(g$grid^2, function(omega) lapply(g$Ulist, `*`, omega * tcrossprod(units))), recursive = FALSE)
  parts <- vapply(c(list(0 * noise), scaled), function(U) {
    solved <- solve(U + noise, x)
    c(exp(-sum(x * solved) / 2) / sqrt(det(U + noise)), U %*% solved)
  }, c(0, x))
  unname(drop(parts[-1, ] %*% (g$pi * parts[1, ])) / sum(g$pi * parts[1, ]))
}
