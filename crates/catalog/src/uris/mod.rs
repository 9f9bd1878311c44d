//! Which skill has which URI.

pub(crate) mod assignment;
pub(crate) mod place;
pub(crate) mod tables;
