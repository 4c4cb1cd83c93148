# The time and the added memory of mvsusie_rss() for 50 traits and 100 patterns, which vignette("joint") gives.
#   Rscript scripts/large-joint.R VARIANTS [unequal | missing]
# With "unequal", each variant has its own sample size in each trait. With "missing", a tenth of the z-scores are NA.
# Memory is read from Linux's /proc.
library(traitwise)
set.seed(1)
variants <- as.integer(commandArgs(TRUE)[1])
traits <- 50
decay <- -0.95
R <- stats::toeplitz(decay^(seq_len(variants) - 1))
errors <- 0.3 + 0.7 * diag(traits)
noise <- matrix(rnorm(variants * traits), variants) %*% chol(errors)
noise[-1, ] <- noise[-1, ] * sqrt(1 - decay^2)
causal <- round(variants * c(0.2, 0.5, 0.8))
effects <- rbind(rnorm(traits, 4), c(rnorm(5, 6), numeric(45)), c(9, numeric(49)))
Z <- R[, causal] %*% effects + matrix(stats::filter(noise, decay, "recursive"), variants)
N <- if ("unequal" %in% commandArgs(TRUE)) matrix(runif(length(Z), 9.9e4, 1e5), variants) else 1e5
if ("missing" %in% commandArgs(TRUE)) Z[runif(length(Z)) < 0.1] <- NA
learned <- replicate(45, tcrossprod(matrix(rnorm(traits * 5), traits)) / 5 + 0.05 * diag(traits), simplify = FALSE)
prior <- list(matrices = c(create_mixture_prior(R = traits)$matrices, learned))

status <- "/proc/self/status"
megabytes <- function(field) as.numeric(gsub("\\D", "", grep(field, readLines(status), value = TRUE))) / 1024
invisible(gc())
writeLines("5", "/proc/self/clear_refs")
before <- megabytes("VmRSS")
time <- system.time(fit <- mvsusie_rss(Z, R, N, prior_variance = prior, residual_variance = errors))
cat(sprintf("%d variants: %.2f s (%.2f s of CPU), %.0f MB added, %d of 3 found in %d sets\n", variants, time[[3]],
            time[[1]] + time[[2]], megabytes("VmHWM") - before, sum(causal %in% unlist(fit$sets$cs)),
            length(fit$sets$cs)))
