//! The copy on disk of the skills that one upstream gives one caller. Several processes may share it.
//!
//! ```text
//! CACHE/remote-1/UPSTREAM-CALLER/lock          held for a whole sync; its time is that of the last
//!                                skills.json   the skills of the last sync
//!                                files/DIGEST  their files, and those of the sync before
//! ```

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};
use skillwire_catalog::Draft;
use skillwire_protocol::{Digest, Provenance};
use skillwire_store::create_private_folder;

/// The copy of an upstream that has not been asked for in this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// A host may start each relay with another environment, so only this many copies of one upstream
/// are kept, and any others that were used within `IN_USE_FOR`.
const MOST_CALLERS: usize = 8;
const IN_USE_FOR: Duration = Duration::from_secs(60 * 60);

/// By folder.
pub(super) type Skills = BTreeMap<String, Record>;

/// What a sync leaves behind.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Saved {
    /// The dialect or the index in which the skills were listed. Their folders depend on it.
    pub(super) form: String,
    pub(super) skills: Skills,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    /// What the upstream said of the skill, if that changes whenever the skill does.
    pub(super) revision: Option<Digest>,
    pub(super) provenance: Option<Provenance>,
    /// Its last good files. There are none if it has never been read.
    pub(super) files: Vec<StoredFile>,
    /// Why it could not be read in the last sync.
    pub(super) failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredFile {
    pub(super) path: String,
    pub(super) digest: Digest,
    pub(super) size: u64,
    pub(super) is_executable: bool,
}

impl Saved {
    pub(super) fn has_skills(&self) -> bool {
        self.skills.values().any(|record| !record.files.is_empty())
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Store(PathBuf);

impl Store {
    pub(super) fn new(cache: &Path, upstream: Digest, caller: Digest) -> Self {
        Self(cache.join("remote-1").join(format!("{:.24}-{:.24}", upstream.hex(), caller.hex())))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.0
    }

    /// Opens the file whose lock a sync holds.
    pub(super) fn lock_file(&self) -> io::Result<fs::File> {
        let all = self.0.parent().unwrap_or(&self.0);
        create_private_folder(all)?;
        fs::write(all.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
        create_private_folder(&self.0.join("files"))?;
        let lock = fs::File::create(self.0.join("lock"))?;
        lock.set_modified(SystemTime::now())?;
        Ok(lock)
    }

    /// Empty if there has been no sync, or its record is damaged.
    pub(super) fn load(&self) -> Saved {
        let bytes = fs::read(self.0.join("skills.json")).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Forgets the skills and their files.
    pub(super) fn clear(&self) {
        // Files that stay are in no listing, and the next sync removes them.
        let _ = fs::remove_file(self.0.join("skills.json"));
        let _ = self.sweep([].into_iter());
    }

    pub(super) fn save(&self, saved: &Saved) -> io::Result<()> {
        self.replace(&self.0.join("skills.json"), &serde_json::to_vec(saved)?)
    }

    fn place(&self, digest: Digest) -> PathBuf {
        self.0.join("files").join(digest.hex())
    }

    pub(super) fn has(&self, digest: Digest, size: u64) -> bool {
        fs::metadata(self.place(digest)).is_ok_and(|file| file.len() == size)
    }

    /// A file that is found damaged is removed, so that the next sync fetches it again.
    pub(super) fn read(&self, digest: Digest) -> io::Result<Vec<u8>> {
        let bytes = fs::read(self.place(digest))?;
        if Digest::of(&bytes) != digest {
            fs::remove_file(self.place(digest))?;
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(bytes)
    }

    pub(super) fn put(&self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = Digest::of(bytes);
        if !self.has(digest, bytes.len() as u64) {
            self.replace(&self.place(digest), bytes)?;
        }
        Ok(digest)
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.0.join("files"))?;
        draft.write_all(bytes)?;
        draft.persist(path)?;
        Ok(())
    }

    /// A skill whose files are read from here.
    pub(super) fn draft(&self, record: &Record) -> Draft {
        let draft = Draft::from_markdown("skill", "");
        let draft = record.provenance.iter().cloned().fold(draft, Draft::provenance);
        record.files.iter().fold(draft, |draft, file| {
            let (store, digest) = (self.clone(), file.digest);
            let draft =
                draft.file_with_reader(&file.path, digest, file.size, move || store.read(digest));
            if file.is_executable { draft.executable(&file.path) } else { draft }
        })
    }

    /// Removes the files that are none of these skills', and the copies that are long unused.
    pub(super) fn sweep<'a>(&self, kept: impl Iterator<Item = &'a Record>) -> io::Result<()> {
        let kept: HashSet<_> =
            kept.flat_map(|record| &record.files).map(|it| self.place(it.digest)).collect();
        for entry in fs::read_dir(self.0.join("files"))? {
            let path = entry?.path();
            if !kept.contains(&path) {
                fs::remove_file(path)?;
            }
        }
        let age = |folder: PathBuf| {
            Some((folder.join("lock").metadata().ok()?.modified().ok()?.elapsed().ok()?, folder))
        };
        let all = fs::read_dir(self.0.parent().unwrap_or(&self.0))?.flatten();
        let mut all: Vec<_> = all.filter_map(|entry| age(entry.path())).collect();
        all.sort();
        let upstream =
            |folder: &Path| Some(folder.file_name()?.to_str()?.split_once('-')?.0.to_owned());
        let mut callers = 0;
        for (age, folder) in all {
            let is_sibling = upstream(&folder) == upstream(&self.0);
            callers += usize::from(is_sibling);
            if age > if is_sibling && callers > MOST_CALLERS { IN_USE_FOR } else { KEPT_FOR } {
                fs::remove_dir_all(folder)?;
            }
        }
        Ok(())
    }
}
