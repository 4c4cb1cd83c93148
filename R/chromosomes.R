# The names of chromosomes.

# Without `chr`, or the zero of UK Biobank's "01", or the decimals of pandas' "1.0".
chromosome_names <- function(x) respell(x, "chromosome")

# As `chromosome_names()`, with X and Y for their numbers if `x` is from a `set` that numbers them.
as_chromosomes <- function(x, set = NULL) {
  recode_text(x, function(text) {
    text <- chromosome_names(text)
    if (!numbers_sex_chromosomes(c(text, set))) return(text)
    numbered <- text %in% sex_chromosome_numbers()
    replace(text, numbered, chromosome_aliases(text[numbered]))
  })
}

sex_chromosome_numbers <- function() {
  autosomes <- getOption("traitwise.autosomes")
  if (is.null(autosomes)) return(c("23", "24"))
  as.character(check_count(autosomes, max = 1000, arg = "options(traitwise.autosomes)") + 1:2)
}

# PLINK numbers a human's chromosomes up to 26, and allows another species 95 autosomes. Birds have Z and W.
other_species_chromosomes <- c(27:95, "Z", "W")

# A set is taken for a human one unless it has a chromosome that none does, or both 23 and X.
numbers_sex_chromosomes <- function(set) {
  !is.null(getOption("traitwise.autosomes")) || !(any(other_species_chromosomes %in% set) || all(c("23", "X") %in% set))
}

# X for its number and the number for X; Y likewise; and NA for the rest.
chromosome_aliases <- function(names) {
  numbers <- sex_chromosome_numbers()
  c("X", "Y", numbers)[match(names, c(numbers, "X", "Y"))]
}

# A few chromosomes do not show their species, so two tables may name one differently. This gives `own` the names of
# `known`, which is evaluated only if it matters.
chromosomes_as_in <- function(own, known) {
  recode_text(own, function(names) {
    aliases <- chromosome_aliases(names)
    if (all(is.na(aliases))) return(names)
    known <- distinct_texts(known)
    other <- !is.na(aliases) & aliases %in% known & !names %in% known
    is_mixed_human <- !any(other_species_chromosomes %in% names) && numbers_sex_chromosomes(known)
    other <- other & (is_mixed_human | (numbers_sex_chromosomes(names) & !aliases %in% names))
    replace(names, other, aliases[other])
  })
}

# Ranks that sort numbers first, then X, Y and MT, then the rest by bytes.
chromosome_ranks <- function(chromosome) {
  distinct <- distinct_texts(chromosome)
  number <- suppressWarnings(as.numeric(replace(distinct, !grepl("^[0-9]+$", distinct, useBytes = TRUE), NA)))
  match(chromosome, distinct[order(number, match(distinct, c("X", "Y", "MT")), distinct, method = "radix")])
}
