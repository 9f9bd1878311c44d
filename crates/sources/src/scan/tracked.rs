//! Tells other crates what git tracks.

use std::{io, path::Path};

use super::repository::{GitFiles, GitReader};

/// Reads the index of each repository that it is asked about, once. It never runs `git`.
pub struct Tracked(GitReader);

impl Default for Tracked {
    fn default() -> Self {
        Self(GitReader::new(true))
    }
}

impl Tracked {
    /// Whether git tracks the file or link at `path`. The folders above it must hold no link.
    ///
    /// # Errors
    ///
    /// If a file of the repository cannot be read.
    pub fn contains(&self, path: &Path) -> io::Result<bool> {
        let Some(folder) = path.parent() else { return Ok(false) };
        Ok(self.0.enter(&self.0.above(folder)?, folder, GitFiles::UNKNOWN)?.tracks(path))
    }
}
