//! Gets entries and content from a registry's source, local or remote, through the cache.

use serde_json::json;
use skillwire_protocol::SkillUri;
use skillwire_remote::{
    Content, Entry, Error,
    content::{manifest_file, mismatch, verify},
    locked,
};

use super::origin::Origin;

/// The skill's entry as it is now, which then replaces the old one in the listing too.
pub(crate) async fn renew_entry(origin: &Origin, old: &Entry) -> Result<Entry, Error> {
    let new = origin.reader()?.renew(old).await?;
    origin.replace(old, &new);
    Ok(new)
}

/// A skill's verified instructions.
pub(crate) async fn content(origin: &Origin, entry: &Entry) -> Result<Content, Error> {
    if let Some(uri) = entry.uri() {
        return Content::from_skill_file(entry, file(origin, entry, uri).await?);
    }
    let (version, digest) = (entry.version(), entry.skill().instructions_digest());
    let key = (origin.label.to_string(), json!([entry.name(), version, digest]).to_string());
    let cached = origin.context.cached(entry, &key);
    let result = match cached.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        Some(result) => result,
        None => origin.session()?.get_by_name(entry.name()).await?,
    };
    let content = Content::from_get_result(entry, &result)?;
    // With neither a version nor a digest, nothing would tell us of a change.
    if (digest.is_some() || version.is_some()) && content.version == version {
        locked(&origin.context.cache).put(key, result.get().as_bytes());
    }
    Ok(content)
}

/// One file of a skill, verified if the entry has a manifest.
pub(crate) async fn file(origin: &Origin, entry: &Entry, uri: &SkillUri) -> Result<Vec<u8>, Error> {
    let Some(listed) = manifest_file(entry, uri)? else {
        return origin.session()?.read(entry, uri).await;
    };
    let key = (origin.label.to_string(), format!("{} {}", listed.digest, listed.size));
    if let Some(bytes) = origin.context.cached(entry, &key) {
        return Ok(bytes);
    }
    let uri = &listed.uri;
    let bytes = match entry.local_skill() {
        Some(skill) => {
            let path = entry.folder().and_then(|folder| uri.relative_to(&folder));
            let file = path.and_then(|path| skill.file(&path).cloned());
            let read = tokio::task::spawn_blocking(move || file?.read().ok()).await;
            let changed = || mismatch(format!("{uri} has changed on disk"));
            verify(listed, read.ok().flatten().ok_or_else(changed)?)?
        }
        None => origin.session()?.read(entry, uri).await?,
    };
    locked(&origin.context.cache).put(key, &bytes);
    Ok(bytes)
}
