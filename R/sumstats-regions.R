# Reading some regions or traits of a file of summary statistics, by its index or as a stream.
#
# `open_sumstats()` finds the header, format and index once. Its result can be saved or sent to a worker, and
# `sumstats_rows()` reads from it as often as wanted. Unless it is `indexed`, each read passes over the whole file, so
# ask for all regions at once. Its `stamp` stands for the file's content, and reading fails once that has changed.

# `...` is `chosen`, `n`, `unround` or `options`, as in `sumstats_request()`.
open_sumstats <- function(path, ...) open_sumstats_for(path, sumstats_request(...), indexed = TRUE)

# A table as from `as_sumstats()`, without messages, and perhaps without rows. `regions` is from `as_regions()`, as are
# the `next_regions`, which an indexed file reads while the caller works on these.
sumstats_rows <- function(opened, regions = NULL, traits = NULL, needs = "all", next_regions = NULL) {
  request <- opened$request
  request[c("regions", "traits", "needs")] <- list(regions, traits, needs)
  sumstats_table(list(read_some_sumstats(opened, request, next_regions)), request)
}

# The options of fread that the reader of rows has too.
row_options <- c("skip", "sep", "dec", "na.strings")

open_sumstats_for <- function(path, request, indexed = !is.null(request$regions)) {
  source <- quoted(path)
  unknown <- setdiff(names(request$options), row_options)
  if (length(unknown) > 0) {
    abort("With `region` or `trait`, `...` takes ", toString(row_options), ", but not `", unknown[1], "`.")
  }
  file <- existing_file(path)
  stamp <- native(rs_stamps(file))
  head <- read_table_head(path, file, request$options)
  format <- detect_format(header_keys(names(head$columns)))
  traits <- column_traits(names(head$columns), format)
  opened <- list(path = kept_path(system_path(path)), source = source, stamp = stamp, names = names(head$columns),
                 traits = traits, request = request[c("chosen", "n", "unround", "options")],
                 file = list(format = format, comments = head$comments, has_traits = sum(!is.na(traits)) > 1,
                             filled = character()))
  # Its faults are the file's, but what it would be warned of is not asked for.
  first <- suppressWarnings(standardise_sumstats(head$columns, `[[<-`(request, "regions", NULL), source, opened$file))
  opened$file$filled <- first$filled
  opened$first_site <- lapply(first$columns[variant_fields[2:3]], `[`, 1)
  opened$empty <- `[[<-`(first, "columns", lapply(first$columns, `[`, 0))
  opened$table <- c(head$dialect, list(file = kept_path(file)), row_fields(head$columns, first, format, request$chosen))
  index <- if (indexed) find_index(path) %||% find_index(file)
  if (!is.null(index)) opened$index <- from_index(index, function(index) open_index(opened, index, head$columns))
  c(opened, list(indexed = !is.null(opened[["index"]])))
}

# The `columns` of a file's first rows, the `comments` above them, and the `dialect` that fread found them in.
read_table_head <- function(path, file, options) {
  head <- read_head(path, file, more = if (is.numeric(options[["skip"]])) max(0, options$skip) else 0)
  options$skip <- options[["skip"]] %||% head$skip
  columns <- fread_whole(quoted(path), c(list(text = c(sub("^ +$", "", head$lines, useBytes = TRUE), "")), options))
  # fread names the row names of `write.table()` itself.
  names <- names(columns)[names(columns) != paste0("V", seq_along(columns))]
  lines <- grep(names[1], head$lines, fixed = TRUE, useBytes = TRUE)
  header <- lines[header_keys(head$lines[lines]) == header_keys(paste(names, collapse = " "))][1]
  if (is.na(header)) cannot_read(quoted(path), "its header was not found. Give `skip` (the lines before it) or `sep`.")
  sep <- c(setdiff(options[["sep"]], "auto"), separator_in(head$lines[header], length(columns)))[1]
  list(columns = columns, comments = head$lines[seq_len(head$skip %||% 0)],
       dialect = list(skip = header, sep = sep, dec = options[["dec"]] %||% ".", line_end = head$line_end,
                      fields = length(columns),
                      missing = c("", as.character(options[["na.strings"]] %||% c(missing_marks, nan_marks)))))
}

# Whether each column is `needed` and `numeric`, and which hold the `trait` and the `site`. `first` is the result of
# `standardise_sumstats()` for these `columns`.
row_fields <- function(columns, first, format, chosen) {
  layout <- sumstats_formats[[format]]
  names <- names(columns)
  are_texts <- is_named_as(names, c("rsid", "chromosome", "trait"), chosen) | names %in% first$names[variant_fields[-3]]
  site <- first$names[variant_fields[2:3]]
  in_id <- is.na(site) | variant_fields[2:3] %in% first$in_id
  list(needed = needed_columns(columns, format, chosen), numeric = vapply(columns, is.numeric, NA) & !are_texts,
       site = match(replace(site, is.na(site), first$names["rsid"]), names), site_in_id = in_id,
       trait = if (is.null(layout$traits) && format != "gwas-vcf") match(first$names["trait"], names) else NA,
       is_placed = !any(is.na(site)) || !is_all_missing(first$columns$base_pair_location))
}

# The index's `path` and `chromosomes`. Its bins are in `held`, for as long as this process keeps them.
open_index <- function(opened, index, head) {
  read <- native(rs_open_index(opened$table$file, index))
  own <- Map(head[opened$table$site], opened$table$site_in_id, 1:2, f = function(column, in_id, part) {
    if (in_id) native(rs_split_ids(as_ids(column), FALSE))[[part]] else column
  })
  listed <- head[read$columns]
  gaps <- suppressWarnings(abs(as.numeric(own[[2]]) - as.numeric(listed[[2]])))
  if (length(gaps) == 0 || !all(gaps <= 1, chromosome_names(own[[1]]) == chromosome_names(listed[[1]]), na.rm = TRUE)) {
    abort("It is an index of other columns than the variants' chromosome and position.")
  }
  list(path = kept_path(index), chromosomes = chromosome_names(read$chromosomes),
       held = list2env(read["pointer"], parent = emptyenv()))
}

index_pointer <- function(opened) {
  held <- opened$index$held
  if (!native(rs_index_is_open(held$pointer))) {
    held$pointer <- reading(opened$path, rs_open_index(opened$table$file, opened$index$path))$pointer
  }
  held$pointer
}

# A part for `sumstats_table()`.
read_some_sumstats <- function(opened, request, next_regions = NULL) {
  table <- opened$table
  regions <- request$regions
  if (native(rs_stamps(table$file)) != opened$stamp) cannot_read(opened$source, "it has changed since it was opened.")
  if (!is.null(regions) && !table$is_placed) check_positions(new_table(list(base_pair_location = NA)))
  wanted <- if (chooses_trait(opened$names, opened$traits, request$chosen)) NULL else request$traits
  table$select <- which(table$needed & of_wanted_traits(opened$traits, wanted, opened$source))
  table$numeric <- table$numeric[table$select]
  pointer <- if (opened$indexed && !is.null(regions)) index_pointer(opened)
  read <- reading(opened$path, rs_read_rows(table, pointer, in_every_spelling(regions),
                                            if (!is.na(table$trait)) request$traits, in_every_spelling(next_regions)))
  part <- if (length(read$columns[[1]]) == 0) {
    without_rows(opened$empty, request$needs)
  } else {
    standardise_sumstats(stats::setNames(read$columns, opened$names[table$select]), request, opened$source, opened$file)
  }
  part$some_traits <- opened$empty$some_traits
  part$chromosomes <- if (is.null(pointer)) chromosome_names(read$chromosomes) else opened$index$chromosomes
  c(part, list(sifted = TRUE))
}

without_rows <- function(part, needs) {
  part$columns[c("failed_test", if (needs != "all") p_fields)] <- NULL
  part[c("failed", "unrounded")] <- 0
  part
}

# The regions, if there are any, again under the other name that a file may give X or Y.
in_every_spelling <- function(regions) {
  if (is.null(regions)) return(NULL)
  others <- chromosome_aliases(regions$chromosome)
  rows <- c(seq_along(others), which(!is.na(others)))
  list(chromosome = c(regions$chromosome, others[!is.na(others)]), start = regions$start[rows], end = regions$end[rows])
}
