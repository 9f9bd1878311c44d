//! All that the sources have announced, from which each snapshot is made.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use crate::{
    admit::{Group, admit},
    changes::Announcement,
    diagnostic::Diagnostic,
    discovered::Discovery,
    names,
    place::place,
    published::{self, Listing},
    runner::Runner,
    settings::Settings,
    snapshot::Snapshot,
};

pub(crate) struct Inventory {
    settings: Arc<Settings>,
    sources: Vec<Announced>,
}

/// The sum of one source's announcements.
#[derive(Default)]
struct Announced {
    prefix: Option<String>,
    by_path: BTreeMap<Arc<Path>, Arc<Discovery>>,
    diagnostics: Vec<Diagnostic>,
    is_repository: bool,
    listing: Listing,
}

impl Inventory {
    pub(crate) fn new(settings: Arc<Settings>, runners: &[Runner]) -> Self {
        let prefixes = runners.iter().map(|runner| runner.status.prefix.clone());
        let sources = prefixes.map(|prefix| Announced { prefix, ..Announced::default() }).collect();
        Self { settings, sources }
    }

    /// Applies what the source of this number has announced. Returns whether anything changed.
    pub(crate) fn apply(&mut self, number: usize, announcement: Announcement) -> bool {
        let Announcement {
            added,
            removed,
            kept,
            removes_others,
            diagnostics,
            is_repository,
            listing,
        } = announcement;
        let source = &mut self.sources[number];
        let count = source.by_path.len();
        for path in &removed {
            source.by_path.remove(path);
        }
        if removes_others {
            source.by_path.retain(|path, _| added.contains_key(path) || kept.contains(path));
        }
        let mut has_changed = source.by_path.len() != count;
        if source.by_path.is_empty() {
            has_changed |= !added.is_empty();
            source.by_path = added;
        } else {
            for (path, new) in added {
                if !source.by_path.get(&path).is_some_and(|old| new.repeats(old)) {
                    source.by_path.insert(path, new);
                    has_changed = true;
                }
            }
        }
        if let Some(diagnostics) = diagnostics {
            has_changed |= source.diagnostics != diagnostics;
            source.diagnostics = diagnostics;
        }
        if let Some(is_repository) = is_repository {
            has_changed |= source.is_repository != is_repository;
            source.is_repository = is_repository;
        }
        if let Some(listing) = listing {
            has_changed |= source.listing != listing;
            source.listing = listing;
        }
        has_changed
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let (mut groups, mut diagnostics) = (Vec::new(), Vec::new());
        let include = &self.settings.filters.include;
        for source in &self.sources {
            let prefix = source.prefix.as_deref();
            let mut skills = Vec::with_capacity(source.by_path.len());
            for (path, discovery) in &source.by_path {
                if include.is_empty() || include.cover(prefix, &names::folder(path)) {
                    diagnostics.extend_from_slice(&discovery.diagnostics);
                }
                skills.extend(&discovery.skills);
            }
            diagnostics.extend_from_slice(&source.diagnostics);
            groups.push(Group { prefix, is_repository: source.is_repository, skills });
        }
        let mut skills = admit(groups, &self.settings, &mut diagnostics);
        if self.settings.is_as_published {
            for skills in skills.chunk_by_mut(|a, b| a.0.origin.source == b.0.origin.source) {
                let listing = &self.sources[skills[0].0.origin.source].listing;
                published::mark(skills, listing);
            }
        }
        diagnostics.extend(self.settings.filters.unused());
        Snapshot::new(place(skills), diagnostics)
    }
}
