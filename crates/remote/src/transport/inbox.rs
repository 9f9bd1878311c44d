//! What comes from a server: replies, requests, notifications and noise.

use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use skillwire_protocol::{
    Object,
    jsonrpc::{self, ErrorObject, Id, Malformed, MalformedKind, Message, Request, Response, code},
    lifecycle::Empty,
    method::{self, Method, Notification as _, Ping},
    resource::UriParams,
};
use tokio::sync::{broadcast, watch};

use crate::error::{Error, ErrorKind};

/// The result of a request, not yet decoded.
pub(crate) type Reply = Result<Box<RawValue>, Error>;

/// A change that a server has announced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notification {
    /// The listing of the proposal dialect is stale.
    SkillsChanged,
    /// The list of resources is stale, and with it the listing of the extension dialect.
    ResourcesChanged,
    /// The list of tools is stale.
    ToolsChanged,
    /// The resource with this URI has changed.
    ResourceUpdated(String),
    /// Notifications may have been lost, as after a reconnection, so anything may have changed.
    Missed,
}

impl Notification {
    /// Whether the skills should be listed again.
    pub fn affects_listing(&self) -> bool {
        matches!(self, Self::SkillsChanged | Self::ResourcesChanged | Self::Missed)
    }

    fn decode(message: jsonrpc::Notification) -> Option<Self> {
        match message.method.as_str() {
            method::SkillsChanged::NAME => Some(Self::SkillsChanged),
            method::ResourcesChanged::NAME => Some(Self::ResourcesChanged),
            method::ToolsChanged::NAME => Some(Self::ToolsChanged),
            method::ResourceUpdated::NAME => {
                Some(Self::ResourceUpdated(decode::<UriParams>(&message.params?).ok()?.uri))
            }
            _ => None,
        }
    }
}

/// A message that the transport has to act on.
pub(super) enum Inbound {
    /// The reply to one of our requests. An error may come with no id.
    Reply(Option<Id>, Reply),
    /// Our answer to a request from the server, to be sent back.
    Answer(Message),
}

/// Passes on a server's notifications, and the end of the connection.
pub(crate) struct Inbox {
    pub(crate) notifications: broadcast::Sender<Notification>,
    /// Why the connection is over.
    ended: watch::Sender<Option<Error>>,
}

impl Default for Inbox {
    fn default() -> Self {
        Self { notifications: broadcast::Sender::new(64), ended: watch::Sender::default() }
    }
}

impl Inbox {
    pub(crate) fn announce(&self, notification: Notification) {
        // This fails only if nobody listens.
        let _ = self.notifications.send(notification);
    }

    /// Records the end of the connection. The first cause stands.
    pub(super) fn end(&self, cause: Error) {
        self.ended.send_modify(|known| _ = known.get_or_insert(cause));
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.borrow().is_some()
    }

    /// Waits for the end of the connection, and gives its cause.
    pub(crate) async fn ended(&self) -> Error {
        let _ = self.ended.subscribe().wait_for(Option::is_some).await;
        self.ended.borrow().clone().expect("the wait is over only when there is a cause")
    }

    /// Takes one message from the server. `None` if it needs nothing more, or is noise.
    pub(super) fn receive(&self, bytes: &[u8]) -> Option<Inbound> {
        // One bad byte must not cost a whole listing. In content, the digest shows it.
        let text = String::from_utf8_lossy(bytes);
        // A program may print without a line end just before it answers.
        let (noise, json) = text.split_at(text.find('{')?);
        match parse(json) {
            Ok(Message::Response(Response { id, outcome })) => {
                Some(Inbound::Reply(id, outcome.map_err(Error::from_server)))
            }
            // After other text, a request is one of ours that the server has logged.
            Ok(Message::Request(request)) => {
                noise.trim().is_empty().then(|| Inbound::Answer(answer(request)))
            }
            Ok(Message::Notification(message)) => {
                self.announce(Notification::decode(message)?);
                None
            }
            Err(Malformed { id: Some(id), kind: MalformedKind::Empty, .. }) => {
                let error = ErrorKind::Protocol.because("the reply has no result and no error");
                Some(Inbound::Reply(Some(id), Err(error)))
            }
            Err(_) => None,
        }
    }
}

/// Parses a message, and allows the `"id": null` that some servers put in a notification.
fn parse(json: &str) -> Result<Message, Malformed> {
    Message::parse(json.as_bytes()).or_else(|malformed| {
        let Ok(mut members) = serde_json::from_str::<Object>(json) else { return Err(malformed) };
        members.retain(|_, value| !value.is_null());
        Message::parse(serde_json::Value::Object(members).to_string().as_bytes())
    })
}

fn answer(request: Request) -> Message {
    let outcome = match request.method.as_str() {
        Ping::NAME => to_raw_value(&Empty).map_err(ErrorObject::internal),
        _ => Err(ErrorObject::new(code::METHOD_NOT_FOUND, "this client only loads skills")),
    };
    Message::Response(Response { id: Some(request.id), outcome })
}

pub(super) fn notification<N: method::Notification>(params: N::Params) -> Message {
    let params = to_raw_value(&params).ok();
    Message::Notification(jsonrpc::Notification { method: N::NAME.into(), params })
}

/// A message as one line of JSON. Raw parameters may hold line ends, but only as white space.
pub(super) fn encode(message: &Message) -> String {
    serde_json::to_string(message).expect("a message is JSON").replace(['\n', '\r'], " ")
}

pub(crate) fn decode<R: DeserializeOwned>(result: &RawValue) -> Result<R, Error> {
    serde_json::from_str(result.get())
        .map_err(|error| ErrorKind::Protocol.caused_by(error).of("the reply is malformed"))
}

pub(super) fn too_large(limit: usize) -> Error {
    ErrorKind::Unavailable
        .because(format!("a reply is larger than the limit of {} MiB", limit.div_ceil(1 << 20)))
}
