//! Installs skills on disk. Programs get [`project`] and [`pull`] from `skillwire-client`.
//!
//! Both go the same way. Each source is read into an `offer`. From that and the `lockfile`, the `resolver`
//! decides which skill goes into which folder. The `installer` then replaces each folder on the `disk`.

mod disk;
mod installer;
mod lockfile;
mod offer;
pub mod project;
pub mod pull;
mod resolver;
