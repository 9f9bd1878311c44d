//! Reads the disk without following links and without waiting on what is not a file.
//!
//! Every path here is one that the scan has resolved and allowed. Each of its folders is opened
//! from the one above with links refused, so swapping one for a link leads nowhere.

use std::{
    ffi::{OsStr, OsString},
    hash::BuildHasher,
    io::{self, Read},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
pub(super) use cap_std::fs::Dir;
use cap_std::fs::{FileType, Metadata, OpenOptions};
use sha2::{Digest as _, Sha256};
use skillwire_protocol::Digest;

/// A file that was changed this recently could change again within one tick of its clock.
const UNSETTLED: Duration = Duration::from_millis(20);

/// A hash of a file's size and times. While it stays the same, so do the file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    fn of(metadata: &Metadata) -> Option<Self> {
        let modified = metadata.modified().ok()?.into_std();
        #[cfg(unix)]
        let (changed, inode) = {
            use cap_std::fs::MetadataExt as Unix;
            let since =
                Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
            (SystemTime::UNIX_EPOCH + since, Unix::ino(metadata))
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        let is_settled =
            !SystemTime::now().duration_since(changed).is_ok_and(|age| age < UNSETTLED);
        let facts = (metadata.len(), modified, changed, inode);
        is_settled.then(|| Self(foldhash::quality::FixedState::default().hash_one(facts)))
    }

    pub(super) fn at(dir: &Dir, name: &OsStr) -> Option<Self> {
        Self::of(&dir.symlink_metadata(name).ok()?)
    }
}

pub(super) struct Entry {
    pub(super) name: OsString,
    pub(super) kind: FileType,
}

impl Entry {
    pub(super) fn at(dir: &Dir, name: &OsStr) -> io::Result<Self> {
        Ok(Self { name: name.into(), kind: dir.symlink_metadata(name)?.file_type() })
    }

    pub(super) fn text(&self) -> std::borrow::Cow<'_, str> {
        self.name.to_string_lossy()
    }
}

/// The entries of a folder, in order of name.
pub(super) fn list(dir: &Dir) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in dir.entries()? {
        let entry = entry?;
        match entry.file_type()? {
            // Some file systems do not say in the listing.
            kind if kind == FileType::unknown() => {
                entries.extend(Entry::at(dir, &entry.file_name()))
            }
            kind => entries.push(Entry { name: entry.file_name(), kind }),
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

pub(super) fn open_child(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    dir.open_dir_nofollow(name)
}

pub(super) fn open_dir(real: &Path) -> io::Result<Dir> {
    let is_name = |part: &Component| matches!(part, Component::Normal(_));
    let top: PathBuf = real.components().take_while(|part| !is_name(part)).collect();
    let top = Dir::open_ambient_dir(top, cap_std::ambient_authority())?;
    real.components().filter(is_name).try_fold(top, |dir, name| dir.open_dir_nofollow(name))
}

/// The folder that holds `real`, and its name there.
pub(super) fn open_parent(real: &Path) -> io::Result<(Dir, &OsStr)> {
    let (parent, name) = real.parent().zip(real.file_name()).ok_or(io::ErrorKind::NotFound)?;
    Ok((open_dir(parent)?, name))
}

pub(super) fn identity(real: &Path) -> Option<(u64, u64)> {
    let metadata = open_dir(real).ok()?.dir_metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// An open regular file.
pub(crate) struct Opened {
    pub(super) file: std::fs::File,
    pub(super) size: u64,
    pub(super) stamp: Option<Stamp>,
    pub(super) is_executable: bool,
}

pub(crate) fn open(real: &Path) -> io::Result<Opened> {
    open_parent(real).and_then(|(dir, name)| open_in(&dir, name))
}

pub(super) fn open_in(dir: &Dir, name: &OsStr) -> io::Result<Opened> {
    let file = dir
        .open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    #[cfg(unix)]
    let is_executable = cap_std::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    let is_executable = false;
    let (size, stamp) = (metadata.len(), Stamp::of(&metadata));
    Ok(Opened { file: file.into_std(), size, stamp, is_executable })
}

impl Opened {
    /// The bytes that the file had when it was opened, if those are at most `limit`.
    pub(crate) fn read(&self, limit: u64) -> io::Result<Vec<u8>> {
        if self.size > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut bytes = vec![0; self.size as usize];
        (&self.file).read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The digest of those bytes. Each thread of a scan holds only a piece of them at a time.
    pub(super) fn digest(&self) -> io::Result<Digest> {
        const PIECE: u64 = 64 << 10;
        let (mut hash, mut buffer) = (Sha256::new(), vec![0; self.size.min(PIECE) as usize]);
        for start in (0..self.size).step_by(PIECE as usize) {
            let piece = &mut buffer[..(self.size - start).min(PIECE) as usize];
            (&self.file).read_exact(piece)?;
            hash.update(piece);
        }
        Ok(<[u8; 32]>::from(hash.finalize()).into())
    }
}
