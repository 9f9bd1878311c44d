//! The engine that puts skills on disk, for `pull` and for projects.
//!
//! It reads what each source has (`offer`), makes a `plan` from that and the `lock`, and then
//! carries it out (`apply`). For one skill, `package` is what should be on disk, `installed` tells
//! what is, and `staging` replaces the one with the other.

pub(crate) mod apply;
pub(crate) mod disk;
pub(crate) mod identity;
pub(crate) mod installed;
mod line_ends;
pub(crate) mod lock;
pub(crate) mod offer;
pub(crate) mod overlap;
pub(crate) mod package;
pub(crate) mod paths;
pub(crate) mod plan;
pub(crate) mod report;
pub(crate) mod request;
pub(crate) mod staging;
pub(crate) mod uninstall;
mod version_1;
