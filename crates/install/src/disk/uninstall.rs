//! Removes the files that were installed, and nothing else.

use std::path::Path;

use skillwire_remote::Error;

use super::{
    failed,
    installed::{self, Installed},
    record::Record,
    refusal,
    staging::Staging,
};
use crate::disk;

/// The error for an edit to the file `path` in the folder `place`.
pub(crate) fn local_edit(place: &Path, path: &str) -> Error {
    refusal(format!("{} has a local edit; --force moves it aside ({path})", place.display()))
}

/// Refuses if a file of `record` in the folder `place` has been edited.
pub(crate) fn check_unedited(place: &Path, record: &Record) -> Result<(), Error> {
    let installed = Installed::read(place, &[record]).map_err(failed(place))?;
    let edits = installed.edits(record).map_err(failed(place))?;
    match edits.iter().find(|path| installed.files.contains(*path)) {
        Some(path) => Err(local_edit(place, path)),
        None => Ok(()),
    }
}

/// Removes the files of `record` from `into/folder`, all at once. Gives a note on what of the
/// user's stays there.
pub(crate) fn uninstall(
    into: &Path,
    folder: &str,
    record: &Record,
    is_forced: bool,
) -> Result<Vec<String>, Error> {
    let place = into.join(folder);
    if !disk::metadata(&place).map_err(failed(&place))?.is_some_and(|found| found.is_dir()) {
        return Ok(Vec::new());
    }
    if !is_forced {
        check_unedited(&place, record)?;
    }
    let staging = Staging::new(into)?;
    let remove = || {
        let mut installed = Installed::read(&place, &[record])?;
        let notes = installed.back_up_edits(record)?;
        installed::carry_over(&installed.added, &place, &staging.folder())?;
        let replaced = staging.swap(folder)?;
        installed::keep_late_additions(&replaced, &place, &[record]).map(|()| notes)
    };
    let mut notes = remove().map_err(failed(&place))?;
    if std::fs::remove_dir(&place).is_err() {
        notes.push(format!("the files that you added stay in {}", place.display()));
    }
    Ok(notes)
}
