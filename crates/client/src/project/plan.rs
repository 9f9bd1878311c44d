//! Works out what an operation would change. It writes nothing but the cache of git sources.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    consent::Consent,
    edit::{self, Added},
    hosts::Host,
    layout::{Layout, MANIFEST_FILE},
    links::Links,
    lockfile::Lockfile,
    manifest::Manifest,
    operation::{Operation, Progress},
    report::Report,
    resolve::{Resolution, Updates},
    sources::Sources,
    state,
    steps::{Planner, Step},
};
use crate::{
    error::{Error, ErrorKind},
    install::{
        lock::Lock,
        overlap::Overlap,
        request::refusal,
        staging::{self, FolderLock},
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
