//! Where skills are looked for.

use std::path::{Path, PathBuf};

use crate::{
    error::Error,
    git::remote::Remote,
    runner::Setup,
    source::Source,
    sources::{folder::FolderSource, git::GitSource},
};

/// A place to look for skills: a folder, one archive or Markdown file, or a git repository.
///
/// It is only an address. Each catalog opens a [`Source`] of its own for it.
#[derive(Clone, Debug)]
pub struct Root {
    address: Address,
    pub(crate) prefix: Option<String>,
}

#[derive(Clone, Debug)]
enum Address {
    Path(PathBuf),
    Git(Box<Remote>),
}

impl Root {
    /// The root at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { address: Address::Path(path.into()), prefix: None }
    }

    /// The repository at `git+URL[#REF[:SUBDIR]]`, fetched by the `git` program.
    ///
    /// The URL is https, ssh or file, and `REF` is a branch, a tag or a commit. For when the
    /// remote is down, see [`Builder::cache_fallback`](crate::Builder::cache_fallback).
    ///
    /// # Errors
    ///
    /// If the address is malformed.
    pub fn git(address: &str) -> Result<Self, Error> {
        let remote = Remote::parse(address).map_err(Error::GitAddress)?;
        Ok(Self { address: Address::Git(remote.into()), prefix: None })
    }

    /// Puts its skills under `skill://PREFIX/`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Its path, unless it is a git root.
    pub fn path(&self) -> Option<&Path> {
        let Address::Path(path) = &self.address else { return None };
        Some(path)
    }

    /// If it is a git root, its address as `git+URL#REF[:SUBDIR]`, with no credentials.
    pub fn git_address(&self) -> Option<String> {
        let Address::Git(remote) = &self.address else { return None };
        Some(remote.to_string())
    }

    /// The repository's name, if it is a git root.
    pub fn repository(&self) -> Option<&str> {
        let Address::Git(remote) = &self.address else { return None };
        Some(remote.name())
    }

    pub(crate) fn open(&self, setup: Setup) -> Result<Box<dyn Source>, Error> {
        let Setup { settings, roots, waker } = setup;
        let prefix = self.prefix.clone();
        Ok(match &self.address {
            Address::Path(path) => {
                let opened = FolderSource::open(path, prefix, settings, roots);
                Box::new(opened.map_err(|error| Error::Open(path.clone(), error))?)
            }
            Address::Git(remote) => {
                Box::new(GitSource::new(Remote::clone(remote), prefix, settings, roots, waker))
            }
        })
    }
}

impl<P: AsRef<Path>> From<P> for Root {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}
