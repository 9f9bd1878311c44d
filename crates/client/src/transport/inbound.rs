//! What comes from a server: replies, requests, notifications and noise.

use jsonrpsee::{core::ClientError, types::ErrorObject};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use skillwire_protocol::{mcp::code, proposal};
use tokio::sync::{Notify, watch};

use super::Reply;
use crate::{Error, ErrorKind};

pub(super) enum Inbound {
    /// An error may come with no id.
    Response(Option<u64>, Reply),
    /// Our answer to a request from the server.
    Request(Value),
}

#[derive(Deserialize)]
struct Message {
    jsonrpc: String,
    id: Option<Value>,
    method: Option<String>,
    result: Option<Box<RawValue>>,
    error: Option<Value>,
}

/// What a server tells us unasked.
#[derive(Default)]
pub(crate) struct Signals {
    /// A listing is stale.
    pub(crate) changed: Notify,
    /// Why the connection is over.
    ended: watch::Sender<Option<Error>>,
}

impl Signals {
    pub(super) fn end(&self, cause: Error) {
        self.ended.send_if_modified(|known| known.is_none() && known.replace(cause).is_none());
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.borrow().is_some()
    }

    pub(crate) async fn ended(&self) -> Error {
        let cause = self
            .ended
            .subscribe()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|cause| cause.clone());
        cause.expect("`self` holds the sender")
    }

    /// Sorts one message from the server. `None` if it needs nothing more, or is noise.
    pub(super) fn sort(&self, bytes: &[u8]) -> Option<Inbound> {
        // One bad byte must not cost a whole listing. In content, the digest shows it.
        let text = String::from_utf8_lossy(bytes);
        // A program may print without a line end just before it answers.
        let (noise, text) = text.split_at(text.find('{')?);
        let message =
            serde_json::from_str::<Message>(text).ok().filter(|it| it.jsonrpc == "2.0")?;
        match (message.method.as_deref(), message.id) {
            // That is our own request, in the server's log.
            (Some(_), Some(_)) if !noise.trim().is_empty() => None,
            (Some("ping"), Some(id)) => {
                Some(Inbound::Request(json!({"jsonrpc": "2.0", "id": id, "result": {}})))
            }
            (Some(_), Some(id)) => {
                let error = json!({"code": code::METHOD_NOT_FOUND, "message": "this client only loads skills"});
                Some(Inbound::Request(json!({"jsonrpc": "2.0", "id": id, "error": error})))
            }
            (Some(proposal::LIST_CHANGED | "notifications/resources/list_changed"), None) => {
                self.changed.notify_one();
                None
            }
            (Some(_), None) => None,
            (None, id) => {
                let reply = match (message.error, message.result) {
                    (Some(error), _) => Err(failure(&error)),
                    (None, Some(result)) => Ok(result),
                    (None, None) => {
                        id.as_ref()?;
                        Err(ErrorKind::Protocol
                            .because("the reply has no result and no error")
                            .into())
                    }
                };
                Some(Inbound::Response(id.and_then(|id| id.as_u64()), reply))
            }
        }
    }
}

/// Even a malformed error says more than a timeout would.
fn failure(error: &Value) -> ClientError {
    let code = error["code"].as_i64().and_then(|code| code.try_into().ok());
    let message = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
    ErrorObject::owned(code.unwrap_or(code::INTERNAL_ERROR), message, None::<()>).into()
}
