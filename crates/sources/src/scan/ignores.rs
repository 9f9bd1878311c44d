//! The `.gitignore` patterns that apply at one point of a walk.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub(crate) const FILE: &str = ".gitignore";

/// Larger than any real one; compiling the patterns of a huge one would stall the scan.
pub(crate) const MAX_BYTES: u64 = 256 << 10;

/// Files of patterns, innermost first. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Option<Arc<Layer>>);

struct Layer {
    folder: PathBuf,
    patterns: Gitignore,
    outer: Ignores,
}

impl Ignores {
    /// Adds a file of patterns that are relative to `folder`. It wins over those added before.
    pub(crate) fn add(&mut self, folder: &Path, bytes: &[u8], ignores_case: bool) {
        let mut builder = GitignoreBuilder::new("");
        let _ = builder.case_insensitive(ignores_case);
        for line in encoding_rs::UTF_8.decode(bytes).0.split(['\n', '\r']) {
            // Git passes over a pattern that it cannot read, too.
            let _ = builder.add_line(None, line);
        }
        if let Some(patterns) = builder.build().ok().filter(|patterns| !patterns.is_empty()) {
            let outer = std::mem::take(self);
            self.0 = Some(Arc::new(Layer { folder: folder.into(), patterns, outer }));
        }
    }

    /// Whether the patterns exclude `path` itself. The folders above it are not asked about.
    pub(crate) fn excludes(&self, path: &Path, is_dir: bool) -> bool {
        let layers = std::iter::successors(self.0.as_ref(), |layer| layer.outer.0.as_ref());
        let mut verdicts = layers.filter_map(|layer| {
            let rest = path.strip_prefix(&layer.folder).ok()?;
            (!rest.as_os_str().is_empty()).then(|| layer.patterns.matched(rest, is_dir))
        });
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether the patterns exclude the file at `path`, or any folder above it.
    #[cfg(feature = "archives")]
    pub(crate) fn excludes_file(&self, path: &str) -> bool {
        let mut places = Path::new(path).ancestors().enumerate();
        places.any(|(levels_up, place)| self.excludes(place, levels_up > 0))
    }
}
