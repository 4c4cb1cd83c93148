# LD scores for `ldsc()`: from LD, from a panel, or from the files of the ldsc program.

# The ldsc program counts heritability over the variants whose minor allele is commoner than this.
ldsc_common_frequency <- 0.05
# A panel's LD is computed for this many variants at a time, and their windows, so that it stays near a gigabyte even
# at the density of sequencing.
ldsc_panel_part <- 20000

# Gives the `reference` (with the `order` that sorts it, if it needs one) or its `ids`; each variant's `total` score
# and `redundancy`; and the number of variants `counted`.
# With annotations also their `names`, the scores `by_annotation`, their `sizes` and `overlap`.
ldsc_scores <- function(ld, annotations) {
  if (is.character(ld)) return(ldsc_published_scores(ld, annotations))
  if (!inherits(ld, c("ld", "plink"))) {
    abort("`ld` must be an `ld` object, a panel from `read_genotypes()`, or the paths of LD score files, not ",
          describe(ld), ". For a matrix, see `as_ld()`.")
  }
  variants <- as_reference(ld)$variants
  table <- ldsc_annotations(annotations, variants)
  found <- if (inherits(ld, "ld")) ldsc_ld_scores(ld, table) else ldsc_panel_scores(ld, table)
  common <- which(abs(found$frequency - 0.5) < 0.5 - ldsc_common_frequency)
  if (length(common) == 0) common <- seq_len(nrow(variants))
  total <- found$scores[, 1]
  c(list(reference = ld, order = found$order, total = total, redundancy = total, counted = length(common)),
    ldsc_strata(if (!is.null(table)) found$scores[, -1, drop = FALSE], table, common))
}

ldsc_strata <- function(scores, table, counted) {
  if (is.null(table)) return(list(by_annotation = scores, overlap = NULL))
  overlap <- native(rs_ldsc_overlap(table, counted))
  list(by_annotation = scores, names = colnames(table), overlap = overlap, sizes = overlap[, attr(table, "base")])
}

# A double matrix whose column number `base` is all ones.
ldsc_annotations <- function(annotations, variants = NULL) {
  if (is.null(annotations)) return(NULL)
  table <- check_annotations(annotations, nrow(variants) %||% NROW(annotations), variants$rsid, "`ld`")
  values <- check_finite(table$table + 0, c("row", "column"), "`annotations`")
  dimnames(values) <- list(NULL, table$names)
  base <- Position(function(column) values[1, column] == 1 && all(values[, column] == 1), seq_len(ncol(values)))
  if (is.na(base)) structure(cbind(base = 1, values), base = 1L) else structure(values, base = base)
}

ldsc_ld_scores <- function(ld, table) {
  list(scores = native(rs_ldsc_scores(ld_source(ld), if (!is.na(ld$n)) ld$n, table)),
       frequency = ld$variants[["effect_allele_frequency"]])
}

# In windows of 1 cM, or of 1 Mb without a genetic map. Rows are the panel's; `order` puts them in genome order.
ldsc_panel_scores <- function(panel, table) {
  variants <- panel$variants
  mapped <- isTRUE(any(variants$cm != 0))
  ranks <- chromosome_ranks(variants$chromosome)
  sorted <- order(ranks, variants$base_pair_location, method = "radix")
  coordinate <- if (mapped) variants$cm else variants$base_pair_location / 1e6
  scores <- matrix(0, nrow(variants), 1 + NCOL(table) * !is.null(table))
  frequency <- numeric(nrow(variants))
  for (chromosome in split(sorted, ranks[sorted])) {
    for (core in split(chromosome, (seq_along(chromosome) - 1) %/% ldsc_panel_part)) {
      ends <- range(coordinate[core]) + c(-1, 1)
      rows <- chromosome[coordinate[chromosome] >= ends[1] & coordinate[chromosome] <= ends[2]]
      ld <- ld_matrix(panel, rows, window_cm = if (mapped) 1, window_kb = if (!mapped) 1000)
      part <- ldsc_ld_scores(ld, table[rows, , drop = FALSE])
      scores[core, ] <- part$scores[match(core, rows), ]
      frequency[core] <- part$frequency[match(core, rows)]
    }
  }
  list(scores = scores, frequency = frequency, order = if (is.unsorted(sorted)) sorted)
}

ldsc_file_ending <- "[.]l2[.]ldscore([.]gz|[.]bz2)?$"

# `paths` are files, or folders of them. Gives the `ids` in genome order, their `scores`, and the `files`.
ldsc_read_scores <- function(paths, arg) {
  check_paths(paths, arg)
  files <- unlist(lapply(paths, function(path) {
    if (!dir.exists(path)) return(path)
    # The published eur_w_ld_chr has a second, outdated chromosome 6.
    found <- list.files(path, ldsc_file_ending, full.names = TRUE)
    found[!grepl("_old.l2.", basename(found), fixed = TRUE)]
  }))
  if (length(files) == 0) abort("`", arg, "` is a folder without a file that ends in .l2.ldscore.gz.")
  tables <- lapply(files, function(file) {
    columns <- read_table(file)
    keys <- header_keys(names(columns))
    scores <- columns[endsWith(keys, "l2") | grepl("l2_[0-9]+$", keys)]
    if (!all(c("chr", "snp", "bp") %in% keys) || length(scores) == 0) {
      cannot_read(quoted(file), "LD scores need the columns CHR, SNP, BP and L2, but it has ",
                  first_few(names(columns)), ". For a store of LD, give `read_ld()` of it.")
    }
    c(variant_columns(find_fields(columns[keys %in% c("chr", "snp", "bp")]), length(columns[[1]]), quoted(file))[1:3],
      Map(function(x, name) check_finite(as_numbers(x, name, quoted(file)), arg = quoted(file)), scores, names(scores)))
  })
  odd <- Position(function(table) !identical(names(table), names(tables[[1]])), tables)
  if (!is.na(odd)) abort(quoted(files[odd]), " and ", quoted(files[1]), " differ in their columns. Give one set.")
  check_separate_variants(lapply(tables, `[`, 1:3), files, "Give one file for each chromosome.")
  columns <- stack_columns(tables)
  sorted <- order(chromosome_ranks(columns$chromosome), columns$base_pair_location, method = "radix")
  sorted <- sorted[!duplicated(columns$rsid[sorted])]
  list(ids = columns$rsid[sorted], scores = do.call(cbind, lapply(columns[-(1:3)], `[`, sorted)), files = files)
}

ldsc_published_scores <- function(paths, annotations) {
  read <- ldsc_read_scores(paths, "ld")
  width <- ncol(read$scores)
  table <- ldsc_annotations(annotations)
  if (!is.null(table) && (ncol(table) != width || width == 1)) {
    abort("The files of `ld` have ", counted(width, "LD score"), " for each variant, but `annotations` has ",
          ncol(table), " columns, with that of ones. Give the annotations that they were computed for, or a panel.")
  }
  scores <- ldsc_strata(if (width > 1) read$scores, table, seq_len(NROW(table)))
  if (is.null(table)) scores[c("names", "sizes")] <- list(sub("L2(_[0-9]+)?$", "", colnames(read$scores)),
                                                          ldsc_read_sizes(read$files, width))
  # Without a column for all variants, the annotations are taken to divide them.
  base <- attr(table, "base") %||% match("base", tolower(scores$names))
  total <- if (is.na(base)) rowSums(read$scores) else read$scores[, base]
  c(list(ids = read$ids, total = total, redundancy = total,
         counted = if (is.na(base)) sum(scores$sizes) else scores$sizes[base]), scores)
}

# The number of variants in each annotation, from the file that lies beside each of scores.
ldsc_read_sizes <- function(files, width) {
  Reduce(`+`, lapply(files, function(file) {
    beside <- paste0(sub(ldsc_file_ending, "", file), c(".l2.M_5_50", ".l2.M"))
    found <- beside[file.exists(beside)][1]
    if (is.na(found)) abort("The number of variants is unknown, as ", quoted(beside[1]), " is not beside the scores.")
    sizes <- suppressWarnings(as.numeric(scan(found, "", quiet = TRUE)))
    if (length(sizes) != width || !all(is.finite(sizes))) {
      cannot_read(quoted(found), "it must hold ", counted(width, "number"), ", one for each LD score.")
    }
    sizes
  }))
}
