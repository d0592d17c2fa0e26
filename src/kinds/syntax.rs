//! The forms that Kubernetes demands of text: names, addresses, schedules, and a definition's patterns.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use elsa::sync::FrozenMap;
use regex::Regex;

use super::time::instant;

pub struct Syntax {
    name: &'static str,
    /// Completes "this field takes …".
    pub description: &'static str,
    pub fits: fn(&str) -> bool,
}

const fn syntax(name: &'static str, description: &'static str, fits: fn(&str) -> bool) -> Syntax {
    Syntax { name, description, fits }
}

const LABEL: &str = "up to 63 small letters, digits and `-`, with no `-` at either end";
const SUBDOMAIN: &str =
    "up to 253 small letters, digits, `-` and `.`, with a letter or a digit at each end of each part";

/// The values of `format` that a server checks in a custom kind. It ignores any other, and the dashes in these.
static FORMATS: &[Syntax] = &[
    syntax("byte", "base64", |text| !text.is_empty()),
    syntax("cidr", "a range such as 10.0.0.0/8", is_range),
    syntax("date", "a date such as 2030-01-31", |text| instant(&format!("{text}T00:00:00Z")).is_some()),
    syntax("datetime", "a time such as 2030-01-31T12:00:00Z", |text| instant(text).is_some()),
    syntax("duration", "a duration such as 1h30m", |text| has(r"(?i)^0$|\d\s*(ns|nano|us|µs|[smhdw])", text)),
    syntax("email", "an email address", |text| has(r"[^@\s]@[^@\s]+$", text)),
    syntax("hostname", "a host name", |text| text.len() < 256 && has(r"^[^-._/:@\s]([^_/:@\s]*[^-._/:@\s])?$", text)),
    syntax("ipv4", "an IPv4 address", |text| text.contains('.') && is_address(text)),
    syntax("ipv6", "an IPv6 address", |text| text.parse::<Ipv6Addr>().is_ok()),
    syntax("k8slongname", SUBDOMAIN, is_subdomain),
    syntax("k8sshortname", LABEL, is_label),
    syntax("mac", "a MAC address", |text| has(r"^[[:xdigit:]]{2,4}([-:.][[:xdigit:]]{2,4}){2,19}$", text)),
    syntax("uri", "a URL, or a path from `/`", |text| has(r"^([A-Za-z][-+.A-Za-z0-9]*:|/|\*$)[^\x00-\x1f]*$", text)),
    syntax("uuid", "a UUID", |text| has(r"^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$", text)),
];

/// Those that limits.yaml names.
static BUILT_IN: &[Syntax] = &[
    syntax("absolute-path", "a path that starts with `/`", |text| text.starts_with('/')),
    syntax("address", "an IP address", is_address),
    syntax("annotation-key", QUALIFIED, |text| is_qualified(&text.to_lowercase())),
    syntax("cron", "a schedule of five fields such as `0 3 * * *`, or one such as `@daily`", is_schedule),
    syntax("data-key", "up to 253 letters, digits, `-`, `_` and `.`, with no `..` at the start", |text| {
        text.len() <= 253 && text != "." && !text.starts_with("..") && has(r"^[-.\w]+$", text)
    }),
    syntax("dns-label", LABEL, is_label),
    syntax("dns-subdomain", SUBDOMAIN, is_subdomain),
    syntax("header-name", "letters, digits and `-`", |text| has("^[-A-Za-z0-9]+$", text)),
    syntax("host", "a DNS name in small letters, which may start with `*.`", |text| {
        is_subdomain(text.strip_prefix("*.").unwrap_or(text))
    }),
    syntax("label-key", QUALIFIED, is_qualified),
    syntax("label-value", "up to 63 letters, digits, `-`, `_` and `.`, with a letter or a digit at each end", |text| {
        text.is_empty() || is_label_value(text)
    }),
    syntax("path-segment", "a name with no `/` or `%`", |text| {
        !text.contains(['/', '%']) && !matches!(text, "." | "..")
    }),
    syntax("percentage", "a number, or a percentage such as 25%", |text| has(r"^\d+%$", text)),
    syntax(
        "port-name",
        "a number, or up to 15 small letters, digits and single `-`, with a letter among them",
        |text| text.len() <= 15 && is_label(text) && !text.contains("--") && has("[a-z]", text),
    ),
    syntax("range", "a range such as 10.0.0.0/8", |text| is_range(text.trim())),
    syntax("relative-path", "a path that doesn't start with `/`, and has no `..`", |text| {
        !text.starts_with('/') && text.split('/').all(|part| part != "..")
    }),
    syntax("resource", "`cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE`, or a name with a domain", |text| {
        is_qualified(text) && has("^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$", text)
    }),
    syntax(
        "service-name",
        "up to 63 small letters, digits and `-`, which start with a letter and don't end in `-`",
        |text| is_label(text) && !text.starts_with(|first: char| first.is_ascii_digit()),
    ),
    syntax("variable-name", "printable ASCII with no `=`", |text| has("^[ -<>-~]+$", text)),
];

const QUALIFIED: &str =
    "up to 63 letters, digits, `-`, `_` and `.`, with a letter or a digit at each end, perhaps after a domain and `/`";

impl Syntax {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|syntax| syntax.name == name)
    }

    pub fn of_format(format: &str) -> Option<&'static Self> {
        let name = Some(format.replace('-', "")).filter(|name| !name.is_empty())?;
        let name = if name.starts_with("uuid") { "uuid" } else { &name };
        FORMATS.iter().find(|syntax| syntax.name == name)
    }
}

/// Whether Go's regular expression matches somewhere in `text`. None if we can't compile it.
pub fn matches_pattern(pattern: &str, text: &str) -> Option<bool> {
    static COMPILED: LazyLock<FrozenMap<String, Box<Option<Regex>>>> = LazyLock::new(FrozenMap::new);
    let compile = || COMPILED.insert(pattern.to_owned(), Box::new(Regex::new(&in_our_dialect(pattern)).ok()));
    Some(COMPILED.get(pattern).unwrap_or_else(compile).as_ref()?.is_match(text))
}

/// In Go, `\w` and its like are ASCII, and brackets hold neither brackets nor operators.
fn in_our_dialect(pattern: &str) -> String {
    let (mut ours, mut rest, mut is_in_brackets) = (String::new(), pattern, false);
    while let Some(letter) = rest.chars().next() {
        let length = match letter {
            '\\' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            '[' if is_in_brackets && rest.starts_with("[:") => rest.find(":]").map_or(1, |end| end + 2),
            '[' if !is_in_brackets => {
                ["[^]", "[]"].iter().find(|start| rest.starts_with(**start)).map_or(1, |start| start.len())
            }
            other => other.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        ours += match token {
            r"\d" => "[0-9]",
            r"\D" => "[^0-9]",
            r"\w" => "[0-9A-Za-z_]",
            r"\W" => "[^0-9A-Za-z_]",
            r"\s" => r"[\t\n\f\r ]",
            r"\S" => r"[^\t\n\f\r ]",
            r"\<" | r"\>" => &token[1..],
            "[" if is_in_brackets => r"\[",
            "&" => r"\&",
            "~" => r"\~",
            "-" if is_in_brackets && ours.ends_with('-') => r"\-",
            other => other,
        };
        is_in_brackets = if is_in_brackets { token != "]" } else { letter == '[' };
        rest = after;
    }
    ours
}

fn has(pattern: &str, text: &str) -> bool {
    matches_pattern(pattern, text) == Some(true)
}

/// Letters or digits at both ends, and between them also what `is_inner` allows.
fn is_word(text: &str, is_end: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_end)
        && bytes.last().is_some_and(is_end)
        && bytes.iter().all(|byte| is_end(byte) || inner.contains(byte))
}

fn is_dns_part(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

fn is_label_value(text: &str) -> bool {
    text.len() <= 63 && is_word(text, u8::is_ascii_alphanumeric, b"-_.")
}

fn is_qualified(text: &str) -> bool {
    text.split_once('/')
        .map_or_else(|| is_label_value(text), |(domain, name)| is_subdomain(domain) && is_label_value(name))
}

/// A server lets zeros lead the numbers of an IPv4 address.
fn is_address(text: &str) -> bool {
    let is_number = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    text.parse::<IpAddr>().is_ok() || (text.split('.').count() == 4 && text.split('.').all(is_number))
}

fn is_range(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, bits)| {
        is_address(address) && bits.parse::<u8>().is_ok_and(|bits| bits <= if address.contains(':') { 128 } else { 32 })
    })
}

fn is_schedule(text: &str) -> bool {
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
    const FIELDS: [(usize, usize, &str); 5] =
        [(0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, MONTHS), (0, 6, "sun mon tue wed thu fri sat")];
    let fits = |(field, (least, most, names)): (&str, (usize, usize, &str))| {
        let value = |word: &str| {
            let named = || Some(least + names.split_whitespace().position(|name| name.eq_ignore_ascii_case(word))?);
            word.parse().ok().or_else(named).filter(|value| (least..=most).contains(value))
        };
        field.split(',').filter(|part| !part.is_empty()).all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let (from, to) = range.split_once('-').unwrap_or((range, range));
            step.parse::<u32>().is_ok_and(|step| step > 0)
                && (matches!(from, "*" | "?") || value(from).zip(value(to)).is_some_and(|(from, to)| from <= to))
        })
    };
    has(r"^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [\d.]+[a-zµ][\d.a-zµ]*)$", text)
        || (text.split_whitespace().count() == FIELDS.len() && text.split_whitespace().zip(FIELDS).all(fits))
}

#[cfg(test)]
mod tests {
    use super::matches_pattern;

    #[test]
    fn a_pattern_means_what_it_does_in_go() {
        for (pattern, fitting, other) in [
            (r"^\d\w$", "1a", "١é"),
            (r"^[\w-.]+$", "a-.", "/"),
            (r"^[a&&b~~]+$", "a&b~", "c"),
            (r"^[][a]+$", "[]a", "b"),
            (r"^[^[:alpha:]\s]$", "1", " "),
            (r"^[+--]$", ",", "."),
            (r"^\<a\>$", "<a>", "a"),
        ] {
            assert_eq!(
                [fitting, other].map(|text| matches_pattern(pattern, text)),
                [Some(true), Some(false)],
                "{pattern}"
            );
        }
        assert_eq!(["(", "\\", "[[:"].map(|pattern| matches_pattern(pattern, "")), [None; 3]);
    }
}
