//! Finds the file and line that a part of a build's output came from.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::diagnostics::{Snippet, Subject};
use crate::object::{OPENING, Source, files};
use crate::system::paths::{self, real_path};

/// How a reference starts, and how one of Flux's placeholders does.
const OPENINGS: [&str; 2] = [OPENING, "${"];

pub struct Authors {
    /// What messages call the output.
    output: String,
    folder: PathBuf,
    /// The real paths of the files that the build may have read.
    pub files: Vec<PathBuf>,
    texts: OnceLock<Vec<Source>>,
}

/// A real path, written as the user has written `folder`: from the working folder, or whole.
pub fn shown_as(folder: &Path, real: &Path) -> PathBuf {
    if folder.is_absolute() { real.to_owned() } else { paths::relative(&real_path(Path::new(".")), real) }
}

impl Authors {
    pub fn new(output: &str, folder: &Path, mut files: Vec<PathBuf>) -> Self {
        let top = real_path(folder);
        files.retain(|file| file.extension().is_none_or(|extension| extension != "md"));
        files.sort_by_cached_key(|file| (!file.starts_with(&top), file.clone()));
        Self { output: output.to_owned(), folder: folder.to_owned(), files, texts: OnceLock::new() }
    }

    /// Points a message at the author's file. kustomize names the file, and a search for the reference gives the line.
    pub fn relocate(&self, subject: &mut Subject) {
        let Some(place) = subject.place.clone().filter(|place| place.file == self.output) else { return };
        let origin = subject.host_file.as_ref().map(|(path, _)| real_path(&self.folder.join(path)));
        let origin = origin.filter(|file| self.files.contains(file));
        let origin = origin.map(|file| shown_as(&self.folder, &file).display().to_string());
        if let Some(origin) = &origin {
            subject.host_file = Some((origin.clone(), None));
        }
        let highlighted = place.snippet.as_ref().and_then(|snippet| snippet.text.get(snippet.highlight.clone()));
        let Some(reference) = highlighted.filter(|text| OPENINGS.iter().any(|start| text.starts_with(start))) else {
            return;
        };
        let read = |file: &PathBuf| {
            files::read(&shown_as(&self.folder, file))
                .ok()
                .filter(|source| OPENINGS.iter().any(|start| source.text().contains(start)))
        };
        let texts = self.texts.get_or_init(|| self.files.iter().filter_map(read).collect());
        let likeliest = texts.iter().filter(|source| Some(&source.name) == origin.as_ref());
        let found = likeliest.chain(texts).find_map(|source| Some((source, source.text().find(reference)?)));
        if let Some((source, at)) = found {
            // Only the reference is shown: the rest of the line may be a generator's password.
            let lead = " ".repeat(source.text()[source.line_at(at).1.start..at].chars().take(Snippet::MARGIN).count());
            let snippet = Snippet::new(&[&lead, reference].concat(), lead.len()..lead.len() + reference.len());
            subject.place = Some(source.place(at..at + reference.len(), Some(snippet)));
            subject.host_file = None;
        }
    }
}
