//! Writes a skill's folder whole, and tells what is in one.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use skillwire_protocol::Digest;
use tempfile::TempDir;

use super::Digests;
use crate::{Error, ErrorKind};

const STAGING: &str = ".skillwire-staging-";

pub(super) fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| ErrorKind::Setup.because(error).of(path.display())
}

/// Makes the folder, keeps other pulls out of it where the system can, and clears what a killed
/// one left.
pub(super) fn claim(folder: &Path) -> Result<Option<File>, Error> {
    fs::create_dir_all(folder).map_err(failed(folder))?;
    let guard = File::open(folder).ok();
    if let Some(Err(fs::TryLockError::WouldBlock)) = guard.as_ref().map(File::try_lock) {
        return Err(ErrorKind::Setup.because("another pull is writing there").of(folder.display()));
    }
    for entry in folder.read_dir().map_err(failed(folder))?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING) {
            fs::remove_dir_all(entry.path()).map_err(failed(&entry.path()))?;
        }
    }
    Ok(guard)
}

pub(super) fn staging(folder: &Path) -> io::Result<TempDir> {
    let staging = tempfile::Builder::new().prefix(STAGING).tempdir_in(folder)?;
    // By this mark, scanners know to pass a folder over.
    fs::write(
        staging.path().join("CACHEDIR.TAG"),
        "Signature: 8a477f597d28d172789f06886806bc55\n",
    )?;
    Ok(staging)
}

/// A skill's folder that is being written beside its place.
pub(super) struct Staged {
    staging: TempDir,
    pub(super) digests: Digests,
}

impl Staged {
    pub(super) fn new(into: &Path) -> Result<Self, Error> {
        Ok(Self { staging: staging(into).map_err(failed(into))?, digests: Digests::new() })
    }

    pub(super) fn write(&mut self, path: &str, bytes: &[u8]) -> Result<(), Error> {
        let file = self.staging.path().join("new").join(path);
        let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| File::create_new(&file)?.write_all(bytes))
            .map_err(failed(Path::new(path)))?;
        self.digests.insert(path.to_owned(), Digest::of(bytes));
        Ok(())
    }

    pub(super) fn put_at(self, target: &Path) -> Result<(), Error> {
        let (new, old) = (self.staging.path().join("new"), self.staging.path().join("old"));
        target.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed(target))?;
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, &new, CWD, target, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        if target.symlink_metadata().is_ok() {
            fs::rename(target, &old).map_err(failed(target))?;
        }
        fs::rename(&new, target)
            .inspect_err(|_| _ = fs::rename(&old, target))
            .map_err(failed(target))
    }
}

/// What is at `folder` inside `into`, or `None` if nothing is. Links are never followed.
pub(super) fn digests(into: &Path, folder: &str) -> Result<Option<Digests>, Error> {
    fn visit(path: &Path, name: String, digests: &mut Digests) -> io::Result<()> {
        let kind = path.symlink_metadata()?.file_type();
        if !kind.is_dir() {
            // A link or a pipe is nothing that we wrote, so it must count as an edit.
            digests.insert(
                if kind.is_file() { name } else { name + "/" },
                Digest::of(if kind.is_file() { fs::read(path)? } else { vec![] }),
            );
            return Ok(());
        }
        for entry in path.read_dir()? {
            let child = entry?.file_name();
            let separator = if name.is_empty() { "" } else { "/" };
            let name = format!("{name}{separator}{}", child.to_string_lossy());
            visit(&path.join(&child), name, digests)?;
        }
        Ok(())
    }
    let target = into.join(folder);
    if let Some((above, _)) =
        folder.split_once('/').filter(|(above, _)| into.join(above).is_symlink())
    {
        return Err(
            ErrorKind::Declined.because(format!("{} is a link", into.join(above).display()))
        );
    }
    if target.symlink_metadata().is_err() {
        return Ok(None);
    }
    let mut digests = Digests::new();
    visit(&target, String::new(), &mut digests).map_err(failed(&target))?;
    Ok(Some(digests))
}
