//! No transport at all: for a server that stands inside another.

use serde_json::{Value, value::to_raw_value};
use skillwire_protocol::jsonrpc::{self, ErrorObject, Message};

use crate::{
    caller::Caller,
    rpc::{client::ClientProfile, encode::encode, reply::EncodedMessage, request::Incoming},
    server::Server,
};

/// The JSON-RPC error that a [`Server::call`] was answered with.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct CallError(ErrorObject);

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
    ///
    /// # Errors
    ///
    /// The request is answered with an error.
    pub async fn call(
        &self,
        caller: Caller,
        method: &str,
        params: Value,
    ) -> Result<Value, CallError> {
        let internal = |error| CallError(ErrorObject::internal(error));
        let params = Some(to_raw_value(&params).map_err(internal)?);
        let request = jsonrpc::Request { id: 0.into(), method: method.into(), params };
        let EncodedMessage(reply) = match Incoming::parse(&encode(&Message::Request(request))) {
            Ok(Incoming::Request(request)) => {
                self.reply(request, &ClientProfile::UNKNOWN, caller).await
            }
            Ok(_) => unreachable!("it has a method and an id"),
            Err(refusal) => refusal,
        };
        let Ok(Message::Response(response)) = Message::parse(&reply.concat()) else {
            unreachable!("a reply is a response")
        };
        serde_json::from_str(response.outcome.map_err(CallError)?.get()).map_err(internal)
    }
}
