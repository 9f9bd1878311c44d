//! Verifies what a source sends against the skill's entry. There is no I/O here.

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use skillwire_protocol::{Digest, GET, SKILL_FILE, SkillUri, extension, proposal};
use skillwire_skill::Draft;
use skillwire_skill::document::{parse_frontmatter, verify_frontmatter};

use super::Entry;
use crate::error::{Error, ErrorKind};

/// A skill's instructions, and what came with them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Content {
    /// Its Markdown, without frontmatter.
    pub instructions: String,
    /// The version of this content, if it has one.
    pub version: Option<String>,
    /// Whether the instructions were checked against a digest.
    pub is_verified: bool,
    /// Its supporting files. `None` if they cannot be known ahead.
    pub files: Option<Vec<proposal::File>>,
    /// What an approval is bound to.
    pub fingerprint: Option<Digest>,
}

/// A [`proposal::GetResult`] as servers really send it, with any field missing.
#[derive(Deserialize)]
struct LenientGetResult {
    name: Option<String>,
    version: Option<String>,
    content: Option<String>,
    /// What SEP-2076 called the content.
    instructions: Option<String>,
    digest: Option<Digest>,
    #[serde(default)]
    files: Value,
}

/// The error for content that is not what its entry describes.
pub fn mismatch(message: impl ToString) -> Error {
    ErrorKind::Verification.because(message)
}

impl Content {
    /// From the bytes of a `SKILL.md`, whose frontmatter must be that of the entry.
    pub fn from_skill_file(entry: &Entry, bytes: Vec<u8>) -> Result<Self, Error> {
        let text = String::from_utf8(bytes).map_err(|_| mismatch("its SKILL.md is not UTF-8"))?;
        let instructions = match entry.promised_frontmatter() {
            Some(fields) => verify_frontmatter(&text, fields).map_err(mismatch)?,
            None => parse_frontmatter(&text).map_or(text.as_str(), |(_, body)| body),
        };
        let folder = entry.folder();
        let supporting = |file: &extension::File| {
            let path = file.uri.relative_to(folder.as_ref()?).filter(|path| path != SKILL_FILE)?;
            Some(proposal::File::new(path, file.uri.clone()))
        };
        Ok(Self {
            instructions: instructions.to_owned(),
            version: entry.version(),
            is_verified: entry.is_verifiable(),
            files: entry.manifest().map(|files| files.iter().filter_map(supporting).collect()),
            fingerprint: entry.manifest_digest(),
        })
    }

    /// From the result of `skills/get` in the proposal dialect.
    pub fn from_get_result(entry: &Entry, result: &RawValue) -> Result<Self, Error> {
        let malformed = |error| ErrorKind::Protocol.caused_by(error).of(GET);
        let result: Value = serde_json::from_str(result.get()).map_err(malformed)?;
        // Some servers wrap the result as the extension does.
        let result = result.get("skill").filter(|skill| skill.is_object()).unwrap_or(&result);
        let result = LenientGetResult::deserialize(result).map_err(malformed)?;
        let Some(instructions) = result.content.or(result.instructions) else {
            return Err(ErrorKind::Protocol.because("the result has no `content`"));
        };
        if let Some(name) = result.name.filter(|name| name != entry.name()) {
            return Err(mismatch(format!("the server answered with another skill, `{name}`")));
        }
        let digest = Digest::of(&instructions);
        let promised = [result.digest, entry.skill().instructions_digest()];
        if promised.iter().flatten().any(|promised| *promised != digest) {
            return Err(mismatch("the content does not have the digest that the server gave"));
        }
        let files = result.files.as_array().into_iter().flatten();
        let files: Vec<_> = files.flat_map(proposal::File::deserialize).collect();
        if let Some(file) = files.iter().find(|file| SkillUri::from_path(&file.path).is_err()) {
            return Err(mismatch(format!("the path of its file {:?} leaves the skill", file.path)));
        }
        let version = result.version.or(entry.version());
        // Stored approvals hold this digest, so its input must not change.
        let approved = json!([digest, entry.description(), version, files]);
        Ok(Self {
            instructions,
            is_verified: promised.iter().any(Option::is_some),
            fingerprint: Some(Digest::of(approved.to_string())),
            version,
            files: Some(files),
        })
    }

    /// Makes a `SKILL.md`, which the proposal dialect does not send.
    pub(crate) fn to_skill_file(&self, entry: &Entry) -> Result<Vec<u8>, Error> {
        let name = entry.name().rsplit('/').next().unwrap_or_default();
        let mut draft = Draft::new(name, entry.description(), &self.instructions);
        for (key, value) in entry.fields().into_iter().flatten() {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            draft = draft.metadata(key, text);
        }
        let draft = self.version.iter().fold(draft, Draft::version);
        let draft = if entry.is_model_invocable() { draft } else { draft.manual_only() };
        let made = draft.build().map_err(mismatch)?;
        made.file(SKILL_FILE).expect("every skill has one").read().map_err(mismatch)
    }
}

/// What the entry's manifest says of a file. `None` if there is no manifest.
pub fn manifest_file<'a>(
    entry: &'a Entry,
    uri: &SkillUri,
) -> Result<Option<&'a extension::File>, Error> {
    let Some(manifest) = entry.manifest() else { return Ok(None) };
    let path = uri.path();
    match manifest.iter().find(|file| file.uri.path() == path) {
        Some(file) => Ok(Some(file)),
        None => Err(mismatch(format!("{uri} is not in the skill's manifest"))),
    }
}

/// Gives `bytes` back if they have the size and the digest of `file`.
pub fn verify(file: &extension::File, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
    let extension::File { uri, size, .. } = file;
    if bytes.len() as u64 != *size {
        return Err(mismatch(format!(
            "{uri} has a size of {} bytes, but its entry says {size}, so its digest cannot match",
            bytes.len()
        )));
    }
    if !file.matches(&bytes) {
        return Err(mismatch(format!("{uri} does not have the digest that its entry gives")));
    }
    Ok(bytes)
}
