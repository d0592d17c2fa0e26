//! What a file in an output folder holds, and whether that is what was written.

use std::borrow::Cow;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::names::file_names;
use crate::diagnostics::Sink;
use crate::object::{Item, OPENING, Source, files};
use crate::secrets::hex;
use crate::yaml::{Node, parse_value};

pub struct OutputFile {
    /// Its path from the folder, with `/` between the parts.
    pub name: String,
    pub text: String,
    /// Only its owner may read it.
    pub is_private: bool,
}

impl OutputFile {
    /// The index is committed, and a short password could be guessed from a digest. So a secret file's is of its keys.
    pub(super) fn digest(&self) -> String {
        if self.is_private { digest_of_keys(&self.text) } else { digest_of_text(&self.text) }
    }
}

/// Git on Windows checks files out with CRLF, which means the same in YAML.
pub fn with_plain_newlines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// The digests that an index may have for a file with this text.
pub fn digests(text: &str) -> [String; 2] {
    [digest_of_text(text), digest_of_keys(text)]
}

fn digest_of_text(text: &str) -> String {
    hex(&Sha256::digest(&*with_plain_newlines(text))[..16])
}

/// It changes with any key, and where a value becomes a reference.
fn digest_of_keys(text: &str) -> String {
    fn outline(node: &Node) -> String {
        if node.as_str().is_some_and(|text| text.contains(OPENING)) {
            return OPENING.to_owned();
        }
        let entry = |(at, child)| format!("{}[{}]", node.key_at(at).unwrap_or_default(), outline(child));
        node.children().enumerate().map(entry).collect()
    }
    digest_of_text(&parse_value(text).map(|root| outline(&root)).unwrap_or_default())
}

/// None unless the text is that of one object.
pub fn object_in(source: &Source) -> Option<Item<'_>> {
    let mut items = source.items(&mut Sink::default());
    items.pop().filter(|_| items.is_empty())
}

/// Whether a file has the name that prerender would give its object.
pub fn is_named_by_us(path: &Path) -> bool {
    let Ok(source) = files::read(path) else { return false };
    let names = file_names(object_in(&source).as_slice());
    names.first().is_some_and(|name| Path::new(name).file_name() == path.file_name())
}
