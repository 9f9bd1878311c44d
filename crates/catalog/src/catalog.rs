//! The catalog over time: one snapshot after another.

use std::{
    collections::HashSet,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::sync::watch;

use crate::{Builder, Severity, Skill, Snapshot, scan::Tree};

/// Skills that stay current with their roots. Cheap to clone; dropping the last stops the watching.
#[derive(Clone)]
pub struct Catalog(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    tree: Mutex<Tree>,
    /// `None` until the first scan ends.
    current: watch::Sender<Option<Snapshot>>,
    is_watching: bool,
}

impl Catalog {
    /// Starts to set up a catalog.
    pub fn builder() -> Builder {
        Builder::new()
    }

    pub(crate) fn start(tree: Tree) -> Self {
        let is_watching = cfg!(feature = "watch") && !tree.settings.is_frozen;
        let current = watch::Sender::new(None);
        let catalog = Self(Arc::new(Shared { tree: Mutex::new(tree), current, is_watching }));
        let scanner = catalog.clone();
        std::thread::spawn(move || {
            let _folders = scanner.update(Tree::rescan_all);
            #[cfg(feature = "watch")]
            if is_watching && !scanner.tree().roots.is_empty() {
                crate::watch::run(scanner, _folders);
            }
        });
        catalog
    }

    /// The latest snapshot, or `None` while the first scan runs.
    pub fn current(&self) -> Option<Snapshot> {
        self.0.current.borrow().clone()
    }

    /// The latest snapshot, once the first scan has ended.
    pub async fn snapshot(&self) -> Snapshot {
        match self.current() {
            Some(snapshot) => snapshot,
            None => self.wait_for(|_| true).await,
        }
    }

    /// The latest snapshot, once that is a later one than `seen`.
    pub async fn changed(&self, seen: &Snapshot) -> Snapshot {
        self.wait_for(|snapshot| !snapshot.is_same_scan(seen)).await
    }

    async fn wait_for(&self, is_wanted: impl Fn(&Snapshot) -> bool) -> Snapshot {
        let mut receiver = self.0.current.subscribe();
        let found = receiver.wait_for(|current| current.as_ref().is_some_and(&is_wanted)).await;
        found.ok().and_then(|current| current.clone()).expect("`self` holds the sender")
    }

    /// Whether changes to the roots arrive by themselves.
    pub fn is_watching(&self) -> bool {
        self.0.is_watching
    }

    /// Looks at every root again, blocking. Only the files that have changed are read.
    pub fn reload(&self) {
        self.update(Tree::rescan_all);
    }

    /// Reads one skill again, blocking: the cure for a [`ReadError`](crate::ReadError).
    pub fn refresh(&self, skill: &Skill) {
        self.update(|tree| tree.reread(skill));
    }

    pub(crate) fn tree(&self) -> MutexGuard<'_, Tree> {
        self.0.tree.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a scan, and publishes a snapshot if it found anything new.
    pub(crate) fn update<T>(&self, scan: impl FnOnce(&mut Tree) -> T) -> T {
        let mut tree = self.tree();
        let outcome = scan(&mut tree);
        if tree.has_changed() {
            let snapshot = tree.snapshot();
            let before = self.current();
            log(before.as_ref(), &snapshot);
            self.0.current.send_replace(Some(snapshot));
        }
        outcome
    }
}

fn log(before: Option<&Snapshot>, now: &Snapshot) {
    let known: HashSet<_> = before.into_iter().flat_map(Snapshot::diagnostics).collect();
    for diagnostic in now.diagnostics().iter().filter(|found| !known.contains(found)) {
        match diagnostic.severity() {
            Severity::Error => tracing::error!("{diagnostic}"),
            Severity::Warning => tracing::warn!("{diagnostic}"),
            Severity::Note => tracing::debug!("{diagnostic}"),
        }
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Catalog").field(&self.current()).finish()
    }
}
