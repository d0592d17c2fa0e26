//! A folder with one file for each object.

mod contents;
mod index;
mod names;
mod origin;
mod root;
mod update;

pub use contents::OutputFile;
pub use index::INDEX;
pub use names::{file_names, is_folder_name};
pub use origin::Origin;
pub use root::{Folder, refuse_overlap};
