//! A thread pool that survives `fork`, and loops that use it.
//!
//! Rayon's global pool hangs in a forked child, so nothing may touch it. The loops here are
//! parallel inside [`install`] and sequential anywhere else. Their results come in index order:
//! with blocks of a fixed size, summed in that order, no result depends on the thread count.

use crate::Halt;
use crate::progress::{POLL_INTERVAL, Progress};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Loops that keep more helpers busy than this are long enough to wake them.
const MOST_WAKEFUL: usize = 3;
/// After a pause this long, waking a thread costs little of the whole.
const WAKEFUL_FOR: Duration = Duration::from_micros(500);

/// A pool, and the process whose threads it holds.
type PoolSlot = Mutex<Option<(u32, Arc<ThreadPool>)>>;

static POOL: PoolSlot = Mutex::new(None);
/// For [`Ahead`], so that the jobs that are wanted now never queue behind those.
static AHEAD_POOL: PoolSlot = Mutex::new(None);

/// `None` if the system refuses more threads.
fn pool(slot: &PoolSlot, threads: usize) -> Option<Arc<ThreadPool>> {
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if slot.as_ref().is_some_and(|(owner, _)| *owner != process) {
        // The parent's threads do not exist here, and dropping the pool would signal them.
        std::mem::forget(slot.take());
    }
    if slot.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() != threads) {
        let built = ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
        *slot = built.ok().map(|pool| (process, Arc::new(pool)));
    }
    slot.as_ref().map(|(_, pool)| Arc::clone(pool))
}

/// The cores that this process may use, under its affinity mask and its container's quota.
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `job` on `threads` threads, while the calling thread serves the watcher of `progress`.
pub fn install<T: Send>(threads: usize, progress: &Progress, job: impl FnOnce() -> T + Send) -> T {
    let Some(pool) = (threads > 1).then(|| pool(&POOL, threads)).flatten() else { return job() };
    let (sender, receiver) = channel();
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(job())));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => progress.poll(),
                finished => return finished.ok(),
            }
        }
    })
    .expect("a job that sends nothing has panicked, and the scope rethrows that")
}

/// Runs a long `job` that cannot check for cancellation, such as a library's factorisation, on a
/// thread of its own. If `progress` is cancelled, that thread is left to finish alone.
pub fn abandonable<T: Send + 'static>(
    progress: &Progress,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Halt> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || drop(sender.send(job())));
    Ok(wait_for(&receiver, progress)?.expect("an abandonable job has panicked"))
}

/// `None` if the sender has ended without a result.
fn wait_for<T>(receiver: &Receiver<T>, progress: &Progress) -> Result<Option<T>, Halt> {
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => progress.check()?,
            finished => return Ok(finished.ok()),
        }
    }
}

/// A job that runs while its caller does other work. Dropping this cancels it.
pub struct Ahead<T> {
    receiver: Receiver<T>,
    progress: Arc<Progress>,
    process: u32,
}

impl<T: Send + 'static> Ahead<T> {
    /// The caller is one of the `threads`, so with one there is no job.
    pub fn start(threads: usize, job: impl FnOnce(&Progress) -> T + Send + 'static) -> Option<Self> {
        let pool = (threads > 1).then(|| pool(&AHEAD_POOL, threads - 1))??;
        let ((sender, receiver), progress) = (channel(), Arc::<Progress>::default());
        let shared = Arc::clone(&progress);
        // Rayon aborts the process if a spawned job panics.
        pool.spawn(move || drop(catch_unwind(AssertUnwindSafe(|| drop(sender.send(job(&shared)))))));
        Some(Self { receiver, progress, process: std::process::id() })
    }

    /// `None` if the job has panicked, or was left behind by a fork.
    pub fn finish(self, progress: &Progress) -> Result<Option<T>, Halt> {
        if self.process == std::process::id() { wait_for(&self.receiver, progress) } else { Ok(None) }
    }
}

impl<T> Drop for Ahead<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

/// The threads that the loops here would use. For sizing buffers, never for splitting a sum.
pub fn threads() -> usize {
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

/// Runs a `job` whose parallel loops are short and follow each other closely. A few other threads keep looking for work
/// meanwhile, since waking one takes about as long as such a loop. They give up after [`WAKEFUL_FOR`] without any.
pub fn with_wakeful_helpers<T>(job: impl FnOnce() -> T) -> T {
    let Some(own) = rayon::current_thread_index() else { return job() };
    let running = Arc::new(());
    let is_running = Arc::downgrade(&running);
    rayon::spawn_broadcast(move |helper| {
        let place = (helper.index() + helper.num_threads() - own) % helper.num_threads();
        let mut last_work = Instant::now();
        while (1..=MOST_WAKEFUL).contains(&place) && is_running.strong_count() > 0 && last_work.elapsed() < WAKEFUL_FOR
        {
            match rayon::yield_now() {
                Some(rayon::Yield::Executed) => last_work = Instant::now(),
                _ => std::thread::yield_now(),
            }
        }
    });
    job()
}

pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    if threads() > 1 { rayon::join(a, b) } else { (a(), b()) }
}

/// `task(state, item)` for each item, stopping at an error. `init` makes scratch space that a
/// thread reuses. Items may be disjoint `&mut` borrows, such as zipped `chunks_mut`.
pub fn try_map_with<I: Send, S, T: Send, E: Send>(
    items: impl IntoIterator<Item = I>,
    init: impl Fn() -> S + Sync + Send,
    task: impl Fn(&mut S, I) -> Result<T, E> + Sync + Send,
) -> Result<Vec<T>, E> {
    if threads() > 1 {
        let items: Vec<I> = items.into_iter().collect();
        items.into_par_iter().map_init(init, task).collect()
    } else {
        let mut state = init();
        items.into_iter().map(|item| task(&mut state, item)).collect()
    }
}

/// `task(item)` for each item, stopping at an error.
pub fn try_map<I: Send, T: Send, E: Send>(
    items: impl IntoIterator<Item = I>,
    task: impl Fn(I) -> Result<T, E> + Sync + Send,
) -> Result<Vec<T>, E> {
    try_map_with(items, || (), |(), item| task(item))
}

/// `task(item)` for each item.
pub fn map<I: Send, T: Send>(items: impl IntoIterator<Item = I>, task: impl Fn(I) -> T + Sync + Send) -> Vec<T> {
    let Ok(results) = try_map(items, |item| Ok::<T, std::convert::Infallible>(task(item)));
    results
}

/// `0..len` cut into ranges of `size`; the last may be shorter.
pub fn blocks(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..len).step_by(size.max(1)).map(move |start| start..len.min(start + size.max(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_at_any_thread_count() {
        for count in [1, 2, 8] {
            let job = || (threads(), map(blocks(10, 4), |block| block.sum::<usize>()));
            assert_eq!(install(count, &Progress::default(), job), (count, vec![6, 22, 17]));
        }
    }

    #[test]
    fn wakeful_helpers_share_nested_loops() {
        for count in [1, 2, 8] {
            let sum = |len: usize| map(0..len, |i| map(0..i, |_| 1).len()).iter().sum::<usize>();
            let job = || with_wakeful_helpers(|| (0..200).map(|_| with_wakeful_helpers(|| sum(10))).sum::<usize>());
            assert_eq!(install(count, &Progress::default(), job), 200 * 45);
        }
    }

    #[test]
    fn the_watcher_stops_an_endless_job() {
        for count in [1, 2] {
            let progress = Progress::watched(|_, _| false);
            let endless = || try_map(0..4, |_| (0..).try_for_each(|_: u64| progress.advance(1)));
            assert_eq!(install(count, &progress, endless), Err(Halt::Cancelled));
        }
    }

    #[test]
    fn a_job_that_never_checks_can_be_abandoned() {
        assert_eq!(abandonable(&Progress::default(), || 7), Ok(7));
        let (_keeps_it_waiting, never) = channel::<()>();
        assert_eq!(abandonable(&Progress::watched(|_, _| false), move || never.recv()), Err(Halt::Cancelled));
    }

    #[test]
    fn a_job_ahead_gives_its_result_or_none_and_stops_when_dropped() {
        let finished = |job: fn(&Progress) -> u8| Ahead::start(2, job).unwrap().finish(&Progress::default());
        assert_eq!(finished(|_| panic!("ahead")), Ok(None));
        // The pool has one thread, which the next job gets only once this one has stopped.
        drop(Ahead::start(2, |progress| while progress.check().is_ok() {}));
        assert_eq!(finished(|_| 7), Ok(Some(7)));
        assert!(Ahead::start(1, |_| 7).is_none());
    }

    #[test]
    #[should_panic(expected = "in a worker")]
    fn a_panic_reaches_the_caller() {
        install(2, &Progress::default(), || map(0..4, |_| -> u8 { panic!("in a worker") }));
    }
}
