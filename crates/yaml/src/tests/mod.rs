mod edits;
mod generate;
mod properties;
mod reading;

use super::{Document, Layout, parse};

fn parse_one(text: &str) -> Document<'_> {
    let mut documents =
        parse(text).into_iter().map(|document| document.unwrap_or_else(|e| panic!("{e} at {} in\n{text}", e.at)));
    documents.find(|document| !document.root.is_null()).unwrap_or_else(|| panic!("no document in\n{text}"))
}

fn written(document: &Document) -> String {
    let mut out = String::new();
    document.write(&mut out, &Layout::default);
    out
}
