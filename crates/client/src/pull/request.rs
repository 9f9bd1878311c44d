//! What the user asked for.

use std::path::PathBuf;

use crate::error::{Error, ErrorKind};

#[derive(Clone, Debug, Default)]
pub(super) struct Request {
    pub(super) into: PathBuf,
    /// Empty for all.
    pub(super) skills: Vec<String>,
    pub(super) is_locked: bool,
    pub(super) is_forced: bool,
}

/// The error for a request that could be carried out, but must not be.
pub(super) fn refusal(message: impl ToString) -> Error {
    ErrorKind::Declined.because(message)
}
