//! No transport at all: for a server that stands inside another.

use serde_json::{Value, json};

use crate::{
    Caller, Server,
    peer::Session,
    rpc::{Error, Frame, Message},
};

/// The JSON-RPC error that a [`Server::call`] was answered with.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct CallError(Error);

impl CallError {
    /// Its code, such as -32602 for a skill that is not served.
    pub fn code(&self) -> i32 {
        self.0.code
    }

    /// Its `data`, if any.
    pub fn data(&self) -> Option<&Value> {
        self.0.data.as_deref()
    }
}

impl Server {
    /// Answers one request, as for a client that has just connected, and gives its `result`.
    ///
    /// The request is in the legacy era unless `params` has the `_meta` of the modern one.
    pub async fn call(
        &self,
        caller: Caller,
        method: &str,
        params: Value,
    ) -> Result<Value, CallError> {
        let request = json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params});
        let Frame(parts) = match Message::parse(request.to_string().as_bytes()) {
            Ok(Message::Request(request)) => self.reply(request, &Session::default(), caller).await,
            Ok(_) => unreachable!("it has a method and an id"),
            Err(refusal) => refusal,
        };
        let malformed = |error| CallError(Error::internal(error));
        let mut reply: Value = serde_json::from_slice(&parts.concat()).map_err(malformed)?;
        match reply.get_mut("result") {
            Some(result) => Ok(result.take()),
            None => {
                Err(serde_json::from_value(reply["error"].take()).map_or_else(malformed, CallError))
            }
        }
    }
}
