//! The manual's pages, and their blocks of code.

use super::repository;

/// Paths from the repository's root.
pub fn pages() -> Vec<String> {
    let files = walkdir::WalkDir::new(repository().join("docs")).sort_by_file_name().into_iter().map(Result::unwrap);
    let names = files.map(|file| file.path().strip_prefix(repository()).unwrap().to_str().unwrap().to_owned());
    ["README.md".to_owned()].into_iter().chain(names.filter(|name| name.ends_with(".md"))).collect()
}

pub struct Block {
    pub language: String,
    pub text: String,
}

pub fn blocks(page: &str) -> Vec<Block> {
    let fenced = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, text)| Block { language: language.to_owned(), text: text.to_owned() }).collect()
}
