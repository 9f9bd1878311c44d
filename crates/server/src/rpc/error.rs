//! JSON-RPC errors.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skillwire_protocol::{
    mcp::code,
    text::{one_line, shorten},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Error {
    pub(crate) code: i32,
    pub(crate) message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) data: Option<Box<Value>>,
}

impl Error {
    /// The message may quote a client, so it is kept short and plain.
    pub(crate) fn new(code: i32, message: impl ToString) -> Self {
        Self { code, message: one_line(&shorten(&message.to_string(), 2000)), data: None }
    }

    pub(crate) fn with(self, data: Value) -> Self {
        Self { data: Some(data.into()), ..self }
    }

    pub(crate) fn request(message: impl ToString) -> Self {
        Self::new(code::INVALID_REQUEST, message)
    }

    pub(crate) fn params(message: impl ToString) -> Self {
        Self::new(code::INVALID_PARAMS, message)
    }

    pub(crate) fn internal(message: impl ToString) -> Self {
        Self::new(code::INTERNAL_ERROR, message)
    }

    pub(crate) fn no_method(method: &str) -> Self {
        Self::new(code::METHOD_NOT_FOUND, format!("there is no method `{}`", shorten(method, 100)))
    }

    pub(crate) fn too_large() -> Self {
        Self::request("the message is over the limit of 4 MiB")
    }
}
