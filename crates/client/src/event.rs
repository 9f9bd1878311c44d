//! What the registry tells its host.

use std::sync::Arc;

use skillwire_remote::{Entry, Error};

pub(crate) type Observer = Arc<dyn Fn(&Event<'_>) + Send + Sync>;

/// Something that happened. Each also goes to `tracing`.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A source was listed.
    #[non_exhaustive]
    Listed {
        /// Its label.
        origin: &'a str,
        /// How many skills it has.
        count: usize,
    },
    /// One entry of a listing is malformed, and was dropped. The others stand.
    #[non_exhaustive]
    Dropped {
        /// The source's label.
        origin: &'a str,
        /// What is wrong with it.
        error: &'a Error,
    },
    /// A source cannot be used, and its skills are gone until it can.
    #[non_exhaustive]
    Unavailable {
        /// Its label.
        origin: &'a str,
        /// Why not.
        error: &'a Error,
    },
    /// A skill is no longer what it was, or is gone. Any approval of it is revoked.
    Changed(&'a Entry),
    /// A skill was loaded.
    Loaded(&'a Entry),
    /// Content of a skill was served from the cache.
    Cached(&'a Entry),
    /// A skill or one of its files was not handed over.
    Refused(&'a Entry, &'a Error),
}

/// What has happened to one skill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Times that it was loaded.
    pub loaded: u64,
    /// Times that its content came from the cache.
    pub cached: u64,
    /// Times that it was refused.
    pub refused: u64,
    /// Times that it changed.
    pub changed: u64,
}
