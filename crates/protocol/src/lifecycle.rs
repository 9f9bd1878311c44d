//! How a conversation opens: by [`initialize`] in the legacy era, and by [`server/discover`] and each
//! request's `_meta` in the modern one.
//!
//! [`initialize`]: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
//! [`server/discover`]: https://modelcontextprotocol.io/specification/2026-07-28/server/discover

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, IgnoredAny},
    ser::SerializeMap,
};
use serde_json::{Value, value::RawValue};

use crate::{Dialect, extension, mcp::Caching, proposal};

/// An object with nothing in it, such as the result of `ping`. Any JSON value reads as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Empty;

impl Serialize for Empty {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_map(Some(0))?.end()
    }
}

impl<'de> Deserialize<'de> for Empty {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

/// Reads a malformed field as absent, so that what we have no use for cannot end a conversation.
fn unless_malformed<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    field: D,
) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(field)?;
    Ok(value.is_object().then(|| T::deserialize(value).ok()).flatten())
}

/// As [`unless_malformed`], but builds no tree, which a client could make forty times its size.
fn client_info<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Implementation>, D::Error> {
    Ok(serde_json::from_str(Box::<RawValue>::deserialize(field)?.get()).ok())
}

/// A peer's name and version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Implementation {
    /// What the program calls itself.
    pub name: String,
    /// Its version.
    #[serde(default)]
    pub version: String,
}

/// What a client declares, as far as it concerns skills.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClientCapabilities {
    /// Present if it speaks the proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<Empty>,
    /// The extensions that it speaks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Extensions<Empty>>,
}

/// The `extensions` of a peer's capabilities, as far as they concern skills.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extensions<Settings> {
    /// Present if the peer speaks the skills extension.
    #[serde(rename = "io.modelcontextprotocol/skills", skip_serializing_if = "Option::is_none")]
    pub skills: Option<Settings>,
}

impl ClientCapabilities {
    /// The capabilities of a client that speaks these dialects.
    pub fn speaking(dialects: &[Dialect]) -> Self {
        let declare = |dialect| dialects.contains(&dialect).then_some(Empty);
        let extensions = declare(Dialect::Extension).map(|it| Extensions { skills: Some(it) });
        Self { skills: declare(Dialect::Proposal), extensions }
    }

    /// The dialect to answer the client in: the extension, if it has declared both.
    pub fn dialect(&self) -> Option<Dialect> {
        let extension = self.extensions.as_ref().and_then(|extensions| extensions.skills);
        extension.map(|_| Dialect::Extension).or(self.skills.map(|_| Dialect::Proposal))
    }
}

/// What a server offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerCapabilities {
    /// Present if it has resources.
    #[serde(
        deserialize_with = "unless_malformed",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub resources: Option<ListCapability>,
    /// Present if it completes arguments.
    #[serde(
        deserialize_with = "unless_malformed",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub completions: Option<Empty>,
    /// Present if it speaks the proposal.
    #[serde(
        deserialize_with = "unless_malformed",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub skills: Option<proposal::Capability>,
    /// The extensions that it speaks.
    #[serde(
        deserialize_with = "unless_malformed",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub extensions: Option<Extensions<extension::Capability>>,
    /// Present if it has tools.
    #[serde(
        deserialize_with = "unless_malformed",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub tools: Option<ListCapability>,
    /// Present if it has prompts.
    #[serde(
        deserialize_with = "unless_malformed",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub prompts: Option<ListCapability>,
}

impl ServerCapabilities {
    /// Whether the server has advertised `dialect`.
    pub fn offers(&self, dialect: Dialect) -> bool {
        match dialect {
            Dialect::Proposal => self.skills.is_some(),
            Dialect::Extension => self.extensions.as_ref().is_some_and(|it| it.skills.is_some()),
        }
    }
}

/// The settings of a server's resources, tools or prompts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListCapability {
    /// Whether it says when the list changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_changed: Option<bool>,
    /// Whether a client may follow one resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subscribe: Option<bool>,
}

/// The parameters of `initialize`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeParams {
    /// The newest revision that the client speaks.
    pub protocol_version: String,
    /// What the client can do.
    #[serde(default)]
    pub capabilities: ClientCapabilities,
    /// Who the client is.
    #[serde(deserialize_with = "client_info", default, skip_serializing_if = "Option::is_none")]
    pub client_info: Option<Implementation>,
}

/// The result of `initialize`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeResult {
    /// The revision for the rest of the session.
    pub protocol_version: String,
    /// Who the server is.
    #[serde(
        deserialize_with = "unless_malformed",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub server_info: Option<Implementation>,
    /// What the server can do.
    #[serde(default)]
    pub capabilities: ServerCapabilities,
    /// Guidance for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

/// The result of `server/discover`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DiscoverResult {
    /// The revisions that the server speaks.
    #[serde(default)]
    pub supported_versions: Vec<String>,
    /// What the server can do.
    #[serde(default)]
    pub capabilities: ServerCapabilities,
    /// Guidance for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

/// The `_meta` of a request. In the modern era, it says what `initialize` would have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RequestMeta {
    /// The revision that the request is written in.
    #[serde(
        rename = "io.modelcontextprotocol/protocolVersion",
        skip_serializing_if = "Option::is_none"
    )]
    pub protocol_version: Option<String>,
    /// What the client can do.
    #[serde(
        rename = "io.modelcontextprotocol/clientCapabilities",
        skip_serializing_if = "Option::is_none"
    )]
    pub capabilities: Option<ClientCapabilities>,
    /// Who the client is.
    #[serde(
        rename = "io.modelcontextprotocol/clientInfo",
        deserialize_with = "client_info",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub client_info: Option<Implementation>,
}

/// Some parameters, with `_meta` beside them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WithMeta<Params, Meta> {
    /// The method's own.
    #[serde(flatten)]
    pub params: Params,
    /// What the era adds.
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Meta>,
}

/// The fields that the modern era adds to a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultFields<Meta> {
    /// `complete`, unless the server needs more from the client.
    pub result_type: String,
    /// How the result may be cached.
    #[serde(flatten)]
    pub caching: Caching,
    /// Who sent the result, or which subscription it ends.
    #[serde(rename = "_meta")]
    pub meta: Meta,
}

impl<Meta> ResultFields<Meta> {
    /// The fields of a final result that is not to be cached.
    pub fn complete(meta: Meta) -> Self {
        Self { result_type: "complete".into(), caching: Caching::default(), meta }
    }
}

/// The `_meta` of a result in the modern era.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerMeta {
    /// Who the server is.
    #[serde(rename = "io.modelcontextprotocol/serverInfo")]
    pub server_info: Implementation,
}

/// The `data` of the error [`UNSUPPORTED_VERSION`](crate::jsonrpc::code::UNSUPPORTED_VERSION).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnsupportedVersion {
    /// The revisions that the server speaks.
    pub supported: Vec<String>,
    /// The one that was asked for.
    pub requested: String,
}

/// The parameters of `notifications/cancelled`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CancelledParams {
    /// The request that is no longer waited for.
    pub request_id: crate::jsonrpc::Id,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}
