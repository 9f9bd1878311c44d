//! Why a catalog could not be set up.

use std::{io, path::PathBuf, sync::Arc};

use skillwire_protocol::UriError;

use crate::diagnostic::Diagnostic;

/// A catalog could not be set up. The message includes the cause, which is also a field.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A root, or a folder that links may lead to, is missing or closed to us.
    #[error("cannot open {0}: {1}")]
    Open(PathBuf, io::Error),
    /// A repair could not be written.
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    /// A source failed at its first scan, and had nothing to serve.
    #[error("cannot fetch {name}: {cause}")]
    #[non_exhaustive]
    Fetch {
        /// The source's [name](crate::Source::name).
        name: String,
        /// What the source returned.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// A glob is malformed.
    #[error("{cause}")]
    #[non_exhaustive]
    Glob {
        /// The glob as it was given.
        glob: String,
        /// What is wrong with it.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A prefix cannot be part of a URI.
    #[error("the prefix {0}")]
    Prefix(UriError),
    /// The address of a repository is malformed, for this reason.
    #[error("a git source is malformed: {0}")]
    GitAddress(&'static str),
    /// Repairs were to be written into a git root.
    #[error("a git source cannot be fixed: clone it, and fix the clone")]
    NotFixable,
    /// A site was to be exported for the first time, and would have no skill.
    #[error("no skill was found, so nothing is written")]
    NothingToExport,
    /// A skill that was given in code cannot be served.
    #[error(transparent)]
    Draft(Box<Diagnostic>),
}
