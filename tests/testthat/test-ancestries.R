ids <- some_variants(1000 * 1:200)$rsid
decaying <- function(decay) structure(decay^abs(outer(1:200, 1:200, "-")), dimnames = list(ids, ids))
kept <- list(EUR = 1:200, AFR = -(31:50), EAS = -(191:200))
whole <- lapply(c(EUR = -0.98, AFR = -0.6, EAS = -0.9), decaying)
R <- Map(function(R, rows) R[rows, rows], whole, kept)
n <- c(EUR = 2e5, AFR = 5e4, EAS = 1e5)

# Variant 40 does not exist in AFR, and variant 160 does nothing in EAS.
some_z <- function() {
  sizes <- list(EUR = c(11, 10), AFR = c(0, 6), EAS = c(8, 0))
  Map(function(R, size, rows) drop(size %*% R[c(40, 160), ] + rnorm(200) %*% chol(R))[rows], whole, sizes, kept)
}
z <- withr::with_seed(1, some_z())
fit <- quietly(susie_ancestries(z, R, n))

test_that("other populations narrow the sets, and each has its own effects", {
  expect_equal(susie_score(fit, c(40, 160)), c(sets = 2, false = 0, found = 2))
  expect_named(fit$pip, ids)
  expect_lt(length(unlist(fit$sets$cs)), length(unlist(quietly(susie_rss(z$EUR, R$EUR, n[["EUR"]]))$sets$cs)))
  at <- function(j) fit$effects[fit$effects$set == names(which(vapply(fit$sets$cs, is.element, NA, el = j))), ]
  expect_equal(at(160)$lfsr < 0.05, c(TRUE, TRUE, FALSE))
  expect_equal(is.na(at(40)$effect), c(FALSE, TRUE, FALSE))
  expect_equal(at(160)$effect[1:2], c(10, 6) / sqrt(unname(n[1:2])), tolerance = 0.25)
  expect_output(print(fit), "3 populations.*EUR, AFR")
  for (figure in list(plot(fit), plot(fit, "effects"))) expect_drawable(figure)
})

test_that("one population is susie_rss, and the order of populations and variants does not matter", {
  for (seed in 1:5) {
    withr::local_seed(seed)
    z <- some_z()
    expect_equal(quietly(susie_ancestries(z["EAS"], R, n))$pip, quietly(susie_rss(z$EAS, R$EAS, n[["EAS"]]))$pip,
                 tolerance = 1e-5)
    plain <- quietly(susie_ancestries(z, R, n))
    rows <- lapply(lengths(z), sample)
    moved <- quietly(susie_ancestries(Map(`[`, z, rows)[3:1], Map(function(R, at) R[at, at], R, rows), n[c(2, 1, 3)]))
    expect_equal(moved$pip[ids], plain$pip, tolerance = 1e-5)
    expect_equal(moved$coef[ids, names(z)], plain$coef[ids, ], tolerance = 1e-5)
  }
  expect_named(quietly(susie_ancestries(z[c(2, 1)], R, n))$pip, ids)
  expect_thread_independent(quietly(susie_ancestries(z, R, n)))
})

test_that("with frequencies, effects are per allele", {
  frequency <- Map(function(z, f) z * 0 + f, z, c(0.5, 0.1, 0.3))
  per_allele <- quietly(susie_ancestries(z, R, n, frequency = frequency))
  expect_equal(per_allele$coef["rs160", 1:2], fit$coef["rs160", 1:2] / sqrt(c(0.5, 0.18)), tolerance = 0.02)
})

test_that("studies and panels are aligned, by the function and by a scan", {
  variants <- lapply(kept, function(rows) some_variants(1000 * 1:200)[rows, ])
  studies <- Map(function(v, z, n) data.frame(v, beta = z / sqrt(n), standard_error = 1 / sqrt(n), n = n), variants, z,
                 n)
  # AFR's panel counts the other allele of every third variant, and its study is in another order.
  turned <- seq_len(180) %% 3 == 0
  variants$AFR[turned, c("effect_allele", "other_allele")] <- variants$AFR[turned, c("other_allele", "effect_allele")]
  panels <- Map(as_ld, replace(R, "AFR", list(R$AFR * tcrossprod(1 - 2 * turned))), variants)
  studies$AFR <- studies$AFR[180:1, ]
  aligned <- quietly(susie_ancestries(studies, panels))
  expect_equal(aligned$pip, fit$pip, tolerance = 1e-3)
  expect_equal(aligned$z, fit$z)
  expect_equal(quietly(susie_ancestries(studies, panels, region = "1:100000-200000"))$variants$rsid, ids[100:200])
  expect_drawable(plot(aligned))

  found <- scan_quietly(studies, "susie_ancestries", "1:1-200000", panels)
  expect_equal(found$pip, unname(aligned$pip[found$rsid]))
  expect_equal(found$z, aligned$z[cbind(found$rsid, found$trait)])
  expect_false("rs40" %in% found$rsid[found$trait == "AFR"])
  expect_setequal(credible_sets(found)$trait, c("EUR, AFR", "EUR, EAS"))

  studies$EAS$effect_allele <- "T"
  studies$EAS$other_allele <- "A"
  expect_refusal(quietly(susie_ancestries(studies, panels)), "EAS:")
})

test_that("a causal variant that one study lacks is imputed from its panel, or else warned of", {
  withr::local_seed(1)
  ld <- whole[c("EUR", "EAS")]
  z <- lapply(ld, function(R) drop(20 * R[, 100] + rnorm(200) %*% chol(R)))
  variants <- some_variants(1000 * 1:200)
  studies <- lapply(z, function(z) data.frame(variants, beta = z / 1000, standard_error = 1 / 1000, n = 1e6))
  studies$EAS <- studies$EAS[-100, ]
  panels <- lapply(ld, as_ld, variants)
  expect_equal(unname(quietly(susie_ancestries(studies, panels))$sets$cs), list(100), ignore_attr = TRUE)
  expect_identical(scan_quietly(studies, "susie_ancestries", "1:1-200000", panels)$rsid, "rs100")
  panels$EAS <- as_ld(ld$EAS[-100, -100], variants[-100, ])
  expect_warning(quietly(susie_ancestries(studies, panels)), "EAS lacks \"rs100\", the strongest variant of EUR")
})

test_that("only variants that vary enough in a panel are imputed from it", {
  X <- susie_example$X[, 1:60]
  z <- susie_study_z(X, withr::with_seed(1, X[, 40] + rnorm(600)))
  study <- data.frame(some_variants(1000 * 1:60), beta = z, standard_error = 1, n = 600)
  lacking <- order(-abs(z))[2:3]
  other <- replace(X, col(X) == lacking[1], 0)
  panels <- lapply(list(A = X, B = other), function(X) read_plink(write_panel(X)))
  expect_no_warning(found <- quietly(susie_ancestries(list(A = study, B = study[-lacking, ]), panels)))
  expect_identical(unname(found$coef[1 + lacking, "B"] != 0), c(FALSE, TRUE))
})

test_that("populations that cannot be matched are named", {
  expect_refusal(susie_ancestries(z, R[1:2], n), "`R` has nothing for \"EAS\"")
  expect_refusal(susie_ancestries(z, R, n[-1]), "`n` has nothing for \"EUR\"")
  expect_refusal(susie_ancestries(unname(z), R, n), "`z` needs a name")
  expect_refusal(susie_ancestries(z, replace(R, "AFR", R["EUR"]), n), "AFR:", "`R` has 200 variants")
  expect_refusal(susie_ancestries(replace(z, "AFR", list(rev(z$AFR))), R, n), "AFR:", "another order")
  bare <- lapply(R, unname)
  expect_refusal(susie_ancestries(replace(z, "EAS", list(unname(z$EAS))), bare, n), "EAS:", "needs its variant's name")
  renamed <- replace(z, "EAS", list(stats::setNames(z$EAS, paste0("1:", 1:190))))
  expect_refusal(susie_ancestries(renamed, bare, n), "EAS shares no variant", "\"1:1\"")
  turned <- some_variants(1000 * 1:190)
  turned[7, c("effect_allele", "other_allele")] <- c("G", "A")
  panels <- list(EUR = as_ld(R$EUR, some_variants(1000 * 1:200)), EAS = as_ld(R$EAS, turned))
  expect_refusal(susie_ancestries(z[-2], panels, n), "EAS:", "G/A for A/G at \"rs7\"")
})

test_that("bare LD whose signs differ between populations is fitted without them", {
  signs <- rep_len(c(-1, 1, 1), 190)
  expect_warning(class = "traitwise_warning", regexp = "EAS and EUR seem not", recoded <- suppressMessages(
    susie_ancestries(replace(z, "EAS", list(z$EAS * signs)), replace(R, "EAS", list(R$EAS * tcrossprod(signs))), n)
  ))
  expect_equal(susie_score(recoded, c(40, 160)), c(sets = 2, false = 0, found = 2))
  expect_equal(recoded$coef["rs40", "EAS"], -fit$coef["rs40", "EAS"], tolerance = 0.2)
})
