//! Which skills and files the globs of an access file let someone see.

use std::{collections::HashSet, sync::Arc};

use globset::{GlobBuilder, GlobSet};
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::SKILL_FILE;
use skillwire_skill::discovery::filters::composed;

use crate::error::AccessError;

/// The globs of one caller or one group.
pub(super) struct Globs {
    allow: GlobSet,
    deny: GlobSet,
}

impl Globs {
    pub(super) fn new(name: &str, allow: &[String], deny: &[String]) -> Result<Self, AccessError> {
        // A denial holds in either Unicode form of a name.
        let composed = deny.iter().filter(|glob| !glob.is_ascii()).map(|it| composed(it).into());
        let deny: Vec<_> = deny.iter().cloned().chain(composed).collect();
        Ok(Self { allow: compile(name, allow)?, deny: compile(name, &deny)? })
    }

    /// The same denials, with nothing allowed.
    pub(super) fn revoked(&self) -> Self {
        Self { allow: GlobSet::empty(), deny: self.deny.clone() }
    }
}

/// What any of some globs allows, less what any of them denies.
#[derive(Clone)]
pub(super) struct Grant(pub(super) Arc<[Arc<Globs>]>);

impl Grant {
    /// The part of `all` that the caller may see. Working it out may look at every file.
    pub(super) fn restrict(&self, all: &Snapshot) -> Snapshot {
        let (globs, whole) = (self.clone(), all.clone());
        if self.0.iter().all(|globs| globs.deny.is_empty()) {
            return all.restrict(move |skill| globs.allows(skill, &whole));
        }
        // What lies in a denied skill is denied too, however the glob named that skill.
        let denied = all.skills().filter(|skill| globs.denies(skill));
        let denied: HashSet<String> = denied.map(|skill| skill.folder().into()).collect();
        let is_denied = Arc::new(move |folder: &str, path: &str| {
            let path = [folder, path].join("/");
            places(&path).any(|place| denied.contains(place) || globs.denies_place(place))
        });
        let (globs, is_in_denied) = (self.clone(), is_denied.clone());
        let skills = all.restrict(move |skill| {
            globs.allows(skill, &whole)
                && !globs.denies(skill)
                && !is_in_denied(skill.folder(), SKILL_FILE)
        });
        skills.restrict_files(|skill, file| !is_denied(skill.folder(), file.path()))
    }

    /// Whether the globs let someone see a skill that had a file at `place`, or was that file.
    pub(super) fn covers(&self, place: &str) -> bool {
        let stem = place.rsplit_once('.').map(|(stem, _)| stem).filter(|it| !it.ends_with('/'));
        let mut spellings =
            places(place).chain(stem.filter(|stem| !place[stem.len()..].contains('/')));
        !spellings.clone().any(|it| self.denies_place(it))
            && spellings.any(|place| self.0.iter().any(|it| it.allow.is_match(place)))
    }

    fn denies_place(&self, place: &str) -> bool {
        let denies = |place: &str| self.0.iter().any(|globs| globs.deny.is_match(place));
        denies(place) || !place.is_ascii() && denies(&composed(place))
    }

    /// A skill lists the files of those nested in it, so allowing it allows them.
    fn allows(&self, skill: &Skill, all: &Snapshot) -> bool {
        let is_named = |skill: &Skill| self.0.iter().any(|it| it.allow.is_match(skill.folder()));
        is_named(skill) || all.around(skill).any(is_named)
    }

    /// A mistake here would show too much, so each way of writing the skill's place counts: its
    /// folder, its `SKILL.md`, the path of its URI, and the name of its archive or Markdown file.
    fn denies(&self, skill: &Skill) -> bool {
        let above = skill.folder().rsplit_once('/').map_or("", |(above, _)| above);
        let file_name = skill.location().file_name().unwrap_or_default().to_string_lossy();
        let spellings = [[skill.folder(), SKILL_FILE], [above, skill.name()], [above, &file_name]];
        spellings.iter().any(|parts| places(&parts.join("/")).any(|it| self.denies_place(it)))
    }
}

/// Whether a `deny` of this glob would hide any skill or any file.
pub(super) fn denies_anything(glob: &str, skills: &Snapshot) -> bool {
    let Ok(globs) = Globs::new("", &[], &[glob.into()]) else { return false };
    let grant = Grant([globs.into()].into());
    let denies_file = |skill: &Skill| {
        let mut paths = skill.files().iter().map(|file| [skill.folder(), file.path()].join("/"));
        paths.any(|path| places(&path).any(|place| grant.denies_place(place)))
    };
    skills.skills().any(|skill| grant.denies(skill) || denies_file(skill))
}

/// The folders above `path`, and then `path` itself.
fn places(path: &str) -> impl Iterator<Item = &str> + Clone {
    let path = path.trim_start_matches('/');
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}

fn compile(caller: &str, patterns: &[String]) -> Result<GlobSet, AccessError> {
    let malformed =
        |error: globset::Error| AccessError::Glob { caller: caller.into(), source: error.into() };
    let mut set = GlobSet::builder();
    for pattern in patterns {
        if pattern.trim_start().starts_with('!') {
            return Err(AccessError::NegatedGlob { caller: caller.into(), glob: pattern.clone() });
        }
        let pattern = pattern.trim().trim_start_matches("./").trim_matches('/');
        // `billing/**` is meant to cover a skill at `billing` too.
        for pattern in [pattern].into_iter().chain(pattern.strip_suffix("/**")) {
            let glob =
                GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build();
            set.add(glob.map_err(malformed)?);
        }
    }
    set.build().map_err(malformed)
}
