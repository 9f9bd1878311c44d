//! Writes archives that depend on nothing but the files' paths, bytes and executable bits.

use std::io::{self, Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use zip::{DateTime, System, ZipWriter, write::SimpleFileOptions};

use skillwire_skill::File;

use super::package::Package;

/// The form of an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArchiveFormat {
    /// A `.tar.gz` with `SKILL.md` at its top.
    TarGz,
    /// A `.zip` with `SKILL.md` at its top.
    Zip,
    /// A `.skill`, which is a zip with the skill's folder at its top.
    Skill,
}

impl ArchiveFormat {
    /// The ending of a file's name, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::TarGz => "tar.gz",
            Self::Zip => "zip",
            Self::Skill => "skill",
        }
    }

    /// Its media type.
    pub fn media_type(self) -> &'static str {
        if self == Self::TarGz { "application/gzip" } else { "application/zip" }
    }
}

impl Package {
    /// Makes the archive, blocking. The same files always give the same bytes.
    ///
    /// # Errors
    ///
    /// If a file has changed since the scan, or a path is too long for a plain tar header.
    pub fn archive(&self, format: ArchiveFormat) -> io::Result<Vec<u8>> {
        match format {
            ArchiveFormat::TarGz => self.tar_gz(),
            ArchiveFormat::Zip => self.zip(""),
            ArchiveFormat::Skill => self.zip(&format!("{}/", self.name())),
        }
    }

    /// A tar, which more tools unpack with its modes, unless a path is too long for its header.
    /// Installers ignore tar's extensions for long paths, and would write a file under a cut name.
    pub(super) fn best_format(&self) -> ArchiveFormat {
        let fits = |file: &File| tar::Header::new_ustar().set_path(file.path()).is_ok();
        if self.skill().files().iter().all(fits) {
            ArchiveFormat::TarGz
        } else {
            ArchiveFormat::Zip
        }
    }

    fn tar_gz(&self) -> io::Result<Vec<u8>> {
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for file in self.skill().files() {
            let (bytes, mut header) = (self.read(file)?, tar::Header::new_ustar());
            header.set_path(file.path())?;
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(bytes.len() as u64);
            header.set_mode(mode(file));
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(TIME);
            header.set_cksum();
            tar.append(&header, bytes.as_slice())?;
        }
        tar.into_inner()?.finish()
    }

    fn zip(&self, folder: &str) -> io::Result<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let options =
            SimpleFileOptions::default().last_modified_time(DateTime::DEFAULT).system(System::Unix);
        for file in self.skill().files() {
            zip.start_file([folder, file.path()].concat(), options.unix_permissions(mode(file)))?;
            zip.write_all(&self.read(file)?)?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

/// 1980, the earliest time that a zip can hold. Some tars warn of a time of zero.
const TIME: u64 = 315_532_800;

fn mode(file: &File) -> u32 {
    if file.is_executable() { 0o755 } else { 0o644 }
}
