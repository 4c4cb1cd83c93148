# Errors, warnings and messages. Their parts are pasted as they are, so users' text is never interpreted.

abort <- function(..., class = NULL) {
  stop(errorCondition(paste0(...), class = c(class, "traitwise_error"), call = user_call()))
}

warn <- function(..., class = NULL) {
  warning(warningCondition(paste0(...), class = c(class, "traitwise_warning"), call = user_call()))
}

inform <- function(...) message(paste0(...), domain = NA)

# `source` names the input, as in `"height.txt"` or `` `reference` ``.
cannot_read <- function(source, ...) abort("Cannot read ", source, ": ", ...)

# The outermost call into the package, without its arguments, which `do.call()` can make huge.
user_call <- function() {
  package <- topenv()
  for (frame in seq_len(sys.nframe())) {
    if (identical(environment(sys.function(frame)), package)) {
      name <- sys.call(frame)[[1]]
      return(if (is.language(name)) as.call(list(name)))
    }
  }
}

# A value as a message shows it: `"best"`, `0.4`, `a character vector of length 3`.
describe <- function(x) {
  if (is.null(x)) return("NULL")
  if (is.function(x)) return("a function")
  if (is.object(x) || !is.atomic(x)) return(paste("an object of class", class(x)[1]))
  if (!is.null(dim(x))) return(paste("a", shape(x), mode(x), if (is.matrix(x)) "matrix" else "array"))
  if (length(x) != 1) return(paste("a", mode(x), "vector of length", length(x)))
  if (is.character(x)) quoted(x) else format(x, digits = 15)
}

shape <- function(x) paste(dim(x), collapse = " x ")

quoted <- function(x) encodeString(as.character(x), quote = "\"")

# The first few of `x`, as in `a, b, c and 4 more`.
first_few <- function(x, most = 5) {
  shown <- toString(x[seq_len(min(most, length(x)))])
  if (length(x) > most) paste(shown, "and", length(x) - most, "more") else shown
}

# Where element `index` of `x` is: `row 5 ("rs1"), column 2`, or `position 5`.
locate <- function(x, index, axes = c("row", "column")) {
  named <- function(axis, i, labels) {
    paste0(axis, " ", format(i, scientific = FALSE), if (!is.null(labels)) paste0(" (", quoted(labels[i]), ")"))
  }
  if (!is.matrix(x)) return(named("position", index, names(x)))
  cell <- arrayInd(index, dim(x))
  paste0(named(axes[1], cell[1], rownames(x)), ", ", named(axes[2], cell[2], colnames(x)))
}

count_text <- function(x) {
  # The usual count is spared `format()`, which takes longer than a small job.
  if (!is.integer(x) || length(x) != 1 || !isTRUE(x >= 0 && x < 1e6)) {
    return(format(x, big.mark = ",", scientific = FALSE, trim = TRUE))
  }
  if (x < 1000) sprintf("%d", x) else sprintf("%d,%03d", x %/% 1000L, x %% 1000L)
}

# As in "1 variant" and "1,200 variants".
counted <- function(x, noun) paste0(count_text(x), " ", noun, if (x != 1) "s")

# Begins the errors, warnings and messages of `code` with the input's `name`, unless that is NULL.
with_input_name <- function(name, code) {
  if (is.null(name)) return(code)
  named <- function(condition) {
    condition$message <- paste0(name, ": ", conditionMessage(condition))
    condition
  }
  withCallingHandlers(
    code,
    error = function(error) stop(named(error)),
    warning = function(condition) {
      warning(named(condition))
      invokeRestart("muffleWarning")
    },
    message = function(condition) {
      message(named(condition))
      invokeRestart("muffleMessage")
    }
  )
}
