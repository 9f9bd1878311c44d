//! Finds skills in folders, git repositories and any other [`Source`], repairs what clients would
//! refuse, and follows changes.
//!
//! A [`Catalog`] yields immutable [`Snapshot`]s. A snapshot holds each [`Skill`]'s frontmatter and
//! digests, and the [`Diagnostic`]s that reading them gave. Files stay on disk. The crate knows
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
//! The features `archives`, `search` and `watch` are on by default, and `publish` is off.

mod admit;
mod assignment;
mod builder;
mod catalog;
mod changes;
mod check;
mod code;
mod collector;
pub mod copies;
mod diagnostic;
mod dialects;
mod discovered;
mod document;
mod draft;
mod error;
#[cfg(feature = "search")]
pub mod evals;
mod file;
mod filters;
mod fix;
mod folders;
mod format;
mod gateway;
mod git;
mod ignores;
pub mod index;
mod inventory;
mod limits;
mod lookup;
mod markdown;
mod names;
pub mod offer;
mod outcome;
mod place;
pub mod progress;
#[cfg(feature = "publish")]
pub mod publish;
mod published;
mod reports;
mod root;
mod runner;
mod scan;
#[cfg(feature = "search")]
pub mod search;
mod secrets;
mod settings;
mod siblings;
mod skill;
mod snapshot;
mod source;
mod sources;
mod status;
mod tables;
mod waker;

pub use builder::Builder;
pub use catalog::Catalog;
pub use changes::{Changes, Reason};
pub use code::{Code, Severity};
pub use diagnostic::Diagnostic;
pub use document::{FrontmatterError, parse_frontmatter, rename_skill, verify_frontmatter};
pub use draft::Draft;
pub use error::Error;
pub use file::{File, ReadError};
pub use filters::composed;
pub use format::is_lfs_pointer;
pub use limits::Limits;
pub use lookup::LookupError;
pub use names::is_writable;
pub use outcome::{Fault, Gap, Presence};
pub use root::Root;
pub use scan::tracked::Tracked;
pub use skill::{PassedOver, Skill};
pub use snapshot::Snapshot;
pub use source::{BoxError, Source};
pub use status::SourceStatus;
pub use waker::Waker;

/// The guide's example has to compile. The file is a link into `docs/`, so that it is packaged.
#[cfg(doctest)]
#[doc = include_str!("../guide.md")]
struct Guide;
