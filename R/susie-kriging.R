#' Diagnose z-scores against their LD
#'
#' Both functions take the model `z ~ N(0, (1 - s) R + s I)`, where `s`, from 0 to 1, measures how badly
#' the z-scores and the LD disagree. `estimate_s_rss()` estimates it. `kriging_rss()` predicts each
#' z-score from all the others, and weighs the evidence that its allele is flipped.
#'
#' Their time grows with the cube of the number of variants, and they hold a copy of `R`. Negative
#' eigenvalues, which rounded LD has, are set to 0; that takes several times longer.
#'
#' @inheritParams susie_rss
#' @param n A number: how many people the study had. Without it, z is taken at face value.
#' @param r_tol A number: eigenvalues of `R` below this count as 0.
#' @param method A string. `"null-mle"` maximises the likelihood; `"null-partialmle"` is the mean square of
#'   z in the null space of `R`, and can exceed 1; `"null-pseudomle"` maximises the product of the
#'   densities of each z-score given the others.
#' @param s A number, at least 0. Values of 1 or more are replaced by 0.8.
#' @return `estimate_s_rss()` returns a number. `kriging_rss()` returns a list of `plot`, a ggplot of the
#'   observed against the expected z-scores with likely flips in red, and `conditional_dist`, a data frame:
#'   * `z`, adjusted for `n`;
#'   * `condmean` and `condvar`, its mean and variance given the other z-scores;
#'   * `z_std_diff`, its standardised difference from that mean;
#'   * `logLR`, the log likelihood ratio for a flipped allele. Suspect one above 2 if `abs(z)` is too.
#' @inherit susie_rss references
#' @family SuSiE
#' @examples
#' z <- susie_example$z
#' R <- cor(susie_example$X)
#' j <- order(-abs(z))[2]
#' flipped <- replace(z, j, -z[j])
#' c(estimate_s_rss(z, R, n = 600), estimate_s_rss(flipped, R, n = 600))
#' diagnosis <- kriging_rss(flipped, R, n = 600)
#' subset(diagnosis$conditional_dist, logLR > 2 & abs(z) > 2)
#' diagnosis$plot
#' @export
kriging_rss <- function(z, R, n, r_tol = 1e-8, s = estimate_s_rss(z, R, n, r_tol, method = "null-mle")) {
  input <- susie_diagnosis_input(z, R, if (!missing(n)) n, r_tol)
  # Left to Rust, the default shares its work with the rest.
  s <- if (!missing(s)) check_number(s, min = 0)
  if (isTRUE(s >= 1)) {
    warn("`s` is ", s, ", which leaves nothing of the LD. 0.8 is used instead.")
    s <- 0.8
  }
  raw <- native(rs_susie_krige(input$ld$storage, input$z, input$n, input$r_tol, s))
  susie_note_indefinite(raw)
  table <- new_table(raw$table)
  names <- input$ld$names
  if (!is.null(names) && !anyNA(names) && !anyDuplicated(names)) rownames(table) <- names
  list(plot = susie_kriging_plot(table), conditional_dist = table)
}

#' @rdname kriging_rss
#' @export
estimate_s_rss <- function(z, R, n, r_tol = 1e-8, method = "null-mle") {
  input <- susie_diagnosis_input(z, R, if (!missing(n)) n, r_tol)
  method <- check_choice(method, c("null-mle", "null-partialmle", "null-pseudomle"))
  raw <- native(rs_susie_estimate_s(input$ld$storage, input$z, input$n, input$r_tol, method))
  susie_note_indefinite(raw)
  raw$s
}

susie_diagnosis_input <- function(z, R, n, r_tol) {
  z <- susie_z_scores(z)
  list(z = z, ld = check_ld(R, length(z), names(z)),
       n = if (is.null(n)) Inf else susie_sample_size(n, finite = FALSE),
       r_tol = check_number(r_tol, min = 0))
}

susie_note_indefinite <- function(raw) {
  if (raw$indefinite) inform("`R` is not positive semidefinite. Its negative eigenvalues were set to 0.")
}

# A function of its own, so that the plot's environment does not hold the LD.
susie_kriging_plot <- function(table) {
  suspects <- table[which(table$logLR > 2 & abs(table$z) > 2), ]
  suspects$label <- rownames(suspects)
  ggplot2::ggplot(table, ggplot2::aes(.data$condmean, .data$z)) +
    ggplot2::geom_abline(colour = plot_colours[["muted"]]) +
    ggplot2::geom_point(colour = plot_colours[["main"]]) +
    ggplot2::geom_point(data = suspects, colour = plot_colours[["accent"]]) +
    ggplot2::geom_text(ggplot2::aes(label = .data$label), suspects, size = 3, hjust = "inward", vjust = -0.8,
                       check_overlap = TRUE) +
    ggplot2::labs(x = "Expected z-score, given the others", y = "Observed z-score") +
    plot_theme()
}
