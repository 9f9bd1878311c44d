//! What is kept on disk of one git root, which several processes may share.
//!
//! ```text
//! CACHE/git-1/HASH/lock            held by whoever fetches
//!                  repository/     bare and shallow
//!                  served          `COMMIT TREE` of the last checkout
//!                  trees/TREE/     its files, and those of any other that is still in use
//!                  trees/TREE.use  locked, shared, by each process that uses them
//! ```

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use skillwire_protocol::Digest;

use super::{
    Remote,
    extract::extract,
    program::{git, run},
};

/// Where each fetch puts what it finds.
const FETCHED: &str = "refs/fetched";

pub(super) struct Store {
    pub(super) remote: Remote,
    folder: PathBuf,
}

/// The files of one commit. They stay on disk for as long as this lives.
#[derive(Debug)]
pub(crate) struct Checkout {
    pub(super) commit: String,
    pub(super) path: PathBuf,
    /// Whether they were written just now. At a path that was known, they had been deleted.
    pub(super) is_new: bool,
    _in_use: File,
}

fn lock_file(path: &Path) -> io::Result<File> {
    File::options().create(true).truncate(false).write(true).open(path)
}

impl Store {
    pub(super) fn new(remote: Remote, cache: &Path) -> Self {
        // With no credentials in the key, a new token finds the same store.
        let folder = cache.join("git-1").join(&Digest::of(remote.to_string()).hex()[..24]);
        Self { remote, folder }
    }

    /// The last checkout. It waits for no fetch.
    pub(super) fn last(&self) -> Option<Checkout> {
        let served = fs::read_to_string(self.folder.join("served")).ok()?;
        let (commit, tree) = served.trim().split_once(' ')?;
        self.open(commit, tree).ok().filter(|checkout| checkout.path.is_dir())
    }

    fn open(&self, commit: &str, tree: &str) -> io::Result<Checkout> {
        let path = self.folder.join("trees").join(tree);
        let in_use = lock_file(&path.with_extension("use"))?;
        in_use.lock_shared()?;
        Ok(Checkout { commit: commit.into(), path, is_new: false, _in_use: in_use })
    }

    /// Fetches, and gives the commit that the ref names now. The error is safe to show.
    pub(super) fn update(&self) -> Result<Checkout, String> {
        // A commit never moves.
        if let Some(last) = self.last().filter(|last| last.commit == self.remote.reference) {
            return Ok(last);
        }
        let unusable =
            |error| format!("cannot use the cache folder {}: {error}", self.folder.display());
        let _lock = self.lock().map_err(unusable)?;
        let repository = self.folder.join("repository");
        let is_damaged = || run(git(&repository).args(["fsck", "--connectivity-only"])).is_err();
        let outcome = self.check_out(&repository, "sha1").or_else(|error| {
            let hash = match error.to_string().contains("server sha256") {
                true => "sha256",
                false if is_damaged() => "sha1",
                false => return Err(error),
            };
            // The checkouts do not need it, so starting afresh loses nothing.
            let _ = fs::remove_dir_all(&repository);
            self.check_out(&repository, hash)
        });
        outcome.map_err(|error| self.remote.redact(&error.to_string()))
    }

    fn lock(&self) -> io::Result<File> {
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(self.folder.join("trees"))?;
        let lock = lock_file(&self.folder.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    /// `hash` is the object format of the repository, if that has to be made.
    fn check_out(&self, repository: &Path, hash: &str) -> io::Result<Checkout> {
        if !repository.join("objects").is_dir() {
            let options = ["--quiet", "--bare", "--template=", "--object-format", hash];
            run(git(repository).arg("init").args(options).env_remove("GIT_DEFAULT_REF_FORMAT"))?;
        }
        let commit = self.fetch(repository)?;
        if let Some(last) = self.last().filter(|last| last.commit == commit) {
            self.sweep()?;
            return Ok(last);
        }
        let subdir = &self.remote.subdir;
        let tree = resolve(repository, &format!("{commit}:{subdir}"))
            .and_then(|object| resolve(repository, &format!("{object}^{{tree}}")))
            .map_err(|_| io::Error::other(format!("commit {commit} has no folder `{subdir}`")))?;
        let mut checkout = self.open(&commit, &tree)?;
        checkout.is_new = !checkout.path.is_dir();
        if checkout.is_new {
            let staged = tempfile::tempdir_in(self.folder.join("trees"))?;
            extract(repository, &tree, staged.path())?;
            fs::rename(staged.path(), &checkout.path)?;
        }
        let staged = self.folder.join("served.new");
        fs::write(&staged, format!("{commit} {tree}\n"))?;
        fs::rename(staged, self.folder.join("served"))?;
        self.sweep().map(|()| checkout)
    }

    fn fetch(&self, repository: &Path) -> io::Result<String> {
        // We hold the lock, so these are of a git that was killed.
        for stale in ["shallow.lock", "packed-refs.lock", "refs/fetched.lock"] {
            let _ = fs::remove_file(repository.join(stale));
        }
        let fetch = |depth: &[&str], refspecs: &[&str]| {
            let options =
                ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
            run(git(repository)
                .arg("fetch")
                .args(options)
                .args(depth)
                .args(["--", &self.remote.url])
                .args(refspecs))
        };
        let reference = &self.remote.reference;
        let refspec = format!("+{reference}:{FETCHED}");
        let name = match fetch(&["--depth=1"], &[&refspec]) {
            Ok(_) => FETCHED,
            // A plain web server can only give the whole history.
            Err(error) if error.to_string().contains("shallow") => {
                fetch(&[], &[&refspec]).map(|_| FETCHED)?
            }
            // A short hash can be found only among all commits.
            Err(_)
                if reference.len() >= 4
                    && reference.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
            {
                fetch(&[], &["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"])?;
                reference
            }
            Err(error) => return Err(error),
        };
        resolve(repository, &format!("{name}^{{commit}}"))
            .map_err(|_| io::Error::other(format!("`{reference}` names no commit")))
    }

    /// Removes the trees that nobody uses, and any that a crash left half written.
    fn sweep(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.folder.join("trees"))? {
            let path = entry?.path();
            let marker = path.with_extension("use");
            if path.is_dir()
                && let Ok(in_use) = lock_file(&marker)
                && in_use.try_lock().is_ok()
            {
                // Renamed first, so that half a tree never bears the name of a whole one.
                let doomed = tempfile::tempdir_in(self.folder.join("trees"))?;
                let _ = fs::rename(&path, doomed.path().join("tree"))
                    .and_then(|()| fs::remove_file(marker));
            }
        }
        Ok(())
    }
}

fn resolve(repository: &Path, name: &str) -> io::Result<String> {
    run(git(repository).args(["rev-parse", "--verify", "--quiet", name]))
}
