//! Running work on many threads, so that neither its order nor a panic shows in the results.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Room for the parsers, which recurse up to their nesting limits.
const STACK_BYTES: usize = 32 << 20;
/// The address space that a thread is taken to need, with its stack and its heaps.
const THREAD_BYTES: u64 = 400 << 20;
const MAX_THREADS: u64 = 1_024;

/// A pool of `jobs` threads, or `RAYON_NUM_THREADS`, or one for each core. It has fewer if a limit on the address
/// space leaves no room for them.
pub fn thread_pool(jobs: Option<NonZeroUsize>) -> Result<ThreadPool, ThreadPoolBuildError> {
    let wanted = jobs
        .or_else(|| std::env::var("RAYON_NUM_THREADS").ok()?.parse().ok())
        .or_else(|| std::thread::available_parallelism().ok());
    let room = (address_space() / THREAD_BYTES).clamp(1, MAX_THREADS) as usize;
    ThreadPoolBuilder::new().num_threads(wanted.map_or(1, NonZeroUsize::get).min(room)).stack_size(STACK_BYTES).build()
}

#[cfg(unix)]
fn address_space() -> u64 {
    rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX)
}

#[cfg(not(unix))]
fn address_space() -> u64 {
    u64::MAX
}

/// Does `work` on each item in the current pool, and gives the results to `sink` in the items' order.
/// Items are drawn as threads come free. An error from `sink` stops the run.
pub fn for_each_in_order<T: Send, R: Send, E: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    sink: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<(), E> {
    struct Queue<R, Sink> {
        next: usize,
        /// The results that came before their turn.
        early: BTreeMap<usize, R>,
        sink: Sink,
    }
    let queue = Mutex::new(Queue { next: 0, early: BTreeMap::new(), sink });
    items.enumerate().par_bridge().try_for_each(|(position, item)| {
        let result = work(item);
        let Queue { next, early, sink } = &mut *queue.lock().expect("the sink does not panic");
        early.insert(position, result);
        while let Some(result) = early.remove(next) {
            sink(result)?;
            *next += 1;
        }
        Ok(())
    })
}

/// Turns a panic into a message, so that one loop cannot end the run.
pub(crate) fn catch_panic<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("internal error: {}", text.unwrap_or("a panic"))
    })
}

/// Hands one value along a line of tasks in a fixed order, whichever threads they run on.
#[derive(Default)]
pub(super) struct Relay<T> {
    last: Option<Receiver<T>>,
}

/// A task's place in a [`Relay`]. Dropping it passes the value on.
pub(super) struct Baton<T: Default> {
    from: Option<Receiver<T>>,
    value: T,
    to: Sender<T>,
}

impl<T: Default> Relay<T> {
    pub(super) fn baton(&mut self) -> Baton<T> {
        let (to, next) = channel();
        Baton { from: self.last.replace(next), value: T::default(), to }
    }
}

impl<T: Default> Baton<T> {
    /// The value, once every earlier task is done with it.
    pub(super) fn get(&mut self) -> &mut T {
        if let Some(earlier) = self.from.take() {
            self.value = earlier.recv().unwrap_or_default();
        }
        &mut self.value
    }
}

impl<T: Default> Drop for Baton<T> {
    fn drop(&mut self) {
        let value = std::mem::take(self.get());
        let _ = self.to.send(value);
    }
}
