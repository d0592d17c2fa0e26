//! The one view of a ConfigMap's or a Secret's data, which each of them spreads over two maps.

use std::collections::BTreeMap;

use crate::yaml::{Node, Path, Segment, Value, decode_base64, encode_base64};

/// A top-level field that holds data keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataMap {
    pub field: &'static str,
    pub is_base64: bool,
}

const TEXT_DATA: DataMap = DataMap { field: "data", is_base64: false };
pub const BINARY_DATA: DataMap = DataMap { field: "binaryData", is_base64: true };
/// A server folds this into `data`, and never returns it.
pub const STRING_DATA: DataMap = DataMap { field: "stringData", is_base64: false };
pub const SECRET_DATA: DataMap = DataMap { field: "data", is_base64: true };

/// A kind's data maps. Where both have a key, the first counts. Any other kind may have a plain `data`.
pub fn maps(group: &str, kind: &str) -> &'static [DataMap] {
    match (group, kind) {
        ("", "Secret") | ("prerender.krm", "StoredSecret") => &[STRING_DATA, SECRET_DATA],
        ("", "ConfigMap") => &[TEXT_DATA, BINARY_DATA],
        _ => &[TEXT_DATA],
    }
}

/// The value of one data key, as it is written.
#[derive(Clone, Copy)]
pub struct Datum<'n> {
    pub map: DataMap,
    pub node: &'n Node<'n>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Undecodable {
    #[error("{0}, not a string")]
    NotText(&'static str),
    #[error("not base64")]
    NotBase64,
}

impl Datum<'_> {
    /// The bytes that a container gets. These maps hold only strings, so an unquoted `1.10` means that text.
    pub fn bytes(self) -> Result<Vec<u8>, Undecodable> {
        if self.node.is_collection() {
            return Err(Undecodable::NotText(self.node.type_name()));
        }
        let text = self.node.written_text().unwrap_or_default();
        if self.map.is_base64 {
            decode_base64(&text).ok_or(Undecodable::NotBase64)
        } else {
            Ok(text.as_bytes().to_vec())
        }
    }

    /// The bytes, or the text as it stands if it doesn't decode.
    pub fn bytes_or_text(self) -> Vec<u8> {
        self.bytes().unwrap_or_else(|_| self.node.written_text().unwrap_or_default().as_bytes().to_vec())
    }
}

/// Each key of an object with the value that counts.
pub fn of<'n>(root: &'n Node<'n>, maps: &[DataMap]) -> BTreeMap<&'n str, Datum<'n>> {
    let entries = |map: DataMap| root.entries_at(&[map.field]).iter().map(move |entry| (map, entry));
    let weakest_first = maps.iter().copied().rev().flat_map(entries);
    weakest_first.map(|(map, entry)| (&*entry.key, Datum { map, node: &entry.value })).collect()
}

/// Moves a Secret's `stringData` into `data`, as a server does. Marks of sensitivity move along.
pub fn fold_string_data(secret: &mut Node) {
    let Some(written) = secret.get(STRING_DATA.field) else { return };
    let stored = |(key, datum): (&str, Datum)| {
        let value = match datum.map.is_base64 {
            true => datum.node.to_value(),
            false => Value::from(encode_base64(&datum.bytes_or_text())).sensitive_if(datum.node.holds_sensitive()),
        };
        (key.to_owned(), value)
    };
    let has_secret_keys = written.is_sensitive() || secret.get(SECRET_DATA.field).is_some_and(Node::is_sensitive);
    let data = Value::map(of(secret, maps("", "Secret")).into_iter().map(stored));
    secret.remove(STRING_DATA.field);
    if data.child_count() > 0 || has_secret_keys {
        secret.set(SECRET_DATA.field, data.sensitive_itself_if(has_secret_keys));
    }
}

/// Where a server keeps what `path` leads to in a Secret.
pub fn stored_path(path: &Path) -> Path {
    let mut stored = path.clone();
    if let Some(first) = stored.0.first_mut()
        && matches!(first, Segment::Key(key) if key == STRING_DATA.field)
    {
        *first = Segment::Key(SECRET_DATA.field.into());
    }
    stored
}
