//! Why a server could not be set up.

use std::{io, path::PathBuf, sync::Arc};

/// Any error of a [`Tool`](crate::Tool) or a [`Provider`](crate::Provider). `?` makes one, and so
/// does `"text".into()`.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A server could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A root cannot be opened, or a skill that was given in code cannot be served.
    #[error(transparent)]
    Catalog(#[from] skillwire_catalog::Error),
    /// An existing catalog was given together with skills or settings for a new one.
    #[error("the server has an existing catalog; give skills and settings to that one's builder")]
    TwoCatalogs,
    /// There are access rules, and an existing catalog might serve a hidden file through a link.
    #[error(
        "access rules need links confined to their skills; build the catalog with `confine_links(true)`"
    )]
    UnconfinedLinks,
    /// A tool's name is too long, or has a character that hosts refuse.
    #[error("the tool {0:?} cannot be offered: its name must be 1 to 64 letters, digits and `_-.`")]
    ToolName(String),
    /// The arguments of this tool are not a JSON object.
    #[error("the tool {0:?} cannot be offered: its arguments must be a struct, or `()`")]
    ToolArguments(String),
    /// Two tools have this name.
    #[error("the tool {0:?} cannot be offered: another tool has its name")]
    DuplicateTool(String),
    /// A provider's prefix is not spelt as a skill's name is.
    #[error("the prefix {0:?} is not a legal name: use lower-case letters, digits and hyphens")]
    Prefix(String),
    /// Two providers have this prefix.
    #[error("the prefix {0:?} is taken by another provider")]
    DuplicatePrefix(String),
    /// This method's name is taken.
    #[error("the method `{0}` is already registered")]
    DuplicateMethod(&'static str),
    /// This method is one of jsonrpsee's subscriptions.
    #[error("`{0}` is a subscription, which MCP cannot carry")]
    Subscription(&'static str),
    /// One of the [`Limits`](crate::Limits) is out of range.
    #[error("the limit `{name}` must be from {min} to {max}")]
    Limit {
        /// The name of its field.
        name: &'static str,
        /// The least that it may be.
        min: usize,
        /// The most that it may be.
        max: usize,
    },
    /// The access file cannot be used.
    #[error("the access file {}: {source}", path.display())]
    AccessFile {
        /// Where it is.
        path: PathBuf,
        /// What is wrong with it.
        source: AccessError,
    },
    /// The path of the HTTP endpoint is malformed.
    #[error("{0:?} cannot be the path: start it with `/`, and use letters, digits and `/-._~`")]
    Path(String),
    /// The path of the HTTP endpoint is that of a probe or of the metrics.
    #[error("the path {0} is taken")]
    PathTaken(String),
    /// The public URL is malformed.
    #[error("the public URL must be http(s)://HOST[:PORT][/PATH], with no user and no query")]
    PublicUrl,
    /// An allowed host is malformed.
    #[error("{0:?} is not a host: write it as NAME or NAME:PORT")]
    Host(String),
    /// An allowed origin is malformed.
    #[error("{0:?} is not an origin: write it as SCHEME://HOST[:PORT]")]
    Origin(String),
    /// Every web page would be able to act with its visitor's rights.
    #[error("credentials and private-network access cannot be allowed with the origin `*`")]
    WildcardOrigin,
}

/// What is wrong with an access file. None quotes a line, where someone may have put a token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AccessError {
    /// It cannot be read.
    #[error(transparent)]
    Read(#[from] io::Error),
    /// It is not text.
    #[error("it is not UTF-8")]
    Encoding,
    /// It is empty, as a program that failed to write it would leave it.
    #[error("it is empty; to let nobody in, write `version = 1`")]
    Empty,
    /// It is not TOML, or has a key or a value that the format lacks.
    #[error("line {line}: {message}")]
    Syntax {
        /// The line's number, from 1.
        line: usize,
        /// What the parser says.
        message: String,
    },
    /// It is in this other version of the format.
    #[error("this Skillwire reads format version 1, not {0}")]
    Version(i64),
    /// The hash of this caller's token is malformed.
    #[error(
        "caller {0:?}: `token-sha256` must be the 64 hexadecimal digits of the token's SHA-256"
    )]
    TokenHash(Arc<str>),
    /// These two callers have one token.
    #[error("caller {0:?}: {1:?} has the same token")]
    SharedToken(Arc<str>, Arc<str>),
    /// The `[oidc]` table or a group is wrong in this way.
    #[error("{0}")]
    Oidc(&'static str),
    /// A glob starts with `!`.
    #[error("{caller:?}: `!` does not negate the glob {glob:?}; put it under `deny`")]
    NegatedGlob {
        /// Whose glob it is.
        caller: Arc<str>,
        /// The glob.
        glob: String,
    },
    /// A glob is malformed.
    #[error("{caller:?}: {source}")]
    Glob {
        /// Whose glob it is.
        caller: Arc<str>,
        /// What the parser says.
        source: BoxError,
    },
}
