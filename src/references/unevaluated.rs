//! Variables in text that is not evaluated: paths, and references that are left for later.

use super::syntax::{Piece, Reference, Referent, pieces};
use crate::object::OPENING;
use crate::object::stored::split_store;
use crate::yaml::Value;

/// The names of the variables in `text`, at any depth. One whose name holds a reference gives an empty name.
pub fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(OPENING).skip(1).filter_map(|rest| {
        let end = rest.find([')', '|', '#']);
        let head = &rest[..end.unwrap_or(rest.len())];
        (!head.contains('/') && split_store(head.trim_start()).is_none())
            .then(|| if end.is_some() { head.trim() } else { "" })
    })
}

pub enum Unfilled<'t> {
    Unset(&'t str),
    /// It reads an object, or has a field or a filter.
    NotPlain,
}

/// Puts in the text of each variable. A path is needed before live state is read, so it can't refer to objects.
pub fn fill<'t, 'v>(text: &'t str, value_of: impl Fn(&str) -> Option<&'v Value>) -> Result<String, Unfilled<'t>> {
    let filled = |piece| match piece {
        Piece::Text(text) => Ok(text.to_owned()),
        Piece::Reference(Reference { referent: Referent::Variable(name), field: None, filters, .. })
            if filters.is_empty() =>
        {
            let value = value_of(name).filter(|value| !value.is_null() && !value.is_sensitive());
            let text = value.and_then(|value| value.written_text()).map(String::from);
            text.filter(|text| !text.is_empty() && !text.contains(OPENING)).ok_or(Unfilled::Unset(name))
        }
        _ => Err(Unfilled::NotPlain),
    };
    pieces(text).into_iter().map(filled).collect()
}
