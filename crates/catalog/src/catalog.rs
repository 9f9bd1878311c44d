//! The catalog over time: one snapshot after another.

use std::{
    collections::HashSet,
    fmt,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use tokio::sync::watch;

use crate::{Builder, Error, Severity, Skill, Snapshot, git, scan::Tree};

/// Skills that stay current with their roots. Cheap to clone; dropping the last stops the watching.
#[derive(Clone)]
pub struct Catalog(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    tree: Mutex<Tree>,
    /// `None` until the first scan ends.
    current: watch::Sender<Option<Snapshot>>,
    is_watching: bool,
    /// Why a git root had nothing to serve at the first scan.
    failure: OnceLock<String>,
    reloads: AtomicU64,
}

impl Catalog {
    /// Starts to set up a catalog.
    pub fn builder() -> Builder {
        Builder::new()
    }

    pub(crate) fn start(tree: Tree) -> Self {
        let is_watching = cfg!(feature = "watch") && !tree.settings.is_frozen;
        let current = watch::Sender::new(None);
        let (tree, failure, reloads) = (Mutex::new(tree), OnceLock::new(), AtomicU64::new(0));
        let catalog = Self(Arc::new(Shared { tree, current, is_watching, failure, reloads }));
        let scanner = catalog.clone();
        std::thread::spawn(move || {
            let (followers, _folders) = scanner.update(|tree| {
                let (followers, failure) = git::check_out(tree);
                failure.map(|cause| scanner.0.failure.set(cause));
                (followers, tree.rescan_all())
            });
            followers.into_iter().for_each(|follower| follower.start(&scanner));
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

    /// Waits for the first scan. The error is of a git root that had nothing to serve then.
    pub async fn ready(&self) -> Result<(), Error> {
        self.snapshot().await;
        self.0.failure.get().map_or(Ok(()), |cause| Err(Error::Fetch(cause.clone())))
    }

    /// How many snapshots have followed the first.
    pub fn reloads(&self) -> u64 {
        self.0.reloads.load(Ordering::Relaxed)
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
        self.update(|tree| {
            git::repair(&tree.roots);
            tree.rescan_all()
        });
    }

    /// Reads one skill again, blocking: the cure for a [`ReadError`](crate::ReadError).
    pub fn refresh(&self, skill: &Skill) {
        self.update(|tree| {
            git::repair(&tree.roots);
            tree.reread(skill)
        });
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
            self.0.reloads.fetch_add(before.is_some().into(), Ordering::Relaxed);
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
