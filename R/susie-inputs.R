# SuSiE's genotypes, LD and z-scores, checked and in the form that Rust reads.

# Dense, integer or sparse `X`, limited to `rows` if those are given. Its values are checked in Rust.
susie_genotypes <- function(X, rows = NULL) {
  if (!(isS4(X) && inherits(X, "sparseMatrix"))) {
    X <- check_matrix(X, integer = TRUE, arg = "X")
    return(list(values = X, rows = rows, people = nrow(X), variants = ncol(X), names = colnames(X)))
  }
  if (!inherits(X, "dgCMatrix")) {
    for (class in c("CsparseMatrix", "generalMatrix", "dMatrix")) X <- methods::as(X, class)
  }
  if (any(X@Dim == 0)) abort("`X` is empty (", shape(X), "). Give a matrix with rows and columns.")
  if (!is.null(rows)) X <- X[rows, , drop = FALSE]
  list(values = X@x, rows = NULL, people = X@Dim[1], variants = X@Dim[2], names = X@Dimnames[[2]],
       starts = X@p, entry_rows = X@i)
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

# Every function takes its LD through this. `along` is the vector that it must match, called
# `along_arg`. Returns the `values`, which Rust checks, and the variants' `names`.
susie_ld <- function(R, along, arg = "R", along_arg = "z") {
  R <- check_matrix(if (inherits(R, "ld")) as.matrix(R) else R, arg = arg)
  check_dim(R, rep(length(along), 2), paste0("one row and column for each element of `", along_arg, "`"), arg = arg)
  check_same_order(rownames(R), colnames(R), paste0("The row names of `", arg, "`"), "its columns")
  names <- colnames(R)
  # A table read without a header has made-up column names.
  if (is.null(names) || (names[1] == "V1" && identical(names, paste0("V", seq_along(names))))) names <- rownames(R)
  susie_check_aligned(names(along), names, along_arg, arg)
  list(values = R, names = names %||% names(along))
}

# Names of different styles are let through, but not one name at two positions, even if others are not shared.
susie_check_aligned <- function(names, reference, arg, reference_arg) {
  if (is.null(names) || is.null(reference) || identical(names, reference)) return()
  repeated <- c(names[duplicated(names)], reference[duplicated(reference)])
  moved <- which(names != reference & names %in% setdiff(reference, repeated))
  if (length(moved) > 0) {
    abort("`", arg, "` and `", reference_arg, "` have their variants in another order: ", quoted(names[moved[1]]),
          " is at positions ", moved[1], " and ", match(names[moved[1]], reference),
          ". Keep the variants that both have, in one order.")
  }
}

# A finite vector with one value for each variant, perhaps given as a column.
susie_statistics <- function(x, arg, ...) {
  if (is.data.frame(x)) x <- check_matrix(x, arg = arg)
  x <- check_numbers(x, ..., arg = arg)
  if (length(x) == 0) abort("`", arg, "` is empty. Give one value for each variant.")
  x
}

susie_z_scores <- function(z, arg = "z") {
  z <- susie_statistics(z, arg)
  if (max(abs(z)) > 1e6) {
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

# The variants whose `maf` exceeds the threshold.
susie_common_variants <- function(maf, maf_thresh, variants) {
  if (is.null(maf)) return(seq_len(variants))
  kept <- which(check_numbers(maf, variants, min = 0, max = 1) > check_number(maf_thresh, min = 0, max = 1))
  if (length(kept) == 0) abort("No variant has a `maf` above `maf_thresh` (", maf_thresh, "). Lower the threshold.")
  unname(kept)
}
