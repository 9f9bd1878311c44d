//! A project's `skillwire.lock`.
//!
//! It is sorted, and each skill's block says all about that skill, so that git can merge two
//! branches that have changed different skills.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::Deserialize;
use skillwire_protocol::{Digest, SKILL_FILE, SkillUri};
use toml_edit::{Array, Key, Value};

use super::document::{self, VERSION};
use crate::{
    error::{Error, ErrorKind},
    install::{lock::Record, paths::Paths},
};

#[derive(Clone, Default, Deserialize)]
pub(super) struct Lockfile {
    /// The sources of which every skill was taken, by address.
    #[serde(default)]
    pub(super) whole: BTreeMap<String, Whole>,
    /// By folder.
    #[serde(default)]
    pub(super) skills: BTreeMap<String, LockedSkill>,
}

/// What "every skill" meant when a source was read. With this, an edit to the manifest is noticed
/// without reading the source again.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Whole {
    pub(super) all: bool,
    pub(super) exclude: BTreeSet<String>,
}

#[derive(Clone, Deserialize)]
#[serde(from = "StoredSkill")]
pub(super) struct LockedSkill {
    pub(super) source: String,
    pub(super) commit: Option<String>,
    /// The word in the manifest's `skills` that asks for it.
    pub(super) request: String,
    pub(super) record: Record,
}

#[derive(Deserialize)]
struct StoredSkill {
    source: String,
    commit: Option<String>,
    request: String,
    name: String,
    uri: Option<SkillUri>,
    files: BTreeMap<String, StoredFile>,
}

#[derive(Deserialize)]
struct StoredFile {
    digest: Digest,
    mode: Mode,
    normalized: Option<Digest>,
}

#[derive(Deserialize, PartialEq)]
enum Mode {
    #[serde(rename = "644")]
    Plain,
    #[serde(rename = "755")]
    Executable,
}

impl From<StoredSkill> for LockedSkill {
    fn from(StoredSkill { source, commit, request, name, uri, files }: StoredSkill) -> Self {
        let mut record = Record { skill: name, uri, ..Record::default() };
        for (path, file) in files {
            record.executable.extend((file.mode == Mode::Executable).then(|| path.clone()));
            record.normalized.extend(file.normalized.map(|digest| (path.clone(), digest)));
            record.files.insert(path, file.digest);
        }
        Self { source, commit, request, record }
    }
}

impl LockedSkill {
    /// The name that its author gave it.
    pub(super) fn own_name(&self) -> &str {
        self.record.skill.rsplit('/').next().unwrap_or_default()
    }

    /// Whether `word` is one of its names in its source.
    pub(super) fn is_called(&self, word: &str) -> bool {
        let folder = self.record.uri.as_ref().and_then(SkillUri::parent);
        [self.own_name(), &self.record.skill, self.record.key()].contains(&word)
            || folder.is_some_and(|folder| folder.path() == word)
    }
}

/// Whether a skill's folder may have this name.
pub(super) fn is_folder_name(name: &str) -> bool {
    !name.contains('/') && !name.starts_with('.') && Paths::of([name]).is_ok()
}

impl Lockfile {
    /// An empty one if there is no such file.
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let text = document::read(path)?.unwrap_or_default();
        Self::parse(&text).map_err(|error| error.of(path.display()))
    }

    fn parse(text: &str) -> Result<Self, Error> {
        const WAY_OUT: &str = "restore it from git, or delete it and run `skillwire install`";
        if text.trim_start().starts_with('{') {
            return Err(ErrorKind::Setup.because(
                "it was written by `skillwire pull`, and is not a project's; move it and its \
                 skills into a folder of their own",
            ));
        }
        let lock: Self = document::parse(text, WAY_OUT)?;
        lock.check().map_err(|error| ErrorKind::Setup.because(format!("{error}; {WAY_OUT}")))?;
        Ok(lock)
    }

    fn check(&self) -> Result<(), Error> {
        let is_commit =
            |id: &str| matches!(id.len(), 40 | 64) && id.bytes().all(|it| it.is_ascii_hexdigit());
        self.folders()?;
        for (folder, skill) in &self.skills {
            let malformed = |cause| Err(ErrorKind::Setup.because(cause).of(folder));
            Paths::of(skill.record.files.keys().map(String::as_str)).map_err(|it| it.of(folder))?;
            if !is_folder_name(folder) {
                return malformed("this cannot be the name of a skill's folder");
            }
            if !skill.record.files.contains_key(SKILL_FILE) {
                return malformed("it has no SKILL.md");
            }
            if !skill.commit.as_deref().map_or(!skill.source.starts_with("git+"), is_commit) {
                return malformed("its `commit` is not a full commit id");
            }
        }
        Ok(())
    }

    /// The folders that are spoken for.
    pub(super) fn folders(&self) -> Result<Paths, Error> {
        Paths::of(self.skills.keys().map(String::as_str))
    }

    /// The folders of the skills that the user means by `names`.
    pub(super) fn find(&self, names: &[String]) -> Result<BTreeSet<String>, Error> {
        let find = |name: &String| {
            let called = self.skills.iter().filter(|(_, skill)| skill.is_called(name));
            let called: Vec<_> = called.map(|(folder, _)| folder.as_str()).collect();
            match called[..] {
                _ if self.skills.contains_key(name) => Ok(name.clone()),
                [folder] => Ok(folder.to_owned()),
                [] => Err(ErrorKind::Unknown.because(format!(
                    "no skill `{name}` is installed; `skillwire list` shows those that are"
                ))),
                _ => Err(ErrorKind::Ambiguous
                    .because(format!("`{name}` could be any of {}", called.join(", ")))),
            }
        };
        names.iter().map(find).collect()
    }

    pub(super) fn to_toml(&self) -> String {
        let mut lines = vec![
            "# Written by Skillwire. Commit this file, and edit skillwire.toml instead.".to_owned(),
            format!("version = {VERSION}"),
        ];
        let field = |key: &str, text: &str| format!("{key} = {}", Value::from(text));
        for (address, whole) in &self.whole {
            lines.push(format!("\n[whole.{}]\nall = {}", Key::new(address), whole.all));
            if !whole.exclude.is_empty() {
                lines.push(format!("exclude = {}", Array::from_iter(&whole.exclude)));
            }
        }
        for (folder, LockedSkill { source, commit, request, record }) in &self.skills {
            lines.push(format!("\n[skills.{}]", Key::new(folder)));
            lines.push(field("source", source));
            lines.extend(commit.as_ref().map(|commit| field("commit", commit)));
            lines.extend([field("request", request), field("name", &record.skill)]);
            lines.extend(record.uri.as_ref().map(|uri| field("uri", uri.as_str())));
            for (path, digest) in &record.files {
                let mode = if record.executable.contains(path) { "755" } else { "644" };
                let mut fields = vec![field("digest", &digest.to_string()), field("mode", mode)];
                let normalized = record.normalized.get(path);
                fields.extend(normalized.map(|digest| field("normalized", &digest.to_string())));
                lines.push(format!("files.{} = {{ {} }}", Key::new(path), fields.join(", ")));
            }
        }
        lines.join("\n") + "\n"
    }
}
