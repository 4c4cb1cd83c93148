# Lists of columns, and columns as the types that we need.

# Column names as they are compared: `LOG(OR)_SE` is `log_or_se`.
header_keys <- function(names) native(rs_respell(as.character(names), "header"))

# As `as.character()`, which would write 100000 as "1e+05".
as_labels <- function(x) {
  if (!is.numeric(x) || is.object(x)) return(as.character(x))
  labels <- sprintf(if (is.integer(x)) "%d" else if (all(x == round(x), na.rm = TRUE)) "%.0f" else "%.15g", x)
  replace(labels, is.na(x), NA)
}

distinct_texts <- function(x) x[native(rs_distinct_texts(x))]

# `change(text)` applied to each distinct value once. A column that it leaves alone is not copied.
recode_text <- function(x, change) {
  if (is.character(x) || !is.atomic(x) || is.object(x)) x <- as.character(x)
  # Small numbers, as of chromosomes, need no hashing.
  if (is.integer(x) && length(x) > 1000 && !anyNA(x) && min(x) > 0 && max(x) < 100) {
    present <- which(tabulate(x) > 0)
    return(change(as.character(present))[match(seq_len(max(present)), present)][x])
  }
  distinct <- if (is.character(x)) distinct_texts(x) else unique(x)
  changed <- change(as_labels(distinct))
  if (identical(changed, distinct)) x else changed[match(x, distinct)]
}

# A column in the standard spelling of its `kind`: see variants/src/spellings.rs.
respell <- function(x, kind) {
  if (!is.character(x)) return(recode_text(x, function(text) respell(text, kind)))
  native(rs_respell(as.character(x), kind))
}

# Padding goes, and marks for no value become NA.
upper_text <- function(x) respell(x, "upper")

# `name` is the column's, for the message.
as_numbers <- function(x, name, source) {
  if (is.numeric(x) || (is.logical(x) && all(is.na(x)))) return(as.double(x))
  text <- as.character(x)
  parsed <- native(rs_parse_numbers(text, FALSE))
  if (!is.null(parsed$bad)) {
    cannot_read(source, "column ", quoted(name), " must hold numbers, but row ", parsed$bad, " has ",
                quoted(text[parsed$bad]), ". Look for a repeated header, a decimal comma or a note.")
  }
  parsed$values
}

as_positions <- function(x, name, source) {
  if (is.integer(x) && !is.object(x)) return(as.integer(x))
  values <- as_numbers(x, name, source)
  positions <- suppressWarnings(as.integer(values))
  if (identical(as.double(positions), values)) return(positions)
  bad <- match(TRUE, !is.na(values) & (is.na(positions) | positions != values), 0)
  if (bad > 0) {
    cannot_read(source, "column ", quoted(name), " must hold whole positions below 2^31, but row ", bad, " has ",
                describe(values[bad]), ".")
  }
  positions
}

# Without a pass over a column that begins with a value.
is_all_missing <- function(x) is.na(x[1]) && if (is.double(x)) native(rs_all_missing(x)) else all(is.na(x))

# Where the first of `candidates` that is among `keys` stands, or NA.
first_match <- function(candidates, keys) {
  at <- match(candidates, keys)
  at[!is.na(at)][1]
}

# `x`, with its gaps filled from `otherwise`. Either may be NULL.
filled_from <- function(x, otherwise) {
  if (length(x) > 0 && !anyNA(x)) return(x)
  if (length(x) == 0 || length(otherwise) == 0) return(Find(length, list(x, otherwise)))
  replace(x, is.na(x), otherwise[is.na(x)])
}

# Each row's text from `first`, or else from `second`. Either may be empty.
first_known <- function(first, second) {
  if (length(first) == 0 || length(second) == 0) return(Find(length, list(first, second)))
  first <- as_labels(first)
  unknown <- is.na(first) | first %in% c("", ".")
  replace(first, unknown, as_labels(second)[unknown])
}

# The rows of `x` below `low` or above `high`.
rows_outside <- function(x, low, high) if (is.null(x)) integer() else native(rs_rows_outside(x, low, high))

warn_outside_unit <- function(rows, what, source) {
  warn(source, " has ", what, " outside [0, 1] in ", counted(length(rows), "row"), ", first in row ", min(rows),
       ". They are now NA: check the column's units.")
}

within_unit <- function(x, what, source) {
  bad <- rows_outside(x, 0, 1)
  if (length(bad) == 0) return(x)
  warn_outside_unit(bad, what, source)
  replace(x, bad, NA)
}

# `x[rows]`, without a copy if those are all in order.
at_rows <- function(x, rows) if (is_every_row(rows, x)) x else x[rows]

# A result's columns may be an input's own vectors, which data.table would sort or change in place. Setting an attribute
# makes R copy a short vector, and wrap a long one so that it is copied only when something writes to it.
unshared <- function(columns) {
  lapply(columns, function(column) {
    attr(column, "own") <- TRUE
    attr(column, "own") <- NULL
    column
  })
}

is_every_row <- function(rows, x) length(rows) == length(x) && !is.unsorted(rows, strictly = TRUE)

# Lists of columns, one under another; a column that one of them lacks is NA there.
stack_columns <- function(parts) {
  if (length(parts) == 1) return(parts[[1]])
  sapply(unique(unlist(lapply(parts, names))), simplify = FALSE, function(name) {
    filled <- lapply(parts, .subset2, name)
    for (k in which(lengths(filled) == 0)) filled[[k]] <- filled[[k]] %||% rep(NA, length(.subset2(parts[[k]], 1)))
    unlist(filled, use.names = FALSE)
  })
}

# NA for what cannot be a ratio.
log_ratios <- function(x) {
  logs <- suppressWarnings(log(x))
  replace(logs, is.nan(logs), NA)
}
