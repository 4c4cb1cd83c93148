simulate_people <- function(n, seed = 1) {
  withr::local_seed(seed)
  people <- data.frame(age = stats::rnorm(n, 50, 10), centre = sample(letters[1:3], n, TRUE))
  people$score <- 1e-3 * (stats::rnorm(n) + people$age / 20)
  people$height <- people$age / 10 + 500 * people$score + (people$centre == "b") + stats::rnorm(n)
  people$ill <- people$height > 8
  people
}
people <- simulate_people(2000)

test_that("the measures are those of lm() and glm()", {
  r2 <- function(formula) summary(lm(formula, people))$r.squared
  covariates <- transform(people[1:2], months = 12 * age, constant = 1)
  found <- evaluate_score(people$score, people$height, covariates)
  expect_equal(found$r2, r2(height ~ age + centre + score) - r2(height ~ age + centre))
  expect_equal(found$r2_covariates, r2(height ~ age + centre))
  expect_null(found$auc)

  found <- evaluate_score(people$score, people$ill, covariates)
  model <- glm(ill ~ scale(score) + age + centre, binomial, people, epsilon = 1e-12)
  expect_equal(unlist(found$intervals[4, -1], use.names = FALSE),
               exp(c(coef(model)[[2]], unname(confint.default(model)[2, ]))), tolerance = 1e-5)
  adjusted <- resid(lm(score ~ age + centre, people))
  expect_equal(found$auc, mean(outer(adjusted[people$ill], adjusted[!people$ill], ">")))
  for (coded in list(people$ill + 1, factor(people$ill, labels = c("well", "ill")))) {
    expect_identical(evaluate_score(people$score, coded, covariates), found)
  }
  expect_thread_independent(evaluate_score(rep(people$score, 9), rep(people$ill, 9), rep(people$age, 9)))
})

test_that("intervals cover the truth as often as they claim", {
  judge <- function(people) evaluate_score(people$score, people$ill, people$age, level = 0.8)$intervals
  truth <- judge(simulate_people(2e5))$estimate
  covered <- vapply(2:301, function(seed) with(judge(simulate_people(500, seed)), lower < truth & truth < upper),
                    logical(4))
  expect_lt(max(abs(rowMeans(covered) - 0.8)), 0.07)
})

test_that("the liability scale undoes the choice of cases", {
  withr::local_seed(1)
  score <- rnorm(4e5)
  ill <- sqrt(0.2) * score + sqrt(0.8) * rnorm(4e5) > qnorm(0.95)
  chosen <- which(ill | runif(4e5) < 0.05)
  expect_equal(evaluate_score(score[chosen], ill[chosen], prevalence = 0.05)$r2_liability, 0.2, tolerance = 0.04)
})

test_that("missing values, ties, reversed scores and separation are noticed", {
  expect_message(found <- evaluate_score(replace(people$score, 1, NA), people$ill, replace(people$centre, 2, NA)),
                 "2 of")
  expect_identical(found, evaluate_score(people$score[-(1:2)], people$ill[-(1:2)], people$centre[-(1:2)]))
  expect_identical(nrow(evaluate_score(people$age > 50, people$height)$quantiles), 2L)
  expect_warning(evaluate_score(-people$score, people$height), "lower `outcome`")
  expect_warning(found <- evaluate_score(people$height, people$ill), "separates")
  expect_identical(c(found$auc, found$odds_ratio), c(1, NA))
  one_sex <- people$centre == "b"
  model <- glm(ill ~ score, binomial, people[one_sex, ])
  expect_equal(evaluate_score(people$score, people$ill & one_sex, one_sex)$odds_ratio,
               exp(coef(model)[[2]] * sd(people$score)), tolerance = 1e-5)
})

test_that("a result prints, plots and becomes a table", {
  found <- evaluate_score(people$score, people$ill, people["age"], quantiles = 5)
  expect_output(print(found), "2,000 people.*AUC.*beyond the covariates")
  expect_output(print(summary(found)), "by quantile")
  expect_identical(as.data.frame(found)$measure, c("r2", "r2_liability", "auc", "odds_ratio"))
  expect_equal(ggplot2::layer_data(plot(found), 2)$y, found$quantiles$mean)
  expect_gt(found$quantiles$lower[5], found$quantiles$upper[1])
})

test_that("bad input is refused by name", {
  expect_refusal(evaluate_score(people$score, people$ill[-1]), "`outcome`", "length")
  expect_refusal(evaluate_score(people$score, people$centre), "`outcome`")
  expect_refusal(evaluate_score(people$score, people$ill, people[-1, 1:2]), "`covariates`", "1999")
  expect_refusal(evaluate_score(people$score, people$ill, data.frame(id = paste(1:2000))), "\"id\"")
  expect_refusal(evaluate_score(people$score, people$ill, people["score"]), "`score`")
  expect_refusal(evaluate_score(people$score, rep(1, 2000)), "`outcome`")
  expect_refusal(evaluate_score(people$score, people$height, prevalence = 0.1), "`prevalence`")
  expect_refusal(evaluate_score(replace(people$score, 3, Inf), people$height), "infinite")
  named <- stats::setNames(people$score, paste0("p", 1:2000))
  expect_refusal(evaluate_score(named, rev(named)), "another order")
})

test_that("PLINK's code for a missing phenotype is not a value", {
  expect_message(found <- evaluate_score(people$score, replace(people$ill + 1, 1:5, -9)), "Left out 5")
  expect_equal(found, evaluate_score(people$score[-(1:5)], people$ill[-(1:5)]))
  expect_identical(evaluate_score(people$score, round(people$height) - 16)$people, 2000L)
})
