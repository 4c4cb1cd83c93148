# Simulates `susie_example`. Run from the package's root.
source("inst/simulation/susie.R")
set.seed(14)
X <- susie_population(300)(600)
storage.mode(X) <- "integer"
colnames(X) <- paste0("snp", seq_len(ncol(X)))
causal <- c(60L, 150L, 240L)
y <- susie_simulate_trait(X, causal, 0.7, c(1, -0.6, 0.35))
susie_example <- list(X = X, y = y, z = susie_study_z(X, y), causal = causal)
save(susie_example, file = "data/susie_example.rda", compress = "xz")
