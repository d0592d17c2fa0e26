//! What `tools/fuzz` does with each text. A target fails by a panic.

mod command;
pub mod library;
mod parsers;

use std::path::Path;

/// Gives `text` to one target. `prerender` is the program, for what the library doesn't offer.
pub fn run(target: &str, text: &str, prerender: &Path) {
    match target {
        "yaml" => parsers::yaml(text),
        "json" => parsers::json(text),
        "render" => library::render(text),
        "names" => text.lines().for_each(library::names),
        "variables" => library::variables(text),
        "labels" => command::label_selector(prerender, text),
        "sops" => command::decrypt(prerender, text),
        "flux" | "openshift" | "razee" => command::migrate(prerender, target, text),
        _ => panic!("there is no target `{target}`"),
    }
}
