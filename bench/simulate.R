# Simulated inputs for the benchmarks. They need nothing but base R and data.table.

noise <- function(rows, columns) matrix(rnorm(rows * columns), rows)

# Allele counts of `people` whose haplotypes are mosaics of 30 founders.
mosaic_genotypes <- function(people, variants) {
  founder <- sample(30, 2 * people, TRUE)
  order <- runif(30)
  vapply(seq_len(variants), function(j) {
    redrawn <- runif(30) < 0.06
    order[redrawn] <<- runif(sum(redrawn))
    moves <- runif(2 * people) < 0.02
    founder[moves] <<- sample(30, sum(moves), TRUE)
    allele <- xor((rank(order) <= sample(2:15, 1))[founder], runif(2 * people) < 0.005)
    allele[seq_len(people)] + allele[-seq_len(people)]
  }, integer(people))
}

# The body of a .bed file, for a multiple of four people.
bed_bytes <- function(X) as.raw(colSums(matrix(c(3, 2, 0)[X + 1], 4) * 4^(0:3)))

variant_table <- function(size) {
  data.frame(rsid = paste0("rs", seq_len(size)), chromosome = "1", base_pair_location = 3000L * seq_len(size),
             effect_allele = "A", other_allele = "G")
}

# The prefix of a PLINK fileset.
write_panel <- function(bytes, variants, people) {
  prefix <- tempfile()
  writeBin(c(as.raw(c(0x6c, 0x1b, 1)), bytes), paste0(prefix, ".bed"))
  writeLines(paste(variants$chromosome, variants$rsid, 0, variants$base_pair_location, "A G"), paste0(prefix, ".bim"))
  writeLines(sprintf("%d %d 0 0 0 -9", seq_len(people), seq_len(people)), paste0(prefix, ".fam"))
  prefix
}

chain_link <- 0.9

# Neighbours correlate at `link`. Trait t has a z-score of `strength` at variant `causal[t]`, or none if that is NA.
chain_z_scores <- function(variants, causal, strength = 8, link = chain_link) {
  errors <- stats::filter(sqrt(1 - link^2) * noise(variants, length(causal)), link, "recursive")
  signal <- strength * link^abs(outer(seq_len(variants), causal, "-"))
  replace(signal, is.na(signal), 0) + c(errors)
}
