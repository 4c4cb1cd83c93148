# From what Rust returns to a joint fit.

# `studies` names the traits, or the populations if these are not `traits`. `more` holds the fields of this entry point.
joint_result <- function(raw, model, names, studies, traits, more, intercept = NA_real_) {
  susie_report_course(raw, model$options)
  fit <- raw[c("alpha", "b1", "b2", "conditional_lfsr", "mixture_weights", "lbf", "lbf_variable", "V", "sigma2", "elbo",
               "converged", "pip")]
  fit[c("V", "var_y")] <- list(fit$V * model$largest_variance, model$var_y)
  units <- raw$units
  sets <- if (!is.null(model$options$sets)) susie_sets(raw$sets, model$options$sets)
  coefficients <- rbind(intercept, raw$coef, deparse.level = 0)
  dimnames(coefficients) <- list(c("(Intercept)", names %||% character(nrow(units))), studies)
  for (field in c("alpha", "lbf_variable")) colnames(fit[[field]]) <- names
  for (field in c("b1", "b2", "conditional_lfsr")) dimnames(fit[[field]]) <- list(NULL, names, studies)
  dimnames(fit$mixture_weights) <- list(NULL, names, model$components)
  dimnames(fit$sigma2) <- list(studies, studies)
  names(fit$pip) <- names
  fit <- c(fit, joint_sign_rates(fit$conditional_lfsr, fit$alpha, which(fit$V > 0)),
           list(coef = coefficients, intercept = coefficients[1, ], residual_variance = fit$sigma2, null_index = 0L,
                niter = length(fit$elbo), convergence = list(converged = fit$converged), convergence_method = "pip",
                variable_names = names, condition_names = studies), more)
  fit$sets <- sets
  fit$set_rule <- if (raw$margin) "margin" else model$options$sets$rule
  fit$effects <- joint_effects(fit, units)
  structure(fit, class = c("traitwise_joint", if (traits) "mvsusie", "susie"))
}

# The `lfsr` of each variant and the `single_effect_lfsr` of each effect, of which only those `present` are read.
joint_sign_rates <- function(conditional, alpha, present = seq_len(nrow(alpha))) {
  size <- dim(conditional)
  right <- matrix(0, size[2], size[3], dimnames = dimnames(conditional)[2:3])
  effects <- matrix(1, size[1], size[3], dimnames = list(paste0("L", seq_len(size[1])), dimnames(conditional)[[3]]))
  for (l in present) {
    rates <- `dim<-`(conditional[l, , ], size[2:3])
    right[] <- pmax.int(right, alpha[l, ] * (1 - rates))
    effects[l, ] <- pmin.int(alpha[l, ] %*% rates, 1)
  }
  list(lfsr = pmax(1 - right, 0), single_effect_lfsr = effects)
}

# A row for each set and study. `units` turns each variant's sizes into coefficients, and is 0 where a study lacks it.
joint_effects <- function(fit, units) {
  effects <- as.integer(fit$sets$cs_index)
  count <- ncol(units)
  l <- rep(effects, each = count)
  j <- rep(max.col(fit$alpha[effects, , drop = FALSE], "first"), each = count)
  k <- rep(seq_len(count), length(effects))
  unit <- units[cbind(j, k)]
  unit[unit == 0] <- NA
  mean <- fit$b1[cbind(l, j, k)] / fit$alpha[cbind(l, j)]
  variance <- fit$b2[cbind(l, j, k)] / fit$alpha[cbind(l, j)] - mean^2
  new_table(list(set = sprintf("L%d", l), study = fit$condition_names[k], lead = susie_labels(fit)[j],
                 effect = mean * unit, sd = sqrt(pmax(variance, 0)) * unit, lfsr = fit$single_effect_lfsr[cbind(l, k)]))
}

#' Local false sign rates of a joint fit
#'
#' These give the `lfsr` and `single_effect_lfsr` of a fit again, from its `conditional_lfsr` and `alpha`.
#'
#' @param clfsr A numeric array of effects by variants by traits: the rate if the effect is at that variant.
#' @param alpha A numeric matrix of effects by variants: the probability that it is.
#' @param weighted `TRUE` or `FALSE`: allow for that probability? If not, each variant has its least `clfsr`.
#' @return A matrix with a column for each trait, and a row for each variant or for each effect.
#' @family joint fine-mapping
#' @examples
#' fit <- mvsusie(susie_example$X, cbind(one = susie_example$y, two = rnorm(600)))
#' round(mvsusie_single_effect_lfsr(fit$conditional_lfsr, fit$alpha)[1:3, ], 3)
#' round(mvsusie_get_lfsr(fit$conditional_lfsr, fit$alpha)[susie_example$causal, ], 3)
#' @export
mvsusie_get_lfsr <- function(clfsr, alpha, weighted = TRUE) {
  alpha <- joint_check_rates(clfsr, alpha)
  if (!check_flag(weighted)) alpha[] <- 1
  joint_sign_rates(clfsr, alpha)$lfsr
}

#' @rdname mvsusie_get_lfsr
#' @export
mvsusie_single_effect_lfsr <- function(clfsr, alpha) {
  joint_sign_rates(clfsr, joint_check_rates(clfsr, alpha))$single_effect_lfsr
}

joint_check_rates <- function(clfsr, alpha) {
  if (!is.numeric(clfsr) || length(dim(clfsr)) != 3) {
    abort("`clfsr` must be an array of effects by variants by traits, not ", describe(clfsr), ".")
  }
  check_dim(check_matrix(alpha), dim(clfsr)[1:2], "the effects and variants of `clfsr`", arg = "alpha")
}
