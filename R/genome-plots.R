# What plots along the genome share.

genome_shades <- c("#08519C", "#6BAED6")

# Positions laid end to end: each one's `x` and `shade`, the axis `title`, and with several chromosomes the `breaks`
# that name them.
genome_axis <- function(chromosome, position) {
  chromosome <- as_chromosomes(chromosome)
  index <- chromosome_ranks(chromosome)
  names <- chromosome[match(seq_len(max(index)), index)]
  if (length(names) == 1) {
    return(list(x = position / 1e6, shade = index, title = paste0("Position on chromosome ", names, " (Mb)")))
  }
  ends <- vapply(split(as.double(position), index), range, c(0, 0))
  widths <- ends[2, ] - ends[1, ]
  spans <- widths + max(1, sum(widths) / 100)
  starts <- unname(cumsum(spans) - spans)
  list(x = position - unname(ends[1, ])[index] + starts[index], shade = 2 - index %% 2, title = "Chromosome",
       breaks = stats::setNames(starts + widths / 2, names))
}

# One point for each cell of a grid finer than a page shows, so that a million of them draw quickly.
visible_points <- function(x, y) {
  if (length(x) <= 20000) return(seq_along(x))
  cell <- function(values, cells) as.integer((values - min(values)) * (cells / max(diff(range(values)), 1e-300)))
  which(!duplicated(cell(x, 1000) * 1000L + cell(y, 400)))
}
