//! Decides whether one skill may be written, and writes it.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use skillwire_catalog::Draft;
use skillwire_protocol::SKILL_FILE;

use super::{
    Digests, Outcome, Pull, conflict,
    disk::{self, Staged},
    lock::{LOCK_FILE, Lock, Record},
    paths::Paths,
};
use crate::{Entry, Error, ErrorKind, Loaded};

/// What became of a skill, and whether all of it was verified.
type Installed = Result<(Outcome, bool), Error>;

pub(super) struct Installer<'a> {
    pull: &'a Pull,
    pub(super) lock: Lock,
    /// The folders of all skills, recorded or new, and the lock file.
    paths: Paths,
    /// The skill that each folder has gone to in this pull.
    owners: HashMap<String, Entry>,
    /// The names of the listed skills.
    names: HashSet<String>,
    _guard: Option<File>,
}

impl<'a> Installer<'a> {
    pub(super) fn open(pull: &'a Pull, listed: &[Entry]) -> Result<Self, Error> {
        // With nothing to hold to, not even the folder is made.
        if pull.is_locked {
            Lock::read(&pull.into, true)?;
        }
        let _guard = disk::claim(&pull.into)?;
        let lock = Lock::read(&pull.into, pull.is_locked)?;
        let paths = Paths::of(lock.skills.keys().map(String::as_str).chain([LOCK_FILE])).map_err(
            |error| ErrorKind::Setup.because(error).of(pull.into.join(LOCK_FILE).display()),
        )?;
        let names = listed.iter().map(|entry| entry.name().to_owned()).collect();
        Ok(Self { pull, lock, paths, owners: HashMap::new(), names, _guard })
    }

    /// The name and the fate of a recorded skill that its source no longer lists.
    pub(super) fn gone(&mut self, folder: &str) -> (String, Installed) {
        let record = &self.lock.skills[folder];
        let skill = format!("{}:{}", record.origin, record.skill);
        if self.pull.is_locked {
            let drift = conflict("it is in the lock file, but its source no longer lists it");
            return (skill.clone(), Err(drift.of(skill)));
        }
        if !self.pull.into.join(folder).exists() {
            self.lock.skills.remove(folder);
        }
        (skill, Ok((Outcome::Gone, true)))
    }

    pub(super) async fn install(&mut self, skill: Result<Loaded, Error>) -> Installed {
        let skill = skill?;
        let is_verified = skill.entry().manifest().is_some()
            || (skill.is_verified() && skill.files().next().is_none());
        let outcome = self.write(&skill).await.map_err(|error| error.of(skill.entry().qualified()));
        Ok((outcome?, is_verified))
    }

    async fn write(&mut self, skill: &Loaded) -> Result<Outcome, Error> {
        let entry = skill.entry();
        if skill.content.files.is_none() {
            return Err(ErrorKind::Verification
                .because("it is dynamic or has no manifest, so it cannot be verified"));
        }
        Paths::of(skill.files().chain([SKILL_FILE]))?;
        Paths::of([entry.name()])?;
        let (name, main) = main_file(skill).await?;
        let folder = self.folder(entry, &name)?;

        // Without a manifest, digests are known only once the files are here.
        let mut staged = None;
        let files = match entry.manifest().zip(entry.folder()) {
            Some((manifest, uri)) => manifest
                .iter()
                .filter_map(|file| Some((file.uri.relative_to(&uri)?, file.digest)))
                .collect(),
            None => staged.insert(self.stage(skill, &main).await?).digests.clone(),
        };
        let mut outcome = Outcome::Unchanged;
        if self.needs_writing(entry, &folder, &files)? {
            let staged = match staged {
                Some(staged) => staged,
                None => self.stage(skill, &main).await?,
            };
            // The user may have made an edit while the files were fetched.
            self.needs_writing(entry, &folder, &files)?;
            staged.put_at(&self.pull.into.join(&folder))?;
            outcome = Outcome::Written;
        }
        let record = Record {
            origin: entry.origin().into(),
            skill: entry.name().into(),
            uri: entry.uri().cloned(),
            version: skill.version().map(Into::into),
            files,
        };
        self.lock.skills.insert(folder.clone(), record);
        self.owners.insert(folder, entry.clone());
        Ok(outcome)
    }

    /// The folder that a skill goes into. `name` is always last, as Agent Skills demands.
    fn folder(&mut self, entry: &Entry, name: &str) -> Result<String, Error> {
        let folder = match entry.name().rsplit_once('/') {
            // A name that is a path goes one level down, but never into another skill.
            Some((above, _)) => {
                let above = above.replace('/', "~");
                let is_skill = self.names.contains(&above)
                    || self.pull.into.join(&above).join(SKILL_FILE).exists();
                format!("{above}{}/{name}", if is_skill { "~" } else { "" })
            }
            None => name.to_owned(),
        };
        match self.owners.get(&folder) {
            Some(owner) if owner.identity() != entry.identity() => {
                return Err(conflict(format!(
                    "its folder `{folder}` would collide with that of {}",
                    owner.qualified()
                )));
            }
            _ if self.paths.has(&folder) => {}
            _ => self.paths.add(&folder)?,
        }
        Ok(folder)
    }

    /// Whether `folder` lacks these files. The error says why it may not be given them.
    fn needs_writing(&self, entry: &Entry, folder: &str, files: &Digests) -> Result<bool, Error> {
        let recorded = self.lock.skills.get(folder).filter(|record| record.is_of(entry));
        let recorded = recorded.map(|record| &record.files);
        if self.pull.is_locked && recorded != Some(files) {
            return Err(conflict(match recorded {
                Some(_) => "its source has drifted from the lock file",
                None => "it is not in the lock file",
            }));
        }
        let Some(mut on_disk) = disk::digests(&self.pull.into, folder)? else { return Ok(true) };
        // Looking at a skill, or running its scripts, is no edit.
        on_disk.retain(|path, _| {
            !path.split('/').any(|name| matches!(name, ".DS_Store" | "__pycache__"))
                || files.contains_key(path)
                || recorded.is_some_and(|recorded| recorded.contains_key(path))
        });
        if on_disk == *files || Some(&on_disk) == recorded || self.pull.is_forced {
            return Ok(on_disk != *files);
        }
        let cause =
            if recorded.is_some() { "has a local edit" } else { "was not pulled from this skill" };
        let target = self.pull.into.join(folder);
        Err(conflict(format!("{} {cause}; --force overwrites it", target.display())))
    }

    async fn stage(&self, skill: &Loaded, main: &[u8]) -> Result<Staged, Error> {
        let mut staged = Staged::new(&self.pull.into)?;
        let reads: Vec<_> = skill
            .files()
            .map(|path| async move { Ok::<_, Error>((path, skill.read(path).await?)) })
            .collect();
        let mut files = stream::iter(reads).buffer_unordered(4);
        while let Some((path, bytes)) = files.try_next().await? {
            staged.write(path, &bytes)?;
        }
        // Last, so that no host takes a folder that is half written for a skill.
        staged.write(SKILL_FILE, main)?;
        Ok(staged)
    }
}

/// A skill's legal name and its `SKILL.md`, neither of which the proposal dialect sends.
async fn main_file(skill: &Loaded) -> Result<(String, Vec<u8>), Error> {
    let entry = skill.entry();
    let name = entry.name().rsplit('/').next().unwrap_or_default();
    if let Some(folder) = entry.folder() {
        return Ok((folder.name().into(), skill.read(SKILL_FILE).await?));
    }
    let mut draft = Draft::new(name, entry.description(), skill.instructions());
    for (key, value) in entry.fields().into_iter().flatten() {
        draft =
            draft.metadata(key, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    let draft = skill.version().into_iter().fold(draft, Draft::version);
    let draft = if entry.is_model_invocable() { draft } else { draft.manual_only() };
    let made = draft.build().map_err(conflict)?;
    let main = made.file(SKILL_FILE).expect("every skill has one").read().map_err(conflict)?;
    Ok((made.name().into(), main))
}
