# `write(path)` fills a temporary file beside `file`, which then takes its place, so that a failure or a killed
# process never leaves half a file.
write_atomically <- function(file, write) {
  if (!dir.exists(dirname(file))) abort("Cannot write ", quoted(file), ": its folder does not exist. Create it first.")
  temporary <- tempfile(paste0(".partial-", Sys.getpid(), "-"), path.expand(dirname(file)))
  on.exit(unlink(temporary))
  fail <- function(problem) abort("Cannot write ", quoted(file), ": ", conditionMessage(problem))
  problem <- tryCatch({
    write(temporary)
    file.rename(temporary, file)
    NULL
  }, warning = identity, error = identity)
  if (!is.null(problem)) fail(problem)
}
