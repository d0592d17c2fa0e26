//! A folder with one file for each object.

mod index;
mod names;
mod root;
mod update;

pub use names::{file_names, is_folder_name};
pub use root::{Folder, refuse_overlap};
pub use update::OutputFile;
