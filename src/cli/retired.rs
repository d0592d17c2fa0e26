//! Command lines that an earlier release read in another way. Each fails with the upgrade step.

use std::ffi::OsString;
use std::path::Path;

/// The value parser of `--path`.
pub fn path_flag(_: &str) -> Result<String, &'static str> {
    Err("--path and PRERENDER_PATH are removed; write --preserve or PRERENDER_PRESERVE, with the same value")
}

/// The error if the word at `at` is both a command and a path. A script that meant the path would get other objects.
pub fn command_or_folder(arguments: &[OsString], at: usize) -> Option<String> {
    let word = arguments.get(at)?.to_str()?;
    let has = |is_wanted: &dyn Fn(&str) -> bool| arguments.iter().filter_map(|other| other.to_str()).any(is_wanted);
    let is_surely_the_command = match word {
        "export" => {
            let has_joined_namespace =
                at == 1 && has(&|flag| flag.starts_with("-n") || flag.starts_with("--namespace="));
            at + 1 < arguments.len() && (has_joined_namespace || has(&|flag| matches!(flag, "-n" | "--namespace")))
        }
        "fleet" => has(&|next| matches!(next, "render" | "diff" | "record" | "explain" | "help")),
        "migrate" => has(&|flag| flag.starts_with("--from")),
        _ => true,
    };
    let is_unclear =
        !is_surely_the_command && !has(&|flag| matches!(flag, "-h" | "--help")) && Path::new(word).exists();
    is_unclear.then(|| {
        format!("`{word}` is a command, and also a path here; to render that, write ./{word}; to run the command, put it first and give it its flags")
    })
}
