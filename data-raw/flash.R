# Simulates data/tissue_eqtls.rda. Run from the package's root.
set.seed(44)

sizes <- c(Brain = 10, Digestive = 8, Artery = 3, Heart = 2, Adipose = 3, Skin = 3, Gland = 5, Reproductive = 4,
           Immune = 3, Other = 3)
block <- factor(rep(names(sizes), sizes), names(sizes))
within <- sequence(sizes)
tissues <- paste0(block, "_", within)

# Effects in the brain are less like the rest, and a block's own effect is uneven across its tissues.
shared <- ifelse(block == "Brain", 0.6, 1) * runif(44, 0.85, 1.15)
blocks <- t(sapply(names(sizes)[1:9], function(name) (block == name) * runif(44, 0.7, 1)))
block_rates <- c(0.3, 0.15, rep(0.06, 7))
specific_rates <- ifelse(tissues %in% c("Reproductive_1", "Gland_1", "Immune_1"), 0.08, 0.008)

simulate <- function(n) {
  part <- function(rates, sd) {
    matrix(rbinom(n * length(rates), 1, rep(rates, each = n)) * rnorm(n * length(rates), 0, sd), n)
  }
  effects <- rbinom(n, 1, 0.28) *
    (part(0.6, 3) %*% shared + part(block_rates, 2.5) %*% blocks + part(specific_rates, 4))
  list(effects = effects, z = effects + rnorm(n * 44))
}
finish <- function(x, prefix) `dimnames<-`(round(x, 2), list(paste0(prefix, seq_len(nrow(x))), tissues))

scan <- simulate(12000)
top <- sort(order(-apply(abs(scan$z), 1, max))[1:1000])
random <- simulate(3000)
colors <- hcl(36 * as.integer(block), 75, 40 + 40 * within / sizes[block])

tissue_eqtls <- list(strong = finish(scan$z[top, ], "strong_"), random = finish(random$z, "random_"),
                     strong_effects = finish(scan$effects[top, ], "strong_"),
                     random_effects = finish(random$effects, "random_"), colors = setNames(colors, tissues))
save(tissue_eqtls, file = "data/tissue_eqtls.rda", compress = "xz")
