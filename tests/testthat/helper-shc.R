# Group g is moved by `gap` along feature g. The seed stays set for the rest of the calling test.
shc_groups <- function(sizes, p, gap = 0, seed = 1) {
  withr::local_seed(seed, .local_envir = parent.frame())
  group <- rep(seq_along(sizes), sizes)
  matrix(rnorm(length(group) * p), length(group)) + gap * outer(group, seq_len(p), "==")
}

# What a ggplot's layers of one geom draw.
shc_drawn <- function(plot, geom) {
  ggplot2::ggplot_build(plot)$data[vapply(plot$layers, function(layer) inherits(layer$geom, geom), NA)]
}
