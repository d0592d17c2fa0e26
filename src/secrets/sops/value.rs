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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Text,
    Number,
    Bool,
    Time,
    Comment,
}

/// A decrypted value, in the bytes that SOPS encrypted and hashed.
#[derive(Clone)]
pub struct Plain {
    pub bytes: Vec<u8>,
    pub kind: Type,
}

/// The type is written in the clear.
fn type_of(ciphertext: &str) -> Option<Type> {
    Some(match ciphertext.strip_prefix(CIPHERTEXT_START)?.rsplit_once(",type:")?.1.strip_suffix(']')? {
        "str" | "bytes" => Type::Text,
        "int" | "float" => Type::Number,
        "bool" => Type::Bool,
        "time" => Type::Time,
        "comment" => Type::Comment,
        _ => return None,
    })
}

/// Within a list, SOPS stores a comment as an item.
pub fn is_comment(node: &Node) -> bool {
    node.as_str().and_then(type_of) == Some(Type::Comment)
}

impl Plain {
    /// It is marked as secret. None for infinity and NaN, which JSON lacks.
    pub fn to_value(&self) -> Option<Value> {
        let text = std::str::from_utf8(&self.bytes).unwrap_or_default();
        let value = match self.kind {
            Type::Number if let Ok(whole) = text.parse::<i64>() => whole.into(),
            Type::Number => Value::from_float(text.parse().ok().filter(|number: &f64| number.is_finite())?),
            Type::Bool => text.to_lowercase().parse::<bool>().ok()?.into(),
            Type::Text | Type::Time | Type::Comment => Value::from_bytes(self.bytes.clone()),
        };
        Some(value.sensitive_if(true))
    }

    /// For the `ciphertext` under `key`.
    pub(super) fn stand_in(ciphertext: &Node, key: &str) -> Self {
        let kind = ciphertext.as_str().and_then(type_of).filter(|kind| *kind != Type::Time).unwrap_or(Type::Text);
        Self { bytes: stand_in(ciphertext, key, false).scalar_text().unwrap_or_default().as_bytes().into(), kind }
    }
}

/// `node` with an obvious stand-in, of the same type, for each encrypted value. `key` is that of `node` itself.
pub fn stand_in(node: &Node, key: &str, is_base64: bool) -> Value {
    let value = match node.as_str().and_then(type_of) {
        Some(Type::Number) => 0.into(),
        Some(Type::Bool) => false.into(),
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

    /// None if the value was changed, or was encrypted for another `place`.
    pub fn decrypt(&self, ciphertext: &str, place: &str) -> Option<Plain> {
        let mut fields = ciphertext.strip_prefix(CIPHERTEXT_START)?.split(',');
        let [data, nonce, tag] =
            ["data:", "iv:", "tag:"].map(|label| decode_base64(fields.next()?.strip_prefix(label)?));
        let sealed = [data?, tag?].concat();
        let bytes =
            self.0.decrypt(nonce?.as_slice().try_into().ok()?, Payload { msg: &sealed, aad: place.as_bytes() }).ok()?;
        Some(Plain { bytes, kind: type_of(ciphertext)? })
    }
}
