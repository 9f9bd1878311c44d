//! Tools: those of a server's author, and the sets that offer skills to hosts with no skills support.

pub(crate) mod compact;
pub(crate) mod custom;
mod paging;
mod skill_file;
pub(crate) mod skillz;
pub(crate) mod toolset;
pub(crate) mod wire;
