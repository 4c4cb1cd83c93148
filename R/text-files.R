# Text files as tables.

# The absolute path of a file's text: if it is compressed, of a copy that lasts until `frame` returns.
plain_file <- function(path, frame = parent.frame()) {
  file <- existing_file(path)
  inflated <- tempfile()
  # `withr::defer()` would hold on to every caller's frame, and so keep R from freeing their large results.
  do.call(on.exit, list(call("unlink", inflated, expand = FALSE), add = TRUE), envir = frame)
  if (reading(path, rs_inflate(file, inflated))) return(inflated)
  # Browsers inflate a download and keep its name, and fread goes by the name.
  if (grepl("[.](b?gz|bz2|zip|tar)$", file, useBytes = TRUE) && file.copy(file, inflated)) inflated else file
}

# As `native()`, for a call that reads `path` and whose errors complete "Cannot read FILE: ".
reading <- function(path, result) {
  tryCatch(native(result), traitwise_error = function(error) cannot_read(quoted(path), conditionMessage(error)))
}

# Enough rows to show which columns are filled, and few enough to cost nothing.
head_rows <- 500

# A file's first `lines`, its `line_end`, and how many lines to `skip` above its header, or NULL. Those are the two
# kinds that fread does not pass over: comments, after 100, and a spreadsheet's title, which has all the separators.
read_head <- function(path, file, more = 0) {
  head <- reading(path, rs_head_lines(file, head_rows + more))
  if (!any(nzchar(head$lines))) cannot_read(quoted(path), "it has no rows.")
  is <- function(pattern) grepl(pattern, head$lines, perl = TRUE, useBytes = TRUE)
  comment <- is("^\"?#(?!N/?A\\b)")
  title <- is("^(\"[^\"]*\"|[^\t,;]*)([\t,;])\\2+$")
  first <- match(TRUE, (comment | title)[1:3])
  if (is.na(first)) return(head)
  above <- seq(first, length.out = sum(cumprod((comment | title | is("^\\W*$"))[first:length(comment)])))
  last <- max(above[(comment | title)[above]])
  # The last may be the header itself.
  skip <- if (title[last] || is("^\"?##")[last]) last else last - 1
  # Lines above a title are a header and its rows, unless they are titles too.
  c(head, if (skip >= first && (first == 1 || comment[first])) list(skip = skip))
}

# As `read_text()`, for a table with a header. Attribute "comments" has the lines that were skipped above it.
read_table <- function(path, options = list(), file = plain_file(path, environment())) {
  # Inside `reading()`, its errors would name the file twice.
  force(file)
  head <- read_head(path, file)
  options$skip <- options[["skip"]] %||% head$skip
  columns <- read_text(path, options, file)
  if (is.null(options[["nrows"]]) && reading(path, rs_has_open_quote(file, head$line_end))) {
    whole <- if (is.null(options[["select"]])) columns else read_text(path, options[names(options) != "select"], file)
    check_quoted_lines(path, whole, head$lines[seq_along(head$lines) > (head$skip %||% 0)])
  }
  structure(columns, comments = head$lines[seq_len(head$skip %||% 0)])
}

# A quoted field may run over several lines. But after a stray quote, fread takes whole rows for a part of the field.
check_quoted_lines <- function(path, columns, lines) {
  texts <- unlist(Filter(is.character, columns), use.names = FALSE)
  broken <- grep("[\r\n]", texts, value = TRUE, perl = TRUE, useBytes = TRUE)
  sep <- separator_in(lines, length(columns))
  swallowing <- broken[count_marks(broken, sep) >= length(columns) - 1]
  if (length(swallowing) > 0) {
    start <- sub("(?s)^([^\r\n]{0,40}).*", "\\1", swallowing[1], perl = TRUE, useBytes = TRUE)
    cannot_read(quoted(path), "the quote before ", quoted(start), " is not closed on its line, so the rows after it ",
                "would be lost. Remove it, or give `quote = \"\"`.")
  }
}

# What parts most of these `lines` into so many `fields`. A header may be a name short.
separator_in <- function(lines, fields) {
  lines <- lines[nzchar(lines)]
  Find(function(mark) mean(count_marks(lines, mark) >= max(1, fields - 2)) > 0.5, c("\t", ",", "|", ";"), nomatch = " ")
}

count_marks <- function(texts, mark) {
  nchar(texts, "bytes") - nchar(gsub(mark, "", texts, fixed = TRUE, useBytes = TRUE), "bytes")
}

# A file's columns, as a list. `options` go to fread.
read_text <- function(path, options = list(), file = plain_file(path, environment())) {
  source <- quoted(path)
  if (file.size(file) == 0) cannot_read(source, "it has no rows.")
  # fread takes the name for text, which it is in the C locale whatever its bytes.
  if (!validEnc(file)) withr::local_locale(c(LC_CTYPE = "C"))
  fread_whole(source, c(list(file = file), options))
}

missing_marks <- c("NA", "#NA", "")
nan_marks <- c("nan", "NaN")

# fread warns, and returns part of the table, where we must stop.
fread_whole <- function(source, options) {
  defaults <- list(header = TRUE, integer64 = "double", na.strings = missing_marks,
                   blank.lines.skip = TRUE, data.table = FALSE, nThread = thread_count(),
                   showProgress = wants_progress())
  warnings <- character()
  table <- withCallingHandlers(
    tryCatch(do.call(data.table::fread, c(options, defaults[setdiff(names(defaults), names(options))])),
             error = function(error) cannot_read(source, fread_fault(conditionMessage(error)))),
    warning = function(warning) {
      warnings <<- c(warnings, conditionMessage(warning))
      invokeRestart("muffleWarning")
    }
  )
  if (is.null(options[["header"]]) && hides_short_header(table, options)) {
    return(fread_whole(source, c(options, header = "auto")))
  }
  # This one is about an earlier call, which failed or was interrupted.
  warnings <- warnings[!grepl("Previous fread() session", warnings, fixed = TRUE, useBytes = TRUE)]
  # A header that is one name short is `write.table()`'s, unless it is the rows that end in a separator.
  has_row_names <- length(warnings) > 0 && length(table) > 0 && !all(is.na(table[[length(table)]]))
  adds_name <- grepl("Added (1|an) extra default column name", warnings, useBytes = TRUE)
  harmless <- grepl("resolved improper quoting", warnings, fixed = TRUE, useBytes = TRUE) | (has_row_names & adds_name)
  if (!all(harmless)) {
    cannot_read(source, "not every line has the same fields. Mend or remove that line; or if it looks right, any line ",
                "of spaces above it. fread reports: ",
                sub("Consider [^.]*[.]lines[.]skip=TRUE[.] |Consider fill=TRUE[^.]*[.](char=[.])? ", "",
                    warnings[!harmless][1], useBytes = TRUE))
  }
  # Row names that count the rows need no guess.
  if (has_row_names && identical(table[[1]], seq_len(nrow(table)))) warnings <- warnings[!adds_name]
  for (warning in warnings) warn("In ", source, ": ", warning)
  columns <- as.list(table)
  # Given as `na.strings`, these would turn off fread's fast path, which alone passes over empty lines.
  if (is.null(options[["na.strings"]])) columns <- lapply(columns, nan_as_missing)
  # A separator at the end of every line makes a column with no name and no values.
  last <- length(columns)
  if (last > 1 && names(columns)[last] == paste0("V", last) && all(is.na(columns[[last]]))) columns[[last]] <- NULL
  columns <- without_empty_rows(columns)
  if (length(columns) == 0 || length(columns[[1]]) == 0) cannot_read(source, "it has no rows.")
  columns
}

# Told that there is a header, fread takes the first row for it if the true one is a name short, as R writes it.
hides_short_header <- function(table, options) {
  if (!any(grepl("^-?[0-9.]+$", names(table), useBytes = TRUE))) return(FALSE)
  options[c("header", "nrows", "select")] <- list("auto", 5, NULL)
  names <- names(suppressWarnings(do.call(data.table::fread, options)))
  identical(names[1], "V1") && !"V2" %in% names
}

fread_fault <- function(message) {
  says <- function(phrase) grepl(phrase, message, fixed = TRUE, useBytes = TRUE)
  if (says("fully whitespace")) return("it has no rows.")
  if (says("embedded nul")) return("it is not a table of plain text.")
  message
}

nan_as_missing <- function(x) {
  nan <- if (is.character(x)) native(rs_marked_rows(x, nan_marks)) else if (is.double(x) && anyNA(x)) which(is.nan(x))
  if (length(nan) > 0) replace(x, nan, NA) else x
}

# Spreadsheets write an empty row as a line of separators.
without_empty_rows <- function(columns) {
  if (length(columns) == 0 || !is.na(Position(Negate(anyNA), columns))) return(columns)
  empty <- which(is.na(columns[[1]]))
  for (column in columns[-1]) empty <- empty[is.na(column[empty])]
  if (length(empty)) lapply(columns, `[`, -empty) else columns
}

# The first `line` of a plain `file` that matches `header`, and the lines `before` it; NULL if none of the first `most`
# does. Letter case and a byte-order mark do not count.
find_header <- function(file, header, most) {
  connection <- file(file, "r", raw = TRUE)
  on.exit(close(connection))
  lines <- character()
  repeat {
    more <- readLines(connection, min(32 + length(lines), most - length(lines)), warn = FALSE, skipNul = TRUE)
    if (length(more) == 0) return(NULL)
    lines <- c(lines, sub("^\\xef\\xbb\\xbf", "", more, perl = TRUE, useBytes = TRUE))
    at <- grep(header, lines, ignore.case = TRUE, perl = TRUE, useBytes = TRUE)[1]
    if (!is.na(at)) return(list(line = lines[at], before = lines[seq_len(at - 1)]))
  }
}
