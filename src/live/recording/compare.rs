//! Says how a new recording differs from a stored one, without showing a secret value of either.

use std::collections::BTreeMap;

use super::document::{Key, Recorded, Recording, Stored};
use super::header::Header;
use crate::krm::{LAST_APPLIED, Masker};
use crate::live::withheld::is_withheld;
use crate::yaml::{Node, Path, Segment, to_json};

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<String>,
    /// The first field of each object whose value the stored recording shows, and a new one would withhold.
    pub exposed: Vec<String>,
}

impl Recording {
    /// After a failed run, this recording may be incomplete; then only what it does have is compared.
    pub fn compare(&self, stored: &Stored, is_complete: bool) -> Comparison {
        let now: BTreeMap<&Key, &Recorded> = self.objects.iter().map(|object| (&object.key, object)).collect();
        let Comparison { mut differences, mut exposed } = Comparison::default();
        for (key @ (name, _), old) in &stored.objects {
            match now.get(key) {
                Some(new) => {
                    let mut walk = Walk {
                        object: new,
                        masker: &self.masker,
                        path: Path::default(),
                        found: &mut differences,
                        exposed: None,
                    };
                    walk.compare(Some(&old.root), Some(&new.root));
                    exposed.extend(
                        walk.exposed.filter(|_| !stored.has_secret_values()).map(|path| format!("{path} of {name}")),
                    );
                }
                None if self.header.absent.contains(name) => {
                    differences.push(format!("{name} is in the recording, and no longer exists"))
                }
                None if is_complete => differences.push(format!("{name} is in the recording, and is no longer read")),
                None => {}
            }
        }
        if is_complete {
            let added = now.keys().filter(|key| !stored.objects.contains_key(**key));
            differences.extend(added.map(|(name, _)| format!("{name} exists, and is not in the recording")));
            let kinds = |header: &Header| header.kinds().collect::<Vec<_>>();
            if differences.is_empty()
                && (stored.header.absent != self.header.absent || kinds(&stored.header) != kinds(&self.header))
            {
                differences.push("the recording names other custom kinds or absent objects".to_owned());
            }
        }
        Comparison { differences, exposed }
    }
}

struct Walk<'w> {
    object: &'w Recorded,
    masker: &'w Masker,
    path: Path,
    found: &'w mut Vec<String>,
    exposed: Option<String>,
}

impl Walk<'_> {
    fn is_in_applied_copy(&self) -> bool {
        matches!(self.path.0.last(), Some(Segment::Key(key)) if key == LAST_APPLIED)
    }

    fn compare(&mut self, old: Option<&Node>, new: Option<&Node>) {
        let keys: Vec<String> = match (old, new) {
            (Some(old), Some(new)) if is_withheld(old) && (new.is_sensitive() || self.is_in_applied_copy()) => return,
            (Some(old), Some(new)) if old == new => {
                let shown = new.sensitive_places().into_iter().find(|at| !new.at(at).is_some_and(is_withheld));
                let shown = shown.map(|at| format!("{}{}", self.path, Path::of_location(new, &at)));
                return self.exposed = self.exposed.take().or(shown);
            }
            // The keys of a marked map are secret too, so it is compared as one value.
            (Some(old), Some(new)) if old.is_map() && new.is_map() && !new.is_sensitive() => {
                let added = new.entries().iter().filter(|entry| old.get(&entry.key).is_none());
                old.entries().iter().chain(added).map(|entry| entry.key.to_string()).collect()
            }
            (Some(old), Some(new)) if old.is_list() && new.is_list() && !new.is_sensitive() => {
                (0..old.child_count().max(new.child_count())).map(|index| index.to_string()).collect()
            }
            _ => return self.report(old, new),
        };
        for (index, key) in keys.into_iter().enumerate() {
            let [old, new] = [old, new]
                .map(|node| node.and_then(|node| if node.is_list() { node.child(index) } else { node.get(&key) }));
            self.path.0.push(Segment::Key(key));
            self.compare(old, new);
            self.path.0.pop();
        }
    }

    fn report(&mut self, old: Option<&Node>, new: Option<&Node>) {
        let may_be_secret = |node: &Node| {
            let is_suspect = |node: &Node| {
                node.as_str().is_some_and(|text| self.masker.suspects(text)) || node.get(LAST_APPLIED).is_some()
            };
            node.holds_sensitive() || !node.find_all(&is_suspect).is_empty()
        };
        let is_hidden =
            self.object.takes_secrets || self.is_in_applied_copy() || old.into_iter().chain(new).any(may_be_secret);
        let show = |node: Option<&Node>| node.map_or_else(|| "absent".to_owned(), to_json);
        let values =
            if is_hidden { String::new() } else { format!(": {} in the recording, {} now", show(old), show(new)) };
        self.found.push(format!("{} differs at {}{values}", self.object.key.0, self.path));
    }
}
