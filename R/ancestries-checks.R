# Whether the populations of `susie_ancestries()` belong together.

ancestries_check_overlap <- function(studies, labels) {
  counts <- tabulate(unlist(lapply(studies, `[[`, "places"), use.names = FALSE), length(labels))
  alone <- which(vapply(studies, function(study) all(counts[study$places] == 1), NA))
  if (length(studies) == 1 || length(alone) == 0) return()
  first <- function(k) quoted(labels[studies[[k]]$places[1]])
  k <- max(alone)
  other <- seq_along(studies)[-k][1]
  abort(names(studies)[k], " shares no variant with another population: it begins with ", first(k), ", and ",
        names(studies)[other], " with ", first(other), ". Name the variants alike, and check the genome build.")
}

# A study that lacks another's lead but has a signal beside it probably has the variant, untested. `near` is an r
# squared, and `lead` is by how much the lead's squared z-score must exceed those of the neighbours that both have.
ancestries_lead_check <- c(near = 0.25, lead = 6)

ancestries_check_leads <- function(studies, sources, labels) {
  for (k in seq_along(studies)) {
    own <- studies[[k]]
    lead <- which.max(abs(own$z))
    lacking <- Filter(function(other) !own$places[lead] %in% other$places, studies)
    if (length(lacking) == 0 || abs(own$z[lead]) <= ancestries_signal_z) next
    near <- which(ld_block(sources[[k]], seq_along(own$z), lead)^2 > ancestries_lead_check[["near"]])
    for (name in names(lacking)) {
      there <- lacking[[name]]$z[match(own$places[near], lacking[[name]]$places)]
      rival <- max(0, own$z[near[!is.na(there)]]^2, na.rm = TRUE)
      has_signal <- any(abs(there) > ancestries_signal_z, na.rm = TRUE)
      if (has_signal && own$z[lead]^2 > rival + ancestries_lead_check[["lead"]]) {
        warn(name, " lacks ", quoted(labels[own$places[lead]]), ", the strongest variant of ", names(studies)[k],
             ", but has a signal beside it, so the sets there may hold its neighbours instead. Give ", name,
             " LD that has it (and with z-scores, `NA` for it), and it will be imputed.")
      }
    }
  }
}

# Variants in strong LD in two populations are all but always so with one sign, unless their alleles are counted
# differently. Signs are compared among the variants with the strongest signals, where they matter.
ancestries_sign_check <- c(variants = 60, strong_ld = 0.8, fewest_pairs = 3, least_share = 0.1)

ancestries_signs_agree <- function(studies, sources, labels) {
  limits <- as.list(ancestries_sign_check)
  for (k in seq_along(studies)[-1]) {
    in_first <- match(studies[[k]]$places, studies[[1]]$places)
    own <- which(!is.na(in_first))
    own <- utils::head(own[order(-studies[[k]]$z[own]^2 - studies[[1]]$z[in_first[own]]^2)], limits$variants)
    if (length(own) < 3) next
    first <- ld_block(sources[[1]], in_first[own])
    other <- ld_block(sources[[k]], own)
    strong <- pmin(abs(first), abs(other)) > limits$strong_ld & upper.tri(first)
    opposed <- which(strong & first * other < 0, arr.ind = TRUE)
    if (nrow(opposed) >= max(limits$fewest_pairs, limits$least_share * sum(strong))) {
      warn(names(studies)[k], " and ", names(studies)[1], " seem not to count the same alleles: ", nrow(opposed),
           " of ", sum(strong), " pairs in strong LD have opposite signs, such as ",
           paste(quoted(labels[studies[[k]]$places[own[opposed[1, ]]]]), collapse = " with "),
           ". So the fit takes the populations' effects as independent. Studies and panels would be aligned.")
      return(FALSE)
    }
  }
  TRUE
}
