//! What every source is given, and what its author says is meant for others.

pub mod author_intent;
pub mod settings;
pub(crate) mod waker;
