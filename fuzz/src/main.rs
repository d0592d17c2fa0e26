//! The program that `tools/fuzz` runs.

#![no_main]

use std::env;
use std::path::Path;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let target = env::var("FUZZ_TARGET").unwrap();
    let prerender = env::var("FUZZ_PRERENDER").unwrap();
    krm_prerender_fuzz::run(&target, text, Path::new(&prerender));
});
