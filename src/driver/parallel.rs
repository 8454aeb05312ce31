//! Running work on many threads, so that neither its order nor a panic shows in the results.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Room for the parsers, which recurse up to their nesting limits.
const STACK_BYTES: usize = 32 << 20;

/// A pool of `jobs` threads, or one for each core.
pub fn thread_pool(jobs: Option<NonZeroUsize>) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new().num_threads(jobs.map_or(0, NonZeroUsize::get)).stack_size(STACK_BYTES).build()
}

/// Does `work` on each item in the current pool, and gives the results to `sink` in the items' order.
/// Items are drawn as threads come free. An error from `sink` stops the run.
pub fn for_each_in_order<T: Send, R: Send, E: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    sink: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<(), E> {
    let state = Mutex::new((0, BTreeMap::new(), sink));
    items.enumerate().par_bridge().try_for_each(|(position, item)| {
        let result = work(item);
        let (next, early, sink) = &mut *state.lock().expect("the sink does not panic");
        early.insert(position, result);
        while let Some(result) = early.remove(next) {
            sink(result)?;
            *next += 1;
        }
        Ok(())
    })
}

/// Turns a panic into a message, so that one loop cannot end the run.
pub(super) fn catch_panic<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("internal error: {}", text.unwrap_or("a panic"))
    })
}
