# Blocks of 100 variants whose neighbours have the correlation -0.8. `causal` is each variant's chance of an effect.
simulate_polygenic <- function(blocks = 20, causal = 0.03, n = 50000, seed = 1) {
  withr::local_seed(seed)
  size <- 100 * blocks
  block <- (-0.8)^abs(outer(1:100, 1:100, "-"))
  effect <- stats::rnorm(size, sd = 0.012) * (stats::runif(size) < causal)
  draw <- function() {
    r <- c(block %*% matrix(effect, 100) + crossprod(chol(block), matrix(stats::rnorm(size), 100)) / sqrt(n))
    data.frame(rsid = paste0("rs", seq_len(size)), chromosome = "1", base_pair_location = 1e5 * seq_len(size),
               effect_allele = "A", other_allele = "G", beta = r, standard_error = sqrt((1 - r^2) / (n - 1)), n = n)
  }
  list(train = draw(), test = draw(), ld = rep(list(block), blocks), effect = effect)
}
