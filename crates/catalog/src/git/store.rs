//! What is kept on disk of one git root, which several processes may share.
//!
//! ```text
//! CACHE/git-1/HASH/lock             held by whoever fetches
//!                  repository/      bare and shallow
//!                  served           `COMMIT TREE` of the last checkout
//!                  trees/lock       held by whoever checks, writes or removes a checkout
//!                  trees/TREE/      its files, and those of any other that is still in use
//!                  trees/TREE.json  their manifest
//!                  trees/TREE.use   locked, shared, by each process that uses them
//! ```

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use skillwire_protocol::Digest;

use super::{
    checkout::{Checkout, Checkouts, write_atomically},
    remote::{Remote, is_object_id},
    repository::{FETCHED, Repository},
};

pub(crate) struct Store {
    pub(crate) remote: Remote,
    folder: PathBuf,
    repository: Repository,
    checkouts: Checkouts,
}

impl Store {
    pub(crate) fn new(remote: Remote, cache: &Path) -> Self {
        // With no credentials in the key, a new token finds the same store.
        let folder = cache.join("git-1").join(&Digest::of(remote.to_string()).hex()[..24]);
        let repository = Repository { path: folder.join("repository") };
        let checkouts = Checkouts { folder: folder.join("trees"), repository: repository.clone() };
        Self { remote, folder, repository, checkouts }
    }

    /// The last checkout, repaired if need be. It uses no network and waits for no fetch.
    pub(crate) fn last(&self) -> Option<Checkout> {
        let recorded = self.served().filter(|(commit, _)| self.may_serve(commit));
        recorded.and_then(|(commit, tree)| self.checkouts.open(&commit, &tree).ok()).or_else(|| {
            // The record is damaged, but the repository also knows what was fetched last.
            let commit = self.repository.commit(FETCHED).ok().filter(|it| self.may_serve(it))?;
            self.check_out(&commit).ok()
        })
    }

    fn may_serve(&self, commit: &str) -> bool {
        !self.remote.is_pinned() || self.remote.reference.eq_ignore_ascii_case(commit)
    }

    /// The commit and the tree of the last checkout.
    fn served(&self) -> Option<(String, String)> {
        let served = fs::read_to_string(self.folder.join("served")).ok()?;
        let (commit, tree) = served.trim().split_once(' ')?;
        (is_object_id(commit) && is_object_id(tree)).then(|| (commit.into(), tree.into()))
    }

    /// Fetches, and gives the commit that the ref names now. The error is safe to show.
    pub(crate) fn update(&self) -> Result<Checkout, String> {
        if self.remote.is_pinned()
            && let Some(last) = self.last()
        {
            return Ok(last);
        }
        let _lock = self.lock().map_err(|error| self.unwritable(&error))?;
        let fetch = || self.check_out(&self.repository.fetch(&self.remote)?);
        let checkout = fetch().or_else(|error| {
            if !self.repository.is_damaged(&error) {
                return Err(error);
            }
            // Once the last checkout is whole it needs no repository, so nothing is lost.
            drop(self.last());
            let _ = self.repository.remove();
            fetch()
        });
        let checkout = checkout.map_err(|error| self.explain(&error))?;
        // What is not removed now is removed after the next fetch.
        let _ = self.checkouts.sweep();
        let _ = self.repository.collect_garbage();
        Ok(checkout)
    }

    fn lock(&self) -> io::Result<File> {
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.checkouts.folder)?;
        let path = self.folder.join("lock");
        let lock = File::options().create(true).truncate(false).write(true).open(path)?;
        lock.lock().map(|()| lock)
    }

    fn check_out(&self, commit: &str) -> io::Result<Checkout> {
        let tree = self.repository.tree(commit, &self.remote.subdir)?;
        let checkout = self.checkouts.open(commit, &tree)?;
        if self.served() != Some((commit.into(), tree.clone())) {
            write_atomically(&self.folder.join("served"), format!("{commit} {tree}\n").as_bytes())?;
        }
        Ok(checkout)
    }

    fn explain(&self, error: &io::Error) -> String {
        use ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        if matches!(
            error.kind(),
            PermissionDenied | QuotaExceeded | ReadOnlyFilesystem | StorageFull
        ) {
            return self.unwritable(error);
        }
        // These words are our own, and redacting a short user name would garble them.
        if error.kind() == ErrorKind::TimedOut {
            return error.to_string();
        }
        let said = self.remote.redact(&error.to_string());
        if said.contains("Host key verification failed") {
            return format!("{said} Connect once with `ssh` to check the host's key");
        }
        said
    }

    fn unwritable(&self, error: &io::Error) -> String {
        format!(
            "cannot use the cache folder {}: {error}; set SKILLWIRE_CACHE_DIR to a writable folder",
            self.folder.display()
        )
    }
}
