//! Reads part of a config into its type, and words each fault for the config's author.

use serde::de::DeserializeOwned;

use super::diagnostic::{Problem, did_you_mean};
use crate::yaml::{Location, Mismatch, Node, ReadError, from_node_without};

const MOST_FAULTS: usize = 50;

/// Reads `node` without the fields at `skipped`, and reports every fault with its location.
///
/// An unknown field is a fault, but the rest is still given, so that the run can go on to find other faults.
pub fn read_settings<T: DeserializeOwned>(
    node: &Node,
    mut skipped: Vec<Location>,
    mut report: impl FnMut(&[usize], Problem),
) -> Option<T> {
    let (mut is_usable, mut at_fault) = (true, Vec::<Location>::new());
    for _ in 0..MOST_FAULTS {
        // Serde stops at the first fault. To find the next one, the node at fault is left out.
        let ReadError { mismatch, location } = match from_node_without(node, &skipped) {
            Ok(settings) => return is_usable.then_some(settings),
            Err(error) => error,
        };
        let was_left_out = |field: &str| {
            let index = node.at(&location).and_then(|map| map.position(field));
            index.is_some_and(|index| at_fault.contains(&[&location[..], &[index]].concat()))
        };
        if !matches!(mismatch, Mismatch::MissingField(field) if was_left_out(field)) {
            report(&location, describe(&mismatch));
        }
        is_usable &= matches!(mismatch, Mismatch::UnknownField { .. });
        if location.is_empty() {
            break;
        }
        at_fault.push(location.clone());
        skipped.push(location);
    }
    None
}

fn describe(mismatch: &Mismatch) -> Problem {
    let (Mismatch::UnknownField { name, known } | Mismatch::UnknownValue { name, known }) = mismatch else {
        return format!("invalid config: {mismatch}").into();
    };
    let known: Vec<&str> = known.iter().copied().filter(|name| !name.is_empty()).collect();
    let problem = Problem::new(format!("{mismatch} in the config{}", did_you_mean(name, known.iter().copied())));
    if known.is_empty() { problem } else { problem.help(format!("expected one of {}", known.join(", "))) }
}
