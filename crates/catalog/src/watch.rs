//! Keeps a catalog current: by the system's notices where it has them, and else by polling.

use std::{
    collections::{BTreeSet, HashSet},
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use notify::{
    Config, ErrorKind, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher, WatcherKind,
};

use crate::{Catalog, network::is_on_network, scan::Tree};

/// A save is often several writes, so wait for this much quiet,
const QUIET: Duration = Duration::from_millis(30);
/// but no longer than this in all.
const PATIENCE: Duration = Duration::from_millis(120);
/// How often to poll, or to check where roots and links lead.
const TICK: Duration = Duration::from_millis(200);
/// How many folders are handed to the watcher at once. It makes several copies of each.
const BATCH: usize = 500;

/// Follows changes until the catalog is dropped. `folders` are those of the first scan.
pub(crate) fn run(catalog: Catalog, folders: Vec<PathBuf>) {
    let (sender, events) = mpsc::channel();
    // The default mask reports reads too, so that each rescan would cause the next.
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    let watcher = (!catalog.tree().settings.always_polls)
        .then(|| RecommendedWatcher::new(sender.clone(), config).inspect_err(fall_back).ok())
        .flatten();
    let mut follower = Follower { watcher };
    follower.settle(&catalog, folders, &Change::Any);

    let shared = Arc::downgrade(&catalog.0);
    drop(catalog);
    let mut next_tick = Instant::now() + TICK;
    loop {
        let first = events.recv_timeout(next_tick.saturating_duration_since(Instant::now()));
        let Some(catalog) = shared.upgrade().map(Catalog) else { return };
        if let Ok(first) = first {
            follower.follow(&catalog, &gather(first, &events));
        }
        let started = Instant::now();
        if started >= next_tick {
            if follower.watcher.is_none() || catalog.tree().is_stale() {
                follower.follow(&catalog, &Change::Any);
                next_tick = Instant::now() + TICK.max(started.elapsed() * 3);
            } else {
                next_tick = Instant::now() + TICK.max(started.elapsed() * 50);
            }
        }
    }
}

fn fall_back(error: &notify::Error) {
    let cause = match error.kind {
        ErrorKind::MaxFilesWatch => "the system has no watches left".to_owned(),
        _ => error.to_string(),
    };
    tracing::warn!("cannot watch for changes ({cause}), so polling for them instead");
}

enum Change {
    At(BTreeSet<PathBuf>),
    Any,
}

impl Change {
    fn rescan(&self, tree: &mut Tree) -> Vec<PathBuf> {
        match self {
            Self::At(paths) => tree.rescan_paths(paths),
            Self::Any => tree.rescan_editable(),
        }
    }
}

type Notice = notify::Result<Event>;

fn gather(first: Notice, events: &mpsc::Receiver<Notice>) -> Change {
    let deadline = Instant::now() + PATIENCE;
    let more = std::iter::from_fn(|| {
        events.recv_timeout(deadline.checked_duration_since(Instant::now())?.min(QUIET)).ok()
    });
    let mut change = Change::At(BTreeSet::new());
    for notice in [first].into_iter().chain(more) {
        match (notice, &mut change) {
            (Ok(event), Change::At(paths)) if !event.need_rescan() => paths.extend(event.paths),
            _ => change = Change::Any,
        }
    }
    change
}

struct Follower {
    /// `None` when polling.
    watcher: Option<RecommendedWatcher>,
}

impl Follower {
    fn follow(&mut self, catalog: &Catalog, change: &Change) {
        let folders = catalog.update(|tree| change.rescan(tree));
        self.settle(catalog, folders, change);
    }

    /// Watches the folders that a scan saw, then looks again for what changed in the meantime.
    fn settle(&mut self, catalog: &Catalog, mut folders: Vec<PathBuf>, change: &Change) {
        // Hashes, since the watcher has a copy of each path already.
        let (mut watched, hasher) = (HashSet::new(), RandomState::new());
        while let Some(watcher) = &mut self.watcher {
            folders.retain(|folder| watched.insert(hasher.hash_one(folder.as_os_str())));
            if folders.is_empty() {
                return;
            }
            if let Some(folder) = folders.iter().find(|folder| is_on_network(folder)) {
                tracing::info!("{} is on a network file system, so polling", folder.display());
                self.watcher = None;
            } else if let Err(error) = watch(watcher, folders) {
                fall_back(&error);
                self.watcher = None;
            }
            folders = catalog.update(|tree| change.rescan(tree));
        }
    }
}

fn watch(watcher: &mut RecommendedWatcher, mut folders: Vec<PathBuf>) -> notify::Result<()> {
    // Linux needs a watch on each folder in any case, and so we spend none on `.git` and its like.
    let watch: fn(PathBuf) -> PathOp = if RecommendedWatcher::kind() == WatcherKind::Inotify {
        PathOp::watch_non_recursive
    } else {
        let watched = watcher.watched_paths().unwrap_or_default();
        folders.retain(|folder| !watched.iter().any(|above| folder.starts_with(&above.path)));
        folders.sort();
        folders.dedup_by(|folder, above| folder.starts_with(above));
        PathOp::watch_recursive
    };
    while !folders.is_empty() {
        let mut operations =
            folders.drain(folders.len().saturating_sub(BATCH)..).map(watch).collect();
        while let Err(failure) = watcher.update_paths(operations) {
            // A folder that has gone since the scan is reported by the one above it.
            if !matches!(failure.source.kind, ErrorKind::PathNotFound) {
                return Err(failure.source);
            }
            operations = failure.remaining;
        }
    }
    Ok(())
}
