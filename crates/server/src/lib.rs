//! An MCP server for skills and the tools that they teach.
//!
//! It speaks both dialects of `skills/list` and `skills/get`, in both eras of MCP, and offers the
//! same skills as resources and as tools to hosts that know neither.
//!
//! ```
//! use skillwire_server::{Draft, Server};
//! use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::builder()
//!     .skill(Draft::new("refunds", "Use when a customer wants money back.", "Check the date first."))
//!     .build()?;
//!
//! // A real program ends with `server.serve_stdio().await?`.
//! let mut client = BufReader::new(server.pipe());
//! client.write_all(br#"{"jsonrpc":"2.0","id":1,"method":"skills/get","params":{"name":"refunds"}}"#).await?;
//! client.write_all(b"\n").await?;
//! let reply = client.lines().next_line().await?.unwrap();
//! assert!(reply.contains("Check the date first."));
//! # Ok(()) }
//! ```
//!
//! The features `archives`, `search` and `watch` are on by default, and `http` is off.

#[cfg(feature = "http")]
mod access;
mod builder;
mod cache;
mod caller;
mod changes;
mod context;
mod listen;
mod listing;
mod methods;
#[cfg(feature = "http")]
mod metrics;
mod observe;
mod page;
mod peer;
mod provider;
mod read;
mod room;
mod rpc;
mod server;
mod tools;
mod transport;
mod view;

pub use builder::{BuildError, Builder};
pub use caller::Caller;
pub use changes::{Changed, Changes};
/// The version of jsonrpsee that [`Builder::methods`] takes.
pub use jsonrpsee;
pub use observe::Load;
pub use provider::{Announcer, Provider, ProviderPage};
pub use server::Server;
pub use skillwire_catalog::{self as catalog, Catalog, Draft, Skill, embed};
pub use skillwire_protocol::Dialect;
pub use tools::{SkillTools, Tool};
pub use transport::CallError;
#[cfg(feature = "http")]
pub use transport::http;

/// Any error of a [`Tool`] or a [`Provider`]. `?` makes one, and so does `"text".into()`.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
