//! Reads a skill that is a folder: its `SKILL.md`, its files, and the skills nested in it.

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
};

use skillwire_protocol::SKILL_FILE;

use super::{
    Find, Kind, Tally, Unit,
    disk::{self, Dir, Entry},
    find::Outer,
    ignores::{self, Ignores},
    names,
    walk::{At, Scan, is_cache, skill_file, unreadable},
};
use crate::{
    File,
    diagnostic::{Fault, code},
    document::Home,
    file::{Blob, Source},
};

/// A skill's files but for its `SKILL.md`, for the skill around it; or the limit that they pass.
type Others = Result<Vec<File>, Fault>;

impl Scan<'_> {
    /// Adds the skill in `dir` to `unit`, and after it those nested in it.
    pub(super) fn folder(
        &self,
        dir: &Dir,
        at: &At,
        entries: &[Entry],
        main: &Entry,
        unit: &mut Unit,
        is_nested: bool,
    ) -> Others {
        let main_at = at.child(&main.name);
        let mut find = Find::new(Kind::Folder, &names::folder(&at.path), &self.shown(&main_at));
        let before = self.known.get(find.file.as_os_str()).copied();
        let folder_name =
            at.path.file_name().or(at.real.file_name()).unwrap_or_default().to_string_lossy();
        // A checkout lies in a folder of our naming.
        let home = match self.site.is_checkout && at.depth() == 0 {
            true => Home::Loose("skill"),
            false => Home::Folder(&folder_name),
        };
        let document = if main.kind.is_symlink() {
            self.follow_skill_file(&main_at, at, &mut unit.links).and_then(|real| {
                let (dir, name) = disk::open_parent(&real).map_err(|error| unreadable(&error))?;
                self.main(&dir, name, &real, home, before)
            })
        } else {
            self.main(dir, &main.name, &main_at.real, home, before)
        };
        find.is_linked = at.is_linked || main.kind.is_symlink();
        find.identity = match document.as_ref().map(|main| &main.blob.source) {
            Ok(Source::Disk(real)) => Some(real.clone()),
            _ => Some(main_at.real.into()),
        };
        if main.name != SKILL_FILE {
            find.report(
                code::FILE_NAME_CASE.fault("the file is served as `SKILL.md`", "rename it so"),
            );
        }

        let position = unit.finds.len();
        let tally = Tally::new(&self.settings.limits);
        let mut walk = Walk {
            scan: self,
            home: at,
            length: find.folder.len(),
            before,
            unit,
            tally,
            followed: vec![],
            linked_entries: 0,
        };
        let others = entries.iter().filter(|entry| entry.name != main.name);
        walk.entries(dir, at, others, Some(Inside::default()));
        let tally = walk.tally;
        let files = || if is_nested { tally.files.clone() } else { Vec::new() };
        let others = tally.refusal.clone().map_or_else(|| Ok(files()), Err);
        find.finish(document, tally, &self.shown(at));
        find.reuse(before);
        unit.finds.insert(position, find);
        others
    }
}

/// A folder whose files belong to the skill. Hidden and ignored ones are only searched for skills.
#[derive(Clone, Default)]
struct Inside {
    /// Empty, or ending in `/`.
    path: String,
    ignores: Ignores,
}

struct Walk<'a> {
    scan: &'a Scan<'a>,
    home: &'a At,
    /// Of the skill's [`Find::folder`].
    length: usize,
    before: Option<&'a Find>,
    unit: &'a mut Unit,
    tally: Tally<'a>,
    /// The links to folders that the walk is now inside.
    followed: Vec<PathBuf>,
    linked_entries: usize,
}

impl Walk<'_> {
    fn entries<'e>(
        &mut self,
        dir: &Dir,
        at: &At,
        entries: impl Iterator<Item = &'e Entry> + Clone,
        mut inside: Option<Inside>,
    ) {
        if let Some(inside) = inside.as_mut().filter(|_| !self.scan.settings.keeps_ignored)
            && entries.clone().any(|entry| entry.name == ignores::FILE)
            && let Err(error) = inside.ignores.read(dir, &inside.path)
        {
            // Without its rules, files that it keeps private would be served.
            let message = format!("`{}{}` cannot be read: {error}", inside.path, ignores::FILE);
            self.tally.refusal = Some(
                code::UNREADABLE
                    .fault(message, "make it a small, readable file, or pass --no-ignore"),
            );
        }
        for entry in entries {
            let name = entry.text();
            if names::is_passed_over(&name) {
                continue;
            }
            let here = at.child(&entry.name);
            let is_dir = entry.kind.is_dir() || (entry.kind.is_symlink() && here.real.is_dir());
            let own = inside
                .as_ref()
                .filter(|_| self.tally.refusal.is_none() && !names::is_hidden(&name));
            let mut own = own
                .map(|own| (own.path.clone() + &name, own))
                .filter(|(path, own)| !own.ignores.excludes(path, is_dir));
            if own.is_some() && !names::is_addressable(&name) {
                self.tally.leave_out(
                    "no URI can hold its name",
                    "rename it",
                    &self.scan.shown(&here),
                );
                own = None;
            }
            let below = |(path, own): (String, &Inside)| Inside {
                path: path + "/",
                ignores: own.ignores.clone(),
            };
            match own {
                own if entry.kind.is_dir() => {
                    self.directory(disk::open_child(dir, &entry.name), &here, own.map(below))
                }
                None => {}
                Some(own) if entry.kind.is_symlink() => {
                    let path = own.0.clone();
                    self.link(&here, &path, below(own));
                }
                Some((path, _)) => self.file(dir, &entry.name, &here, &path),
            }
        }
    }

    fn directory(&mut self, dir: io::Result<Dir>, at: &At, mut inside: Option<Inside>) {
        let (scan, limits) = (self.scan, &self.scan.settings.limits);
        let depth = at.depth() - self.home.depth();
        if inside.is_some() && !self.tally.expect(0, 0, depth) {
            inside = None;
        }
        if inside.is_none() && (depth > limits.folder_depth || !self.followed.is_empty()) {
            return;
        }
        let (dir, entries) = match scan.list(dir, at) {
            Ok((_, entries)) if is_cache(&entries) => return,
            Ok(listed) => listed,
            Err(error) => {
                return self.tally.leave_out(
                    &error.to_string(),
                    "let the server read it",
                    &scan.shown(at),
                );
            }
        };
        if !self.followed.is_empty() {
            // Links to links can multiply a few empty folders without end.
            self.linked_entries += entries.len();
            if self.linked_entries > limits.files {
                self.tally.expect(self.linked_entries, 0, 0);
                return;
            }
        }
        match skill_file(&entries) {
            Some(_) if !self.followed.is_empty() => {
                self.tally.leave_out(
                    "a link leads to it, and it is another skill",
                    "link to a shared folder",
                    &scan.shown(at),
                );
            }
            Some(main) if at.depth() <= limits.folder_depth => {
                self.nested(&dir, at, &entries, main, inside)
            }
            main => {
                self.unit.diagnostics.extend(main.map(|_| scan.too_deep().at(scan.shown(at))));
                self.entries(&dir, at, entries.iter(), inside);
            }
        }
    }

    /// A nested skill's files are this skill's too.
    fn nested(
        &mut self,
        dir: &Dir,
        at: &At,
        entries: &[Entry],
        main: &Entry,
        inside: Option<Inside>,
    ) {
        let position = self.unit.finds.len();
        let others = self.scan.folder(dir, at, entries, main, self.unit, true);
        let inner = &mut self.unit.finds[position];
        let outer = inner.outer.insert(Outer { length: self.length, lists_it: false });
        let Some(Inside { path, ignores }) = inside else { return };
        let moved =
            |file: &File| File { path: format!("{path}{}", file.path).into(), ..file.clone() };
        let others = others.unwrap_or_else(|fault| {
            self.tally.refusal.get_or_insert(fault);
            Vec::new()
        });
        let kept: Vec<_> =
            others.iter().map(moved).filter(|file| !ignores.excludes_file(&file.path)).collect();
        let is_whole = kept.len() == others.len();
        kept.into_iter().for_each(|file| self.tally.add(file));

        // One URI means one sequence of bytes: if it lies below us, we list its repaired SKILL.md.
        let is_at_home = |name: &str| at.path.file_name() == Some(name.as_ref());
        if let Some(content) =
            inner.content.as_ref().filter(|content| is_whole && is_at_home(&content.document.name))
        {
            outer.lists_it = true;
            self.tally.add(moved(content.main()));
        } else if !ignores.excludes(&format!("{path}{}", main.text()), false) {
            let inside = Inside { path, ignores };
            self.entries(dir, at, [main].into_iter(), Some(inside));
        }
    }

    fn link(&mut self, at: &At, path: &str, below: Inside) {
        let scan = self.scan;
        let real = match scan.follow_in_skill(at, self.home, &self.followed, &mut self.unit.links) {
            Ok(real) => real,
            Err(fault) => return self.tally.diagnostics.push(fault.at(scan.shown(at))),
        };
        let there = at.leading_to(real);
        if there.real.is_dir() {
            self.followed.push(at.real.clone());
            self.directory(disk::open_dir(&there.real), &there, Some(below));
            self.followed.pop();
        } else {
            match disk::open_parent(&there.real) {
                Ok((dir, name)) => self.file(&dir, name, &there, path),
                Err(error) => self.unreadable(&error, &scan.shown(at)),
            }
        }
    }

    fn file(&mut self, dir: &Dir, name: &OsStr, at: &At, path: &str) {
        let scan = self.scan;
        let shown = || scan.shown(at);
        if let Some(file) = self.scan.unchanged(self.before, path, dir, name, &at.real) {
            if self.tally.admits(file.blob.size, shown) {
                self.tally.add(File::new(path, file.blob.clone()));
            }
            return;
        }
        let read = disk::open_in(dir, name).and_then(|opened| {
            if self.tally.admits(opened.size, shown) {
                let blob = Blob {
                    source: Source::Disk(at.real.as_path().into()),
                    digest: opened.digest()?,
                    size: opened.size,
                    stamp: opened.stamp,
                    is_executable: opened.is_executable,
                };
                self.tally.add(File::new(path, blob));
            }
            Ok(())
        });
        read.unwrap_or_else(|error| self.unreadable(&error, &shown()));
    }

    fn unreadable(&mut self, error: &io::Error, shown: &Path) {
        self.tally.leave_out(&error.to_string(), "make it a file that the server may read", shown);
    }
}
