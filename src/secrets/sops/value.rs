//! One encrypted value: `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`.

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, KeyInit};

use crate::object::{CIPHERTEXT_START, is_ciphertext};
use crate::secrets::withheld::fake_text;
use crate::yaml::{Node, Value, decode_base64};

/// SOPS's nonces have 32 bytes, and not the usual 12.
pub struct DataKey(AesGcm<Aes256, U32>);

/// The type is written in the clear.
fn type_of<'n>(node: &'n Node) -> Option<&'n str> {
    node.as_str()?.strip_prefix(CIPHERTEXT_START)?.rsplit_once(",type:")?.1.strip_suffix(']')
}

/// Within a list, SOPS stores a comment as an item.
pub fn is_comment(node: &Node) -> bool {
    type_of(node) == Some("comment")
}

/// `node` with an obvious stand-in, of the same type, for each encrypted value. `key` is that of `node` itself.
pub fn stand_in(node: &Node, key: &str, is_base64: bool) -> Value {
    let value = match type_of(node) {
        Some("int" | "float") => 0.into(),
        Some("bool") => false.into(),
        Some(_) => fake_text(key, is_base64),
        None if node.is_map() => {
            Value::map(node.entries().iter().map(|entry| (&*entry.key, stand_in(&entry.value, &entry.key, is_base64))))
        }
        None if node.is_list() => {
            Value::list(node.items().iter().filter(|item| !is_comment(item)).map(|item| stand_in(item, key, is_base64)))
        }
        None => node.to_value(),
    };
    value.sensitive_if(is_ciphertext(node))
}

impl DataKey {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        AesGcm::new_from_slice(bytes).ok().map(Self)
    }

    /// None if the value was changed, or was encrypted for another `place`. The result is marked as secret.
    pub fn decrypt(&self, node: &Node, place: &str) -> Option<Value> {
        let mut fields = node.as_str()?.strip_prefix(CIPHERTEXT_START)?.split(',');
        let [data, nonce, tag] =
            ["data:", "iv:", "tag:"].map(|label| decode_base64(fields.next()?.strip_prefix(label)?));
        let sealed = [data?, tag?].concat();
        let bytes =
            self.0.decrypt(nonce?.as_slice().try_into().ok()?, Payload { msg: &sealed, aad: place.as_bytes() }).ok()?;
        let text = std::str::from_utf8(&bytes).unwrap_or_default();
        let value = match type_of(node)? {
            "str" | "bytes" | "time" => Value::from_bytes(bytes),
            "int" => text.parse::<i64>().ok()?.into(),
            "float" => Value::from_float(text.parse().ok().filter(|number: &f64| number.is_finite())?),
            "bool" => text.to_lowercase().parse::<bool>().ok()?.into(),
            _ => return None,
        };
        Some(value.sensitive_if(true))
    }
}
