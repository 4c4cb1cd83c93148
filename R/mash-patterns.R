#' Canonical patterns of sharing
#'
#' Simple covariance matrices for the `Ulist` of [mash()].
#'
#' @param data A result of [mash_set_data()].
#' @param cov_methods A character vector or list of these, which may be shortened: `"identity"`
#'   (independent effects), `"singletons"` (an effect in one of at most 700 conditions), `"equal_effects"`,
#'   `"simple_het"` (correlations of 0.25, 0.5 and 0.75) and `"null"`. An element of a list may also be
#'   `name = list(fn, args)`: `fn` is called with `data` and the list `args`, and returns a matrix or a list of them.
#' @return A named list of matrices, in the order asked for.
#' @family mash
#' @examples
#' data <- mash_set_data(cbind(liver = c(1, 3), lung = c(0, 2)))
#' names(cov_canonical(data))
#' cov_canonical(data, "equal")
#' @export
cov_canonical <- function(data, cov_methods = c("identity", "singletons", "equal_effects", "simple_het")) {
  mash_check_data(data)
  if (!is.character(cov_methods) && !is.list(cov_methods)) {
    abort("`cov_methods` must be a character vector or a list, not ", describe(cov_methods), ".")
  }
  patterns <- lapply(seq_along(cov_methods), function(i) {
    method <- cov_methods[[i]]
    if (is.list(method)) return(mash_custom_patterns(data, method, names(cov_methods)[i]))
    mash_canonical_patterns(data$Bhat, method)
  })
  do.call(c, patterns)
}

mash_canonical_patterns <- function(Bhat, method) {
  size <- ncol(Bhat)
  filled <- function(value) matrix(value, size, size)
  choices <- c("identity", "singletons", "equal_effects", "simple_het", "null")
  method <- check_choice(method, choices, arg = "cov_methods")
  if (method == "singletons" && size > 700) {
    abort("Singletons for ", size, " conditions would take ", round(8e-9 * size^3), " GB; the limit is 700 ",
          "conditions. Leave them out of `cov_methods`.")
  }
  switch(method,
    identity = list(identity = diag(size)),
    singletons = stats::setNames(lapply(seq_len(size), function(r) `[<-`(filled(0), r, r, 1)),
                                 colnames(Bhat) %||% paste0("singletons_", seq_len(size))),
    equal_effects = list(equal_effects = filled(1)),
    simple_het = lapply(c(simple_het_1 = 0.25, simple_het_2 = 0.5, simple_het_3 = 0.75),
                        function(rho) filled(rho) + diag(1 - rho, size)),
    null = list(null = filled(0))
  )
}

mash_custom_patterns <- function(data, method, name) {
  fn <- if (length(method)) method[[match("fn", names(method), 1)]]
  if (!isTRUE(nzchar(name)) || !(is.function(fn) || is.character(fn))) {
    abort("A method of your own in `cov_methods` must be written as `name = list(fn = a_function, args = list())`.")
  }
  args <- if (length(method) > 1) method[[match("args", names(method), 2)]]
  made <- do.call(fn, c(list(data = data), args))
  if (!is.list(made)) return(stats::setNames(list(made), name))
  stats::setNames(made, mash_fill_names(made, paste0(name, "_")))
}

# The names of a list, with `prefix` and the position where there is none.
mash_fill_names <- function(x, prefix) {
  labels <- names(x) %||% character(length(x))
  blank <- which(is.na(labels) | labels == "")
  replace(labels, blank, paste0(prefix, blank))
}

#' Patterns of sharing from principal components
#'
#' The uncentred principal components of the strongest tests, usually as the start of [cov_ed()].
#'
#' @inheritParams cov_canonical
#' @param npc A whole number of components, from 1 to the number of conditions.
#' @param subset The tests to use, as row numbers, row names or a logical vector. The default is all.
#' @return A list of matrices: `PCA_1`, `PCA_2` and so on, each of rank one, and then `tPCA`, the second
#'   moment of the estimates within the span of those components.
#' @family mash
#' @examples
#' set.seed(1)
#' sims <- simple_sims2(100, err_sd = 0.5)
#' round(cov_pca(mash_set_data(sims$Bhat, sims$Shat), 2)$tPCA, 1)
#' @export
cov_pca <- function(data, npc, subset = NULL) {
  mash_check_data(data)
  npc <- check_count(npc, 1, ncol(data$Bhat))
  found <- native(rs_mash_principal_components(mash_cells(data, mash_check_subset(subset, data))$Bhat))
  vectors <- found$vectors[, seq_len(npc), drop = FALSE]
  rownames(vectors) <- colnames(data$Bhat)
  singles <- lapply(seq_len(npc), function(k) tcrossprod(vectors[, k, drop = FALSE]))
  names(singles) <- paste0("PCA_", seq_len(npc))
  c(singles, list(tPCA = tcrossprod(vectors * rep(sqrt(pmax(found$values[seq_len(npc)], 0)), each = nrow(vectors)))))
}

#' Patterns of direct and indirect association
#'
#' Each condition is unassociated with the variant (U), directly associated (D), or indirectly associated
#' (I) through its correlation `V` with the others.
#'
#' @inheritParams cov_canonical
#' @param model A character vector with `"U"`, `"D"` or `"I"` for each condition, or a matrix with such a
#'   vector in each row. The default is every model with a `"D"`, for up to 10 conditions.
#' @return A list of matrices named like `cov_udi_DUI`.
#' @family mash
#' @examples
#' data <- mash_set_data(matrix(1:6, 2), V = 0.5 + 0.5 * diag(3))
#' cov_udi(data, c("D", "U", "I"))
#' @export
cov_udi <- function(data, model = NULL) {
  mash_check_data(data)
  V <- if (is.null(data[["L"]])) data$V else data$LSVSLt
  if (!is.matrix(V)) abort("cov_udi() needs one `V` for all tests, but that of `data` varies by test.")
  model <- mash_check_udi_models(model, ncol(V))
  codes <- t(array(match(model, c("U", "D", "I")), dim(model)))
  patterns <- native(rs_mash_udi(check_matrix(V, arg = "data$V"), codes))
  stats::setNames(patterns, do.call(paste0, c("cov_udi_", lapply(seq_len(ncol(model)), function(r) model[, r]))))
}

mash_check_udi_models <- function(model, size) {
  if (is.null(model)) {
    if (size > 10) abort("There are 3^", size, " models for ", size, " conditions. Give those you want in `model`.")
    model <- as.matrix(expand.grid(rep(list(c("U", "D", "I")), size)))
    return(model[rowSums(model == "D") > 0, , drop = FALSE])
  }
  if (!is.matrix(model)) model <- if (is.data.frame(model)) as.matrix(model) else t(if (is.vector(model)) model else NA)
  if (ncol(model) != size || nrow(model) == 0 || !all(model %in% c("U", "D", "I")) || any(rowSums(model == "D") == 0)) {
    abort("`model` must hold \"U\", \"D\" or \"I\" for each of the ", size, " conditions, with at least one \"D\".")
  }
  model
}
