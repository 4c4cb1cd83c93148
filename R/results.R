# Building results.

# A data frame from equally long columns; `data.frame()` would take longer than a small fit.
new_table <- function(columns) {
  structure(columns, class = "data.frame", row.names = .set_row_names(length(columns[[1]])))
}
