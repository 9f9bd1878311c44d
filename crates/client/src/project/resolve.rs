//! From the manifest and the old lock file to the next one. A source is read only if the lock file
//! cannot answer for it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use semver::VersionReq;
use skillwire_catalog::{Gap, Presence};
use skillwire_skill::listing::copies;

use super::{
    lockfile::{EVERY_SKILL, LockedSkill, Lockfile, Whole, without_ref},
    manifest::{Manifest, Wanted},
    sources::{Opened, Sources},
};
use crate::{
    error::{Error, ErrorKind},
    install::{
        offer::{Offer, Offered, unreadable},
        plan::{drifted, find, match_records},
    },
};

/// The skills that are to move to the newest.
pub(super) enum Updates {
    All,
    /// By folder.
    Only(BTreeSet<String>),
}

/// A skill that is to be taken from its source as that is now.
pub(super) struct Target {
    pub(super) opened: Arc<Opened>,
    pub(super) address: String,
    pub(super) request: String,
    pub(super) skill: Offered,
    pub(super) requirement: Option<VersionReq>,
}

pub(super) struct Resolution {
    /// The next lock file, less what the targets will put into it.
    pub(super) lock: Lockfile,
    /// By folder.
    pub(super) targets: BTreeMap<String, Target>,
    /// The folders of the skills that their source was read, and lacks.
    pub(super) gone: BTreeSet<String>,
    pub(super) errors: Vec<Error>,
}

/// What has to be asked of one source.
struct Questions {
    /// The folders of the skills that it has in the lock file.
    locked: Vec<String>,
    /// Those of them that are to move.
    moving: BTreeSet<String>,
    /// The words of the manifest that no locked skill answers to.
    unknown: Vec<String>,
    /// Whether skills that the lock file lacks are to be taken.
    takes_new: bool,
    /// The commit to read, if that is not to be the newest.
    commit: Option<String>,
}

impl Questions {
    fn is_empty(&self) -> bool {
        self.moving.is_empty() && self.unknown.is_empty() && !self.takes_new
    }
}

/// The word by which `wanted` asks for a locked skill, if it still does.
fn request_for<'a>(wanted: &'a Wanted, skill: &LockedSkill, old: &Lockfile) -> Option<&'a str> {
    let others = old.skills.values().filter(|other| other.source == skill.source);
    let means_it_alone = |word: &&String| {
        skill.is_called(word) && others.clone().filter(|it| it.is_called(word)).count() == 1
    };
    let named = wanted.names().find(|word| **word == skill.request);
    let is_excluded = wanted.scope.exclude.iter().any(|word| skill.is_called(word));
    let named = named.or_else(|| wanted.names().find(means_it_alone)).map(String::as_str);
    named.or((wanted.is_whole() && !is_excluded).then_some(EVERY_SKILL))
}

impl Resolution {
    /// Keeps what the manifest still asks for, and reads no source.
    pub(super) fn of_lock(manifest: &Manifest, old: &Lockfile) -> Self {
        let mut lock = Lockfile::default();
        for (folder, skill) in &old.skills {
            let is_same_repository =
                |wanted: &&Wanted| without_ref(&wanted.address) == without_ref(&skill.source);
            let exact = manifest.position(&skill.source).map(|at| &manifest.sources[at]);
            // A skill whose ref has changed stays, at the old one, until it has been moved.
            let mut owners =
                exact.into_iter().chain(manifest.sources.iter().filter(is_same_repository));
            let request = owners.find_map(|wanted| request_for(wanted, skill, old));
            if let Some(request) = request {
                lock.skills.insert(
                    folder.clone(),
                    LockedSkill { request: request.into(), ..skill.clone() },
                );
            }
        }
        for wanted in manifest.sources.iter().filter(|wanted| wanted.is_whole()) {
            let known = old.whole.get(&wanted.address);
            let scope = &wanted.scope;
            let covers = |it: &&Whole| it.all == scope.all && it.exclude.is_subset(&scope.exclude);
            if let Some(known) = known.filter(covers) {
                let (commit, lacking) = (known.commit.clone(), &known.lacking - &scope.exclude);
                lock.whole
                    .insert(wanted.address.clone(), Whole { commit, lacking, ..scope.clone() });
            }
        }
        Self { lock, targets: BTreeMap::new(), gone: BTreeSet::new(), errors: Vec::new() }
    }

    /// The first source that the lock file cannot answer for.
    pub(super) fn unanswered<'a>(&self, manifest: &'a Manifest) -> Option<&'a Wanted> {
        let none = Updates::Only(BTreeSet::new());
        manifest.sources.iter().find(|wanted| !self.questions(manifest, wanted, &none).is_empty())
    }

    /// Reads the sources that have to be read. One that fails keeps its skills as they are.
    pub(super) async fn complete(
        &mut self,
        manifest: &Manifest,
        updates: &Updates,
        sources: &mut Sources<'_>,
    ) {
        for wanted in &manifest.sources {
            let questions = self.questions(manifest, wanted, updates);
            if !questions.is_empty()
                && let Err(error) = self.ask(wanted, questions, sources).await
            {
                self.errors.push(error);
            }
        }
        let disputed = self.lock.skills.iter().filter(|(_, skill)| skill.is_disputed);
        for (folder, skill) in disputed {
            let wanted = manifest.position(&skill.source).map(|at| &manifest.sources[at]);
            if let Some(wanted) = wanted.filter(|_| !self.targets.contains_key(folder)) {
                match at_its_commit(skill, wanted, sources).await {
                    Ok(target) => _ = self.targets.insert(folder.clone(), target),
                    Err(error) => self.errors.push(error.of(folder)),
                }
            }
        }
    }

    fn questions(&self, manifest: &Manifest, wanted: &Wanted, updates: &Updates) -> Questions {
        let asks =
            |wanted: &Wanted, skill: &LockedSkill| request_for(wanted, skill, &self.lock).is_some();
        let is_its_own = |folder: &String, skill: &LockedSkill| {
            let exact = manifest.position(&skill.source).map(|at| &manifest.sources[at]);
            match exact.filter(|exact| asks(exact, skill)) {
                Some(owner) => owner.address == wanted.address,
                None => {
                    without_ref(&skill.source) == without_ref(&wanted.address)
                        && asks(wanted, skill)
                        && !self.targets.contains_key(folder)
                }
            }
        };
        let locked: Vec<_> = self.lock.skills.iter().filter(|it| is_its_own(it.0, it.1)).collect();
        let moves = |(folder, skill): &&(&String, &LockedSkill)| match updates {
            Updates::All => true,
            Updates::Only(folders) => folders.contains(*folder) || skill.source != wanted.address,
        };
        let is_unknown = |word: &&String| locked.iter().all(|(_, skill)| skill.request != **word);
        let moving: BTreeSet<_> = locked.iter().filter(moves).map(|it| it.0.clone()).collect();
        let unknown: Vec<_> = wanted.names().filter(is_unknown).cloned().collect();
        let known =
            self.lock.whole.get(&wanted.address).filter(|_| !matches!(updates, Updates::All));
        Questions {
            takes_new: wanted.is_whole() && known.is_none_or(|it| !it.lacking.is_empty()),
            // Entries that the lock file has lost come back from the commit that they were taken at.
            commit: known
                .and_then(|it| it.commit.clone())
                .filter(|_| moving.is_empty() && unknown.is_empty()),
            moving,
            unknown,
            locked: locked.iter().map(|(folder, _)| (*folder).clone()).collect(),
        }
    }

    async fn ask(
        &mut self,
        wanted: &Wanted,
        questions: Questions,
        sources: &mut Sources<'_>,
    ) -> Result<(), Error> {
        let opened = sources.open(wanted, questions.commit.as_deref()).await?;
        let (offer, offers) = (&opened.offer, std::slice::from_ref(&opened.offer));
        if !sources.options.allow_empty {
            let taken = questions.locked.iter().map(|folder| &self.lock.skills[folder]);
            let taken = taken.filter(|skill| skill.request == EVERY_SKILL).map(|it| &it.record);
            offer.check_not_empty(taken).map_err(|error| error.of(&wanted.address))?;
        }
        let target = |request: &str, skill: &Offered, requirement| Target {
            opened: opened.clone(),
            address: wanted.address.clone(),
            request: request.into(),
            skill: skill.clone(),
            requirement,
        };
        let records = questions.locked.iter().map(|it| (it, &self.lock.skills[it].record));
        let listed = match_records(offer, &sources.layout.skills, records).listed;
        let positions: HashMap<String, usize> =
            listed.values().flatten().map(|(folder, at)| ((*folder).into(), *at)).collect();
        // Install one skill of each set of copies, unless `--all` was given.
        let unit =
            |at: usize| offer.skills[at].first_copy.filter(|_| !wanted.scope.all).unwrap_or(at);
        let meant = meant_by(wanted, offer);
        let meant_set: BTreeSet<_> = meant.iter().collect();
        let (mut held, mut reported) = (BTreeSet::new(), Vec::new());

        for folder in &questions.locked {
            let (locked, position) = (&self.lock.skills[folder], positions.get(folder).copied());
            let (request, moves) = (locked.request.clone(), questions.moving.contains(folder));
            let is_named = request != EVERY_SKILL;
            let skill = match offer.presence(&locked.record, position) {
                Presence::Here(at) if is_named => {
                    held.insert(unit(at));
                    Some(offer.skills[at].clone())
                }
                Presence::Here(at) if meant_set.contains(&unit(at)) && held.insert(unit(at)) => {
                    Some(offer.skills[unit(at)].clone())
                }
                // Its author no longer publishes it, or it has become a copy of another.
                Presence::Here(_) if questions.takes_new && questions.commit.is_none() => None,
                _ if !moves => continue,
                Presence::Unreadable(gap) => {
                    reported.push(gap);
                    let stays = format!("{folder} stays as it is, since it cannot be read");
                    self.errors.push(unreadable(gap).of(stays));
                    continue;
                }
                Presence::Gone if is_named => {
                    // A server may have a skill that it does not list.
                    let found = find(&opened.registry, offers, locked.record.key()).await;
                    let gone = ErrorKind::Unknown.because(format!(
                        "{} no longer has it, so it stays as it is; `skillwire remove {folder}` removes it",
                        wanted.address
                    ));
                    let explain = |error: Error| {
                        if error.kind() == ErrorKind::Unknown { gone } else { error }
                    };
                    let found = found.map_err(|error| self.errors.push(explain(error).of(folder)));
                    let Ok((skill, _)) = found else { continue };
                    Some(skill)
                }
                Presence::Here(_) | Presence::Gone => None,
            };
            match skill {
                Some(skill) if moves => {
                    let target = target(&request, &skill, requirement_of(&request));
                    self.targets.insert(folder.clone(), target);
                }
                Some(_) => {}
                None => {
                    self.lock.skills.remove(folder);
                    self.gone.insert(folder.clone());
                }
            }
        }

        let mut new = Vec::new();
        for word in &questions.unknown {
            match find(&opened.registry, offers, word).await {
                Ok((skill, requirement)) => {
                    let at = offer.position(skill.entry.key()).map(unit);
                    let holder = positions.iter().find(|(_, held)| Some(unit(**held)) == at);
                    let target = target(word, &skill, requirement);
                    match holder.map(|(folder, _)| folder) {
                        Some(folder) => _ = self.targets.insert(folder.clone(), target),
                        None if at.is_none_or(|at| held.insert(at)) => new.push(target),
                        None => self.errors.push(ErrorKind::Setup.because(format!(
                            "skillwire.toml names the skill `{word}` twice; remove one"
                        ))),
                    }
                }
                Err(error) => self.errors.push(error.of(&wanted.address)),
            }
        }
        if questions.takes_new {
            let rest = meant.iter().filter(|at| !held.contains(at));
            new.extend(rest.map(|at| target(EVERY_SKILL, &offer.skills[*at], None)));
            let is_excluded = |gap: &Gap| wanted.scope.exclude.iter().any(|it| gap.is_called(it));
            let others =
                offer.omissions.iter().filter(|it| !reported.contains(it) && !is_excluded(it));
            self.errors.extend(others.map(|gap| unreadable(gap).of(&wanted.address)));
            let whole = Whole { commit: opened.commit.clone(), ..wanted.scope.clone() };
            self.lock.whole.insert(wanted.address.clone(), whole);
        }
        let installed: Vec<_> = positions.values().map(|at| &offer.skills[*at]).collect();
        self.name(offer, new, &installed)
    }

    /// Gives each new skill a free folder. Copies come last, so that the first keeps its name.
    fn name(
        &mut self,
        offer: &Offer,
        new: Vec<Target>,
        installed: &[&Offered],
    ) -> Result<(), Error> {
        let mut taken = self.lock.folders()?;
        let planned = self.targets.keys().filter(|folder| !self.lock.skills.contains_key(*folder));
        planned.into_iter().try_for_each(|folder| taken.add(folder))?;
        let mut sets: BTreeSet<_> = installed.iter().map(|skill| skill.first_copy).collect();
        let (firsts, copies): (Vec<_>, Vec<_>) = (new.into_iter())
            .partition(|it| it.skill.first_copy.is_none() || sets.insert(it.skill.first_copy));
        let mut installed: Vec<Offered> = installed.iter().copied().cloned().collect();
        for group in [firsts, copies] {
            // Installed namesakes count too, so that a newcomer's prefix tells it from them.
            let skills = group.iter().map(|target| &target.skill).chain(&installed);
            let skills: Vec<_> = skills.map(Offered::listed).collect();
            let names = copies::flat_names(&skills, offer.label(), |name| taken.is_taken(name));
            for (target, name) in group.into_iter().zip(names) {
                installed.push(target.skill.clone());
                match taken.add(&name) {
                    Ok(()) => _ = self.targets.insert(name, target),
                    Err(error) => self.errors.push(error),
                }
            }
        }
        Ok(())
    }
}

/// The positions of the skills that [`EVERY_SKILL`] takes.
fn meant_by(wanted: &Wanted, offer: &Offer) -> Vec<usize> {
    let is_excluded =
        |at: &usize| wanted.scope.exclude.iter().any(|word| offer.skills[*at].is_called(word));
    let excluded = (0..offer.skills.len()).filter(is_excluded);
    let unit = |at: usize| offer.skills[at].first_copy.filter(|_| !wanted.scope.all).unwrap_or(at);
    let excluded: BTreeSet<_> = excluded.map(unit).collect();
    offer.meant(wanted.scope.all).into_iter().filter(|at| !excluded.contains(at)).collect()
}

/// A locked skill as its commit has it.
async fn at_its_commit(
    locked: &LockedSkill,
    wanted: &Wanted,
    sources: &mut Sources<'_>,
) -> Result<Target, Error> {
    let opened = sources.open(wanted, locked.commit.as_deref()).await?;
    let at = opened.offer.position_of(&locked.record).ok_or_else(drifted)?;
    let (address, request) = (wanted.address.clone(), locked.request.clone());
    Ok(Target {
        skill: opened.offer.skills[at].clone(),
        opened,
        address,
        request,
        requirement: None,
    })
}

fn requirement_of(request: &str) -> Option<VersionReq> {
    VersionReq::parse(request.rsplit_once('@')?.1).ok()
}
