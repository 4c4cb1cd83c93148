#' Analyse every locus of a genome
#'
#' Reads and harmonises the studies, as [effect_matrices()] does, and applies a method to each locus. To compare each
#' gene with a GWAS, use [colocalize()].
#'
#' @section Methods:
#' * `"susie"` fine-maps each trait by [susie_rss()], with each variant's own sample size and the size of the
#'   reference's panel. It gives a row for each member of a credible set: `trait`, `cs`,
#'   `rsid`, `chromosome`, `base_pair_location`, `z`, `pip`, `min_abs_corr`, `converged`, the `effect_allele` and
#'   `other_allele` that `z` is for, and `ld_doubtful`. Only the variants that the trait has are candidates.
#' * `"mvsusie"` fine-maps the traits together, by [mvsusie_rss()]; and `"susie_ancestries"` the studies, each with a
#'   `reference` of its own, by [susie_ancestries()]. They give those columns for each member in each study, with its
#'   `effect` if it is the cause (standardised for `"mvsusie"`) and the set's `lfsr` there. Give `residual_variance`
#'   with dimnames, and each locus takes its own traits from it.
#' * `"hyprcoloc_susie"` fine-maps each trait, then colocalises the signals of those that have any. It gives the
#'   `results` of [hyprcoloc_susie()], and `ld_doubtful`.
#' * `"hyprcoloc"` gives the clusters of [hyprcoloc()]. Give `binary.outcomes` and `trait.sd` with names, and
#'   `trait.cor` and `sample.overlap` with dimnames, and each locus takes its own traits from them. With `trait.cor`,
#'   it uses the reference's LD.
#' * A function is called as `method(effects, ...)`, with the locus's `effect_matrices(missing = "keep")` and each
#'   cell's `sample_size`, and with its dense LD as `R` if it has an argument of that name (with a reference for each
#'   study, a list with each trait's). It returns a data frame or `NULL`. If it draws random numbers, `set.seed()`
#'   before the scan, or the `RNGseed` of `BPPARAM`, fixes them on any workers.
#'
#' A cluster is judged on the variants that its own members have, so a trait that lacks some does not narrow those of
#' others. Its row gives their number, `n_variants`; the candidate's `chromosome`, `base_pair_location` and alleles; and
#' `lead_missing`, which is true if a member's lead is not among them. `ld_doubtful` says that a fit did not converge,
#' or that its z-scores contradict the LD. [credible_sets()] gives a row for each set.
#'
#' An error in one locus, or the death of its worker, fails that locus alone.
#'
#' @section Indexed files:
#' A file with a tabix index (`.tbi` or `.csi`) is read one locus at a time, by the worker that analyses it, so memory
#' follows the largest locus. Its strand is then judged in each locus. Any other input is read whole, once; so is an
#' indexed file on another genome build than the reference or the first study, since it must be matched by rsid. That
#' is judged from a few windows. A locus that shows another build all the same fails.
#'
#' @section Workers:
#' By default the loci run one by one in this process, and each uses every core. A `BPPARAM` spreads them over
#' workers, which get only their own loci and use one thread each. The results are the same. Workers on other machines
#' need traitwise, and the panel and indexed files at the same paths. On a Slurm cluster:
#'
#' ```r
#' slurm <- BiocParallel::BatchtoolsParam(50, cluster = "slurm",
#'                                        resources = list(walltime = 3600, memory = 4000, ncpus = 1))
#' scan_loci(studies, "hyprcoloc_susie", reference = panel, checkpoint = "scan", BPPARAM = slurm)
#' ```
#'
#' @section Checkpoints:
#' Each finished locus is written to `checkpoint` at once, under a hash of its effects, the reference, the method, `...`
#' and the package's version. A later call computes only the loci that are absent, failed, damaged or changed. An
#' indexed file counts by its size and time, and a function by its code and the variables that it captures.
#'
#' @param sumstats Summary statistics, as [read_sumstats()] takes them, or a named list of such inputs.
#' @param method String or function: see Methods.
#' @param loci Regions in any form that [ld_matrix()] takes, named by their `locus` column if they have one. By
#'   default, [find_loci()] of the harmonised studies.
#' @param reference `NULL`, a panel from [read_genotypes()], an `ld` object or a table of variants. The studies are
#'   aligned to it, or else to each other. Methods that use LD need a panel or an `ld` object. A named list gives each
#'   study its own.
#' @param ... Passed to the method. For `"hyprcoloc_susie"`, each goes to [hyprcoloc_susie()] if that takes it, and
#'   otherwise to [susie_rss()]. `prior_weights` may be named by variant, for the whole genome.
#' @param checkpoint `NULL`, or a string: a directory in which to keep finished loci. It is created if need be.
#' @param BPPARAM A `BiocParallelParam`.
#' @return A data frame of the method's rows, in the order of `loci`, under a first column `locus`. Its attribute
#'   `"status"` has a row for each locus: its `status` (`"ok"`, `"skipped"` for lack of data, or `"failed"`),
#'   `n_variants`, and a `message` with its error or warnings, those about LD included. For a method that clusters, it
#'   also lists the `unclustered` traits. The result refers to its inputs, for [plot_locus()]: before you save one made
#'   from large tables or an `ld` object in memory, `attr(found, "inputs") <- NULL` leaves those out.
#' @seealso [scan-methods] to summarise, plot or convert the result.
#' @family scan
#' @export
#' @examples
#' example <- function(file) system.file("extdata", file, package = "traitwise")
#' studies <- list(ldl = example("ldl.fastGWA.gz"), heart = example("heart.tsv.gz"))
#' found <- scan_loci(studies, "hyprcoloc_susie", reference = read_plink(example("panel.bed")))
#' found
#' attr(found, "status")
scan_loci <- function(sumstats, method, loci = NULL, reference = NULL, ..., checkpoint = NULL,
                      BPPARAM = BiocParallel::SerialParam()) {
  # Loading BiocParallel takes longer than a small scan.
  workers <- if (!missing(BPPARAM)) scan_check_workers(BPPARAM)
  seed <- if (!missing(BPPARAM)) BiocParallel::bpRNGseed(BPPARAM)
  job <- scan_job(scan_method(if (!missing(method)) method, reference, if (!anyNA(seed)) seed), list(...), reference)
  scan_genome(scan_studies(study_inputs(sumstats), is.null(loci)), job, loci, reference, checkpoint, workers)
}
