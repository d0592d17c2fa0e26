//! The `.env` format. Crates for it expand `$`, which would change passwords.

/// A name, its value and its line.
pub type Assignment = (String, String, usize);
/// A line, and what is wrong there.
pub type BadLine = (usize, &'static str);

pub fn parse(text: &str) -> Result<Vec<Assignment>, BadLine> {
    let (mut assignments, mut lines) = (Vec::new(), (1..).zip(text.lines()));
    while let Some((number, line)) = lines.next() {
        let rest = line.trim_start();
        if line.contains(['\r', '\0']) {
            return Err((number, "this line has a NUL, or a carriage return without a line feed"));
        } else if rest.is_empty() || rest.starts_with('#') {
            continue;
        }
        let exported = rest.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t']));
        let rest = exported.map_or(rest, str::trim_start);
        let name_end = rest.find(|letter: char| !letter.is_alphanumeric() && !"_.-".contains(letter));
        let (name, rest) = rest.split_at(name_end.unwrap_or(rest.len()));
        // `oc` also takes `NAME: VALUE`. With indentation, that is nested YAML.
        let separators: &[char] = if line.starts_with([' ', '\t']) { &['='] } else { &['=', ':'] };
        let (false, Some(written)) = (name.is_empty(), rest.trim_start().strip_prefix(separators)) else {
            return Err((
                number,
                "expected NAME=VALUE; a title needs a `#`, and a file of YAML has to end in .yaml or .yml",
            ));
        };
        let value = match written.trim_start().split_at_checked(1) {
            Some((quote @ ("\"" | "'"), rest)) => {
                quoted(quote, rest, lines.by_ref().map(|(_, line)| line)).map_err(|cause| (number, cause))?
            }
            _ if written.trim() == "<sensitive>" => {
                return Err((number, "Terraform has hidden this value; use `output -json`"));
            }
            _ if holds_another_assignment(without_comment(written), exported.is_some()) => {
                return Err((
                    number,
                    "a shell would set several variables here; give each a line, or put the value in quotes",
                ));
            }
            _ => without_comment(written).trim().to_owned(),
        };
        assignments.push((name.to_owned(), value, number));
    }
    Ok(assignments)
}

/// Without `export`, the line may be for Docker, to which `OPTIONS=-x a=b` is one value.
fn holds_another_assignment(value: &str, is_exported: bool) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let mut later_words = value.split_whitespace().skip(usize::from(!value.starts_with([' ', '\t']) || !is_exported));
    later_words.any(|word| {
        (is_exported && word.split_once('=').is_some_and(|(name, _)| is_name(name)))
            || (word == "export" && value.contains(';'))
    })
}

/// `#` starts a comment only after white space, so that `a#b` stays whole.
fn without_comment(text: &str) -> &str {
    let start = text.match_indices('#').map(|(at, _)| at).find(|&at| text[..at].ends_with([' ', '\t']));
    &text[..start.unwrap_or(text.len())]
}

/// `first` follows the opening quote. The value may go on over `more` lines.
fn quoted<'t>(quote: &str, first: &'t str, more: impl Iterator<Item = &'t str>) -> Result<String, &'static str> {
    let mut value = String::new();
    for line in std::iter::once(first).chain(more) {
        let mut letters = line.chars();
        while let Some(letter) = letters.next() {
            if quote.starts_with(letter) {
                let rest = letters.as_str().trim_start();
                let is_last = rest.is_empty() || rest.starts_with('#');
                return if is_last { Ok(value) } else { Err("text follows the closing quote") };
            }
            let escapes = [('n', '\n'), ('r', '\r'), ('t', '\t'), ('"', '"'), ('\\', '\\'), ('$', '$')];
            let escape =
                escapes.iter().find(|(name, _)| quote == "\"" && letter == '\\' && letters.as_str().starts_with(*name));
            value.push(escape.and_then(|(_, meaning)| letters.next().and(Some(*meaning))).unwrap_or(letter));
        }
        value.push('\n');
    }
    Err("this quote is never closed")
}
