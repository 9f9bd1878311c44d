//! What the user has allowed projects to do. It is kept with the user's settings, where no project
//! can write.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

use skillwire_remote::{Error, ErrorKind};

use crate::{
    disk::staging,
    lockfile::document::{self, VERSION},
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "to", rename_all = "kebab-case")]
pub(super) enum Consent {
    /// This project may read this folder, archive or repository, which is outside it.
    ReadFolder { project: String, folder: String },
    /// The user has themselves sent headers to this server.
    SendHeaders { origin: String },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    version: i64,
    consent: BTreeSet<Consent>,
}

fn path() -> Option<PathBuf> {
    Some(skillwire_store::settings_folder()?.join("consent.toml"))
}

/// All that the user has consented to.
pub(super) fn read() -> Result<BTreeSet<Consent>, Error> {
    let Some(path) = path() else { return Ok(BTreeSet::new()) };
    let text = document::read(&path)?.unwrap_or_default();
    let stored = document::parse::<Stored>(&text, "correct it, or delete it to be asked again");
    Ok(stored.map_err(|error| error.of(path.display()))?.consent)
}

/// Adds to what the user has consented to.
pub(super) async fn remember(new: BTreeSet<Consent>, holds_lock: bool) -> Result<(), Error> {
    let Some((path, folder)) =
        path().zip(skillwire_store::settings_folder()).filter(|_| !new.is_empty())
    else {
        return Ok(());
    };
    let _guard = if holds_lock { None } else { staging::wait_for_folder(&folder, || ()).await? };
    let stored = Stored { version: VERSION, consent: read()?.into_iter().chain(new).collect() };
    let text = toml_edit::ser::to_string_pretty(&stored);
    document::write(&path, &text.map_err(|error| ErrorKind::Setup.caused_by(error))?)
}
