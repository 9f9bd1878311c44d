//! Finds the skills under the roots, and remembers enough to look again cheaply.
//!
//! A root is cut into *units*: an outermost skill folder with all that is in it, an archive, or a
//! Markdown file. A change rescans the units that it touches, and within those only the files
//! whose [stamp](disk::Stamp) differs are read.

#[cfg(feature = "archives")]
pub(crate) mod archive;
pub(crate) mod disk;
mod find;
mod folder;
pub(crate) mod ignores;
mod links;
pub(crate) mod names;
mod walk;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Mutex,
};

pub(crate) use self::find::{Find, Kind, Tally, main_file};
use self::{links::Link, walk::Scan};
use crate::{Diagnostic, Root, Skill, Snapshot, builder::Settings, place};

/// What one entry outside any skill turned out to be.
#[derive(Debug, Default, PartialEq)]
struct Unit {
    /// Each skill comes before those nested in it.
    finds: Vec<Find>,
    diagnostics: Vec<Diagnostic>,
    links: Vec<Link>,
}

/// Where a root is now. It may be a link that is pointed elsewhere, or a folder that is replaced.
#[derive(Clone, Debug, PartialEq)]
struct Site {
    /// The folder, with no link in its path.
    real: PathBuf,
    /// The folder as diagnostics show it.
    shown: PathBuf,
    /// If the root is one file, its name in that folder.
    only: Option<PathBuf>,
    /// Tells the folder from another that is put in its place. `None` while there is none.
    identity: Option<(u64, u64)>,
    is_repository: bool,
    is_checkout: bool,
}

impl Site {
    /// `None` for a git root that has never been fetched.
    fn of(root: &Root) -> Option<Self> {
        if root.remote.is_some() && root.checkout.is_none() {
            return None;
        }
        let (mut folder, mut only) = (root.path.as_path(), None);
        if let (Some(parent), Some(name)) = (folder.parent(), folder.file_name())
            && folder.is_file()
        {
            only = (!names::is_skill_file(&name.to_string_lossy())).then(|| name.into());
            folder = parent;
        }
        let real = Path::new(".").join(folder).canonicalize().unwrap_or_else(|_| folder.into());
        Some(Self {
            shown: root.remote.as_ref().map_or_else(|| folder.into(), |remote| remote.shown()),
            identity: disk::identity(&real),
            is_repository: only.is_none()
                && root
                    .remote
                    .as_ref()
                    .map_or_else(|| real.join(".git").exists(), |git| git.subdir.is_empty()),
            is_checkout: root.remote.is_some(),
            only,
            real,
        })
    }
}

/// All that the scans have found.
pub(crate) struct Tree {
    pub(crate) settings: Settings,
    pub(crate) roots: Vec<Root>,
    sites: Vec<Option<Site>>,
    /// For each root, its units by their path under it.
    units: Vec<BTreeMap<PathBuf, Unit>>,
    drafts: Vec<Find>,
    has_changed: bool,
}

/// The paths to look at again, each with the number of its root.
type Scopes = BTreeSet<(usize, PathBuf)>;

impl Tree {
    pub(crate) fn new(settings: Settings, roots: Vec<Root>, drafts: Vec<Find>) -> Self {
        let units = roots.iter().map(|_| BTreeMap::new()).collect();
        let sites = vec![None; roots.len()];
        Self { settings, roots, sites, units, drafts, has_changed: true }
    }

    /// Scans every root. Like each scan, it returns the folders in which a change would matter.
    pub(crate) fn rescan_all(&mut self) -> Vec<PathBuf> {
        self.rescan((0..self.roots.len()).map(|root| (root, PathBuf::new())).collect(), true)
    }

    /// Scans what changes at these real paths may have touched.
    #[cfg(feature = "watch")]
    pub(crate) fn rescan_paths(&mut self, changed: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let mut scopes = Scopes::new();
        for (root, site) in self.sites.iter().enumerate() {
            let Some(site) = site else { continue };
            let inside = changed.iter().filter_map(|path| path.strip_prefix(&site.real).ok());
            scopes.extend(inside.filter_map(|path| Some((root, self.scope(root, path)?))));
            // A link may lead anywhere, and stamps make another look cheap.
            let linking = self.units[root].iter().filter(|(_, unit)| !unit.links.is_empty());
            scopes.extend(linking.map(|(path, _)| (root, path.clone())));
        }
        self.rescan(scopes, true)
    }

    /// The unit that holds `path`, or else the smallest part of the root that could become one.
    #[cfg(feature = "watch")]
    fn scope(&self, root: usize, path: &Path) -> Option<PathBuf> {
        let path = match path.file_name().map(|name| name.to_string_lossy()) {
            Some(name) if names::is_skill_file(&name) || names::marks_cache(&name) => {
                path.parent()?
            }
            _ => path,
        };
        if path.iter().any(|name| names::is_passed_over(&name.to_string_lossy())) {
            return None;
        }
        let unit = path.ancestors().filter(|above| self.units[root].contains_key(*above)).last();
        Some(unit.unwrap_or(path).to_owned())
    }

    /// Whether a root or a link now leads elsewhere, which no watch on a folder would report.
    #[cfg(feature = "watch")]
    pub(crate) fn has_moved(&self) -> bool {
        self.roots.iter().zip(&self.sites).any(|(root, site)| Site::of(root) != *site)
            || self
                .units
                .iter()
                .flat_map(BTreeMap::values)
                .flat_map(|unit| &unit.links)
                .any(Link::has_moved)
    }

    /// Reads the unit of `skill` whole, whatever the stamps say.
    pub(crate) fn reread(&mut self, skill: &Skill) {
        let holds_it = |unit: &Unit| {
            unit.finds
                .iter()
                .filter_map(|find| find.content.as_ref())
                .any(|c| *c.location == *skill.location())
        };
        let mut scopes = Scopes::new();
        for (root, (units, site)) in self.units.iter().zip(&self.sites).enumerate() {
            let Some(site) = site else { continue };
            let Ok(path) = skill.location().strip_prefix(&site.shown) else { continue };
            let above = path.ancestors().filter(|above| units.get(*above).is_some_and(holds_it));
            scopes.extend(above.map(|above| (root, above.to_owned())));
        }
        if scopes.is_empty() {
            self.rescan_all();
        } else {
            self.rescan(scopes, false);
        }
    }

    fn rescan(&mut self, mut scopes: Scopes, trusts_stamps: bool) -> Vec<PathBuf> {
        for (root, site) in self.roots.iter().map(Site::of).enumerate() {
            if std::mem::replace(&mut self.sites[root], site) != self.sites[root] {
                scopes.insert((root, PathBuf::new()));
                self.has_changed = true;
            }
        }
        let visited = Mutex::default();
        let mut last: Option<&(usize, PathBuf)> = None;
        for scope @ (root, path) in &scopes {
            let Some(site) = &self.sites[*root] else { continue };
            if last.is_some_and(|(done, above)| done == root && path.starts_with(above)) {
                continue;
            }
            last = Some(scope);
            let units = &mut self.units[*root];
            let old = units.range(path.clone()..).take_while(|(key, _)| key.starts_with(path));
            let known = old.clone().flat_map(|(_, unit)| &unit.finds).filter(|_| trusts_stamps);
            let scan = Scan {
                settings: &self.settings,
                sites: &self.sites,
                site,
                known: known.map(|find| (find.file.as_os_str(), find)).collect(),
                units,
                visited: &visited,
            };
            let found: BTreeMap<_, _> = scan.scope(path).into_iter().collect();
            let gone: Vec<_> =
                old.map(|(key, _)| key).filter(|key| !found.contains_key(*key)).cloned().collect();
            let new: BTreeMap<_, _> =
                found.into_iter().filter_map(|(key, unit)| Some((key, unit?))).collect();
            self.has_changed |= !gone.is_empty() || !new.is_empty();
            gone.iter().for_each(|key| _ = units.remove(key));
            if units.is_empty() { *units = new } else { units.extend(new) }
        }
        visited.into_inner().unwrap_or_default()
    }

    /// Whether a scan has found anything new since the last snapshot.
    pub(crate) fn has_changed(&self) -> bool {
        self.has_changed
    }

    pub(crate) fn snapshot(&mut self) -> Snapshot {
        self.has_changed = false;
        let mut diagnostics = Vec::new();
        let drafts = self.drafts.iter_mut().collect();
        let mut groups = vec![place::Group { prefix: None, is_repository: false, finds: drafts }];
        for ((root, site), units) in self.roots.iter().zip(&self.sites).zip(&mut self.units) {
            let mut finds = Vec::with_capacity(units.len());
            for (path, unit) in units {
                if !unit.diagnostics.is_empty() && self.settings.selects(&names::folder(path), None)
                {
                    diagnostics.extend_from_slice(&unit.diagnostics);
                }
                finds.extend(&mut unit.finds);
            }
            groups.push(place::Group {
                prefix: root.prefix.as_deref(),
                is_repository: site.as_ref().is_some_and(|site| site.is_repository),
                finds,
            });
        }
        place::snapshot(groups, diagnostics, &self.settings)
    }
}
