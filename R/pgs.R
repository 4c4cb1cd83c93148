#' Read a published polygenic score
#'
#' Reads a scoring file of the PGS Catalog, or either format of [write_pgs()]. [polygenic_score()] does this itself when
#' it is given the path; read the file first to see it, to choose rows, or for [liftover()].
#'
#' * In a harmonised file, `hm_chr` and `hm_pos` are the site, and a row without them has none: builds are never mixed.
#'   `hm_rsID` comes before `rsID`, and `hm_inferOtherAllele` stands in for `other_allele` if it names just one.
#' * Weights whose `weight_type` is an odds ratio, a hazard ratio or a relative risk are replaced by their logs. Some
#'   files give that type to what are logs already, so they are left alone if one is not positive or their median is
#'   below 0.5. A message says which it was.
#' * Haplotypes, diplotypes and interactions cannot be scored from single variants, and are refused.
#'
#' @param file A string, the path; or a data frame with the file's columns.
#' @param weight_type A string: `"beta"` takes the weights as they are, and `"ratio"` takes their logs, whatever the
#'   file says.
#' @return A data frame of `rsid`, `chromosome`, `base_pair_location`, `effect_allele`, `other_allele`, `beta` and
#'   `effect_allele_frequency`; then those of `trait`, `is_dominant`, `is_recessive` and `dosage_0_weight` to
#'   `dosage_2_weight` that it uses. Where a row has the last three, its `beta` is half the range from 0 to 2 copies.
#' @family files
#' @examples
#' file <- tempfile()
#' writeLines(c("#weight_type=OR", "rsID,effect_allele,other_allele,effect_weight,is_recessive",
#'              "rs1,A,G,1.2,False", "rs2,T,C,1.5,True"), file)
#' read_pgs(file)
#' unlink(file)
#' @export
read_pgs <- function(file, weight_type = c("auto", "beta", "ratio")) {
  weight_type <- check_choice(weight_type, c("auto", "beta", "ratio"))
  if (is.data.frame(file)) return(standardise_weights(file, "file", weight_type = weight_type))
  weights <- read_weights_file(check_string(file), weight_type)
  weights %||% cannot_read(quoted(file), "it has no header with `effect_weight`, as a scoring file does. For the ",
                           "results of a study, see `read_sumstats()`.")
}

pgs_refused_columns <- c(is_haplotype = "a haplotype", is_diplotype = "a diplotype", is_interaction = "an interaction")

# A header with the Catalog's own columns, or that of `write_pgs(format = "plink")`.
pgs_header_pattern <- paste0("^(?!\\W*#.*=).*\\b(effect_weight|dosage_0_weight|is_dominant|is_recessive)\\b|",
                             "^\\W*ID\\W+A1\\W+BETA\\W*$")
# The Catalog writes about 20 lines before its header.
pgs_longest_preamble <- 200

# Every function takes weights through this, so that none is taken for additive that is not.
as_weights <- function(x, arg) {
  if (is_sumstats_table(x)) return(standardise_weights(x, arg))
  scores <- if (is.character(x) && !anyNA(x)) lapply(unname(x), read_weights_file)
  others <- vapply(scores, is.null, NA)
  if (all(others)) return(as_sumstats(x, arg, needs = "weights"))
  if (any(others)) abort("`", arg, "` mixes scoring files with others, such as ", quoted(x[others][1]), ".")
  if (length(scores) == 1) return(scores[[1]])
  # Different scores of the Catalog are not the chromosomes of one.
  ids <- vapply(scores, function(score) attr(score, "pgs_id") %||% "", "")
  are_published <- all(grepl("^PGS[0-9]+$", ids, useBytes = TRUE))
  if (are_published && length(unique(ids)) > 1) scores <- Map(cbind, scores, trait = ids)
  new_table(stack_columns(lapply(scores, as.list)))
}

# NULL if it is no scoring file.
read_weights_file <- function(path, weight_type = "auto") {
  file <- plain_file(path)
  header <- find_header(file, pgs_header_pattern, most = pgs_longest_preamble)
  if (is.null(header)) return(NULL)
  stated <- function(key) {
    pattern <- paste0("^\\W*#\\s*", key, "\\s*=\\s*([^\\t;,\"]*).*")
    line <- grep(pattern, header$before, ignore.case = TRUE, perl = TRUE, value = TRUE, useBytes = TRUE)
    if (length(line) > 0) sub(pattern, "\\1", line[1], ignore.case = TRUE, perl = TRUE, useBytes = TRUE)
  }
  columns <- read_text(path, list(skip = length(header$before)), file)
  if (identical(header_keys(names(columns)), c("id", "a1", "beta"))) names(columns)[2] <- "effect_allele"
  rows <- length(columns[[1]])
  if (isTRUE(rows < strtoi(stated("variants_number"), 10))) {
    warn(quoted(path), " has ", counted(rows, "variant"), ", but its header says ", stated("variants_number"),
         ". If none was removed on purpose, it is cut short.")
  }
  weights <- standardise_weights(new_table(columns), NULL, quoted(path), weight_type, stated("weight_type"))
  `attr<-`(weights, "pgs_id", stated("pgs_id"))
}

# `x` is a table that was given as `arg`, or read from the file `source`, whose header has `stated` its weights' type.
standardise_weights <- function(x, arg, source = paste0("`", arg, "`"), weight_type = "auto", stated = NULL) {
  if (NROW(x) == 0) cannot_read(source, "it has no rows.")
  columns <- table_columns(x)
  keys <- header_keys(names(columns))
  is_catalog <- any(c("effect_weight", pgs_model_columns, names(pgs_refused_columns)) %in% keys)
  if (!is_catalog && !is.null(arg) && weight_type == "auto") return(as_sumstats(x, arg, needs = "weights"))
  # An empty column is an absent one.
  column <- function(key) if (key %in% keys && !is_all_missing(columns[[match(key, keys)]])) columns[[match(key, keys)]]
  number <- function(key) if (!is.null(column(key))) as_numbers(column(key), key, source)
  flag <- function(key) if (!is.null(column(key))) pgs_flags(column(key), key, source)
  pgs_check_single_variants(flag, source)
  found <- find_fields(columns, pgs_fields(keys), keys)
  own <- pgs_dosage_weights(lapply(pgs_dosage_columns, number), source)
  if (!is.null(own) && is.null(found$values[["beta"]])) found$values$beta <- NA
  check_sumstats_fields(found, columns, "weights", source)
  found$values$rsid <- first_known(column("hm_rsid"), found$values[["rsid"]])
  lone <- function(alleles) replace(as_alleles(alleles), grepl("/", alleles, fixed = TRUE, useBytes = TRUE), NA)
  found$values$other_allele <- first_known(lone(found$values[["other_allele"]]), lone(column("hm_inferotherallele")))

  beta <- number(header_keys(found$names["beta"]))
  if (is.null(beta) && !is.null(found$values[["odds_ratio"]])) {
    beta <- number(header_keys(found$names["odds_ratio"]))
    weight_type <- "ratio"
  }
  beta <- pgs_log_weights(beta %||% rep(NA_real_, NROW(x)), weight_type, column("weight_type") %||% stated, source)
  if (!is.null(own)) beta <- ifelse(is.na(own[[1]]), beta, (own[[3]] - own[[1]]) / 2)
  frequency <- number(header_keys(found$names["effect_allele_frequency"])) %||% rep(NA_real_, NROW(x))
  kinds <- pgs_kinds(flag, source)
  new_table(c(variant_columns(found, NROW(x), source),
              list(beta = beta, effect_allele_frequency = within_unit(frequency, "frequencies", source)),
              if (!is.null(found$values[["trait"]])) list(trait = as_labels(found$values[["trait"]])), kinds, own))
}

# `flag(key)` gives a logical column, or NULL.
pgs_check_single_variants <- function(flag, source) {
  for (key in names(pgs_refused_columns)) {
    if (!any(flag(key))) next
    cannot_read(source, "row ", which(flag(key))[1], " is ", pgs_refused_columns[[key]], " (`", key, "`), which ",
                "cannot be scored from single variants. Remove such rows to score the rest.")
  }
}

# Those of `is_dominant` and `is_recessive` that mark any row.
pgs_kinds <- function(flag, source) {
  kinds <- Filter(any, sapply(pgs_model_columns[1:2], flag, simplify = FALSE))
  both <- which(kinds[["is_dominant"]] & kinds[["is_recessive"]])
  if (length(both) > 0) cannot_read(source, "row ", both[1], " is marked both dominant and recessive. Choose one.")
  kinds
}

# The Catalog's names, for `find_fields()`.
pgs_fields <- function(keys) {
  list(chromosome = if ("hm_pos" %in% keys) "hm_chr", base_pair_location = "hm_pos", rsid = c("rsid", "hm_rsid"),
       other_allele = c("other_allele", "reference_allele"), beta = "effect_weight",
       effect_allele_frequency = "allelefrequency_effect")
}

pgs_flags <- function(x, key, source) {
  text <- upper_text(x)
  bad <- match(FALSE, text %in% c("TRUE", "T", "1", "FALSE", "F", "0", NA), 0)
  if (bad > 0) cannot_read(source, "`", key, "` must be True or False, but row ", bad, " has ", quoted(x[bad]), ".")
  text %in% c("TRUE", "T", "1")
}

# The three columns by name, or NULL.
pgs_dosage_weights <- function(own, source) {
  if (all(lengths(own) == 0)) return(NULL)
  known <- Reduce(`+`, lapply(own[lengths(own) > 0], is.finite))
  if (any(known %in% 1:2)) {
    cannot_read(source, "row ", which(known %in% 1:2)[1], " has only some of ", toString(pgs_dosage_columns),
                ". Give all three, or none.")
  }
  stats::setNames(own, pgs_dosage_columns)
}

# Ratios lie about 1, and their logs about 0.
pgs_least_median_ratio <- 0.5

# `stated` is the file's type, for all rows or for each.
pgs_log_weights <- function(weights, weight_type, stated, source) {
  if (weight_type == "beta") return(weights)
  if (weight_type == "auto") {
    names <- "^\\W*(OR|HR|RR|(odds|hazards?|risk)[\\W_]*ratios?|relative[\\W_]*risks?)\\b(?!.*(log|ln|beta))"
    ratios <- which(grepl(names, stated %||% "", ignore.case = TRUE, perl = TRUE, useBytes = TRUE) & !is.na(weights))
    if (length(ratios) == 0) return(weights)
    are_logs <- any(weights[ratios] <= 0) || stats::median(weights[ratios]) < pgs_least_median_ratio
    inform("The `weight_type` of ", source, " is a ratio, ",
           if (are_logs) "but its weights must be logs already." else "so the logs of its weights are used.",
           " To choose, see `weight_type` in `read_pgs()`.")
    return(if (are_logs) weights else replace(weights, ratios, log(weights[ratios])))
  }
  bad <- match(TRUE, weights <= 0, 0)
  if (bad > 0) cannot_read(source, "row ", bad, " has the weight ", weights[bad], ", which cannot be a ratio.")
  log(weights)
}
