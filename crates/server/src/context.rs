//! What a handler works with, and the ways by which it reaches skills.

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::json;
use skillwire_catalog::{File, ReadError, Skill, Snapshot};
use skillwire_protocol::{SKILL_FILE, text::shorten};
use tracing::Instrument;

use crate::{
    Caller, Load, Server,
    cache::Key,
    peer::{Peer, Subscriptions},
    rpc::{Answer, Error, Freshness},
    server::Settings,
    tools,
    view::for_model,
};

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) server: Server,
    pub(crate) peer: Peer,
    pub(crate) caller: Caller,
    pub(crate) subscriptions: Option<Subscriptions>,
}

/// The ways in which a request names a file.
#[derive(Clone, Copy)]
pub(crate) enum Address<'a> {
    /// The `SKILL.md` of the skill of this name.
    Name(&'a str),
    Uri(&'a str),
    /// A skill's name and a path in it, from a model.
    Tool(&'a str, &'a str),
    /// The same, by the name of the skill's own tool.
    Slug(&'a str, &'a str),
}

/// A file, with its skill and the snapshot that has it.
#[derive(Clone)]
pub(crate) struct Found {
    pub(crate) snapshot: Snapshot,
    pub(crate) skill: Skill,
    /// Among the skill's files.
    at: usize,
}

impl Found {
    pub(crate) fn file(&self) -> &File {
        &self.skill.files()[self.at]
    }

    pub(crate) fn listed_name(&self) -> &str {
        self.snapshot.listed_name(&self.skill)
    }
}

/// The key that a `skill://` URI stands for. It is only ever looked up, never opened, so any
/// spelling will do: a template's expansion, for one, encodes the `/` of a nested skill.
pub(crate) fn path_of(uri: &str) -> Option<std::borrow::Cow<'_, str>> {
    percent_decode_str(uri.strip_prefix("skill://")?).decode_utf8().ok()
}

pub(crate) fn not_served(what: &str, uri: &str) -> Error {
    let uri = shorten(uri, 1000);
    Error::params(format!("no {what} is served at {uri}")).with(json!({"uri": uri}))
}

impl Context {
    pub(crate) fn settings(&self) -> &Settings {
        &self.server.0.settings
    }

    pub(crate) fn content(&self, json: Bytes) -> Answer {
        Answer { json, freshness: Freshness::Content { is_private: self.settings().is_personal() } }
    }

    pub(crate) fn listing(&self, json: Bytes) -> Answer {
        Answer { json, freshness: Freshness::Listing { is_private: self.settings().is_personal() } }
    }

    async fn locate(&self, address: Address<'_>) -> Result<Found, Error> {
        let (Address::Name(text)
        | Address::Uri(text)
        | Address::Tool(text, _)
        | Address::Slug(text, _)) = address;
        let decoded = path_of(text);
        let place = decoded.as_deref().unwrap_or(text);
        let snapshot = match address {
            Address::Name(_) | Address::Uri(_) => self.skills_at(place).await?,
            Address::Tool(..) => for_model(self.skills_at(place).await?),
            Address::Slug(..) => for_model(self.skills().await),
        };
        let (skill, path) = match address {
            Address::Name(name) => (snapshot.find(name).map_err(Error::params)?, SKILL_FILE),
            Address::Tool(name, path) => (snapshot.find(name).map_err(Error::params)?, path),
            Address::Slug(slug, path) => {
                (tools::find_by_slug(&snapshot, self.settings(), slug)?, path)
            }
            Address::Uri(uri) => {
                let found = decoded.as_deref().and_then(|path| snapshot.file(path));
                found
                    .map(|(skill, file)| (skill, file.path()))
                    .ok_or_else(|| not_served("file", uri))?
            }
        };
        let position =
            |file: &File| skill.files().iter().position(|other| std::ptr::eq(other, file));
        let Some(at) = skill.file(path).and_then(position) else {
            let files: Vec<_> = skill.files().iter().take(30).map(File::path).collect();
            return Err(Error::params(format!(
                "the skill has no file `{}`; it has {}",
                shorten(path, 200),
                files.join(", ")
            )));
        };
        Ok(Found { skill: skill.clone(), at, snapshot })
    }

    /// Finds a file and has `render` make a result of it, off the async threads.
    ///
    /// If the file has changed since the scan, its skill is scanned again first, so that the result
    /// agrees with the entry that a client would now be given. `key` names the result in the cache.
    pub(crate) async fn read(
        &self,
        address: Address<'_>,
        key: impl Fn(&Found) -> Option<Key>,
        render: impl Fn(&Found) -> Result<Bytes, ReadError> + Clone + Send + 'static,
    ) -> Result<Bytes, Error> {
        const ATTEMPTS: usize = 8;
        let (catalog, cache) = (self.server.catalog(), &self.server.0.cache);
        for _ in 0..ATTEMPTS {
            let found = self.locate(address).await?;
            let (Found { skill, snapshot, .. }, file) = (&found, found.file());
            let is_load = file.path() == SKILL_FILE;
            let (version, caller) = (skill.version(), self.caller.name());
            let span = match is_load {
                true => {
                    tracing::info_span!(target: "skillwire::load", "load", skill = skill.path(), version, caller)
                }
                false => tracing::Span::none(),
            };
            // Without a watch, only a read from disk would ever notice a change.
            let key = key(&found)
                .filter(|_| catalog.is_watching() && self.settings().mount(skill.path()).is_none());
            let size = file.size();
            let room = self.server.0.room.take(size as usize).await;
            let mut result = key.as_ref().and_then(|key| cache.get(snapshot, key));
            if result.is_none() {
                let (catalog, render, found) = (catalog.clone(), render.clone(), found.clone());
                let work =
                    move || render(&found).inspect_err(|_| catalog.refresh(&found.skill)).ok();
                result = crate::room::render(size, work).instrument(span.clone()).await?;
                if let Some((key, result)) = key.zip(result.as_ref()) {
                    cache.put(snapshot, key, result);
                }
            }
            let Some(result) = result else { continue };
            if is_load {
                #[cfg(feature = "http")]
                self.server.0.metrics.load(skill);
                tracing::info!(target: "skillwire::load", parent: &span, skill = skill.path(), version, digest = %file.digest(), caller, "loaded");
                self.settings()
                    .on_load
                    .iter()
                    .for_each(|hook| hook(Load { skill, caller: &self.caller }));
            }
            return Ok(room.hold(result));
        }
        Err(Error::internal("the file keeps changing as it is read; try again"))
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| Error::internal("the server failed on this request"))
}
