//! Names for what `wire` makes: stable, and valid DNS labels.

use sha2::{Digest, Sha256};

use crate::secrets::hex;

const LONGEST_LABEL: usize = 63;

/// `text` itself if it is a label. Otherwise its letters and digits, and a digest that tells it from others.
pub fn label(text: &str) -> String {
    let is_valid = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let has_valid_ends = !text.starts_with('-') && !text.ends_with('-');
    let is_label = (1..=LONGEST_LABEL).contains(&text.len()) && text.bytes().all(is_valid) && has_valid_ends;
    if is_label { text.to_owned() } else { with_digest(text, text) }
}

fn with_digest(text: &str, identity: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let words =
        lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let digest = hex(&Sha256::digest(identity)[..4]);
    let start = words[..words.len().min(LONGEST_LABEL - digest.len() - 1)].trim_end_matches('-');
    if start.is_empty() { digest } else { format!("{start}-{digest}") }
}

pub fn configuration_volume(kind: &str, name: &str, mount_path: &str) -> String {
    with_digest(name, &format!("{kind}/{name}:{mount_path}"))
}

/// `/var/data` gives `var-data`. That would also be `/var-data`, so such a path gets a digest.
pub fn folder(path: &str) -> String {
    if path.contains('-') { with_digest(path, path) } else { label(&path.trim_matches('/').replace('/', "-")) }
}

pub fn claim(workload: &str, path: &str) -> String {
    label(&format!("{workload}-{}", folder(path)))
}
