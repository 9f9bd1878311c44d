//! What a skill is: the model, `SKILL.md` and its repair, and diagnostics. It reads no folder and
//! uses no network.
//!
//! Programs get the types at the top of this crate from `skillwire-catalog`, which re-exports them.
//! The modules are for the crates that find, place and check skills.

#![allow(missing_docs, reason = "the modules are public only for the crates beside this one")]

pub mod diagnostic;
pub mod discovery;
pub mod document;
mod draft;
pub mod files;
pub mod inspect;
pub mod limits;
pub mod listing;
mod outcome;
#[cfg(feature = "search")]
pub mod search;
pub mod skill;

pub use diagnostic::{
    Diagnostic,
    code::{Code, Severity},
};
pub use draft::Draft;
pub use files::{File, ReadError};
pub use limits::Limits;
pub use listing::lookup::LookupError;
pub use outcome::{Fault, Gap, Presence};
pub use skill::{PassedOver, Skill};
