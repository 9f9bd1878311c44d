//! The paths that git tracks in one work tree. Without the feature `git` there are none, and so
//! less is served and nothing more.

use std::path::Path;

#[derive(Default)]
pub(super) struct Index {
    /// The top of the work tree, and its index.
    #[cfg(feature = "git")]
    file: Option<(std::path::PathBuf, gix_index::File)>,
}

#[derive(PartialEq)]
#[cfg_attr(not(feature = "git"), expect(dead_code))]
pub(super) enum Kind {
    Submodule,
    Executable,
    /// Any other file, a link, or a folder with entries below it.
    Other,
}

#[cfg(feature = "git")]
impl Index {
    pub(super) fn read(top: &Path, path: &Path, is_sha256: bool) -> Self {
        use gix_index::hash::Kind::{Sha1, Sha256};
        let file = gix_index::File::at(
            path,
            if is_sha256 { Sha256 } else { Sha1 },
            true,
            Default::default(),
        );
        let warn = |error: &_| {
            tracing::warn!("cannot read {}, so no file counts as tracked: {error}", path.display())
        };
        Self { file: file.inspect_err(warn).ok().map(|file| (top.into(), file)) }
    }

    pub(super) fn kind_of(&self, real: &Path) -> Option<Kind> {
        let (top, index) = self.file.as_ref()?;
        let names = real.strip_prefix(top).ok()?.iter().map(|it| it.as_encoded_bytes());
        let path = names.collect::<Vec<_>>().join(&b'/');
        match index.entry_range(path[..].into()).map(|range| index.entry(range.start).mode) {
            Some(gix_index::entry::Mode::COMMIT) => Some(Kind::Submodule),
            Some(gix_index::entry::Mode::FILE_EXECUTABLE) => Some(Kind::Executable),
            Some(_) => Some(Kind::Other),
            None => index.path_is_directory(path[..].into()).then_some(Kind::Other),
        }
    }
}

#[cfg(not(feature = "git"))]
impl Index {
    pub(super) fn read(_: &Path, _: &Path, _: bool) -> Self {
        Self {}
    }

    pub(super) fn kind_of(&self, _: &Path) -> Option<Kind> {
        None
    }
}
