//! Fetches content, and holds it to its entry. The dialects differ only here and in `listing`.

use serde::Deserialize;
use serde_json::{Value, json};
use skillwire_catalog::{parse_frontmatter, verify_frontmatter};
use skillwire_protocol::{
    Dialect, Digest, GET, SKILL_FILE, SkillUri, extension,
    mcp::{Contents, code},
    proposal,
};

use crate::{
    Entry, Error, ErrorKind, Event,
    entry::Kind,
    listing,
    origin::{Access, Origin},
    registry::locked,
};

/// A skill's instructions, and what else came with them.
pub(crate) struct Content {
    pub(crate) instructions: String,
    pub(crate) version: Option<String>,
    pub(crate) is_verified: bool,
    /// Its supporting files. `None` if they cannot be known ahead.
    pub(crate) files: Option<Vec<proposal::File>>,
    /// What an approval is bound to.
    pub(crate) fingerprint: Option<Digest>,
}

fn mismatch(message: impl ToString) -> Error {
    ErrorKind::Verification.because(message)
}

impl Origin {
    async fn request<R: serde::de::DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<R, Error> {
        const LEGACY_NOT_FOUND: i32 = -32002;
        let Access::Remote(connection) = self.access()? else {
            return Err(ErrorKind::Unknown.because("there is no such skill"));
        };
        connection.request(method, params).await.map_err(|error| match error.code {
            Some(code::INVALID_PARAMS | LEGACY_NOT_FOUND) => ErrorKind::Unknown.because(error),
            _ => error,
        })
    }

    /// The entry of a skill that the listing lacks.
    pub(crate) async fn unlisted(&self, name: &str) -> Result<Option<Entry>, Error> {
        let Access::Remote(connection) = self.access()? else { return Ok(None) };
        let Ok(mut uri) = name.parse::<SkillUri>() else { return Ok(None) };
        if uri.name() != SKILL_FILE {
            uri = uri.join(SKILL_FILE).unwrap_or(uri);
        }
        let kind = match connection.dialect {
            Some(Dialect::Extension) => Some(self.get_entry(&uri).await?),
            None => listing::by_uri(uri, ""),
            _ => None,
        };
        Ok(kind.map(|kind| Entry::new(&self.label, kind)).map(|entry| {
            // It must not pass for a listed skill of the same name.
            let is_taken = self.known().iter().any(|listed| listed.name() == entry.name());
            match entry.folder().filter(|_| is_taken) {
                Some(folder) => entry.named(&folder.path()),
                None => entry,
            }
        }))
    }

    async fn get_entry(&self, uri: &SkillUri) -> Result<Kind, Error> {
        let result: Value =
            self.request(GET, json!(extension::GetParams::new(uri.clone()))).await?;
        let entry = extension::Entry::deserialize(&result["skill"])
            .map_err(|error| mismatch(error).of("its entry is malformed"))?;
        if entry.uri.path() != uri.path() || entry.uri.scheme() != uri.scheme() {
            return Err(mismatch(format!("the server answered with another skill, {}", entry.uri)));
        }
        listing::checked(entry)
    }

    /// The skill's entry as it is now, which then stands in the listing too.
    pub(crate) async fn renew(&self, old: &Entry) -> Result<Entry, Error> {
        let gone = || ErrorKind::Unknown.because("the skill is no longer there");
        let kind = match (&*old.kind, self.access()?) {
            (Kind::Extension(entry), _) => self.get_entry(&entry.uri).await?,
            (Kind::Local(skill, _), Access::Local(catalog)) => {
                let (scanner, stale) = (catalog.clone(), skill.clone());
                tokio::task::spawn_blocking(move || scanner.refresh(&stale))
                    .await
                    .map_err(|_| gone())?;
                let skill = catalog.snapshot().await.get(skill.path()).cloned().ok_or_else(gone)?;
                Kind::Local(skill.clone(), skill.extension_entry())
            }
            _ => {
                self.invalidate();
                self.freshen().await;
                return self
                    .entries()
                    .iter()
                    .find(|entry| entry.key() == old.key())
                    .cloned()
                    .ok_or_else(gone);
            }
        };
        let new = Entry::new(&self.label, kind).named(old.name());
        self.replace(old, &new);
        Ok(new)
    }

    pub(crate) async fn content(&self, entry: &Entry) -> Result<Content, Error> {
        let described = match &*entry.kind {
            Kind::Proposal(listed) => return self.get_content(entry, listed).await,
            Kind::Extension(described) | Kind::Local(_, described) | Kind::Resource(described) => {
                described
            }
        };
        let bytes = self.file(entry, &described.uri).await?;
        let text = String::from_utf8(bytes).map_err(|_| mismatch("its SKILL.md is not UTF-8"))?;
        let instructions = match *entry.kind {
            Kind::Resource(_) => parse_frontmatter(&text).map_or(text.as_str(), |(_, body)| body),
            _ => verify_frontmatter(&text, &described.frontmatter).map_err(mismatch)?,
        };
        let folder = entry.folder();
        let supporting = |file: &extension::File| {
            let path = file.uri.relative_to(folder.as_ref()?).filter(|path| path != SKILL_FILE)?;
            Some(proposal::File::new(path, file.uri.clone()))
        };
        Ok(Content {
            instructions: instructions.to_owned(),
            version: entry.version(),
            is_verified: entry.manifest().is_some(),
            files: entry.manifest().map(|files| files.iter().filter_map(supporting).collect()),
            fingerprint: entry.fingerprint(),
        })
    }

    /// One file of a skill. If the entry has a manifest, these very bytes have been held to it.
    pub(crate) async fn file(&self, entry: &Entry, uri: &SkillUri) -> Result<Vec<u8>, Error> {
        let Some(manifest) = entry.manifest() else { return self.read(uri).await };
        let path = uri.path();
        let listed = manifest
            .iter()
            .find(|file| file.uri.path() == path)
            .ok_or_else(|| mismatch(format!("{uri} is not in the skill's manifest")))?;
        self.listed_file(entry, listed).await
    }

    /// One file of the entry's manifest, held to its size and digest.
    pub(crate) async fn listed_file(
        &self,
        entry: &Entry,
        listed: &extension::File,
    ) -> Result<Vec<u8>, Error> {
        let (uri, path) = (&listed.uri, listed.uri.path());
        let key = (self.label.to_string(), format!("{} {}", listed.digest, listed.size));
        if let Some(bytes) = self.cached(entry, &key) {
            return Ok(bytes);
        }
        let bytes = match &*entry.kind {
            Kind::Local(skill, _) => {
                let file =
                    path.get(skill.path().len() + 1..).and_then(|path| skill.file(path)).cloned();
                let read = tokio::task::spawn_blocking(move || file?.read().ok()).await;
                read.ok().flatten().ok_or_else(|| mismatch(format!("{uri} has changed on disk")))?
            }
            _ => self.read(&listed.uri).await?,
        };
        if bytes.len() as u64 != listed.size {
            return Err(mismatch(format!(
                "{uri} has a size of {} bytes, but its entry says {}, so its digest cannot match",
                bytes.len(),
                listed.size
            )));
        }
        if !listed.matches(&bytes) {
            return Err(mismatch(format!("{uri} does not have the digest that its entry gives")));
        }
        locked(&self.common.cache).put(key, &bytes);
        Ok(bytes)
    }

    fn cached(&self, entry: &Entry, key: &crate::cache::Key) -> Option<Vec<u8>> {
        let bytes = locked(&self.common.cache).get(key)?;
        self.common.emit(Event::Cached(entry));
        Some(bytes.to_vec())
    }

    async fn read(&self, uri: &SkillUri) -> Result<Vec<u8>, Error> {
        #[derive(Deserialize)]
        struct ReadResult {
            contents: Vec<Contents>,
        }
        let ReadResult { mut contents } =
            self.request("resources/read", json!({"uri": uri})).await?;
        if contents.len() > 1 {
            contents.retain(|block| block.uri() == uri.as_str());
        }
        let only = contents.pop().filter(|_| contents.is_empty());
        only.and_then(Contents::into_bytes)
            .ok_or_else(|| mismatch(format!("the reply for {uri} is not one text or one blob")))
    }

    /// `skills/get` in the proposal dialect.
    async fn get_content(&self, entry: &Entry, listed: &proposal::Entry) -> Result<Content, Error> {
        #[derive(Deserialize)]
        struct GetResult {
            name: Option<String>,
            version: Option<String>,
            content: Option<String>,
            /// What SEP-2076 called the content.
            instructions: Option<String>,
            digest: Option<Digest>,
            #[serde(default)]
            files: Value,
        }
        let is_cacheable = listed.digest.is_some() || listed.version.is_some();
        let key = (
            self.label.to_string(),
            json!([listed.name, listed.version, listed.digest]).to_string(),
        );
        let cached = self.cached(entry, &key).and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let raw: Value = match cached {
            Some(raw) => raw,
            None => self.request(GET, json!(proposal::GetParams::new(&listed.name))).await?,
        };
        let result = GetResult::deserialize(
            raw.get("skill").filter(|skill| skill.is_object()).unwrap_or(&raw),
        );
        let result = result.map_err(|error| ErrorKind::Protocol.because(error).of(GET))?;
        let instructions = result
            .content
            .or(result.instructions)
            .ok_or_else(|| ErrorKind::Protocol.because("the result has no `content`"))?;

        let digest = Digest::of(&instructions);
        if let Some(name) = result.name.filter(|name| *name != listed.name) {
            return Err(mismatch(format!("the server answered with another skill, `{name}`")));
        }
        if [result.digest, listed.digest].into_iter().flatten().any(|promised| promised != digest) {
            return Err(mismatch("the content does not have the digest that the server gave"));
        }
        let version = result.version.or(listed.version.clone());
        if is_cacheable && version == listed.version {
            locked(&self.common.cache).put(key, raw.to_string().as_bytes());
        }
        let files = result
            .files
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|file| proposal::File::deserialize(file).ok());
        let files: Vec<_> = files.collect();
        if let Some(file) = files.iter().find(|file| SkillUri::from_path(&file.path).is_err()) {
            return Err(mismatch(format!("the path of its file {:?} leaves the skill", file.path)));
        }
        Ok(Content {
            instructions,
            is_verified: result.digest.or(listed.digest).is_some(),
            fingerprint: Some(Digest::of(
                json!([digest, listed.description, version, files]).to_string(),
            )),
            version,
            files: Some(files),
        })
    }
}
