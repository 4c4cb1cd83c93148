#' Colocalise every gene with a GWAS
#'
#' Compares each trait of `x` with each trait of `y` at each locus, on the variants that those two share. Files with a
#' tabix index are read a locus at a time, so a genome of all-pairs eQTL files needs little memory.
#'
#' @section The five hypotheses:
#' At a locus, neither trait has a causal variant (H0); only the first has (H1); only the second has (H2); they have
#' distinct ones (H3); or they share one (H4). Without LD, each trait is taken to have at most one, and the numbers are
#' those of `coloc::coloc.abf()`.
#'
#' The prior standard deviation of an effect is 0.2 for log odds ratios, and otherwise 0.15 times the trait's standard
#' deviation. That is `sdY`, or else is estimated from the standard errors, frequencies and sample sizes, or else is 1.
#' Where 1 is impossible, because the standard errors would mean under 32 people or over 22 million, the prior is scaled
#' to them as in [hyprcoloc()].
#'
#' @section Several signals:
#' With a panel or an `ld` object as `reference`, each trait is fine-mapped once for each locus by [susie_rss()], and
#' each two signals with credible sets are compared. A pair of traits in which either has no set keeps its
#' single-variant row. A trait whose z-scores are all below \eqn{\sqrt{2 \log p}}{sqrt(2 log(p))}, which chance reaches
#' among \eqn{p} variants, is not fine-mapped.
#'
#' A signal too weak for a credible set can still be confirmed by the other trait. It gets a row if H4 is above 0.5, and
#' is 0.1 higher than in any other row of either signal. Variants that the reference lacks are not used.
#'
#' @inheritSection scan_loci Indexed files
#' @inheritSection scan_loci Workers
#' @inheritSection scan_loci Checkpoints
#' @param x,y Summary statistics, as [read_sumstats()] takes them, or named lists of such inputs. A trait is named as in
#'   [effect_matrices()]. A lone input without a `trait` column is named after its file, or is `"x"` or `"y"`. Or both
#'   may be fits of class `susie`, or named lists of them: the result is then a plain data frame of their pairs of
#'   signals.
#' @param loci Regions, as in [scan_loci()]. By default, [find_loci()] of `x`.
#' @param reference `NULL` or a table of variants, for one causal variant in each trait; a panel from [read_genotypes()]
#'   or an `ld` object, for several. A named list gives each study its own, and lone inputs are `x` and `y` there.
#' @param p1,p2,p12 Numbers: the prior probabilities that a variant is causal for the first trait alone, for the second
#'   alone, and for both.
#' @param sdY `NULL`, or a numeric vector of standard deviations: one for all traits, one for `x` and one for `y`, or
#'   named by trait or study. `NA`, or no entry, leaves a trait's to be estimated.
#' @param ... Options of [susie_rss()], such as `L`, or `prior_weights` named by variant.
#' @param binary.outcomes `NULL`, or a logical vector in any form of `sdY`: are the effects log odds ratios? By default
#'   they are if the study gives odds ratios, or gives its cases and has standard errors too large for a linear model.
#' @inheritParams scan_loci
#' @return A data frame that is also a [scan][scan-methods], with a row for each pair of traits or of signals:
#'   * `locus`, `trait_1` (of `x`), `trait_2` (of `y`), and the `n_variants` that they share. Pairs that share fewer
#'     than two have no row.
#'   * `lead_1`, `lead_2`: each one's most probable variant, among all of its own.
#'   * `PP.H0` to `PP.H4`: the posterior probabilities.
#'   * `candidate`: the variant that they most probably share, if they share one; that probability, `candidate_pp`; and
#'     its `chromosome`, `base_pair_location`, `effect_allele` and `other_allele`.
#'   * `ratio`, `ratio_se`: the effect on `trait_1` for each unit of `trait_2` at the candidate, net of their other
#'     signals, and its standard error by the delta method. It means little unless H4 is probable.
#'   * `lead_missing`: does either study lack the other's lead? The shared variants may then miss the causal one.
#'   * `cs_1`, `cs_2`: each signal's set in [credible_sets()]; 0 for a weak signal; `NA` for the trait as a whole.
#'   * `ld_doubtful`: as in [scan_loci()]; `NA` without LD.
#'
#'   `summary()` ranks the genes: it gives the best row of each pair of traits, by locus and `rank`, with the most
#'   probable hypothesis as a `verdict`.
#' @references Giambartolomei C and others (2014). Bayesian test for colocalisation between pairs of genetic association
#'   studies using summary statistics. *PLoS Genetics* 10, e1004383.
#'
#'   Wallace C (2021). A more accurate method for colocalisation analysis allowing for multiple causal variants. *PLoS
#'   Genetics* 17, e1009440.
#' @seealso [plot_locus()] for the figure, and `vignette("colocalize")`.
#' @family scan
#' @export
#' @examples
#' example <- function(file) system.file("extdata", file, package = "traitwise")
#' found <- colocalize(example("ldl.fastGWA.gz"), list(liver = example("liver.tsv.gz")),
#'                     reference = read_genotypes(example("panel.bed")))
#' summary(found)
colocalize <- function(x, y, loci = NULL, reference = NULL, p1 = 1e-4, p2 = 1e-4, p12 = 1e-5, sdY = NULL, ...,
                       binary.outcomes = NULL, checkpoint = NULL, BPPARAM = BiocParallel::SerialParam()) {
  if (missing(x) || missing(y)) abort("Give both `x` and `y`, such as a GWAS and the eQTL of each tissue.")
  workers <- if (!missing(BPPARAM)) scan_check_workers(BPPARAM)
  probability <- function(p, arg) check_number(p, min = 0, max = 1, open = TRUE, arg = arg)
  priors <- c(probability(p1, "p1"), probability(p2, "p2"), probability(p12, "p12"))
  if (is_susie_fits(x) || is_susie_fits(y)) {
    if (length(c(loci, reference, sdY, binary.outcomes, checkpoint, workers)) + ...length() > 0) {
      abort("With fits as `x` and `y`, only `p1`, `p2` and `p12` apply. Leave out the other arguments.")
    }
    return(colocalize_fits(x, y, priors))
  }
  has_ld <- is_ld_reference(reference)
  if (!has_ld && ...length() > 0) {
    abort("`...` holds ", first_few(quoted(...names() %||% "")), ", but options of fine-mapping need a panel or an ",
          "`ld` object as `reference`.")
  }
  job <- scan_job(list(name = "colocalize", analyse = colocalize_locus, options = scan_susie_options(),
                       needs_ld = has_ld, columns = colocalize_columns,
                       cells = c(sample_size = "n", frequency = "effect_allele_frequency")), list(...), reference)
  sides <- colocalize_studies(x, y, is.null(loci))
  names <- lapply(sides, function(studies) vapply(studies, `[[`, "", "name"))
  studies <- c(sides$x, sides$y)
  odds <- vapply(studies, function(study) has_odds_ratios(study$header), NA)
  job$arguments$pairs <- list(x = names$x, priors = priors, odds = unlist(names, use.names = FALSE)[odds],
                              sdY = colocalize_by_study(sdY, names, "sdY", 1e-50, 1e50),
                              binary = colocalize_by_study(binary.outcomes, names, "binary.outcomes", 0, 1))
  found <- scan_genome(studies, job, loci, reference, checkpoint, workers)
  colocalize_warn_unknown(job$arguments$pairs, c(unlist(names), found$trait_1, found$trait_2))
  `class<-`(found, c("traitwise_colocalization", class(found)))
}

# The `scan_studies()` of each side, each with its `header`.
colocalize_studies <- function(x, y, finds_loci) {
  sides <- Map(list(x = x, y = y), c("x", "y"), f = function(given, side) {
    inputs <- study_inputs(given, side)
    studies <- scan_studies(inputs, finds_loci && side == "x")
    for (k in seq_along(studies)) studies[[k]]$header <- input_columns(studies[[k]]$input)
    if (attr(inputs, "lone")) {
      studies[[1]][c("name", "said_as", "label")] <- list(side, side, file_label(given) %||% side)
    }
    studies
  })
  first <- lapply(sides, `[[`, 1)
  # Two lone inputs, such as two tissues, may name their traits alike.
  if (first$x$prefix == "" && first$y$prefix == "") {
    labels <- if (first$x$label == first$y$label) c(x = "x", y = "y") else c(x = first$x$label, y = first$y$label)
    prefixed <- all(vapply(first, function(study) any(is_named_as(study$header, "trait")), NA))
    for (side in names(sides)) {
      label <- labels[[side]]
      sides[[side]][[1]][c("label", "prefix")] <- list(label, if (prefixed) paste0(label, ":") else "")
    }
  }
  names <- vapply(c(sides$x, sides$y), `[[`, "", "name")
  if (anyDuplicated(names)) {
    abort("`x` and `y` both have a study called ", quoted(names[anyDuplicated(names)]),
          ". Give each a name of its own.")
  }
  sides
}

# "ldl" for "data/ldl.tsv.gz"; NULL for anything but one path.
file_label <- function(input) {
  if (!is.character(input) || length(input) != 1 || is.na(input)) return(NULL)
  sub("(.)[.][^.]*$", "\\1", sub("[.](b?gz|zst|bz2|xz|zip)$", "", basename(system_path(input))))
}

# The names of an input's columns, as far as they can be told without reading it. Its reader words any fault.
input_columns <- function(input) {
  if (!is.character(input)) return(if (is.data.frame(input)) names(input) else character())
  tryCatch(suppressWarnings(open_sumstats_for(input[[1]], sumstats_request())$names),
           error = function(error) character())
}

# A harmonised file of the GWAS Catalog has columns for both, whatever its trait.
has_odds_ratios <- function(header) any(is_named_as(header, "odds_ratio")) && !any(is_named_as(header, "beta"))

# `sdY` or the like, named by study or trait. `names` has the studies of `x` and of `y`.
colocalize_by_study <- function(values, names, arg, min, max) {
  if (is.null(values)) return(numeric())
  if (is.logical(values)) values <- values + 0
  check_numbers(if (is.numeric(values)) replace(values, is.na(values), max) else values, min = min, max = max,
                arg = arg)
  if (!is.null(names(values))) return(values)
  if (!length(values) %in% 1:2) {
    abort("`", arg, "` must have one value, one for `x` and one for `y`, or names, but has ", length(values), ".")
  }
  stats::setNames(rep(rep_len(values, 2), lengths(names)), unlist(names))
}

colocalize_warn_unknown <- function(pairs, known) {
  unknown <- setdiff(c(names(pairs$sdY), names(pairs$binary)), known)
  if (length(unknown) > 0) {
    warn("`sdY` or `binary.outcomes` names ", first_few(quoted(unknown)),
         ", which is no study, and no trait of any locus.")
  }
}

#' @rdname colocalize
#' @param object A result of `colocalize()`, or some of its rows.
#' @export
summary.traitwise_colocalization <- function(object, ...) {
  if (!all(names(colocalize_columns) %in% names(object)) || is.null(object[["locus"]])) {
    return(summary(as.data.frame(object), ...))
  }
  rows <- as.data.frame(object)
  rows <- rows[order(match(rows$locus, rows$locus), match(rows$trait_1, rows$trait_1), -rows$PP.H4), ]
  within <- paste(match(rows$locus, rows$locus), match(rows$trait_1, rows$trait_1))
  best <- !duplicated(paste(within, rows$trait_2))
  rows <- rows[best, ]
  likeliest <- max.col(as.matrix(rows[paste0("PP.H", 0:4)]), "first")
  new_table(c(rows[c("locus", "trait_1")], list(rank = sequence(rle(within[best])$lengths)), rows["trait_2"],
              list(verdict = colocalize_verdicts[likeliest]),
              rows[c("PP.H4", "PP.H3", "candidate", "ratio", "ratio_se", "n_variants", "lead_missing", "ld_doubtful")]))
}

colocalize_verdicts <- c("neither", "first only", "second only", "distinct", "shared")
