//! How messages come and go. Nothing here knows of skills.

pub(crate) mod call;
mod connection;
#[cfg(feature = "http")]
pub mod http;
mod stream;
