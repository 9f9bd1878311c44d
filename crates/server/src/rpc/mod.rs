//! JSON-RPC as MCP has it, once for every transport. Nothing here knows of skills.

mod batch;
mod call;
mod encode;
mod envelope;
mod error;
mod frame;
mod usual;

pub(crate) use batch::{BATCH_VERSION, Batch, Payload, json_array};
pub(crate) use call::{call, handler, is_call, parse};
pub(crate) use encode::{AsJson, json};
pub(crate) use envelope::{Id, MAX_MESSAGE, Message, Request};
pub(crate) use error::Error;
pub(crate) use frame::{Answer, Frame, Freshness, Stamp};
