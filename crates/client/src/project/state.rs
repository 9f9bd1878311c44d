//! What was written on this machine.
//!
//! The lock file changes with every `git pull`, so it cannot tell an old version from a local edit,
//! nor which skills were dropped. This record can, and git ignores it.

use std::{collections::BTreeMap, fs, io, path::Path};

use skillwire_protocol::Digest;

use super::{
    layout::Layout,
    lockfile::{Lockfile, is_folder_name},
    report::Condition,
};
use crate::{
    error::Error,
    install::{
        disk::{self, failed},
        installed::{self, Installed},
        lock::{Lock, Record},
        staging::{self, FolderLock},
    },
};

pub(super) struct State {
    /// A record with no files marks the folder of a removed skill, in which the user's files stay.
    pub(super) written: Lock,
    /// For each skill of the lock file.
    pub(super) conditions: BTreeMap<String, Condition>,
}

pub(super) fn read(layout: &Layout, lock: &Lockfile) -> Result<State, Error> {
    let mut written = Lock::read(&layout.state_file(), false)?;
    written.replay_journal(&layout.skills, installed::is_intact)?;
    written.skills.retain(|folder, _| is_folder_name(folder));
    let mut conditions = BTreeMap::new();
    for (folder, skill) in &lock.skills {
        let (place, old) = (layout.skills.join(folder), written.skills.get(folder));
        let condition = condition(&place, &skill.record, old).map_err(failed(&place))?;
        // A project may commit its skills, and then git has written them.
        if condition == Condition::Current || (old.is_none() && condition != Condition::Missing) {
            written.skills.insert(folder.clone(), skill.record.clone());
        }
        conditions.insert(folder.clone(), condition);
    }
    Ok(State { written, conditions })
}

fn condition(place: &Path, locked: &Record, written: Option<&Record>) -> io::Result<Condition> {
    let installed = Installed::read(place, &Vec::from_iter(written.into_iter().chain([locked])))?;
    if installed.files.is_empty() {
        return Ok(Condition::Missing);
    }
    let edits = installed.edits(locked)?;
    if !edits.is_empty() {
        let edits = written.map_or(Ok(edits), |written| installed.edits(written))?;
        return Ok(if edits.is_empty() { Condition::Outdated } else { Condition::Edited(edits) });
    }
    for path in &installed.files {
        let file = place.join(path);
        let old = written.and_then(|written| written.files.get(path));
        let old = old.filter(|digest| locked.files.get(path) != Some(digest));
        let is_left_over = match old {
            Some(digest) => Digest::of(fs::read(&file)?) == *digest,
            None => false,
        };
        // A file that only the user made executable stays so.
        let was_executable = written.is_some_and(|written| written.executable.contains(path));
        let has_wrong_mode = (was_executable || locked.executable.contains(path))
            && disk::is_executable(&file.metadata()?) == Some(!locked.executable.contains(path));
        if is_left_over || has_wrong_mode {
            return Ok(Condition::Outdated);
        }
    }
    Ok(Condition::Current)
}

/// Makes the record's folder.
pub(super) fn prepare(layout: &Layout) -> Result<Option<FolderLock>, Error> {
    let guard = staging::lock_folder(&layout.state)?;
    staging::replace_file(&layout.state.join(".gitignore"), "*\n").map(|()| guard)
}

/// Writes the record, or removes it if nothing is installed.
pub(super) fn write(layout: &Layout, written: Lock) -> Result<(), Error> {
    let is_empty = written.skills.is_empty();
    written.write()?;
    if is_empty {
        let _ = fs::remove_file(layout.state_file())
            .and_then(|()| fs::remove_file(layout.state.join(".gitignore")))
            .and_then(|()| fs::remove_dir(&layout.state));
    }
    Ok(())
}
