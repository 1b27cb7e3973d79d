//! From an answer that has ended on the page to its stored text and files.

pub mod collect;
pub mod documents;
pub mod files;
pub mod output_folder;
pub mod panels;
pub mod reading;
pub mod research;
pub mod witness;
