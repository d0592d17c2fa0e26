//! A folder with one file for each object.

mod contents;
mod folder;
mod index;
mod names;
mod update;

pub use contents::{Secrets, files_of};
pub use folder::{Folder, refuse_overlap};
pub use names::is_folder_name;
pub use update::Update;
