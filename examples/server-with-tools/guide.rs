//! Runs the Rust code of the guide for server authors as doctests.

#[cfg(doctest)]
#[doc = include_str!("../../docs/server.md")]
struct Guide;
