#' Strong and random tests for MASH and FLASH
#'
#' Goes once through the all-pairs files of several tissues. It keeps each gene's strongest test, and a uniform sample
#' of all tests, for [mash_workflow()] and [flash_workflow()]. Files with a tabix index are read 4 Mb at a time, and
#' others whole.
#'
#' @param sumstats A named list of inputs, as [read_sumstats()] takes them, each with positions and a `trait` column.
#' @param random Whole number: how many random tests to draw. `set.seed()` fixes them.
#' @param reference What to align to, as in [effect_matrices()].
#' @param missing A string: `"keep"` takes tests that some tissues lack, with `NA`. `"drop"` takes only those that
#'   all have.
#' @return A list of two matrices of z-scores, with a column for each tissue and rows named `trait:variant`. `strong`
#'   has each trait's variant with the largest absolute z-score in any tissue.
#' @family mash
#' @export
#' @examples
#' liver <- read_sumstats(system.file("extdata", "liver.tsv.gz", package = "traitwise"))
#' other <- transform(liver, beta = beta / 2)[liver$trait != "GENE4", ]
#' pick_tests(list(liver = liver, other = other), random = 3)
pick_tests <- function(sumstats, random = 20000, reference = NULL, missing = c("keep", "drop")) {
  random <- check_count(random)
  complete <- check_choice(missing, c("keep", "drop")) == "drop"
  studies <- scan_studies(study_inputs(sumstats), FALSE)
  tissues <- vapply(studies, `[[`, "", "name")
  if (length(tissues) < 2) abort("`sumstats` must be a named list with an input for each of at least two tissues.")
  inputs <- scan_open(studies, reference, c("beta", "standard_error", "n"))
  windows <- pick_windows(inputs)
  task_of <- scan_tasks(inputs, windows, FALSE, NULL)
  strong <- sampled <- list(z = matrix(0, 0, length(tissues), dimnames = list(NULL, tissues)))
  bar <- if (wants_progress()) cli::cli_progress_bar("Picking tests", total = nrow(windows), current = FALSE)
  for (i in seq_len(nrow(windows))) {
    tests <- pick_window_tests(task_of(i), inputs, tissues, complete)
    if (!is.null(tests)) {
      strong <- pick_best(strong, tests, function(tests) pick_strongest(tests$trait, tests$size))
      sampled <- pick_best(sampled, tests, function(tests) utils::head(order(tests$draw), random))
    }
    if (!is.null(bar)) cli::cli_progress_update(id = bar)
  }
  if (nrow(strong$z) == 0) abort("No test is in ", if (complete) "every" else "any", " input. Check their traits.")
  list(strong = strong$z, random = sampled$z)
}

# A window holds some 250,000 rows of a tissue. The last takes all that is beyond the longest human chromosome.
pick_window_starts <- seq(0, 2^28, 2^22)

pick_windows <- function(inputs) {
  files <- unlist(lapply(inputs$indexed, `[[`, "opened"), recursive = FALSE)
  indexed <- lapply(files, function(file) as_chromosomes(file$index$chromosomes))
  chromosomes <- stats::na.omit(unique(c(distinct_texts(inputs$aligned$variants$chromosome %||% character()),
                                         unlist(indexed))))
  # X and 23 are read together.
  chromosomes <- unique(chromosomes_as_in(chromosomes, setdiff(chromosomes, sex_chromosome_numbers())))
  starts <- rep(pick_window_starts, length(chromosomes))
  ends <- rep(c(pick_window_starts[-1] - 1, Inf), length(chromosomes))
  scan_named_loci(data.frame(chromosome = rep(chromosomes, each = length(pick_window_starts)), start = starts,
                             end = pmin(ends, .Machine$integer.max)))
}

# The tests of a window: their `z`, `trait`, largest `size`, and a uniform `draw`. NULL if it has none.
pick_window_tests <- function(task, inputs, tissues, complete) {
  aligned <- if (is.null(task$outcome)) scan_locus_studies(task, inputs)
  if (length(aligned$studies) < if (complete) length(tissues) else 1) return(NULL)
  effects <- effects_assemble(aligned$studies, aligned$variants, "keep", "rows")
  if (is.null(effects$variants[["trait"]])) abort("The inputs have no `trait` column to tell the genes apart.")
  z <- (effects$beta / effects$se)[, match(tissues, colnames(effects$beta)), drop = FALSE]
  size <- do.call(pmax, c(lapply(seq_along(tissues), function(k) abs(unname(z[, k]))), na.rm = !complete))
  rows <- which(!is.na(size))
  list(z = z[rows, , drop = FALSE], trait = effects$variants$trait[rows], size = size[rows],
       draw = stats::runif(length(rows)))
}

pick_strongest <- function(traits, sizes) {
  ranked <- order(-sizes)
  sort(ranked[!duplicated(traits[ranked])])
}

# The tests that `choose` takes among those `kept` so far and `more`.
pick_best <- function(kept, more, choose) {
  chosen <- function(tests) {
    rows <- choose(tests)
    lapply(tests, function(x) if (is.matrix(x)) x[rows, , drop = FALSE] else x[rows])
  }
  more <- chosen(more)
  join <- function(new, name) if (is.matrix(new)) rbind(kept[[name]], new) else c(kept[[name]], new)
  chosen(Map(join, more, names(more)))
}
