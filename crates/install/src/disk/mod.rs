//! What is in a folder of skills, and how one skill there is replaced or removed.

pub(crate) mod installed;
pub(crate) mod line_ends;
pub(crate) mod paths;
pub(crate) mod record;
pub(crate) mod staging;
pub(crate) mod uninstall;

use std::{
    fs::{self, File, Metadata},
    io::{self, Write},
    path::{Component, Path, PathBuf},
    sync::Mutex,
    thread,
};

use skillwire_remote::{Error, ErrorKind, locked};

/// The error for a request that could be carried out, but must not be.
pub(crate) fn refusal(message: impl ToString) -> Error {
    ErrorKind::Declined.because(message)
}

/// The path of a skill's `folder` in `into`, unless a link on the way could lead out of `into`.
pub(crate) fn place_in(into: &Path, folder: &str) -> Result<PathBuf, Error> {
    let mut above = folder.match_indices('/').map(|(at, _)| into.join(&folder[..at]));
    match above.find(|path| path.is_symlink()) {
        Some(link) => Err(refusal(format!("{} is a link", link.display()))),
        None => Ok(into.join(folder)),
    }
}

pub(crate) fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| ErrorKind::Setup.caused_by(error).of(path.display())
}

/// What is at `path` itself, not following a link, or `None` if nothing is.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        found => found.map(Some),
    }
}

/// `path` relative to the folder `from`, both absolute. `path` itself if they share no root.
pub(crate) fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return path.into();
    }
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// Creates a file. Sync it before relying on it: some file systems report a full disk no earlier.
pub(crate) fn write_new(path: &Path, bytes: &[u8], is_executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if is_executable { 0o777 } else { 0o666 },
    );
    #[cfg(not(unix))]
    let _ = is_executable;
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(bytes)?;
    Ok(file)
}

/// Syncs these files, and gives those that failed. Each sync waits for the disk, so many run at once.
pub(crate) fn sync_all(files: &[PathBuf]) -> Vec<(PathBuf, io::Error)> {
    const THREADS: usize = 32;
    let (pending, failures) = (Mutex::new(files.iter()), Mutex::new(Vec::new()));
    let next = || locked(&pending).next();
    let work = || {
        while let Some(path) = next() {
            // Windows syncs only a file that is open for writing.
            let file = File::options().read(true).write(cfg!(windows)).open(path);
            if let Err(error) = file.and_then(|file| file.sync_all()) {
                locked(&failures).push((path.clone(), error));
            }
        }
    };
    thread::scope(|scope| {
        // If no thread can be started, this one does all the work.
        (1..files.len().min(THREADS))
            .for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
    std::mem::take(&mut locked(&failures))
}

/// Whether the file is executable, on a system that has such a mode.
pub(crate) fn is_executable(metadata: &Metadata) -> Option<bool> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0);
    #[cfg(not(unix))]
    return (metadata, None).1;
}

/// Copies to `to` all that is at `from` and not yet there. Files are hard links where that is possible,
/// so they keep their owner, mode and times, and a program that has one open writes to both.
pub(crate) fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    let Some(found) = metadata(from)? else { return Ok(()) };
    let exists = metadata(to)?.is_some();
    if found.is_dir() {
        if !exists {
            fs::create_dir(to)?;
        } else if !to.symlink_metadata()?.is_dir() {
            return Ok(());
        }
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            mirror(&from.join(&name), &to.join(&name))?;
        }
        return if exists { Ok(()) } else { fs::set_permissions(to, found.permissions()) };
    }
    if exists {
        return Ok(());
    }
    fs::hard_link(from, to).or_else(|error| match () {
        () if found.is_file() => fs::copy(from, to).map(drop),
        #[cfg(unix)]
        () if found.is_symlink() => std::os::unix::fs::symlink(from.read_link()?, to),
        () => Err(error),
    })
}

/// Removes a folder, even one with read-only folders in it.
pub(crate) fn remove_tree(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fn make_writable(folder: &Path) -> io::Result<()> {
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        folder.read_dir()?.flatten().filter(is_folder).try_for_each(|it| make_writable(&it.path()))
    }
    let outcome = fs::remove_dir_all(folder);
    #[cfg(unix)]
    if outcome.is_err() && folder.symlink_metadata()?.is_dir() {
        return make_writable(folder).and_then(|()| fs::remove_dir_all(folder));
    }
    outcome
}

/// Removes the folders above `path` and below `top` for as long as they are empty.
pub(crate) fn remove_empty_parents(top: &Path, path: &Path) {
    let mut parents = path.ancestors().skip(1).take_while(|folder| *folder != top);
    let _ = parents.try_for_each(fs::remove_dir);
}
