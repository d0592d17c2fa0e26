//! Label selectors, as kubectl's `-l` and a workload's `selector` write them.

use std::fmt;
use std::str::FromStr;

use super::selector::Labels;
use crate::yaml::Node;

/// Chooses the labels that meet all its requirements.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelSelector(Vec<(String, Test)>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Test {
    In(Vec<String>),
    /// Also holds where the label is absent.
    NotIn(Vec<String>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    /// Reads `matchExpressions`. An unknown operator requires nothing.
    pub fn of_expressions(expressions: &[Node]) -> Self {
        let requirement = |expression: &Node| {
            let values =
                || expression.items_at(&["values"]).iter().filter_map(Node::as_str).map(str::to_owned).collect();
            let test = match expression.str_at(&["operator"])? {
                "In" => Test::In(values()),
                "NotIn" => Test::NotIn(values()),
                "Exists" => Test::Exists,
                "DoesNotExist" => Test::Absent,
                _ => return None,
            };
            Some((expression.str_at(&["key"])?.to_owned(), test))
        };
        Self(expressions.iter().filter_map(requirement).collect())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    /// `owner` is an object or a template, with the labels in its `metadata`.
    pub fn chooses(&self, owner: &Node) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = owner.dig(&["metadata", "labels", key]).and_then(Node::written_text);
            let is_among =
                |values: &[String]| value.as_ref().is_some_and(|value| values.iter().any(|other| other == value));
            let number = || value.as_ref()?.parse::<i64>().ok();
            match test {
                Test::In(values) => is_among(values),
                Test::NotIn(values) => !is_among(values),
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::Above(limit) => number().is_some_and(|number| number > *limit),
                Test::Below(limit) => number().is_some_and(|number| number < *limit),
            }
        })
    }
}

impl From<&Labels> for LabelSelector {
    fn from(labels: &Labels) -> Self {
        Self(labels.0.iter().map(|(key, value)| (key.clone(), Test::In(vec![value.clone()]))).collect())
    }
}

impl FromStr for LabelSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut is_in_set = false;
        let terms = text.split(|letter| {
            is_in_set = (is_in_set || letter == '(') && letter != ')';
            letter == ',' && !is_in_set
        });
        let fault = |term: &str| {
            format!(
                "can't read `{}`; write KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY, !KEY, KEY>N or KEY<N",
                term.trim()
            )
        };
        terms.map(|term| parse_term(term.trim()).ok_or_else(|| fault(term))).collect::<Result<_, _>>().map(Self)
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_./".contains(letter)
}

fn word(text: &str) -> Option<String> {
    text.trim().chars().all(is_in_word).then(|| text.trim().to_owned())
}

fn parse_term(term: &str) -> Option<(String, Test)> {
    if let Some(key) = term.strip_prefix('!') {
        return Some((word(key).filter(|key| !key.is_empty())?, Test::Absent));
    }
    let (key, rest) = term.split_at(term.find(|letter| !is_in_word(letter)).unwrap_or(term.len()));
    let operators = ["==", "=", "!=", "notin", "in", ">", "<", ""];
    let (operator, operand) =
        operators.iter().find_map(|operator| Some((*operator, rest.trim().strip_prefix(operator)?.trim())))?;
    let set = || operand.strip_prefix('(')?.strip_suffix(')')?.split(',').map(word).collect::<Option<Vec<_>>>();
    let test = match operator {
        "==" | "=" => Test::In(vec![word(operand)?]),
        "!=" => Test::NotIn(vec![word(operand)?]),
        "in" => Test::In(set()?),
        "notin" => Test::NotIn(set()?),
        ">" => Test::Above(operand.parse().ok()?),
        "<" => Test::Below(operand.parse().ok()?),
        _ => operand.is_empty().then_some(Test::Exists)?,
    };
    (!key.is_empty()).then(|| (key.to_owned(), test))
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let term = |(key, test): &(String, Test)| match test {
            Test::In(values) if values.len() == 1 => format!("{key}={}", values[0]),
            Test::In(values) => format!("{key} in ({})", values.join(",")),
            Test::NotIn(values) => format!("{key} notin ({})", values.join(",")),
            Test::Exists => key.clone(),
            Test::Absent => format!("!{key}"),
            Test::Above(limit) => format!("{key}>{limit}"),
            Test::Below(limit) => format!("{key}<{limit}"),
        };
        formatter.write_str(&self.0.iter().map(term).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    /// A server gets the printed form.
    #[test]
    fn a_selector_prints_as_it_is_written() {
        let text = "a=b,c=,d in (e,f),g notin (h),i,!j,k>1,l<-2";
        assert_eq!(text.parse::<super::LabelSelector>().unwrap().to_string(), text);
    }
}
