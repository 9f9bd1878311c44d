//! Makes results out of what a view gives, for the methods, the tools and the web page alike.

pub(crate) mod instructions;
pub(crate) mod listing;
pub(crate) mod local;
#[cfg(feature = "http")]
pub(crate) mod publish;
pub(crate) mod read;
