//! Finds the skills under the roots, and remembers enough to look again cheaply.
//!
//! A root is cut into *units*: an outermost skill folder with all that is in it, an archive, or a
//! Markdown file. A change rescans the units that it touches, and within those only the files
//! whose [stamp](disk::FileFingerprint) differs are read.

mod admit;
#[cfg(feature = "archives")]
pub(crate) mod archive;
mod collector;
pub(crate) mod disk;
mod find;
mod folder;
pub(crate) mod ignores;
mod links;
pub(crate) mod names;
mod repository;
mod walk;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Mutex,
};

pub(crate) use self::{
    collector::FileCollector,
    find::{Find, main_file},
};
use self::{links::Link, repository::GitReader, walk::Scan};
pub(crate) use crate::skill::Kind;
use crate::{
    Diagnostic, Root, Skill, Snapshot,
    builder::Settings,
    diagnostic::code,
    document::{Document, Home, name},
    git::LeftOut,
    place,
};

/// What one entry outside any skill turned out to be.
#[derive(Clone, Debug, Default, PartialEq)]
struct Unit {
    /// Each skill comes before those nested in it.
    finds: Vec<Find>,
    diagnostics: Vec<Diagnostic>,
    links: Vec<Link>,
}

impl Unit {
    /// Why it could not be read whole, if another try may well succeed.
    fn transient_failure(&self) -> Option<&Diagnostic> {
        let of_skills = self.finds.iter().flat_map(|find| &find.diagnostics);
        self.diagnostics.iter().chain(of_skills).find(|found| found.fault.is_transient)
    }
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
    prefix: Option<String>,
    is_repository: bool,
    is_checkout: bool,
    /// What the commit has and its checkout lacks.
    left_out: Vec<LeftOut>,
}

impl Site {
    /// `None` for a git root that has never been fetched.
    fn of(root: &Root, settings: &Settings) -> Option<Self> {
        if root.remote.is_some() && root.checkout.is_none() {
            return None;
        }
        let (mut folder, mut only) = (root.path.as_path(), None);
        if let (Some(parent), Some(name)) = (folder.parent(), folder.file_name())
            && folder.is_file()
        {
            let is_skill_file = names::is_skill_file(&name.to_string_lossy());
            let means_folder = is_skill_file && is_named_as_its_folder(folder, settings);
            only = (!means_folder).then(|| name.into());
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
            prefix: root.prefix.clone(),
            is_checkout: root.remote.is_some(),
            left_out: root.checkout.iter().flat_map(|it| it.left_out()).cloned().collect(),
            only,
            real,
        })
    }
}

impl Site {
    /// A diagnostic for each submodule or file of the commit that its checkout lacks.
    fn gaps(&self, settings: &Settings) -> impl Iterator<Item = Diagnostic> {
        let exclude = &settings.filters.exclude;
        let gaps = self.left_out.iter().filter(|gap| {
            !exclude.cover(self.prefix.as_deref(), &gap.path)
                && !gap.path.split('/').any(names::is_passed_over)
        });
        gaps.map(|LeftOut { path, cause, is_submodule }| {
            let fault = if *is_submodule {
                collector::submodule()
            } else {
                collector::left_out(cause, "rename it")
            };
            fault.at(self.shown.join(path))
        })
    }
}

/// Whether a `SKILL.md` gives the name of its folder. If it does not, the folder may be anything,
/// such as that of the user's downloads.
fn is_named_as_its_folder(file: &Path, settings: &Settings) -> bool {
    let compare = || {
        let folder = Path::new(".").join(file.parent()?).canonicalize().ok()?;
        let folder = folder.file_name()?.to_str()?;
        let bytes = disk::open(&file.canonicalize().ok()?).ok()?.read(settings.limits.file_bytes);
        let document = Document::read(&bytes.ok()?, Home::Loose(""), &settings.limits).ok()?;
        let is_unnamed = |code| code == code::NO_NAME || code == code::NO_FRONTMATTER;
        let is_named = !document.faults.iter().any(|fault| is_unnamed(fault.code));
        let is_folders = |own: &str| own == folder || name::slug(folder).as_deref() == Some(own);
        Some(is_named && document.names().any(is_folders))
    };
    compare().unwrap_or(false)
}

/// All that the scans have found.
pub(crate) struct Tree {
    pub(crate) settings: Settings,
    pub(crate) roots: Vec<Root>,
    sites: Vec<Option<Site>>,
    /// For each root, its units by their path under it.
    units: Vec<BTreeMap<PathBuf, Unit>>,
    drafts: Vec<Find>,
    git: GitReader,
    has_changed: bool,
    /// Whether some part failed for a passing reason, and was left as it had been.
    needs_retry: bool,
}

/// The paths to look at again, each with the number of its root.
type Scopes = BTreeSet<(usize, PathBuf)>;

impl Tree {
    pub(crate) fn new(settings: Settings, roots: Vec<Root>, drafts: Vec<Find>) -> Self {
        let units = roots.iter().map(|_| BTreeMap::new()).collect();
        let sites = vec![None; roots.len()];
        let git = GitReader::new(settings.keeps_ignored);
        Self { settings, roots, sites, units, drafts, git, has_changed: true, needs_retry: false }
    }

    /// Scans every root. Like each scan, it returns the folders in which a change would matter.
    pub(crate) fn rescan_all(&mut self) -> Vec<PathBuf> {
        if self.git.is_stale() {
            self.git.forget();
        }
        self.rescan((0..self.roots.len()).map(|root| (root, PathBuf::new())).collect(), true)
    }

    /// Scans the roots that people edit, or all of them if a scan is to be tried again.
    #[cfg(feature = "watch")]
    pub(crate) fn rescan_editable(&mut self) -> Vec<PathBuf> {
        if self.needs_retry {
            return self.rescan_all();
        }
        if self.git.is_stale() {
            self.git.forget();
        }
        let editable = self.roots.iter().zip(0..).filter(|(root, _)| root.remote.is_none());
        self.rescan(editable.map(|(_, at)| (at, PathBuf::new())).collect(), true)
    }

    /// Scans what changes at these real paths may have touched.
    #[cfg(feature = "watch")]
    pub(crate) fn rescan_paths(&mut self, changed: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let mut scopes = Scopes::new();
        for (root, site) in self.sites.iter().enumerate() {
            let Some(site) = site.as_ref().filter(|site| !site.is_checkout) else { continue };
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
            Some(name) if names::decides_about_its_folder(&name) => path.parent()?,
            _ => path,
        };
        if path.iter().any(|name| names::is_passed_over(&name.to_string_lossy())) {
            return None;
        }
        let unit = path.ancestors().filter(|above| self.units[root].contains_key(*above)).last();
        Some(unit.unwrap_or(path).to_owned())
    }

    /// Whether something has changed that no watch on a folder would report, such as where a root or
    /// a link leads, or whether the last scan is to be tried again.
    #[cfg(feature = "watch")]
    pub(crate) fn is_stale(&self) -> bool {
        let has_moved = |(root, site): (_, &_)| Site::of(root, &self.settings) != *site;
        self.needs_retry
            || self.git.is_stale()
            || self.roots.iter().zip(&self.sites).any(has_moved)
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
        let mut failure = None;
        for (root, site) in self.roots.iter().map(|it| Site::of(it, &self.settings)).enumerate() {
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
                git: &self.git,
                visited: &visited,
            };
            let mut found = BTreeMap::new();
            for (key, unit) in scan.scope(path) {
                let cause = unit.as_ref().or(units.get(&key)).and_then(Unit::transient_failure);
                failure = failure.or(cause.cloned());
                let last_good = units.range(key.clone()..).take_while(|it| it.0.starts_with(&key));
                let mut last_good = last_good.map(|(key, _)| (key.clone(), None)).peekable();
                if cause.is_some() && last_good.peek().is_some() {
                    found.extend(last_good);
                } else {
                    found.insert(key.clone(), unit);
                }
            }
            let gone: Vec<_> =
                old.map(|(key, _)| key).filter(|key| !found.contains_key(*key)).cloned().collect();
            let new: BTreeMap<_, _> =
                found.into_iter().filter_map(|(key, unit)| Some((key, unit?))).collect();
            self.has_changed |= !gone.is_empty() || !new.is_empty();
            gone.iter().for_each(|key| _ = units.remove(key));
            if units.is_empty() { *units = new } else { units.extend(new) }
        }
        if let Some(cause) = failure.as_ref().filter(|_| !self.needs_retry) {
            let (path, message) = (cause.path().display(), cause.message());
            tracing::warn!("{path}: {message}; it stays as it was until another try succeeds");
        }
        let is_whole = (0..self.roots.len()).all(|root| scopes.contains(&(root, PathBuf::new())));
        self.needs_retry = failure.is_some() || (self.needs_retry && !is_whole);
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
        let mut groups = vec![admit::Group { prefix: None, is_repository: false, finds: drafts }];
        for ((root, site), units) in self.roots.iter().zip(&self.sites).zip(&mut self.units) {
            let mut finds = Vec::with_capacity(units.len());
            for (path, unit) in units {
                let include = &self.settings.filters.include;
                if include.is_empty() || include.cover(root.prefix.as_deref(), &names::folder(path))
                {
                    diagnostics.extend_from_slice(&unit.diagnostics);
                }
                finds.extend(&mut unit.finds);
            }
            diagnostics.extend(site.iter().flat_map(|site| site.gaps(&self.settings)));
            groups.push(admit::Group {
                prefix: root.prefix.as_deref(),
                is_repository: site.as_ref().is_some_and(|site| site.is_repository),
                finds,
            });
        }
        let skills = admit::admit(groups, &self.settings, &mut diagnostics);
        diagnostics.extend(self.settings.filters.unused());
        Snapshot::new(place::place(skills), diagnostics)
    }
}
