//! What can go wrong.

use std::{fmt, sync::Arc};

use skillwire_protocol::{
    jsonrpc::ErrorObject,
    text::{one_line, shorten},
};
use skillwire_skill::{Fault, Gap};

/// Any error, such as one that a hook of the host's returns.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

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
    /// The source is up, but did not give this skill this time. An installed copy stays as it is.
    Unreadable,
    /// The user, or the host's policy, said no.
    Declined,
}

/// An error whose message names the cause, on one line that is safe for a terminal.
///
/// Its [`source`](std::error::Error::source) is the underlying error, if there is one: an
/// [`io::Error`](std::io::Error), say, or the server's [`ErrorObject`], whose text is not made safe.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    http_status: Option<u16>,
    /// The folder of the skill that a dropped entry stands for, if that can be told.
    place: Option<Box<str>>,
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.message) == (other.kind, &other.message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

impl ErrorKind {
    /// An error of this kind with this message.
    pub fn because(self, message: impl ToString) -> Error {
        let message = one_line(&shorten(&message.to_string(), 1500));
        Error { kind: self, message, cause: None, http_status: None, place: None }
    }

    /// An error of this kind that has the message of `cause`, and keeps it as its source.
    pub fn caused_by(self, cause: impl Into<BoxError>) -> Error {
        let cause = cause.into();
        self.because(&cause).with_cause(cause)
    }
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The [JSON-RPC code](skillwire_protocol::jsonrpc::code), if the server answered with an error.
    pub fn code(&self) -> Option<i32> {
        Some(self.cause.as_deref()?.downcast_ref::<ErrorObject>()?.code)
    }

    /// The HTTP status, if the server answered with one that is no success.
    pub fn http_status(&self) -> Option<u16> {
        self.http_status
    }

    /// Whether a newer entry could cure it.
    pub fn may_be_stale(&self) -> bool {
        matches!(self.kind, ErrorKind::Verification | ErrorKind::Unknown)
    }

    /// What it means for a source as a whole, if that has failed with it.
    pub(crate) fn fault(&self) -> Fault {
        if matches!(self.http_status, Some(401 | 403)) { Fault::Refused } else { Fault::Down }
    }

    /// The error for a skill whose source has answered, but not with the skill.
    pub fn into_unreadable(self) -> Self {
        let has_answered = self.kind == ErrorKind::Protocol
            || self.kind == ErrorKind::Unavailable && self.http_status.is_some();
        let is_about_skill = has_answered && self.fault() != Fault::Refused;
        if is_about_skill { self.with_kind(ErrorKind::Unreadable) } else { self }
    }

    /// Says which skill a dropped entry stands for.
    pub(crate) fn at(self, place: Option<String>) -> Self {
        Self { place: place.map(Into::into), ..self }
    }

    /// The gap that a dropped entry leaves in its listing.
    pub fn to_gap(&self) -> Gap {
        Gap::new(self.place.as_deref(), self)
    }

    pub(crate) fn from_server(error: ErrorObject) -> Self {
        ErrorKind::Protocol.because(format!("{error} (error {})", error.code)).with_cause(error)
    }

    pub(crate) fn with_cause(self, cause: impl Into<BoxError>) -> Self {
        Self { cause: Some(cause.into().into()), ..self }
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    #[cfg(feature = "http")]
    pub(crate) fn with_status(self, status: reqwest::StatusCode) -> Self {
        Self { http_status: (!status.is_success()).then_some(status.as_u16()), ..self }
    }

    /// This error, and then that of another attempt. The second has the last word on whether we
    /// were refused, unless it found nothing at all.
    #[cfg(feature = "http")]
    pub(crate) fn followed_by(self, other: Self) -> Self {
        let message = self.kind.because(format_args!("{self}; {other}")).message;
        let found_nothing = matches!(other.kind, ErrorKind::Unknown | ErrorKind::Protocol);
        let http_status = if found_nothing { self.http_status } else { other.http_status };
        Self { message, http_status, ..self }
    }

    /// Puts `subject: ` before the message, unless it is there already.
    pub fn of(self, subject: impl std::fmt::Display) -> Self {
        let subject = subject.to_string();
        if self.message.strip_prefix(&subject).is_some_and(|rest| rest.starts_with(": ")) {
            return self;
        }
        Self { message: self.kind.because(format_args!("{subject}: {self}")).message, ..self }
    }
}
