//! Why a request got no reply.

use std::{fmt, time::Duration};

pub(crate) const MIB: usize = 1 << 20;

/// Room for the largest skill that hosts must take, in one file, however it is encoded.
pub(super) const MESSAGE_BYTES: usize = 64 * MIB;

/// Why no reply came.
#[derive(Clone)]
pub(crate) enum NoReply {
    Silent(Duration),
    Flood,
    Closed(String),
    /// The runner was not let in, which says nothing of the server's conformance.
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    Refused(String),
}

impl fmt::Display for NoReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silent(time) => write!(f, "no reply within the timeout of {time:.1?}"),
            Self::Flood => write!(f, "a message that had not ended at {} MiB", MESSAGE_BYTES / MIB),
            Self::Closed(how) | Self::Refused(how) => write!(f, "no reply: {how}"),
        }
    }
}
