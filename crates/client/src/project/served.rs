//! Keeps the skills that were installed from servers. A server has no history, so without these
//! copies a skill could be restored only while its server is up and unchanged.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use skillwire_catalog::Catalog;
use skillwire_protocol::Digest;

use super::lockfile::LockedSkill;
use crate::{install::installed, source::Source};

/// The folder of the cache that holds this very skill, under the name `folder`.
fn place(folder: &str, skill: &LockedSkill) -> Option<PathBuf> {
    if skill.commit.is_some() || !skill.source.contains("://") {
        return None;
    }
    let named = std::env::var_os("SKILLWIRE_CACHE_DIR").filter(|folder| !folder.is_empty());
    let cache = named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("skillwire")))?;
    let key = serde_json::to_vec(&(&skill.source, folder, &skill.record.files)).ok()?;
    Some(cache.join("installed-1").join(Digest::of(key).hex()))
}

/// The kept copy as a source, if there is one.
pub(super) fn source(folder: &str, skill: &LockedSkill) -> Option<Source> {
    let root = place(folder, skill).filter(|root| root.is_dir())?;
    // The server has already chosen the files, and each is held to its digest.
    Some(Source::catalog(Catalog::builder().root(root).gitignore(false).allow_file("**")))
}

/// Keeps a copy of the skill in `skills/folder`, if it came from a server.
pub(super) fn keep(skills: &Path, folder: &str, skill: &LockedSkill) -> io::Result<()> {
    let Some(root) = place(folder, skill) else { return Ok(()) };
    if installed::is_intact(&root.join(folder), &skill.record) {
        return Ok(());
    }
    let parent = root.parent().unwrap_or(&root);
    fs::create_dir_all(parent)?;
    let mut builder = tempfile::Builder::new();
    // The skill may be private.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let draft = builder.tempdir_in(parent)?;
    for path in skill.record.files.keys() {
        let copy = draft.path().join(folder).join(path);
        copy.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::copy(skills.join(folder).join(path), copy)?;
    }
    let _ = fs::remove_dir_all(&root);
    fs::rename(draft.path(), root)
}
