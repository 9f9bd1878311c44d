//! One sync: stores each listed skill that is new or has changed. One that cannot be read keeps its
//! last good files.

use std::{cell::Cell, io, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use skillwire_catalog::{self as catalog, Draft, Fault, Presence};
use skillwire_protocol::{SKILL_FILE, SkillUri};
use tokio::{sync::OnceCell, time::Instant};

use super::{
    listing::{Listed, Listing, Way},
    store::{Record, Skills, Store, StoredFile},
};
use crate::{
    content::{Content, mismatch, verify},
    entry::Entry,
    error::{Error, ErrorKind},
    session::Session,
};

const PARALLEL_SKILLS: usize = 4;
const PARALLEL_FILES: usize = 2;
/// What is not fetched by then waits for the next sync, which goes on where this one stopped.
const LONGEST_SYNC: Duration = Duration::from_secs(300);
/// A file takes at least a block of the disk, so that tiny ones cannot use up its inodes.
const BLOCK: u64 = 4096;
/// Room for the ids of 32 gateways. Each is sent on in every listing.
const MAX_PROVENANCE_BYTES: usize = 32 * 17;

pub(super) struct Sync<'a> {
    pub(super) store: &'a Store,
    pub(super) limits: &'a catalog::Limits,
    /// Bytes of the disk that the upstream's skills may still take.
    pub(super) room: Cell<u64>,
    /// The server's resources, which are listed only for a skill that has no manifest.
    pub(super) resources: OnceCell<Vec<SkillUri>>,
}

pub(super) struct Synced {
    pub(super) skills: Skills,
    /// Why a skill is out of date or is missing, if another try may mend that.
    pub(super) failure: Option<Error>,
}

impl Sync<'_> {
    pub(super) async fn run(&self, listing: Listing, before: &Skills) -> Result<Synced, Error> {
        let mut synced = Synced { skills: Skills::new(), failure: None };
        let deadline = Instant::now() + LONGEST_SYNC;
        let fetch = |skill: Listed| async move {
            let late = |_| Err(ErrorKind::Unavailable.because("the sync ran out of time"));
            let record =
                tokio::time::timeout_at(deadline, self.skill(&skill, before.get(&skill.folder)));
            let record = record.await.unwrap_or_else(late);
            (skill.folder, record)
        };
        let mut fetched = stream::iter(listing.skills).map(fetch).buffered(PARALLEL_SKILLS);
        while let Some((folder, record)) = fetched.next().await {
            match record {
                Ok(record) => _ = synced.skills.entry(folder).or_insert(record),
                Err(error)
                    if error.kind() == ErrorKind::Setup || error.http_status() == Some(401) =>
                {
                    return Err(error);
                }
                Err(error) => self.keep_last_good(&mut synced, before, &folder, error),
            }
        }
        let gaps = [&listing.gaps[..], &listing.unreadable].concat();
        for (folder, _) in before.iter().filter(|(_, old)| !old.files.is_empty()) {
            let presence = Presence::of(synced.skills.get(folder), Some(folder), &gaps);
            if let Presence::Unreadable(gap) = presence {
                self.keep_last_good(
                    &mut synced,
                    before,
                    folder,
                    ErrorKind::Unreadable.because(gap),
                );
            }
        }
        for gap in listing.gaps {
            let record = Record { failure: Some(gap.to_string()), ..Record::default() };
            synced.skills.entry(gap.place().into()).or_insert(record);
        }
        Ok(synced)
    }

    /// Records a skill that could not be read.
    fn keep_last_good(&self, synced: &mut Synced, before: &Skills, folder: &str, error: Error) {
        // A 403 may be about this skill alone, which is then no longer ours to serve.
        let last_good = before.get(folder).filter(|_| error.fault() != Fault::Refused);
        let last_good = last_good.filter(|old| self.take_room_for(&old.files).is_ok());
        let record =
            Record { failure: Some(error.to_string()), ..last_good.cloned().unwrap_or_default() };
        if error.kind() != ErrorKind::Declined || !record.files.is_empty() {
            synced.failure.get_or_insert_with(|| ErrorKind::Unreadable.because(error.of(folder)));
        }
        synced.skills.entry(folder.into()).or_insert(record);
    }

    async fn skill(&self, skill: &Listed, before: Option<&Record>) -> Result<Record, Error> {
        // These end a circle through a gateway that passes no provenance on.
        let ids = skill.provenance.iter().flat_map(|it| &it.via);
        if skill.folder.split('/').count() > self.limits.folder_depth
            || ids.map(|id| id.len() + 1).sum::<usize>() > MAX_PROVENANCE_BYTES
        {
            return Err(over_limit("it lies too deep, or has come through too many gateways"));
        }
        let is_stored = |file: &StoredFile| {
            file.size > self.limits.file_bytes || self.store.has(file.digest, file.size)
        };
        let is_current = |old: &&Record| {
            old.revision.is_some()
                && old.revision == skill.revision
                && old.files.iter().all(is_stored)
        };
        let files = match before.filter(is_current) {
            Some(old) => self.take_room_for(&old.files).map(|()| old.files.clone())?,
            None => self.fetch(skill).await?,
        };
        let provenance = skill.provenance.clone();
        Ok(Record { revision: skill.revision, provenance, files, failure: None })
    }

    async fn fetch(&self, skill: &Listed) -> Result<Vec<StoredFile>, Error> {
        let files = match &skill.way {
            Way::Server(session, entry) if entry.manifest().is_some() => {
                self.by_manifest(session, entry).await?
            }
            Way::Server(session, entry) => self.without_manifest(session, entry).await?,
            #[cfg(feature = "http")]
            Way::Site(site, item) => self.store_draft(&site.download(item, self.limits).await?)?,
        };
        // A `SKILL.md` that the catalog would skip must not replace one that it serves.
        let main = files.iter().find(|file| file.path == SKILL_FILE);
        let main = main.and_then(|main| self.store.read(main.digest).ok());
        let main = main.ok_or_else(|| over_limit("its SKILL.md is over the limit on a file"))?;
        let draft = Draft::from_markdown(&skill.folder, "").file(SKILL_FILE, main);
        draft.check_document(self.limits).map_err(|found| mismatch(found.message()))?;
        Ok(files)
    }

    /// Fetches only the files that the store lacks.
    async fn by_manifest(
        &self,
        session: &Session,
        entry: &Entry,
    ) -> Result<Vec<StoredFile>, Error> {
        let (manifest, folder) = (entry.manifest().unwrap_or_default(), entry.folder());
        let sizes = manifest.iter().map(|file| file.size);
        self.check_size(
            manifest.len(),
            sizes.filter(|size| *size <= self.limits.file_bytes).sum(),
        )?;
        let fetch = async |file: &skillwire_protocol::extension::File| {
            let path = folder.as_ref().and_then(|folder| file.uri.relative_to(folder));
            let path =
                path.ok_or_else(|| mismatch(format!("{} is outside the skill", file.uri)))?;
            if file.size > self.limits.file_bytes {
                // The catalog leaves it out, and says so.
                return Ok(StoredFile {
                    path,
                    digest: file.digest,
                    size: file.size,
                    is_executable: false,
                });
            }
            let bytes = match self.store.read(file.digest) {
                Ok(bytes) => bytes,
                Err(_) => session.read_unverified(&file.uri).await?,
            };
            let bytes = verify(file, bytes)?;
            if path == SKILL_FILE {
                Content::from_skill_file(entry, bytes.clone())?;
            }
            self.store_file(path, &bytes, bytes.starts_with(b"#!"))
        };
        stream::iter(manifest).map(fetch).buffered(PARALLEL_FILES).try_collect().await
    }

    /// For the proposal dialect, and for a dynamic skill, which is then served as it was fetched.
    async fn without_manifest(
        &self,
        session: &Session,
        entry: &Entry,
    ) -> Result<Vec<StoredFile>, Error> {
        let (main, others) = match (entry.uri(), entry.folder()) {
            (Some(uri), Some(folder)) => {
                let all = self.resources.get_or_try_init(|| session.resource_uris()).await?;
                let inside =
                    all.iter().filter_map(|uri| Some((uri.relative_to(&folder)?, uri.clone())));
                (session.read_unverified(uri).await?, inside.collect::<Vec<_>>())
            }
            _ => {
                let content = session.get(entry).await?;
                let files = content.files.iter().flatten();
                (
                    content.to_skill_file(entry)?,
                    files.map(|it| (it.path.clone(), it.uri.clone())).collect(),
                )
            }
        };
        let mut files = vec![self.store_file(SKILL_FILE.into(), &main, false)?];
        let mut bytes_so_far = main.len() as u64;
        self.check_size(others.len(), bytes_so_far)?;
        for (path, uri) in others.into_iter().filter(|(path, _)| path != SKILL_FILE) {
            let bytes = session.read_unverified(&uri).await?;
            bytes_so_far += bytes.len() as u64;
            self.check_size(files.len(), bytes_so_far)?;
            files.push(self.store_file(path, &bytes, bytes.starts_with(b"#!"))?);
        }
        Ok(files)
    }

    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    fn store_draft(&self, draft: &Draft) -> Result<Vec<StoredFile>, Error> {
        let store = |file: catalog::File| match file.read() {
            Ok(bytes) => self.store_file(file.path().into(), &bytes, file.is_executable()),
            // It is over the limit on a file, and was not unpacked.
            Err(_) => {
                let (path, digest, size) = (file.path().into(), file.digest(), file.size());
                Ok(StoredFile { path, digest, size, is_executable: false })
            }
        };
        draft.files().map(store).collect()
    }

    fn store_file(
        &self,
        path: String,
        bytes: &[u8],
        is_executable: bool,
    ) -> Result<StoredFile, Error> {
        let size = bytes.len() as u64;
        self.take_room(size.max(BLOCK))?;
        let digest = self.store.put(bytes).map_err(|error| unwritable(self.store, error))?;
        Ok(StoredFile { path, digest, size, is_executable })
    }

    fn check_size(&self, files: usize, bytes: u64) -> Result<(), Error> {
        if files > self.limits.files || bytes > self.limits.skill_bytes {
            let (files, mib) = (self.limits.files, self.limits.skill_bytes >> 20);
            return Err(over_limit(format!("it is over the limit of {files} files or {mib} MiB")));
        }
        Ok(())
    }

    fn take_room_for(&self, files: &[StoredFile]) -> Result<(), Error> {
        let sizes = files.iter().map(|file| file.size).filter(|it| *it <= self.limits.file_bytes);
        self.take_room(sizes.map(|size| size.max(BLOCK)).sum())
    }

    fn take_room(&self, bytes: u64) -> Result<(), Error> {
        let left = self.room.get().checked_sub(bytes);
        self.room.set(
            left.ok_or_else(|| {
                over_limit("the upstream's skills are over the limit on its cache")
            })?,
        );
        Ok(())
    }
}

pub(super) fn unwritable(store: &Store, error: io::Error) -> Error {
    let folder = store.folder().display();
    ErrorKind::Setup.because(format!(
        "cannot write {folder}: {error}; set SKILLWIRE_CACHE_DIR to a writable folder"
    ))
}

/// The error for a skill that no other try would bring within our limits.
fn over_limit(message: impl ToString) -> Error {
    ErrorKind::Declined.because(message)
}
