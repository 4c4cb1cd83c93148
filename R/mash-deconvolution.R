#' Learn patterns of sharing by extreme deconvolution
#'
#' Refines starting patterns, such as those of [cov_pca()], by fitting a mixture of zero-mean normals to the
#' true effects of the strongest tests.
#'
#' `"bovy"` is EM with the data's own errors (Bovy, Hogg and Roweis 2011). A pattern keeps the rank of its
#' start, so the ridge `median(Shat)^2 / sqrt(n)` is added to its diagonal at the end, for `n` tests.
#' `"teem"` works on z-scores, ignores `V`, and truncates eigenvalues in place of a ridge. A standard error
#' below 1e-5 of its condition's median is raised to that while patterns are learnt.
#'
#' @inheritParams cov_pca
#' @param Ulist_init A list of positive semi-definite matrices to start from.
#' @param algorithm `"bovy"` or `"teem"`.
#' @param ... For `"bovy"`: `tol`, `maxiter`, `w`, `weight`, `logweight`, `fixamp` and `fixcovar`, as in
#'   [extreme_deconvolution()]. For `"teem"`: `w_init`, a vector of starting weights (equal); `maxiter` (5000);
#'   `converge_tol`, the change of every weight below which to stop (1e-7); and `eigen_tol`, the least
#'   eigenvalue (1e-7).
#' @return A list of matrices, named `ED_` and then the name or number of their start.
#' @references Bovy J, Hogg DW, Roweis ST (2011). Annals of Applied Statistics 5:1657.
#' @family mash
#' @examples
#' set.seed(1)
#' sims <- simple_sims2(100, err_sd = 0.5)
#' data <- mash_set_data(sims$Bhat, sims$Shat)
#' lapply(cov_ed(data, cov_pca(data, 2)), round, 1)
#' @export
cov_ed <- function(data, Ulist_init, subset = NULL, algorithm = c("bovy", "teem"), ...) {
  mash_check_data(data)
  algorithm <- check_choice(algorithm, c("bovy", "teem"))
  rows <- mash_check_subset(subset, data)
  start <- mash_check_patterns(Ulist_init, data$Bhat, "Ulist_init")
  learn <- if (algorithm == "bovy") mash_learn_bovy else mash_learn_teem
  patterns <- lapply(learn(data, rows, start, list(...)), mash_name_conditions, data)
  stats::setNames(patterns, paste0("ED_", mash_fill_names(start, "")))
}

mash_learn_bovy <- function(data, rows, start, given) {
  defaults <- list(tol = 1e-6, maxiter = 1e9, w = 0, weight = NULL, logweight = FALSE, fixamp = NULL, fixcovar = NULL)
  settings <- mash_dots(given, defaults)
  input <- mash_native_data(data, rows)
  fixed <- list(fixamp = settings$fixamp, fixmean = TRUE, fixcovar = settings$fixcovar)
  fit <- mash_deconvolve(input, start, NULL, NULL, fixed, mash_bovy_options(settings, nrow(input$Bhat)))
  ridge <- diag(mash_typical_error(data, rows)^2 / sqrt(nrow(input$Bhat)), ncol(input$Bhat))
  lapply(fit$xcovar, `+`, ridge)
}

# The median standard error of the cells that were observed.
mash_typical_error <- function(data, rows) {
  cells <- mash_cells(data, rows)
  errors <- cells$Shat
  if (max(errors) >= mash_missing_error) errors <- errors[!mash_is_missing(cells$Bhat, errors)]
  if (length(errors) == 0) 1 else if (min(errors) == max(errors)) errors[[1]] else stats::median(errors)
}

mash_learn_teem <- function(data, rows, start, given) {
  defaults <- list(w_init = NULL, maxiter = 5000, converge_tol = 1e-7, eigen_tol = 1e-7, verbose = FALSE)
  settings <- mash_dots(given, defaults)
  options <- list(update = "teem", weight = NULL,
                  maxiter = check_number(settings$maxiter, 1, finite = FALSE, arg = "maxiter"),
                  tol = check_number(settings$converge_tol, 0, arg = "converge_tol"),
                  eigen_tol = check_number(settings$eigen_tol, 0, arg = "eigen_tol"))
  cells <- mash_cells(data, rows)
  input <- list(Bhat = cells$Bhat / cells$Shat, V = diag(ncol(data$Bhat)), baseline = NULL,
                Shat = 1 + (mash_missing_error - 1) * mash_is_missing(cells$Bhat, cells$Shat))
  weights <- if (!is.null(settings$w_init)) mash_check_weights(settings$w_init, length(start), "w_init")
  mash_deconvolve(input, start, weights, NULL, list(fixamp = FALSE, fixmean = TRUE, fixcovar = FALSE), options)$xcovar
}

#' Extreme deconvolution
#'
#' Fits a mixture of multivariate normals by EM to observations with known normal errors.
#'
#' @param ydata A numeric matrix with one observation in each row.
#' @param ycovar Their errors: a matrix of variances like `ydata`; or covariance matrices, as a list or as an
#'   array whose first or last dimension runs over observations.
#' @param xamp A numeric vector: the starting weight of each component.
#' @param xmean A numeric matrix with the starting mean of each component in a row.
#' @param xcovar A list of starting covariance matrices.
#' @param projection,logfile,splitnmerge,maxsnm Not supported; anything but the default is refused.
#' @param weight A numeric vector: how much each observation counts.
#' @param fixamp,fixmean,fixcovar Logical, one value or one for each component: whether to hold that part fixed.
#' @param tol A number. EM stops when the mean log-likelihood gains no more than this.
#' @param maxiter A number: the most passes.
#' @param w A number. If it is positive, each covariance gains `w` times the identity as one more observation.
#' @param likeonly Logical: whether only to compute the likelihood of the start.
#' @param logweight Logical: whether `weight` holds logarithms.
#' @return A list of `xmean`, `xamp`, `xcovar` and `avgloglikedata`, the mean log-likelihood before the last update.
#' @inherit cov_ed references
#' @family mash
#' @examples
#' set.seed(1)
#' y <- matrix(rnorm(400, mean = c(0, 4), sd = 1.2), 200)
#' extreme_deconvolution(y, matrix(1, 200, 2), c(0.5, 0.5), rbind(c(1, 1), c(3, 3)),
#'                       list(diag(2), diag(2)))
#' @export
extreme_deconvolution <- function(ydata, ycovar, xamp, xmean, xcovar, projection = NULL, weight = NULL, fixamp = NULL,
                                  fixmean = NULL, fixcovar = NULL, tol = 1e-6, maxiter = 1e9, w = 0, logfile = NULL,
                                  splitnmerge = 0, maxsnm = FALSE, likeonly = FALSE, logweight = FALSE) {
  unsupported <- c(projection = !is.null(projection), logfile = !is.null(logfile),
                   splitnmerge = check_count(splitnmerge, 0) > 0, maxsnm = check_flag(maxsnm))
  if (any(unsupported)) abort("`", names(which(unsupported))[1], "` is unsupported. Leave it out.")
  ydata <- check_finite(check_matrix(ydata, arg = "ydata"), arg = "ydata")
  xcovar <- mash_check_patterns(xcovar, ydata, "xcovar")
  xmean <- check_finite(check_matrix(if (is.vector(xmean)) rbind(xmean) else xmean, arg = "xmean"), arg = "xmean")
  check_dim(xmean, c(length(xcovar), ncol(ydata)), "one row for each matrix of `xcovar`")
  settings <- list(tol = tol, maxiter = maxiter, w = w, weight = weight, logweight = logweight)
  options <- mash_bovy_options(settings, nrow(ydata))
  if (check_flag(likeonly)) options$update <- "none"
  fit <- mash_deconvolve(c(list(Bhat = ydata, baseline = NULL), mash_observation_errors(ycovar, ydata)), xcovar,
                         mash_check_weights(xamp, length(xcovar), "xamp"), xmean,
                         list(fixamp = fixamp, fixmean = fixmean, fixcovar = fixcovar), options)
  names(fit$xcovar) <- names(xcovar)
  fit
}

mash_observation_errors <- function(ycovar, ydata) {
  size <- ncol(ydata)
  if (is.list(ycovar) && !is.data.frame(ycovar)) {
    check_length(ycovar, nrow(ydata), "row of `ydata`")
    if (any(lengths(ycovar) != size^2)) abort("Each matrix in `ycovar` must have dimensions ", size, " x ", size, ".")
    ycovar <- array(unlist(ycovar), c(size, size, nrow(ydata)))
  }
  if (length(dim(ycovar)) == 3) {
    if (dim(ycovar)[3] != nrow(ydata)) ycovar <- aperm(ycovar, c(2, 3, 1))
    return(list(Shat = array(1, dim(ydata)), V = mash_check_correlation(ycovar, ydata, "ycovar")))
  }
  ycovar <- check_dim(check_matrix(ycovar), dim(ydata), "one variance for each value of `ydata`", arg = "ycovar")
  check_numbers(c(ycovar), min = 0, open = TRUE, arg = "ycovar")
  list(Shat = sqrt(ycovar), V = diag(size))
}

mash_bovy_options <- function(settings, tests) {
  weight <- settings[["weight"]]
  if (!is.null(weight)) {
    if (check_flag(settings$logweight, "logweight") && is.numeric(weight)) weight <- exp(weight)
    weight <- cbind(check_numbers(weight, tests, min = 0, arg = "weight"))
  }
  list(update = "bovy", weight = weight, tol = check_number(settings$tol, 0, arg = "tol"),
       maxiter = check_number(settings$maxiter, 1, finite = FALSE, arg = "maxiter"),
       w = check_number(settings[["w"]], 0, arg = "w"))
}

# EM works with precisions, and one of almost infinity would swamp the rest of its row in rounding. An error
# of this share of its condition's median says as much about a covariance as any smaller one.
mash_least_error <- 1e-5

mash_floor_errors <- function(input) {
  if (min(input$Shat) >= mash_least_error * max(input$Shat)) return(input)
  for (column in seq_len(ncol(input$Shat))) {
    errors <- input$Shat[, column]
    least <- mash_least_error * stats::median(errors[errors < mash_missing_error])
    if (isTRUE(min(errors) < least)) input$Shat[, column] <- pmax(errors, least)
  }
  input
}

# NULL `weights` are equal, and NULL `means` are zero.
mash_deconvolve <- function(input, patterns, weights, means, fixed, options) {
  count <- length(patterns)
  flags <- vapply(names(fixed), function(arg) {
    flag <- fixed[[arg]] %||% FALSE
    if (!is.atomic(flag) || !length(flag) %in% c(1, count) || !all(flag %in% 0:1)) {
      abort("`", arg, "` must be TRUE or FALSE, once or for each of the ", count, " components.")
    }
    rep_len(flag == 1, count)
  }, logical(count))
  start <- list(covariances = mash_label_patterns(patterns), fixed = matrix(flags, count),
                weights = weights %||% rep(1 / count, count),
                means = means %||% matrix(0, count, ncol(input$Bhat)))
  native(rs_mash_deconvolve(mash_floor_errors(input), start, options))
}
