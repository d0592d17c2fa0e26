//! Keeps users' text from hiding, and from passing for markup or for a command to a CI runner.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static INVISIBLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}--[ \t\n]]").ok());

/// `write` gives the spelling of an invisible character.
pub fn spelt_out(text: &str, write: fn(char) -> String) -> Cow<'_, str> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n'));
    match (!is_plain).then(|| INVISIBLE.as_ref()).flatten() {
        Some(invisible) => {
            invisible.replace_all(text, |found: &Captures| String::from_iter(found[0].chars().map(write)))
        }
        None => text.into(),
    }
}

/// A runner takes `::` at the start of a line for a command, and `##[` or `##vso[` anywhere.
pub fn lines(text: &str) -> String {
    let text = spelt_out(text, |letter| format!("⟨U+{:04X}⟩", u32::from(letter)));
    let line =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line.to_owned() };
    String::from_iter(text.split_inclusive('\n').map(line)).replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}

pub fn one_line(text: &str) -> String {
    lines(&text.replace(['\n', '\t'], " "))
}

/// In Markdown, this keeps a name from becoming a link, a mention or HTML.
pub fn code_span(text: &str) -> String {
    format!("`{}`", one_line(text).replace('`', " "))
}

/// The same inside HTML, where Markdown isn't read.
pub fn code_element(text: &str) -> String {
    format!("<code>{}</code>", one_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

pub fn fenced(diff: &str) -> String {
    // A value may hold a fence of its own.
    let fence = "`".repeat(diff.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}diff\n{diff}{fence}\n")
}
