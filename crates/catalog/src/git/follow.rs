//! Gives each git root its first checkout, and then moves it from one whole commit to the next.

use std::{
    sync::{Arc, mpsc},
    time::{Duration, Instant, UNIX_EPOCH},
};

use super::{Checkout, store::Store};
use crate::{Catalog, Root, scan::Tree};

type Update = Result<Checkout, String>;

pub(crate) struct Follower {
    root: usize,
    store: Arc<Store>,
    /// The first fetch, while it runs.
    pending: Option<mpsc::Receiver<Update>>,
    /// Why the last fetch failed. The log says so once, and not at each try.
    trouble: Option<String>,
}

/// Fetches every git root, blocking. The message is of one that has nothing to serve.
///
/// If the settings allow it, a root whose remote is down or slow starts at its cached commit.
pub(crate) fn check_out(tree: &mut Tree) -> (Vec<Follower>, Option<String>) {
    let (mut followers, mut failure, started) = (Vec::new(), None, Instant::now());
    let (patience, falls_back) = (tree.settings.patience(), tree.settings.falls_back_to_cache);
    for (root, remote) in
        tree.roots.iter().enumerate().filter_map(|(at, root)| Some((at, root.remote.clone()?)))
    {
        let store = Arc::new(Store::new(*remote, &tree.settings.cache_folder()));
        let ((sender, pending), fetcher) = (mpsc::channel(), store.clone());
        std::thread::spawn(move || _ = sender.send(fetcher.update()));
        followers.push(Follower { root, store, pending: Some(pending), trouble: None });
    }
    for follower in &mut followers {
        let root = &mut tree.roots[follower.root];
        let mut update = follower.first_fetch(patience.saturating_sub(started.elapsed()));
        if falls_back
            && !matches!(update, Some(Ok(_)))
            && let Some(last) = follower.store.last()
        {
            (root.path, root.checkout) = (last.path.clone(), Some(last.into()));
        } else if update.is_none() {
            update = follower.first_fetch(Duration::MAX);
        }
        let update = update.unwrap_or_else(|| Err("the remote is slow to answer".into()));
        if let (Err(cause), None) = (&update, &root.checkout) {
            failure = Some(format!("cannot fetch {}: {cause}", follower.store.remote));
        }
        follower.apply(update, root);
    }
    (followers, failure)
}

/// Undoes any damage to the roots' checkouts. A scan believes what is on disk, so this must come
/// before each scan of a checkout that has been in use for a while.
pub(crate) fn repair(roots: &[Root]) {
    roots.iter().filter_map(|root| root.checkout.as_deref()).for_each(Checkout::repair);
}

impl Follower {
    /// The outcome of the first fetch, if it comes in time.
    fn first_fetch(&mut self, timeout: Duration) -> Option<Update> {
        let update = self.pending.as_ref()?.recv_timeout(timeout).ok()?;
        self.pending = None;
        Some(update)
    }

    /// Whether the root needs another scan.
    fn apply(&mut self, update: Update, root: &mut Root) -> bool {
        let (remote, before) = (&self.store.remote, root.checkout.as_ref().map(|old| &old.commit));
        match update {
            Ok(checkout) => {
                let has_recovered = self.trouble.take().is_some();
                if has_recovered || before != Some(&checkout.commit) {
                    tracing::info!("{remote} is at commit {}", checkout.commit);
                }
                let has_moved = root.path != checkout.path || checkout.is_new || has_recovered;
                (root.path, root.checkout) = (checkout.path.clone(), Some(checkout.into()));
                has_moved
            }
            Err(cause) => {
                if let Some(commit) = before.filter(|_| self.trouble.is_none()) {
                    tracing::warn!(
                        "cannot fetch {remote}, so still serving commit {commit}: {cause}"
                    );
                }
                self.trouble = Some(cause);
                false
            }
        }
    }

    /// Follows the ref on a thread of its own, until the catalog is dropped.
    pub(crate) fn start(mut self, catalog: &Catalog) {
        let (shared, interval) = (Arc::downgrade(&catalog.0), catalog.tree().settings.refresh);
        std::thread::spawn(move || {
            let (store, first) =
                (self.store.clone(), self.pending.take().and_then(|pending| pending.recv().ok()));
            let later = std::iter::from_fn(|| interval.map(sleep_to_next).map(|()| store.update()));
            for update in first.into_iter().chain(later) {
                let Some(catalog) = shared.upgrade().map(Catalog) else { return };
                catalog.update(|tree| {
                    let root = &mut tree.roots[self.root];
                    if self.apply(update, root) {
                        repair(&tree.roots);
                        tree.rescan_all();
                    }
                });
            }
        });
    }
}

/// Wakes when the clock is at a multiple of the interval. Replicas then fetch together whenever they
/// started, and disagree for as long as a fetch takes and not for most of an interval.
fn sleep_to_next(interval: Duration) {
    std::thread::sleep(until_next(interval, UNIX_EPOCH.elapsed().unwrap_or_default()));
}

fn until_next(interval: Duration, now: Duration) -> Duration {
    let past = now.as_nanos().checked_rem(interval.as_nanos()).unwrap_or_default();
    interval.saturating_sub(Duration::from_nanos(past as u64))
}

#[cfg(test)]
mod tests {
    use super::{Duration, until_next};

    #[test]
    fn replicas_fetch_together_whenever_they_started() {
        let seconds = Duration::from_secs;
        for now in [600, 601, 659].map(seconds) {
            assert_eq!(now + until_next(seconds(60), now), seconds(660));
        }
        assert_eq!(until_next(Duration::ZERO, seconds(600)), Duration::ZERO);
    }
}
