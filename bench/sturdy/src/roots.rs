//! Folders to serve.

use std::{
    fs,
    io::{Cursor, Write},
    path::Path,
};

use anyhow::Result;
use tempfile::TempDir;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

/// The default limit on a file.
const FILE: usize = 16 << 20;

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(path, bytes)?)
}

pub(crate) fn skill(name: &str, yaml: &str) -> String {
    format!("---\nname: {name}\ndescription: Use it.\n{yaml}---\nSteep.\n")
}

/// The skill `tea`, with files of the largest size that is served: binary, text, and text of which
/// JSON must escape each character.
pub(crate) fn sound() -> Result<TempDir> {
    let root = tempfile::tempdir()?;
    write(&root.path().join("tea/SKILL.md"), skill("tea", ""))?;
    for (name, byte) in
        [("large.bin", 0xff), ("large.txt", b'a'), ("quotes.txt", b'"'), ("controls.txt", 1)]
    {
        write(&root.path().join("tea").join(name), vec![byte; FILE])?;
    }
    Ok(root)
}

/// Nine to the power of 30 values, once expanded.
pub(crate) fn aliases() -> Result<Vec<u8>> {
    let level = |n| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
    let levels: String = (1..=30).map(level).collect();
    Ok(skill("bad", &format!("a0: &a0 tea\n{levels}")).into())
}

pub(crate) fn deep_yaml() -> Result<Vec<u8>> {
    Ok(skill("bad", &format!("a: {}{}\n", "[".repeat(30_000), "]".repeat(30_000))).into())
}

/// 256 members of zeros, each within the limit on a file: 4 GiB.
pub(crate) fn archive() -> Result<Vec<u8>> {
    let (mut one, options) =
        (ZipWriter::new(Cursor::new(Vec::new())), SimpleFileOptions::default());
    one.start_file("zeros", options)?;
    one.write_all(&vec![0; FILE])?;
    let (mut one, mut all) =
        (ZipArchive::new(one.finish()?)?, ZipWriter::new(Cursor::new(Vec::new())));
    all.start_file("SKILL.md", options)?;
    all.write_all(skill("bad", "").as_bytes())?;
    for number in 0..256 {
        all.raw_copy_file_rename(one.by_index(0)?, format!("zeros-{number}"))?;
    }
    Ok(all.finish()?.into_inner())
}

/// The same, but each member declares 10 bytes.
pub(crate) fn lying_archive() -> Result<Vec<u8>> {
    let mut bytes = archive()?;
    let mut archive = ZipArchive::new(Cursor::new(bytes.clone()))?;
    for index in 1..archive.len() {
        let member = archive.by_index_raw(index)?;
        for size in [member.header_start() + 22, member.central_header_start() + 24] {
            bytes[size as usize..][..4].copy_from_slice(&10_u32.to_le_bytes());
        }
    }
    Ok(bytes)
}
