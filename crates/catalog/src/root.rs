//! Where skills are looked for.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Error,
    git::{Checkout, Remote},
};

/// A place to look for skills: a folder, one archive or Markdown file, or a git repository.
#[derive(Clone, Debug)]
pub struct Root {
    /// For a git root, that of its checkout.
    pub(crate) path: PathBuf,
    pub(crate) prefix: Option<String>,
    pub(crate) remote: Option<Box<Remote>>,
    pub(crate) checkout: Option<Arc<Checkout>>,
}

impl Root {
    /// The root at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), prefix: None, remote: None, checkout: None }
    }

    /// The repository at `git+URL[#REF[:SUBDIR]]`, fetched by the `git` program.
    ///
    /// The URL is https, ssh or file, and `REF` is a branch, a tag or a commit. For when the
    /// remote is down, see [`Builder::cache_fallback`](crate::Builder::cache_fallback).
    pub fn git(address: &str) -> Result<Self, Error> {
        let malformed = |cause| Error::Setting(format!("a git source is malformed: {cause}"));
        Ok(Self {
            remote: Some(Remote::parse(address).map_err(malformed)?.into()),
            ..Self::new("")
        })
    }

    /// Puts its skills under `skill://PREFIX/`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Its path, unless it is a git root.
    pub fn path(&self) -> Option<&Path> {
        self.remote.is_none().then_some(&self.path)
    }

    /// If it is a git root, its address as `git+URL#REF[:SUBDIR]`, with no credentials.
    pub fn git_address(&self) -> Option<String> {
        self.remote.as_ref().map(ToString::to_string)
    }

    /// The repository's name, if it is a git root.
    pub fn repository(&self) -> Option<&str> {
        self.remote.as_ref().map(|remote| remote.name())
    }
}

impl<P: AsRef<Path>> From<P> for Root {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}
