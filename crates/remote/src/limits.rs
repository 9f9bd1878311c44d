//! Bounds on time and memory.

use std::time::Duration;

/// How much a server may ask of the host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The wait for one reply. 30 s: a server may have to be downloaded before it starts.
    pub timeout: Duration,
    /// Bytes in one reply. 50 MiB: a file of the extension's 16 MiB fits, even as `\u` escapes.
    pub reply_bytes: usize,
    /// Pages in a listing, which also has twice `timeout` in all. 10,000.
    pub pages: usize,
    /// Bytes in all the pages of a listing. 128 MiB: some 100,000 skills.
    pub listing_bytes: usize,
    /// Bytes of content that are kept in memory. 32 MiB.
    pub cache_bytes: usize,
    /// Bytes on disk of the skills of one [`Mirror`](crate::Mirror). 1 GiB.
    pub mirror_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            reply_bytes: 50 << 20,
            pages: 10_000,
            listing_bytes: 128 << 20,
            cache_bytes: 32 << 20,
            mirror_bytes: 1 << 30,
        }
    }
}
