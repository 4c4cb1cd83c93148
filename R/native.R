# Calling Rust: errors and random keys. bindings/src/run.rs is the other half.

session <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  session$process <- Sys.getpid()
  # extendr 0.9 allocates its table of protected objects before it protects the first, which a garbage collection can
  # then free. This call makes that first object NULL.
  rs_resume_jump()
}

# Wraps every call of an `rs_` function, as in `native(rs_fit(x))`. `about` is for `abort_fault()`, and is evaluated
# only then.
native <- function(result, about = NULL) {
  failed <- is.object(result) && inherits(result, "extendr_error")
  if (!is.null(session$bar)) {
    cli::cli_progress_done(session$bar$id, result = if (failed) "clear" else "done")
    session$bar <- NULL
  }
  # Goes on with an interrupt or an R error that arose while Rust was running, if there was one.
  rs_resume_jump()
  if (failed && is.list(result$value)) abort_fault(result$value, about)
  if (failed) abort(result$value)
  result
}

# 64 bits from R's generator, which seed all of a call's random streams.
random_key <- function() {
  as.integer(stats::runif(4) * 65536)
}
