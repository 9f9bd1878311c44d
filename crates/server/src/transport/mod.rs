//! How messages come and go. Nothing here knows of skills.

mod connection;
mod direct;
#[cfg(feature = "http")]
pub mod http;
mod stream;

pub use direct::CallError;
