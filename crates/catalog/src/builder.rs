//! Says where a catalog's skills come from, and which of them to serve.

use std::{io, path::PathBuf, time::Duration};

use globset::{GlobBuilder, GlobSet};
use skillwire_protocol::SkillUri;

use crate::{
    Catalog, Diagnostic, Draft, Limits, Root, Snapshot, git,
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
    /// A git root cannot be fetched, and never was.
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
    include: GlobSet,
    exclude: GlobSet,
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

    /// Whether `--include` and `--exclude` let the skill of this folder and name through.
    pub(crate) fn selects(&self, folder: &str, name: Option<&str>) -> bool {
        let hits = |globs: &GlobSet| {
            let above = folder.match_indices('/').map(|(at, _)| &folder[..at]);
            above.chain([folder]).chain(name).any(|path| globs.is_match(path))
        };
        (self.include.is_empty() || hits(&self.include))
            && (self.exclude.is_empty() || !hits(&self.exclude))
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
    /// A glob is tried on a skill's [folder](crate::Skill::folder), on each folder above that, and
    /// on its name. `*` stops at `/`, and a glob with no `/` matches at any depth.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.include.push(glob.into());
        self
    }

    /// Leaves out the skills that the glob matches, as for [`Self::include`], over which it wins.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.exclude.push(glob.into());
        self
    }

    /// Skips the skills that would need a repair. Off by default.
    pub fn strict(mut self, on: bool) -> Self {
        self.settings.is_strict = on;
        self
    }

    /// Leaves out the files that a `.gitignore` inside a skill excludes. On by default.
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
        Self { roots: vec![], drafts: vec![], include: vec![], exclude: vec![], settings }
    }

    pub(crate) fn tree(self) -> Result<Tree, Error> {
        let Self { roots, drafts, include, exclude, mut settings } = self;
        (settings.include, settings.exclude) = (globs(&include)?, globs(&exclude)?);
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

fn globs(patterns: &[String]) -> Result<GlobSet, Error> {
    let malformed = |error: globset::Error| Error::Setting(error.to_string());
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let pattern = pattern.trim_end_matches('/');
        let anchored = match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
            Some(rest) => rest.to_owned(),
            None if pattern.contains('/') => pattern.to_owned(),
            None => format!("**/{pattern}"),
        };
        set.add(GlobBuilder::new(&anchored).literal_separator(true).build().map_err(malformed)?);
    }
    set.build().map_err(malformed)
}
