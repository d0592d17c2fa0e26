//! No mark survives kustomize or Helm. To see what a build makes of some values, it runs again with others in their place.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::probes;
use crate::secrets::sops::{Plain, Type};
use crate::yaml::{Node, Value, decode_base64, encode_base64, parse_value};

/// The values that one run has decoys for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Swap {
    /// Those of the files that were decrypted for the build.
    Decrypted,
    /// The secret values that references and `lookup` have read.
    Secrets,
    /// The references that are left in the values, to be resolved in the output.
    References,
    /// The placeholders for what a recording withholds.
    Withheld,
}

/// A file of the workspace that is written anew before each run.
#[derive(Clone, Hash)]
pub struct Planted {
    pub copy: PathBuf,
    pub content: Vec<u8>,
    pub decoys: BTreeMap<Swap, Vec<u8>>,
}

impl Planted {
    pub fn write(&self, swap: Option<Swap>) -> std::io::Result<()> {
        std::fs::write(&self.copy, swap.and_then(|swap| self.decoys.get(&swap)).unwrap_or(&self.content))
    }
}

/// Another value of the same shape, so that a chart that checks or splits it still builds.
///
/// Booleans stay, as they choose what is built. If the value `is_whole_file`, so do the names in its lines.
pub fn decoy(plain: &Plain, is_whole_file: bool) -> Plain {
    let mut bytes = plain.bytes.clone();
    match plain.kind {
        Type::Bool => return plain.clone(),
        Type::Time => bytes = "2001-02-03T04:05:06Z".into(),
        Type::Number => {
            bytes.iter_mut().filter(|byte| byte.is_ascii_digit()).for_each(|byte| *byte = next_character(*byte))
        }
        Type::Text | Type::Comment => {
            for line in bytes.split_mut(|byte| *byte == b'\n') {
                let start = if is_whole_file { start_of_value(line) } else { 0 };
                line[start..].iter_mut().for_each(|byte| *byte = next_character(*byte));
            }
            if bytes == plain.bytes {
                bytes.push(b'x');
            }
        }
    }
    Plain { bytes, kind: plain.kind }
}

/// Another letter or digit of the same sort. Any other byte stays.
pub fn next_character(byte: u8) -> u8 {
    match byte {
        b'z' | b'Z' => byte - 25,
        b'9' => b'1',
        other if other.is_ascii_alphanumeric() => other + 1,
        other => other,
    }
}

fn start_of_value(line: &[u8]) -> usize {
    line.iter().position(|byte| b"=:".contains(byte)).map_or(0, |at| at + 1)
}

/// The values in the lines of a file that was encrypted as a whole.
pub fn values_within(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let value = |line: &[u8]| {
        Vec::from(String::from_utf8_lossy(&line[start_of_value(line)..]).trim().trim_matches(['"', '\'']))
    };
    file.split(|byte| *byte == b'\n').map(value).filter(|value| !value.is_empty())
}

/// Gives each chosen scalar a decoy. In a Secret's `data`, that is still base64.
pub fn swap_scalars(root: &mut Value, is_chosen: &dyn Fn(&Node) -> bool) {
    let is_secret = root.str_at(&["kind"]) == Some("Secret");
    for location in root.find_all(&|node| !node.is_collection() && is_chosen(node)) {
        let is_encoded = is_secret && root.keys_along(&location).next() == Some(Some("data"));
        let Some(node) = root.at(&location).filter(|node| node.as_bool().is_none()) else { continue };
        let Some(text) = node.scalar_text() else { continue };
        let other = |bytes, kind| decoy(&Plain { bytes, kind }, false).bytes;
        let swapped = match (decode_base64(&text).filter(|_| is_encoded), node.as_str()) {
            (Some(bytes), _) => Some(encode_base64(&other(bytes, Type::Text)).into()),
            (None, Some(text)) if node.is_deferred() => Some(probes::plant(text).into()),
            (None, Some(text)) => Some(Value::from_bytes(other(text.into(), Type::Text))),
            (None, None) => parse_value(&String::from_utf8_lossy(&other(text.as_bytes().into(), Type::Number))).ok(),
        };
        swapped.into_iter().for_each(|swapped| root.replace_at(&location, swapped));
    }
}
