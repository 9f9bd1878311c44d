//! The sources that come with the catalog.

pub(crate) mod code;
pub(crate) mod folder;
pub(crate) mod git;
