//! How far the scans of this process have come, for a program to show while it waits.

use std::sync::atomic::{AtomicUsize, Ordering};

static SKILLS: AtomicUsize = AtomicUsize::new(0);

/// How many times any catalog of this process has looked at a skill on disk.
pub fn skills_scanned() -> usize {
    SKILLS.load(Ordering::Relaxed)
}

pub(crate) fn count_skill() {
    SKILLS.fetch_add(1, Ordering::Relaxed);
}
