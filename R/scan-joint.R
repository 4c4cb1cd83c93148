# The methods of a scan that fine-map all the traits or populations of a locus together.

scan_joint_columns <- function() c(scan_susie_columns, list(effect = double(), lfsr = double()))

# The options of the function `fit`, but for its `data`.
scan_joint_options <- function(fit, data) {
  setdiff(c(names(formals(fit)), names(formals(joint_model))[-(1:5)]), c("...", "s_init", data))
}

scan_mvsusie <- function(effects, lds, arguments) {
  if (!all(vapply(lds, identical, NA, lds[[1]]))) {
    abort("\"mvsusie\" needs one `reference` for all studies. For several populations, use \"susie_ancestries\".")
  }
  Z <- effects$beta / effects$se
  rows <- seq_len(nrow(Z))
  if (is.null(arguments[["N"]]) && !anyNA(effects$n)) {
    arguments$N <- matrix(vapply(seq_len(ncol(Z)), scan_sample_sizes, double(nrow(Z)), effects = effects, rows = rows),
                          nrow(Z))
  }
  for (arg in intersect(c("residual_variance", "varY"), names(arguments))) {
    known <- if (is.matrix(arguments[[arg]])) match(colnames(Z), colnames(arguments[[arg]]))
    if (length(known) > 0 && !anyNA(known)) arguments[[arg]] <- arguments[[arg]][known, known, drop = FALSE]
  }
  arguments$prior_weights <- effects$prior_weights %||% arguments$prior_weights
  scan_joint_rows(do.call("mvsusie_rss", c(alist(Z, scan_trait_ld(lds[[1]], rows)), arguments)), effects)
}

scan_ancestries <- function(effects, lds, arguments) {
  if (anyDuplicated(effects$study)) {
    abort(effects$study[anyDuplicated(effects$study)], ": The study has several traits. Give the rows of one.")
  }
  sizes <- arguments[["n"]]
  if (!is.null(sizes)) {
    if (is.null(names(sizes))) abort("`n` must be named by study.")
    sizes <- stats::setNames(ancestry_list(as.list(sizes), effects$study, "n"), colnames(effects$beta))
  }
  given <- ancestries_of_effects(effects, sizes, lds)
  arguments$n <- NULL
  if (!is.null(effects$prior_weights)) arguments$prior_weights <- stats::setNames(effects$prior_weights, given$labels)
  scan_joint_rows(do.call("ancestries_fit", c(alist(given), arguments)), effects)
}

# A row for each member of a set in each study that has it. A set is kept once, for the studies that it acts in.
scan_joint_rows <- function(fit, effects) {
  sets <- fit$sets$cs
  studies <- fit$condition_names
  cs <- rep(seq_along(sets), lengths(sets))
  variant <- as.integer(unlist(sets))
  members <- list(cs = cs, variant = variant, pip = unname(fit$pip[variant]),
                  min_abs_corr = as.double(fit$sets$purity[[1]])[cs], converged = rep(fit$converged, length(cs)),
                  ld_doubtful = rep(scan_ld_doubtful(fit), length(cs)))
  cells <- which(!is.na(fit$z[variant, , drop = FALSE]), arr.ind = TRUE)
  cells <- unname(cells[order(cs[cells[, 1]], cells[, 2]), , drop = FALSE])
  rows <- lapply(members, `[`, cells[, 1])
  of_set <- (rows$cs - 1L) * length(studies) + cells[, 2]
  rows <- c(rows, variant_rows(effects$variants, rows$variant),
            list(trait = studies[cells[, 2]], z = fit$z[cbind(rows$variant, cells[, 2])],
                 effect = unname(fit$coef[cbind(rows$variant + 1L, cells[, 2])] / rows$pip),
                 lfsr = fit$effects$lfsr[of_set]))
  rates <- matrix(fit$effects$lfsr, length(studies))
  acts_in <- vapply(seq_along(sets), function(set) {
    toString(studies[rates[, set] < joint_acts_below | rates[, set] == min(rates[, set])])
  }, "")
  list(rows = new_table(rows[names(scan_joint_columns())]),
       sets = scan_sets(effects, c(members, list(trait = acts_in[cs]))))
}
