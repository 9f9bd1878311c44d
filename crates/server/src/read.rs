//! From the way that a request names a file to a result, by the cache or by the disk.

use bytes::Bytes;
use skillwire_catalog::{File, ReadError, Skill, Snapshot};
use skillwire_protocol::{SKILL_FILE, text::shorten};
use tracing::{Instrument, Span};

use crate::{
    Load,
    cache::{Key, Ready},
    context::{Context, not_served, path_of},
    room,
    rpc::Error,
    tools,
    view::for_model,
};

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
    pub(crate) file: File,
}

impl Found {
    pub(crate) fn listed_name(&self) -> &str {
        self.snapshot.listed_name(&self.skill)
    }
}

fn file_of<'a>(skill: &'a Skill, path: &str) -> Result<(&'a Skill, &'a File), Error> {
    skill.file(path).map(|file| (skill, file)).ok_or_else(|| {
        let files: Vec<_> = skill.files().iter().take(30).map(File::path).collect();
        let (path, files) = (shorten(path, 200), files.join(", "));
        Error::params(format!("the skill has no file `{path}`; it has {files}"))
    })
}

impl Context {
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
        let named = |name| snapshot.find(name).map_err(Error::params);
        let (skill, file) = match address {
            Address::Name(name) => file_of(named(name)?, SKILL_FILE)?,
            Address::Tool(name, path) => file_of(named(name)?, path)?,
            Address::Slug(slug, path) => {
                file_of(tools::find_by_slug(&snapshot, self.settings(), slug)?, path)?
            }
            Address::Uri(uri) => {
                let found = decoded.as_deref().and_then(|path| snapshot.file(path));
                found.ok_or_else(|| not_served("file", uri))?
            }
        };
        Ok(Found { skill: skill.clone(), file: file.clone(), snapshot })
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
            let Found { snapshot, skill, file } = &found;
            let loads = Some(skill).filter(|_| file.path() == SKILL_FILE);
            let span = loads.map_or_else(Span::none, |skill| self.load_span(skill));
            // Without a watch, only a read from disk would ever notice a change.
            let key = key(&found)
                .filter(|_| catalog.is_watching() && self.settings().mount(skill.path()).is_none());
            let room = self.server.0.room.take(file.size() as usize).await;
            let mut result =
                key.as_ref().and_then(|key| cache.get(snapshot, key)).map(|it| it.json);
            if result.is_none() {
                let (catalog, render, found) = (catalog.clone(), render.clone(), found.clone());
                let work =
                    move || render(&found).inspect_err(|_| catalog.refresh(&found.skill)).ok();
                result = room::render(file.size(), work).instrument(span.clone()).await?;
                if let Some((key, json)) = key.zip(result.clone()) {
                    cache.put(snapshot, key, Ready { json, loads: loads.cloned() });
                }
            }
            let Some(result) = result else { continue };
            loads.inspect(|skill| self.record_load(skill, &span));
            return Ok(room.hold(result));
        }
        Err(Error::internal("the file keeps changing as it is read; try again"))
    }

    /// What [`Self::read`] has kept under `key`, if it needs no check of the caller and no room.
    pub(crate) fn read_ready(&self, key: &Key) -> Option<Bytes> {
        let Ready { json, loads } = self.server.0.cache.get(&self.skills_of_all()?, key)?;
        (json.len() <= room::SMALL).then(|| {
            loads.inspect(|skill| self.record_load(skill, &self.load_span(skill)));
            json
        })
    }

    fn load_span(&self, skill: &Skill) -> Span {
        tracing::info_span!(
            target: "skillwire::load",
            "load",
            skill = skill.path(),
            version = skill.version(),
            caller = self.caller.name(),
        )
    }

    fn record_load(&self, skill: &Skill, span: &Span) {
        #[cfg(feature = "http")]
        self.server.0.metrics.load(skill);
        tracing::info!(
            target: "skillwire::load",
            parent: span,
            skill = skill.path(),
            version = skill.version(),
            digest = skill.file(SKILL_FILE).map(|file| tracing::field::display(file.digest())),
            caller = self.caller.name(),
            "loaded",
        );
        self.settings().on_load.iter().for_each(|hook| hook(Load { skill, caller: &self.caller }));
    }
}
