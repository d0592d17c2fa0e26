//! Flux's `${NAME}` and its operators, which look like a shell's and aren't quite.

use std::ops::Range;

use globset::GlobBuilder;

/// How deep placeholders may stand in one another.
const MOST_NESTING: usize = 32;

pub enum Piece {
    Text(String),
    Placeholder(Placeholder),
}

pub struct Placeholder {
    pub span: Range<usize>,
    pub name: String,
    pub operator: Operator,
    pub arguments: Vec<Piece>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    None,
    Length,
    /// For a value that is unset or empty. Unlike a shell, Flux reads `:+` and `:?` as this too.
    Default,
    Case {
        is_upper: bool,
        is_whole: bool,
    },
    Slice,
    Trim {
        is_suffix: bool,
        is_longest: bool,
    },
    ReplaceFirst,
    ReplaceAll,
    ReplacePrefix,
    ReplaceSuffix,
}

/// An operator comes before any that it starts with.
const OPERATORS: [(&str, Operator); 20] = [
    (":=", Operator::Default),
    (":-", Operator::Default),
    (":+", Operator::Default),
    (":?", Operator::Default),
    ("=", Operator::Default),
    (":", Operator::Slice),
    ("^^", Operator::Case { is_upper: true, is_whole: true }),
    (",,", Operator::Case { is_upper: false, is_whole: true }),
    ("^,", Operator::None),
    (",^", Operator::None),
    ("^", Operator::Case { is_upper: true, is_whole: false }),
    (",", Operator::Case { is_upper: false, is_whole: false }),
    ("##", Operator::Trim { is_suffix: false, is_longest: true }),
    ("#", Operator::Trim { is_suffix: false, is_longest: false }),
    ("%%", Operator::Trim { is_suffix: true, is_longest: true }),
    ("%", Operator::Trim { is_suffix: true, is_longest: false }),
    ("//", Operator::ReplaceAll),
    ("/#", Operator::ReplacePrefix),
    ("/%", Operator::ReplaceSuffix),
    ("/", Operator::ReplaceFirst),
];

/// Whether substitution could change this text.
pub fn may_change(text: &str) -> bool {
    text.contains("${") || text.contains("$$")
}

/// Text that substitution turns back into `text`, whatever follows it.
pub fn escape(text: &str) -> String {
    let is_special =
        |at: usize| text[..at].ends_with('$') || !text[at + 1..].starts_with(|next| next != '$' && next != '{');
    let letters = text
        .char_indices()
        .flat_map(|(at, letter)| std::iter::repeat_n(letter, 1 + usize::from(letter == '$' && is_special(at))));
    letters.collect()
}

/// The start of the placeholder at `at`, up to the end of its name. Messages quote no more, as a default may be a password.
pub fn opening(text: &str, at: usize) -> &str {
    let inner = text[at..].strip_prefix("${").unwrap_or_default();
    let length = name_length(inner);
    &text[at..(at + 2 + length + usize::from(inner[length..].starts_with('}'))).min(text.len())]
}

fn name_length(text: &str) -> usize {
    text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len())
}

/// The error is the offset of the placeholder that Flux can't read.
pub fn parse(text: &str) -> Result<Vec<Piece>, usize> {
    let mut parser = Parser { text, at: 0 };
    let mut pieces = Vec::new();
    while parser.at < text.len() {
        let start = parser.at;
        pieces.push(parser.piece(&[], &["$$"], 0).ok_or(start)?);
    }
    Ok(pieces)
}

struct Parser<'t> {
    text: &'t str,
    at: usize,
}

impl Parser<'_> {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn take(&mut self, expected: &str) -> bool {
        let is_there = self.rest().starts_with(expected);
        self.at += if is_there { expected.len() } else { 0 };
        is_there
    }

    /// A placeholder, or the text up to the next one or to one of the `ends`. An escape stands for its second character.
    fn piece(&mut self, ends: &[char], escapes: &[&str], depth: usize) -> Option<Piece> {
        if self.rest().starts_with("${") {
            return self.placeholder(depth).map(Piece::Placeholder);
        }
        let mut text = String::new();
        while !self.rest().starts_with("${") {
            let is_escape = escapes.iter().any(|escape| self.rest().starts_with(escape));
            let next = self.rest().chars().nth(is_escape.into());
            let Some(letter) = next.filter(|letter| is_escape || !ends.contains(letter)) else { break };
            text.push(letter);
            self.at += usize::from(is_escape) + letter.len_utf8();
        }
        (!text.is_empty()).then_some(Piece::Text(text))
    }

    fn placeholder(&mut self, depth: usize) -> Option<Placeholder> {
        let start = self.at;
        self.take("${");
        let is_length = self.take("#");
        let name = self.rest()[..name_length(self.rest())].to_owned();
        self.at += name.len();
        if name.is_empty() || depth > MOST_NESTING {
            return None;
        }
        let operator = match is_length {
            true => Operator::Length,
            false => OPERATORS.iter().find(|(sign, _)| self.take(sign)).map_or(Operator::None, |(_, found)| *found),
        };
        let arguments = self.arguments(operator, depth + 1)?;
        self.take("}").then_some(Placeholder { span: start..self.at, name, operator, arguments })
    }

    fn arguments(&mut self, operator: Operator, depth: usize) -> Option<Vec<Piece>> {
        const ESCAPES: [&str; 3] = ["$$", "\\/", "\\\\"];
        let mut arguments = Vec::new();
        match operator {
            Operator::None | Operator::Length | Operator::Case { .. } => {}
            Operator::Default => {
                while !self.rest().starts_with('}') {
                    arguments.push(self.piece(&['}'], &[], depth)?);
                }
            }
            Operator::Trim { .. } => arguments.push(self.piece(&['}'], &[], depth)?),
            Operator::Slice => {
                arguments.push(self.piece(&[':', '}'], &[], depth)?);
                if self.take_all(":") {
                    arguments.push(self.piece(&['}'], &[], depth)?);
                }
            }
            Operator::ReplaceFirst | Operator::ReplaceAll | Operator::ReplacePrefix | Operator::ReplaceSuffix => {
                arguments.push(self.piece(&['/'], &ESCAPES, depth)?);
                self.take_all("/").then_some(())?;
                if !self.rest().starts_with('}') {
                    arguments.push(self.piece(&['}'], &ESCAPES, depth)?);
                }
            }
        }
        Some(arguments)
    }

    fn take_all(&mut self, sign: &str) -> bool {
        std::iter::from_fn(|| self.take(sign).then_some(())).count() > 0
    }
}

impl Piece {
    /// `value_of` gives the value of a placeholder's variable, or empty text.
    pub fn evaluate(&self, value_of: &mut dyn FnMut(&Placeholder) -> String) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Placeholder(placeholder) => {
                let arguments = Vec::from_iter(placeholder.arguments.iter().map(|piece| piece.evaluate(value_of)));
                placeholder.operator.apply(value_of(placeholder), &arguments)
            }
        }
    }
}

impl Operator {
    fn apply(self, value: String, arguments: &[String]) -> String {
        let second = arguments.get(1).map_or("", String::as_str);
        let changed = match (self, arguments) {
            (Self::Length, _) => Some(value.len().to_string()),
            (Self::Default, _) => value.is_empty().then(|| arguments.concat()),
            (Self::Case { is_upper, is_whole }, _) => {
                let (head, tail) = value.split_at(if is_whole { value.len() } else { value.ceil_char_boundary(1) });
                Some(if is_upper { head.to_uppercase() } else { head.to_lowercase() } + tail)
            }
            (Self::Slice, [start, length @ ..]) => slice(&value, start, length.first()),
            (Self::Trim { is_suffix: false, is_longest }, [pattern]) => trim_start(&value, pattern, is_longest),
            (Self::Trim { is_suffix: true, is_longest }, [pattern]) => {
                let reversed = |text: &str| String::from_iter(text.chars().rev());
                trim_start(&reversed(&value), &reversed(pattern), is_longest).map(|rest| reversed(&rest))
            }
            (Self::ReplaceFirst, [from, ..]) => Some(value.replacen(from, second, 1)),
            (Self::ReplaceAll, [from, ..]) => Some(value.replace(from, second)),
            (Self::ReplacePrefix, [from, to]) => value.strip_prefix(from).map(|rest| [to, rest].concat()),
            (Self::ReplaceSuffix, [from, to]) => value.strip_suffix(from).map(|rest| [rest, to].concat()),
            _ => None,
        };
        changed.unwrap_or(value)
    }
}

/// Flux counts bytes, and a negative start from the end.
fn slice(value: &str, start: &str, length: Option<&String>) -> Option<String> {
    let start: isize = start.parse().ok()?;
    let start = usize::try_from(start).unwrap_or(value.len().saturating_sub(start.unsigned_abs()));
    let length = length.map_or(Some(usize::MAX), |length| length.parse().ok())?;
    Some(String::from_utf8_lossy(&Vec::from_iter(value.bytes().skip(start).take(length))).into_owned())
}

fn trim_start(value: &str, pattern: &str, is_longest: bool) -> Option<String> {
    let glob = GlobBuilder::new(&pattern.replace("**", "*")).backslash_escape(true).build().ok()?.compile_matcher();
    let mut ends = (1..=value.len()).filter(|end| value.get(..*end).is_some_and(|start| glob.is_match(start)));
    let end = if is_longest { ends.next_back() } else { ends.next() }?;
    Some(value[end..].to_owned())
}
