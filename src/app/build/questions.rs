//! Finds what a chart may ask of its cluster, or make up, by searching its text.
//!
//! A word in a comment counts too. That costs a build more, and never changes a result.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::archive;
use super::cache::{Shelf, key_of};
use super::workspace::Workspace;

/// A chart's dependencies may be packed, and so may theirs.
const DEEPEST_ARCHIVE: usize = 8;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(concat!("(?-u)", $pattern)).ok());)*
    };
}

patterns! {
    API = r"(apiVersion: *)?\b((?:[a-z][a-z0-9.-]*/)?v[0-9]+(?:(?:alpha|beta)[0-9]+)?(?:/[A-Z][A-Za-z0-9]*)?)\b";
    // `keys` and `values` give a map's entries in a random order.
    CHANCE = r"\b(rand[A-Z]|uuidv4|gen[A-Z]\w*(CA|Cert|Key)|genCA|htpasswd|bcrypt|encryptAES|shuffle|(keys|values) +[.$(])|\| *(keys|values)\b";
    CLOCK = r#"(\{\{-?|[(|=]|")\s*(now|ago)\b"#;
    WORD = r#"\.([A-Za-z_]\w*)|"([\w./-]+)""#;
}

#[derive(Default, Serialize, Deserialize)]
pub struct Questions {
    pub asks_capabilities: bool,
    pub asks_version: bool,
    pub asks_apis: bool,
    /// Its Chart.yaml may say which versions of Kubernetes it runs on.
    pub requires_version: bool,
    /// All that it names and that could be an API, in Helm's form.
    pub apis: BTreeSet<String>,
    pub looks_up: bool,
    pub uses_chance: bool,
    pub reads_clock: bool,
}

impl Questions {
    /// `digest` is that of the workspace. Unpacking a large chart is slow, so the answer is kept like a build.
    pub fn of(workspace: &Workspace, digest: &str) -> Arc<Self> {
        let (cache, key) = (&workspace.permissions.cache, key_of(("questions", digest)));
        cache.questions.get(&key, || {
            if let Some(kept) = cache.read(Shelf::Builds, &key).and_then(|kept| serde_json::from_slice(&kept).ok()) {
                return Arc::new(kept);
            }
            let mut questions = Self::default();
            for_each_text(workspace, &mut |path, text| questions.search(path, text));
            if !questions.asks_apis {
                questions.apis.clear();
            }
            if workspace.plaintexts.is_empty() {
                _ = cache.write(Shelf::Builds, &key, &serde_json::to_vec(&questions).unwrap_or_default());
            }
            Arc::new(questions)
        })
    }

    fn search(&mut self, path: &Path, text: &[u8]) {
        let has = |word: &str| memmem::find(text, word.as_bytes()).is_some();
        let fits =
            |pattern: &Option<Regex>| has("{{") && pattern.as_ref().is_some_and(|pattern| pattern.is_match(text));
        self.asks_capabilities |= has("Capabilities");
        self.asks_version |= has("KubeVersion");
        self.asks_apis |= has("APIVersions");
        self.requires_version |= has("kubeVersion");
        self.looks_up |= has("lookup");
        self.uses_chance |= fits(&CHANCE);
        self.reads_clock |= fits(&CLOCK);
        let is_template = path.iter().any(|name| name == "templates");
        for found in API.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            // An object's own type is no question. In values, it may be what a template asks about.
            if !(is_template && found.get(1).is_some()) && found[2].contains(&b'/') {
                self.apis.insert(String::from_utf8_lossy(&found[2]).into_owned());
            }
        }
    }
}

/// The words by which the chart's templates may name a field: those after a dot, and those in quotes.
pub fn field_names(workspace: &Workspace) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for_each_text(workspace, &mut |_, text| {
        let actions =
            text.split(|byte| *byte == b'{').skip(1).filter_map(|rest| rest.split(|byte| *byte == b'}').next());
        let found = actions.flat_map(|action| WORD.iter().flat_map(|pattern| pattern.captures_iter(action)));
        let words = found.filter_map(|found| found.get(1).or(found.get(2)));
        names.extend(words.map(|word| String::from_utf8_lossy(word.as_bytes()).into_owned()));
    });
    names
}

fn for_each_text(workspace: &Workspace, visit: &mut dyn FnMut(&Path, &[u8])) {
    for file in workspace.files() {
        let inside = workspace.portable(&file);
        open(&inside, &std::fs::read(&file).unwrap_or_default(), 0, visit);
    }
}

fn open(path: &Path, content: &[u8], depth: usize, visit: &mut dyn FnMut(&Path, &[u8])) {
    // Prose and definitions are large, and name much that the chart never asks about.
    let is_inert =
        path.extension().is_some_and(|extension| extension == "md") || path.iter().any(|name| name == "crds");
    if archive::is_archive(path) && depth < DEEPEST_ARCHIVE {
        let files = archive::files(content).unwrap_or_default();
        files.iter().for_each(|(inner, content)| open(inner, content, depth + 1, visit));
    } else if !is_inert || memmem::find(content, b"{{").is_some() {
        visit(path, content);
    }
}
