//! The `.gitignore` files that apply at one point of a walk.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::disk::{self, Dir};

pub(crate) const FILE: &str = ".gitignore";

/// Larger than any real one; compiling the patterns of a huge one would stall the scan.
pub(super) const MAX_BYTES: u64 = 128 << 10;

/// Outermost first, each with its folder. Paths are relative to where the walk began.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Vec<(String, std::sync::Arc<Gitignore>)>);

impl Ignores {
    /// Adds the file in `dir`, which is at `folder`: empty, or ending in `/`.
    pub(super) fn read(&mut self, dir: &Dir, folder: &str) -> std::io::Result<()> {
        self.add(folder, &disk::open_in(dir, FILE.as_ref())?.read(MAX_BYTES)?);
        Ok(())
    }

    pub(crate) fn add(&mut self, folder: &str, bytes: &[u8]) {
        let mut builder = GitignoreBuilder::new("");
        for line in encoding_rs::UTF_8.decode(bytes).0.lines() {
            // Git passes over a pattern that it cannot read, too.
            let _ = builder.add_line(None, line);
        }
        self.0.extend(builder.build().map(|rules| (folder.to_owned(), rules.into())));
    }

    /// Whether `path` itself is excluded. The folders above it are not asked about.
    pub(super) fn excludes(&self, path: &str, is_dir: bool) -> bool {
        let applying = self
            .0
            .iter()
            .rev()
            .filter_map(|(folder, rules)| Some((path.strip_prefix(folder)?, rules)));
        let mut verdicts = applying.map(|(rest, rules)| rules.matched(Path::new(rest), is_dir));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether the file at `path` is excluded, or any folder above it.
    pub(crate) fn excludes_file(&self, path: &str) -> bool {
        self.excludes(path, false)
            || path.match_indices('/').any(|(at, _)| self.excludes(&path[..at], true))
    }
}
