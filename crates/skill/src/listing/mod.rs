//! Skills side by side: their entries, their names, and the index that a model reads.

pub mod copies;
mod dialects;
pub mod index;
pub(crate) mod lookup;
mod selection;

pub use selection::Selection;
