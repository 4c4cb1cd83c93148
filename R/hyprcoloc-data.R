#' Simulated summary statistics of ten traits
#'
#' One region of 1,062 SNPs. Traits 1 to 5 share `snp0449`; traits 6 to 8 share `snp0132`, which is in perfect LD
#' with one neighbour; and traits 9 and 10 share `snp0029`, which is in perfect LD with four.
#'
#' @format `test.betas` and `test.ses` are 1062 x 10 matrices of effects and standard errors. `test.corr` is the
#'   10 x 10 correlation of the traits' errors, and `test.ld` the 1062 x 1062 LD, rounded to three places.
#' @source Simulated, with LD that follows a Markov chain and 10,000 participants.
#' @family hyprcoloc
"test.betas"

#' @rdname test.betas
#' @format NULL
"test.ses"

#' @rdname test.betas
#' @format NULL
"test.corr"

#' @rdname test.betas
#' @format NULL
"test.ld"
