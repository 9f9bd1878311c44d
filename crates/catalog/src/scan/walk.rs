//! Walks the parts of a root that are outside any skill, in parallel.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use foldhash::HashMap;
use rayon::prelude::*;
use skillwire_protocol::SKILL_FILE;

use super::{
    FileCollector, Find, Kind, Site, Unit,
    disk::{self, Dir, Entry, FileFingerprint},
    ignores,
    links::skill_file_in,
    main_file, names,
    repository::{GitFiles, GitReader, GitRules},
};
use crate::{
    builder::Settings,
    diagnostic::{Diagnostic, Fault, code},
    document::Home,
    file::{Blob, File, Source},
    limits::size,
};

/// One pass over one part of one root.
pub(super) struct Scan<'a> {
    pub(super) settings: &'a Settings,
    pub(super) sites: &'a [Option<Site>],
    pub(super) site: &'a Site,
    /// What the pass before found there, by [`Find::file`].
    pub(super) known: HashMap<&'a OsStr, &'a Find>,
    pub(super) units: &'a BTreeMap<PathBuf, Unit>,
    pub(super) git: &'a GitReader,
    /// The folders in which a change would matter.
    pub(super) visited: &'a Mutex<Vec<PathBuf>>,
}

/// A place in a root.
#[derive(Clone)]
pub(super) struct At {
    /// The way there from the root.
    pub(super) path: PathBuf,
    pub(super) real: PathBuf,
    /// Whether that way goes through a link.
    pub(super) is_linked: bool,
    /// The rules of the folder that it is in.
    pub(super) git: GitRules,
}

impl At {
    pub(super) fn child(&self, name: &OsStr) -> Self {
        // `Path::join` would allocate twice.
        let join = |folder: &Path| {
            let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
            path.extend([folder.as_os_str(), name]);
            path
        };
        let (is_linked, git) = (self.is_linked, self.git.clone());
        Self { path: join(&self.path), real: join(&self.real), is_linked, git }
    }

    pub(super) fn depth(&self) -> usize {
        self.path.iter().count()
    }
}

/// An open folder.
pub(super) struct Folder {
    pub(super) dir: Dir,
    pub(super) entries: Vec<Entry>,
    /// Its place, with the rules for its entries.
    pub(super) at: At,
}

impl Folder {
    pub(super) fn is_cache(&self) -> bool {
        self.entries.iter().any(|entry| names::marks_cache(&entry.text()))
    }
}

/// `None` stands for a unit that is just as it was.
type Units = Vec<(PathBuf, Option<Unit>)>;

/// The `SKILL.md` among a folder's entries. The exact spelling sorts first.
pub(super) fn skill_file(entries: &[Entry]) -> Option<&Entry> {
    entries.iter().find(|entry| names::is_skill_file(&entry.text()) && !entry.kind.is_dir())
}

pub(super) fn unreadable(error: &io::Error) -> Fault {
    let fix = "make it a file or folder that the server may read";
    let fault = code::UNREADABLE.fault(format!("it cannot be read: {error}"), fix);
    Fault { is_transient: disk::is_transient(error), ..fault }
}

fn ignored() -> Fault {
    let fix = "add it to git, or pass --no-ignore";
    code::IGNORED.fault("this skill is left out: git ignores it", fix)
}

impl<'a> Scan<'a> {
    /// The units at or below `path`, which is not inside a skill.
    pub(super) fn scope(&self, path: &Path) -> Units {
        let path = match &self.site.only {
            Some(only) if only.starts_with(path) => only,
            Some(_) => return Units::new(),
            None => path,
        };
        let real = self.site.real.iter().chain(path).collect();
        let mut at = At { path: path.into(), real, is_linked: false, git: GitRules::default() };
        if self.site.only.is_some() {
            // Whoever names a file means to serve it, so git has no say.
            self.watch(&self.site.real);
        } else {
            match self.rules_at(self.site, &at.real) {
                Ok(rules) => at.git = rules,
                Err(error) => return self.report(&at, unreadable(&error)),
            }
        }
        if path.as_os_str().is_empty() {
            return self.directory(disk::open_dir(&at.real), &at);
        }
        match disk::open_parent(&at.real).and_then(|(dir, name)| Ok((Entry::at(&dir, name)?, dir)))
        {
            Ok((entry, dir)) => self.entry(&dir, &entry, at),
            Err(error) if disk::is_transient(&error) => self.report(&at, unreadable(&error)),
            // It has been deleted.
            Err(_) => Units::new(),
        }
    }

    /// The rules of git that reach the place `real` in a root.
    pub(super) fn rules_at(&self, site: &Site, real: &Path) -> io::Result<GitRules> {
        if site.is_checkout {
            return Ok(GitRules::of_checkout());
        }
        self.git.descend(self.git.above(&site.real)?, &site.real, real)
    }

    pub(super) fn shown(&self, at: &At) -> PathBuf {
        self.site.shown.join(&at.path).components().collect()
    }

    pub(super) fn watch(&self, real: &Path) {
        // Nothing edits a checkout.
        if !self.site.is_checkout
            && let Ok(mut visited) = self.visited.lock()
        {
            visited.push(real.into());
        }
    }

    /// Lists a folder, and reads the rules of git that it holds.
    pub(super) fn open(&self, dir: io::Result<Dir>, at: &At) -> io::Result<Folder> {
        let dir = dir?;
        let entries = disk::list(&dir)?;
        if !at.git.ignores(&at.real, true) {
            self.watch(&at.real);
        }
        let has = |name: &str| entries.iter().any(|entry| entry.name == name);
        let files = GitFiles { has_git: has(".git"), has_gitignore: has(ignores::FILE) };
        let at = At { git: self.git.enter(&at.git, &at.real, files)?, ..at.clone() };
        match disk::mounted_version(&dir, &entries) {
            // The version stands in the folder's place, so that URIs outlast an update.
            Some(name) => {
                let version = At { real: at.real.join(&name), is_linked: true, ..at };
                self.open(disk::open_child(&dir, &name), &version)
            }
            None => Ok(Folder { dir, entries, at }),
        }
    }

    /// The folder's `SKILL.md`, unless git ignores it.
    pub(super) fn served_skill_file<'f>(
        &self,
        folder: &'f Folder,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<&'f Entry> {
        let (main, at) = (skill_file(&folder.entries)?, &folder.at);
        if at.git.ignores(&at.real.join(&main.name), false) {
            diagnostics.push(ignored().at(self.shown(at)));
            return None;
        }
        Some(main)
    }

    /// Whether the operator has ruled this place out, as it was reached or where it really is.
    pub(super) fn is_excluded(&self, at: &At) -> bool {
        let is_skipped =
            |folder: &PathBuf| at.real.starts_with(folder) && !self.site.real.starts_with(folder);
        let (exclude, prefix) = (&self.settings.filters.exclude, self.site.prefix.as_deref());
        self.settings.skipped_folders.iter().any(is_skipped)
            || !exclude.is_empty()
                && (exclude.cover(prefix, &names::folder(&at.path))
                    || at.is_linked && self.is_real_place_excluded(&at.real))
    }

    pub(super) fn is_excluded_by_name(&self, find: &Find, main: Option<&File>) -> bool {
        let (exclude, prefix) = (&self.settings.filters.exclude, self.site.prefix.as_deref());
        let names = main.iter().flat_map(|main| &main.document).flat_map(|it| it.names());
        exclude.cover(prefix, &find.folder) || exclude.cover_name(prefix, &find.folder, names)
    }

    pub(super) fn collector(&self, find: &Find) -> FileCollector<'a> {
        FileCollector::new(self.settings, self.site.prefix.as_deref(), &find.folder)
    }

    fn report(&self, at: &At, fault: Fault) -> Units {
        self.found(at, Unit { diagnostics: vec![fault.at(self.shown(at))], ..Unit::default() })
    }

    /// Drops a known unit at once, so that another look at a root does not hold all of it twice.
    fn found(&self, at: &At, mut unit: Unit) -> Units {
        let is_known = !at.is_linked && self.units.get(&at.path) == Some(&unit);
        unit.finds.shrink_to_fit();
        vec![(at.path.as_path().into(), Some(unit).filter(|_| !is_known))]
    }

    pub(super) fn too_deep(&self) -> Fault {
        let most = self.settings.limits.folder_depth;
        let message = format!("this is over {most} levels of folders below its root");
        code::OVER_LIMIT.fault(message, "move it up, or serve it as a root")
    }

    fn directory(&self, dir: io::Result<Dir>, at: &At) -> Units {
        let folder = match at.depth() > self.settings.limits.folder_depth {
            true => Err(self.too_deep()),
            false => self.open(dir, at).map_err(|error| unreadable(&error)),
        };
        let folder = match folder {
            Ok(folder) => folder,
            Err(_) if at.git.ignores(&at.real, true) => return Units::new(),
            Err(fault) => return self.report(at, fault),
        };
        let mut unit = Unit::default();
        if let Some(main) = self.served_skill_file(&folder, &mut unit.diagnostics) {
            self.folder(&folder, main, &mut unit);
        } else if folder.entries.is_empty() && at.git.is_submodule(&at.real) {
            unit.diagnostics.push(super::collector::submodule().at(self.shown(at)));
        } else if !folder.is_cache() || at.depth() == 0 {
            let child =
                |entry: &Entry| self.entry(&folder.dir, entry, folder.at.child(&entry.name));
            let units = folder.entries.par_iter().flat_map_iter(child).collect();
            if unit.diagnostics.is_empty() && folder.at.real == at.real {
                return units;
            }
            // A mounted folder changes as a whole, and so does that of an ignored skill.
            self.merge(units, &mut unit);
        }
        self.found(at, unit)
    }

    fn merge(&self, units: Units, into: &mut Unit) {
        for (path, unit) in units {
            let unit = unit.unwrap_or_else(|| self.units[&path].clone());
            into.finds.extend(unit.finds);
            into.diagnostics.extend(unit.diagnostics);
            into.links.extend(unit.links);
        }
    }

    fn entry(&self, dir: &Dir, entry: &Entry, at: At) -> Units {
        let mut unit = Unit::default();
        match entry.kind {
            _ if names::is_passed_over(&entry.text()) || self.is_excluded(&at) => {}
            kind if kind.is_dir() => {
                return self.directory(disk::open_child(dir, &entry.name), &at);
            }
            kind if kind.is_symlink() => self.link(&at, &mut unit),
            _ => self.file(dir, &entry.name, &at, &mut unit),
        }
        if unit == Unit::default() { Units::new() } else { self.found(&at, unit) }
    }

    /// All that a link leads to is one unit, so that it is only ever reached through these rules.
    fn link(&self, at: &At, unit: &mut Unit) {
        let name = at.path.file_name().unwrap_or_default().to_string_lossy();
        let (could_be_skill, is_file) =
            (self.kind_of(&name, at.depth()).is_some(), at.real.is_file());
        if is_file && !could_be_skill {
            return;
        }
        if at.git.ignores(&at.real, !is_file) {
            let target = at.real.canonicalize().ok();
            if is_file || target.is_some_and(|real| matches!(skill_file_in(&real), Ok(Some(_)))) {
                unit.diagnostics.push(ignored().at(self.shown(at)));
            }
            return;
        }
        match self.follow_outside(at, &mut unit.links) {
            Ok(None) => {}
            Ok(Some(target)) if !is_file => {
                self.merge(self.directory(disk::open_dir(&target.real), &target), unit)
            }
            Ok(Some(target)) => match disk::open_parent(&target.real) {
                Ok((dir, name)) => self.file(&dir, name, &target, unit),
                Err(error) => unit.diagnostics.push(unreadable(&error).at(self.shown(at))),
            },
            Err(fault) => unit.diagnostics.push(fault.at(self.shown(at))),
        }
    }

    /// What kind of skill a file of this name would be at this depth, and its stem.
    pub(super) fn kind_of<'n>(&self, name: &'n str, depth: usize) -> Option<(Kind, &'n str)> {
        let is_near = depth <= self.settings.markdown_levels || self.site.only.is_some();
        let markdown =
            names::markdown_stem(name).filter(|_| is_near).map(|stem| (Kind::Markdown, stem));
        markdown.or(names::archive_stem(name).map(|stem| (Kind::Archive, stem)))
    }

    /// A file outside any skill, which is `name` in `dir`.
    fn file(&self, dir: &Dir, name: &OsStr, at: &At, unit: &mut Unit) {
        let (path, shown) = (names::folder(&at.path), self.shown(at));
        let Some((kind, stem)) = self.kind_of(names::last(&path), at.depth()) else { return };
        let is_root = self.site.only.is_some();
        let is_skill_file = names::is_skill_file(names::last(&path));
        if is_skill_file && !is_root {
            // It is that of an ignored skill, which has been reported.
            return;
        }
        let mut find =
            Find::new(kind, path.rsplit_once('.').map_or("", |(folder, _)| folder), &shown);
        (find.identity, find.is_linked) = (Some(at.real.as_path().into()), at.is_linked);
        let before = self.known.get(shown.as_os_str()).copied();
        if kind == Kind::Archive {
            #[cfg(feature = "archives")]
            self.archive(dir, name, stem, &mut find, before);
            #[cfg(not(feature = "archives"))]
            find.report(
                code::NOT_A_SKILL
                    .fault("this build reads no archives", "enable the `archives` feature"),
            );
        } else {
            let main = self.main(dir, name, &at.real, Home::Markdown(stem), before);
            find.finish(main, self.collector(&find), &shown);
            find.reuse(before);
        }
        let content = find.content.as_ref();
        let is_repository_doc =
            kind == Kind::Markdown && names::is_repository_doc(stem) && !is_root;
        let fault = if self.is_excluded_by_name(&find, content.and_then(|it| it.main())) {
            None
        } else if at.git.ignores(&at.real, false) {
            (content.is_some() && !is_repository_doc).then(ignored)
        } else if is_repository_doc {
            let message = "a file of this name is taken for a repository's own, and is not served";
            let fix =
                format!("if it is a skill, move it to `{}/{SKILL_FILE}`", stem.to_lowercase());
            let is_described = content.is_some_and(|content| content.document.is_described);
            is_described.then(|| code::NOT_A_SKILL.fault(message, fix))
        } else {
            unit.finds.push(find);
            let message =
                "this file is served alone, since its folder does not bear the skill's name";
            let fix = "to serve the files beside it too, give the folder as the root";
            is_skill_file.then(|| code::FILE_ALONE.fault(message, fix))
        };
        unit.diagnostics.extend(fault.map(|fault| fault.at(shown)));
    }

    /// The file that `before` had at `path`, if it has not been touched since.
    pub(super) fn unchanged<'f>(
        &self,
        before: Option<&'f Find>,
        path: &str,
        dir: &Dir,
        name: &OsStr,
        real: &Path,
    ) -> Option<&'f File> {
        let file = before?.content.as_ref()?.file(path)?;
        let is_same_place = matches!(&file.blob.source, Source::Disk(known) if known.as_os_str() == real.as_os_str());
        (is_same_place && file.blob.stamp? == FileFingerprint::at(dir, name)?).then_some(file)
    }

    /// Reads the `SKILL.md` that is `name` in `dir`.
    pub(super) fn main(
        &self,
        dir: &Dir,
        name: &OsStr,
        real: &Path,
        home: Home,
        before: Option<&Find>,
    ) -> Result<File, Fault> {
        if let Some(file) = self.unchanged(before, SKILL_FILE, dir, name, real) {
            return Ok(file.clone());
        }
        let limits = &self.settings.limits;
        let opened = disk::open_in(dir, name).map_err(|error| unreadable(&error))?;
        let bytes = opened.read(limits.file_bytes).map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => code::OVER_LIMIT.fault(
                format!("the file is over {}", size(limits.file_bytes)),
                "move the detail into other files",
            ),
            _ => unreadable(&error),
        })?;
        let blob = Blob::new(Source::Disk(real.into()), SKILL_FILE, &bytes);
        let blob = Blob { stamp: opened.stamp, is_executable: opened.is_executable, ..blob };
        main_file(blob, &bytes, home, limits)
    }
}
