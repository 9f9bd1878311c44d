//! Loading a skill: its version, the user's approval, its content, and then its files.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use semver::{Version, VersionReq};
use skillwire_protocol::{
    SKILL_FILE, SkillUri,
    extension::{self, MAX_BYTES},
};
use tracing::Instrument;

use crate::{Entry, Error, ErrorKind, Event, fetch::Content, origin::Origin};

/// The waits before each new try. Replicas of a server take a moment to agree after a change.
const RETRIES: [u64; 4] = [0, 50, 200, 750];

/// A skill that has been loaded. It holds the entry that it was loaded under, and reads only the
/// files of that entry, from its own source.
pub struct Loaded {
    entry: Entry,
    pub(crate) content: Content,
    origin: Arc<Origin>,
    /// Bytes read that no manifest had counted.
    unlisted_bytes: AtomicU64,
}

/// Whether a newer entry could cure the error.
fn may_be_stale(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Verification | ErrorKind::Unknown)
}

fn check_version(version: Option<&str>, requirement: Option<&VersionReq>) -> Result<(), Error> {
    let Some(requirement) = requirement else { return Ok(()) };
    // Authors often write `v1.2.0` or `1.2`.
    let parse = |text: &str| {
        let text = text.strip_prefix('v').unwrap_or(text);
        Version::parse(text).or_else(|_| Version::parse(&format!("{text}.0")))
    };
    let cause = match version.map(|text| (text, parse(text))) {
        Some((_, Ok(version))) if requirement.matches(&version) => return Ok(()),
        Some((text, Ok(_))) => format!("its version is {text}"),
        Some((text, Err(_))) => format!("its version `{text}` is not semver"),
        None => "it has no version".to_owned(),
    };
    Err(ErrorKind::Version.because(format!("{cause}, so it does not match {requirement}")))
}

impl Origin {
    pub(crate) async fn load(
        self: &Arc<Self>,
        mut entry: Entry,
        requirement: Option<&VersionReq>,
    ) -> Result<Loaded, Error> {
        let span = tracing::info_span!("load", origin = entry.origin(), skill = ?entry.name());
        let mut retries = RETRIES.into_iter();
        let attempts = async {
            loop {
                let error = match self.attempt(&entry, requirement).await {
                    // With no digest there is no entry to be stale.
                    Err(error) if may_be_stale(&error) && entry.has_digests() => error,
                    outcome => return outcome,
                };
                let Some(wait) = retries.next() else { return Err(error) };
                tokio::time::sleep(Duration::from_millis(wait)).await;
                entry = self.renew(&entry).await.unwrap_or_else(|_| entry.clone());
            }
        };
        let outcome = attempts.instrument(span.clone()).await;
        let _entered = span.enter();
        let content = outcome.map_err(|error| self.refuse(&entry, error))?;
        self.common.emit(Event::Loaded(&entry));
        let unlisted_bytes = AtomicU64::new(content.instructions.len() as u64);
        Ok(Loaded { entry, content, origin: self.clone(), unlisted_bytes })
    }

    async fn attempt(
        self: &Arc<Self>,
        entry: &Entry,
        requirement: Option<&VersionReq>,
    ) -> Result<Content, Error> {
        self.access()?;
        // An entry of the extension says all that an approval binds to, so nothing is fetched first.
        let is_described = entry.uri().is_some();
        if is_described || entry.version().is_some() {
            check_version(entry.version().as_deref(), requirement)?;
        }
        if is_described {
            self.approve(entry, None).await?;
        }
        let content = self.content(entry).await?;
        if !is_described {
            check_version(content.version.as_deref(), requirement)?;
            self.approve(entry, Some(&content)).await?;
        }
        Ok(content)
    }

    fn refuse(&self, entry: &Entry, error: Error) -> Error {
        let error = error.of(entry.qualified());
        self.common.emit(Event::Refused(entry, &error));
        error
    }
}

impl Loaded {
    /// The entry that it was loaded under.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Its Markdown, without frontmatter.
    pub fn instructions(&self) -> &str {
        &self.content.instructions
    }

    /// The version of this content, if it has one.
    pub fn version(&self) -> Option<&str> {
        self.content.version.as_deref()
    }

    /// Whether the instructions were held to a digest. A `dynamic` skill is unverifiable, as is one
    /// from a server that gives no digests. A digest shows damage and change, not good faith.
    pub fn is_verified(&self) -> bool {
        self.content.is_verified
    }

    /// The paths of its supporting files, as far as they are known.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.content.files.iter().flatten().map(|file| file.path.as_str())
    }

    /// Reads one of its files, by its path in the skill or by its URI.
    ///
    /// The bytes are verified if the entry has a [manifest](Entry::manifest). If the skill has
    /// changed since it was loaded, the error is [`ErrorKind::Changed`].
    pub async fn read(&self, path: &str) -> Result<Vec<u8>, Error> {
        let span = tracing::info_span!("read", origin = self.entry.origin(), skill = ?self.entry.name(), path = ?path);
        let outcome = self.read_held(path).instrument(span.clone()).await;
        span.in_scope(|| outcome.map_err(|error| self.origin.refuse(&self.entry, error)))
    }

    /// [`Self::read`] for a file of the manifest, which then need not be searched for it.
    pub(crate) async fn read_listed(&self, file: &extension::File) -> Result<Vec<u8>, Error> {
        match self.origin.listed_file(&self.entry, file).await {
            Err(error) if may_be_stale(&error) => self.read(file.uri.as_str()).await,
            outcome => outcome.map_err(|error| self.origin.refuse(&self.entry, error)),
        }
    }

    async fn read_held(&self, path: &str) -> Result<Vec<u8>, Error> {
        let Some(uri) = self.locate(path) else {
            self.check_unchanged().await?;
            return Err(
                ErrorKind::Verification.because(format!("`{path}` is not in the skill's manifest"))
            );
        };
        let mut retries = RETRIES.into_iter();
        let bytes = loop {
            let error = match self.origin.file(&self.entry, &uri).await {
                Err(error) if may_be_stale(&error) && self.entry.manifest().is_some() => error,
                outcome => break outcome?,
            };
            self.check_unchanged().await?;
            tokio::time::sleep(Duration::from_millis(retries.next().ok_or(error)?)).await;
        };
        let size = bytes.len() as u64;
        if self.content.files.is_none()
            && self.unlisted_bytes.fetch_add(size, Ordering::Relaxed) + size > MAX_BYTES
        {
            return Err(ErrorKind::Declined
                .because("over 16 MiB has been read of this skill, which has no manifest"));
        }
        Ok(bytes)
    }

    /// After a read has failed: whether that is because the source now has another manifest.
    async fn check_unchanged(&self) -> Result<(), Error> {
        let Some(held) = self.entry.fingerprint() else { return Ok(()) };
        match self.origin.renew(&self.entry).await {
            Ok(now) if now.fingerprint() != Some(held) => Err(ErrorKind::Changed
                .because("the skill has changed since it was loaded; load it again")),
            _ => Ok(()),
        }
    }

    /// The URI of a file of this skill. `None` for anything else.
    pub(crate) fn locate(&self, wanted: &str) -> Option<SkillUri> {
        let (uri, folder) = (wanted.parse::<SkillUri>().ok(), self.entry.folder());
        let mut listed = self.content.files.iter().flatten();
        if let Some(file) = listed.clone().find(|file| Some(&file.uri) == uri.as_ref()) {
            return Some(file.uri.clone());
        }
        let path = match uri {
            Some(uri) => uri.relative_to(folder.as_ref()?)?,
            None => wanted.trim_start_matches("./").to_owned(),
        };
        match &self.content.files {
            _ if path == SKILL_FILE => self.entry.uri().cloned(),
            Some(_) => listed.find(|file| file.path == path).map(|file| file.uri.clone()),
            None => folder?.join(&path).ok(),
        }
    }
}

impl std::fmt::Debug for Loaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Loaded").field(&self.entry.origin()).field(&self.entry.name()).finish()
    }
}
