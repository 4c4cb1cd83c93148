# `write(path)` fills a temporary file beside `file`, which then takes its place, so that a failure or a killed
# process never leaves half a file.
write_atomically <- function(file, write) {
  path <- writable_path(file)
  temporary <- tempfile(paste0(".partial-", Sys.getpid(), "-"), dirname(path))
  on.exit(unlink(temporary))
  fail <- function(problem) abort("Cannot write ", quoted(file), ": ", conditionMessage(problem))
  problem <- tryCatch({
    write(temporary)
    file.rename(temporary, path)
    NULL
  }, warning = identity, error = identity)
  if (!is.null(problem)) fail(problem)
}

# The absolute path at which `file` is to be written: through a link, that of the file that it names.
writable_path <- function(file) {
  refuse <- function(...) abort("Cannot write ", quoted(file), ": ", ...)
  if (!nzchar(file) || !validEnc(file)) refuse("`file` is not a valid path.")
  if (!dir.exists(dirname(file))) refuse("its folder does not exist. Create it first.")
  if (dir.exists(file)) refuse("it is a directory. Give the path of a file.")
  if (file.exists(file)) normalizePath(file) else file.path(normalizePath(dirname(file)), basename(file))
}
