//! The list of steps. From it come their names, their sections of the config and their commands.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::custom_kinds::KindConfig;
use super::stage::Step;
use super::{checksum, preserve, resolve, strip, wire};
use crate::diagnostics::Waiver;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a fixture is a path or a whole object")]
pub enum Fixture {
    Path(String),
    /// Read from the config's tree, which knows its lines.
    Object(#[expect(dead_code)] serde_json::Map<String, serde_json::Value>),
}

/// `checksum:` with nothing under it means `checksum: {}`.
fn section<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<Option<T>, D::Error> {
    Option::<T>::deserialize(deserializer).map(|section| Some(section.unwrap_or_default()))
}

macro_rules! steps {
    ($($name:ident, $field:ident: $section:ty, $about:literal;)*) => {
        /// In the order in which they run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
        #[serde(rename_all = "lowercase")]
        pub enum StepName {
            $($name,)*
        }

        impl StepName {
            /// Each with its name and a line of help.
            pub const ALL: &[(Self, &str, &str)] = &[$((Self::$name, stringify!($field), $about),)*];
        }

        #[derive(Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, default)]
        pub struct Config {
            /// For objects that name none.
            pub namespace: Option<String>,
            /// Stand-ins for the cluster: paths from this file's folder, or whole objects.
            pub fixtures: Vec<Fixture>,
            /// Files and folders with the definitions of custom kinds. Paths start at this file's folder.
            pub schemas: Vec<String>,
            /// What their schemas don't say about custom kinds.
            pub kinds: Vec<KindConfig>,
            /// The codes of messages that are to be only notes.
            pub waive: Vec<Waiver>,
            /// The steps to run. The default is resolve, strip and each step that has a section.
            pub steps: Option<Vec<StepName>>,
            $(
                #[doc = $about]
                #[serde(deserialize_with = "section")]
                pub $field: Option<$section>,
            )*
        }

        impl Config {
            pub fn section(&self, name: StepName) -> Option<&dyn Step> {
                match name {
                    $(StepName::$name => Some(self.$field.as_ref()?),)*
                }
            }

            /// Gives the step an empty section if it has none.
            pub fn ensure_section(&mut self, name: StepName) {
                match name {
                    $(StepName::$name => _ = self.$field.get_or_insert_default(),)*
                }
            }
        }
    };
}

steps! {
    Resolve, resolve: resolve::ResolveConfig, "Replace $(ref:…) with values from the input, a cluster, fixtures or a store";
    Wire, wire: wire::WireConfig, "Attach configuration, storage, placement and an autoscaler to workloads";
    Strip, strip: strip::StripConfig, "Remove what a server and its controllers added";
    Preserve, preserve: preserve::PreserveConfig, "Keep the live values that other writers own";
    Checksum, checksum: checksum::ChecksumConfig, "Make pods roll when the ConfigMaps and Secrets that they use change";
}
