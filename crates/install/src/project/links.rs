//! Makes skills appear in the folder of a host that does not read `.agents/skills`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use skillwire_protocol::Digest;
use skillwire_remote::{Error, ErrorKind};
use skillwire_sources::scan::Tracked;

use super::layout::Layout;
use crate::disk::{
    self, failed,
    installed::{self, Installed},
    paths::Paths,
    record::Record,
    refusal,
    staging::{self, Staging},
    uninstall::{check_unedited, uninstall},
};

/// Marks a folder as our copy of a skill, and holds the record of its files.
const COPY_MARK: &str = ".skillwire-copy";

pub(super) struct Links {
    /// Both have no link in them.
    skills: PathBuf,
    host: PathBuf,
    is_forced: bool,
    tracked: Tracked,
}

impl Links {
    /// `None` if the host's folder is the folder of skills itself, by a link.
    pub(super) fn new(layout: &Layout, is_forced: bool) -> Result<Option<Self>, Error> {
        let (skills, host) =
            (layout.confine(&layout.skills)?, layout.confine(&layout.claude_skills)?);
        Ok((skills != host).then_some(Self {
            skills,
            host,
            is_forced,
            tracked: Tracked::default(),
        }))
    }

    /// Whether the host's folder has our link or our copy under this name.
    pub(super) fn has(&self, name: &str) -> bool {
        self.is_linked(name) || self.is_broken_link(name) || self.copied(name).is_some()
    }

    /// Whether our link is there in a form that leads nowhere: as the text file that git makes of a
    /// link where it cannot make links, or as a junction in a project that has been moved.
    fn is_broken_link(&self, name: &str) -> bool {
        let place = self.host.join(name);
        let tail = Path::new(".agents").join("skills").join(name);
        match place.read_link() {
            Ok(target) => {
                cfg!(windows) && target.ends_with(tail) && !place.exists() && !self.is_linked(name)
            }
            Err(_) => is_link_as_text(&place, &self.skills.join(name)),
        }
    }

    fn is_linked(&self, name: &str) -> bool {
        // The last name is not followed, since the skill's folder may be a link of the user's.
        self.host.join(name).read_link().is_ok_and(|target| {
            let target = self.host.join(target);
            let folder = target.parent().and_then(|folder| skillwire_store::real_path(folder).ok());
            target.ends_with(name) && folder.as_ref() == Some(&self.skills)
        })
    }

    /// The record of our copy under this name, with the mark among its files.
    fn copied(&self, name: &str) -> Option<Record> {
        let (place, mark) = (self.host.join(name), self.host.join(name).join(COPY_MARK));
        let is_plain = !place.is_symlink() && mark.symlink_metadata().ok()?.is_file();
        let bytes = fs::read(is_plain.then_some(mark)?).ok()?;
        let mut record: Record = serde_json::from_slice(&bytes).ok()?;
        record.files.insert(COPY_MARK.into(), Digest::of(bytes));
        Paths::of(record.files.keys().map(String::as_str)).ok().map(|_| record)
    }

    /// Refuses a name under which the host's folder has something that is not ours.
    pub(super) fn check_may_add(&self, name: &str) -> Result<(), Error> {
        let place = self.host.join(name);
        if disk::metadata(&place).map_err(failed(&place))?.is_none() || self.has(name) {
            return Ok(());
        }
        Err(refusal(format!(
            "{} is not Skillwire's and is never replaced; move it elsewhere, and run the command again",
            place.display()
        )))
    }

    /// Makes the installed skill `name` appear. Gives a note for each edit that is moved aside.
    pub(super) fn add(&self, name: &str, record: &Record) -> Result<Vec<String>, Error> {
        let place = self.host.join(name);
        if self.is_linked(name) {
            return Ok(Vec::new());
        }
        if let Some(old) = self.copied(name) {
            return self.copy(name, record, Some(&old));
        }
        self.check_may_add(name)?;
        if self.is_broken_link(name) {
            remove_link(&place)?;
        } else if is_link_as_text(&self.host, &self.skills) {
            remove_link(&self.host)?;
        }
        fs::create_dir_all(&self.host).map_err(failed(&self.host))?;
        match link_folder(&self.skills.join(name), &place) {
            Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(failed(&place)(error)),
            Err(_) => self.copy(name, record, None),
            Ok(()) => Ok(Vec::new()),
        }
    }

    /// Stands in for a link, where the system or the disk has none.
    fn copy(
        &self,
        name: &str,
        record: &Record,
        old: Option<&Record>,
    ) -> Result<Vec<String>, Error> {
        let (from, place) = (self.skills.join(name), self.host.join(name));
        let (files, executable) = (record.files.clone(), record.executable.clone());
        let normalized = record.normalized.clone();
        let mark =
            serde_json::to_vec(&Record { files, executable, normalized, ..Record::default() });
        let mark = mark.map_err(|error| ErrorKind::Setup.caused_by(error))?;
        let is_current = old.is_some_and(|old| old.files[COPY_MARK] == Digest::of(&mark));
        if (is_current && !self.is_forced) || !installed::is_intact(&from, record) {
            return Ok(Vec::new());
        }
        if let Some(old) = old.filter(|_| !self.is_forced) {
            check_unedited(&place, old)?;
        }
        let _guard = staging::lock_folder(&self.host)?;
        let staging = Staging::new(&self.host)?;
        let write = || {
            for path in record.files.keys() {
                staging
                    .write(path, &fs::read(from.join(path))?, record.executable.contains(path))?
                    .sync_all()?;
            }
            staging.write(COPY_MARK, &mark, false)?.sync_all()?;
            let mut installed = Installed::read(&place, old.as_slice())?;
            let notes = old.map_or(Ok(Vec::new()), |old| installed.back_up_edits(old))?;
            installed::carry_over(&installed.added, &place, &staging.folder())?;
            staging.swap(name).map(|_| notes)
        };
        write().map_err(failed(&place))
    }

    /// Refuses if removing `name` would lose an edit to our copy of it.
    pub(super) fn check_may_remove(&self, name: &str) -> Result<(), Error> {
        let copy = self.copied(name).filter(|_| !self.is_forced);
        copy.map_or(Ok(()), |record| check_unedited(&self.host.join(name), &record))
    }

    /// Removes our link or our copy, and leaves anything else. Gives a note on what of the user's stays.
    pub(super) fn remove(&self, name: &str) -> Result<Vec<String>, Error> {
        let place = self.host.join(name);
        if self.is_linked(name) || self.is_broken_link(name) {
            remove_link(&place)?;
        } else if let Some(record) = self.copied(name) {
            return uninstall(&self.host, name, &record, self.is_forced);
        }
        Ok(Vec::new())
    }

    /// Whether git tracks our link or our copy under this name.
    pub(super) fn is_tracked(&self, name: &str) -> Result<bool, Error> {
        let place = self.host.join(name);
        Ok(self.has(name) && self.tracked.contains(&place).map_err(failed(&place))?)
    }

    /// The names of our links that lead nowhere, as after a switch of branches.
    pub(super) fn dangling(&self) -> Vec<String> {
        let entries = self.host.read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| !self.skills.join(name).exists() && self.is_linked(name)).collect()
    }
}

/// Makes a relative link, which can be committed. Windows lets few users do that, and anyone make a junction.
fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    let relative = disk::relative(target, link.parent().unwrap_or(link));
    #[cfg(unix)]
    return std::os::unix::fs::symlink(relative, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(relative, link).or_else(|_| {
        // A junction starts as an empty folder.
        junction::create(target, link).inspect_err(|_| drop(fs::remove_dir(link)))
    });
}

/// On Windows a link to a folder is removed as a folder.
fn remove_link(link: &Path) -> Result<(), Error> {
    fs::remove_file(link).or_else(|_| fs::remove_dir(link)).map_err(failed(link))
}

/// Whether `file` is a link to `target` that git has checked out as text.
fn is_link_as_text(file: &Path, target: &Path) -> bool {
    let is_small = file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() < 4096);
    let relative = disk::relative(target, file.parent().unwrap_or(file));
    is_small && fs::read_to_string(file).is_ok_and(|text| Path::new(&text) == relative)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_follows_its_skill_and_keeps_what_is_the_users() {
        let folder = tempfile::tempdir().unwrap();
        let (skills, host) = (folder.path().join("skills"), folder.path().join("host"));
        let links = Links {
            skills: skills.clone(),
            host: host.clone(),
            is_forced: false,
            tracked: Tracked::default(),
        };
        let install = |text: &str| {
            fs::create_dir_all(skills.join("tea")).unwrap();
            fs::write(skills.join("tea/SKILL.md"), text).unwrap();
            Record { files: [("SKILL.md".into(), Digest::of(text))].into(), ..Record::default() }
        };
        links.copy("tea", &install("Old."), None).unwrap();
        fs::write(host.join("tea/.env"), "mine").unwrap();
        links.add("tea", &install("New.")).unwrap();
        assert_eq!(fs::read_to_string(host.join("tea/SKILL.md")).unwrap(), "New.");

        fs::write(host.join("tea/SKILL.md"), "Edited.").unwrap();
        assert!(links.add("tea", &install("Newer.")).is_err() && links.remove("tea").is_err());
        Links { is_forced: true, ..links }.remove("tea").unwrap();
        let left = host.join("tea").read_dir().unwrap().map(|it| it.unwrap().file_name());
        assert_eq!(
            left.collect::<std::collections::BTreeSet<_>>(),
            [".env".into(), "SKILL.md.orig".into()].into()
        );
    }
}
