# The genes under a locus's figure.

# A table of whole genes and of their `exon`s: each part's `chromosome`, `start`, `end`, `strand`, and its gene's `id`
# (without a version), `name`, and whether that is `coding`.
read_genes <- function(genes) {
  columns <- if (inherits(genes, "GRanges")) {
    c(list(chromosome = as.character(GenomicRanges::seqnames(genes)), start = GenomicRanges::start(genes),
           end = GenomicRanges::end(genes), strand = as.character(GenomicRanges::strand(genes)), names = names(genes)),
      as.list(GenomicRanges::mcols(genes)))
  } else if (is.character(genes) && length(genes) == 1 && !is.na(genes)) {
    read_gtf(genes)
  } else {
    abort("`genes` must be a GRanges or the path of a GTF file, not ", describe(genes), ".")
  }
  first <- function(names) Reduce(filled_from, lapply(columns[intersect(names, names(columns))], as.character))
  name <- first(c("gene_name", "symbol", "SYMBOL", "gene_id", "names", "name"))
  if (length(name) == 0) abort("`genes` has no names. Give it a column `gene_name` or `gene_id`.")
  type <- as.character(columns[["type"]] %||% rep("gene", length(name)))
  kind <- first(c("gene_type", "gene_biotype")) %||% rep(NA, length(name))
  table <- new_table(list(chromosome = as_chromosomes(columns$chromosome), start = columns$start, end = columns$end,
                          strand = columns$strand,
                          id = without_version(filled_from(first(c("gene_id", "names")), name)),
                          name = name, exon = type == "exon", coding = kind %in% c("protein_coding", NA)))
  table[!is.na(name), ]
}

# Parsing the attributes of millions of lines is the cost, so each gene's are parsed once.
read_gtf <- function(path) {
  lines <- read_text(path, list(header = FALSE, sep = "", quote = "", colClasses = "character"))[[1]]
  lines <- grep("^[^#\t][^\t]*\t[^\t]*\t(gene|exon)\t", lines, value = TRUE, perl = TRUE, useBytes = TRUE)
  if (length(lines) == 0) cannot_read(quoted(path), "it has no gene or exon in tab-separated columns, as a GTF does.")
  columns <- fread_whole(quoted(path), list(text = c(lines, ""), header = FALSE, sep = "\t", quote = "",
                                            select = c(1, 3:5, 7, 9), colClasses = list(character = c(1, 9))))
  attribute <- function(text, key) {
    found <- regexpr(paste0("(^|;) *", key, " \"?\\K[^\";]+"), text, perl = TRUE)
    replace(substring(text, found, found + attr(found, "match.length") - 1), found < 0, NA)
  }
  id <- attribute(columns[[6]], "gene_id")
  if (all(is.na(id))) cannot_read(quoted(path), "its ninth column has no `gene_id`, as that of a GTF file does.")
  firsts <- !duplicated(id)
  of_genes <- sapply(c("gene_name", "gene_type", "gene_biotype"), simplify = FALSE, function(key) {
    attribute(columns[[6]][firsts], key)[match(id, id[firsts])]
  })
  c(stats::setNames(as.list(columns)[1:5], c("chromosome", "type", "start", "end", "strand")), list(gene_id = id),
    of_genes)
}

without_version <- function(ids) sub("^(ENS[A-Z]*[0-9]+)[.][0-9]+$", "\\1", ids)

gene_of_trait <- function(traits) without_version(sub("^.*:", "", traits))

# More would take more room than the association plots.
gene_most_drawn <- 15
# The share of the figure's width that a letter of a gene's name takes, at a page's width.
gene_letter_width <- 0.018

# The genes within `range` (in Mb), as `bodies` and `exons`, each in a `row` in which no two overlap. `shown` are the
# ids or names of those that are traits.
gene_track <- function(genes, chromosome, range, shown) {
  genes <- genes[which(genes$chromosome == chromosomes_as_in(chromosome, genes$chromosome)), ]
  genes[c("start", "end")] <- genes[c("start", "end")] / 1e6
  bodies <- genes[!duplicated(genes$id), ]
  bodies$start <- c(tapply(genes$start, factor(genes$id, bodies$id), min))
  bodies$end <- c(tapply(genes$end, factor(genes$id, bodies$id), max))
  bodies <- bodies[bodies$end > range[1] & bodies$start < range[2], ]
  bodies$shown <- bodies$id %in% shown | bodies$name %in% shown
  if (nrow(bodies) > gene_most_drawn) bodies <- bodies[bodies$coding | bodies$shown, ]
  if (nrow(bodies) == 0) {
    inform("`genes` has no gene in this locus. Check its genome build.")
    return(NULL)
  }
  clip <- function(table) {
    replace(table, c("start", "end"), list(pmax(table$start, range[1]), pmin(table$end, range[2])))
  }
  bodies <- clip(bodies)
  half <- (nchar(bodies$name) + 2) * gene_letter_width * diff(range) / 2
  bodies$middle <- pmin(pmax((bodies$start + bodies$end) / 2, range[1] + half), range[2] - half)
  bodies$row <- pack_rows(pmin(bodies$start, bodies$middle - half),
                          pmax(bodies$end, bodies$middle + half) + diff(range) / 50)
  exons <- clip(genes[genes$exon & genes$id %in% bodies$id & genes$end > range[1] & genes$start < range[2], ])
  exons[c("row", "shown")] <- bodies[match(exons$id, bodies$id), c("row", "shown")]
  list(bodies = bodies, exons = exons)
}

# The first row in which each interval overlaps no earlier one.
pack_rows <- function(starts, ends) {
  rows <- integer(length(starts))
  taken <- numeric()
  for (i in order(starts)) {
    rows[i] <- match(TRUE, c(taken, -Inf) < starts[i])
    taken[rows[i]] <- ends[i]
  }
  rows
}
