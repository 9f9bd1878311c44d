//! Keeps a folder's skills current: by the system's notices where it has them, and else by polling.

mod network;
mod notices;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    io,
    path::PathBuf,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use self::{network::is_on_network, notices::Notices, system::SystemWatcher};
use crate::{
    base::waker::Waker,
    changes::Changes,
    scan::{
        disk,
        scanner::{Scanner, Scope},
    },
};

/// How often to poll, or to check where roots and links lead.
const TICK: Duration = Duration::from_millis(200);
/// After work that changed nothing, we rest this many times as long, to keep to 3% of a core.
const REST: u32 = 30;
/// But an edit that we have been told of waits no longer than this.
const LONGEST_REST: Duration = Duration::from_secs(10);

/// Decides when to scan a folder again, and how much of it.
pub(crate) struct FolderWatcher {
    /// `None` when polling.
    system: Option<SystemWatcher>,
    notices: Notices,
    /// Notices wait until then.
    resting_until: Instant,
    waker: Waker,
    next_tick: Instant,
    /// The last scan and the folders that it saw, until those are watched.
    unwatched: Option<(Scope, Vec<PathBuf>)>,
    /// The count of edits in all roots when links were last looked at.
    seen_edits: u64,
}

impl FolderWatcher {
    pub(crate) fn new(waker: Waker, always_polls: bool) -> Self {
        let notices = Notices::default();
        let (inbox, on_notice) = (notices.clone(), waker.clone());
        let handler = move |notice| {
            if inbox.add(notice) {
                on_notice.wake();
            }
        };
        let system = if always_polls {
            None
        } else {
            SystemWatcher::new(handler).inspect_err(fall_back).ok()
        };
        let next_tick = Instant::now() + TICK;
        Self {
            system,
            notices,
            resting_until: Instant::now(),
            waker,
            next_tick,
            unwatched: None,
            seen_edits: 0,
        }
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
        self.watch_folders(scanner, changes);
        let started = Instant::now();
        if started >= self.next_tick {
            self.tick(scanner, changes);
        }
        if self.unwatched.is_none() && self.due().is_some_and(|due| due <= started) {
            self.follow_notices(scanner, changes);
        }
        let next = self.due().map_or(self.next_tick, |due| due.min(self.next_tick));
        self.waker.wake_after(next.saturating_duration_since(Instant::now()));
    }

    /// When the notices that have come are to be followed, if any have.
    fn due(&self) -> Option<Instant> {
        Some(self.notices.settled_at()?.max(self.resting_until))
    }

    fn follow_notices(&mut self, scanner: &mut Scanner, changes: &mut Changes) {
        let started = Instant::now();
        self.seen_edits = scanner.roots.edits.fetch_add(1, Ordering::Relaxed) + 1;
        self.scan(scanner, self.notices.take(), changes);
        if changes.announcement.is_empty() {
            self.watch_folders(scanner, changes);
            self.resting_until = Instant::now() + (started.elapsed() * REST).min(LONGEST_REST);
        }
    }

    /// Looks for what no notice tells of.
    fn tick(&mut self, scanner: &mut Scanner, changes: &mut Changes) {
        let (started, edits) = (Instant::now(), scanner.roots.edits.load(Ordering::Relaxed));
        let is_polling = self.system.is_none();
        let is_stale = is_polling || scanner.is_stale();
        let looking = started.elapsed();
        if is_stale {
            self.scan(scanner, Scope::All, changes);
            let has_changed = !changes.announcement.is_empty();
            scanner.roots.edits.fetch_add(has_changed.into(), Ordering::Relaxed);
        } else if std::mem::replace(&mut self.seen_edits, edits) != edits {
            self.scan(scanner, scanner.links_into_other_roots(), changes);
        }
        let rest = if is_polling {
            started.elapsed() * REST
        } else {
            (started.elapsed() * REST).min(LONGEST_REST)
        };
        self.next_tick = Instant::now() + TICK.max(rest).max(looking * 2 * REST);
    }

    /// Watches the folders that a scan saw, then looks again for what changed in the meantime.
    fn watch_folders(&mut self, scanner: &mut Scanner, changes: &mut Changes) {
        let Some((mut scope, mut folders)) = self.unwatched.take() else { return };
        // Hashes, since the watcher has a copy of each path already.
        let (mut watched, hasher) = (HashSet::new(), RandomState::new());
        while let Some(system) = &mut self.system {
            folders.retain(|folder| {
                // No notice tells of it if a folder outside the root is replaced in the meantime.
                let identity = scanner.is_outside_root(folder).then(|| disk::identity(folder));
                watched.insert(hasher.hash_one((folder.as_os_str(), identity)))
            });
            if folders.is_empty() {
                return;
            }
            // A link may have moved, so that the old scope no longer leads to these folders.
            if let Scope::Changed(changed) = &mut scope {
                changed.extend(folders.iter().filter(|it| scanner.is_outside_root(it)).cloned());
            }
            if let Some(folder) = folders.iter().find(|folder| is_on_network(folder)) {
                tracing::info!("{} is on a network file system, so polling", folder.display());
                self.system = None;
            } else if let Err(error) = system.watch(folders) {
                fall_back(&error);
                self.system = None;
            }
            folders = scanner.scan(&scope, changes);
        }
    }
}

fn fall_back(cause: &io::Error) {
    tracing::warn!("cannot watch for changes ({cause}), so polling for them instead");
}
