//! Installs served skills on disk, for hosts that read nothing else.
//!
//! This departs from the extension's rules for hosts, so do it only when the user asks: whole
//! skills are fetched ahead of need, and hosts will then treat them as local.

mod disk;
mod lock;
mod paths;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use skillwire_catalog::Draft;
use skillwire_protocol::{Digest, SKILL_FILE};

use self::lock::{Lock, Record};
use crate::{Error, ErrorKind, Loaded, Registry};

/// The name of the lock file in the folder that is pulled into.
pub const LOCK_FILE: &str = "skillwire.lock";

/// The digest of each file of a skill, by its path.
type Digests = BTreeMap<String, Digest>;

/// What to pull, and where to.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pull {
    into: PathBuf,
    skills: Vec<String>,
    is_locked: bool,
    is_forced: bool,
}

/// What became of one skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// Its folder was written.
    Written,
    /// Its folder was already so.
    Unchanged,
    /// It was pulled before, and its source no longer lists it. Its folder stays.
    Gone,
    /// Nothing of it was written.
    Refused(Error),
}

/// One step of a pull.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The skill, as it was asked for or listed.
    pub skill: String,
    /// What became of it.
    pub outcome: Outcome,
    /// False if its server gave no digest for some of it, so that it was taken as it came.
    pub is_verified: bool,
    /// How many skills were to be pulled.
    pub total: usize,
}

fn conflict(message: impl ToString) -> Error {
    ErrorKind::Declined.because(message)
}

impl Pull {
    /// Pulls every skill of a registry, each into a folder of its name inside `folder`.
    pub fn into(folder: impl Into<PathBuf>) -> Self {
        Self { into: folder.into(), skills: Vec::new(), is_locked: false, is_forced: false }
    }

    /// Pulls this skill, named as for [`Registry::load`], and not all.
    pub fn skill(mut self, skill: impl Into<String>) -> Self {
        self.skills.push(skill.into());
        self
    }

    /// Refuses whatever differs from the lock file, at the source or on disk, and leaves that file be.
    pub fn locked(self, on: bool) -> Self {
        Self { is_locked: on, ..self }
    }

    /// Overwrites local edits, and folders that were not pulled from this source.
    pub fn force(self, on: bool) -> Self {
        Self { is_forced: on, ..self }
    }

    /// Pulls, and tells `report` of each skill. A skill's folder is replaced whole or not at all.
    ///
    /// The error is for what stops the whole pull: a source that is down, or an unusable lock file.
    pub async fn run(self, registry: &Registry, mut report: impl FnMut(Step)) -> Result<(), Error> {
        let mut origins = Vec::new();
        for status in registry.status().await {
            status.error.map_or(Ok(()), |error| Err(error.of(&status.origin)))?;
            origins.push(status.origin);
        }
        let _guard = disk::claim(&self.into)?;
        let mut lock = Lock::read(&self.into, self.is_locked)?;
        let listed: Vec<_> = registry
            .skills()
            .await
            .iter()
            .map(|entry| format!("{}:{}", entry.origin(), entry.name()))
            .collect();
        let is_ours = |record: &&Record| origins.contains(&record.origin);
        let recorded: Vec<_> = lock.skills.values().filter(is_ours).map(Record::handle).collect();

        let mut wanted = if self.skills.is_empty() { listed.clone() } else { self.skills.clone() };
        if self.skills.is_empty()
            && self.is_locked
            && !origins.iter().all(|origin| lock.whole.contains(origin))
            && !recorded.is_empty()
        {
            wanted.clone_from(&recorded);
        }
        let gone: Vec<_> = recorded
            .into_iter()
            .filter(|skill| self.skills.is_empty() && !wanted.contains(skill))
            .collect();
        let (total, mut saved) = (wanted.len() + gone.len(), Instant::now());
        for skill in wanted {
            let (outcome, is_verified) = self
                .one(registry, &skill, &mut lock)
                .await
                .unwrap_or_else(|error| (Outcome::Refused(error), true));
            report(Step { skill, outcome, is_verified, total });
            // A folder that a crash leaves out of the lock file is adopted by the next pull.
            if !self.is_locked && saved.elapsed() > Duration::from_secs(1) {
                lock.write(&self.into)?;
                saved = Instant::now();
            }
        }
        for skill in gone {
            let drift = || {
                Outcome::Refused(
                    conflict("it is in the lock file, but its source no longer lists it")
                        .of(&skill),
                )
            };
            lock.skills.retain(|folder, record| {
                record.handle() != skill || self.into.join(folder).exists()
            });
            report(Step {
                outcome: if self.is_locked { drift() } else { Outcome::Gone },
                skill,
                is_verified: true,
                total,
            });
        }
        if self.is_locked {
            return Ok(());
        }
        lock.whole.extend(origins.into_iter().filter(|_| self.skills.is_empty()));
        lock.write(&self.into)
    }

    async fn one(
        &self,
        registry: &Registry,
        skill: &str,
        lock: &mut Lock,
    ) -> Result<(Outcome, bool), Error> {
        let loaded = registry.load(skill).await?;
        let is_verified = loaded.entry().manifest().is_some()
            || (loaded.is_verified() && loaded.files().next().is_none());
        Ok((self.install(&loaded, lock).await.map_err(|error| error.of(skill))?, is_verified))
    }

    async fn install(&self, skill: &Loaded, lock: &mut Lock) -> Result<Outcome, Error> {
        let entry = skill.entry();
        if skill.content.files.is_none() {
            return Err(ErrorKind::Verification
                .because("it is dynamic or has no manifest, so it cannot be verified"));
        }
        paths::check(skill.files().chain([SKILL_FILE]))?;
        let (folder, main) = main_file(skill).await?;
        paths::check(
            lock.skills
                .keys()
                .map(String::as_str)
                .filter(|other| *other != folder)
                .chain([folder.as_str()]),
        )?;
        let target = self.into.join(&folder);

        // Without a manifest, digests are known only once the files are here.
        let mut staged = None;
        let files = match entry.manifest().zip(entry.folder()) {
            Some((manifest, uri)) => manifest
                .iter()
                .filter_map(|file| Some((file.uri.relative_to(&uri)?, file.digest)))
                .collect(),
            None => staged.insert(stage(skill, &main, &self.into).await?).digests.clone(),
        };
        let record = Record {
            origin: entry.origin().into(),
            skill: entry.name().into(),
            uri: entry.uri().cloned(),
            version: skill.version().map(Into::into),
            files,
        };
        let (before, on_disk) = (lock.skills.get(&folder), disk::digests(&self.into, &folder)?);
        let is_same_skill = |before: &&Record| {
            before.origin == record.origin
                && (before.skill == record.skill
                    || before.uri.is_some() && before.uri == record.uri)
        };
        match (before.filter(is_same_skill), &on_disk) {
            (before, _)
                if self.is_locked && before.is_none_or(|before| before.files != record.files) =>
            {
                return Err(conflict("its source has drifted from the lock file"));
            }
            (_, Some(on_disk)) if *on_disk == record.files => {
                lock.skills.insert(folder, record);
                return Ok(Outcome::Unchanged);
            }
            (Some(before), Some(on_disk)) if before.files == *on_disk => {}
            (Some(_), Some(_)) if !self.is_forced => {
                return Err(conflict(format!(
                    "{} has a local edit; --force overwrites it",
                    target.display()
                )));
            }
            (None, Some(_)) if !self.is_forced => {
                return Err(conflict(format!(
                    "{} was not pulled from this skill; --force overwrites it",
                    target.display()
                )));
            }
            _ => {}
        }
        let staged = match staged {
            Some(staged) => staged,
            None => stage(skill, &main, &self.into).await?,
        };
        staged.put_at(&target)?;
        lock.skills.insert(folder, record);
        Ok(Outcome::Written)
    }
}

/// The folder that a skill goes into, and its `SKILL.md`, which the proposal dialect does not send.
async fn main_file(skill: &Loaded) -> Result<(String, Vec<u8>), Error> {
    let entry = skill.entry();
    // A name that is a path keeps its own name last, one level down, where no other skill lies.
    let (above, name) =
        entry.name().rsplit_once('/').map_or((String::new(), entry.name()), |(above, name)| {
            (above.replace('/', "~") + "/", name)
        });
    paths::check([entry.name()])?;
    if entry.uri().is_some() {
        return Ok((above + name, skill.read(SKILL_FILE).await?));
    }
    let mut draft = Draft::new(name, entry.description(), skill.instructions());
    for (key, value) in entry.fields().into_iter().flatten() {
        draft =
            draft.metadata(key, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    let draft = skill.version().into_iter().fold(draft, Draft::version);
    let draft = if entry.is_model_invocable() { draft } else { draft.manual_only() };
    let made = draft.build().map_err(conflict)?;
    Ok((
        above + made.name(),
        made.file(SKILL_FILE).and_then(|file| file.read().ok()).unwrap_or_default(),
    ))
}

async fn stage(skill: &Loaded, main: &[u8], into: &Path) -> Result<disk::Staged, Error> {
    let mut staged = disk::Staged::new(into)?;
    let reads: Vec<_> = skill
        .files()
        .map(|path| async move { Ok::<_, Error>((path, skill.read(path).await?)) })
        .collect();
    let mut files = stream::iter(reads).buffer_unordered(4);
    while let Some((path, bytes)) = files.try_next().await? {
        staged.write(path, &bytes)?;
    }
    // Last, so that no host takes a folder that is half written for a skill.
    staged.write(SKILL_FILE, main)?;
    Ok(staged)
}
