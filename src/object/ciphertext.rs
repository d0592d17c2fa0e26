//! Recognises the values that SOPS has encrypted.

use crate::yaml::Node;

pub const CIPHERTEXT_START: &str = "ENC[AES256_GCM,";

pub fn is_ciphertext(node: &Node) -> bool {
    node.as_str().is_some_and(|text| text.starts_with(CIPHERTEXT_START))
}

/// SOPS gives its section to every document, even to the empty one after a last `---`.
pub fn is_encrypted_empty_document(root: &Node) -> bool {
    root.child_count() == 1 && root.dig(&["sops", "mac"]).is_some_and(is_ciphertext)
}

pub fn holds_ciphertext(node: &Node) -> bool {
    is_ciphertext(node) || node.children().any(holds_ciphertext)
}
