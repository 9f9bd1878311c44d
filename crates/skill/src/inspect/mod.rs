//! What a skill's files say that it does and needs.

mod capabilities;
mod siblings;

pub use capabilities::{CapabilityKind, capabilities};
