//! What the builder was told, in the form that scans use.

use std::{path::PathBuf, sync::Arc, time::Duration};

use skillwire_protocol::Provenance;

use crate::{filters::Filters, limits::Limits};

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) is_strict: bool,
    pub(crate) keeps_ignored: bool,
    pub(crate) is_frozen: bool,
    /// Levels of folders below a root in which Markdown files are skills.
    pub(crate) markdown_levels: usize,
    pub(crate) link_targets: Vec<PathBuf>,
    pub(crate) refresh: Option<Duration>,
    /// Whether a git root whose remote is down is served from the cache.
    pub(crate) falls_back_to_cache: bool,
    /// Folders that are never read, as absolute paths.
    pub(crate) skipped_folders: Vec<PathBuf>,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) caches_scans: bool,
    pub(crate) filters: Filters,
    /// Whether a link may leave its skill only for one of the `link_targets`.
    pub(crate) confines_links: bool,
    pub(crate) always_polls: bool,
    /// Whether to mark the skills that an author does not mean for others.
    pub(crate) is_as_published: bool,
    /// That of its own skills, if it is a gateway.
    pub(crate) provenance: Option<Arc<Provenance>>,
}

impl Settings {
    pub(crate) fn is_watching(&self) -> bool {
        cfg!(feature = "watch") && !self.is_frozen
    }

    pub(crate) fn cache_folder(&self) -> PathBuf {
        let named = std::env::var_os("SKILLWIRE_CACHE_DIR").filter(|folder| !folder.is_empty());
        let chosen = self.cache.clone().or(named.map(PathBuf::from));
        chosen.unwrap_or_else(|| {
            dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("skillwire")
        })
    }

    /// How long a git root that has a last commit waits for a newer one before it starts.
    pub(crate) fn first_fetch_timeout(&self) -> Duration {
        Duration::from_secs(if self.is_frozen && self.refresh.is_none() { 30 } else { 3 })
    }
}
