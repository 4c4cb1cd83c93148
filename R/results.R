# Building results.

# A data frame from equally long columns; `data.frame()` would take longer than a small fit.
new_table <- function(columns) {
  structure(columns, class = "data.frame", row.names = .set_row_names(length(columns[[1]])))
}

# As `as.character()`, which would write SNP 100000 as "1e+05".
as_labels <- function(x) {
  if (!is.numeric(x) || any(x != round(x), na.rm = TRUE)) return(as.character(x))
  replace(sprintf("%.0f", x), is.na(x), NA)
}
