#' Print, summarise and predict from a joint fit
#'
#' [credible_sets()], [susie_get_cs()], [susie_get_pip()] and [plot_locus()] take these fits too, and
#' [hyprcoloc_susie()] colocalises their signals. For `plot()`, see [mvsusie_plot()].
#'
#' @param x,object A fit from [mvsusie()], [mvsusie_rss()] or [susie_ancestries()]; for the last `print()`, its summary.
#' @param newx As in [susie-methods].
#' @param row.names,optional,... Ignored.
#' @return
#' * `print()` lists the sets, and the studies that each acts in at an lfsr below 0.05.
#' * `summary()`: a list of two data frames: `sets`, from [credible_sets()], and the fit's `effects`.
#' * `as.data.frame()`: a row for each variant, with its `index`, name (`variant`), `pip` and the effect of its credible
#'   set (`cs`); and for each study, its posterior `mean_` coefficient and its `lfsr_`.
#' * `coef()`: a matrix with a column for each study: the intercept, and each variant's posterior mean coefficient.
#' * `predict()`: people by studies. Without intercepts (`NA`), the values are relative to genotypes of 0.
#' @family joint fine-mapping
#' @examples
#' fit <- mvsusie(susie_example$X, cbind(one = susie_example$y, two = rnorm(600)))
#' summary(fit)
#' head(as.data.frame(fit))
#' head(predict(fit, susie_example$X))
#' @name joint-methods
NULL

# The lfsr below which a set is said to act in a study.
joint_acts_below <- 0.05

joint_check_fit <- function(fit, arg) {
  susie_check_fit(fit, c("pip", "alpha", "lbf", "converged", "niter"), arg)
  size <- c(length(fit$pip), length(fit[["condition_names"]]))
  check_fields(
    fit, "a joint fit", arg, c("condition_names", "coef", "lfsr", "effects", "z"),
    coef = has_shape(fit$coef, size + 1:0),
    lfsr = has_shape(fit$lfsr, size), z = has_shape(fit$z, size),
    effects = has_shape(fit$effects, c(length(fit$sets$cs) * size[2], 6), is.data.frame)
  )
}

#' @rdname joint-methods
#' @export
print.traitwise_joint <- function(x, ...) {
  studies <- joint_check_fit(x, "x")$condition_names
  acting <- x$effects[x$effects$lfsr < joint_acts_below, ]
  acts_in <- vapply(names(x$sets$cs), function(set) {
    own <- acting$study[acting$set == set]
    if (length(own) == length(studies) && length(own) > 3) "all" else first_few(own, 3)
  }, "")
  kind <- if (inherits(x, "mvsusie")) "trait" else "population"
  susie_print(x, paste(counted(length(x$pip), "variant"), "and", counted(length(studies), kind)),
              list(acts_in = acts_in))
}

#' @rdname joint-methods
#' @export
summary.traitwise_joint <- function(object, ...) {
  sets <- credible_sets(joint_check_fit(object, "object"))
  structure(list(sets = sets, effects = object$effects), class = "traitwise_joint_summary")
}

#' @rdname joint-methods
#' @export
print.traitwise_joint_summary <- function(x, ...) {
  if (nrow(x$effects) == 0) cat("No credible sets.\n")
  print_tables(list(Signals = x$sets[names(x$sets) != "variants"], `Effects at each lead` = x$effects))
  invisible(x)
}

#' @rdname joint-methods
#' @export
as.data.frame.traitwise_joint <- function(x, row.names = NULL, optional = FALSE, ...) {
  studies <- joint_check_fit(x, "x")$condition_names
  by_study <- function(values, prefix) {
    stats::setNames(lapply(seq_along(studies), function(k) values[, k]), paste0(prefix, studies))
  }
  columns <- c(list(index = seq_along(x$pip), variant = susie_labels(x), pip = x$pip,
                    cs = susie_membership(x, NA_integer_)),
               by_study(x$coef[-1, , drop = FALSE], "mean_"), by_study(x$lfsr, "lfsr_"))
  new_table(lapply(columns, unname))
}

#' @rdname joint-methods
#' @export
coef.traitwise_joint <- function(object, ...) joint_check_fit(object, "object")$coef

#' @rdname joint-methods
#' @export
predict.traitwise_joint <- function(object, newx = NULL, ...) {
  coefficients <- coef(object)
  newx <- susie_new_genotypes(object, newx, ...)
  if (is.null(newx)) return(object$fitted)
  # Most variants have no effect at all, and a product with few columns is many times quicker.
  used <- which(rowSums(coefficients[-1, , drop = FALSE] != 0) > 0)
  scores <- as.matrix(newx[, used, drop = FALSE] %*% coefficients[used + 1, , drop = FALSE])
  scores + rep(replace(coefficients[1, ], is.na(coefficients[1, ]), 0), each = nrow(scores))
}
