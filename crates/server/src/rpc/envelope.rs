//! Tells what kind of message some bytes are.
//!
//! jsonrpsee's own request type differs from MCP's: it takes a null id and refuses a negative one.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use skillwire_protocol::mcp::code;

use super::{Error, Frame, parse, usual};
use crate::peer::Capabilities;

/// The most bytes in one message to the server, on any transport.
pub(crate) const MAX_MESSAGE: usize = 4 << 20;
/// The most bytes in an id, which is kept for as long as its request or subscription.
const MAX_ID: usize = 1 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Id {
    Number(serde_json::Number),
    Text(String),
}

impl Id {
    pub(crate) fn parse(json: &RawValue) -> Option<Self> {
        let id = serde_json::from_str(Some(json.get()).filter(|json| json.len() <= MAX_ID)?).ok();
        id.filter(|id| !matches!(id, Self::Number(number) if number.is_f64()))
    }
}

#[derive(Debug)]
pub(crate) enum Message {
    Request(Request),
    Notification {
        method: String,
        params: Option<Box<str>>,
    },
    /// This server sends no requests, so it has no use for one.
    Response,
}

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) id: Id,
    pub(crate) method: String,
    /// A JSON object.
    pub(crate) params: Option<Box<str>>,
    pub(crate) meta: Meta,
    /// The parameter that HTTP repeats in a header: the name of a tool, or the URI of a resource.
    pub(crate) subject: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub(crate) version: Option<String>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(crate) capabilities: Option<Capabilities>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow, default, alias = "error", deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

#[derive(Deserialize)]
struct Common {
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
    name: Option<Box<RawValue>>,
    uri: Option<Box<RawValue>>,
}

impl Request {
    /// About how many bytes it holds.
    pub(crate) fn size(&self) -> usize {
        self.method.len() + self.params.as_deref().map_or(0, str::len)
    }
}

impl Message {
    /// The error is the reply to send.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Frame> {
        if let Some(request) = str::from_utf8(bytes).ok().and_then(usual::request) {
            return Ok(Self::Request(request));
        }
        let envelope = envelope(bytes).map_err(|error| Frame::error(None, &error))?;
        let text = |value: Option<&RawValue>| {
            serde_json::from_str::<Cow<str>>(value?.get()).ok().map(Cow::into_owned)
        };
        let id = envelope.id.map(Id::parse);
        let refuse = |error| Err(Frame::error(id.as_ref().and_then(Option::as_ref), &error));

        if envelope.method.is_none() && envelope.result.is_some() {
            return Ok(Self::Response);
        }
        if text(envelope.jsonrpc).as_deref() != Some("2.0") {
            return refuse(Error::request("`jsonrpc` must be \"2.0\""));
        }
        let Some(method) = text(envelope.method) else {
            return refuse(Error::request("`method` must be a string"));
        };
        let params = envelope.params.map(RawValue::get);
        match &id {
            None => Ok(Self::Notification { method, params: params.map(Into::into) }),
            Some(None) => {
                refuse(Error::request("`id` must be an integer, or a string within 1 KiB"))
            }
            Some(_) if params.is_some_and(|params| !params.starts_with('{')) => {
                refuse(Error::params("`params` must be an object"))
            }
            Some(Some(id)) => parse(params).map_or_else(refuse, |common: Common| {
                Ok(Self::Request(Request {
                    id: id.clone(),
                    params: params.map(Into::into),
                    meta: common.meta.unwrap_or_default(),
                    subject: match skillwire_protocol::mcp::header::named_parameter(&method) {
                        Some("uri") => text(common.uri.as_deref()),
                        Some(_) => text(common.name.as_deref()),
                        None => None,
                    },
                    method,
                }))
            }),
        }
    }
}

fn envelope(bytes: &[u8]) -> Result<Envelope<'_>, Error> {
    let not_json = |error: &dyn std::error::Error| {
        Error::new(code::PARSE_ERROR, format!("the message is not JSON: {error}"))
    };
    let text = str::from_utf8(bytes).map_err(|error| not_json(&error))?;
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if !text.starts_with('{') {
        serde_json::from_str::<&RawValue>(text).map_err(|error| not_json(&error))?;
        return Err(Error::request("a message must be a JSON object"));
    }
    serde_json::from_str(text)
        .map_err(|error| if error.is_data() { Error::request(error) } else { not_json(&error) })
}
