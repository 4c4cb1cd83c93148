test_that("the distinct texts are those of unique(), however they are spread", {
  set.seed(1)
  for (count in c(1, 4, 5, 30, 3000)) {
    texts <- c(NA, paste0("t", seq_len(count)))
    for (x in list(sample(texts, 5000, TRUE, seq_along(texts)^4), rep(texts, each = 70), c(rep("a", 999), texts))) {
      expect_identical(distinct_texts(x), unique(x))
    }
  }
})

test_that("rows outside a range leave out the missing ones", {
  x <- c(0, NA, -1e-9, 1, NaN, Inf, 0.5)
  expect_identical(rows_outside(x, 0, 1), c(3L, 6L))
  expect_identical(rows_outside(x, -1, Inf), integer())
})
