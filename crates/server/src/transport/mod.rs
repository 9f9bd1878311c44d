//! How messages come and go. Nothing here knows of skills.

mod connection;
mod stream;
