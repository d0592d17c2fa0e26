//! Finds the name that a misspelt one was meant to be.

/// Names that are one letter apart, and both in common use.
const LOOKALIKES: [[&str; 2]; 3] = [["http", "https"], ["ldap", "ldaps"], ["amqp", "amqps"]];
/// Shorter words, such as the `A` and `B` of `ZONE_A` and `ZONE_B`, differ by one letter on purpose.
const SHORTEST_MISTYPED: usize = 4;
const LONGEST_NAME: usize = 253;

/// "; did you mean `x`?" for the closest of `known`, or nothing.
pub fn did_you_mean<'k>(wanted: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    const MOST_CANDIDATES: usize = 2000;
    const MOST_COMPARED: usize = 200;
    let lower = wanted.to_lowercase();
    let limit = (wanted.len() / 3).clamp(1, 3);
    let may_be_close = |name: &&str| name.len() <= LONGEST_NAME && name.len().abs_diff(wanted.len()) <= limit;
    let similar = known.into_iter().take(MOST_CANDIDATES).filter(may_be_close).filter(|name| *name != wanted);
    match similar.take(MOST_COMPARED).map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name)).min() {
        Some((distance, name)) if distance <= limit => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}

/// Whether two names differ only in letter case, in their separators, or by one wrong letter in a word.
///
/// A run fails on this, so it is stricter than `did_you_mean`: `HOST1` is no typo of `HOST2`, nor `DB_HOST` of `DB_PORT`.
pub fn is_typo(written: &str, meant: &str) -> bool {
    let has_same_digits = written.bytes().filter(u8::is_ascii_digit).eq(meant.bytes().filter(u8::is_ascii_digit));
    if written == meant || written.len().max(meant.len()) > LONGEST_NAME || !has_same_digits {
        return false;
    }
    let [written, meant] = [written, meant].map(str::to_lowercase);
    let [written, meant] = [&written, &meant].map(|name| Vec::from_iter(name.split(['-', '_', '.'])));

    let is_mistyped = |(&one, &other): (&&str, &&str)| {
        one.len().max(other.len()) >= SHORTEST_MISTYPED
            && !LOOKALIKES.contains(&[one.min(other), one.max(other)])
            && strsim::osa_distance(one, other) == 1
    };
    let mut differing = written.iter().zip(&meant).filter(|(one, other)| one != other);
    written.concat() == meant.concat()
        || (written.len() == meant.len() && differing.next().is_some_and(is_mistyped) && differing.next().is_none())
}

/// Whether two names differ only in letter case, or by two letters that have changed places.
///
/// This is for names that others choose, such as the keys of a ConfigMap, among which `host` and `hosts` may both exist.
pub fn is_slip(written: &str, meant: &str) -> bool {
    let letters = |name: &str| {
        let mut letters = name.to_ascii_lowercase().into_bytes();
        letters.sort_unstable();
        letters
    };
    written.len() == meant.len() && is_typo(written, meant) && letters(written) == letters(meant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_is_one_mistake_in_a_word() {
        for pair in
            ["REPLICA REPLICAS", "db_host DB_HOST", "dbHost DB_HOST", "value-files values-files", "regoin region"]
        {
            let (written, meant) = pair.split_once(' ').unwrap();
            assert!(is_typo(written, meant) && is_typo(meant, written), "{pair}");
        }
        for pair in
            ["HOST1 HOST2", "HOST HOST2", "DB_HOST DB_PORT", "ZONE_A ZONE_B", "HTTP_PORT HTTPS_PORT", "a a", "v12 v21"]
        {
            let (written, meant) = pair.split_once(' ').unwrap();
            assert!(!is_typo(written, meant) && !is_typo(meant, written), "{pair}");
        }
    }

    #[test]
    fn a_slip_adds_no_letter_and_loses_none() {
        assert!(is_slip("replcias", "replicas") && is_slip("dbhost", "dbHost"));
        assert!(!is_slip("host", "hosts") && !is_slip("host", "post") && !is_slip("host12", "host21"));
    }
}
