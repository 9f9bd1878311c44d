//! Works out what an operation would change. It writes nothing but the cache of git sources.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    consent::Consent,
    edit::{self, Added},
    hosts::Host,
    layout::{Layout, MANIFEST_FILE},
    links::Links,
    lockfile::{LockedSkill, Lockfile},
    manifest::{Manifest, Wanted},
    operation::{Operation, Progress},
    preview,
    report::{Change, ChangeKind, Condition, Report},
    resolve::{Resolution, Target, Updates},
    sources::Sources,
    state::{self, State},
};
use crate::{
    error::{Error, ErrorKind},
    install::{
        lock::{Lock, Record},
        overlap::Overlap,
        plan::{DRIFTED, Install, find},
        request::refusal,
        staging::{self, FolderLock},
        uninstall::{check_unedited, local_edit},
    },
};

/// What an operation would do. Dropping it does nothing, and lets other runs in.
#[must_use]
pub struct Plan {
    pub(super) report: Report,
    pub(super) steps: BTreeMap<String, Step>,
    pub(super) layout: Layout,
    pub(super) manifest: Manifest,
    /// The next lock file, less what the steps will put into it.
    pub(super) lock: Lockfile,
    /// The lock file as it is, in our own spelling.
    pub(super) old_lock: String,
    pub(super) written: Lock,
    pub(super) added: Option<Added>,
    /// Whether the hosts' links are brought up to date for every skill.
    pub(super) syncs_links: bool,
    pub(super) links: Option<Links>,
    pub(super) wants_links: bool,
    pub(super) is_forced: bool,
    pub(super) overlap: Overlap,
    pub(super) consents: BTreeSet<Consent>,
    pub(super) _guard: Option<FolderLock>,
}

/// What is done to one folder.
pub(super) enum Step {
    /// With its next entry in the lock file, unless that stays as it is.
    Install(Box<Install>, Option<Box<LockedSkill>>),
    Remove,
}

struct Planner<'a> {
    sources: Sources<'a>,
    state: State,
    lock: Lockfile,
    steps: BTreeMap<String, Step>,
    report: Report,
}

impl Plan {
    /// What applying it would do.
    pub fn report(&self) -> &Report {
        &self.report
    }

    pub(super) async fn new(operation: Operation, mut sources: Sources<'_>) -> Result<Self, Error> {
        let (layout, options) = (sources.layout, sources.options);
        if !matches!(operation, Operation::Add { .. }) && !layout.manifest().exists() {
            return Err(ErrorKind::Setup.because(format!(
                "there is no {MANIFEST_FILE} in {}; `skillwire add SOURCE` makes one",
                layout.root.display()
            )));
        }
        let waiting = || sources.frontend.progress(Progress::Waiting);
        let guard = staging::wait_for_folder(&layout.root, waiting).await?;
        let (mut manifest, mut lock) =
            (Manifest::read(layout)?, Lockfile::read(&layout.lockfile())?);
        let (old_lock, state) = (lock.to_toml(), state::read(layout, &lock)?);
        let (links, wants_links) = choose_hosts(&mut manifest, &lock, &sources)?;

        let (mut added, mut removed, mut updates) = (None, None, Updates::Only(BTreeSet::new()));
        let reverts_edits = matches!(operation, Operation::Install);
        match operation {
            Operation::Add { source, skills, all } => {
                if options.server.is_some() {
                    sources.address_headers(&manifest.sources)?;
                }
                let request = (*source, skills, all);
                added = Some(edit::add(&mut manifest, &mut lock, &mut sources, request).await?);
            }
            Operation::Install => {}
            Operation::Update(names) if names.is_empty() => updates = Updates::All,
            Operation::Update(names) => updates = Updates::Only(lock.find(&names)?),
            Operation::Remove(names) => {
                let folders = lock.find(&names)?;
                edit::remove(&mut manifest, &lock, &folders);
                removed = Some(folders);
            }
        }
        sources.address_headers(&manifest.sources)?;

        let mut resolution = Resolution::of_lock(&manifest, &lock);
        if options.locked {
            check_locked(&resolution, &manifest, &old_lock)?;
        }
        if let Some(removed) = &removed {
            // Other edits to the manifest wait for `install`, so that `remove` needs no source.
            lock.skills.retain(|folder, _| !removed.contains(folder));
            resolution.lock.skills = std::mem::take(&mut lock.skills);
        } else {
            resolution.complete(&manifest, &updates, &mut sources).await;
        }
        let Resolution { lock: next, targets, errors } = resolution;
        let report = Report { errors, ..Report::default() };
        let mut planner = Planner { sources, state, lock: next, steps: BTreeMap::new(), report };
        if let Some(added) = &added {
            planner.report.passed_over.clone_from(&added.passed_over);
        }
        if removed.is_none() {
            planner.plan_installs(&manifest, &targets, &updates, reverts_edits).await;
        }
        planner.plan_removals(&targets, removed.as_ref(), &lock, links.as_ref()).await?;

        let Planner { sources, state, lock, steps, mut report } = planner;
        report.changes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self {
            report,
            steps,
            layout: layout.clone(),
            manifest,
            lock,
            old_lock,
            written: state.written,
            added,
            syncs_links: removed.is_none(),
            links,
            wants_links,
            is_forced: options.force,
            overlap: sources.overlap,
            consents: sources.consents,
            _guard: guard,
        })
    }
}

/// Records the hosts that were asked for. Gives the links, and whether a host needs them.
fn choose_hosts(
    manifest: &mut Manifest,
    lock: &Lockfile,
    sources: &Sources<'_>,
) -> Result<(Option<Links>, bool), Error> {
    let (layout, options) = (sources.layout, sources.options);
    let links = Links::new(layout, options.force);
    // Naming a first host must not take the skills from one that was detected before.
    let has_links = matches!(&links, Ok(Some(links)) if lock.skills.keys().any(|it| links.has(it)));
    if manifest.hosts.is_none() && !options.hosts.is_empty() && has_links {
        manifest.add_host(Host::Claude);
    }
    options.hosts.iter().for_each(|host| manifest.add_host(*host));
    let named = manifest.hosts.as_ref().map(|hosts| hosts.contains(&Host::Claude));
    if named.unwrap_or_else(|| layout.has_claude()) {
        Ok((links?, true))
    } else {
        Ok((links.ok().flatten(), false))
    }
}

fn check_locked(resolution: &Resolution, manifest: &Manifest, old_lock: &str) -> Result<(), Error> {
    let cause = match resolution.unanswered(manifest) {
        Some(wanted) => format!("it lacks what {MANIFEST_FILE} asks of {}", wanted.address),
        None if resolution.lock.to_toml() != old_lock => {
            format!("{MANIFEST_FILE} no longer asks for all that it has")
        }
        None => return Ok(()),
    };
    Err(refusal(format!(
        "skillwire.lock would change, since {cause}; run `skillwire install` without --locked"
    )))
}

impl Planner<'_> {
    fn fail(&mut self, error: Error) {
        // A source that is down is one error, however many skills it has.
        if !self.report.errors.iter().any(|known| known.to_string() == error.to_string()) {
            self.report.errors.push(error);
        }
    }

    /// Plans the targets, and restores the other skills of the lock file.
    async fn plan_installs(
        &mut self,
        manifest: &Manifest,
        targets: &BTreeMap<String, Target>,
        updates: &Updates,
        reverts_edits: bool,
    ) {
        let is_forced = self.sources.options.force;
        let reverts = |folder: &String| match updates {
            Updates::All => is_forced,
            Updates::Only(folders) => reverts_edits || (is_forced && folders.contains(folder)),
        };
        let mut lost = BTreeSet::new();
        let folders: BTreeSet<_> = self.lock.skills.keys().chain(targets.keys()).cloned().collect();
        for folder in &folders {
            let is_settled = match self.state.conditions.get(folder) {
                Some(Condition::Current) => true,
                Some(Condition::Edited(_)) => !reverts(folder),
                _ => false,
            };
            let target = targets.get(folder);
            let address =
                target.map_or_else(|| &self.lock.skills[folder].source, |it| &it.address).clone();
            let wanted = manifest.position(&address).map(|at| &manifest.sources[at]);
            let planned = match (target, wanted) {
                (None, _) if is_settled => Ok(false),
                // A server that has stopped answering costs one timeout, not one for each skill.
                _ if lost.contains(&address) => continue,
                (Some(target), _) => self.plan_target(folder, target, is_settled).await,
                (None, Some(wanted)) => self.plan_restore(folder, wanted).await,
                // Its ref has changed, and it could not be moved.
                (None, None) => continue,
            };
            match planned {
                Ok(changes) => self.report.unchanged += usize::from(!changes),
                Err(error) => {
                    lost.extend((error.kind() == ErrorKind::Unavailable).then_some(address));
                    self.fail(error);
                }
            }
        }
        self.note_missing_siblings(targets, &folders);
    }

    /// Tells whether the folder changes.
    async fn plan_target(
        &mut self,
        folder: &str,
        target: &Target,
        is_settled: bool,
    ) -> Result<bool, Error> {
        target.skill.omission.clone().map_or(Ok(()), |error| Err(error.of(folder)))?;
        let mut install = Install {
            origin: target.opened.offer.origin.clone(),
            skill: target.skill.clone(),
            requirement: target.requirement.clone(),
            folder: folder.into(),
            recorded_in: self.written(folder).map(|_| folder.into()),
            held_to: None,
        };
        let preview = self.preview(&install).await.map_err(|error| error.of(folder))?;
        let mut locked = LockedSkill {
            source: target.address.clone(),
            commit: target.opened.commit.clone(),
            request: target.request.clone(),
            record: preview.record.clone(),
        };
        if let Some(old) = self.lock.skills.get(folder).map(|old| &old.record)
            && old.files == locked.record.files
        {
            locked.record.normalized.clone_from(&old.normalized);
            // Windows has no modes, and must not take them out of the lock file.
            if !cfg!(unix) {
                locked.record.executable.clone_from(&old.executable);
            }
            if is_settled && old.executable == locked.record.executable {
                self.lock.skills.insert(folder.into(), locked);
                return Ok(false);
            }
        }
        // What is installed is what was shown, even if the source changes meanwhile.
        install.held_to = Some(preview.record.clone());
        self.check_no_edit_is_lost(folder, &preview)?;
        self.add_change(folder, &locked, preview);
        self.steps.insert(folder.into(), Step::Install(install.into(), Some(locked.into())));
        Ok(true)
    }

    async fn plan_restore(&mut self, folder: &str, wanted: &Wanted) -> Result<bool, Error> {
        let locked = self.lock.skills[folder].clone();
        let opened = self.sources.open(wanted, locked.commit.as_deref()).await?;
        let drifted = || {
            refusal(format!(
                "{folder}: {DRIFTED}; `skillwire update {folder}` takes what it has now"
            ))
        };
        let offer = &opened.offer;
        let skill = match offer.position_of(&locked.record) {
            Some(at) => offer.skills[at].clone(),
            None => {
                let found =
                    find(&opened.registry, std::slice::from_ref(offer), locked.record.key());
                found.await.map_err(|_| drifted())?.0
            }
        };
        let install = Install {
            origin: offer.origin.clone(),
            skill,
            requirement: None,
            folder: folder.into(),
            recorded_in: self.written(folder).map(|_| folder.into()),
            held_to: Some(locked.record.clone()),
        };
        let preview = self.preview(&install).await;
        let explain =
            |error: Error| if error.to_string() == DRIFTED { drifted() } else { error.of(folder) };
        let preview = preview.map_err(explain)?;
        self.check_no_edit_is_lost(folder, &preview)?;
        self.add_change(folder, &locked, preview);
        self.steps.insert(folder.into(), Step::Install(install.into(), None));
        Ok(true)
    }

    fn written(&self, folder: &str) -> Option<&Record> {
        self.state.written.skills.get(folder)
    }

    /// The record of what is in the folder, if any of it is.
    fn present(&self, folder: &str) -> Option<&Record> {
        let is_missing = self.state.conditions.get(folder) == Some(&Condition::Missing);
        self.written(folder).filter(|record| !is_missing && !record.files.is_empty())
    }

    async fn preview(&mut self, install: &Install) -> Result<preview::Preview, Error> {
        let place = self.sources.layout.skills.join(&install.folder);
        let with_bytes = self.sources.options.diff;
        preview::install(install, &place, self.present(&install.folder), with_bytes).await
    }

    /// Refuses now what applying would refuse, so that a dry run tells the truth.
    fn check_no_edit_is_lost(&self, folder: &str, preview: &preview::Preview) -> Result<(), Error> {
        let place = self.sources.layout.skills.join(folder);
        match preview.lost_edit.as_ref().filter(|_| !self.sources.options.force) {
            Some(path) => Err(local_edit(&place, path).of(folder)),
            None => Ok(()),
        }
    }

    fn add_change(&mut self, folder: &str, locked: &LockedSkill, preview: preview::Preview) {
        self.report.changes.push(Change {
            name: folder.into(),
            kind: if self.present(folder).is_some() {
                ChangeKind::Changed
            } else {
                ChangeKind::Added
            },
            source: Some(locked.source.clone()),
            commit: locked.commit.clone(),
            files: preview.files,
            capabilities: preview.capabilities,
        });
    }

    /// Plans to remove what we wrote and the lock file no longer has: all of it, or that `named`.
    async fn plan_removals(
        &mut self,
        targets: &BTreeMap<String, Target>,
        named: Option<&BTreeSet<String>>,
        old: &Lockfile,
        links: Option<&Links>,
    ) -> Result<(), Error> {
        let (layout, options) = (self.sources.layout, self.sources.options);
        let written = self.state.written.skills.iter().filter(|(_, it)| !it.files.is_empty());
        let known = written.map(|(folder, _)| folder).chain(self.state.conditions.keys());
        let is_dropped = |folder: &&String| match named {
            Some(named) => named.contains(*folder),
            None => !self.lock.skills.contains_key(*folder) && !targets.contains_key(*folder),
        };
        for folder in known.filter(is_dropped).cloned().collect::<BTreeSet<_>>() {
            let (place, record) = (layout.skills.join(&folder), self.written(&folder).cloned());
            let record = record.unwrap_or_default();
            let allowed = if options.force { Ok(()) } else { check_unedited(&place, &record) };
            match allowed.and_then(|()| links.map_or(Ok(()), |it| it.check_may_remove(&folder))) {
                Err(error) if named.is_some() => return Err(error.of(folder)),
                Err(error) => self.fail(error.of(folder)),
                Ok(()) => {
                    self.report.changes.push(Change {
                        name: folder.clone(),
                        kind: ChangeKind::Removed,
                        source: old.skills.get(&folder).map(|skill| skill.source.clone()),
                        commit: None,
                        files: preview::removal(&place, &record, options.diff).await?,
                        capabilities: Vec::new(),
                    });
                    self.steps.insert(folder, Step::Remove);
                }
            }
        }
        Ok(())
    }

    /// Notes each skill that a changed one refers to, as `../NAME`, and that the project lacks.
    fn note_missing_siblings(
        &mut self,
        targets: &BTreeMap<String, Target>,
        folders: &BTreeSet<String>,
    ) {
        for (folder, target) in targets.iter().filter(|(it, _)| self.steps.contains_key(*it)) {
            let Some(skill) = target.skill.entry.local_skill() else { continue };
            let parent = skill.folder().rsplit_once('/').map(|(parent, _)| parent);
            let lacking =
                target.opened.offer.skills.iter().filter(|it| !folders.contains(&it.name));
            let lacking = lacking.filter_map(|other| {
                let path = other.entry.skill().folder();
                let (above, name) =
                    path.rsplit_once('/').map_or((None, path), |it| (Some(it.0), it.1));
                (above == parent).then_some((name, other))
            });
            let lacking: BTreeMap<_, _> = lacking.collect();
            // Finding the references reads every file, which is seldom needed.
            if lacking.is_empty() {
                continue;
            }
            for other in skill.sibling_references().iter().filter_map(|it| lacking.get(it.as_str()))
            {
                let name = target.opened.offer.shortest_name(other);
                self.report.notes.push(format!(
                    "{folder} refers to its sibling `{name}`, which was not chosen; `skillwire \
                     add {} {name}` adds it",
                    target.address
                ));
            }
        }
    }
}
