# Clusters of traits or signals that do not all have the same variants.

# `present` says which variants (rows) each trait or signal (column) has. `search(columns, rows)` gives a list of
# clusters, each with its `members` among the columns, and treats an absent cell as showing no association. Its clusters
# are proposals: each is searched again on the `rows` that its own members have, so that no other trait narrows them.
clusters_on_own_variants <- function(present, columns, rows, search) {
  judged <- lapply(search(columns, rows), function(cluster) {
    own <- rows_of_all(present, cluster$members)
    if (identical(own, rows)) return(list(c(cluster, list(rows = rows))))
    if (length(own) > 1) clusters_on_own_variants(present, cluster$members, own, search)
  })
  unlist(judged, recursive = FALSE)
}

rows_of_all <- function(present, columns) {
  if (all(present)) return(seq_len(nrow(present)))
  which(.rowSums(present[, columns, drop = FALSE], nrow(present), length(columns)) == length(columns))
}

rows_of_two <- function(present) {
  if (ncol(present) > 1 && all(present)) return(seq_len(nrow(present)))
  which(.rowSums(present, nrow(present), ncol(present)) > 1)
}

# The columns of results, from a list of clusters that each have a `row` of them. `empty` has their names and types.
cluster_columns <- function(clusters, empty) {
  empty[] <- .mapply(c, c(list(empty), lapply(clusters, function(cluster) cluster$row[names(empty)])), NULL)
  `[[<-`(empty, "iteration", as.double(seq_along(clusters)))
}
