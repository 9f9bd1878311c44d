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
    Find, Kind, Site, Tally, Unit,
    disk::{self, Dir, Entry, Stamp},
    main_file, names,
};
use crate::{
    File,
    builder::Settings,
    diagnostic::{Fault, code},
    document::Home,
    file::{Blob, Source},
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
}

impl At {
    pub(super) fn child(&self, name: &OsStr) -> Self {
        // `Path::join` would allocate twice.
        let join = |folder: &Path| {
            let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
            path.extend([folder.as_os_str(), name]);
            path
        };
        Self { path: join(&self.path), real: join(&self.real), is_linked: self.is_linked }
    }

    pub(super) fn leading_to(&self, real: PathBuf) -> Self {
        Self { path: self.path.clone(), real, is_linked: true }
    }

    pub(super) fn depth(&self) -> usize {
        self.path.iter().count()
    }
}

/// `None` stands for a unit that is just as it was.
type Units = Vec<(PathBuf, Option<Unit>)>;

/// The `SKILL.md` among a folder's entries. The exact spelling sorts first.
pub(super) fn skill_file(entries: &[Entry]) -> Option<&Entry> {
    entries.iter().find(|entry| names::is_skill_file(&entry.text()) && !entry.kind.is_dir())
}

pub(super) fn is_cache(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| names::marks_cache(&entry.text()))
}

pub(super) fn unreadable(error: &io::Error) -> Fault {
    code::UNREADABLE.fault(
        format!("it cannot be read: {error}"),
        "make it a file or folder that the server may read",
    )
}

impl Scan<'_> {
    /// The units at or below `path`, which is not inside a skill.
    pub(super) fn scope(&self, path: &Path) -> Units {
        let path = match &self.site.only {
            Some(only) if only.starts_with(path) => only,
            Some(_) => return Units::new(),
            None => path,
        };
        let at = At {
            path: path.into(),
            real: self.site.real.iter().chain(path).collect(),
            is_linked: false,
        };
        if path.as_os_str().is_empty() {
            return self.directory(disk::open_dir(&at.real), &at);
        }
        if self.site.only.is_some() {
            self.visit(&self.site.real);
        }
        let opened =
            disk::open_parent(&at.real).and_then(|(dir, name)| Ok((Entry::at(&dir, name)?, dir)));
        opened.map(|(entry, dir)| self.entry(&dir, &entry, at)).unwrap_or_default()
    }

    pub(super) fn shown(&self, at: &At) -> PathBuf {
        self.site.shown.join(&at.path).components().collect()
    }

    pub(super) fn visit(&self, real: &Path) {
        // Nothing edits a checkout.
        if !self.site.is_checkout
            && let Ok(mut visited) = self.visited.lock()
        {
            visited.push(real.into());
        }
    }

    pub(super) fn list(&self, dir: io::Result<Dir>, at: &At) -> io::Result<(Dir, Vec<Entry>)> {
        let dir = dir?;
        let entries = disk::list(&dir)?;
        self.visit(&at.real);
        Ok((dir, entries))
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
        let message = format!(
            "this is over {} levels of folders below its root",
            self.settings.limits.folder_depth
        );
        code::OVER_LIMIT.fault(message, "move it up, or serve it as a root")
    }

    fn directory(&self, dir: io::Result<Dir>, at: &At) -> Units {
        if at.depth() > self.settings.limits.folder_depth {
            return self.report(at, self.too_deep());
        }
        let (dir, entries) = match self.list(dir, at) {
            Ok(listed) => listed,
            Err(error) => return self.report(at, unreadable(&error)),
        };
        let mut unit = Unit::default();
        if let Some(main) = skill_file(&entries) {
            // No skill is around this one to want its files.
            let _ = self.folder(&dir, at, &entries, main, &mut unit, false);
        } else if !is_cache(&entries) || at.depth() == 0 {
            let units = entries
                .par_iter()
                .flat_map_iter(|entry| self.entry(&dir, entry, at.child(&entry.name)));
            return units.collect();
        }
        self.found(at, unit)
    }

    fn entry(&self, dir: &Dir, entry: &Entry, at: At) -> Units {
        let mut unit = Unit::default();
        match entry.kind {
            _ if names::is_passed_over(&entry.text()) => {}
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
        if self.kind_of(&name, at).is_none() && at.real.is_file() {
            return;
        }
        match self.follow_outside(at, &mut unit.links) {
            Ok(None) => {}
            Ok(Some(there)) if there.real.is_dir() => {
                let units = self.directory(disk::open_dir(&there.real), &there);
                for inner in units.into_iter().filter_map(|(_, inner)| inner) {
                    unit.finds.extend(inner.finds);
                    unit.diagnostics.extend(inner.diagnostics);
                    unit.links.extend(inner.links);
                }
            }
            Ok(Some(there)) => match disk::open_parent(&there.real) {
                Ok((dir, name)) => self.file(&dir, name, &there, unit),
                Err(error) => unit.diagnostics.push(unreadable(&error).at(self.shown(at))),
            },
            Err(fault) => unit.diagnostics.push(fault.at(self.shown(at))),
        }
    }

    /// What kind of skill a file of this name would be here, and its stem.
    pub(super) fn kind_of<'n>(&self, name: &'n str, at: &At) -> Option<(Kind, &'n str)> {
        let is_near = at.depth() <= self.settings.markdown_levels || self.site.only.is_some();
        let markdown =
            names::markdown_stem(name).filter(|_| is_near).map(|stem| (Kind::Markdown, stem));
        markdown.or(names::archive_stem(name).map(|stem| (Kind::Archive, stem)))
    }

    /// A file outside any skill, which is `name` in `dir`.
    fn file(&self, dir: &Dir, name: &OsStr, at: &At, unit: &mut Unit) {
        let path = names::folder(&at.path);
        let shown = self.shown(at);
        let Some((kind, stem)) = self.kind_of(names::last(&path), at) else {
            if self.site.only.is_some() {
                let fault = code::UNREADABLE
                    .fault("it is not a skill", "give a folder, or a .md, .zip or .skill file");
                unit.diagnostics.push(fault.at(shown));
            }
            return;
        };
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
            find.finish(main, Tally::new(&self.settings.limits), &shown);
            find.reuse(before);
        }
        if kind == Kind::Markdown && names::is_paper(stem) && self.site.only.is_none() {
            if find.content.is_some_and(|content| content.document.is_described) {
                let message =
                    "a file of this name is taken for a repository's own, and is not served";
                let fix =
                    format!("if it is a skill, move it to `{}/{SKILL_FILE}`", stem.to_lowercase());
                unit.diagnostics.push(code::NOT_A_SKILL.fault(message, fix).at(shown));
            }
            return;
        }
        unit.finds.push(find);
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
        (is_same_place && file.blob.stamp? == Stamp::at(dir, name)?).then_some(file)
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
        main_file(Blob::new(Source::Disk(real.into()), &bytes, opened.stamp), &bytes, home, limits)
    }
}
