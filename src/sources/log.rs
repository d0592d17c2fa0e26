//! What one render asked of live state.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::backend::Read;
use super::neighbours::Wanted;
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
    /// What other apps were asked for, whether or not one had it.
    pub wanted: BTreeSet<Wanted>,
    /// A chart or a check has asked for the cluster's version and APIs.
    pub needs_capabilities: bool,
    /// A recording is to name the cluster's namespaces.
    pub needs_namespaces: bool,
    /// A step or a chart has read a stand-in for a value that a recording withholds.
    pub gave_stand_ins: bool,
    /// A server failed to answer, so the log says nothing certain about it.
    pub has_failures: bool,
}

impl Log {
    pub fn sorted_reads(&self) -> BTreeMap<&Read, bool> {
        self.reads.iter().map(|(read, is_required)| (read, *is_required)).collect()
    }
}
