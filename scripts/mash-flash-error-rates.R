# Measures the error rates in the help pages of mash(), estimate_null_correlation_simple() and flash_workflow().
# Run it with traitwise installed; it takes half a minute. An argument sets the seed.
library(traitwise)
set.seed(as.integer(c(commandArgs(TRUE), 1)[1]))

equal <- function(size, correlation) correlation + (1 - correlation) * diag(size)
decaying <- function(size, correlation) correlation^abs(outer(seq_len(size), seq_len(size), "-"))
observe <- function(effects, V) effects + matrix(rnorm(length(effects)), nrow(effects)) %*% chol(V)
row <- function(...) cat("|", paste(c(...), collapse = " | "), "|\n")
percent <- function(share) sprintf("%.2f%%", 100 * share)

# A share of the tests have one kind of effect: in all conditions, in the first third, or in one.
one_kind <- function(tests, size, share = 0.3) {
  kind <- sample(0:3, tests, TRUE, c(1 - share, share * c(0.4, 0.35, 0.25)))
  third <- c(seq(1, 0.6, length.out = size %/% 3), rep(0, size - size %/% 3))
  patterns <- outer(kind == 1, rep(1, size)) + outer(kind == 2, third) +
    (kind == 3) * diag(size)[sample(size, tests, TRUE), ]
  patterns * rnorm(tests, 0, ifelse(kind == 3, 5, 3))
}

# Sums of effects in all tissues, in blocks of them and in single ones: those of `tissue_eqtls`, with random signs.
sums <- function(tests, size) {
  effects <- traitwise::tissue_eqtls$random_effects
  unname(effects[sample(nrow(effects), tests, TRUE), seq_len(size)]) * sample(c(-1, 1), tests, TRUE)
}

cat("\nThe mean estimate of a correlation of 0.3 from 10,000 tests: unbiased, and not\n")
for (size in c(5, 20, 50)) {
  estimates <- sapply(c(0, 0.3), function(share) {
    data <- mash_set_data(observe(one_kind(10000, size, share), equal(size, 0.3)), V = diag(size))
    sapply(c(TRUE, FALSE), function(unbiased) {
      V <- estimate_null_correlation_simple(data, unbiased = unbiased)
      mean(V[lower.tri(V)])
    })
  })
  row(size, sprintf("%.2f", estimates))
}

cat("\nmash: tests called (and how many of them are null) by default, with V = I and with the true V\n")
mash_case <- function(name, V, tests = 10000, share = 0.3, missing = 0, inflation = 1) {
  effects <- one_kind(tests, ncol(V), share)
  z <- replace(observe(effects, inflation * V), runif(length(effects)) < missing, NA)
  calls <- sapply(list(NULL, diag(ncol(V)), V), function(given) {
    data <- mash_set_data(z, V = given)
    called <- get_significant_results(suppressMessages(mash(data, cov_canonical(data), verbose = FALSE)))
    sprintf("%d (%d)", length(called), sum(rowSums(effects[called, , drop = FALSE] != 0) == 0))
  })
  row(name, calls)
}
mash_case("Independent, 8 conditions", diag(8))
mash_case("0.3, 8 conditions, no effects", equal(8, 0.3), share = 0)
mash_case("0.3, 8 conditions", equal(8, 0.3))
mash_case("0.1, 44 conditions", equal(44, 0.1))
mash_case("0.7 between neighbours, 20 conditions", decaying(20, 0.7))
mash_case("0.3, 20 conditions, 30% missing", equal(20, 0.3), missing = 0.3)
mash_case("0.3, 44 conditions, 500 tests", equal(44, 0.3), tests = 500)
mash_case("0.3, 20 conditions, variance 1.2", equal(20, 0.3), inflation = 1.2)
mash_case("0.1, 20 conditions, variance 1.1", equal(20, 0.1), inflation = 1.1)

cat("\nWorkflows: effects called, false signs and claimed false signs; by default, and with calibrate = FALSE\n")
signs <- function(fit, truth) {
  called <- get_lfsr(fit) <= 0.05
  c(calls = sum(called), false = sum((sign(get_pm(fit)) != sign(truth))[called]), claimed = sum(get_lfsr(fit)[called]))
}
workflow_case <- function(name, draw, V, missing = 0, times = 3) {
  methods <- c("OHF", "Top 5", "Zero")
  counts <- Reduce(`+`, lapply(seq_len(times), function(i) {
    effects <- draw(12000, ncol(V))
    z <- observe(effects, V)
    if (missing > 0) z[runif(length(z)) < missing] <- NA
    top <- order(-apply(abs(z), 1, max, 0, na.rm = TRUE))[1:1000]
    random <- z[sample(12000, 4000), ]
    fits <- suppressMessages(c(flash_workflows(z[top, ], random, methods), list(mash_workflow(z[top, ], random)),
                               flash_workflows(z[top, ], random, methods, calibrate = FALSE)))
    sapply(fits, signs, effects[top, ])
  }))
  cells <- function(i) c(round(counts["calls", i] / times), toString(percent(counts[-1, i] / counts["calls", i])))
  for (i in 1:3) row(if (i == 1) name else "", methods[i], cells(i), cells(i + 4))
  row("", "MASH", cells(4), "", "")
}
workflow_case("Sums, 44 conditions", sums, diag(44))
workflow_case("The same, errors at 0.3", sums, equal(44, 0.3))
workflow_case("One kind, 30 conditions", one_kind, diag(30))
workflow_case("One kind, 9, errors at 0.3", one_kind, equal(9, 0.3))

cat("\nflash_lfsr() of a free fit: calls, false signs and claimed, by the side that is fixed\n")
counts <- Reduce(`+`, lapply(1:10, function(i) {
  truth <- tcrossprod(matrix(rnorm(600), 200), matrix(rnorm(300, 0, 1.5) * rbinom(300, 1, 0.6), 100))
  fit <- flash(truth + rnorm(20000), backfit = TRUE, verbose = 0)
  sapply(c("loadings", "none"), function(fixed) {
    signs(list(result = list(PosteriorMean = fitted(fit), lfsr = flash_lfsr(fit, fixed = fixed))), truth)
  })
}))
for (fixed in colnames(counts)) row(fixed, round(counts[1, fixed] / 10), percent(counts[-1, fixed] / counts[1, fixed]))

cat("\nWorkflows with a fifth of the cells missing\n")
workflow_case("Sums, 44, a fifth missing", sums, diag(44), 0.2)
workflow_case("The same, errors at 0.3", sums, equal(44, 0.3), 0.2)
