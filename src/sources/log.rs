//! What one render asked of live state.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::backend::Read;
use crate::diagnostics::ObjectRef;
use crate::kinds::{Kind, KindName};
use crate::object::fields_read::FieldsRead;

#[derive(Default)]
pub struct Log {
    /// Each read, and whether the run fails if it is refused.
    pub reads: HashMap<Read, bool>,
    pub fields_read: HashMap<ObjectRef, FieldsRead>,
    /// The kinds that were asked for without a version, each in the version that the server prefers.
    pub preferred_kinds: BTreeSet<Kind>,
    /// The kinds whose objects were asked for, and that are known not to be served.
    pub absent_kinds: BTreeSet<KindName>,
    /// A server failed to answer, so the log says nothing certain about it.
    pub has_failures: bool,
}

impl Log {
    pub fn sorted_reads(&self) -> BTreeMap<&Read, bool> {
        self.reads.iter().map(|(read, is_required)| (read, *is_required)).collect()
    }
}
