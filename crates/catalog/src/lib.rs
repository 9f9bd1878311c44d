//! Finds skills in folders, repairs what clients would refuse, and follows changes.
//!
//! A [`Catalog`] yields immutable [`Snapshot`]s. A snapshot holds each [`Skill`]'s frontmatter and
//! digests, never its files, and the [`Diagnostic`]s that reading them gave. The crate knows
//! nothing of JSON-RPC, and works with any async runtime or none.
//!
//! ```
//! use skillwire_catalog::Catalog;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("Green Tea.md"), "# Tea\n\nSteep for two minutes.\n")?;
//!
//! let snapshot = Catalog::builder().root(folder.path()).scan()?;
//! let skill = snapshot.find("green-tea")?;
//! assert_eq!(skill.description(), "Steep for two minutes.");
//! assert_eq!(skill.uri().as_str(), "skill://green-tea/SKILL.md");
//! assert!(skill.instructions()?.starts_with("# Tea"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The features `archives`, `search` and `watch` are on by default.

mod builder;
mod catalog;
mod check;
pub mod copies;
mod diagnostic;
mod dialects;
mod document;
mod draft;
mod embed;
mod file;
mod filters;
mod fix;
mod format;
mod git;
pub mod index;
mod limits;
mod markdown;
#[cfg(feature = "watch")]
mod network;
mod place;
mod root;
mod scan;
#[cfg(feature = "search")]
pub mod search;
mod secrets;
mod skill;
mod snapshot;
#[cfg(feature = "watch")]
mod watch;

pub use builder::{Builder, Error};
pub use catalog::Catalog;
pub use diagnostic::{Diagnostic, Severity};
pub use document::{
    FrontmatterError, WRITTEN_NAME, parse_frontmatter, rename_skill, verify_frontmatter,
};
pub use draft::Draft;
pub use file::{File, ReadError};
pub use limits::Limits;
pub use root::Root;
pub use scan::names::is_writable;
pub use skill::{Skill, is_model_invocable};
pub use snapshot::{LookupError, Snapshot};

/// What [`embed!`] expands to.
#[doc(hidden)]
pub use embed::embed_support;
