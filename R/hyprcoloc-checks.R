# The arguments of the colocalisation calls, checked and put as Rust takes them.

hyprcoloc_region <- function(effect.est, effect.se, binary.outcomes, trait.subset, trait.names, snp.id, ld.matrix,
                             trait.cor, sample.overlap, ind.traits, trait.sd, guard) {
  variants <- NULL
  if (missing(effect.se) && is_effect_matrices(effect.est)) {
    variants <- effect.est$variants
    effect.se <- effect.est$se
    effect.est <- effect.est$beta
    trait.names <- trait.names %||% colnames(effect.est)
    snp.id <- snp.id %||% rownames(effect.est)
  }
  estimates <- check_matrix(effect.est)
  is_alike <- is.double(effect.se) && identical(attributes(effect.se), attributes(estimates))
  errors <- if (is_alike) effect.se else hyprcoloc_errors(effect.se, estimates)
  size <- dim(estimates)
  names <- if (is.null(trait.names)) {
    sprintf("%d", seq_len(size[2]))
  } else {
    as_labels(check_labels(trait.names, size[2], "column of `effect.est`"))
  }
  if (!is.null(snp.id)) check_labels(snp.id, size[1], "row of `effect.est`")
  columns <- hyprcoloc_columns(trait.subset, names)
  region <- list(effect.est = estimates, effect.se = errors, trait.names = names, snp.id = snp.id, columns = columns,
                 labels = names[columns], guard = check_flag(guard), prior_sd = NULL, correlation = NULL, ld = NULL,
                 variants = variants, column_names = if (is.null(trait.names)) dimnames(estimates)[[2]])
  binary <- if (is.null(binary.outcomes)) rep.int(0, size[2]) else hyprcoloc_binary(binary.outcomes, region)
  region$prior_sd <- hyprcoloc_prior_sd(region, binary, trait.sd)
  ind.traits <- check_flag(ind.traits)
  if (is.null(trait.cor) && is.null(sample.overlap)) return(region)
  correlation <- hyprcoloc_correlation(trait.cor, sample.overlap, ind.traits, region)
  if (!is.null(correlation)) region[c("correlation", "ld")] <- list(correlation, hyprcoloc_ld(ld.matrix, region))
  region
}

hyprcoloc_errors <- function(effect.se, estimates) {
  errors <- check_dim(check_matrix(effect.se), dim(estimates), "the shape of `effect.est`", arg = "effect.se")
  check_same_order(rownames(errors), rownames(estimates), "The row names of `effect.se`", "`effect.est`")
  check_same_order(colnames(errors), colnames(estimates), "The column names of `effect.se`", "`effect.est`")
  errors
}

# The prior standard deviation of each column's effects. The one pass that judges the units also checks the values.
hyprcoloc_prior_sd <- function(region, binary, trait.sd) {
  prior_sd <- effect_prior_sd[1 + binary]
  unknown <- region$columns[region$guard]
  if (!is.null(trait.sd)) {
    stated <- rep_len(!is.na(trait.sd), length(binary))
    trait.sd <- check_numbers(replace(trait.sd, is.na(trait.sd), 1), if (length(trait.sd) != 1) length(binary),
                              min = 1e-50, max = 1e50, arg = "trait.sd")
    hyprcoloc_check_order(names(trait.sd), region, "The names of `trait.sd`")
    prior_sd <- prior_sd * trait.sd
    unknown <- unknown[!stated[unknown]]
  }
  replacements <- native(rs_hyprcoloc_units(region$effect.est, region$effect.se, unknown, prior_sd))
  if (is.null(replacements)) hyprcoloc_refuse_values(region$effect.est, region$effect.se)
  rescaled <- !is.na(replacements)
  if (any(rescaled)) {
    prior_sd[unknown[rescaled]] <- replacements[rescaled]
    names <- (region$column_names %||% region$trait.names)[unknown[rescaled]]
    inform("The effects of ", first_few(quoted(names)), " do not fit the prior of a standardised trait, so it was ",
           "scaled to their standard errors. `trait.sd` sets the scale.")
  }
  prior_sd
}

hyprcoloc_refuse_values <- function(estimates, errors) {
  axes <- c("SNP", "trait")
  check_finite(estimates, axes, arg = "effect.est")
  check_finite(errors, axes, arg = "effect.se")
  bad <- match(TRUE, errors <= 0)
  abort("There are ", if (errors[bad] == 0) "zero" else "negative", " values in effect.se, first at ",
        locate(errors, bad, axes), ". Standard errors must be positive: remove those SNPs.")
}

# With one SNP, no trait can have another, and the alignment probability would be 1 whatever the data.
hyprcoloc_check_snps <- function(region, settings) {
  if (region$guard && dim(region$effect.est)[1] == 1 && settings$bb.selection != "reg.only") {
    abort("`effect.est` has one SNP, which cannot tell a shared causal variant from distinct ones in LD. ",
          "Give all the SNPs of the region, in rows.")
  }
}

# `what` describes the `names` of an argument that has a value for each trait.
hyprcoloc_check_order <- function(names, region, what) {
  check_same_order(names, colnames(region$effect.est) %||% region$trait.names, what, "`effect.est`")
}

hyprcoloc_binary <- function(binary.outcomes, region) {
  check_labels(binary.outcomes, length(region$trait.names), "column of `effect.est`")
  if (!(is.numeric(binary.outcomes) || is.logical(binary.outcomes)) || !all(binary.outcomes %in% 0:1)) {
    abort("`binary.outcomes` must hold only 0 (quantitative) and 1 (case-control), or FALSE and TRUE.")
  }
  hyprcoloc_check_order(names(binary.outcomes), region, "The names of `binary.outcomes`")
  as.vector(binary.outcomes)
}

hyprcoloc_columns <- function(trait.subset, labels) {
  columns <- if (is.null(trait.subset)) {
    seq_along(labels)
  } else if (is.character(trait.subset) || is.factor(trait.subset)) {
    hyprcoloc_named_columns(as.character(trait.subset), labels)
  } else {
    check_numbers(trait.subset, min = 1, max = length(labels))
  }
  if (!is.null(trait.subset) && (anyDuplicated(columns) || any(columns != round(columns)))) {
    abort("`trait.subset` must hold distinct whole numbers, not ", first_few(columns), ".")
  }
  if (length(columns) < 2) {
    abort("Colocalisation needs at least two traits, but `",
          if (is.null(trait.subset)) "effect.est" else "trait.subset", "` has ", length(columns), ".")
  }
  as.integer(columns)
}

hyprcoloc_named_columns <- function(wanted, labels) {
  inexact <- setdiff(wanted, labels)
  unknown <- inexact[!tolower(inexact) %in% tolower(labels)]
  if (length(unknown) > 0) {
    abort("`trait.subset` has ", first_few(quoted(unknown)), ", but `trait.names` holds ", first_few(quoted(labels)),
          ". Column names are not used: pass them as `trait.names`.")
  }
  which(labels %in% wanted | tolower(labels) %in% tolower(inexact))
}

# The correlation of the analysed traits' errors, or NULL for the independent model.
hyprcoloc_correlation <- function(trait.cor, sample.overlap, ind.traits, region) {
  by_trait <- function(x, arg) {
    if (is.null(x)) return(NULL)
    x <- check_finite(check_matrix(x, arg = arg), arg = arg)
    check_dim(x, rep(length(region$trait.names), 2), "a row and a column for each trait", arg = arg)
    hyprcoloc_check_order(colnames(x), region, paste0("The column names of `", arg, "`"))
    x
  }
  if (inherits(trait.cor, "ldsc") && !is.null(sample.overlap)) {
    abort("`trait.cor` is a result of `ldsc()`, which allows for the overlap already. Drop `sample.overlap`.")
  }
  is_numbered <- identical(region$trait.names, as_labels(seq_along(region$trait.names)))
  names <- if (is_numbered) colnames(region$effect.est) else region$trait.names
  trait.cor <- error_correlation(trait.cor, names, length(region$trait.names))
  correlation <- by_trait(trait.cor, "trait.cor")
  overlap <- by_trait(sample.overlap, "sample.overlap")
  if (ind.traits || is.null(correlation) || sum(correlation != 0) == sum(diag(correlation) != 0)) return(NULL)

  correlation <- (correlation * (overlap %||% 1))[region$columns, region$columns]
  if (max(abs(correlation - t(correlation)), abs(diag(correlation) - 1)) > 1e-6) {
    abort("`trait.cor` times `sample.overlap` must be symmetric and positive definite, with 1 on the diagonal. ",
          "Give whole matrices, and correlations, not covariances.")
  }
  correlation <- (correlation + t(correlation)) / 2
  diag(correlation) <- 1
  correlation
}

hyprcoloc_ld <- function(ld.matrix, region) {
  if (is.null(ld.matrix)) return(NULL)
  snps <- rownames(region$effect.est) %||% if (!is.numeric(region$snp.id)) region$snp.id
  check_ld(ld.matrix, nrow(region$effect.est), snps, "ld.matrix", "effect.est")$storage
}

# A loop over small regions repeats its settings, and checking them would take longer than the analysis.
hyprcoloc_last <- new.env(parent = emptyenv())

hyprcoloc_checked_once <- function(given) {
  last <- hyprcoloc_last$call
  if (identical(given, last$given)) return(last$settings)
  settings <- do.call("hyprcoloc_call_settings", given, quote = TRUE)
  # That selection may warn, and should each time.
  if (settings$bb.selection != "reg.only") hyprcoloc_last$call <- list(given = given, settings = settings)
  settings
}

hyprcoloc_call_settings <- function(traits, sensitivity, bb.alg, bb.selection, reg.steps, sense.1, sense.2, reg.thresh,
                                    align.thresh, prior.1, prior.c, prior.12, prior.2, prior.c_given, uniform.priors,
                                    snpscores) {
  sensitivity <- check_flag(sensitivity)
  clustering <- check_flag(bb.alg) && !sensitivity
  steps <- function(x, arg) check_count(x, min = 0, max = traits, arg = arg)
  reg.steps <- steps(reg.steps, "reg.steps")
  if (sensitivity) {
    reg.steps <- c(steps(sense.1, "sense.1"), steps(sense.2, "sense.2"))
    if (sense.1 >= sense.2) abort("`sense.1` (", sense.1, ") must be below `sense.2` (", sense.2, ").")
  }
  prior.c <- hyprcoloc_conditional_prior(prior.1, prior.c, prior.12, prior.2, prior.c_given, check_number)
  c(hyprcoloc_settings(bb.selection, reg.steps, reg.thresh, align.thresh, prior.1, prior.c, uniform.priors, snpscores,
                       clustering, check_number), sensitivity = sensitivity, clustering = clustering)
}

# `check` is `check_number`, or `check_numbers` for a grid of settings; likewise below.
hyprcoloc_conditional_prior <- function(prior.1, prior.c, prior.12, prior.2, prior.c_given, check) {
  probability <- function(x, arg) {
    if (length(x) == 0) abort("`", arg, "` is empty. Give a probability.")
    check(x, min = 0, max = 1, open = TRUE, arg = arg)
  }
  if (!is.null(prior.2) && (prior.c_given || !is.null(prior.12))) {
    abort("`prior.2` is an older spelling of `1 - prior.c`. Give only one of `prior.2`, `prior.c` and `prior.12`.")
  }
  if (!is.null(prior.12)) {
    prior.12 <- probability(prior.12, "prior.12")
    return(prior.12 / (check_number(prior.1, min = 0, max = 1, open = TRUE) + prior.12))
  }
  if (is.null(prior.2)) probability(prior.c, "prior.c") else 1 - probability(prior.2, "prior.2")
}

# Every combination of the steps, thresholds and conditional priors; a NULL `align.thresh` follows `reg.thresh`.
hyprcoloc_settings <- function(bb.selection, reg.steps, reg.thresh, align.thresh, prior.1, prior.c, uniform.priors,
                               snpscores, clustering, check) {
  uniform <- check_flag(uniform.priors)
  threshold <- function(x, arg) {
    if (identical(x, "default")) return(if (uniform) 0.7 else 0.5)
    check(x, min = if (!clustering) 0 else if (uniform) 0.6 else 0.5, max = 1, arg = arg)
  }
  axes <- list(reg.steps = as.double(reg.steps), reg.thresh = threshold(reg.thresh, "reg.thresh"), prior.c = prior.c)
  if (!is.null(align.thresh)) axes$align.thresh <- threshold(align.thresh, "align.thresh")
  sizes <- lengths(axes)
  if (any(sizes == 0)) abort("`", names(axes)[sizes == 0][1], "` is empty. Give at least one value.")
  if (prod(sizes) > 1e6) {
    abort("`reg.thresh`, `align.thresh` and `prior.c` have over a million combinations. Give fewer.")
  }
  if (any(sizes > 1)) axes <- as.list(expand.grid(axes, KEEP.OUT.ATTRS = FALSE))
  axes$align.thresh <- axes$align.thresh %||% axes$reg.thresh

  selection <- hyprcoloc_selection(bb.selection)
  if (clustering && selection == "reg.only" && any(axes$reg.thresh < 0.9)) {
    warn("With `bb.selection = \"reg.only\"`, a `reg.thresh` below 0.9 finds many false clusters. Consider raising it.")
  }
  c(axes, list(prior.1 = check_number(prior.1, min = 0, max = 1, open = TRUE), uniform.priors = uniform,
               bb.selection = selection, snpscores = check_flag(snpscores)))
}

hyprcoloc_selection <- function(bb.selection) {
  if (identical(bb.selection, "regional")) return(bb.selection)
  selection <- tolower(check_string(bb.selection))
  if (selection == "alignment") "align" else check_choice(selection, c("regional", "align", "reg.only"), "bb.selection")
}
