//! Finds the misspelt names for which a default has stood in.
//!
//! A missing name is taken for a typo if a very similar one exists, and no reference reads that one.

use std::collections::HashSet;

use crate::yaml::{Path, Segment};

use super::evaluator::Evaluator;
use super::job::WrittenAt;
use crate::diagnostics::{Diagnostic, Subject, is_slip, is_typo, problem};

/// So many names are compared with a missing one. Without a limit, the time would grow with the square of the input.
const MOST_COMPARED: usize = 2000;

#[derive(Clone)]
struct NearMiss {
    at: Subject,
    written: String,
    existing: String,
}

#[derive(Clone, Default)]
pub struct NearMisses {
    found: Vec<NearMiss>,
    /// The variables, keys and fields that references have asked for.
    asked_for: HashSet<String>,
}

impl NearMisses {
    pub fn note_asked_for(&mut self, name: &str) {
        if !self.asked_for.contains(name) {
            self.asked_for.insert(name.to_owned());
        }
    }

    pub fn extend(&mut self, more: Self) {
        self.found.extend(more.found);
        self.asked_for.extend(more.asked_for);
    }

    /// `is_used` knows of the names that something other than a reference reads.
    pub fn errors(&self, is_used: impl Fn(&str) -> bool) -> Vec<Diagnostic> {
        let error = |NearMiss { at, written, existing }: &NearMiss| {
            problem!(MisspeltName, "`{written}` is taken to be missing, while `{existing}` exists and nothing reads it")
                .help("correct the one that is misspelt; if they are two things, waive `misspelt-name`")
                .about(at.clone())
        };
        let unread = |miss: &&NearMiss| !self.asked_for.contains(&miss.existing) && !is_used(&miss.existing);
        self.found.iter().filter(unread).map(error).collect()
    }
}

impl Evaluator<'_> {
    pub fn note_missing_variable<'k>(&mut self, name: &str, known: impl Iterator<Item = &'k str>, at: WrittenAt) {
        self.note_near_misses(name, known, is_typo, at);
    }

    pub fn note_missing_key<'k>(&mut self, key: &str, known: impl Iterator<Item = &'k str>, at: WrittenAt) {
        self.note_near_misses(key, known, is_slip, at);
    }

    /// Notes that a reference asks for `path`. `dead_end` is the key at which that stops, with the keys that are there.
    pub fn note_path(&mut self, path: &Path, dead_end: Option<(&str, Vec<&str>)>, at: WrittenAt) {
        for segment in &path.0 {
            if let Segment::Key(key) = segment {
                self.tracer.near_misses.note_asked_for(key);
            }
        }
        if let Some((key, known)) = dead_end {
            self.note_missing_key(key, known.into_iter(), at);
        }
    }

    fn note_near_misses<'k>(
        &mut self,
        written: &str,
        known: impl Iterator<Item = &'k str>,
        is_near: fn(&str, &str) -> bool,
        at: WrittenAt,
    ) {
        for existing in known.take(MOST_COMPARED).filter(|existing| is_near(written, existing)) {
            let miss =
                NearMiss { at: self.subject(at, None), written: written.to_owned(), existing: existing.to_owned() };
            self.tracer.near_misses.found.push(miss);
        }
    }
}
