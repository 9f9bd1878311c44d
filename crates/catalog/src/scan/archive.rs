//! Reads a skill that is a `.zip` or `.skill` file. Nothing is ever unpacked to disk.

use std::{
    cell::Cell,
    collections::BTreeMap,
    ffi::OsStr,
    io::{self, BufReader, Read, Seek},
    path::Path,
    sync::Arc,
};

use skillwire_protocol::{SKILL_FILE, SkillUri};
use zip::ZipArchive;

use super::{
    Find, Tally,
    disk::{self, Dir, Stamp},
    ignores::{self, Ignores},
    main_file, names,
    walk::{Scan, unreadable},
};
use crate::{
    File,
    diagnostic::{Fault, code},
    document::Home,
    file::{Blob, Source},
};

/// The most bytes of an archive's table that are read, since the table is then held in memory.
const MAX_TABLE: u64 = 8 << 20;

/// A file that gives out only so many bytes.
struct Metered<'a> {
    file: BufReader<std::fs::File>,
    allowance: &'a Cell<u64>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.unwrap_or(0));
        left.map(|_| count).ok_or_else(|| io::Error::other("no table of contents within 8 MiB"))
    }
}

impl Seek for Metered<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.file.stream_position()
    }
}

fn open(file: std::fs::File, allowance: &Cell<u64>) -> io::Result<ZipArchive<Metered<'_>>> {
    allowance.set(MAX_TABLE);
    let archive = ZipArchive::new(Metered { file: BufReader::new(file), allowance })?;
    allowance.set(u64::MAX);
    Ok(archive)
}

/// Unpacks a member that is said to have `size` bytes, and stops as soon as that proves untrue.
fn unpack(archive: &mut ZipArchive<Metered>, index: usize, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive.by_index(index)?.take(size + 1).read_to_end(&mut bytes)?;
    match bytes.len() as u64 == size {
        true => Ok(bytes),
        false => Err(io::Error::other("a member is not of the size that it declares")),
    }
}

pub(crate) fn read(real: &Path, index: usize, size: u64) -> io::Result<Vec<u8>> {
    unpack(&mut open(disk::open(real)?.file, &Cell::default())?, index, size)
}

fn damaged(error: impl Into<io::Error>) -> Fault {
    code::BAD_ARCHIVE.fault(
        format!("the archive cannot be read: {}", error.into()),
        "zip the skill again, with no password",
    )
}

/// Each member's number and size, by its path.
type Members = BTreeMap<String, (usize, u64)>;

impl Scan<'_> {
    pub(super) fn archive(
        &self,
        dir: &Dir,
        name: &OsStr,
        stem: &str,
        find: &mut Find,
        before: Option<&Find>,
    ) {
        if let Some(before) = before.filter(|before| before.identity == find.identity)
            && let Some(stamp) =
                before.content.as_ref().and_then(|content| content.main().blob.stamp)
            && Some(stamp) == Stamp::at(dir, name)
        {
            (find.content, find.skill) = (before.content.clone(), before.skill.clone());
            return find.diagnostics.clone_from(&before.diagnostics);
        }
        let mut tally = Tally::new(&self.settings.limits);
        let location = find.file.clone();
        let main = self.unpack_skill(dir, name, stem, find, &mut tally);
        find.finish(main, tally, &location);
    }

    /// Gives the `SKILL.md`, and the other files to `tally`.
    fn unpack_skill(
        &self,
        dir: &Dir,
        name: &OsStr,
        stem: &str,
        find: &Find,
        tally: &mut Tally,
    ) -> Result<File, Fault> {
        let opened = disk::open_in(dir, name).map_err(|error| unreadable(&error))?;
        let (stamp, allowance) = (opened.stamp, Cell::default());
        let mut archive = open(opened.file, &allowance).map_err(damaged)?;
        let (top, mut members) = skill_members(members(&archive, &find.file, tally)?);
        let main =
            members.keys().find(|path| names::is_skill_file(path)).cloned().ok_or_else(|| {
                let is_skill = find
                    .file
                    .extension()
                    .is_some_and(|ending| ending.eq_ignore_ascii_case("skill"));
                let message = "the archive has no SKILL.md at its top or in its only folder";
                if is_skill { code::BAD_ARCHIVE } else { code::NOT_A_SKILL }
                    .fault(message, "zip each skill by itself")
            })?;

        let mut ignores = Ignores::default();
        for (path, (index, size)) in members.iter().filter(|_| !self.settings.keeps_ignored) {
            if names::last(path) == ignores::FILE {
                let bytes =
                    unpack(&mut archive, *index, ignores::MAX_BYTES.min(*size)).map_err(damaged)?;
                ignores.add(&path[..path.len() - ignores::FILE.len()], &bytes);
            }
        }
        members.retain(|path, _| {
            *path == main || !(path.split('/').any(names::is_hidden) || ignores.excludes_file(path))
        });
        let total = members.values().fold(0, |sum: u64, (_, size)| sum.saturating_add(*size));
        tally.expect(members.len(), total, 0);

        let real: Arc<Path> = find.identity.clone().unwrap_or_else(|| Path::new("").into());
        let home = top.as_deref().map_or(Home::Loose(stem), Home::Folder);
        let mut document = Err(code::OVER_LIMIT
            .fault(format!("its {SKILL_FILE} is too large"), "move the detail into other files"));
        for (path, (index, size)) in &members {
            let shown = find.file.join(path);
            if path.match_indices('/').any(|(at, _)| members.contains_key(&path[..at])) {
                tally.leave_out("a file has the name of its folder", "rename one of them", &shown);
            } else if tally.admits(*size, || shown.clone()) {
                let bytes = unpack(&mut archive, *index, *size).map_err(damaged)?;
                let blob = Blob::new(Source::Member(real.clone(), *index), &bytes, stamp);
                match *path == main {
                    true => document = main_file(blob, &bytes, home, &self.settings.limits),
                    false => tally.add(File::new(path.as_str(), blob)),
                }
            }
        }
        tally.refusal.take().map_or(document, Err)
    }
}

/// The members that are files with safe paths.
fn members(
    archive: &ZipArchive<Metered>,
    shown: &Path,
    tally: &mut Tally,
) -> Result<Members, Fault> {
    let mut members = Members::new();
    for index in 0..archive.len() {
        let member = archive.by_index_data(index).map_err(damaged)?;
        // macOS writes UTF-8 names without saying so, and Windows tools write backslashes.
        let name = match str::from_utf8(member.name_raw()) {
            Ok(name) => name.replace('\\', "/"),
            Err(_) => member.name().map_err(damaged)?.replace('\\', "/"),
        };
        let path = name.trim_start_matches("./");
        if path.is_empty() || path.ends_with('/') || path.split('/').any(names::is_passed_over) {
            continue;
        }
        if member.is_symlink() {
            tally.leave_out(
                &format!("its member `{path}` is a link"),
                "zip the file itself",
                shown,
            );
        } else if SkillUri::from_path(path).is_err() || path.get(1..3) == Some(":/") {
            tally.leave_out(
                &format!("the path of its member `{path}` is not a safe one"),
                "zip the skill again",
                shown,
            );
        } else {
            members.insert(path.to_owned(), (index, member.size()));
        }
    }
    Ok(members)
}

/// The members by their path inside the skill, and the folder that held them, if one did.
fn skill_members(members: Members) -> (Option<String>, Members) {
    let visible = members.keys().filter(|path| !names::is_hidden(path));
    let mut folders = visible.filter_map(|path| Some(path.split_once('/')?.0));
    let only = folders.next().filter(|first| folders.all(|other| other == *first));
    match only.filter(|_| !members.keys().any(|path| names::is_skill_file(path))) {
        Some(folder) => {
            let inside = |(path, member): (&String, &_)| {
                Some((path.strip_prefix(folder)?.strip_prefix('/')?.into(), *member))
            };
            (Some(folder.to_owned()), members.iter().filter_map(inside).collect())
        }
        None => (None, members),
    }
}
