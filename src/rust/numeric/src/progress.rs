//! Progress and cancellation, shared between a computation and whoever watches it.

use crate::Halt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// How often the watcher is consulted.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Is told the steps done and their total (0 if unknown), and answers whether to go on.
type Callback = Box<dyn Fn(u64, u64) -> bool + Send + Sync>;

struct Watcher {
    thread: ThreadId,
    last_poll: Mutex<Instant>,
    callback: Callback,
}

/// Counts a computation's steps and tells it when to stop. `Progress::default()` never stops it.
#[derive(Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
    watcher: Option<Watcher>,
}

impl Progress {
    /// The callback runs about ten times a second, only ever on the thread that calls this.
    pub fn watched(callback: impl Fn(u64, u64) -> bool + Send + Sync + 'static) -> Self {
        let watcher = Watcher {
            thread: thread::current().id(),
            last_poll: Mutex::new(Instant::now()),
            callback: Box::new(callback),
        };
        Self { watcher: Some(watcher), ..Self::default() }
    }

    /// Begins a stage of `total` steps; 0 means that their number is unknown.
    pub fn start(&self, total: usize) {
        self.done.store(0, Relaxed);
        self.total.store(total as u64, Relaxed);
    }

    /// Records finished steps, then acts as [`Progress::check`].
    pub fn advance(&self, steps: usize) -> Result<(), Halt> {
        self.done.fetch_add(steps as u64, Relaxed);
        self.check()
    }

    /// Fails once the computation is cancelled. It costs about 50 ns, from any thread.
    pub fn check(&self) -> Result<(), Halt> {
        self.poll();
        if self.cancelled.load(Relaxed) { Err(Halt::Cancelled) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub(crate) fn poll(&self) {
        let Some(watcher) = &self.watcher else { return };
        if watcher.thread != thread::current().id() || self.cancelled.load(Relaxed) {
            return;
        }
        let Ok(mut last_poll) = watcher.last_poll.try_lock() else { return };
        if last_poll.elapsed() >= POLL_INTERVAL {
            if !(watcher.callback)(self.done.load(Relaxed), self.total.load(Relaxed)) {
                self.cancel();
            }
            *last_poll = Instant::now();
        }
    }
}
