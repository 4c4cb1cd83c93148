#' Read a panel of genotypes
#'
#' Reads the variants and samples of PLINK 1 (.bed), PLINK 2 (.pgen), BGEN 1.2 and 1.3, VCF or BCF files. The genotypes
#' stay on disk until they are used, so the result survives [saveRDS()], [setwd()] and transfer to a worker that sees
#' the same files. If one of those has changed since, in size, time or content, the panel is refused: read it again.
#'
#' Genotypes count the **effect allele**. Alleles are never reordered by frequency.
#'
#' | Format | Effect allele | Genotypes | Other files |
#' |---|---|---|---|
#' | .bed | Column 5 of the .bim | Calls | .bim and .fam |
#' | .pgen | `ALT` | Dosages where there are any, else calls | .pvar and .psam, or .bim and .fam |
#' | .bgen | The second | Expected counts | .sample and .bgen.bgi, if they are there |
#' | .vcf, .vcf.gz, .bcf | `ALT` | `DS` where there is one, else `GT` | .tbi or .csi, for a `region` |
#'
#' * A site with several alternative alleles gives a variant for each, as `bcftools norm -m-` would: it counts that
#'   allele, and all the rest as the other.
#' * A haploid genotype counts 0 or 2, as in PLINK's files. A call with one allele missing is missing.
#' * Dosages are kept to the nearest 1/16384, as in PLINK 2. Phase and `FILTER` are ignored.
#'
#' Multi-allelic dosages in a .pgen, a .pgen with a separate .pgi index, BGEN 1.1, polyploids, a VCF with `GP` alone and
#' one compressed by `gzip` in place of `bgzip` are each refused by name.
#'
#' @section Large files:
#' A VCF or BCF is read through once to list its variants, unless it has an index and `region` is given. A BGEN file is
#' visited at each variant, unless it has a .bgi index and the package RSQLite is installed. An index that belongs to
#' another version of its file draws a warning, and is not used.
#'
#' @param path A character vector: the paths of the genotype files, or of PLINK filesets without their endings. Several
#'   with the same samples, such as one per chromosome, act as one.
#' @param region Regions, as in [ld_matrix()]: keep only their variants.
#' @param dosages Logical: use dosages where a file has both them and calls? Calls are much quicker.
#' @param sample_file A string: the .sample file of BGEN files, if it is not beside them under their own name.
#' @param prefix A character vector: the path of the .bed, .bim and .fam files, without its ending or with `.bed`.
#' @param x A result of `read_genotypes()` or `read_plink()`.
#' @param i,j Numbers, logicals or names: the samples (by `iid`) and the variants (by id).
#' @param drop,... Not used.
#' @return A list of class `"plink"`, whatever the format:
#'   * `variants`: a data frame of `rsid`, `chromosome`, `base_pair_location`, `effect_allele`, `other_allele` and `cm`.
#'   * `samples`: a data frame of `fid`, `iid`, `father`, `mother`, `sex` and `phenotype`, as in a .fam file. What the
#'     files do not tell is `"0"` or `NA`, and samples without names are `sample_1`, `sample_2` and so on.
#'
#'   `dim()` is samples by variants. `x[i, j]` and `as.matrix()` give a matrix of counts from 0 to 2, and `NA`: doubles
#'   if the panel has dosages, and otherwise integers. A column is named by its id or, if that is missing or shared,
#'   `chromosome:position:other:effect`. The attribute `alleles` lets [predict()][viprs-methods] align a score to it.
#' @aliases read_plink
#' @seealso [summary()][plink-methods] for frequencies and missing calls.
#' @family files
#' @examples
#' panel <- read_genotypes(system.file("extdata", "panel.bed", package = "traitwise"))
#' panel
#' head(panel$variants)
#' panel[1:3, 1:5]
#' @export
read_genotypes <- function(path, region = NULL, dosages = TRUE, sample_file = NULL) {
  paths <- vapply(system_path(check_paths(path)), genotype_file, "", USE.NAMES = FALSE)
  formats <- genotype_format(paths)
  dosages <- check_flag(dosages)
  if (!dosages && "bgen" %in% formats) abort("`dosages` must be TRUE for a BGEN file, which holds no calls.")
  if (!is.null(sample_file)) {
    if (!all(formats == "bgen")) abort("`sample_file` is for BGEN files only. Leave it out.")
    sample_file <- system_path(check_string(sample_file))
  }
  regions <- if (!is.null(region)) as_regions(region)
  parts <- vector("list", length(paths))
  for (k in seq_along(paths)) {
    parts[[k]] <- read_genotype_file(paths[k], genotype_formats[[formats[k]]], regions, sample_file)
    if (k == 1) next
    check_same_samples(parts[[k]]$samples, parts[[1]]$samples, paths[c(k, 1)])
    parts[[k]]$samples <- NULL
  }
  chromosomes <- unlist(lapply(parts, `[[`, "chromosomes"))
  # Only all the files together show whether 23 is X.
  if (!is.null(regions) && length(parts) > 1) parts <- lapply(parts, part_in_regions, regions, chromosomes)
  variants <- stack_columns(lapply(parts, `[[`, "variants"))
  variants$chromosome <- as_chromosomes(variants$chromosome, chromosomes)
  if (length(variants$rsid) == 0) {
    abort("There is no variant in ", if (!is.null(region)) "`region` of ", first_few(quoted(paths), 2), ".",
          if (!is.null(region)) " Check the chromosome and the genome build.")
  }
  structure(list(variants = new_table(variants), samples = new_table(parts[[1]]$samples),
                 source = new_source(parts, formats, length(parts[[1]]$samples$iid), dosages)),
            class = c("traitwise_plink", "plink"))
}

#' @rdname read_genotypes
#' @export
read_plink <- function(prefix) {
  prefix <- sub("[.](bed|pgen)$", "", system_path(check_paths(prefix)), useBytes = TRUE)
  for (pgen in prefix[!file.exists(paste0(prefix, ".bed")) & file.exists(paste0(prefix, ".pgen"))]) {
    cannot_read(quoted(paste0(pgen, ".pgen")), "`read_plink()` reads .bed files only. Use `read_genotypes()`, or ",
                "convert it with `plink2 --make-bed`.")
  }
  read_genotypes(paste0(prefix, ".bed"))
}

# Each has the `ending` of its files, and the endings that its `tables` may have; it needs those that are `required`.
# `read(path, tables, regions)` gives the `samples`, the `variants` of at least those regions, their `places`, how
# many `records` a table of variants lists and, if the variants are not all, the file's `chromosomes`.
genotype_formats <- list(
  bed = list(name = "PLINK", ending = "[.]bed$", tables = list(variants = ".bim", samples = ".fam"), required = TRUE,
             read = function(path, tables, regions) read_plink_tables(tables)),
  pgen = list(name = "PLINK 2", ending = "[.]pgen$", required = TRUE,
              tables = list(variants = c(".pvar", ".pvar.gz", ".pvar.zst", ".bim"), samples = c(".psam", ".fam")),
              read = function(path, tables, regions) read_plink_tables(tables)),
  bgen = list(name = "BGEN", ending = "[.]bgen$", tables = list(samples = ".sample"), required = FALSE,
              read = function(path, tables, regions) read_bgen(path, tables$samples, regions)),
  vcf = list(name = "VCF", ending = "[.](vcf|bcf)([.]b?gz)?$", tables = list(), required = FALSE,
             read = function(path, tables, regions) read_vcf(path, regions))
)

# NA for a path with none of the endings.
genotype_format <- function(paths) {
  formats <- rep(NA_character_, length(paths))
  for (name in names(genotype_formats)) {
    formats[grepl(genotype_formats[[name]]$ending, paths, ignore.case = TRUE, useBytes = TRUE)] <- name
  }
  formats
}

# The genotype file that `path` names, or is the prefix of.
genotype_file <- function(path) {
  if (!is.na(genotype_format(path))) return(path)
  found <- Filter(file.exists, paste0(path, c(".bed", ".pgen")))
  if (length(found) == 2) cannot_read(quoted(path), "there is both a .bed and a .pgen of that name. Give the ending.")
  if (length(found) == 0) {
    cannot_read(quoted(path), "it is no PLINK fileset, and does not end in .bed, .pgen, .bgen, .vcf, .vcf.gz or .bcf.")
  }
  found
}

# The files are stamped before they are read, so that a change in between shows.
read_genotype_file <- function(path, format, regions, sample_file) {
  file <- existing_file(path)
  prefix <- sub(format$ending, "", path, ignore.case = TRUE, useBytes = TRUE)
  tables <- lapply(format$tables, function(endings) {
    Find(file.exists, paste0(prefix, endings), nomatch = if (format$required) paste0(prefix, endings[1]))
  })
  if (!is.null(sample_file)) tables$samples <- sample_file
  stamped <- c(file, vapply(unlist(tables), existing_file, "", USE.NAMES = FALSE))
  stamps <- native(rs_stamps(stamped))
  part <- format$read(path, tables, regions)
  if (!is.null(regions)) {
    part$chromosomes <- part[["chromosomes"]] %||% distinct_texts(part$variants$chromosome)
    part <- part_in_regions(part, regions, part$chromosomes)
  }
  c(part, list(path = file, stamped = stamped, stamps = stamps))
}

part_in_regions <- function(part, regions, chromosomes) {
  if (length(part$variants$rsid) == 0) return(part)
  kept <- which(!is.na(assign_regions(new_table(part$variants), regions, chromosomes)))
  part[c("variants", "places")] <- lapply(part[c("variants", "places")], lapply, `[`, kept)
  part
}

check_same_samples <- function(samples, first, paths) {
  if (!identical(samples$iid, first$iid) ||
        any(samples$fid != "0" & first$fid != "0" & samples$fid != first$fid, na.rm = TRUE)) {
    abort("The samples of ", quoted(paths[1]), " are not those of ", quoted(paths[2]),
          ". Files are joined only if they have the same samples in the same order.")
  }
}

choose_samples <- function(chosen, x, arg) {
  choose_positions(chosen, nrow(x$samples), function(ids) match_names(ids, x$samples$iid, "sample", arg), "sample", arg)
}

#' @rdname read_genotypes
#' @export
`[.traitwise_plink` <- function(x, i, j, ..., drop = FALSE) {
  if (nargs() != 4 - missing(drop)) abort("Give samples and variants, as in `x[1:10, ]` or `x[, \"rs1\"]`.")
  source <- check_plink(x)$source
  samples <- if (!missing(i)) choose_samples(i, x, "i")
  variants <- if (missing(j)) seq_len(ncol(x)) else choose_variants(j, x$variants, "j")
  table <- variant_rows(x$variants, variants)
  names <- list(x$samples$iid[samples %||% TRUE], variant_labels(table))
  with_counted_alleles(native(rs_panel_counts(source, samples, variants, names)), table)
}

#' @rdname read_genotypes
#' @export
as.matrix.traitwise_plink <- function(x, ...) x[, ]

#' @rdname read_genotypes
#' @export
dim.traitwise_plink <- function(x) c(nrow(x$samples), nrow(x$variants))

#' @rdname read_genotypes
#' @export
dimnames.traitwise_plink <- function(x) list(x$samples$iid, variant_labels(x$variants))

#' @rdname read_genotypes
#' @export
print.traitwise_plink <- function(x, ...) {
  source <- panel_source(x)
  cat(panel_title(source), ": ", nrow(x), " samples, ", ncol(x), " variants\n",
      "Chromosomes: ", first_few(unique(x$variants$chromosome), 25), "\n",
      "Files: ", first_few(system_path(source$paths), 2), "\n", sep = "")
  invisible(x)
}

panel_title <- function(source) {
  formats <- vapply(genotype_formats[unique(source$formats)], `[[`, "", "name")
  paste(paste(formats, collapse = " and "), if (source$dosages) "dosages" else "genotypes")
}
