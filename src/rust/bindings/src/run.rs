//! Running a job for R: its threads, progress, interruption and errors. `R/native.R` is the other half.

pub use crate::failure::{Failure, Reply};
use extendr_api::SEXP;
use extendr_api::prelude::*;
use numeric::{Halt, Progress, parallel};
use std::panic::{AssertUnwindSafe, catch_unwind};

// In entrypoint.c.
#[allow(improper_ctypes)] // SEXP is an opaque pointer.
unsafe extern "C" {
    fn traitwise_eval_guarded(call: SEXP) -> SEXP;
    fn traitwise_resume_jump();
}

/// Calls `function` (a closure, or the `sym!` of one in our namespace), on R's thread only.
///
/// If R raises an error or is interrupted, the jump is held back and this fails. Return that
/// failure; `native()` resumes the jump once no Rust frame is left.
pub fn call_r(function: impl Into<Robj>, arguments: &[Robj]) -> std::result::Result<Robj, Halt> {
    let call = Language::from_values(std::iter::once(function.into()).chain(arguments.iter().cloned()));
    // SAFETY: `call` stays protected, and the C function returns instead of jumping.
    let value = unsafe { traitwise_eval_guarded(call.get()) };
    if value.is_null() {
        return Err(Halt::Cancelled);
    }
    // SAFETY: a value that R has just returned.
    Ok(unsafe { Robj::from_sexp(value) })
}

/// Below about this many nanoseconds of work, waking the pool costs more than it saves.
const POOL_PAYS_ABOVE: f64 = 300e3;

pub fn thread_count() -> Reply<usize> {
    Ok(call_r(sym!(thread_count), &[])?.as_integer().unwrap_or(1) as usize)
}

/// Runs `job` with threads, a progress bar titled `label`, and Ctrl-C.
///
/// `work` is a rough guess of its nanoseconds on one core. The job must not touch R: convert its
/// arguments before, and its result after.
pub fn run<T: Send, E: Into<Failure> + Send>(
    label: &'static str,
    work: f64,
    job: impl FnOnce(&Progress) -> std::result::Result<T, E> + Send,
) -> Reply<T> {
    let threads = if work < POOL_PAYS_ABOVE { 1 } else { thread_count()? };
    run_on_r_thread(label, |progress| parallel::install(threads, progress, || job(progress)))
}

/// As [`run`] without threads, for a job that uses [`call_r`].
pub fn run_on_r_thread<T, E: Into<Failure>>(
    label: &'static str,
    job: impl FnOnce(&Progress) -> std::result::Result<T, E>,
) -> Reply<T> {
    let progress = Progress::watched(move |done, total| {
        call_r(sym!(show_progress), &[label.into(), (done as f64).into(), (total as f64).into()]).is_ok()
    });
    catch_unwind(AssertUnwindSafe(|| job(&progress).map_err(Into::into))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Failure::Message(format!(
            "Internal error in traitwise ({cause}). Please report it with the input that caused it."
        )))
    })
}

#[extendr]
fn rs_resume_jump() {
    // SAFETY: no frame between here and R owns anything that needs dropping.
    unsafe { traitwise_resume_jump() }
}

#[extendr]
fn rs_available_cores() -> i32 {
    parallel::available_cores() as i32
}

extendr_module! {
    mod run;
    fn rs_resume_jump;
    fn rs_available_cores;
}
