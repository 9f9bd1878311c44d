//! Keeps a folder's skills current: by the system's notices where it has them, and else by polling.

use std::{
    collections::{BTreeSet, HashSet},
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::{atomic::Ordering, mpsc},
    time::{Duration, Instant},
};

use notify::{
    Config, ErrorKind, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher, WatcherKind,
};

use super::{
    network::is_on_network,
    scanner::{Scanner, Scope},
};
use crate::{changes::Changes, waker::Waker};

/// A save is often several writes, so wait for this much quiet,
const QUIET: Duration = Duration::from_millis(30);
/// but no longer than this in all.
const PATIENCE: Duration = Duration::from_millis(120);
/// How often to poll, or to check where roots and links lead.
const TICK: Duration = Duration::from_millis(200);
/// How many folders are handed to the watcher at once. It makes several copies of each.
const BATCH: usize = 500;

type Notice = notify::Result<Event>;

/// Decides when to scan a folder again, and how much of it.
pub(crate) struct FolderWatcher {
    /// `None` when polling.
    system: Option<RecommendedWatcher>,
    notices: mpsc::Receiver<Notice>,
    waker: Waker,
    next_tick: Instant,
    /// The last scan and the folders that it saw, until those are watched.
    unwatched: Option<(Scope, Vec<PathBuf>)>,
    /// The count of edits in all roots when links were last looked at.
    seen_edits: u64,
}

impl FolderWatcher {
    pub(crate) fn new(waker: Waker, always_polls: bool) -> Self {
        let ((sender, notices), on_notice) = (mpsc::channel(), waker.clone());
        let handler = move |notice: Notice| {
            let _ = sender.send(notice);
            on_notice.wake();
        };
        // The default mask reports reads too, so that each rescan would cause the next.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let system = if always_polls {
            None
        } else {
            RecommendedWatcher::new(handler, config).inspect_err(fall_back).ok()
        };
        let next_tick = Instant::now() + TICK;
        Self { system, notices, waker, next_tick, unwatched: None, seen_edits: 0 }
    }

    /// Scans, and leaves the watching of what it saw to the next wake, so that the changes are
    /// served first.
    pub(crate) fn scan(&mut self, scanner: &mut Scanner, scope: Scope, changes: &mut Changes) {
        let folders = scanner.scan(&scope, changes);
        self.unwatched = Some((scope, folders));
        self.waker.wake();
    }

    /// Does whatever is due: watches new folders, follows notices, or polls.
    pub(crate) fn on_wake(&mut self, scanner: &mut Scanner, changes: &mut Changes) {
        if let Some((scope, folders)) = self.unwatched.take() {
            self.watch_folders(scanner, &scope, folders, changes);
        }
        let started = Instant::now();
        let is_tick = started >= self.next_tick;
        let noticed = self.notices.try_recv().ok().map(|first| gather(first, &self.notices));
        if is_tick && (self.system.is_none() || scanner.is_stale()) {
            self.scan(scanner, Scope::All, changes);
            self.next_tick = Instant::now() + TICK.max(started.elapsed() * 3);
            if noticed.is_some() || !changes.announcement.is_empty() {
                scanner.roots.edits.fetch_add(1, Ordering::Relaxed);
            }
        } else if let Some(scope) = noticed {
            self.seen_edits = scanner.roots.edits.fetch_add(1, Ordering::Relaxed) + 1;
            self.scan(scanner, scope, changes);
        } else if is_tick {
            self.next_tick = Instant::now() + TICK.max(started.elapsed() * 50);
            // An edit in another root may have changed what a link into it means.
            let edits = scanner.roots.edits.load(Ordering::Relaxed);
            if std::mem::replace(&mut self.seen_edits, edits) != edits {
                self.scan(scanner, Scope::Changed(BTreeSet::new()), changes);
            }
        }
        self.waker.wake_after(self.next_tick.saturating_duration_since(Instant::now()));
    }

    /// Watches the folders that a scan saw, then looks again for what changed in the meantime.
    fn watch_folders(
        &mut self,
        scanner: &mut Scanner,
        scope: &Scope,
        mut folders: Vec<PathBuf>,
        changes: &mut Changes,
    ) {
        // Hashes, since the watcher has a copy of each path already.
        let (mut watched, hasher) = (HashSet::new(), RandomState::new());
        while let Some(system) = &mut self.system {
            folders.retain(|folder| watched.insert(hasher.hash_one(folder.as_os_str())));
            if folders.is_empty() {
                return;
            }
            if let Some(folder) = folders.iter().find(|folder| is_on_network(folder)) {
                tracing::info!("{} is on a network file system, so polling", folder.display());
                self.system = None;
            } else if let Err(error) = watch(system, folders) {
                fall_back(&error);
                self.system = None;
            }
            folders = scanner.scan(scope, changes);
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

/// Waits for the notices that follow `first` closely, and gives the scope that covers them all.
fn gather(first: Notice, notices: &mpsc::Receiver<Notice>) -> Scope {
    let deadline = Instant::now() + PATIENCE;
    let more = std::iter::from_fn(|| {
        notices.recv_timeout(deadline.checked_duration_since(Instant::now())?.min(QUIET)).ok()
    });
    let mut scope = Scope::Changed(BTreeSet::new());
    for notice in [first].into_iter().chain(more) {
        match (notice, &mut scope) {
            (Ok(event), Scope::Changed(paths)) if !event.need_rescan() => paths.extend(event.paths),
            _ => scope = Scope::All,
        }
    }
    scope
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
