//! The system's notices of changes, through the crate notify.

use std::{io, path::PathBuf};

use notify::{Config, ErrorKind, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher};

pub(super) struct SystemWatcher(RecommendedWatcher);

impl SystemWatcher {
    /// `changed` gets each path that has changed, or `None` if notices were lost.
    pub(super) fn new(changed: impl Fn(Option<PathBuf>) + Send + 'static) -> io::Result<Self> {
        let handler = move |notice: notify::Result<Event>| match notice {
            Ok(event) if !event.need_rescan() => {
                event.paths.into_iter().map(Some).for_each(&changed)
            }
            _ => changed(None),
        };
        // The default mask reports reads too, so that each rescan would cause the next.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        RecommendedWatcher::new(handler, config).map(Self).map_err(io::Error::other)
    }

    /// These systems watch a whole tree at once, so only the outermost folders are named.
    pub(super) fn watch(&mut self, mut folders: Vec<PathBuf>) -> io::Result<()> {
        let watched = self.0.watched_paths().unwrap_or_default();
        folders.retain(|folder| !watched.iter().any(|above| folder.starts_with(&above.path)));
        folders.sort();
        folders.dedup_by(|folder, above| folder.starts_with(above));
        let mut operations: Vec<_> = folders.into_iter().map(PathOp::watch_recursive).collect();
        while !operations.is_empty()
            && let Err(failure) = self.0.update_paths(operations)
        {
            // A folder that has gone since the scan is reported by the one above it.
            if !matches!(failure.source.kind, ErrorKind::PathNotFound) {
                return Err(io::Error::other(failure.source));
            }
            operations = failure.remaining;
        }
        Ok(())
    }
}
