# SuSiE's genotypes, LD and z-scores, checked and in the form that Rust reads.

# Dense, integer or sparse `X`, limited to `rows` if those are given. Its values are checked in Rust.
susie_genotypes <- function(X, rows = NULL) {
  if (!(isS4(X) && inherits(X, "sparseMatrix"))) {
    X <- check_matrix(X, integer = TRUE, arg = "X")
    return(list(values = X, rows = rows, people = nrow(X), variants = ncol(X), names = colnames(X)))
  }
  X <- as_general_sparse(X)
  if (any(X@Dim == 0)) abort("`X` is empty (", shape(X), "). Give a matrix with rows and columns.")
  if (!is.null(rows)) X <- X[rows, , drop = FALSE]
  list(values = X@x, rows = NULL, people = X@Dim[1], variants = X@Dim[2], names = X@Dimnames[[2]],
       starts = X@p, entry_rows = X@i)
}

is_panel <- function(x) inherits(x, "plink")

genotypes_about <- function(genotypes) list(arg = "X", names = genotypes$names)

# `job(genotypes)`, or if that meets a missing value, the same with each variant's mean in their place.
with_genotypes <- function(genotypes, job) {
  tryCatch(job(genotypes), traitwise_genotype_missing = function(fault) {
    if (!is.matrix(genotypes$values) || !anyNA(genotypes$values)) stop(fault)
    genotypes$values <- native(rs_susie_impute(genotypes$values))
    result <- job(genotypes)
    inform("Missing genotypes in `X` were replaced by their variant's mean.")
    result
  })
}

# Genotypes as the source of the correlations between the variants of `along`, a vector that `what` describes.
susie_genotype_source <- function(X, along, what) {
  genotypes <- susie_genotypes(if (is_panel(X)) as.matrix(X) else X)
  check_dim(X, c(nrow(X), length(along)), paste("one column for each variant of", what))
  check_aligned(genotypes$names, names(along), "`X`", what)
  list(genotypes = genotypes, names = genotypes$names %||% names(along), n = genotypes$people)
}

# As `with_genotypes()`, for any source of correlations.
with_source <- function(source, job) {
  if (is.null(source$genotypes)) return(job(source))
  with_genotypes(source$genotypes, function(genotypes) job(list(genotypes = genotypes)))
}

# The trait of the people in `X`. Missing values are left for the caller if `missing` allows them.
susie_trait <- function(y, X, missing = FALSE) {
  if (is.data.frame(y)) y <- check_matrix(y, arg = "y")
  absent <- if (missing && is.numeric(y)) is.na(y)
  y <- check_numbers(if (any(absent)) replace(y, absent, 0) else y, arg = "y")
  if (!is.null(dim(X))) check_length(y, nrow(X), "of the rows of `X`")
  check_same_order(names(y), rownames(X), "The names of `y`", "the rows of `X`")
  if (any(absent)) y[absent] <- NA
  seen <- y[!is.na(y)]
  if (length(seen) < 3) abort("`y` has ", length(seen), " known values, but at least 3 are needed.")
  if (all(seen == seen[1])) abort("`y` is constant, so no variant can explain it.")
  y
}

# A finite vector with a value for each variant, perhaps given as a column. With `missing`, some but not all may be NA.
susie_statistics <- function(x, arg, ..., missing = FALSE) {
  if (is.data.frame(x)) x <- check_matrix(x, arg = arg)
  absent <- if (missing && is.numeric(x) && anyNA(x) && !all(is.na(x))) which(is.na(x))
  if (!is.null(absent)) x[absent] <- x[-absent][1]
  x <- check_numbers(x, ..., arg = arg)
  x[absent] <- NA
  if (length(x) == 0) abort("`", arg, "` is empty. Give one value for each variant.")
  x
}

# With `missing`, some may be NA.
susie_z_scores <- function(z, arg = "z", missing = FALSE) {
  z <- susie_statistics(z, arg, missing = missing)
  if (max(abs(z), na.rm = TRUE) > 1e6) {
    abort("`", arg, "` reaches ", describe(z[[which.max(abs(z))]]), " at ", locate(z, which.max(abs(z))),
          ", which is too large for a z-score. Check that variant's standard error.")
  }
  z
}

# Beyond this, real effects would fall below `prior_tol` and the objective would lose its digits.
susie_most_people <- 1e9

susie_sample_size <- function(n, finite = TRUE) {
  if (!is.null(n)) check_number(n, min = 2, max = if (finite) susie_most_people else Inf, open = TRUE, finite = finite)
}

# NULL, one number, or one for each of `z`. That of a missing z-score does not matter.
susie_sample_sizes <- function(n, z, finite = TRUE, arg = "n") {
  if (length(n) <= 1) return(susie_sample_size(n, finite))
  if (length(n) != length(z)) {
    abort("`", arg, "` has length ", length(n), ". Give a single number, or one for each of the ", length(z),
          " variants.")
  }
  check_aligned(names(n), names(z), paste0("`", arg, "`"), "the z-scores")
  if (is.numeric(n) && anyNA(z)) n[is.na(z)] <- n[!is.na(z)][1]
  unname(susie_statistics(n, arg, min = 2, max = susie_most_people, open = TRUE))
}

# The variants whose `maf` exceeds the threshold.
susie_common_variants <- function(maf, maf_thresh, variants) {
  if (is.null(maf)) return(seq_len(variants))
  kept <- which(check_numbers(maf, variants, min = 0, max = 1) > check_number(maf_thresh, min = 0, max = 1))
  if (length(kept) == 0) abort("No variant has a `maf` above `maf_thresh` (", maf_thresh, "). Lower the threshold.")
  unname(kept)
}
