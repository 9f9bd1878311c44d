//! What is known of the client: its era, and the dialects that it declared.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use skillwire_protocol::{
    Dialect,
    mcp::{Era, LEGACY_VERSIONS, MODERN_VERSION, code, meta},
    text::shorten,
};

use crate::rpc::{self, Error, Request};

/// The client of one request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Peer {
    pub(crate) era: Era,
    /// The extension, if it declared both.
    pub(crate) declared: Option<Dialect>,
}

/// What `initialize` settles in the legacy era. A client that skipped it has declared nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Session {
    pub(crate) declared: Option<Dialect>,
    /// `None` where the transport keeps no state.
    pub(crate) subscriptions: Option<Subscriptions>,
}

/// The URIs of `resources/subscribe`.
pub(crate) type Subscriptions = Arc<Mutex<HashSet<String>>>;

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Capabilities {
    skills: Option<IgnoredAny>,
    extensions: Option<Extensions>,
}

#[derive(Debug, Deserialize)]
struct Extensions {
    #[serde(rename = "io.modelcontextprotocol/skills")]
    skills: Option<IgnoredAny>,
}

impl Capabilities {
    pub(crate) fn declared(&self) -> Option<Dialect> {
        let extension = self.extensions.as_ref().and_then(|extensions| extensions.skills);
        extension.map(|_| Dialect::Extension).or(self.skills.map(|_| Dialect::Proposal))
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Initialize {
    protocol_version: String,
    #[serde(default)]
    pub(crate) capabilities: Capabilities,
}

impl Initialize {
    /// The parameters of `request`, if it opens a session.
    pub(crate) fn of(request: &Request) -> Option<Self> {
        let opens = request.method == "initialize" && request.meta.version.is_none();
        opens.then(|| rpc::parse(request.params.as_deref()).ok())?
    }

    /// The version asked for if it is a legacy one that we speak, and else the newest such.
    pub(crate) fn version(&self) -> &'static str {
        LEGACY_VERSIONS
            .iter()
            .find(|known| **known == self.protocol_version)
            .unwrap_or(&LEGACY_VERSIONS[0])
    }
}

pub(crate) fn supported_versions() -> Vec<&'static str> {
    [&[MODERN_VERSION], LEGACY_VERSIONS].concat()
}

pub(crate) fn unsupported(version: &str) -> Error {
    let data = json!({"supported": supported_versions(), "requested": shorten(version, 100)});
    Error::new(code::UNSUPPORTED_VERSION, "unsupported protocol version").with(data)
}

pub(crate) fn missing(key: &str) -> Error {
    Error::params(format!("`_meta` lacks `{key}`"))
}

impl Peer {
    /// A request is modern if its `_meta` names a version. Legacy ones have `_meta` too.
    pub(crate) fn of(request: &Request, session: &Session) -> Result<Self, Error> {
        let declared = request.meta.capabilities.as_ref().map(Capabilities::declared);
        match (request.meta.version.as_deref(), declared) {
            (Some(MODERN_VERSION), Some(declared)) => Ok(Self { era: Era::Modern, declared }),
            (Some(MODERN_VERSION), None) => Err(missing(meta::CLIENT_CAPABILITIES)),
            (Some(other), _) if !LEGACY_VERSIONS.contains(&other) => Err(unsupported(other)),
            (None, declared) if declared.is_some() || request.method == "server/discover" => {
                Err(missing(meta::PROTOCOL_VERSION))
            }
            (_, declared) => {
                Ok(Self { era: Era::Legacy, declared: declared.unwrap_or(session.declared) })
            }
        }
    }
}
