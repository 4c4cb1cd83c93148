# Argument checks for all methods. Each returns the value in the type that Rust expects.
# `arg` is the name that the message gives; it is worked out only if the check fails.

check_flag <- function(x, arg = deparse(substitute(x))) {
  if (!(is.logical(x) || is.numeric(x)) || length(x) != 1 || is.na(x) || (x != 0 && x != 1)) {
    abort("`", arg, "` must be TRUE or FALSE, not ", describe(x), ".")
  }
  as.logical(x)
}

# One number from `min` to `max`; `open` excludes both ends, or each with `c(TRUE, FALSE)`.
check_number <- function(x, min = -Inf, max = Inf, open = FALSE, finite = TRUE, arg = deparse(substitute(x))) {
  if (!is.numeric(x) || length(x) != 1 || !in_range(x, min, max, open, finite)) {
    abort("`", arg, "` must be a single ", if (finite) "finite ", "number", range_text(min, max, open),
          ", not ", describe(x), ".")
  }
  as.double(x)
}

check_count <- function(x, min = 1, max = .Machine$integer.max, arg = deparse(substitute(x))) {
  if (!is.numeric(x) || length(x) != 1 || !in_range(x, min, max) || x != round(x)) {
    limit <- if (max < .Machine$integer.max || (is.numeric(x) && isTRUE(x > max))) max else Inf
    abort("`", arg, "` must be a single whole number", range_text(min, limit), ", not ", describe(x), ".")
  }
  as.integer(x)
}

# A numeric vector (or one-column matrix) of length `n` if that is given, with every value in range.
check_numbers <- function(x, n = NULL, min = -Inf, max = Inf, open = FALSE, finite = TRUE,
                          arg = deparse(substitute(x))) {
  if (!is.numeric(x) || sum(dim(x) > 1) > 1) abort("`", arg, "` must be a numeric vector, not ", describe(x), ".")
  if (!is.null(n)) check_length(x, n, arg = arg)
  values <- as.double(x)
  names(values) <- names(drop(x))
  if (finite || anyNA(values)) check_finite(values, arg = arg)
  if (is.finite(min) || is.finite(max)) {
    bad <- match(FALSE, in_range(values, min, max, open, finite), 0)
    if (bad > 0) {
      abort("`", arg, "` must hold numbers", range_text(min, max, open), ", but ", locate(values, bad), " is ",
            describe(values[[bad]]), ".")
    }
  }
  values
}

in_range <- function(x, min, max, open = FALSE, finite = TRUE) {
  above <- if (open[1] && is.finite(min)) x > min else x >= min
  below <- if (open[length(open)] && is.finite(max)) x < max else x <= max
  (if (finite) is.finite(x) else !is.na(x)) & above & below
}

range_text <- function(min, max, open = FALSE) {
  bounds <- c(if (is.finite(min)) paste(if (open[1]) "above" else "at least", format(min)),
              if (is.finite(max)) paste(if (open[length(open)]) "below" else "at most", format(max)))
  if (length(bounds)) paste0(" (", paste(bounds, collapse = " and "), ")")
}

# `per` says what the elements stand for, as in "row of `x`".
check_length <- function(x, n, per = NULL, arg = deparse(substitute(x))) {
  if (length(x) != n) {
    abort("`", arg, "` has length ", length(x), ", but must have length ", n,
          if (!is.null(per)) paste0(": one for each ", per), ".")
  }
  x
}

check_string <- function(x, arg = deparse(substitute(x))) {
  if (!is.character(x) || length(x) != 1 || is.na(x)) {
    abort("`", arg, "` must be a single string, not ", describe(x), ".")
  }
  x
}

# As `match.arg()`: a unique prefix will do, and the whole of `choices` means the first.
check_choice <- function(x, choices, arg = deparse(substitute(x))) {
  if (identical(x, choices)) return(choices[1])
  found <- if (is.character(x) && length(x) == 1) pmatch(x, choices) else NA
  if (is.na(found)) abort("`", arg, "` must be one of ", toString(quoted(choices)), ", not ", describe(x), ".")
  choices[found]
}

# A double matrix (or integer, if `integer` allows) from a matrix, data frame or tibble, with its names.
# A matrix of the right type is not copied. Its values are not looked at: see `check_finite()`.
check_matrix <- function(x, integer = FALSE, arg = deparse(substitute(x))) {
  values <- if (is.object(x)) table_as_matrix(x, arg) else x
  if (!is.matrix(values) || !(is.numeric(values) || length(values) == 0)) {
    abort("`", arg, "` must be a numeric matrix or data frame, not ", describe(x), ".")
  }
  if (length(values) == 0) abort("`", arg, "` is empty (", shape(values), "). Give a matrix with rows and columns.")
  if (!is.double(values) && !integer) storage.mode(values) <- "double"
  values
}

# Any other object than a data frame or a Matrix is left as it is.
table_as_matrix <- function(x, arg) {
  if (!is.data.frame(x)) return(if (isS4(x) && inherits(x, "Matrix")) as.matrix(x) else x)
  bad <- match(FALSE, vapply(x, function(column) is.numeric(column) || all(is.na(column)), NA), 0)
  if (bad > 0) {
    abort("`", arg, "` must be a numeric matrix or data frame, but column ", quoted(names(x)[bad]), " is ",
          class(x[[bad]])[1], ". Drop that column or convert it to numbers.")
  }
  as.matrix(x)
}

# `axes` names the rows and columns of a matrix in the message.
check_finite <- function(x, axes = c("row", "column"), arg = deparse(substitute(x))) {
  bad <- native(rs_first_non_finite(x))
  if (bad > 0) {
    abort("There are ", if (is.na(x[bad])) "missing" else "infinite", " values in ", arg, ", first at ",
          locate(x, bad, axes), ". Every value must be finite: remove or replace them.")
  }
  x
}

check_dim <- function(x, dim, why, arg = deparse(substitute(x))) {
  if (any(dim(x) != dim)) {
    abort("`", arg, "` has dimensions ", shape(x), ", but must be ", paste(dim, collapse = " x "), ": ", why, ".")
  }
  x
}

# Inputs that carry the same names in another order would be matched wrongly by position.
# `what` and `reference` describe them, as in "The row names of `b`" and "`a`".
check_same_order <- function(names, reference_names, what, reference) {
  if (is.null(names) || is.null(reference_names) || identical(names, reference_names)) return(invisible())
  if (length(names) == length(reference_names) && any(names != reference_names, na.rm = TRUE) &&
        setequal(names, reference_names)) {
    abort(what, " are those of ", reference, " in another order. Put them in the same order.")
  }
  invisible()
}

# The elements of `x` that are named after each of `wanted`, in that order. `noun` says what those are.
check_named_after <- function(x, wanted, noun, arg = deparse(substitute(x))) {
  lacking <- setdiff(wanted, names(x))
  if (length(lacking) > 0) {
    abort("`", arg, "` has nothing for ", first_few(quoted(lacking)), ". It needs an element named after each ", noun,
          ", but has ", if (is.null(names(x))) "no names" else paste("the names", first_few(quoted(names(x)))), ".")
  }
  x[wanted]
}

# NULL, or `n` labels of any atomic type, none missing.
check_labels <- function(x, n, per, arg = deparse(substitute(x))) {
  if (is.null(x)) return(NULL)
  if (!is.atomic(x)) abort("`", arg, "` must be a vector, not ", describe(x), ".")
  check_length(x, n, per, arg = arg)
  if (anyNA(x)) {
    abort("There are missing values in ", arg, ", first at position ", which(is.na(x))[1], ". Fill them in.")
  }
  x
}

# Refuses a stored result, such as "a result of shc()", that has been altered. Each of `...` is named after a field
# and says whether that is sound. They are evaluated in order, and only for the fields that `x` has.
check_fields <- function(x, what, arg, required, ...) {
  if (!is.list(x)) abort("`", arg, "` must be ", what, ", not ", describe(x), ".")
  for (field in required) {
    if (is.null(x[[field]])) abort("`", arg, "` must be ", what, ", but it has no `", field, "`.")
  }
  fields <- ...names()
  for (i in seq_along(fields)) {
    if (!is.null(x[[fields[i]]]) && !isTRUE(...elt(i))) {
      abort("`", arg, "$", fields[i], "` is damaged, or its dimensions do not match the other fields. Give ", what,
            " as it was returned.")
    }
  }
  x
}

# Whether `x` has this type, and these dimensions or this length.
has_shape <- function(x, shape, is_type = is.numeric) {
  is_type(x) && identical(as.integer(dim(x) %||% length(x)), as.integer(shape))
}

# Refuses a result of `cells` numbers before R tries to allocate it. `from` names the arguments that set its size.
check_room <- function(cells, from) {
  native(rs_require_memory(8 * cells, from))
}

# Base R has this only from 4.4.
`%||%` <- function(x, otherwise) if (is.null(x)) otherwise else x
