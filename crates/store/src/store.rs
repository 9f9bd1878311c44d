//! A folder of the cache, which several processes may share.
//!
//! ```text
//! FOLDER/lock      held by whoever checks, writes or removes entries
//!        KEY       an entry: a folder or a file
//!        KEY.use   locked, shared, by each process that uses the entry; its time is the last use
//!        KEY.*     whatever else belongs to the entry
//! ```

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::write::DRAFT_PREFIX;

/// An entry that has not been used for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// A folder of entries that are removed once they are no longer used.
#[derive(Clone, Debug, PartialEq)]
pub struct Store(PathBuf);

/// A lock on a file. Dropping it lets others in.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock on a folder, unless another process has it. Nothing is left in it afterwards.
    ///
    /// # Errors
    ///
    /// If the system cannot lock the folder.
    #[cfg(unix)]
    pub fn try_on_folder(folder: &Path) -> io::Result<Option<Self>> {
        Self::try_on(File::open(folder)?)
    }

    /// Takes the lock on a folder, unless another process has it. Nothing is left in it afterwards.
    ///
    /// Windows locks no folders. The lock is a file that nobody else may open, and that the system
    /// deletes when it is closed.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written.
    #[cfg(windows)]
    pub fn try_on_folder(folder: &Path) -> io::Result<Option<Self>> {
        use std::os::windows::fs::OpenOptionsExt;
        const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
        const ERROR_SHARING_VIOLATION: i32 = 32;
        let mut options = File::options();
        options.create(true).write(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
        match options.open(folder.join(".skillwire-lock")) {
            Ok(file) => Ok(Some(Self(file))),
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => Err(error),
            // A file that is just being deleted is refused too, though the folder can be written.
            Err(error) => tempfile::tempfile_in(folder).map(|_| None).map_err(|_| error),
        }
    }

    fn try_on(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    /// Takes the lock on the file at `path`, unless another process has it. It is made if need be.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened or locked.
    pub fn try_at(path: &Path) -> io::Result<Option<Self>> {
        Self::try_on(lock_file(path)?)
    }

    /// Waits for the lock on the file at `path`, blocking.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened or locked.
    pub fn at(path: &Path) -> io::Result<Self> {
        let file = lock_file(path)?;
        file.lock().map(|()| Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is starting shares the open file.
        let _ = self.0.unlock();
    }
}

/// Opens a file that exists to be locked. In a read-only cache it must exist already.
fn lock_file(path: &Path) -> io::Result<File> {
    let opened = File::options().create(true).truncate(false).read(true).write(true).open(path);
    opened.or_else(|error| File::open(path).map_err(|_| error))
}

impl Store {
    /// The store in `folder`. Nothing is written yet.
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// Where the entry `key` is, or would be. A key has no dot.
    pub fn path(&self, key: &str) -> PathBuf {
        self.0.join(key)
    }

    /// Makes the folder, which only its owner may read.
    ///
    /// # Errors
    ///
    /// If the disk refuses, or the folder is another user's.
    pub fn create(&self) -> io::Result<()> {
        create_private_folder(&self.0)?;
        if self.path(CACHE_TAG).exists() { Ok(()) } else { mark_as_cache(&self.0) }
    }

    /// Keeps other processes from checking, writing or removing entries. This blocks.
    ///
    /// # Errors
    ///
    /// If the folder does not exist, or the system cannot lock a file in it.
    pub fn lock(&self) -> io::Result<Lock> {
        Lock::at(&self.path("lock"))
    }

    /// Notes that the entry `key` is used now. It is not removed while the result lives.
    ///
    /// # Errors
    ///
    /// As for [`Self::lock`].
    pub fn hold(&self, key: &str) -> io::Result<Lock> {
        let marker = lock_file(&self.path(key).with_extension("use"))?;
        marker.lock_shared()?;
        // A cache may be read-only.
        let _ = marker.set_modified(SystemTime::now());
        Ok(Lock(marker))
    }

    /// A folder in which to write an entry, before it is renamed. Dropping it removes it.
    ///
    /// # Errors
    ///
    /// If the disk refuses.
    pub fn draft(&self) -> io::Result<tempfile::TempDir> {
        tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(&self.0)
    }

    /// Takes whatever is at `path` out of the store at once, so that half an entry never has the name
    /// of a whole one. Its files are deleted when the result is dropped.
    ///
    /// # Errors
    ///
    /// If the disk refuses.
    pub fn discard(&self, path: &Path) -> io::Result<tempfile::TempDir> {
        let bin = self.draft()?;
        match fs::rename(path, bin.path().join("discarded")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(bin),
        }
    }

    /// Removes the entries that nobody holds, and that are long unused or not among the `most`
    /// latest. Drafts go too, so call this with the [lock](Self::lock) that their writers hold.
    ///
    /// What cannot be removed now is tried again next time.
    pub fn sweep(&self, most: usize) {
        let mut entries = BTreeMap::<String, (Duration, Vec<PathBuf>)>::new();
        for found in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let name = found.file_name().to_string_lossy().into_owned();
            let time = found.metadata().and_then(|it| it.modified());
            let age = time.map_or(KEPT_FOR, |time| time.elapsed().unwrap_or_default());
            if !["lock", CACHE_TAG].contains(&&*name) {
                let key = name.split('.').next().unwrap_or_default().into();
                let (youngest, paths) = entries.entry(key).or_insert((age, Vec::new()));
                *youngest = age.min(*youngest);
                paths.push(found.path());
            }
        }
        let drafts = entries.remove("").into_iter().flat_map(|(_, paths)| paths);
        drafts.for_each(|path| drop(self.discard(&path)));
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|(_, (age, _))| *age);
        for (newer, (key, (age, paths))) in entries.into_iter().enumerate() {
            let marker = self.path(&key).with_extension("use");
            if (newer >= most || age >= KEPT_FOR)
                && let Ok(Some(_unused)) = Lock::try_at(&marker)
            {
                paths.iter().filter(|it| **it != marker).for_each(|it| drop(self.discard(it)));
                let _ = fs::remove_file(marker);
            }
        }
    }
}

/// Makes a folder that only its owner may read.
///
/// # Errors
///
/// If the folder is another user's, who could change a file after it has been checked.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Has backup programs, and a scan of a root that holds `folder`, pass it over.
///
/// # Errors
///
/// If the disk refuses.
pub fn mark_as_cache(folder: &Path) -> io::Result<()> {
    fs::write(folder.join(CACHE_TAG), "Signature: 8a477f597d28d172789f06886806bc55\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_even_if_its_file_is_still_open_elsewhere() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let lock = Lock::at(&path).unwrap();
        let _inherited = lock.0.try_clone().unwrap();
        assert!(Lock::try_at(&path).unwrap().is_none());
        drop(lock);
        assert!(Lock::try_at(&path).unwrap().is_some());
    }

    #[test]
    fn a_sweep_leaves_what_is_held_or_was_used_lately() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().into());
        let _held = store.hold("held").unwrap();
        for name in ["held", "held.use", "old", "old.json", "new", ".skillwire-staging-1"] {
            let days = if name == "new" { 29 } else { 31 };
            let time = SystemTime::now() - Duration::from_secs(days * 86_400);
            lock_file(&store.path(name)).unwrap().set_modified(time).unwrap();
        }
        let left = |most| {
            store.sweep(most);
            let names = folder.path().read_dir().unwrap().map(|it| it.unwrap().file_name());
            names.collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(left(9), ["held", "held.use", "new"].map(Into::into).into());
        assert_eq!(left(0), ["held", "held.use"].map(Into::into).into());
    }
}
