//! One file of a skill: its digest, and the way back to its bytes.

use std::{io, path::Path, sync::Arc};

use skillwire_protocol::{Digest, SkillUri, extension};

use crate::{
    document::Document,
    format::Format,
    scan::disk::{self, FileFingerprint},
};

/// One file of a [`Skill`](crate::Skill), as it is served.
#[derive(Clone, Debug)]
pub struct File {
    pub(crate) path: Box<str>,
    pub(crate) blob: Blob,
    /// Set on the `SKILL.md` of a skill, which may be served repaired.
    pub(crate) document: Option<Arc<Document>>,
}

/// Bytes as they were when they were scanned.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Blob {
    pub(crate) source: Source,
    pub(crate) digest: Digest,
    pub(crate) size: u64,
    pub(crate) stamp: Option<FileFingerprint>,
    pub(crate) is_executable: bool,
    pub(crate) format: Format,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// A path with no link in it.
    Disk(Arc<Path>),
    /// The member of this number in the archive at such a path.
    #[cfg(feature = "archives")]
    Member(Arc<Path>, usize),
    Memory(Arc<[u8]>),
    /// At a server, under this URI.
    Remote(SkillUri),
}

/// A file no longer has the bytes that its skill's entry describes, or it is at a server.
///
/// [`Catalog::refresh`](crate::Catalog::refresh) gives the entry that describes it now.
#[derive(Debug, thiserror::Error)]
#[error("{path} {}", if *.is_remote { "is at a server; read it from there" } else { "has changed since it was scanned" })]
pub struct ReadError {
    path: Box<str>,
    #[source]
    cause: Option<io::Error>,
    is_remote: bool,
}

impl ReadError {
    pub(crate) fn remote(path: &str) -> Self {
        Self { path: path.into(), cause: None, is_remote: true }
    }
}

impl Blob {
    /// Describes the `bytes` of the file at `path` in a skill.
    pub(crate) fn new(source: Source, path: &str, bytes: &[u8]) -> Self {
        let (digest, size, format) =
            (Digest::of(bytes), bytes.len() as u64, Format::of(path, bytes));
        Self { source, digest, size, stamp: None, is_executable: false, format }
    }
}

impl File {
    pub(crate) fn new(path: impl Into<Box<str>>, blob: Blob) -> Self {
        Self { path: path.into(), blob, document: None }
    }

    /// The file at `path` in a skill, as a server's manifest lists it.
    pub(crate) fn remote(path: String, listed: &extension::File) -> Self {
        let blob = Blob {
            source: Source::Remote(listed.uri.clone()),
            digest: listed.digest,
            size: listed.size,
            stamp: None,
            is_executable: false,
            format: Format::Unknown,
        };
        Self::new(path, blob)
    }

    pub(crate) fn remote_uri(&self) -> Option<&SkillUri> {
        match &self.blob.source {
            Source::Remote(uri) => Some(uri),
            _ => None,
        }
    }

    /// Its path inside the skill, with `/` between folders.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The digest of the bytes that [`Self::read`] returns.
    pub fn digest(&self) -> Digest {
        self.rewrite().map_or(self.blob.digest, |rewrite| rewrite.digest)
    }

    /// How many bytes [`Self::read`] returns.
    pub fn size(&self) -> u64 {
        self.rewrite().map_or(self.blob.size, |rewrite| rewrite.size)
    }

    /// Its media type, if that is known.
    ///
    /// An image's comes from its bytes, since a model's API refuses a whole conversation over an
    /// image of another type than it was said to be. Any other file's comes from its name.
    pub fn media_type(&self) -> Option<&'static str> {
        if let Format::Image(media_type) = self.blob.format {
            return Some(media_type);
        }
        let by_name = match self.path.rsplit_once('.')?.1 {
            // The registered meanings of these are video formats and the like.
            "ts" | "mts" | "cts" | "tsx" => "text/typescript",
            extension => mime_guess::from_ext(extension).first_raw()?,
        };
        let is_disproved =
            matches!(by_name, "image/png" | "image/jpeg" | "image/gif" | "image/webp");
        (!is_disproved || self.blob.format == Format::Unknown).then_some(by_name)
    }

    /// Whether its author made it executable. MCP has no way to say so, but a copy on disk does.
    pub fn is_executable(&self) -> bool {
        self.blob.is_executable
    }

    /// The same file with its author's bytes, for writing to disk.
    ///
    /// Repairs are for the official clients' listings. On disk they would break signatures and
    /// nested `metadata`. The served form stands in only if [`Self::why_hosts_cannot_read`] says so.
    pub fn as_authored(&self) -> Self {
        let document = self.document.clone().filter(|_| self.why_hosts_cannot_read().is_some());
        Self { document, ..self.clone() }
    }

    /// Why a host could not read this `SKILL.md` as its author wrote it, if that is so.
    pub fn why_hosts_cannot_read(&self) -> Option<&'static str> {
        self.document.as_ref()?.unreadable_because
    }

    /// Reads the file, blocking, and checks it against its digest.
    pub fn read(&self) -> Result<Vec<u8>, ReadError> {
        let raw = self.read_raw()?;
        Ok(match &self.document {
            Some(document) => document.served(raw),
            None => raw,
        })
    }

    /// The bytes as the author wrote them.
    pub(crate) fn read_raw(&self) -> Result<Vec<u8>, ReadError> {
        let bytes = match &self.blob.source {
            Source::Memory(bytes) => return Ok(bytes.to_vec()),
            Source::Remote(_) => return Err(ReadError::remote(&self.path)),
            Source::Disk(path) => disk::open(path).and_then(|file| file.read(self.blob.size)),
            #[cfg(feature = "archives")]
            Source::Member(path, index) => crate::scan::archive::read(path, *index, self.blob.size),
        };
        match bytes {
            Ok(bytes) if Digest::of(&bytes) == self.blob.digest => Ok(bytes),
            other => {
                Err(ReadError { path: self.path.clone(), cause: other.err(), is_remote: false })
            }
        }
    }

    fn rewrite(&self) -> Option<&crate::document::Rewrite> {
        self.document.as_ref()?.rewrite.as_deref()
    }
}
