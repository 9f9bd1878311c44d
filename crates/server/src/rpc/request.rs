//! Messages on their way in.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use skillwire_protocol::{
    jsonrpc::{self, ErrorObject, Id, MalformedKind, Message, Notification},
    lifecycle::RequestMeta,
};

use crate::{limits::describe_size, rpc::reply::EncodedMessage};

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
    /// A JSON object.
    pub(crate) params: Option<Box<RawValue>>,
    pub(crate) meta: RequestMeta,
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
        // `WithMeta` would copy all the other parameters into a tree.
        #[derive(Deserialize)]
        struct OnlyMeta {
            #[serde(rename = "_meta")]
            meta: Option<RequestMeta>,
        }
        let jsonrpc::Request { id, method, params } = request;
        match parse_params(params.as_deref().map(RawValue::get)) {
            Ok(OnlyMeta { meta }) => {
                Ok(Self { id, method, params, meta: meta.unwrap_or_default() })
            }
            Err(error) => Err(EncodedMessage::error(Some(&id), error)),
        }
    }

    pub(crate) fn params<P: DeserializeOwned>(&self) -> Result<P, ErrorObject> {
        parse_params(self.params.as_deref().map(RawValue::get))
    }

    /// About how many bytes it holds.
    pub(crate) fn size(&self) -> usize {
        self.method.len() + self.params.as_ref().map_or(0, |params| params.get().len())
    }
}

/// Reads parameters. Absent ones are an empty object.
pub(crate) fn parse_params<P: DeserializeOwned>(params: Option<&str>) -> Result<P, ErrorObject> {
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
