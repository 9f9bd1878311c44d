//! From what the sources announce to the next snapshot.

mod admit;
pub(crate) mod gateway;
pub(crate) mod inventory;
