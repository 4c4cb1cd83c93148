# Argument checks for shc() and its companions.

shc_check_data <- function(x) {
  x <- check_matrix(x, integer = TRUE)
  if (nrow(x) < 3) abort("`x` must have >= 3 rows (observations), but it is ", shape(x), ".")
  check_finite(x)
}

# One assay of a SummarizedExperiment, with the samples in rows.
shc_samples <- function(x, assay) {
  names <- SummarizedExperiment::assayNames(x)
  count <- length(SummarizedExperiment::assays(x, withDimnames = FALSE))
  known <- if (is.character(assay)) names else if (is.numeric(assay)) seq_len(count)
  if (length(assay) != 1 || !assay %in% known) {
    abort("`assay` must name or number an assay of `x`, not ", describe(assay), ". `x` has ",
          if (length(names)) first_few(quoted(names)) else count, ".")
  }
  t(as.matrix(SummarizedExperiment::assay(x, assay)))
}

# `metric` is NULL under a custom dissimilarity. `method` and `dist_method` are for the hclust.
shc_check_clustering <- function(metric, linkage, l, rcpp) {
  metrics <- c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski", "cor")
  linkages <- c("ward.D2", "ward.D", "single", "complete", "average", "mcquitty", "median", "centroid")
  if (identical(metric, "euclidian")) metric <- "euclidean" # dist() takes this spelling too
  if (!is.null(metric)) metric <- check_choice(metric, metrics)
  half_squared_height <- check_flag(rcpp) && identical(linkage, "ward") && identical(metric, "euclidean")
  if (half_squared_height) {
    linkage <- "ward.D2"
  } else if (identical(linkage, "ward")) {
    inform("The linkage \"ward\" is taken as \"ward.D\", as in hclust(); note also \"ward.D2\".")
    linkage <- "ward.D"
  }
  linkage <- check_choice(linkage, linkages)
  list(metric = metric %||% "euclidean", linkage = linkage,
       l = if (identical(metric, "minkowski")) check_number(l, min = 0, open = TRUE),
       half_squared_height = half_squared_height, method = if (half_squared_height) "ward" else linkage,
       dist_method = if (!identical(metric, "cor")) metric)
}

# The names of the tests, such as "hclust_2CI".
shc_check_tests <- function(ci, null_alg, metric) {
  shc_check_among(ci, c("2CI", "linkage"))
  shc_check_among(null_alg, c("hclust", "2means"))
  if (length(ci) != length(null_alg)) {
    abort("`ci` and `null_alg` must have the same length, one entry for each test, not ", length(ci), " and ",
          length(null_alg), ".")
  }
  if (any(ci == "linkage" & null_alg == "2means")) {
    abort("`ci = \"linkage\"` cannot go with `null_alg = \"2means\"`, which builds no tree. Use \"hclust\".")
  }
  if (metric == "binary" && any(null_alg == "hclust")) {
    abort("With `metric = \"binary\"`, Gaussian draws are all 0 apart. Use `null_alg = \"2means\"`.")
  }
  paste(null_alg, ci, sep = "_")
}

shc_check_among <- function(x, choices, arg = deparse(substitute(x))) {
  if (!is.character(x) || length(x) == 0 || !all(x %in% choices)) {
    given <- if (is.character(x) && length(x) > 0) setdiff(x, choices)[1] else x
    abort("Each entry of `", arg, "` must be one of ", toString(quoted(choices)), ", not ", describe(given), ".")
  }
}

shc_check_n_min <- function(n_min, rows) {
  n_min <- check_count(n_min, min = 3)
  if (n_min > rows) {
    abort("`n_min` is ", n_min, ", but `x` has only ", rows, " rows, so nothing could be tested. Lower `n_min`.")
  }
  n_min
}

shc_check_covariance <- function(icovest, bkgd_pca, bkgd_guard) {
  if (!is.numeric(icovest) || length(icovest) != 1 || !icovest %in% 1:3) {
    warn("icovest should be 1, 2 or 3. Using default value: 1.")
    icovest <- 1
  }
  list(icovest = as.integer(icovest), bkgd_pca = check_flag(bkgd_pca), bkgd_guard = check_flag(bkgd_guard))
}

# `clustering` is NULL if no null draw is clustered, so that any linkage will do.
shc_check_tree <- function(tree, x, clustering) {
  if (!inherits(tree, "hclust") || !is.list(tree)) abort("`tree` must be an hclust, not ", describe(tree), ".")
  n <- nrow(x)
  if (length(tree$order) != n || !setequal(tree$order, seq_len(n)) || !identical(dim(tree$merge), c(n - 1L, 2L))) {
    abort("`tree` must be an hclust over the ", n, " rows of `x`, but it has ", length(tree$order), " leaves and ",
          NROW(tree$merge), " merges.")
  }
  check_same_order(tree$labels, rownames(x), "The labels of `tree`", "the rows of `x`")
  if (!is.null(clustering) && !isTRUE(tree$method %in% c(clustering$linkage, clustering$method))) {
    abort("`tree` was made by the method ", describe(tree$method), ", but `linkage` would cluster the null by ",
          quoted(clustering$method), ". Give the same `linkage`, or `null_alg = \"2means\"`.")
  }
}

# What Rust reads of an hclust, which checks the rest.
shc_bare_tree <- function(tree) {
  if (!is.numeric(tree$merge) || NCOL(tree$merge) != 2 || !is.numeric(tree$height)) {
    abort("`tree` is not a valid hclust: it needs a numeric two-column `merge` and a numeric `height`.")
  }
  list(merge = matrix(as.integer(tree$merge), ncol = 2), height = as.double(tree$height))
}

shc_check_fit <- function(fit, arg = "obj") {
  if (!is.list(fit) || !inherits(fit, "shc")) abort("`", arg, "` must be a result of shc(), not ", describe(fit), ".")
  nodes <- NROW(fit$in_mat) - 1
  by_node <- function(x, others, ...) has_shape(x, c(nodes, others), ...)
  check_fields(
    fit, "a result of shc()", arg,
    c("in_mat", "in_args", "eigval_dat", "eigval_sim", "backvar", "nd_type", "ci_dat", "ci_sim", "p_emp", "p_norm",
      "idx_hc", "hc_dat"),
    in_mat = is.matrix(fit$in_mat) && is.numeric(fit$in_mat),
    in_args = is.list(fit$in_args) && all(vapply(fit$in_args[c("alpha", "n_min", "n_sim")], has_shape, NA, 1)),
    eigval_dat = by_node(fit$eigval_dat, ncol(fit$in_mat)), eigval_sim = by_node(fit$eigval_sim, ncol(fit$in_mat)),
    backvar = by_node(fit$backvar, NULL), nd_type = by_node(fit$nd_type, NULL, is.character),
    ci_dat = by_node(fit$ci_dat, NCOL(fit$ci_dat)),
    ci_sim = by_node(fit$ci_sim, c(fit$in_args$n_sim, NCOL(fit$ci_dat))),
    p_emp = by_node(fit$p_emp, ncol(fit$ci_dat)), p_norm = by_node(fit$p_norm, ncol(fit$ci_dat)),
    idx_hc = by_node(fit$idx_hc, 2, is.list),
    hc_dat = is.list(fit$hc_dat) && by_node(fit$hc_dat$merge, 2) && by_node(fit$hc_dat$height, NULL) &&
      has_shape(fit$hc_dat$order, nodes + 1)
  )
}
