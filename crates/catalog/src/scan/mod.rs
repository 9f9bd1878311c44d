//! Finds the skills in a folder on disk, and remembers enough to look again cheaply.
//!
//! Findings are kept by path: that of an outermost skill folder with all that is in it, of an
//! archive, or of a Markdown file. A change rescans the paths that it touches, and within those
//! only the files whose size or times differ are read.

#[cfg(feature = "archives")]
mod archive;
#[cfg_attr(not(unix), path = "no_cache.rs")]
mod cache;
mod context;
pub(crate) mod disk;
mod findings;
mod links;
mod plugins;
mod repository;
pub(crate) mod root_folder;
pub(crate) mod scanner;
mod skill_folder;
pub(crate) mod tracked;
mod walk;
#[cfg(feature = "watch")]
pub(crate) mod watch;
