//! Kubernetes resources: how they are read, framed, named, selected and compared.

mod catalog;
pub mod comparison;
pub mod config_connector;
pub mod consumers;
mod context;
pub mod delta;
mod documents;
pub mod field_set;
pub mod files;
mod framing;
mod index;
mod item;
mod key;
mod label_selector;
mod locate;
pub mod manager;
pub mod pairing;
mod path_faults;
mod selector;
mod settings;
mod source;
mod syntax_errors;

pub use catalog::Catalog;
pub use context::Context;
pub use documents::{Documents, FileCache, Parsed};
pub use files::{Files, Input};
pub use framing::{Framed, Framing, is_list, is_resource_list, objects_in};
pub use index::Index;
pub use item::{API_VERSION, CONFIG_FILE, Item, LAST_APPLIED, OPENING, is_host_annotation};
pub use key::{ItemId, Key};
pub use label_selector::LabelSelector;
pub use path_faults::{FieldFault, unknown_field};
pub use selector::{Labels, Names, Selector, Target};
pub use settings::{ShortOr, read_settings};
pub use source::Source;
