//! The record of what was installed in a folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use skillwire_protocol::{Digest, SkillUri};

use super::{disk::failed, paths::Paths, request::refusal, staging};
use crate::error::{Error, ErrorKind};

pub(crate) const LOCK_FILE: &str = "skillwire.lock";
/// Each skill is noted here before it is moved into place. If a kill or a full disk then keeps the
/// lock file from being written, the next pull still knows that the files are not the user's.
pub(crate) const JOURNAL: &str = ".skillwire-journal";
const VERSION: u64 = 2;

/// The digest of each file of a skill, by its path.
pub(crate) type Digests = BTreeMap<String, Digest>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Lock {
    /// Where it is stored. The journal lies beside it.
    #[serde(skip)]
    path: PathBuf,
    version: u64,
    /// What each label stands for. Version 1 did not say.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sources: BTreeMap<String, String>,
    /// The labels of the sources of which every skill was asked for.
    #[serde(default)]
    pub(crate) whole: BTreeSet<String>,
    /// By folder.
    pub(crate) skills: BTreeMap<String, Record>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The label of its source, or in a project its address.
    pub(crate) origin: String,
    pub(crate) skill: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) uri: Option<SkillUri>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
    /// Its folder in a source that is a folder or a repository. Older records lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) path: Option<String>,
    pub(crate) files: Digests,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) executable: BTreeSet<String>,
    /// For each file with mixed line ends, its digest with LF alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) normalized: Digests,
    /// Whether it is as version 1 wrote it: repaired, with no hidden files and no modes.
    #[serde(default, rename = "v1", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_version_1: bool,
}

#[derive(Serialize, Deserialize)]
struct JournalLine {
    folder: String,
    source: Option<String>,
    record: Record,
}

impl Record {
    /// `LABEL:NAME`.
    pub(crate) fn qualified(&self) -> String {
        format!("{}:{}", self.origin, self.skill)
    }

    /// The path that its source listed it at. Its last segment is the skill's name.
    pub(crate) fn listed_path(&self) -> String {
        let folder = self.uri.as_ref().and_then(SkillUri::parent);
        folder.map_or_else(|| self.skill.clone(), |folder| folder.path().into_owned())
    }

    /// What tells it from the other skills of its source, as `Entry::key` does.
    pub(crate) fn key(&self) -> &str {
        self.uri.as_ref().map_or(&self.skill, SkillUri::as_str)
    }
}

impl Lock {
    /// One with no skills, that is to be stored at `path`.
    pub(crate) fn empty(path: &Path) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub(crate) fn read(path: &Path, must_exist: bool) -> Result<Self, Error> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(failed(path))?,
        };
        match bytes.is_empty() {
            true if must_exist => Err(refusal("there is no lock file to hold to")),
            // An empty file is what a full disk leaves of a checkout or a copy.
            true => Ok(Self::default()),
            false => Self::parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|cause| {
                ErrorKind::Setup.because(format!("not a lock file that can be read: {cause}"))
            }),
        }
        .map(|lock| Self { path: path.into(), ..lock })
        .map_err(|error| error.of(path.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        if text.lines().any(|line| line.starts_with("version = ")) {
            return Err(
                "it is a project's, for `skillwire install`; pull into another folder".into()
            );
        }
        let damaged = |error: serde_json::Error| {
            format!(
                "{error}; restore it, or delete it and pull again, \
                 which takes over each skill that is the same as its source"
            )
        };
        let Header { version } = serde_json::from_str(text).map_err(damaged)?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!("format version {version} needs a newer Skillwire"));
        }
        let mut lock: Self = serde_json::from_str(text).map_err(damaged)?;
        lock.skills.values_mut().for_each(|record| record.is_version_1 |= version == 1);
        lock.folders().map_err(|error| error.to_string())?;
        Ok(lock)
    }

    /// The names in the target that are spoken for.
    pub(crate) fn folders(&self) -> Result<Paths, Error> {
        Paths::of(self.skills.keys().map(String::as_str).chain([LOCK_FILE]))
    }

    /// Notes that `record` is about to be installed in `folder`. Gives the file to sync.
    pub(crate) fn journal(&self, folder: &str, record: &Record) -> Result<PathBuf, Error> {
        let source = self.sources.get(&record.origin).cloned();
        let line = JournalLine { folder: folder.into(), source, record: record.clone() };
        let path = self.path.with_file_name(JOURNAL);
        let append = || {
            if path.is_symlink() {
                fs::remove_file(&path)?;
            }
            let mut file = fs::File::options().create(true).append(true).open(&path)?;
            // The line end comes first, since the line before may have been cut short.
            file.write_all(format!("\n{}", serde_json::to_string(&line)?).as_bytes())
        };
        append().map_err(failed(&path))?;
        Ok(path)
    }

    /// Records the skills that an unfinished pull did install, which `is_intact` tells.
    pub(crate) fn replay_journal(
        &mut self,
        into: &Path,
        is_intact: impl Fn(&Path, &Record) -> bool,
    ) -> Result<(), Error> {
        let journal = fs::read(self.path.with_file_name(JOURNAL)).unwrap_or_default();
        let mut folders = self.folders()?;
        for line in journal.split(|byte| *byte == b'\n') {
            let Ok(JournalLine { folder, source, record }) = serde_json::from_slice(line) else {
                continue;
            };
            let is_safe = self.skills.contains_key(&folder) || folders.add(&folder).is_ok();
            let place = into.join(&folder);
            // If an update only drops files, the old folder has all the files of the new record too.
            let is_still_old = |old: &Record| {
                record.files.keys().all(|path| old.files.contains_key(path))
                    && is_intact(&place, old)
            };
            if is_safe
                && is_intact(&place, &record)
                && !self.skills.get(&folder).is_some_and(is_still_old)
            {
                self.sources.extend(source.map(|source| (record.origin.clone(), source)));
                self.skills.insert(folder, record);
            }
        }
        Ok(())
    }

    /// Replaces the lock file whole, after which the journal is no longer needed.
    pub(crate) fn write(mut self) -> Result<(), Error> {
        self.version = VERSION;
        // A label that nothing was pulled under is free for any source.
        let used: BTreeSet<_> = self.skills.values().map(|record| &record.origin).collect();
        self.sources.retain(|label, _| used.contains(label));
        let text =
            serde_json::to_string_pretty(&self).map_err(|it| ErrorKind::Setup.caused_by(it))?;
        staging::replace_file(&self.path, &(text + "\n"))?;
        let _ = fs::remove_file(self.path.with_file_name(JOURNAL));
        Ok(())
    }
}
