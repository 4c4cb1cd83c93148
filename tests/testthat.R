library(testthat)
library(traitwise)

test_check("traitwise")
