# `code` must fail with our error class and a message that holds each of `...` as it stands.
expect_refusal <- function(code, ...) {
  error <- testthat::expect_error(code, class = "traitwise_error")
  for (phrase in c(...)) testthat::expect_match(conditionMessage(error), phrase, fixed = TRUE)
}

# `code` must give identical results on 1, 2 and 8 threads.
expect_thread_independent <- function(code) {
  code <- substitute(code)
  caller <- parent.frame()
  results <- lapply(c(1, 2, 8), function(threads) {
    withr::with_options(list(traitwise.threads = threads), withr::with_seed(1, eval(code, caller)))
  })
  testthat::expect_identical(results[[2]], results[[1]])
  testthat::expect_identical(results[[3]], results[[1]])
}

# With each of `fields` of `fit` in turn replaced by text or cut short, `read(fit)` must be refused by name.
expect_damage_refused <- function(fit, fields, read) {
  for (field in fields) {
    for (value in list("text", if (length(fit[[field]]) > 2) c(fit[[field]])[-(1:2)] else character())) {
      expect_refusal(read(`[[<-`(fit, field, value)), field)
    }
  }
}
