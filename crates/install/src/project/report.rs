//! What a project tells its caller.

use skillwire_remote::Error;

use super::capabilities::Capability;

/// What a plan would do, or has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The skills whose files change, in order of name.
    pub changes: Vec<Change>,
    /// How many skills stay as they are.
    pub unchanged: usize,
    /// How many skills of the added source were not taken, for each reason.
    pub passed_over: Vec<(String, usize)>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// Why a skill or a source was left as it is.
    pub errors: Vec<Error>,
}

impl Report {
    /// Takes the notes or the error of one skill.
    pub(super) fn take(&mut self, folder: &str, outcome: Result<Vec<String>, Error>) {
        match outcome.map_err(|error| error.of(folder)) {
            Ok(notes) => self.notes.extend(notes.iter().map(|note| format!("{folder}: {note}"))),
            Err(error) if self.errors.contains(&error) => {}
            Err(error) => self.errors.push(error),
        }
    }
}

/// What happens to a skill or a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// It is new on disk.
    Added,
    /// Its content or its mode changes.
    Changed,
    /// It goes.
    Removed,
}

/// A change to one skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The name of its folder.
    pub name: String,
    /// What happens to it.
    pub kind: ChangeKind,
    /// The address of its source. A skill that the lock file no longer has may have none.
    pub source: Option<String>,
    /// The commit that it comes from, if its source is a repository.
    pub commit: Option<String>,
    /// The files that differ.
    pub files: Vec<FileChange>,
    /// What it can do afterwards.
    pub capabilities: Vec<Capability>,
}

/// A change to one file of a skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileChange {
    /// Its path in the skill.
    pub path: String,
    /// What happens to it.
    pub kind: ChangeKind,
    /// Whether it is executable afterwards, if that changes.
    pub executable: Option<bool>,
    /// Its bytes before and after, under [`Options::diff`](super::Options::diff).
    pub bytes: Option<(Vec<u8>, Vec<u8>)>,
}

/// A skill of the lock file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstalledSkill {
    /// The name of its folder.
    pub name: String,
    /// The address of its source.
    pub source: String,
    /// The commit that it comes from, if its source is a repository.
    pub commit: Option<String>,
    /// How it stands on disk.
    pub condition: Condition,
}

/// How a skill's folder compares with the lock file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// It has the locked files. It may have others too, which the user added.
    Current,
    /// It is not there.
    Missing,
    /// It differs from the lock file, but not by an edit: that file has changed, or a mode is lost.
    Outdated,
    /// The user has changed or deleted these files.
    Edited(Vec<String>),
}
