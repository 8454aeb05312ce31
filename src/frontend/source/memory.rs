//! Refusing a file that is too large for the memory that the process may have.

/// Less than this is not worth asking for.
const MIN_CHECKED_BYTES: usize = 64 << 20;

/// Checks that about `bytes` can be had. An allocation that failed later would abort, and lose every other result.
pub(in crate::frontend) fn require_memory(bytes: usize) -> Result<(), String> {
    let mut probe = Vec::<u8>::new();
    if bytes >= MIN_CHECKED_BYTES && probe.try_reserve_exact(bytes).is_err() {
        let megabytes = bytes >> 20;
        return Err(format!(
            "reading this file takes about {megabytes} MiB, which is over the limit on memory; split it"
        ));
    }
    // An allocation that nothing uses may be optimised away.
    std::hint::black_box(&mut probe);
    Ok(())
}
