//! Messages on their way in.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use skillwire_protocol::{
    jsonrpc::{self, ErrorObject, Id, MalformedKind, Message, Notification},
    lifecycle::RequestMeta,
    merged::GetParams,
    resource::UriParams,
};

use super::reply::EncodedMessage;
use crate::limits::describe_size;

/// A message from a client.
pub(crate) enum Incoming {
    Request(Request),
    Notification(Notification),
    /// This server sends no requests, so it has no use for a response.
    Response,
}

/// A request, with the parameters that are needed before its method is called.
pub(crate) struct Request {
    pub(crate) id: Id,
    pub(crate) method: String,
    pub(crate) params: Params,
    pub(crate) meta: RequestMeta,
}

/// A request's parameters. Those that say what it is about were read together with `_meta`.
#[derive(Default)]
pub(crate) struct Params {
    /// All of them, as a JSON object.
    pub(crate) json: Option<Box<RawValue>>,
    name: Field,
    uri: Field,
}

/// `Some(None)` is a parameter that is no string.
type Field = Option<Option<String>>;

impl Params {
    pub(crate) fn new(json: Box<RawValue>) -> Self {
        Self { json: Some(json), ..Self::default() }
    }

    pub(crate) fn parse<P: DeserializeOwned>(&self) -> Result<P, ErrorObject> {
        parse_params(self.json.as_deref().map(RawValue::get))
    }

    /// The parameter `uri` or `name`, if it is a string.
    #[cfg(feature = "http")]
    pub(crate) fn named(&self, key: &str) -> Option<&str> {
        if key == "uri" { &self.uri } else { &self.name }.as_ref()?.as_deref()
    }

    /// As [`Self::parse`], which reads them again only to word an error.
    pub(crate) fn into_uri(mut self) -> Result<UriParams, ErrorObject> {
        self.uri.take().flatten().map_or_else(|| self.parse(), |uri| Ok(UriParams { uri }))
    }

    /// The same for `skills/get`.
    pub(crate) fn into_name_or_uri(self) -> Result<GetParams, ErrorObject> {
        if self.name == Some(None) || self.uri == Some(None) {
            return self.parse();
        }
        Ok(GetParams { name: self.name.flatten(), uri: self.uri.flatten() })
    }
}

impl Incoming {
    /// The error is the reply to send.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, EncodedMessage> {
        match Message::parse(bytes) {
            Ok(Message::Request(request)) => Request::new(request).map(Self::Request),
            Ok(Message::Notification(notification)) => Ok(Self::Notification(notification)),
            Ok(Message::Response(_)) => Ok(Self::Response),
            Err(malformed) if malformed.kind == MalformedKind::Response => Ok(Self::Response),
            Err(malformed) => Err(EncodedMessage::error(malformed.id.as_ref(), malformed.error)),
        }
    }
}

impl Request {
    fn new(request: jsonrpc::Request) -> Result<Self, EncodedMessage> {
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(rename = "_meta")]
            meta: Option<RequestMeta>,
            #[serde(borrow)]
            name: Option<&'a RawValue>,
            #[serde(borrow)]
            uri: Option<&'a RawValue>,
        }
        let jsonrpc::Request { id, method, params: json } = request;
        let Head { meta, name, uri } = parse_params(json.as_deref().map(RawValue::get))
            .map_err(|error| EncodedMessage::error(Some(&id), error))?;
        let [name, uri] = [name, uri].map(|it| Some(serde_json::from_str(it?.get()).ok()));
        Ok(Self { id, method, params: Params { json, name, uri }, meta: meta.unwrap_or_default() })
    }

    /// About how many bytes it holds.
    pub(crate) fn size(&self) -> usize {
        self.method.len() + self.params.json.as_ref().map_or(0, |params| params.get().len())
    }
}

/// Reads parameters. Absent ones are an empty object.
pub(crate) fn parse_params<'a, P: Deserialize<'a>>(
    params: Option<&'a str>,
) -> Result<P, ErrorObject> {
    let text = params.unwrap_or("{}");
    serde_json::from_str(text).map_err(|error| {
        // Read again, more slowly, to name the field.
        let mut parser = serde_json::Deserializer::from_str(text);
        let named = serde_path_to_error::deserialize::<_, P>(&mut parser).err();
        let cause = named.map_or(error.to_string(), |named| named.to_string());
        ErrorObject::invalid_params(format!("invalid params: {cause}"))
    })
}

/// The reply to a message of over `limit` bytes.
pub(crate) fn too_large(limit: usize) -> EncodedMessage {
    let why = format!("the message is over the limit of {}", describe_size(limit));
    EncodedMessage::error(None, ErrorObject::invalid_request(why))
}
