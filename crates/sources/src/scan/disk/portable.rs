//! The three calls that a scan makes for every folder and file.

use std::{ffi::OsStr, io};

use cap_fs_ext::DirExt;
use cap_std::fs::FileType;

use super::{Dir, EntryKind, Stamps};

pub(crate) fn open_child(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    dir.open_dir_nofollow(name)
}

pub(super) fn each_entry(
    dir: &Dir,
    mut found: impl FnMut(&OsStr, Option<EntryKind>),
) -> io::Result<()> {
    for entry in dir.entries()? {
        let entry = entry?;
        let kind = Some(entry.file_type()?).filter(|kind| *kind != FileType::unknown());
        found(&entry.file_name(), kind.map(EntryKind::of));
    }
    Ok(())
}

pub(super) fn stamps(dir: &Dir, name: &OsStr) -> Option<Stamps> {
    Stamps::of(&dir.symlink_metadata(name).ok()?)
}
