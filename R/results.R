# Building results.

# A data frame from equally long columns; `data.frame()` would take longer than a small fit.
new_table <- function(columns) {
  rows <- length(columns[[1]])
  `class<-`(`attr<-`(columns, "row.names", if (rows > 0) c(NA, -rows) else integer()), "data.frame")
}

# Each data frame of a summary that has rows, under its name.
print_tables <- function(tables) {
  for (title in names(tables)[vapply(tables, NROW, 0) > 0]) {
    cat("\n", title, ":\n", sep = "")
    print(tables[[title]], digits = 3, row.names = FALSE)
  }
}
