//! The program that `tools/fuzz` runs.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|text: &str| krm_prerender::fuzz(&TARGET, text));
