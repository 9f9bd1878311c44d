//! What an access file would let each caller and group see, for its author to check.

use std::{collections::HashSet, path::Path, sync::Arc};

use skillwire_catalog::{Skill, Snapshot};

use super::{
    file,
    grant::{Globs, Grant, denies_anything},
    groups::Groups,
    rules::Entry,
};
use crate::error::BuildError;

/// An access file, applied to some skills.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AccessReview {
    /// Each caller, and then each group.
    pub entries: Vec<ReviewedEntry>,
    /// The skills that no caller and no group sees.
    pub unseen: Vec<Skill>,
}

/// One caller or group of an [`AccessReview`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReviewedEntry {
    /// Its name.
    pub name: Arc<str>,
    /// Whether it is a group.
    pub is_group: bool,
    /// How many skills it sees. For a group, that is a person who is in no other but `*`.
    pub skills: usize,
    /// Those of its globs that match no skill and no file.
    pub unmatched: Vec<String>,
}

impl AccessReview {
    /// Applies the file at `path` to `skills`.
    ///
    /// # Errors
    ///
    /// [`BuildError::AccessFile`] if a server would refuse the file.
    pub fn new(path: impl AsRef<Path>, skills: &Snapshot) -> Result<Self, BuildError> {
        let rules = file::parse(path.as_ref(), &file::read(path.as_ref()))?;
        let mut seen = HashSet::new();
        let mut review = |(at, entry): (usize, &Entry)| {
            let positions = match entry.is_group {
                true => rules.of_groups(&Groups::new(vec![entry.name.to_string()])),
                false => vec![at].into(),
            };
            let visible = rules.grant(&positions).restrict(skills);
            seen.extend(visible.skills().map(|skill| skill.folder().to_owned()));
            let allows = entry.allow.iter().filter(|glob| !allows_anything(glob, skills));
            let denies = entry.deny.iter().filter(|glob| !denies_anything(glob, skills));
            ReviewedEntry {
                name: entry.name.clone(),
                is_group: entry.is_group,
                skills: visible.skills().count(),
                unmatched: allows.chain(denies).cloned().collect(),
            }
        };
        let entries = rules.entries.iter().enumerate().map(&mut review).collect();
        let unseen = skills.skills().filter(|skill| !seen.contains(skill.folder()));
        Ok(Self { entries, unseen: unseen.cloned().collect() })
    }
}

fn allows_anything(glob: &str, skills: &Snapshot) -> bool {
    let globs = Globs::new("", &[glob.into()], &[]);
    globs.is_ok_and(|globs| Grant([globs.into()].into()).restrict(skills).skills().next().is_some())
}
