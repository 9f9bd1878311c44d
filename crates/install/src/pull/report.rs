//! What a pull tells its caller.

use skillwire_remote::Error;

/// What became of one skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// Its folder was written.
    Written,
    /// Its folder was already up to date.
    Unchanged,
    /// It was pulled before, and its source no longer lists it. Its folder stays.
    Gone,
    /// It was a second copy of a skill that is installed, and its files were removed.
    Removed,
    /// Nothing of it was written.
    Refused(Error),
}

/// One step of a pull.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The skill, as it was asked for or listed, or the label of a source that has failed.
    pub skill: String,
    /// What became of it.
    pub outcome: Outcome,
    /// False if its server gave no digest for some of it, so that it was taken as it came.
    pub is_verified: bool,
    /// What else the user should know, such as that the skill was installed under another name.
    pub notes: Vec<String>,
    /// How many steps there are in all.
    pub total: usize,
}

impl Step {
    /// A step with nothing more to say. `total` is set when it is reported.
    pub(super) fn new(skill: impl Into<String>, outcome: Outcome) -> Self {
        Self { skill: skill.into(), outcome, is_verified: true, notes: Vec::new(), total: 0 }
    }
}
