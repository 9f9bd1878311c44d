//! What the user asked for.

use std::path::PathBuf;

use crate::error::{Error, ErrorKind};

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) into: PathBuf,
    /// Empty for all.
    pub(crate) skills: Vec<String>,
    pub(crate) is_locked: bool,
    pub(crate) is_forced: bool,
    /// Whether a source that lists no skills is believed.
    pub(crate) allows_empty: bool,
    /// Whether `into` is a project's folder of skills, and not one that the user has named.
    pub(crate) is_project: bool,
}

impl Request {
    /// For messages: what was done to a skill of ours, and how to get past a folder that is not.
    pub(crate) fn wording(&self) -> (&'static str, &'static str) {
        if self.is_project {
            ("installed", "move it elsewhere")
        } else {
            ("pulled", "move it, or pull into another folder")
        }
    }
}

/// The error for a request that could be carried out, but must not be.
pub(crate) fn refusal(message: impl ToString) -> Error {
    ErrorKind::Declined.because(message)
}
