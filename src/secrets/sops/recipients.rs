//! Gets a file's data key from the copies that SOPS has encrypted for its recipients.

use super::keys::Keys;
use super::shares;
use super::value::DataKey;
use crate::diagnostics::{Problem, problem};
use crate::yaml::Node;

const OTHER_KEY_STORES: [(&str, &str); 6] = [
    ("pgp", "PGP"),
    ("kms", "AWS KMS"),
    ("gcp_kms", "GCP KMS"),
    ("azure_kv", "Azure Key Vault"),
    ("hc_vault", "Vault"),
    ("hckms", "Huawei KMS"),
];

/// A post-quantum recipient is some 2,000 letters long, so a message shows only its start.
const LONGEST_RECIPIENT: usize = 70;

/// Each group's keys open one share of the data key. With one group, that is the key itself.
fn key_groups<'s>(section: &'s Node<'s>) -> &'s [Node<'s>] {
    Some(section.items_at(&["key_groups"])).filter(|groups| !groups.is_empty()).unwrap_or(std::slice::from_ref(section))
}

pub fn data_key(section: &Node, keys: &Keys) -> Option<DataKey> {
    let share_of = |group: &Node| {
        let recipients = group.items_at(&["age"]).iter();
        let mut boxes = recipients.filter_map(|age| Some((age.str_at(&["enc"])?, age.str_at(&["recipient"])?)));
        let at_hand = boxes.clone().find_map(|(armoured, _)| keys.decrypt(armoured));
        at_hand.or_else(|| boxes.find_map(|(armoured, recipient)| keys.decrypt_by_command(armoured, recipient)))
    };
    let groups = key_groups(section);
    if let [only] = groups {
        return DataKey::new(&share_of(only)?);
    }
    let needed = shares_needed(section);
    let found: Vec<_> = groups.iter().filter_map(share_of).take(needed).collect();
    DataKey::new(&shares::join(&found).filter(|_| found.len() == needed)?)
}

fn shares_needed(section: &Node) -> usize {
    let threshold = section.get("shamir_threshold").and_then(|number| number.scalar_text()?.parse().ok());
    threshold.filter(|threshold| *threshold > 0).unwrap_or(key_groups(section).len())
}

/// Why there is no data key. Messages call the file `name`.
pub fn no_key(section: &Node, keys: &Keys, name: &str) -> Problem {
    let groups = key_groups(section);
    let listed = |field: &'static str| groups.iter().flat_map(move |group| group.items_at(&[field]));
    if listed("age").next().is_none() {
        let used = OTHER_KEY_STORES.iter().filter(|(field, _)| listed(field).next().is_some());
        let stores: Vec<&str> = used.map(|(_, name)| *name).collect();
        let stores =
            if stores.is_empty() { "no known sort of".to_owned() } else { format!("only {}", stores.join(" and ")) };
        let problem = problem!(DecryptionFailed, "{name} has {stores} keys, and prerender reads only age");
        return problem.help("add an age recipient with `sops rotate --add-age`, or decrypt it with `sops` first");
    }
    let names = listed("age").filter_map(|recipient| recipient.str_at(&["recipient"]));
    let names: Vec<String> = names.map(|name| name.chars().take(LONGEST_RECIPIENT).collect()).collect();
    let cause = if keys.are_set_up() { "none of the age keys opens" } else { "no age key was found for" };
    let mut message = format!("{cause} {name}, which is encrypted for {}", names.join(", "));
    if groups.len() > 1 {
        message += &format!(", and takes keys of {} of its {} groups", shares_needed(section), groups.len());
    }
    let message = [vec![message], keys.faults()].concat().join("; ");
    problem!(DecryptionFailed, "{message}").help("set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE to a key of one of those")
}
