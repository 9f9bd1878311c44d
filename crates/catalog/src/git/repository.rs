//! The bare, shallow repository into which one git root is fetched.

use std::{
    fs,
    io::{self, ErrorKind},
    path::PathBuf,
};

use super::{
    credentials,
    program::{download, git, run},
    remote::{Login, Remote},
};

/// Names the commit of the last fetch.
pub(super) const FETCHED: &str = "refs/fetched";

#[derive(Clone, Debug)]
pub(super) struct Repository {
    pub(super) path: PathBuf,
}

fn says(error: &io::Error, words: &str) -> bool {
    error.to_string().contains(words)
}

impl Repository {
    /// Fetches the remote's ref and returns its commit. The caller holds the store's lock.
    pub(super) fn fetch(&self, remote: &Remote) -> io::Result<String> {
        self.create("sha1")?;
        // We hold the lock, so these are of a git that was killed.
        for stale in ["shallow.lock", "packed-refs.lock", "refs/fetched.lock"] {
            let _ = fs::remove_file(self.path.join(stale));
        }
        match self.fetch_ref(remote) {
            Err(error) if says(&error, "server sha256") => {
                self.remove()?;
                self.create("sha256")?;
                self.fetch_ref(remote)
            }
            outcome => outcome,
        }
    }

    fn create(&self, object_format: &str) -> io::Result<()> {
        if !self.path.join("objects").is_dir() {
            let options = ["--quiet", "--bare", "--template=", "--object-format", object_format];
            run(git(&self.path).arg("init").args(options).env_remove("GIT_DEFAULT_REF_FORMAT"))?;
        }
        Ok(())
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        if self.path.is_dir() {
            fs::remove_dir_all(&self.path)
        } else {
            fs::remove_file(&self.path)
        }
    }

    fn fetch_ref(&self, remote: &Remote) -> io::Result<String> {
        let name = remote.reference.as_str();
        // Given a bare name, git would take a tag before a branch.
        let outcome = if name == "HEAD" || name.starts_with("refs/") || remote.is_pinned() {
            self.fetch_tip(remote, name)
        } else {
            match self.fetch_tip(remote, &format!("refs/heads/{name}")) {
                Err(error) if says(&error, "find remote ref") => self.fetch_tip(remote, name),
                outcome => outcome,
            }
        };
        let may_be_hash = name.len() >= 4 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let fetched = match outcome {
            Ok(()) => FETCHED,
            // A short hash can be found only among all commits.
            Err(error) if may_be_hash && !is_unreachable(&error) => {
                let all = ["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"];
                self.download(remote, &[], &all)?;
                name
            }
            Err(error) => return Err(error),
        };
        let commit = self
            .commit(fetched)
            .map_err(|_| io::Error::other(format!("`{name}` names no commit")))?;
        if fetched != FETCHED {
            run(git(&self.path).args(["update-ref", FETCHED, &commit]))?;
        }
        Ok(commit)
    }

    fn fetch_tip(&self, remote: &Remote, name: &str) -> io::Result<()> {
        let refspec = format!("+{name}:{FETCHED}");
        match self.download(remote, &["--depth=1"], &[&refspec]) {
            // A plain web server can only give the whole history.
            Err(error) if says(&error, "support shallow") => {
                self.download(remote, &[], &[&refspec])
            }
            outcome => outcome,
        }
    }

    fn download(&self, remote: &Remote, options: &[&str], refspecs: &[&str]) -> io::Result<()> {
        let attempt = |login: Option<&Login>| {
            let mut command = git(&self.path);
            credentials::forbid_prompts(&mut command, &self.path);
            if let Some(login) = login {
                credentials::supply(&mut command, login);
            }
            // The remote's progress shows that it is alive while it prepares a large pack.
            command.args(["fetch", "--quiet", "--progress", "--no-tags", "--no-auto-gc"]);
            command.args(["--no-recurse-submodules", "--no-write-fetch-head"]).args(options);
            command.args(["--", login.map_or(&remote.url, |login| &login.url)]).args(refspecs);
            download(command, &self.path)
        };
        let login = remote.login();
        let is_user_alone = login.as_ref().is_some_and(|login| login.password.is_empty());
        match attempt(login.as_ref()) {
            // It is no token, so it may be a name for which the user's helpers have a password.
            Err(error) if is_user_alone && is_refusal(&error) => attempt(None),
            outcome => outcome,
        }
    }

    /// Repacks if that is due. It is no part of a fetch, where its silence would pass for a hang.
    pub(super) fn collect_garbage(&self) -> io::Result<()> {
        run(git(&self.path).args(["gc", "--auto", "--quiet"])).map(drop)
    }

    /// The id of the commit that `name` leads to.
    pub(super) fn commit(&self, name: &str) -> io::Result<String> {
        self.resolve(&format!("{name}^{{commit}}"))
    }

    /// The id of a folder's tree in `commit`.
    pub(super) fn tree(&self, commit: &str, folder: &str) -> io::Result<String> {
        self.resolve(&format!("{commit}:{folder}"))
            .and_then(|object| self.resolve(&format!("{object}^{{tree}}")))
            .map_err(|_| io::Error::other(format!("commit {commit} has no folder `{folder}`")))
    }

    fn resolve(&self, name: &str) -> io::Result<String> {
        run(git(&self.path).args(["rev-parse", "--verify", "--quiet", name]))
    }

    /// Whether damage to this repository may be the cause of `error`.
    pub(super) fn is_damaged(&self, error: &io::Error) -> bool {
        match error.kind() {
            ErrorKind::InvalidData => true,
            // A check of every object is slow, so it is spared where the cause is plain.
            ErrorKind::Other if !is_unreachable(error) && !says(error, "cannot run git") => {
                run(git(&self.path).args(["fsck", "--no-dangling"])).is_err()
            }
            _ => !self.path.is_dir() && self.path.exists(),
        }
    }
}

fn is_refusal(error: &io::Error) -> bool {
    says(error, "Authentication failed") || says(error, "returned error: 403")
}

fn is_unreachable(error: &io::Error) -> bool {
    let causes = ["unable to access 'http", "Could not read from remote", "prompts disabled"];
    error.kind() == ErrorKind::TimedOut
        || is_refusal(error)
        || causes.iter().any(|cause| says(error, cause))
}
