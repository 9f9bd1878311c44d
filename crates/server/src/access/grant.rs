//! Which skills and files one caller of an access file may see.

use std::{collections::HashSet, sync::Arc};

use globset::{GlobBuilder, GlobSet};
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::SKILL_FILE;

use crate::error::AccessError;

pub(super) struct Grant {
    pub(super) name: Arc<str>,
    globs: Arc<Globs>,
}

struct Globs {
    allow: GlobSet,
    deny: GlobSet,
}

impl Grant {
    pub(super) fn new(name: &str, allow: &[String], deny: &[String]) -> Result<Self, AccessError> {
        let globs = Arc::new(Globs { allow: compile(name, allow)?, deny: compile(name, deny)? });
        Ok(Self { name: name.into(), globs })
    }

    /// The part of `all` that the caller may see. Working it out may look at every file.
    pub(super) fn restrict(&self, all: &Snapshot) -> Snapshot {
        let (globs, whole) = (self.globs.clone(), all.clone());
        if globs.deny.is_empty() {
            return all.restrict(move |skill| globs.allows(skill, &whole));
        }
        // What lies in a denied skill is denied too, however the glob named that skill.
        let denied = all.skills().filter(|skill| globs.denies(skill));
        let denied: HashSet<String> = denied.map(|skill| skill.folder().into()).collect();
        let is_denied = Arc::new(move |folder: &str, path: &str| {
            let path = [folder, path].join("/");
            places(&path).any(|place| denied.contains(place) || globs.deny.is_match(place))
        });
        let (globs, is_in_denied) = (self.globs.clone(), is_denied.clone());
        let skills = all.restrict(move |skill| {
            globs.allows(skill, &whole)
                && !globs.denies(skill)
                && !is_in_denied(skill.folder(), SKILL_FILE)
        });
        skills.restrict_files(|skill, file| !is_denied(skill.folder(), file.path()))
    }
}

impl Globs {
    /// A skill lists the files of those nested in it, so allowing it allows them.
    fn allows(&self, skill: &Skill, all: &Snapshot) -> bool {
        self.allow.is_match(skill.folder())
            || all.around(skill).any(|outer| self.allow.is_match(outer.folder()))
    }

    /// A mistake here would show too much, so each way of writing the skill's place counts: its
    /// folder, its `SKILL.md`, the path of its URI, and the name of its archive or Markdown file.
    fn denies(&self, skill: &Skill) -> bool {
        let above = skill.folder().rsplit_once('/').map_or("", |(above, _)| above);
        let file_name = skill.location().file_name().unwrap_or_default().to_string_lossy();
        let spellings = [[skill.folder(), SKILL_FILE], [above, skill.name()], [above, &file_name]];
        spellings.iter().any(|parts| places(&parts.join("/")).any(|it| self.deny.is_match(it)))
    }
}

/// The folders above `path`, and then `path` itself.
fn places(path: &str) -> impl Iterator<Item = &str> {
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
