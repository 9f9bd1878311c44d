//! Applies a plan: writes each skill beside its place, and then moves it in.

use std::{
    collections::{BTreeSet, HashSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use skillwire_protocol::{Digest, SKILL_FILE};

use super::{
    disk::{self, failed},
    installed::{self, Installed},
    lock::{Lock, Record},
    offer::unreadable,
    overlap::Overlap,
    package::Package,
    plan::{Action, Install},
    report::{Outcome, Step},
    request::{Request, refusal},
    staging::Staging,
    uninstall::local_edit,
};
use crate::{
    error::{Error, ErrorKind},
    origin::Origin,
};

pub(crate) struct Installer<'a> {
    request: &'a Request,
    overlap: &'a Overlap,
    /// What is on disk, kept up to date as the plan is applied.
    pub(crate) lock: Lock,
    /// The folders that this run has brought up to date.
    current: HashSet<String>,
    /// The sources that stopped answering, and why. Each costs one timeout, not one for each skill.
    lost: Vec<(Arc<Origin>, Error)>,
}

/// A skill that is ready to be moved into place.
pub(crate) struct Prepared {
    install: Install,
    record: Record,
    /// Its new files. `None` if its folder has them already.
    staging: Option<Staging>,
    notes: Vec<String>,
    is_verified: bool,
}

impl<'a> Installer<'a> {
    pub(crate) fn new(request: &'a Request, overlap: &'a Overlap, lock: Lock) -> Self {
        Self { request, overlap, lock, current: HashSet::new(), lost: Vec::new() }
    }

    pub(crate) async fn apply(&mut self, action: Action) -> Result<Step, Error> {
        match action {
            Action::Install(install) => {
                let prepared = self.prepare_all(vec![*install]).await.remove(0)?;
                self.commit(prepared)
            }
            Action::RemoveCopy { folder, kept } => {
                let skill = self.lock.skills[&folder].qualified();
                let notes = self.remove_copy(&folder, &kept).map_err(|error| error.of(skill))?;
                Ok(Step { notes, ..Step::new(Outcome::Removed) })
            }
            Action::Gone(folder) if self.request.is_locked => {
                let drift = refusal("it is in the lock file, but its source no longer lists it");
                Err(drift.of(self.lock.skills[&folder].qualified()))
            }
            Action::Gone(folder) => {
                if !self.request.into.join(&folder).exists() {
                    self.lock.skills.remove(&folder);
                }
                Ok(Step::new(Outcome::Gone))
            }
            Action::Refuse(error) => Err(error),
        }
    }

    /// Writes these skills beside their places, and notes them in the journal. All are synced
    /// together, which costs little more than one.
    pub(crate) async fn prepare_all(
        &mut self,
        installs: Vec<Install>,
    ) -> Vec<Result<Prepared, Error>> {
        let (mut all, mut files) = (Vec::new(), BTreeSet::new());
        for install in installs {
            let (origin, name) = (install.origin.clone(), install.skill.entry.qualified());
            if let Some((_, cause)) = self.lost.iter().find(|it| Arc::ptr_eq(&it.0, &origin)) {
                all.push(Err(cause.clone().of(format!("{name}: not tried after"))));
                continue;
            }
            let prepared = self.prepare(install, &mut files).await.map_err(|error| error.of(name));
            if let Some(error) =
                prepared.as_ref().err().filter(|it| it.kind() == ErrorKind::Unavailable)
            {
                self.lost.push((origin, error.clone()));
            }
            all.push(prepared);
        }
        // A disk that has failed one of these files is not trusted with the others.
        if let Some((path, error)) = disk::sync_all(&Vec::from_iter(files)).pop() {
            let error = failed(&path)(error);
            for slot in &mut all {
                if let Ok(Prepared { install, staging: Some(_), .. }) = slot {
                    *slot = Err(error.clone().of(install.skill.entry.qualified()));
                }
            }
        }
        all
    }

    /// Adds the files that it writes to `unsynced`.
    async fn prepare(
        &self,
        install: Install,
        unsynced: &mut BTreeSet<PathBuf>,
    ) -> Result<Prepared, Error> {
        let skill = install.load().await?;
        let place = self.checked_path(&install.folder)?;
        let package = install.package(&skill, &place).await?;
        self.nested_folder(&install)?;
        let old = install.recorded_in.as_ref().map(|folder| &self.lock.skills[folder]);
        let dropped = old.iter().flat_map(|old| old.files.keys());
        for path in dropped.filter(|path| !package.files.contains_key(*path)) {
            let path = Path::new(skill.entry().skill().folder()).join(path);
            if let Some(gap) = install.skill.gaps.iter().find(|it| path.starts_with(it.place())) {
                return Err(unreadable(gap).of("it would lose a file"));
            }
        }
        let unchanged = self.record_if_current(&package, &place, old).map_err(failed(&place))?;
        let (record, staging, notes) = match unchanged {
            Some(record) => (record, None, Vec::new()),
            None => {
                let staging = Staging::new(&self.request.into)?;
                let (record, notes) = package.stage(&staging).await?;
                if !self.request.is_locked {
                    unsynced.insert(self.lock.journal(&install.folder, &record)?);
                }
                unsynced.extend(record.files.keys().map(|path| staging.folder().join(path)));
                (record, Some(staging), notes)
            }
        };
        let is_verified = skill.entry().is_verifiable()
            || (skill.is_verified() && skill.files().next().is_none());
        Ok(Prepared { install, record, staging, notes, is_verified })
    }

    /// Moves a skill into place, unless that would lose something of the user's.
    pub(crate) fn commit(&mut self, prepared: Prepared) -> Result<Step, Error> {
        let Prepared { install, record, staging, mut notes, is_verified } = prepared;
        if let Some(staging) = &staging {
            let swapped = self.swap_in(&install, staging, &record);
            notes.extend(swapped.map_err(|error| error.of(install.skill.entry.qualified()))?);
        }
        if let Some(recorded_in) = &install.recorded_in {
            self.lock.skills.remove(recorded_in);
        }
        self.lock.skills.insert(install.folder.clone(), record);
        self.current.insert(install.folder);
        let outcome = if staging.is_some() { Outcome::Written } else { Outcome::Unchanged };
        Ok(Step { is_verified, notes, ..Step::new(outcome) })
    }

    fn swap_in(
        &self,
        install: &Install,
        staging: &Staging,
        new: &Record,
    ) -> Result<Vec<String>, Error> {
        let (folder, nested) = (&install.folder, self.nested_folder(install)?);
        let place = self.checked_path(folder)?;
        let old = install.recorded_in.as_ref().map(|folder| &self.lock.skills[folder]);
        // Only now, since the user may have made an edit while the files were fetched.
        let mut notes =
            self.keep_users_files(nested.as_ref().unwrap_or(&place), staging, old, new)?;
        if let Some(nested) = &nested {
            fs::rename(nested, &place).map_err(failed(nested))?;
            disk::remove_empty_parents(&self.request.into, nested);
            notes.push(format!("it has moved from {} to `{folder}`", nested.display()));
        }
        let replaced = staging.swap(folder).map_err(failed(&place))?;
        // The skill is in place whether or not this last look succeeds.
        let records = Vec::from_iter(old.into_iter().chain([new]));
        let _ = installed::keep_late_additions(&replaced, &place, &records);
        Ok(notes)
    }

    /// Where version 1 nested the skill. It moves to its flat folder, with all that the user added.
    fn nested_folder(&self, install: &Install) -> Result<Option<PathBuf>, Error> {
        let nested = install.recorded_in.as_ref().filter(|it| **it != install.folder);
        let nested = nested.map(|it| self.checked_path(it)).transpose()?;
        let nested = nested.filter(|path| path.symlink_metadata().is_ok());
        let place = self.request.into.join(&install.folder);
        if nested.is_some() && place.symlink_metadata().is_ok() {
            return Err(refusal(format!("{} is in its way; move it elsewhere", place.display())));
        }
        Ok(nested)
    }

    /// The path of a skill's folder, unless writing there could reach a source or leave the target.
    fn checked_path(&self, folder: &str) -> Result<PathBuf, Error> {
        let into = &self.request.into;
        let mut above = folder.match_indices('/').map(|(at, _)| into.join(&folder[..at]));
        if let Some(link) = above.find(|path| path.is_symlink()) {
            return Err(refusal(format!("{} is a link", link.display())));
        }
        self.overlap.check_may_replace(&into.join(folder)).map(|()| into.join(folder))
    }

    /// The package's record, if `place` has all its files already and none that is to be removed.
    fn record_if_current(
        &self,
        package: &Package,
        place: &Path,
        old: Option<&Record>,
    ) -> io::Result<Option<Record>> {
        let mut new = package.record();
        let installed = Installed::read(place, &Vec::from_iter(old.into_iter().chain([&new])))?;
        if !installed.files.iter().eq(new.files.keys()) {
            return Ok(None);
        }
        let ignores_modes = self.request.is_locked && old.is_some_and(|old| old.is_version_1);
        for (path, file) in &package.files {
            let same_as_before = old.filter(|old| old.files.get(path) == Some(&file.digest));
            let Some(bytes) = installed.intact(path, same_as_before.unwrap_or(&new))? else {
                return Ok(None);
            };
            let is_exact = Digest::of(&bytes) == file.digest;
            // If the source itself has changed the line ends, that is an update.
            let has_new_line_ends = !is_exact && old.is_some() && same_as_before.is_none();
            // A file that only the user made executable stays so.
            let was_executable = old.is_some_and(|old| old.executable.contains(path));
            let has_wrong_mode = match disk::is_executable(&place.join(path).metadata()?) {
                Some(true) => was_executable && !file.is_executable(&bytes),
                Some(false) => file.is_executable(&bytes),
                None => false,
            };
            if has_new_line_ends || (has_wrong_mode && !ignores_modes) {
                return Ok(None);
            }
            package.describe(path, &bytes, &mut new);
            let normalized = same_as_before.and_then(|old| old.normalized.get(path));
            match normalized {
                Some(digest) => _ = new.normalized.insert(path.clone(), *digest),
                None if !is_exact => _ = new.normalized.remove(path),
                None => {}
            }
        }
        Ok(Some(new))
    }

    /// Refuses to replace `place` if that would lose something, and otherwise puts what the user
    /// added into the staged folder. Gives a note for each of those that had to be renamed.
    fn keep_users_files(
        &self,
        place: &Path,
        staging: &Staging,
        old: Option<&Record>,
        new: &Record,
    ) -> Result<Vec<String>, Error> {
        let Some(found) = disk::metadata(place).map_err(failed(place))? else {
            return Ok(Vec::new());
        };
        let records = Vec::from_iter(old.into_iter().chain([new]));
        let mut installed = Installed::read(place, &records).map_err(failed(place))?;
        if found.is_dir() && installed.is_empty() {
            return Ok(Vec::new());
        }
        let unless_forced = |cause: String| {
            if self.request.is_forced {
                Ok(())
            } else {
                Err(refusal(format!("{} {cause}", place.display())))
            }
        };
        let (staged, (installed_so, way_out)) = (staging.folder(), self.request.wording());
        let (old, has_skill) = (old.filter(|_| found.is_dir()), place.join(SKILL_FILE).is_file());
        let never = |cause: &str| {
            let place = place.display();
            Err(refusal(format!(
                "{place} was not {installed_so} and {cause}, so it is never overwritten; {way_out}"
            )))
        };
        match old {
            Some(_) => {}
            None if !has_skill => return never("holds no skill"),
            None if self.overlap.is_in_source => return never("lies inside the source"),
            None => unless_forced(format!(
                "was not {installed_so} from this skill; --force moves its files aside"
            ))?,
        }
        let mut notes = Vec::new();
        if let Ok(target) = place.read_link() {
            notes
                .push(format!("it replaces your link to {}, which is untouched", target.display()));
        }
        let is_ours = |path: &str| -> io::Result<bool> {
            let Some(old) = old.filter(|old| old.files.contains_key(path)) else {
                return Ok(installed.intact(path, new)?.is_some());
            };
            Ok(installed.intact(path, old)?.is_some()
                || installed.intact(path, new)?.is_some()
                || installed.is_cut_short(path, &staged.join(path))?)
        };
        let (mut edited, mut in_the_way) = (Vec::new(), Vec::new());
        // With none of its files left, as after a `remove` that was cut short, no skill is edited.
        let is_any_left = |old: &&Record| old.files.keys().any(|it| installed.files.contains(it));
        for path in old.iter().copied().filter(is_any_left).flat_map(|old| old.files.keys()) {
            let is_there = installed.files.contains(path);
            if (is_there || new.files.contains_key(path))
                && !is_ours(path).map_err(failed(&place.join(path)))?
            {
                if !self.request.is_forced {
                    return Err(local_edit(place, path));
                }
                edited.extend(is_there.then_some(path));
            }
        }
        for path in
            installed.files.iter().filter(|it| old.is_none_or(|old| !old.files.contains_key(*it)))
        {
            if !is_ours(path).map_err(failed(place))? {
                in_the_way.push(PathBuf::from(path));
            }
        }
        installed.added.extend(in_the_way);
        for path in edited {
            notes.push(installed.back_up(path).map_err(failed(place))?);
        }
        let renamed =
            installed::carry_over(&installed.added, place, &staged).map_err(failed(place))?;
        let note = |(path, kept): (PathBuf, PathBuf)| {
            let (path, kept) = (path.display(), kept.display());
            unless_forced(format!(
                "has a `{path}` of yours where the source now has its own; move it, or --force \
                 keeps yours as `{kept}`"
            ))?;
            Ok(format!("the source now has `{path}`, so yours is kept as `{kept}`"))
        };
        notes.into_iter().map(Ok).chain(renamed.into_iter().map(note)).collect()
    }

    /// Removes the recorded files of a second copy, and leaves what the user added to it.
    fn remove_copy(&mut self, folder: &str, kept: &str) -> Result<Vec<String>, Error> {
        let (place, record) = (self.checked_path(folder)?, &self.lock.skills[folder]);
        if !self.current.contains(kept) {
            return Err(refusal(format!("this second copy stays until `{kept}` is installed")));
        }
        let mut installed = Installed::read(&place, &[record]).map_err(failed(&place))?;
        for path in installed.files.iter().filter(|_| !self.request.is_forced) {
            if installed.intact(path, record).map_err(failed(&place))?.is_none() {
                return Err(refusal(format!(
                    "{} is a second copy of `{kept}`, but has a local edit; --force moves that aside",
                    place.display()
                )));
            }
        }
        let mut notes = installed.back_up_edits(record).map_err(failed(&place))?;
        for file in installed.files.iter().map(|path| place.join(path)) {
            fs::remove_file(&file).map_err(failed(&file))?;
            disk::remove_empty_parents(&self.request.into, &file);
        }
        self.lock.skills.remove(folder);
        let note = format!("the files that you added stay in {}", place.display());
        notes.extend((!installed.added.is_empty()).then_some(note));
        Ok(notes)
    }
}
