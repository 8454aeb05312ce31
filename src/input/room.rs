//! Keeps one large file from ending a run that has little memory.

use std::sync::Mutex;

/// Runs `work`, which needs up to `bytes` of memory, unless a limit on the process leaves no room for that. A failed
/// allocation would end the whole run. Large pieces of work take turns, so `work` must not wait for another thread.
pub(crate) fn with_room<T>(bytes: usize, work: impl FnOnce() -> T) -> Result<T, String> {
    const SMALL_BYTES: usize = 32 << 20;
    static TURN: Mutex<()> = Mutex::new(());
    if bytes < SMALL_BYTES {
        return Ok(work());
    }
    let _turn = TURN.lock();
    let mut probe = Vec::<u8>::new();
    probe
        .try_reserve_exact(bytes)
        .map_err(|_| format!("this needs {} MiB of memory, which is not free", bytes >> 20))?;
    drop(std::hint::black_box(probe));
    Ok(work())
}
