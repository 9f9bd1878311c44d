//! Installs skills on disk. Programs get [`project`] and [`pull`] from `skillwire-client`.
//!
//! Both go the same way. Each source is read into an `offer`. From that and the `lockfile`, `plan`
//! decides which skill goes into which folder. `apply` then replaces each folder on the `disk`.

mod apply;
mod disk;
mod lockfile;
mod offer;
mod plan;
pub mod project;
pub mod pull;
