//! The files of one skill, as they are to be on disk.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use skillwire_catalog::File;
use skillwire_protocol::{Digest, SKILL_FILE, extension};
use skillwire_skill::{document::rename_skill, files::format::is_lfs_pointer};

use super::{
    disk::failed, line_ends, lock::Record, paths::Paths, request::refusal, staging::Staging,
};
use crate::{
    error::{Error, ErrorKind},
    load::Loaded,
};

pub(crate) struct Package<'a> {
    pub(crate) skill: &'a Loaded,
    pub(crate) files: BTreeMap<String, PackageFile<'a>>,
    /// How the files differ from the author's.
    pub(crate) notes: Vec<String>,
}

pub(crate) struct PackageFile<'a> {
    pub(crate) digest: Digest,
    /// `None` from a server, since MCP has no modes.
    pub(crate) executable_bit: Option<bool>,
    content: Content<'a>,
}

enum Content<'a> {
    Bytes(Vec<u8>),
    Local(File),
    Served(&'a extension::File),
}

impl PackageFile<'_> {
    fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { digest: Digest::of(&bytes), executable_bit: None, content: Content::Bytes(bytes) }
    }

    pub(crate) fn replace(&mut self, bytes: Vec<u8>) {
        *self = Self { executable_bit: self.executable_bit, ..Self::from_bytes(bytes) };
    }

    pub(crate) fn is_executable(&self, bytes: &[u8]) -> bool {
        self.executable_bit.unwrap_or_else(|| bytes.starts_with(b"#!"))
    }

    /// Whether the source gives it another mode than it had. Not every system can tell.
    pub(crate) fn has_other_mode(&self, was_executable: bool) -> bool {
        cfg!(unix) && self.executable_bit.is_some_and(|now| now != was_executable)
    }

    pub(crate) async fn read(&self, skill: &Loaded) -> Result<Vec<u8>, Error> {
        match &self.content {
            Content::Bytes(bytes) => Ok(bytes.clone()),
            Content::Local(file) => {
                file.read().map_err(|error| ErrorKind::Unreadable.caused_by(error))
            }
            Content::Served(file) => skill.read_listed(file).await.map_err(Error::into_unreadable),
        }
    }
}

impl<'a> Package<'a> {
    /// The author's files, as far as the source gives them. Only those with no digest are fetched.
    pub(crate) async fn new(skill: &'a Loaded) -> Result<Self, Error> {
        if skill.content.files.is_none() {
            return Err(ErrorKind::Verification
                .because("it is dynamic or has no manifest, so it cannot be verified"));
        }
        let entry = skill.entry();
        Paths::of(skill.files().chain([SKILL_FILE]))?;
        Paths::of([entry.name()])?;
        let mut package = Self { skill, files: BTreeMap::new(), notes: Vec::new() };
        match (entry.local_skill(), entry.manifest().zip(entry.folder())) {
            (Some(local), _) => local.files().iter().for_each(|it| package.add_local(it)),
            (_, Some((manifest, folder))) => {
                package.files.extend(manifest.iter().filter_map(|it| {
                    let content = Content::Served(it);
                    let file = PackageFile { digest: it.digest, executable_bit: None, content };
                    Some((it.uri.relative_to(&folder)?, file))
                }))
            }
            (_, None) => package.fetch_unlisted().await?,
        }
        Ok(package)
    }

    fn add_local(&mut self, file: &File) {
        if let Some(cause) = file.why_hosts_cannot_read() {
            self.notes.push(format!("{} is installed repaired, since {cause}", file.path()));
        }
        let (path, file) = (file.path().to_owned(), file.as_authored());
        let (digest, executable_bit) = (file.digest(), Some(file.is_executable()));
        self.files
            .insert(path, PackageFile { digest, executable_bit, content: Content::Local(file) });
    }

    /// The proposal dialect has no manifest, so digests are known only once the files are here.
    async fn fetch_unlisted(&mut self) -> Result<(), Error> {
        let (skill, mut bytes_left) =
            (self.skill, skillwire_catalog::Limits::default().skill_bytes);
        let main = skill.content.to_skill_file(skill.entry())?;
        self.files.insert(SKILL_FILE.into(), PackageFile::from_bytes(main));
        let reads: Vec<_> = skill
            .files()
            .map(|path| async move {
                Ok::<_, Error>((path, skill.read(path).await.map_err(Error::into_unreadable)?))
            })
            .collect();
        let mut files = stream::iter(reads).buffer_unordered(4);
        while let Some((path, bytes)) = files.try_next().await? {
            bytes_left = (bytes_left.checked_sub(bytes.len() as u64))
                .ok_or_else(|| refusal("its files are over the limit on the size of a skill"))?;
            self.files.insert(path.into(), PackageFile::from_bytes(bytes));
        }
        Ok(())
    }

    /// Sets the `name` in `SKILL.md`, since Agent Skills demands that it is the folder's.
    pub(crate) async fn rename(&mut self, name: &str) -> Result<(), Error> {
        let main = self.files.get_mut(SKILL_FILE).ok_or_else(|| refusal("it has no SKILL.md"))?;
        let text = String::from_utf8(main.read(self.skill).await?).map_err(refusal)?;
        main.replace(rename_skill(&text, name).map_err(refusal)?.into_bytes());
        self.notes.push(format!(
            "its name is shared with another skill, so it is installed as `{name}`, \
             and the `name` in its SKILL.md is changed to match"
        ));
        Ok(())
    }

    /// Whether the source still has the files of `record`. The package is then those very bytes.
    pub(crate) async fn hold_to(&mut self, record: &Record) -> Result<bool, Error> {
        if !self.files.keys().eq(record.files.keys()) {
            return Ok(false);
        }
        for ((path, file), digest) in self.files.iter_mut().zip(record.files.values()) {
            // A folder may be a checkout in which git has converted the line ends.
            if file.digest != *digest
                && self.skill.entry().is_local()
                && let Some(bytes) = line_ends::convert_to(*digest, &file.read(self.skill).await?)
            {
                file.replace(bytes);
            }
            let has_other_mode = file.has_other_mode(record.executable.contains(path));
            if file.digest != *digest || (has_other_mode && !record.is_version_1) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Its record, less what only the bytes of its files tell, which [`Self::describe`] adds.
    pub(crate) fn record(&self) -> Record {
        let entry = self.skill.entry();
        Record {
            origin: entry.origin().into(),
            skill: entry.name().into(),
            uri: entry.uri().cloned(),
            version: self.skill.version().map(Into::into),
            path: entry.is_local().then(|| entry.skill().folder().into()),
            files: self.files.iter().map(|(path, file)| (path.clone(), file.digest)).collect(),
            ..Record::default()
        }
    }

    pub(crate) fn describe(&self, path: &str, bytes: &[u8], record: &mut Record) {
        if self.files[path].is_executable(bytes) {
            record.executable.insert(path.into());
        }
        record.normalized.extend(line_ends::lf_digest_if_mixed(bytes).map(|it| (path.into(), it)));
    }

    /// Writes all the files. Gives their record, and what the user should know of them.
    pub(crate) async fn stage(&self, staging: &Staging) -> Result<(Record, Vec<String>), Error> {
        let mut notes = self.notes.clone();
        let mut files: Vec<_> = self.files.iter().collect();
        // Last, so that no host takes a folder that is half written for a skill.
        files.sort_by_key(|(path, _)| *path == SKILL_FILE);
        let reads: Vec<_> = files
            .into_iter()
            .map(|(path, file)| async move { Ok::<_, Error>((path, file.read(self.skill).await?)) })
            .collect();
        let (mut files, mut record) = (stream::iter(reads).buffered(4), self.record());
        while let Some((path, bytes)) = files.try_next().await? {
            self.describe(path, &bytes, &mut record);
            if is_lfs_pointer(&bytes) {
                notes.push(format!(
                    "{path} is a Git LFS pointer, and not the file that it stands for; install from a clone after `git lfs pull`"
                ));
            }
            let written = staging.write(path, &bytes, record.executable.contains(path));
            written.map_err(failed(path.as_ref()))?;
        }
        Ok((record, notes))
    }
}
