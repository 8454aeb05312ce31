#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    modsched_fuzz::machine(text);
});
