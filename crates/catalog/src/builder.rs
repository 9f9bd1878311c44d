//! Says where a catalog's skills come from, and which of them to serve.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use skillwire_protocol::SkillUri;

use crate::{
    Catalog, Diagnostic, Draft, Limits, Root, Snapshot,
    filters::{Filters, Globs},
    git,
    scan::{Tree, names},
};

/// A catalog could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A root, or a folder that links may lead to, is missing or closed to us.
    #[error("cannot open {0}: {1}")]
    Open(PathBuf, io::Error),
    /// A repair could not be written.
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    /// A git root cannot be fetched, and no cached commit may stand in.
    #[error("{0}")]
    Fetch(String),
    /// A glob, a prefix or the address of a repository is malformed.
    #[error("{0}")]
    Setting(String),
    /// A skill that was given in code cannot be served.
    #[error(transparent)]
    Draft(Box<Diagnostic>),
}

/// Sets up a [`Catalog`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    roots: Vec<Root>,
    drafts: Vec<Draft>,
    include: Vec<String>,
    exclude: Vec<String>,
    allowed_files: Vec<String>,
    settings: Settings,
}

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
    cache: Option<PathBuf>,
    pub(crate) filters: Filters,
    /// Whether a link may leave its skill only for one of the `link_targets`.
    pub(crate) confines_links: bool,
    pub(crate) always_polls: bool,
}

impl Settings {
    pub(crate) fn cache_folder(&self) -> PathBuf {
        let named = std::env::var_os("SKILLWIRE_CACHE_DIR").filter(|folder| !folder.is_empty());
        let chosen = self.cache.clone().or(named.map(PathBuf::from));
        chosen.unwrap_or_else(|| {
            dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("skillwire")
        })
    }

    /// How long a git root that has a last commit waits for a newer one before it starts.
    pub(crate) fn patience(&self) -> Duration {
        Duration::from_secs(if self.is_frozen && self.refresh.is_none() { 30 } else { 3 })
    }
}

impl Builder {
    /// Adds a root. Where two want the same URI, the earlier root has it.
    pub fn root(mut self, root: impl Into<Root>) -> Self {
        self.roots.push(root.into());
        self
    }

    /// Adds a skill that is made in code. It has its URI ahead of any root's skill.
    pub fn skill(mut self, draft: Draft) -> Self {
        self.drafts.push(draft);
        self
    }

    /// Adds several, such as those of [`embed!`](crate::embed).
    pub fn skills(self, drafts: impl IntoIterator<Item = Draft>) -> Self {
        drafts.into_iter().fold(self, Self::skill)
    }

    /// Serves only the skills that some such glob matches.
    ///
    /// A glob is tried on a skill's name, on its folder and on each folder above that, with the
    /// root's prefix and without. `*` stops at `/`, and a glob with no `/` matches at any depth.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.include.push(glob.into());
        self
    }

    /// Leaves out the skills, folders and files that the glob matches, however they are reached.
    ///
    /// It is tried as for [`Self::include`], over which it wins.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.exclude.push(glob.into());
        self
    }

    /// Serves the files that the glob matches even if they are likely secrets, or are hidden and
    /// not tracked by git. It is tried on a file's path in its skill, and under its root.
    pub fn allow_file(mut self, glob: impl Into<String>) -> Self {
        self.allowed_files.push(glob.into());
        self
    }

    /// Skips the skills that would need a repair. Off by default.
    pub fn strict(mut self, on: bool) -> Self {
        self.settings.is_strict = on;
        self
    }

    /// Leaves out the skills and files that git ignores. On by default.
    pub fn gitignore(mut self, on: bool) -> Self {
        self.settings.keeps_ignored = !on;
        self
    }

    /// Takes Markdown files for skills this deep. The default, 1, is directly in a root.
    pub fn markdown_depth(mut self, depth: usize) -> Self {
        self.settings.markdown_levels = depth;
        self
    }

    /// Lets links lead into `folder`, though not to its hidden files.
    pub fn allow_link_target(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.link_targets.push(folder.into());
        self
    }

    /// Follows a link that leaves its skill only into a folder of [`Self::allow_link_target`].
    ///
    /// Turn it on when callers see different skills, or the author of one skill could publish the
    /// files of a folder that is not theirs. Off by default.
    pub fn confine_links(mut self, on: bool) -> Self {
        self.settings.confines_links = on;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Follows changes to the roots. On by default, if the `watch` feature is.
    pub fn watch(mut self, on: bool) -> Self {
        self.settings.is_frozen = !on;
        self
    }

    /// Looks for changes by polling, and not by the system's notices. A root on a network file
    /// system is polled in any case, since no notice tells of another machine's changes.
    pub fn poll(mut self, on: bool) -> Self {
        self.settings.always_polls = on;
        self
    }

    /// Fetches git roots again at this interval. By default they stay at their first commit.
    pub fn refresh(mut self, interval: Duration) -> Self {
        self.settings.refresh = Some(interval);
        self
    }

    /// Where git roots are kept. By default it is `$SKILLWIRE_CACHE_DIR`, or else `skillwire` in the
    /// user's cache folder. Several processes may share it.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.cache = Some(folder.into());
        self
    }

    /// Serves a git root's last commit from the cache while its remote is down. On by default for
    /// [`Self::open`]. [`Self::scan`] and [`Self::check`] never do: they report on the present.
    pub fn cache_fallback(mut self, on: bool) -> Self {
        self.settings.falls_back_to_cache = on;
        self
    }

    /// Never reads `folder`, nor follows a link into it. It need not exist yet.
    ///
    /// For a program that writes skills into a folder inside one of its roots.
    pub fn skip_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.skipped_folders.push(folder.into());
        self
    }

    /// The roots that have been added.
    pub fn roots(&self) -> &[Root] {
        &self.roots
    }

    /// Scans once, blocking, and logs no diagnostic.
    pub fn scan(self) -> Result<Snapshot, Error> {
        Ok(self.scanned()?.snapshot())
    }

    pub(crate) fn scanned(self) -> Result<Tree, Error> {
        let mut tree = self.watch(false).cache_fallback(false).tree()?;
        git::check_out(&mut tree).1.map_or(Ok(()), |cause| Err(Error::Fetch(cause)))?;
        tree.rescan_all();
        Ok(tree)
    }

    /// Returns at once, and scans on another thread. Diagnostics go to `tracing` as they appear.
    pub fn open(self) -> Result<Catalog, Error> {
        Ok(Catalog::start(self.tree()?))
    }

    pub(crate) fn new() -> Self {
        let settings =
            Settings { markdown_levels: 1, falls_back_to_cache: true, ..Settings::default() };
        Self {
            roots: vec![],
            drafts: vec![],
            include: vec![],
            exclude: vec![],
            allowed_files: vec![],
            settings,
        }
    }

    pub(crate) fn tree(self) -> Result<Tree, Error> {
        let Self { roots, drafts, include, exclude, allowed_files, mut settings } = self;
        let globs = |patterns: &[String]| Globs::new(patterns).map_err(Error::Setting);
        settings.filters = Filters {
            include: globs(&include)?,
            exclude: globs(&exclude)?,
            allowed_files: globs(&allowed_files)?,
        };
        for folder in &mut settings.skipped_folders {
            *folder =
                real_path_to_be(folder).map_err(|error| Error::Open(folder.clone(), error))?;
        }
        for folder in &mut settings.link_targets {
            *folder = folder.canonicalize().map_err(|error| Error::Open(folder.clone(), error))?;
        }
        for Root { path, prefix, remote, .. } in &roots {
            let opened = match remote {
                Some(_) => Ok(()),
                None if path.is_dir() => path.read_dir().map(drop),
                None => path.metadata().and_then(|_| {
                    let name = path.file_name().unwrap_or_default().to_string_lossy();
                    let stem = names::markdown_stem(&name).or(names::archive_stem(&name));
                    stem.map(drop).ok_or_else(|| {
                        io::Error::other("it is not a folder, nor a .md, .zip or .skill file")
                    })
                }),
            };
            opened.map_err(|error| Error::Open(path.clone(), error))?;
            if let Some(Err(error)) = prefix.as_deref().map(SkillUri::from_path) {
                return Err(Error::Setting(format!("the prefix {error}")));
            }
        }
        let drafts = crate::draft::read_all(drafts, &settings)
            .map_err(|found| Error::Draft(found.into()))?;
        Ok(Tree::new(settings, roots, drafts))
    }
}

/// The real path that `folder` has, or will have once it is made.
fn real_path_to_be(folder: &Path) -> io::Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let existing = folder.ancestors().find(|above| above.exists()).unwrap_or(&folder);
    let rest = folder.strip_prefix(existing).unwrap_or(Path::new(""));
    Ok(existing.canonicalize()?.iter().chain(rest).collect())
}
