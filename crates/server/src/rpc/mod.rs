//! What a server adds to the protocol crate's JSON-RPC, once for every transport. Nothing here
//! knows of skills.

pub(crate) mod batch;
pub(crate) mod blocking;
pub(crate) mod client;
pub(crate) mod encode;
pub(crate) mod pagination;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod uri;
