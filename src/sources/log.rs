//! What one render asked of live state.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::backend::Read;
use crate::diagnostics::ObjectRef;
use crate::kinds::Kind;
use crate::yaml::Path;

#[derive(Default)]
pub struct Log {
    /// Each read, and whether the run fails if it is refused.
    pub reads: HashMap<Read, bool>,
    pub usages: HashMap<ObjectRef, Usage>,
    /// The versions that names without a version have found.
    pub preferred_kinds: BTreeSet<Kind>,
    /// A server failed to answer, so the log says nothing certain about it.
    pub has_failures: bool,
}

impl Log {
    pub fn sorted_reads(&self) -> BTreeMap<&Read, bool> {
        self.reads.iter().map(|(read, is_required)| (read, *is_required)).collect()
    }
}

/// What a render took from one live object. A recording keeps these fields even if they are volatile.
#[derive(Clone, Default)]
pub struct Usage {
    /// Fields that were asked for by name, and whose values may be in the output anyway.
    pub shown: BTreeSet<Path>,
    /// Fields that a step looked into, or copied from.
    pub needed: BTreeSet<Path>,
    /// It mattered who owns what.
    pub needs_owners: bool,
    /// The render was told of the object, as `diff --prune` is, and may not have it any more.
    pub was_outlined: bool,
}
