//! The parts of the base protocol that skills rest on.

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The revision of the modern era that we speak.
pub const MODERN_VERSION: &str = "2026-07-28";

/// The revisions of the legacy era that we speak, newest first.
pub const LEGACY_VERSIONS: &[&str] = &["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// How a conversation opens, and where a client's capabilities travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Era {
    /// 2024-11-05 to 2025-11-25: `initialize` settles the version and capabilities once.
    Legacy,
    /// 2026-07-28: stateless, with the version and capabilities in each request's `_meta`.
    Modern,
}

impl std::fmt::Display for Era {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Legacy => "legacy",
            Self::Modern => "modern",
        })
    }
}

/// Keys of `_meta` in the modern era.
pub mod meta {
    /// On a request: the revision that it is written in.
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    /// On a request: what the client can do.
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    /// On a request: the client's name and version.
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    /// On a result: the server's name and version.
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    /// On a notification: the id of the `subscriptions/listen` request that asked for it.
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
}

/// JSON-RPC error codes.
pub mod code {
    /// The message is not JSON.
    pub const PARSE_ERROR: i32 = -32700;
    /// The message is JSON, but not a request.
    pub const INVALID_REQUEST: i32 = -32600;
    /// There is no such method.
    pub const METHOD_NOT_FOUND: i32 = -32601;
    /// The parameters are wrong, or name a skill or a file that is not served.
    pub const INVALID_PARAMS: i32 = -32602;
    /// The server failed.
    pub const INTERNAL_ERROR: i32 = -32603;
    /// An HTTP header is missing or disagrees with the body.
    pub const HEADER_MISMATCH: i32 = -32020;
    /// The server does not speak the revision that was asked for.
    pub const UNSUPPORTED_VERSION: i32 = -32022;
}

/// The HTTP headers of the Streamable HTTP transport.
pub mod header {
    use super::{BASE64_STANDARD, Engine};

    /// The revision in use.
    pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";
    /// In the legacy era: what `initialize` gave the client to send back.
    pub const SESSION_ID: &str = "mcp-session-id";
    /// In the modern era: a copy of the request's method.
    pub const METHOD: &str = "mcp-method";
    /// In the modern era: a copy of the parameter that [`named_parameter`] gives.
    pub const NAME: &str = "mcp-name";

    /// The parameter of `method` that the [`NAME`] header mirrors, if any.
    pub fn named_parameter(method: &str) -> Option<&'static str> {
        match method {
            "tools/call" | "prompts/get" => Some("name"),
            "resources/read" => Some("uri"),
            _ => None,
        }
    }

    /// `value` as a header can carry it: unchanged if it is plain ASCII, else wrapped in Base64.
    pub fn encode(value: &str) -> String {
        if value.bytes().all(|byte| byte.is_ascii_graphic()) && wrapped(value).is_none() {
            return value.to_owned();
        }
        format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
    }

    /// Undoes [`encode`]. `None` if the wrapping is malformed.
    pub fn decode(header: &str) -> Option<std::borrow::Cow<'_, str>> {
        let Some(encoded) = wrapped(header) else { return Some(header.into()) };
        Some(String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?.into())
    }

    fn wrapped(value: &str) -> Option<&str> {
        value.strip_prefix("=?base64?")?.strip_suffix("?=")
    }
}

/// The parameters of `skills/list`, in both dialects, and of the other listings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PageParams {
    /// The `nextCursor` of the page before. Absent for the first page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

/// What the modern era adds to a result that may be cached. Absent in the legacy era.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Caching {
    /// For how many milliseconds the result may be taken as fresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl_ms: Option<u64>,
    /// Who may be given a cached copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_scope: Option<CacheScope>,
}

/// Who may be given a cached result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CacheScope {
    /// Anyone.
    Public,
    /// Only the caller that asked.
    Private,
}

/// The content of one file in a `resources/read` result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contents {
    uri: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mime_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blob: Option<String>,
}

impl Contents {
    /// Carries `bytes` as text if they are text, and else as Base64.
    ///
    /// Control characters take six bytes each in JSON, and some clients drop a leading byte-order
    /// mark from text, which breaks the digest. Such files go as Base64 too.
    pub fn new(uri: impl Into<String>, mime_type: impl Into<String>, bytes: Vec<u8>) -> Self {
        let as_blob = |bytes: &[u8]| (None, Some(BASE64_STANDARD.encode(bytes)));
        let is_awkward = |text: &str| {
            let controls =
                text.bytes().filter(|byte| *byte < b' ' && !b"\t\n\r".contains(byte)).count();
            text.contains('\0') || controls > 16 + text.len() / 16 || text.starts_with('\u{feff}')
        };
        let (text, blob) = match String::from_utf8(bytes) {
            Ok(text) if is_awkward(&text) => as_blob(text.as_ref()),
            Ok(text) => (Some(text), None),
            Err(error) => as_blob(error.as_bytes()),
        };
        Self { uri: uri.into(), mime_type: Some(mime_type.into()), text, blob }
    }

    /// The URI that the content is said to be of.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The content, if it travels as text.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The content in Base64, if it travels so.
    pub fn blob(&self) -> Option<&str> {
        self.blob.as_deref()
    }

    /// The file's bytes. `None` unless there is exactly one of text and well-formed Base64.
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        match (self.text, self.blob) {
            (Some(text), None) => Some(text.into_bytes()),
            (None, Some(blob)) => BASE64_STANDARD.decode(blob).ok(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contents_keep_every_byte() {
        for (bytes, is_text) in [
            (&b"tea\r\n"[..], true),
            (b"", true),
            (b"\xff", false),
            (b"a\0", false),
            (b"\x1b[0m", true),
            (&[1; 99], false),
        ] {
            let contents = Contents::new("skill://tea/a", "text/plain", bytes.to_vec());
            assert_eq!(contents.text().is_some(), is_text);
            assert_eq!(contents.into_bytes().unwrap(), bytes);
        }
    }

    #[test]
    fn header_values_survive_the_trip() {
        assert_eq!(header::encode("skill://tea/SKILL.md"), "skill://tea/SKILL.md");
        for value in ["茶", " tea ", "a\r\nb: c", "=?base64?dGVh?="] {
            let encoded = header::encode(value);
            assert!(encoded.bytes().all(|byte| byte.is_ascii_graphic()));
            assert_eq!(header::decode(&encoded).unwrap(), value);
        }
        assert_eq!(header::decode("=?base64?!?="), None);
    }
}
