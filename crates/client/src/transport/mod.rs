//! JSON-RPC over a byte stream, a child process or HTTP. Nothing here knows of skills.

pub(crate) mod address;
pub(crate) mod channel;
#[cfg(feature = "http")]
pub(crate) mod endpoint;
#[cfg(feature = "http")]
mod http;
pub(crate) mod inbox;
pub(crate) mod process;
mod stream;
#[cfg_attr(not(feature = "http"), expect(dead_code))]
mod throttle;
#[cfg(feature = "http")]
pub(crate) mod web;
