//! Moves messages to and from a target, and knows nothing of skills.

#[cfg(feature = "http")]
pub(crate) mod http;
mod lines;

use std::{fmt, time::Duration};

pub(crate) use lines::{Lines, Stream};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub(crate) const MODERN_VERSION: &str = "2026-07-28";
pub(crate) const LEGACY_VERSION: &str = "2025-11-25";
pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/skills";
pub(crate) const LIST: &str = "skills/list";
pub(crate) const GET: &str = "skills/get";
pub(crate) const READ: &str = "resources/read";
pub(crate) const READ_DIRECTORY: &str = "resources/directory/read";
pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(crate) const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub(crate) const LIST_CHANGED: &str = "notifications/skills/list_changed";
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;

pub(crate) const MIB: usize = 1 << 20;

/// Room for the largest skill that hosts must take, in one file, however it is encoded.
const MESSAGE_BYTES: usize = 64 * MIB;

/// A digest as both dialects write it.
pub(crate) fn digest(bytes: &[u8]) -> String {
    let hex: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

/// Why no reply came.
#[derive(Clone)]
pub(crate) enum Break {
    Silent(Duration),
    Flood,
    Closed(String),
    /// The runner was not let in, which says nothing of the server's conformance.
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    Barred(String),
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silent(time) => write!(f, "no reply within the timeout of {time:.1?}"),
            Self::Flood => write!(f, "a message that had not ended at {} MiB", MESSAGE_BYTES / MIB),
            Self::Closed(how) | Self::Barred(how) => write!(f, "no reply: {how}"),
        }
    }
}

pub(crate) enum Transport {
    Lines(Lines),
    #[cfg(feature = "http")]
    Http(Box<http::Endpoint>),
}

impl Transport {
    pub(crate) async fn send(&mut self, message: &Value) -> Result<(), Break> {
        match self {
            Self::Lines(lines) => lines.send(message).await,
            #[cfg(feature = "http")]
            Self::Http(endpoint) => endpoint.send(message).await,
        }
    }

    /// The bytes of the next message, which need not be JSON.
    pub(crate) async fn receive(&mut self) -> Result<Vec<u8>, Break> {
        match self {
            Self::Lines(lines) => lines.receive().await,
            #[cfg(feature = "http")]
            Self::Http(endpoint) => endpoint.receive().await,
        }
    }

    /// The HTTP status of the response to the latest message.
    pub(crate) fn status(&self) -> Option<u16> {
        match self {
            Self::Lines(_) => None,
            #[cfg(feature = "http")]
            Self::Http(endpoint) => endpoint.status,
        }
    }

    /// Asks for the notifications of the legacy era, where they have a stream of their own.
    pub(crate) async fn listen(&mut self) {
        match self {
            Self::Lines(_) => {}
            #[cfg(feature = "http")]
            Self::Http(endpoint) => endpoint.listen().await,
        }
    }

    /// The messages that have come on streams of their own since the last call.
    pub(crate) fn overheard(&mut self) -> Vec<Vec<u8>> {
        match self {
            Self::Lines(_) => Vec::new(),
            #[cfg(feature = "http")]
            Self::Http(endpoint) => endpoint.overheard(),
        }
    }

    /// Gives the last words of a process, to go after a message.
    pub(crate) async fn close(self) -> String {
        match self {
            Self::Lines(lines) => lines.close().await,
            #[cfg(feature = "http")]
            Self::Http(endpoint) => {
                endpoint.close().await;
                String::new()
            }
        }
    }
}
