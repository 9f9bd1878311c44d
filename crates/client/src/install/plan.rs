//! Decides which skills to install, and in which folders. It fetches no skill and writes nothing.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    path::Path,
    sync::Arc,
};

use semver::VersionReq;
use skillwire_catalog::Presence;
use skillwire_protocol::SKILL_FILE;
use skillwire_skill::{document::parse_frontmatter, listing::copies};

use super::{
    lock::{Lock, Record},
    offer::{Offer, Offered, unreadable},
    package::Package,
    paths::Paths,
    request::{Request, refusal},
    version_1,
};
use crate::{
    entry::Entry,
    error::{Error, ErrorKind},
    load::{Loaded, load},
    lookup::{self, Caller},
    origin::Origin,
    registry::Registry,
};

/// The error for a skill that its source no longer has as it was recorded.
pub(crate) fn drifted() -> Error {
    ErrorKind::Changed.because("its source has drifted from the lock file")
}

pub(crate) struct Plan {
    pub(crate) tasks: Vec<Task>,
    /// The labels of the sources of which every skill is asked for.
    pub(crate) whole: Vec<String>,
}

pub(crate) struct Task {
    /// What to call it in the report.
    pub(crate) skill: String,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    Install(Box<Install>),
    /// Removes a second copy that version 1 installed, once the skill is in the folder `kept`.
    RemoveCopy {
        folder: String,
        kept: String,
    },
    /// Reports the skill in this folder, which its source no longer lists.
    Gone(String),
    Refuse(Error),
}

pub(crate) struct Install {
    pub(crate) origin: Arc<Origin>,
    pub(crate) skill: Offered,
    pub(crate) requirement: Option<VersionReq>,
    pub(crate) folder: String,
    /// The folder that the lock file has it in. It is another only if version 1 nested it.
    pub(crate) recorded_in: Option<String>,
    /// The files that it must have, if no others will do.
    pub(crate) held_to: Option<Record>,
}

impl Install {
    pub(crate) async fn load(&self) -> Result<Loaded, Error> {
        load(&self.origin, Caller::Host, self.skill.entry.clone(), self.requirement.as_ref())
            .await
            .map_err(Error::into_unreadable)
    }

    /// The files that the loaded `skill` is to have in `place`.
    pub(crate) async fn package<'a>(
        &self,
        skill: &'a Loaded,
        place: &Path,
    ) -> Result<Package<'a>, Error> {
        let mut package = Package::new(skill).await?;
        if self.folder.rsplit('/').next() != Some(&self.skill.name) {
            package.rename(&self.folder).await?;
        }
        if let Some(record) = &self.held_to {
            if record.is_version_1 {
                version_1::restore(&mut package, record, place).await?;
            }
            if !package.hold_to(record).await? {
                return Err(drifted());
            }
        }
        Ok(package)
    }
}

/// A skill that is to be installed.
struct Choice {
    skill: Offered,
    /// The words by which the user asked for it.
    asked_as: Option<String>,
    requirement: Option<VersionReq>,
}

/// The records of one source, matched with what it offers.
#[derive(Default)]
pub(crate) struct Matches<'a> {
    /// For the first of each set of copies: the folders of that set, each with the copy that it has.
    pub(crate) listed: HashMap<usize, Vec<(&'a str, usize)>>,
    /// The keys of the other records, by their folders.
    pub(crate) unlisted: BTreeMap<&'a str, &'a str>,
}

struct Planner<'a> {
    request: &'a Request,
    registry: &'a Registry,
    lock: &'a Lock,
    /// The folders that are recorded or planned.
    taken: Paths,
    tasks: Vec<Task>,
}

impl Plan {
    pub(crate) async fn new(
        request: &Request,
        registry: &Registry,
        offers: &[Offer],
        lock: &Lock,
    ) -> Result<Self, Error> {
        let mut planner =
            Planner { request, registry, lock, taken: lock.folders()?, tasks: Vec::new() };
        let is_whole = request.skills.is_empty();
        let mut named = planner.find_named(offers).await;
        for offer in offers {
            let records = lock.skills.iter().filter(|(_, it)| it.origin == offer.label());
            let matches = match_records(offer, &request.into, records);
            let choices = if is_whole {
                planner.choose_all(offer, &matches).await
            } else {
                named.remove(offer.label()).unwrap_or_default()
            };
            planner.assign_folders(offer, &matches, choices);
        }
        for origin in registry.0.origins.iter().filter(|_| is_whole) {
            // Most servers of a host's file have no skills, and that is no failure.
            let had_skills = || lock.skills.values().any(|it| it.origin == *origin.label);
            let has_failed = |error: &Error| error.kind() != ErrorKind::NoSkills || had_skills();
            if let Some(error) = origin.backend().err().filter(has_failed) {
                planner.refuse(&origin.label, error);
            }
        }
        // Named skills are reported in the user's order. A removal stays after its install.
        let order: HashMap<_, _> = request.skills.iter().zip(0..).collect();
        let mut position = 0;
        let mut tasks: Vec<_> = (planner.tasks.into_iter())
            .map(|task| {
                if !matches!(task.action, Action::RemoveCopy { .. }) {
                    position = order.get(&task.skill).copied().unwrap_or(0);
                }
                (position, task)
            })
            .collect();
        tasks.sort_by_key(|(position, _)| *position);
        let whole = offers.iter().filter(|_| is_whole).map(|offer| offer.label().into()).collect();
        Ok(Self { tasks: tasks.into_iter().map(|(_, task)| task).collect(), whole })
    }
}

impl<'a> Planner<'a> {
    fn refuse(&mut self, skill: &str, error: Error) {
        self.tasks.push(Task { skill: skill.into(), action: Action::Refuse(error.of(skill)) });
    }

    /// The skills that the user named, by the label of their source.
    async fn find_named(&mut self, offers: &[Offer]) -> HashMap<String, Vec<Choice>> {
        let mut choices = HashMap::<_, Vec<_>>::new();
        for name in &self.request.skills {
            match self.find(offers, name).await {
                Ok(it) => choices.entry(it.skill.entry.origin().into()).or_default().push(it),
                Err(error) => {
                    self.tasks.push(Task { skill: name.clone(), action: Action::Refuse(error) });
                }
            }
        }
        choices
    }

    async fn find(&self, offers: &[Offer], name: &str) -> Result<Choice, Error> {
        let (skill, requirement) = find(self.registry, offers, name).await?;
        Ok(Choice { skill, asked_as: Some(name.into()), requirement })
    }

    /// What a pull with no names installs. It also reports what is gone or could not be read.
    async fn choose_all(&mut self, offer: &Offer, matches: &Matches<'a>) -> Vec<Choice> {
        let (label, is_locked) = (offer.label(), self.request.is_locked);
        // Where only some skills were chosen, the others are no drift.
        let is_whole = !is_locked || self.lock.whole.contains(label);
        let choice = |at: usize| Choice {
            skill: offer.skills[at].clone(),
            asked_as: None,
            requirement: None,
        };
        let on_disk = matches.unlisted.keys().filter(|it| self.request.into.join(it).exists());
        if !self.request.allows_empty
            && let Err(error) = offer.check_not_empty(on_disk.map(|it| &self.lock.skills[*it]))
        {
            self.refuse(label, error);
            return Vec::new();
        }
        let (mut choices, mut reported) = (Vec::new(), Vec::new());
        for (folder, key) in &matches.unlisted {
            let skill = self.lock.skills[*folder].qualified();
            if let Presence::Unreadable(gap) = offer.presence(&self.lock.skills[*folder], None) {
                reported.push(gap);
                self.refuse(&skill, unreadable(gap));
                continue;
            }
            if is_whole {
                self.tasks.push(Task { skill, action: Action::Gone((*folder).into()) });
                continue;
            }
            match self.find(std::slice::from_ref(offer), &format!("{label}:{key}")).await {
                Ok(found) => choices.push(found),
                Err(error) => self.refuse(&skill, error),
            }
        }
        for first in offer.copies.iter().map(|set| set[0]) {
            match matches.listed.get(&first) {
                Some(folders) if is_locked => choices.extend(folders.iter().map(|it| choice(it.1))),
                Some(folders) => {
                    // Skills that became copies after both were installed keep their folders.
                    let others = folders[1..].iter().filter(|(folder, _)| !is_nested(folder));
                    choices.extend([first].into_iter().chain(others.map(|it| it.1)).map(choice));
                }
                None if is_whole => choices.push(choice(first)),
                None => {}
            }
        }
        // Version 1 made its lock without these skills, and that lock still holds.
        let mut records = self.lock.skills.values().filter(|record| record.origin == label);
        if is_whole && !(is_locked && records.any(|record| record.is_version_1)) {
            let others = offer.omissions.iter().filter(|gap| !reported.contains(gap));
            others.for_each(|gap| self.refuse(label, unreadable(gap)));
        }
        choices
    }

    /// Gives each choice its folder: the one that it has, or else a flat name that is free.
    fn assign_folders(&mut self, offer: &Offer, matches: &Matches<'a>, choices: Vec<Choice>) {
        let choices = self.with_records(offer, matches, choices);
        // Installed namesakes count too, so that a newcomer's prefix tells it from them.
        let chosen: HashSet<_> = choices.iter().filter_map(|(it, _)| it.skill.first_copy).collect();
        let installed = offer.copies.iter().map(|set| set[0]);
        let installed =
            installed.filter(|at| matches.listed.contains_key(at) && !chosen.contains(at));
        let skills = choices.iter().map(|(choice, _)| &choice.skill);
        let skills = skills.chain(installed.map(|at| &offer.skills[at])).map(Offered::listed);
        let names = copies::flat_names(&skills.collect::<Vec<_>>(), offer.label(), |name| {
            self.taken.is_taken(name)
        });

        for ((choice, recorded_in), name) in choices.into_iter().zip(names) {
            let Choice { skill, asked_as, requirement } = choice;
            let title = asked_as.unwrap_or_else(|| skill.entry.qualified());
            let is_locked = self.request.is_locked;
            let folder = match recorded_in {
                Some(folder) if is_locked || !is_nested(folder) => Ok(folder.to_owned()),
                None if is_locked => Err(refusal("it is not in the lock file")),
                _ => self.taken.add(&name).map(|()| name),
            };
            let is_held_to_version_1 =
                is_locked && recorded_in.is_some_and(|it| self.lock.skills[it].is_version_1);
            let omission = skill.omission.clone().filter(|_| !is_held_to_version_1);
            let folder = match omission.map_or(folder, Err) {
                Ok(folder) => folder,
                Err(error) => {
                    self.refuse(&title, error);
                    continue;
                }
            };
            let set = skill.first_copy.and_then(|first| matches.listed.get(&first));
            let set = set.filter(|set| !is_locked && Some(set[0].0) == recorded_in);
            let surplus = set.into_iter().flat_map(|set| &set[1..]).filter(|it| is_nested(it.0));
            let removals: Vec<_> = surplus
                .map(|(copy, _)| Task {
                    skill: self.lock.skills[*copy].qualified(),
                    action: Action::RemoveCopy { folder: (*copy).into(), kept: folder.clone() },
                })
                .collect();
            let held_to = recorded_in.filter(|_| is_locked).map(|it| self.lock.skills[it].clone());
            let (origin, recorded_in) = (offer.origin.clone(), recorded_in.map(str::to_owned));
            let install = Install { origin, skill, requirement, folder, recorded_in, held_to };
            self.tasks.push(Task { skill: title, action: Action::Install(install.into()) });
            self.tasks.extend(removals);
        }
    }

    /// Pairs each choice with the folder of its record, and drops those that are chosen twice.
    fn with_records(
        &self,
        offer: &Offer,
        matches: &Matches<'a>,
        choices: Vec<Choice>,
    ) -> Vec<(Choice, Option<&'a str>)> {
        let unlisted: HashMap<_, _> = matches.unlisted.iter().map(|(a, b)| (*b, *a)).collect();
        let (mut used, mut new) = (HashSet::new(), HashSet::new());
        let pair = |choice: Choice| {
            let key = choice.skill.entry.key();
            let folder = match choice.skill.first_copy.and_then(|it| matches.listed.get(&it)) {
                Some(folders) => {
                    let is_its_own = |(folder, at): &&(&str, usize)| {
                        Some(*at) == offer.position(key)
                            && (self.request.is_locked || !is_nested(folder))
                            && !used.contains(folder)
                    };
                    Some(folders.iter().find(is_its_own).unwrap_or(&folders[0]).0)
                }
                None => unlisted.get(key).copied(),
            };
            let is_first_time = match folder {
                Some(folder) => used.insert(folder),
                None => new.insert(choice.skill.first_copy.ok_or_else(|| key.to_owned())),
            };
            is_first_time.then_some((choice, folder))
        };
        choices.into_iter().filter_map(pair).collect()
    }
}

/// The skill that the user means by `name`, and the version that they ask for.
pub(crate) async fn find(
    registry: &Registry,
    offers: &[Offer],
    name: &str,
) -> Result<(Offered, Option<VersionReq>), Error> {
    let offered = |entry: &Entry| {
        let offer = offers.iter().find(|offer| offer.label() == entry.origin())?;
        let at = offer.position(entry.key())?;
        Some((&offer.skills[at], offer.skills[at].first_copy == Some(at)))
    };
    let first_copies = |found: &mut Vec<&Entry>| {
        let is_first = |entry: &&Entry| match offered(entry) {
            Some((_, is_first)) => is_first,
            // The names of a source that is down still count.
            None => offers.iter().all(|offer| offer.label() != entry.origin()),
        };
        if found.iter().any(is_first) {
            found.retain(is_first);
        }
        let is_meant = |entry: &&Entry| entry.skill().passed_over().is_none();
        if found.iter().any(is_meant) {
            found.retain(is_meant);
        }
    };
    let found = lookup::find(&registry.0.origins, Caller::Host, None, name, first_copies).await;
    let (entry, requirement) = found.map_err(|error| {
        let mut omissions = offers.iter().flat_map(|offer| &offer.omissions);
        let gap = omissions.find(|gap| gap.is_called(name) && error.kind() == ErrorKind::Unknown);
        gap.map_or_else(|| error.into_unreadable(), unreadable)
    })?;
    registry.origin(entry.origin())?.backend().map_err(|error| error.of(name))?;
    let skill = offered(&entry).map_or_else(|| Offered::new(entry), |(it, _)| it.clone());
    Ok((skill, requirement))
}

/// Finds in `offer` the skills of these records, which are installed in `into`.
pub(crate) fn match_records<'a>(
    offer: &Offer,
    into: &Path,
    records: impl Iterator<Item = (&'a String, &'a Record)>,
) -> Matches<'a> {
    let by_description: HashMap<_, _> = (offer.copies.iter())
        .map(|set| (offer.skills[set[0]].listed(), set[0]))
        .map(|(skill, at)| ((skill.name, skill.description), at))
        .collect();
    // A skill that has moved among its namesakes is known by the description on disk.
    let moved = |folder: &str, record: &Record| {
        let text = fs::read_to_string(into.join(folder).join(SKILL_FILE)).ok()?;
        let (fields, _) = parse_frontmatter(&text).ok()?;
        let name = record.skill.rsplit('/').next()?;
        by_description.get(&(name, fields.get("description")?.as_str()?)).copied()
    };
    let mut matches = Matches::default();
    let (exact, others): (Vec<_>, Vec<_>) =
        records.partition(|(_, record)| offer.position(record.key()).is_some());
    for (folder, record) in exact.into_iter().chain(others) {
        let found = match offer.position_of(record) {
            // With no URI there is only the name, which may have passed to a new namesake.
            Some(at) if record.uri.is_none() => moved(folder, record)
                .filter(|first| Some(*first) != offer.skills[at].first_copy)
                .or(Some(at)),
            found => found.or_else(|| moved(folder, record)),
        };
        let found = found.and_then(|at| Some((offer.skills[at].first_copy?, at)));
        // A record never passes to a skill that has one of its own, but version 1 kept copies.
        let is_its_own = |(first, at): &(usize, usize)| {
            offer.skills[*at].entry.key() == record.key()
                || record.is_version_1
                || !matches.listed.contains_key(first)
        };
        match found.filter(is_its_own) {
            Some((first, at)) => matches.listed.entry(first).or_default().push((folder, at)),
            None => _ = matches.unlisted.insert(folder, record.key()),
        }
    }
    for (first, folders) in &mut matches.listed {
        folders.sort_by_key(|(folder, at)| (is_nested(folder), at != first));
    }
    matches
}

/// Version 1 put skills that share a name into `PREFIX/NAME`, where hosts do not look.
fn is_nested(folder: &str) -> bool {
    folder.contains('/')
}
