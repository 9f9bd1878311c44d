//! Small tools that every layer uses.

pub(crate) mod backoff;
pub(crate) mod sync;
