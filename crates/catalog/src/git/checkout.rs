//! The checkouts of one git root: written whole, checked before use, and removed when unused.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::{
    extract::extract,
    manifest::{LeftOut, Manifest},
    repository::Repository,
};

/// The files of one commit. They stay on disk for as long as this lives.
#[derive(Debug)]
pub(crate) struct Checkout {
    pub(crate) commit: String,
    pub(super) tree: String,
    pub(crate) path: PathBuf,
    /// Whether they were written just now. At a path that was known, they had been damaged.
    pub(crate) is_new: bool,
    manifest: Manifest,
    checkouts: Checkouts,
    _in_use: File,
}

impl Checkout {
    /// Each submodule or file of the commit that was not written.
    pub(crate) fn left_out(&self) -> &[LeftOut] {
        &self.manifest.left_out
    }

    /// Writes the files again if any is damaged. Failing that it removes them all, and the next
    /// fetch brings them back.
    pub(crate) fn repair(&self) {
        if self.manifest.matches(&self.path).is_ok_and(|matches| !matches)
            && self.checkouts.open(&self.commit, &self.tree).is_err()
        {
            let _ = self.checkouts.discard(&self.path);
        }
    }
}

/// The `trees` folder of a store, and the repository from which it is filled.
#[derive(Clone, Debug)]
pub(super) struct Checkouts {
    pub(super) folder: PathBuf,
    pub(super) repository: Repository,
}

/// Opens a file that exists to be locked. In a read-only cache it must exist already.
fn lock_file(path: &Path) -> io::Result<File> {
    let opened = File::options().create(true).truncate(false).write(true).open(path);
    opened.or_else(|error| File::open(path).map_err(|_| error))
}

/// Replaces a file whole, so that no reader sees half of it.
pub(super) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let staged = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    fs::write(&staged, bytes)?;
    Ok(staged.persist(path).map(drop)?)
}

impl Checkouts {
    /// The checkout of `tree`, which is written first unless it is there and intact.
    ///
    /// One with no manifest is from a release that kept no executable bits, and is written again.
    pub(super) fn open(&self, commit: &str, tree: &str) -> io::Result<Checkout> {
        let _lock = self.lock()?;
        let path = self.folder.join(tree);
        let in_use = lock_file(&path.with_extension("use"))?;
        in_use.lock_shared()?;
        let (manifest, is_new) = match Manifest::read(&path.with_extension("json")) {
            Some(manifest) if manifest.matches(&path)? => (manifest, false),
            _ => (self.write(tree, &path)?, true),
        };
        let (commit, tree, checkouts) = (commit.into(), tree.into(), self.clone());
        Ok(Checkout { commit, tree, path, is_new, manifest, checkouts, _in_use: in_use })
    }

    /// This is not the lock of a fetch, so a remote that hangs keeps nobody from the cache.
    fn lock(&self) -> io::Result<File> {
        let lock = lock_file(&self.folder.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    fn write(&self, tree: &str, path: &Path) -> io::Result<Manifest> {
        let staged = tempfile::tempdir_in(&self.folder)?;
        let left_out = extract(&self.repository.path, tree, staged.path())?;
        let manifest = Manifest::of(staged.path(), left_out)?;
        write_atomically(&path.with_extension("json"), &serde_json::to_vec(&manifest)?)?;
        // The old files are deleted only once the new ones are in place.
        let _old = self.discard(path)?;
        fs::rename(staged.path(), path)?;
        Ok(manifest)
    }

    /// Moves whatever is at `path` into a folder that is deleted when it is dropped. So half a
    /// checkout never bears the name of a whole one.
    fn discard(&self, path: &Path) -> io::Result<tempfile::TempDir> {
        let bin = tempfile::tempdir_in(&self.folder)?;
        match fs::rename(path, bin.path().join("tree")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(bin),
        }
    }

    /// Removes the checkouts that nobody uses, and any that a crash left half written.
    pub(super) fn sweep(&self) -> io::Result<()> {
        let _lock = self.lock()?;
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            let marker = path.with_extension("use");
            if path.is_dir()
                && let Ok(in_use) = lock_file(&marker)
                && in_use.try_lock().is_ok()
                && self.discard(&path).is_ok()
            {
                let _ = fs::remove_file(path.with_extension("json"));
                let _ = fs::remove_file(marker);
            }
        }
        Ok(())
    }
}
