#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    modsched_fuzz::c_source(text);
});
