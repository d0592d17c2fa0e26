//! Keeps a small input from expanding without bound.

use super::fault::{Fault, Reading};
use crate::diagnostics::problem;
use crate::yaml::{MAX_DEPTH, Value};

pub const LONGEST_CHAIN: usize = 2000;
pub const LARGEST_VALUE: usize = 16 << 20;
/// A longer value is named by its type in messages.
pub const LONGEST_QUOTED: usize = 60;
/// What all references together may read, beyond a fixed amount for each site.
const LARGEST_TOTAL: usize = 256 << 20;
const ALLOWANCE_PER_SITE: usize = 1 << 10;

pub fn check_size(value: &Value) -> Reading<usize> {
    match value.weight_and_depth() {
        (weight, _) if weight > LARGEST_VALUE => Err(too_large()),
        (_, depth) if depth >= MAX_DEPTH => {
            Err(Fault::Error(problem!(LimitExceeded, "the value nests more than {MAX_DEPTH} deep")))
        }
        (weight, _) => Ok(weight),
    }
}

pub fn too_large() -> Fault {
    Fault::Error(problem!(LimitExceeded, "the value expands to more than {} MiB", LARGEST_VALUE >> 20))
}

pub struct Budget {
    /// The bytes that references may still read.
    left: usize,
}

impl Budget {
    pub fn new(site_count: usize) -> Self {
        Self { left: LARGEST_TOTAL + site_count * ALLOWANCE_PER_SITE }
    }

    pub fn charge(&mut self, weight: usize) -> Reading<()> {
        self.left = self.left.saturating_sub(weight);
        if self.left == 0 {
            let limit = LARGEST_TOTAL >> 20;
            return Err(Fault::Shared(problem!(LimitExceeded, "references expand to more than {limit} MiB in all")));
        }
        Ok(())
    }
}
