//! The hosts that skills can be installed for.

use std::{fmt, str::FromStr};

use skillwire_remote::{Error, ErrorKind};

/// A program that reads skills from disk.
///
/// All but Claude Code read `.agents/skills`, in a project and in the user's home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KnownHost {
    /// Claude Code, which reads `.claude/skills`.
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// Cursor.
    Cursor,
    /// GitHub Copilot.
    Copilot,
    /// opencode.
    Opencode,
}

impl KnownHost {
    /// Every host.
    pub const ALL: &[Self] =
        &[Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::Copilot, Self::Opencode];

    /// Its name in a manifest.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
            Self::Opencode => "opencode",
        }
    }
}

impl fmt::Display for KnownHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for KnownHost {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|host| host.name() == name).ok_or_else(|| {
            let names = Self::ALL.iter().map(|host| host.name()).collect::<Vec<_>>().join(", ");
            ErrorKind::Setup.because(format!("`{name}` is not a known host; use one of {names}"))
        })
    }
}
