//! How messages come and go. Only the probes and metrics of HTTP look at the catalog.

pub(crate) mod call;
mod connection;
#[cfg(feature = "http")]
pub mod http;
mod stream;
