//! JSON-RPC over a byte stream, a child process or HTTP. Nothing here knows of skills.

pub(crate) mod address;
pub(crate) mod channel;
pub(crate) mod credentials;
#[cfg(feature = "http")]
pub(crate) mod endpoint;
#[cfg(feature = "http")]
mod http;
pub(crate) mod inbox;
pub(crate) mod process;
mod stream;
pub mod syntax;
mod throttle;
#[cfg(feature = "http")]
pub(crate) mod web;
