//! Ranks skills for a request in plain words: BM25F over name, description and body.

pub mod index;
pub(crate) mod segment;
pub mod words;

pub use self::{index::SearchIndex, words::missing_words};
