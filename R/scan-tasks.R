# Cutting a scan's inputs into a task for each locus, which holds none of the genome's tables.

# A function that gives locus i's task, or its `outcome` if nothing is left to compute. A task has the `locus`, its
# `region` and the `next_region`, the `aligned` studies there, its checkpoint `file`, and `views` of the LD.
scan_tasks <- function(inputs, loci, uses_ld, store) {
  aligned <- inputs$aligned
  reads <- length(inputs$indexed) > 0
  rows_within <- scan_row_finder(aligned$variants, loci)
  study_rows <- lapply(aligned$studies, function(study) rows_within(study$rows$reference_row))
  variant_rows_at <- if (reads) rows_within(seq_len(NROW(aligned$variants)))
  own_rows <- lapply(aligned$tables, scan_own_rows, nrow(aligned$variants))
  whole <- lapply(aligned$studies, scan_bare_study)
  region <- function(i) {
    if (reads && i <= nrow(loci)) `attr<-`(variant_rows(loci, i, names(loci)), "numbered", attr(loci, "numbered"))
  }
  function(i) {
    chosen <- lapply(study_rows, function(rows_at) rows_at(i))
    studies <- studies_subset(whole[lengths(chosen) > 0], chosen[lengths(chosen) > 0])
    rows <- if (reads) sort(variant_rows_at(i)) else scan_rows_used(studies)
    if (length(rows) == 0 && (!reads || length(aligned$tables) > 0)) return(list(outcome = scan_skipped))
    own <- lapply(own_rows, function(of) of(rows))
    task <- list(locus = loci$locus[i], region = region(i), next_region = region(i + 1),
                 aligned = scan_cut(aligned, studies, rows))
    if (!is.null(store)) {
      task$file <- checkpoint_file(store, list(unname(as.list(task$region[-1])), task$aligned))
      task$outcome <- checkpoint_read(task$file)
    }
    if (!is.null(task$outcome)) return(task)
    if (reads) task$aligned$tables <- Map(scan_cut_table, aligned$tables, own)
    if (uses_ld) task$views <- Map(scan_cut_ld, aligned$references, own)
    task
  }
}

scan_skipped <- list(status = "skipped", n_variants = 0L)

# Without what no locus needs.
scan_bare_study <- function(study) {
  study$rows[c("ld_row", if (isTRUE(study$finds_loci)) "neg_log_10_p_value")] <- NULL
  study[names(study) != "finds_loci"]
}

scan_rows_used <- function(studies) {
  native(rs_rank_keys(lapply(studies, function(study) study$rows$reference_row), FALSE))$keys
}

# Takes some rows of `variants`, and gives a function that finds the places among them of those in locus i, in time
# that does not depend on the genome's size.
scan_row_finder <- function(variants, loci) {
  chromosomes <- distinct_texts(variants$chromosome %||% character())
  place <- function(chromosome, position) match(chromosome, chromosomes, 0) * 2^31 + position
  sites <- place(variants$chromosome, variants$base_pair_location)
  sites[is.na(sites)] <- Inf
  named <- region_chromosomes(loci, chromosomes)
  bounds <- c(place(named, loci$start) - 0.5, place(named, loci$end) + 0.5)
  function(rows) {
    own <- sites[rows]
    sorting <- if (is.unsorted(own)) order(own)
    ends <- matrix(findInterval(bounds, if (is.null(sorting)) own else own[sorting]), ncol = 2)
    own <- rows <- NULL
    function(i) {
      at <- seq.int(ends[i, 1] + 1L, length.out = ends[i, 2] - ends[i, 1])
      if (is.null(sorting)) at else sorting[at]
    }
  }
}

# A function that gives a reference's rows for some of all `count` variants: negated where it counts the other allele,
# and NA where it has none.
scan_own_rows <- function(table, count) {
  if (is.null(table$place)) return(function(rows) replace(rows, rows > nrow(table$variants), NA))
  own <- rep(NA_integer_, count)
  own[abs(table$place)] <- seq_along(table$place) * as.integer(sign(table$place))
  function(rows) own[rows]
}

# The alignment on some `rows` of its variants, which hold all those of `studies`.
scan_cut <- function(aligned, studies, rows) {
  consecutive <- length(rows) > 0 && rows[length(rows)] - rows[1] == length(rows) - 1
  for (k in seq_along(studies)) {
    own <- studies[[k]]$rows$reference_row
    studies[[k]]$rows$reference_row <- if (consecutive) own - (rows[1] - 1L) else match(own, rows)
  }
  list(variants = if (length(rows) > 0) variant_rows(aligned$variants, rows, names(aligned$variants)),
       of_study = aligned$of_study, studies = studies)
}

# Without the variants outside the `loci`, which every garbage collection would visit while files are read. Those of a
# reference stay, since its LD goes by their rows.
scan_trim <- function(aligned, loci) {
  if (length(aligned$tables) > 0 || is.null(aligned$variants) || nrow(loci) == 0) return(aligned)
  rows_at <- scan_row_finder(aligned$variants, loci)(seq_len(nrow(aligned$variants)))
  inside <- replace(logical(nrow(aligned$variants)), unlist(lapply(seq_len(nrow(loci)), rows_at)), TRUE)
  scan_cut(aligned, studies_inside(aligned$studies, inside), which(inside))
}

scan_cut_table <- function(table, own) {
  at <- which(!is.na(own))
  rows <- abs(own[at])
  list(variants = variant_rows(table$variants, rows, names(table$variants)), repeats = table$repeats,
       source = if (!is.null(table$source)) source_rows(table$source, rows),
       place = if (!identical(rows, own)) at * as.integer(sign(own[at])))
}

# A view of a reference's LD, and the `rows` of the locus's variants that it covers.
scan_cut_ld <- function(reference, own) {
  rows <- which(!is.na(own))
  list(ld = if (length(rows) > 0) ld_view(reference, own[rows]), rows = rows)
}
