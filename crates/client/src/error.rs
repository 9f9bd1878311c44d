//! What can go wrong.

use skillwire_protocol::text::{one_line, shorten};

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A source, a setting or a file of ours is malformed, or the disk refused.
    Setup,
    /// The server cannot be reached, has gone, is too slow, or has passed a limit.
    Unavailable,
    /// The server answered with an error, or with something that is not the protocol.
    Protocol,
    /// The server advertises no skills in any dialect that was asked for.
    NoSkills,
    /// No skill or file has that name.
    Unknown,
    /// Several skills have that name.
    Ambiguous,
    /// The skill's version does not meet the requirement.
    Version,
    /// What came is not what the entry describes, or the file is not in the manifest.
    Verification,
    /// The skill has changed since it was loaded. Load it again.
    Changed,
    /// The user, or the host's policy, said no.
    Declined,
}

/// An error whose message names the cause, on one line that is safe for a terminal.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The JSON-RPC code, if the server answered with one.
    pub(crate) code: Option<i32>,
    /// The HTTP status, if the request was refused with one.
    pub(crate) status: Option<u16>,
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl ToString) -> Error {
        let message = one_line(&shorten(&message.to_string(), 1500));
        Error { kind: self, message, code: None, status: None }
    }
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The same error, said of `subject`, unless it already is.
    pub(crate) fn of(self, subject: impl std::fmt::Display) -> Self {
        let subject = subject.to_string();
        if self.message.strip_prefix(&subject).is_some_and(|rest| rest.starts_with(": ")) {
            return self;
        }
        Self { message: self.kind.because(format_args!("{subject}: {self}")).message, ..self }
    }
}
