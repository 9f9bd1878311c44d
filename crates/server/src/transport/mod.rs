//! How messages come and go. Nothing here knows of skills.

mod connection;
#[cfg(feature = "http")]
pub mod http;
mod stream;
