#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    modsched_fuzz::json_problem(text);
});
