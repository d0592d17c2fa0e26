//! The source keeps the shape that docs/design.md describes.

mod support;

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::{read, repository};

/// Each imports only from those before it.
const LAYERS: [&str; 13] = [
    "process",
    "yaml",
    "kinds",
    "krm",
    "live",
    "references",
    "functions",
    "reports",
    "engine",
    "hosts",
    "fleet",
    "migrate",
    "cli",
];

/// The path of a module or an item, from the crate's root.
type Name = Vec<String>;

/// For each file's module, what it imports, and whether it passes that on with `pub use`.
type Imports = BTreeMap<Name, Vec<(Name, bool)>>;

/// `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn flatten(tree: &str) -> Vec<Name> {
    let (mut names, mut prefixes, mut name) = (Vec::new(), vec![Name::new()], Name::new());
    for token in tree.split_inclusive(['{', '}', ',', ':', ';']) {
        let word = token.trim_end_matches(['{', '}', ',', ':', ';']).split_whitespace().next();
        name.extend(word.map(str::to_owned));
        let whole = [prefixes.last().unwrap().clone(), name.clone()].concat();
        match token.chars().last() {
            Some(':') => continue,
            Some('{') => prefixes.push(whole),
            last => {
                names.extend((!name.is_empty()).then_some(whole));
                prefixes.truncate(prefixes.len() - usize::from(last == Some('}')));
            }
        }
        name.clear();
    }
    names
}

fn imports_of(module: &Name, text: &str) -> Vec<(Name, bool)> {
    let statements = text.match_indices('\n').map(|(at, _)| &text[at + 1..]).filter_map(|rest| {
        let (tree, is_public) = rest
            .strip_prefix("pub use ")
            .map(|tree| (tree, true))
            .or(rest.strip_prefix("use ").map(|tree| (tree, false)))?;
        Some((&tree[..=tree.find(';')?], is_public))
    });
    let absolute = |name: Name| {
        let name: Name = name.into_iter().filter(|part| part != "self").collect();
        match name[0].as_str() {
            "crate" => Some(name[1..].to_vec()),
            "super" => Some([&module[..module.len() - 1], &name[1..]].concat()),
            child => text.contains(&format!("mod {child};")).then(|| [module.clone(), name.clone()].concat()),
        }
    };
    statements
        .flat_map(|(tree, is_public)| flatten(tree).into_iter().filter_map(absolute).map(move |name| (name, is_public)))
        .collect()
}

fn read_imports(folder: &Path, module: Name, all: &mut Imports) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let name = if stem == "mod" { module.clone() } else { [module.clone(), vec![stem.clone()]].concat() };
        if path.is_dir() && stem != "tests" {
            read_imports(&path, name, all);
        } else if path.extension().is_some_and(|extension| extension == "rs") && !["lib", "main"].contains(&&*stem) {
            all.insert(name.clone(), imports_of(&name, &read(&path)));
        }
    }
}

fn source_imports() -> Imports {
    let mut all = Imports::new();
    read_imports(&repository().join("src"), Name::new(), &mut all);
    assert!(all.values().flatten().count() > 400);
    all
}

#[test]
fn imports_point_up_the_list_of_layers() {
    let rank = |name: &Name| {
        LAYERS.iter().position(|layer| *layer == name[0]).unwrap_or_else(|| panic!("{name:?} is in no layer"))
    };
    for (module, imports) in source_imports() {
        for (name, _) in imports {
            assert!(rank(&name) <= rank(&module), "{} imports {}", module.join("/"), name.join("::"));
        }
    }
}
