//! Wire types for skills over the Model Context Protocol (MCP). No I/O and no runtime.
//!
//! Two *dialects* share the method names `skills/list` and `skills/get`: the [`proposal`], which
//! names a skill and returns its text, and the [`extension`], which describes a skill's files by
//! [`SkillUri`] and [`Digest`]. [`method`] has a type for each method, with its parameters and
//! its result, and [`jsonrpc`] the envelope around them.
//!
//! In every type here, an optional field that is `null` reads as absent, an absent one is not
//! written, and unknown fields are ignored.
//!
//! ```
//! use skillwire_protocol::{Digest, SkillUri, extension::File};
//!
//! let skill: SkillUri = "skill://billing/refunds/SKILL.md".parse()?;
//! let uri = skill.parent().unwrap().join("notes/late fees.md")?;
//! assert_eq!(uri.as_str(), "skill://billing/refunds/notes/late%20fees.md");
//!
//! let file = File::new(uri, Digest::of(b"Waive once."), 11);
//! assert!(file.matches(b"Waive once."));
//! assert!(!file.matches(b"Waive always."));
//! # Ok::<(), skillwire_protocol::UriError>(())
//! ```

pub mod address;
pub mod auth;
mod digest;
pub mod extension;
pub mod jsonrpc;
pub mod lifecycle;
pub mod mcp;
pub mod merged;
pub mod method;
pub mod prompt;
pub mod proposal;
mod provenance;
pub mod resource;
pub mod schema;
pub mod subscription;
pub mod text;
pub mod tool;
mod uri;
pub mod well_known;

pub use digest::{Digest, DigestError};
pub use provenance::{Provenance, UNREADABLE_KEY};
pub use uri::{SkillUri, UriError};

/// The method that lists skills, in both dialects.
pub const LIST: &str = "skills/list";

/// The method that gets one skill, in both dialects.
pub const GET: &str = "skills/get";

/// The file that holds a skill's frontmatter and instructions.
pub const SKILL_FILE: &str = "SKILL.md";

/// A JSON object, such as a skill's frontmatter.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// One of the two meanings of `skills/list` and `skills/get`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// See [`proposal`].
    Proposal,
    /// See [`extension`].
    Extension,
}

impl std::fmt::Display for Dialect {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Proposal => "proposal",
            Self::Extension => "extension",
        })
    }
}
