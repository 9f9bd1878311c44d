//! Installs served skills on disk, for hosts that read nothing else.
//!
//! This departs from the extension's rules for hosts, so do it only when the user asks: whole
//! skills are fetched ahead of need, and hosts will then treat them as local.

mod disk;
mod install;
mod lock;
mod paths;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    time::{Duration, Instant},
};

use skillwire_protocol::Digest;

use self::install::Installer;
use crate::{Entry, Error, ErrorKind, Registry};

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
    /// The skill, as it was asked for or listed, or the label of a source that is down.
    pub skill: String,
    /// What became of it.
    pub outcome: Outcome,
    /// False if its server gave no digest for some of it, so that it was taken as it came.
    pub is_verified: bool,
    /// How many steps there are in all.
    pub total: usize,
}

/// What one step is about.
enum Task {
    Listed(Entry),
    Named(String),
    Gone(String),
    Down(String, Error),
}

fn conflict(message: impl ToString) -> Error {
    ErrorKind::Declined.because(message)
}

impl Pull {
    /// Pulls every skill of a registry, each into a folder of its name inside `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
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
    /// The error is for what stops the whole pull: no source to read, or an unusable lock file.
    /// Files are written on the calling task.
    pub async fn run(self, registry: &Registry, mut report: impl FnMut(Step)) -> Result<(), Error> {
        let (mut origins, mut down) = (Vec::new(), Vec::new());
        for status in registry.status().await {
            match status.error {
                Some(error) => down.push((status.origin, error)),
                None => origins.push(status.origin),
            }
        }
        if let (Some((origin, error)), []) = (down.first(), &origins[..]) {
            return Err(error.clone().of(origin));
        }
        let listed = registry.skills().await;
        let mut installer = Installer::open(&self, &listed)?;
        if self.is_locked {
            installer.lock.check_knows_any(&origins)?;
        }
        let mut tasks = self.tasks(&installer, &origins, listed);
        // Most servers of a host's file have no skills, and that is no failure.
        down.retain(|(_, error)| error.kind() != ErrorKind::NoSkills && self.skills.is_empty());
        tasks.extend(down.into_iter().map(|(origin, error)| Task::Down(origin, error)));

        let (total, mut saved, mut lost) = (tasks.len(), Instant::now(), HashMap::new());
        for task in tasks {
            let (skill, outcome) = match task {
                Task::Listed(entry) => {
                    let (name, origin) = (entry.qualified(), registry.origin(entry.origin())?);
                    // A server that hangs costs one timeout, not one for each skill.
                    let outcome = match lost.get(&origin.label) {
                        Some(cause) => {
                            Err(Error::clone(cause).of(format!("{name}: not tried after")))
                        }
                        None => installer.install(origin.load(entry, None).await).await,
                    };
                    if let Some(error) = outcome
                        .as_ref()
                        .err()
                        .filter(|error| error.kind() == ErrorKind::Unavailable)
                    {
                        lost.entry(origin.label.clone()).or_insert_with(|| error.clone());
                    }
                    (name, outcome)
                }
                Task::Named(name) => {
                    let outcome = installer.install(registry.load(&name).await).await;
                    (name, outcome)
                }
                Task::Gone(folder) => installer.gone(&folder),
                Task::Down(origin, error) => (origin.clone(), Err(error.of(origin))),
            };
            let (outcome, is_verified) = outcome.unwrap_or_else(|it| (Outcome::Refused(it), true));
            report(Step { skill, outcome, is_verified, total });
            // A folder that a crash leaves out of the lock file is adopted by the next pull.
            if !self.is_locked && saved.elapsed() > Duration::from_secs(1) {
                installer.lock.write(&self.into)?;
                saved = Instant::now();
            }
        }
        if self.is_locked {
            return Ok(());
        }
        installer.lock.whole.extend(origins.into_iter().filter(|_| self.skills.is_empty()));
        installer.lock.write(&self.into)
    }

    fn tasks(&self, installer: &Installer, origins: &[String], listed: Vec<Entry>) -> Vec<Task> {
        if !self.skills.is_empty() {
            return self.skills.iter().cloned().map(Task::Named).collect();
        }
        let (lock, mut tasks) = (&installer.lock, Vec::new());
        for origin in origins {
            let listed: Vec<_> = listed.iter().filter(|entry| entry.origin() == origin).collect();
            let recorded: Vec<_> =
                lock.skills.iter().filter(|(_, it)| it.origin == *origin).collect();
            // Where only some skills were chosen, the others are no drift.
            if self.is_locked && !lock.whole.contains(origin) {
                tasks.extend(recorded.iter().map(|(_, record)| Task::Named(record.handle())));
                continue;
            }
            let gone = recorded
                .iter()
                .filter(|(_, record)| !listed.iter().any(|entry| record.is_of(entry)));
            tasks.extend(gone.map(|(folder, _)| Task::Gone(folder.to_string())));
            tasks.extend(listed.iter().map(|entry| Task::Listed((*entry).clone())));
        }
        tasks
    }
}
