//! Which release of Kubernetes added or removed a kind in an API version. A release is known by its minor number.

use super::name::split_api_version;
use super::schema::Schema;
use super::table::built_in;

const CHANGES: [&str; 2] = [include_str!("releases.txt"), include_str!("generated/releases.txt")];

/// 34 for `v1.34.3-eks-1`.
pub fn release_of(version: &str) -> Option<u32> {
    let rest = version.trim().trim_start_matches('v').strip_prefix("1.")?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// The last that the built-in schemas know.
pub fn newest_release() -> u32 {
    CHANGES[1].lines().next_back().and_then(release_of).unwrap_or_default()
}

fn change(sign: &str, api_version: &str, kind: &str) -> Option<u32> {
    let fits = |line: &&str| {
        let mut words = line.split(' ').skip(1);
        words.next() == Some(sign) && words.next() == Some(api_version) && words.any(|word| word == kind)
    };
    CHANGES.iter().flat_map(|text| text.lines()).find(fits).and_then(release_of)
}

pub fn added_in(api_version: &str, kind: &str) -> Option<u32> {
    change("+", api_version, kind)
}

pub fn removed_in(api_version: &str, kind: &str) -> Option<u32> {
    change("-", api_version, kind)
}

/// Whether the kind left this version so long ago that we have no schema for it. A version that may yet come is not removed.
pub fn is_removed(api_version: &str, kind: &str) -> bool {
    let (group, version) = split_api_version(api_version);
    let major = |version: &str| version.strip_prefix('v')?.parse::<u32>().ok();
    let leads_to = ["alpha", "beta"].iter().find_map(|stage| major(version.split_once(stage)?.0));
    // Events have a stable version in this group too, though the table of kinds has only that of the core group.
    let stable = built_in(group, kind).map_or((group == "events.k8s.io").then_some(1), |kind| major(&kind.version));
    let is_outgrown = leads_to.zip(stable).is_some_and(|(leads_to, stable)| leads_to <= stable);
    (is_outgrown || removed_in(api_version, kind).is_some()) && Schema::built_in(api_version, kind).is_none()
}
