//! Installs served skills on disk, for hosts that read nothing else.
//!
//! This departs from the extension's rules for hosts, so do it only when the user asks: whole
//! skills are fetched ahead of need, and hosts will then treat them as local.

mod labels;

use std::path::PathBuf;

pub use crate::install::report::{Outcome, Step};
use crate::{
    error::Error,
    install::{
        apply::Installer,
        installed,
        lock::{LOCK_FILE, Lock},
        offer,
        overlap::Overlap,
        plan::Plan,
        request::Request,
        staging,
    },
    registry::Registry,
    source::Source,
};

/// What to pull, and where to.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pull(Request);

impl Pull {
    /// Pulls every skill of a registry, each into a folder of its name inside `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(Request { into: folder.into(), ..Request::default() })
    }

    /// Pulls this skill, named as for [`Registry::load`], and not all. A name that several
    /// [copies](skillwire_skill::listing::copies) share means the first of them.
    pub fn skill(mut self, skill: impl Into<String>) -> Self {
        self.0.skills.push(skill.into());
        self
    }

    /// Refuses whatever differs from the lock file, at the source or on disk, and leaves that file be.
    pub fn locked(self, on: bool) -> Self {
        Self(Request { is_locked: on, ..self.0 })
    }

    /// Replaces local edits and skills that were not pulled, and lets a label pass to another
    /// source. Each file of the user's that is in the way is kept, as `NAME.orig`.
    pub fn force(self, on: bool) -> Self {
        Self(Request { is_forced: on, ..self.0 })
    }

    /// Believes a source that lists no skills, though it had some. Without this, that is a failure.
    pub fn allow_empty(self, on: bool) -> Self {
        Self(Request { allows_empty: on, ..self.0 })
    }

    /// Makes a local source skip the folder that is pulled into, if that lies inside it.
    ///
    /// Pass each source through this before the registry starts, and that folder is never read.
    /// Otherwise [`Self::run`] has to scan such a source a second time.
    pub fn prepare(&self, source: Source) -> Source {
        // If the folder is unusable, `run` says why.
        let overlap = Overlap::new(&self.0.into).ok();
        overlap.and_then(|overlap| overlap.skip_target(&source)).unwrap_or(source)
    }

    /// Pulls, and tells `report` of each skill. A skill's folder is replaced whole or not at all.
    /// Files are written on the calling task.
    ///
    /// # Errors
    ///
    /// What stops the whole pull: no source can be read, the lock file cannot be read or written,
    /// the folder is a source, or the lock file knows a label as that of another source.
    pub async fn run(self, registry: &Registry, mut report: impl FnMut(Step)) -> Result<(), Error> {
        let request = &self.0;
        check_any_source_is_up(registry).await?;
        let mut overlap = Overlap::new(&request.into)?;
        let registry = registry.with_sources(|source| overlap.skip_target(source)).await;
        let offers = offer::read_all(&registry, &mut overlap)?;

        let lock_file = request.into.join(LOCK_FILE);
        // With nothing to hold to, not even the folder is made.
        if request.is_locked {
            Lock::read(&lock_file, true)?;
        }
        let _guard = staging::lock_folder(&request.into)?;
        let mut lock = Lock::read(&lock_file, request.is_locked)?;
        if request.is_locked {
            labels::check_any_is_known(&lock, &offers)?;
        } else {
            lock.replay_journal(&request.into, installed::is_intact)?;
            labels::bind(&mut lock, &offers, request, overlap.target())?;
        }
        let plan = Plan::new(request, &registry, &offers, &lock).await?;

        let total = plan.tasks.len();
        let mut installer = Installer::new(request, &overlap, lock);
        for task in plan.tasks {
            let step = installer.apply(task.action).await;
            let step = step.unwrap_or_else(|error| Step::new(Outcome::Refused(error)));
            report(Step { skill: task.skill, total, ..step });
        }
        if request.is_locked {
            return Ok(());
        }
        installer.lock.whole.extend(plan.whole);
        installer.lock.write()
    }
}

async fn check_any_source_is_up(registry: &Registry) -> Result<(), Error> {
    let all = registry.status().await;
    match all.first().and_then(|first| Some((&first.origin, first.error.clone()?))) {
        Some((label, error)) if all.iter().all(|it| it.error.is_some()) => Err(error.of(label)),
        _ => Ok(()),
    }
}
