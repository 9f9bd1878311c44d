//! The three calls that a scan makes for every folder and file.

use std::{ffi::OsStr, io};

use cap_std::fs::FileType;

use super::{Dir, EntryKind, Stamps};

pub(super) use self::open_child as open_to_descend;

#[cfg(not(windows))]
pub(crate) fn open_child(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    cap_fs_ext::DirExt::open_dir_nofollow(dir, name)
}

/// Opens the folder as a file is opened, since cap-std's own way keeps the user from deleting or
/// renaming it meanwhile.
#[cfg(windows)]
pub(crate) fn open_child(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
    use cap_std::fs::{OpenOptions, OpenOptionsExt};
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    let folder = dir.open_with(name, &options)?;
    if !folder.metadata()?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    Ok(Dir::from_std_file(folder.into_std()))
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
