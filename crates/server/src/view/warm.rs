//! Builds the search index before the first search, while no request is waiting.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use super::{Library, View};

/// A host's opening requests follow each other more closely than this.
const QUIET: Duration = Duration::from_millis(300);
/// A busy server is never quiet, so it starts after this many tries.
const TRIES: usize = 30;

#[derive(Default)]
pub(super) struct Warmer {
    has_started: AtomicBool,
    is_busy: AtomicBool,
}

impl View {
    pub(crate) fn note_request(&self) {
        // Reading first keeps the cores from fighting over it.
        if !self.library.warmer.is_busy.load(Relaxed) {
            self.library.warmer.is_busy.store(true, Relaxed);
        }
    }

    /// Call this on any sign that someone may search. The index takes memory, which a host that
    /// lists the skills for itself should not pay for.
    pub(crate) fn prepare_search(&self) {
        let Library { warmer, catalog, .. } = &*self.library;
        if warmer.has_started.load(Relaxed) || warmer.has_started.swap(true, Relaxed) {
            return;
        }
        let (this, catalog) = (warmer.clone(), catalog.clone());
        tokio::spawn(async move {
            catalog.snapshot().await;
            for _ in 0..TRIES {
                this.is_busy.store(false, Relaxed);
                tokio::time::sleep(QUIET).await;
                if !this.is_busy.load(Relaxed) {
                    break;
                }
            }
            let offered = catalog.snapshot().await.for_model();
            // A runtime would wait for a blocking task at its end.
            std::thread::spawn(move || offered.search("").count());
        });
    }
}
