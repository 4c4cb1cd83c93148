test_that("branches take their node's verdict, and leaves their labels", {
  x <- shc_groups(c(12, 12), 10, gap = 15)
  rownames(x) <- letters[1:24]
  fit <- shc(x, n_min = 12, alpha = 0.05)
  plot <- expect_silent(plot(fit, groups = rep(1:2, each = 12), hang = 0.1))
  branches <- shc_drawn(plot, "GeomSegment")[[1]]
  expect_equal(c(table(branches$colour))[c("#FF1E66", "orange", "#53A60A")], 4 * c(1, 2, 20), ignore_attr = TRUE)
  text <- shc_drawn(plot, "GeomText")
  expect_equal(text[[1]]$label, format(fit$p_norm[1], digits = 3, scientific = TRUE))
  expect_equal(text[[2]]$label[order(text[[2]]$x)], letters[fit$hc_dat$order])
  expect_length(unique(shc_drawn(plot, "GeomTile")[[1]]$fill), 2)
  expect_warning(plot(fit, fwer = FALSE), "fwer")
  expect_refusal(plot(fit, groups = 1:3), "`groups`")
})

test_that("a chain of 5000 leaves fits and plots", {
  fit <- shc(cbind(cumsum(1:5000)), linkage = "single", n_min = 5000, n_sim = 2)
  expect_equal(as.data.frame(fit)$size, 5000:2)
  expect_equal(nrow(shc_drawn(plot(fit), "GeomSegment")[[1]]), 4 * 4999)
})

test_that("diagnostics show the node's numbers and leave the random state alone", {
  fit <- shc(shc_groups(c(30, 30), 100, gap = 8), n_sim = 20)
  state <- .Random.seed
  notes <- function(type) unlist(lapply(shc_drawn(diagnostic(fit, pty = type), "GeomText"), `[[`, "label"))
  expect_match(notes("background"), paste0("MAD = ", round(mad(fit$in_mat), 3), ".*5000 of 6000"))
  expect_match(notes("qq"), paste("s.d. =", round(sd(fit$in_mat), 3)), all = FALSE)
  expect_match(notes("cov"), paste("bkgd var =", round(fit$backvar[1], 3)))
  expect_match(notes("pvalue"), "p-value (Q) = 0", fixed = TRUE)
  expect_identical(.Random.seed, state)
})

test_that("several diagnostics go to a PDF of exactly the name given", {
  fit <- shc(shc_groups(c(12, 12), 5, gap = 8), n_sim = 20)
  withr::local_dir(withr::local_tempdir())
  devices <- dev.list()
  expect_refusal(diagnostic(fit, K = c(1, 23)), "not tested")
  expect_refusal(diagnostic(fit, fname = "absent/plots"), "`fname`")
  expect_refusal(diagnostic(fit, pty = "scree"), "`pty`", "scree")
  path <- diagnostic(fit, K = 1:2, pty = c("qq", "p"), fname = "top 5%d")
  expect_equal(c(path, list.files()), rep("top 5%d.pdf", 2))
  expect_length(grepRaw("/Type /Page ", readBin(path, "raw", file.size(path)), all = TRUE, fixed = TRUE), 6)
  expect_identical(dev.list(), devices)
})
