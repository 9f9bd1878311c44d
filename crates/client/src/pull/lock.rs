//! The record of what was pulled.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};
use skillwire_protocol::SkillUri;

use super::{Digests, disk};
use crate::{Entry, Error, ErrorKind, approval::Version};

pub(super) const LOCK_FILE: &str = "skillwire.lock";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lock {
    version: Version,
    /// The labels of the sources of which every skill was asked for.
    #[serde(default)]
    pub(super) whole: BTreeSet<String>,
    /// By folder.
    pub(super) skills: BTreeMap<String, Record>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// A label, since a URL or a command may hold a token.
    pub(super) origin: String,
    pub(super) skill: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) uri: Option<SkillUri>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) version: Option<String>,
    pub(super) files: Digests,
}

impl Record {
    /// What loads it, whether it is listed or not.
    pub(super) fn handle(&self) -> String {
        format!("{}:{}", self.origin, self.uri.as_ref().map_or(&*self.skill, SkillUri::as_str))
    }

    pub(super) fn is_of(&self, entry: &Entry) -> bool {
        let has_its_uri = self.uri.is_some() && self.uri.as_ref() == entry.uri();
        (self.skill == entry.name() || has_its_uri) && self.origin == entry.origin()
    }
}

impl Lock {
    pub(super) fn read(folder: &Path, must_exist: bool) -> Result<Self, Error> {
        let path = folder.join(LOCK_FILE);
        match std::fs::read(&path) {
            Ok(bytes) => {
                serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| {
                    ErrorKind::Setup.because(error).of("not a lock file that can be read")
                })
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(ErrorKind::Setup.because(error))
            }
            Err(_) if must_exist => {
                Err(ErrorKind::Declined.because("there is no lock file to hold to"))
            }
            Err(_) => Ok(Self::default()),
        }
        .map_err(|error| error.of(path.display()))
    }

    /// Skills are recorded by label, so under another label all would seem to have drifted.
    pub(super) fn check_knows_any(&self, origins: &[String]) -> Result<(), Error> {
        let known: BTreeSet<_> =
            self.skills.values().map(|record| &record.origin).chain(&self.whole).collect();
        if origins.iter().any(|origin| known.contains(origin)) {
            return Ok(());
        }
        let known: Vec<_> = known.into_iter().map(String::as_str).collect();
        Err(ErrorKind::Declined.because(format!(
            "the lock file has nothing from `{}`; its labels are `{}`",
            origins.join("`, `"),
            known.join("`, `")
        )))
    }

    pub(super) fn write(&self, folder: &Path) -> Result<(), Error> {
        let write = || {
            let staging = disk::staging(folder)?;
            let draft = staging.path().join(LOCK_FILE);
            let mut file = std::fs::File::create(&draft)?;
            file.write_all((serde_json::to_string_pretty(self)? + "\n").as_bytes())?;
            file.sync_all()?;
            std::fs::rename(draft, folder.join(LOCK_FILE))
        };
        write().map_err(disk::failed(&folder.join(LOCK_FILE)))
    }
}
