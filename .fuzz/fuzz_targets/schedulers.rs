#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    modsched_fuzz::schedulers(bytes);
});
