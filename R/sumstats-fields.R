# Which column of summary statistics holds which field.

# Whether a column has no value. It is quick unless the column begins with none.
is_empty_column <- function(x) {
  is_gap <- function(x) if (is.character(x)) is.na(x) | x == "." else is.na(x)
  is.atomic(x) && is_gap(x[1]) && all(is_gap(x))
}

# As `find_fields()`, for a table of the given `format` and with the user's `chosen` columns; also the `format` that it
# turns out to have, the fields that are `in_id`, and the rows whose test `failed`. The `absent` columns are not taken.
sumstats_fields <- function(columns, format, chosen, source, absent = FALSE) {
  layout <- sumstats_formats[[format]]
  all_keys <- header_keys(names(columns))
  # A harmonised file may keep the submitter's BETA beside its own beta.
  all_keys[all_keys != names(columns) & all_keys %in% names(columns)] <- NA
  keys <- replace(all_keys, absent, NA)
  read <- column_readers(columns, all_keys, source)
  found <- format_fields(columns, keys, layout, read)
  found$format <- format
  stated <- keys %in% generic_names$effect_allele
  if (format != "generic" && any(stated) && !any(layout$fields$effect_allele %in% keys[stated])) {
    found <- stated_fields(find_fields(columns, NULL, keys, generic_names[setdiff(names(generic_names), layout$never)]),
                           found)
  }
  # The GWAS Catalog's odds ratio is harmonised, and a leftover effect is not.
  if (found$names["odds_ratio"] %in% "odds_ratio" && !found$names["beta"] %in% "beta") found$values$beta <- NULL
  if (length(chosen)) found <- apply_chosen_columns(found, columns, all_keys, chosen, source)
  found$failed <- union(if (!is.null(layout$failed)) layout$failed(read$text, read$number),
                        flagged(read$text("failed_test"), c("FALSE", "0")))
  found
}

# Whether each of the `columns` of a file's first rows may be taken for a field, or tell something about one.
needed_columns <- function(columns, format, chosen) {
  layout <- sumstats_formats[[format]]
  keys <- header_keys(names(columns))
  # Texts cost the most to make, and ids or genes under a later name than a filled column's would go unused.
  filled <- setdiff(keys, keys[vapply(columns, is_empty_column, NA)])
  spare <- unlist(lapply(generic_names[c("rsid", "trait")], function(names) {
    names[seq_along(names) > match(TRUE, names %in% filled, length(names))]
  }))
  known <- c(setdiff(unlist(generic_names), spare), header_keys(chosen), layout$marks, layout$id, layout$test,
             unlist(layout$fields), unlist(allele_pairs), "test", "failed_test")
  used <- if (!is.null(layout$uses)) grepl(paste0("^(", layout$uses, ")$"), keys) else FALSE
  keys %in% known | used | !is.na(column_traits(names(columns), format))
}

# `text(key)` and `number(key)` give a column, or NULL. The second converts `part` of it instead, if that is given.
column_readers <- function(columns, keys, source) {
  text <- function(key) if (!is.na(key) && key %in% keys) columns[[match(key, keys)]]
  name <- function(key) names(columns)[match(key, keys)]
  list(text = text, name = name,
       number = function(key, part = text(key)) if (!is.null(part)) as_numbers(part, name(key), source))
}

# Names that no program uses for anything else, and that therefore come before a format's own.
unmistakable_names <- c("chromosome", "base_pair_location", "standard_error", "p_value", "effect_allele_frequency",
                        "neg_log_10_p_value")

# The fields as the program that writes `layout` means them.
format_fields <- function(columns, keys, layout, read) {
  if (is.null(layout)) return(find_fields(columns, NULL, keys))
  fields <- layout$fields
  stated <- intersect(unmistakable_names, keys)
  fields[stated] <- stated
  never <- c(layout$never, "effect_allele", if (length(c(fields$other_allele, layout$id)) > 0 &&
                                                   any(generic_names$effect_allele %in% keys)) "other_allele")
  found <- find_fields(columns, fields, keys, generic_names[setdiff(names(generic_names), never)])
  add <- function(found, values, from) {
    values <- values[setdiff(names(values), stated)]
    given <- names(values)[lengths(values) > 0]
    found$values[given] <- values[given]
    found$names[given] <- from %||% given
    found
  }
  if (!is.null(layout$computed)) found <- add(found, layout$computed(read$text, read$number, keys), NULL)
  if (is.null(layout$id)) return(found)
  placed <- native(rs_split_ids(as_labels(read$text(layout$id)), TRUE))
  if (is_all_missing(placed$effect_allele)) return(found)
  found$in_id <- setdiff(names(placed), stated)
  add(found, placed, read$name(layout$id))
}

# The fields that depend on which allele has the effect.
signed_fields <- c("effect_allele", "other_allele", "beta", "odds_ratio", "z", "effect_allele_frequency")

# A column that says that it is the effect allele makes the table a generic one. What a program has left in it fills the
# gaps, but with signed fields only if its own effect allele is the same throughout.
stated_fields <- function(stated, leftovers) {
  own <- leftovers$values[["effect_allele"]]
  agree <- is.null(own) || identical(as_alleles(own), as_alleles(stated$values$effect_allele))
  gaps <- setdiff(names(leftovers$values), c(names(stated$values), if (!agree) signed_fields))
  stated$values[gaps] <- leftovers$values[gaps]
  stated$names[gaps] <- leftovers$names[gaps]
  c(stated, list(format = "generic", in_id = intersect(leftovers$in_id, gaps)))
}

p_fields <- c("p_value", "neg_log_10_p_value")

# What a chosen column displaces: `always`, because it gives the same thing another way, or because that belonged to
# the column that it `replaces`.
displaced_fields <- list(
  always = list(odds_ratio = "beta", z = "standard_error", p_value = p_fields, neg_log_10_p_value = p_fields),
  replaces = list(beta = c("odds_ratio", "standard_error", "z", p_fields),
                  odds_ratio = c("standard_error", "z", p_fields), standard_error = c("z", p_fields),
                  z = c("beta", "odds_ratio", p_fields))
)

apply_chosen_columns <- function(found, columns, keys, chosen, source) {
  at <- match(chosen, names(columns))
  at[is.na(at)] <- match(header_keys(chosen[is.na(at)]), keys)
  if (anyNA(at)) {
    cannot_read(source, "`columns` names ", quoted(chosen[is.na(at)][1]), ", which is not among its columns (",
                first_few(names(columns), 30), ").")
  }
  names(at) <- names(chosen)
  before <- found
  if ("effect_allele" %in% names(at) && !"other_allele" %in% names(at)) {
    effect <- keys[at[["effect_allele"]]]
    # A format's or a table's own two allele columns are a pair too.
    own <- if (!"effect_allele" %in% found$in_id) header_keys(found$names[variant_fields[4:5]]) else NA
    partners <- unlist(lapply(c(if (!anyNA(own)) list(own), allele_pairs), function(pair) pair[rev(pair == effect)]))
    if (any(partners %in% keys)) at["other_allele"] <- first_match(partners, keys)
  }
  replacing <- intersect(names(at), names(found$values))
  replacing <- replacing[found$names[replacing] != names(columns)[at[replacing]]]
  displaced <- unlist(c(displaced_fields$always[names(at)], displaced_fields$replaces[replacing]))
  found$displaced <- found$names[setdiff(intersect(displaced, names(found$values)), names(at))]
  found$values[displaced] <- NULL
  found$values[names(at)] <- columns[at]
  found$names[names(at)] <- names(columns)[at]
  found$in_id <- setdiff(found$in_id, names(at))
  if (isTRUE(found$names["effect_allele"] == found$names["other_allele"]) && any(variant_fields[4:5] %in% names(at))) {
    cannot_read(source, "`columns` makes ", quoted(found$names[["effect_allele"]]),
                " both alleles. Name the `effect_allele` and the `other_allele`.")
  }
  check_chosen_signs(found, before, replacing, names(at), source)
  if ("effect_allele" %in% replacing) with_chosen_allele(found, before, names(at), source) else found
}

# An effect and its allele are replaced together, unless the choice only settles which of a pair is meant.
check_chosen_signs <- function(found, before, replacing, chosen, source) {
  effects <- c("beta", "odds_ratio", "z")
  if ("effect_allele" %in% replacing && !any(effects %in% chosen)) {
    old <- lapply(before$values[intersect(variant_fields[4:5], names(before$values))], as_alleles)
    new <- as_alleles(found$values$effect_allele)
    is_pair <- header_keys(found$names[["effect_allele"]]) %in%
      c(unlist(allele_pairs), header_keys(before$names["other_allele"]))
    if (!identical(new, old$effect_allele) && !(is_pair && identical(new, old[["other_allele"]]))) {
      cannot_read(source, "its effects are for the allele in ", quoted(before$names[["effect_allele"]]), ", and ",
                  quoted(found$names[["effect_allele"]]), " differs from that. Leave `effect_allele` out of ",
                  "`columns`, or name the `beta` that belongs to it too.")
    }
  }
  for (field in if (!"effect_allele" %in% chosen) intersect(effects, replacing)) {
    effect <- function(of) {
      values <- as_numbers(of$values[[field]], of$names[[field]], source)
      if (field == "odds_ratio") log_ratios(values) else values
    }
    ratio <- stats::na.omit(effect(found) / effect(before))
    if (any(ratio < 0) && all(abs(abs(ratio) - 1) < same_size_within)) {
      cannot_read(source, quoted(found$names[[field]]), " is ", quoted(before$names[[field]]), " with signs reversed, ",
                  "so it is for another allele. Name its `effect_allele` in `columns` too.")
    }
  }
}

# Two columns whose sizes differ by less than this share on every row are one effect, rounded twice.
same_size_within <- 0.05

# The other allele and the frequency that go with a chosen effect allele.
with_chosen_allele <- function(found, before, chosen, source) {
  old <- as_alleles(before$values$effect_allele)
  reversed <- which(as_alleles(found$values$effect_allele) != old)
  if (length(reversed) == 0) return(found)
  if (!"other_allele" %in% chosen && !is.null(found$values[["other_allele"]])) {
    other <- as_alleles(found$values$other_allele)
    is_swapped <- other[reversed] == as_alleles(found$values$effect_allele)[reversed]
    found$values$other_allele <- replace(other, reversed, ifelse(is_swapped, old[reversed], NA))
  }
  frequency <- found$values[["effect_allele_frequency"]]
  if (is.null(frequency) || "effect_allele_frequency" %in% chosen) return(found)
  # A generic frequency goes with its beta: it stays as written unless that is replaced too.
  if (found$format != "generic" || any(c("beta", "odds_ratio", "z") %in% chosen)) {
    frequency <- as_numbers(frequency, found$names["effect_allele_frequency"], source)
    found$values$effect_allele_frequency <- replace(frequency, reversed, 1 - frequency[reversed])
  }
  found
}

check_sumstats_fields <- function(found, columns, needs, source) {
  has <- function(...) any(c(...) %in% names(found$values))
  header <- function() first_few(encodeString(names(columns)), 30)
  if (!has("effect_allele")) {
    keys <- header_keys(names(columns))
    pair <- Find(function(pair) all(pair %in% keys), allele_pairs)
    if (!is.null(pair)) {
      pair <- quoted(names(columns)[match(pair, keys)])
      cannot_read(source, "the effect allele may be ", pair[1], " or ", pair[2], ", and programs differ. See the ",
                  "study's notes, then call `read_sumstats()` with `columns = c(effect_allele = ", pair[1],
                  ")` or `columns = c(effect_allele = ", pair[2], ")`.")
    }
    if (length(found$values) == 0) {
      cannot_read(source, "no column is recognised in the header found (", header(), "). If that is not the header, ",
                  "give `skip` (the lines before it, or a word in it) or `sep`, and see that every line has the same ",
                  "fields. Otherwise name them in `columns`.")
    }
    cannot_read(source, "no column gives the effect allele (it has ", header(), "), so the signs mean nothing. ",
                "Name it, as in `columns = c(effect_allele = \"NAME\")`, or use an output that has it.")
  }
  if (!has("beta", "odds_ratio", if (needs != "weights") "z")) {
    cannot_read(source, "it has no beta", if (needs == "weights") " or odds ratio" else ", odds ratio or z-score",
                " among its columns (", header(), "). Name one, as in `columns = c(beta = \"NAME\")`.")
  }
  check_sites(found, columns, source)
}
