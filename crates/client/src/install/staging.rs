//! Writes a skill beside its place, and moves it in whole.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::disk::{self, failed};
use crate::error::{Error, ErrorKind};

const PREFIX: &str = ".skillwire-staging-";
/// The file that names the skill's folder while that is moved out of the way.
const DESTINATION: &str = "destination";

/// The lock on a target folder. Dropping it lets other pulls in.
pub(crate) struct FolderLock(File);

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is starting shares the open file.
        let _ = self.0.unlock();
    }
}

/// Makes the folder, keeps other pulls out of it where the system can, and clears what a killed
/// one left.
pub(crate) fn lock_folder(into: &Path) -> Result<Option<FolderLock>, Error> {
    let guard = open_folder(into)?;
    if is_busy(guard.as_ref()) {
        return Err(ErrorKind::Setup.because("another pull is writing there").of(into.display()));
    }
    clear_leftovers(into).map(|()| guard)
}

/// As [`lock_folder`], but waits its turn, and calls `on_wait` meanwhile.
pub(crate) async fn wait_for_folder(
    into: &Path,
    mut on_wait: impl FnMut(),
) -> Result<Option<FolderLock>, Error> {
    let guard = open_folder(into)?;
    while is_busy(guard.as_ref()) {
        on_wait();
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    clear_leftovers(into).map(|()| guard)
}

fn open_folder(into: &Path) -> Result<Option<FolderLock>, Error> {
    fs::create_dir_all(into).map_err(failed(into))?;
    Ok(File::open(into).ok().map(FolderLock))
}

/// Tries to take the lock, and tells whether another has it.
fn is_busy(guard: Option<&FolderLock>) -> bool {
    guard.is_some_and(|it| matches!(it.0.try_lock(), Err(fs::TryLockError::WouldBlock)))
}

/// Gives a file this text, whole or not at all. It keeps its mode.
pub(crate) fn replace_file(path: &Path, text: &str) -> Result<(), Error> {
    let old = disk::metadata(path).map_err(failed(path))?.filter(fs::Metadata::is_file);
    if old.is_some() && fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()) {
        return Ok(());
    }
    let staging = Staging::new(path.parent().unwrap_or(path))?;
    let new = staging.folder().join("file");
    disk::write_new(&new, text.as_bytes(), false)
        .and_then(|file| file.sync_all())
        .and_then(|()| old.map_or(Ok(()), |old| fs::set_permissions(&new, old.permissions())))
        .and_then(|()| fs::rename(&new, path))
        .map_err(failed(path))
}

fn clear_leftovers(into: &Path) -> Result<(), Error> {
    for entry in into.read_dir().map_err(failed(into))?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            clear(&entry.path()).map_err(failed(&entry.path()))?;
        }
    }
    Ok(())
}

/// Removes a staging folder. A skill that was moved out and never replaced goes back first.
fn clear(staging: &Path) -> io::Result<()> {
    let old = staging.join("old");
    if let Ok(name) = fs::read_to_string(staging.join(DESTINATION))
        && super::paths::Paths::of([&*name]).is_ok()
        && !staging.is_symlink()
        && disk::metadata(&old)?.is_some()
        && disk::metadata(&staging.with_file_name(&name))?.is_none()
    {
        fs::rename(old, staging.with_file_name(name))?;
    }
    disk::remove_tree(staging)
}

/// A folder inside the target in which files are prepared. Dropping it removes it.
pub(crate) struct Staging(PathBuf);

impl Staging {
    pub(crate) fn new(into: &Path) -> Result<Self, Error> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(into);
        let staging = Self(folder.map_err(failed(into))?.keep());
        // By this mark, scanners know to pass a folder over.
        fs::write(staging.0.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")
            .and_then(|()| fs::create_dir(staging.folder()))
            .map_err(failed(into))?;
        Ok(staging)
    }

    /// Where the new files are.
    pub(crate) fn folder(&self) -> PathBuf {
        self.0.join("new")
    }

    /// Writes a new file, which the caller has to sync.
    pub(crate) fn write(&self, path: &str, bytes: &[u8], is_executable: bool) -> io::Result<File> {
        let file = self.folder().join(path);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        disk::write_new(&file, bytes, is_executable)
    }

    /// Puts the new files at `name` in the target, and says where what was there is now.
    pub(crate) fn swap(&self, name: &str) -> io::Result<PathBuf> {
        let (new, old, place) = (self.folder(), self.0.join("old"), self.0.with_file_name(name));
        place.parent().map_or(Ok(()), fs::create_dir_all)?;
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, &new, CWD, &place, RenameFlags::EXCHANGE).is_ok() {
                return Ok(new);
            }
        }
        if disk::metadata(&place)?.is_some() {
            disk::write_new(&self.0.join(DESTINATION), name.as_bytes(), false)?.sync_all()?;
            fs::rename(&place, &old)?;
        }
        fs::rename(&new, &place)?;
        // The old folder must not go back, even if the new one is then removed.
        let _ = fs::remove_file(self.0.join(DESTINATION));
        Ok(old)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be cleared now is tried again, and reported, by the next pull.
        let _ = clear(&self.0);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::lock_folder;

    #[test]
    fn the_lock_ends_with_the_pull_even_if_its_file_is_still_open_elsewhere() {
        let folder = tempfile::tempdir().unwrap();
        let lock = lock_folder(folder.path()).unwrap().unwrap();
        let _inherited = lock.0.try_clone().unwrap();
        assert!(lock_folder(folder.path()).is_err());
        drop(lock);
        assert!(lock_folder(folder.path()).is_ok());
    }
}
