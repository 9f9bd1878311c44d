//! Writes the files of a tree, byte for byte as they were committed.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    path::Path,
    process::{ChildStdout, Command, Stdio},
};

use skillwire_protocol::SkillUri;

use super::program::git;
use crate::scan::names;

/// A tiny repository can describe an endless tree.
const MAX_FILES: usize = 1_000_000;
const MAX_BYTES: u64 = 4 << 30;
const MAX_LINE: u64 = 8 << 10;

struct Entry {
    path: String,
    object: String,
    size: u64,
    is_link: bool,
}

/// `into` is a new, empty folder.
pub(super) fn extract(repository: &Path, tree: &str, into: &Path) -> io::Result<()> {
    let mut entries = reading(git(repository).args(["ls-tree", "-r", "-l", "-z", tree]), list)?;
    // Links come last and nothing is overwritten, so nothing is ever written through one.
    entries.sort_by_key(|entry| entry.is_link);
    let left_out = |entry: &Entry, error| {
        tracing::warn!("{:?} is left out of a git root: {error}", entry.path)
    };
    entries.retain(|entry| {
        let made = into.join(&entry.path).parent().map_or(Ok(()), fs::create_dir_all);
        made.map_err(|error| left_out(entry, error)).is_ok()
    });
    let mut wanted = tempfile::tempfile()?;
    wanted.write_all(
        entries.iter().flat_map(|entry| [&entry.object, "\n"]).collect::<String>().as_bytes(),
    )?;
    wanted.rewind()?;
    reading(git(repository).args(["cat-file", "--batch"]).stdin(wanted), |objects| {
        entries.iter().try_for_each(|entry| {
            // Each is a line that describes it, its bytes, and a line end.
            objects.skip_until(b'\n')?;
            let (path, mut content) = (into.join(&entry.path), objects.take(entry.size));
            let created = match entry.is_link {
                true => io::read_to_string((&mut content).take(MAX_LINE))
                    .and_then(|to| link(&to, &path))
                    .map(|()| None),
                false => fs::File::create_new(&path).map(Some),
            };
            match created {
                Ok(Some(mut file)) => _ = io::copy(&mut content, &mut file)?,
                Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
                Err(error) => left_out(entry, error),
                Ok(None) => {}
            }
            io::copy(&mut content, &mut io::sink())?;
            objects.read_exact(&mut [0])
        })
    })
}

/// Has `read` read what the command prints.
fn reading<T>(
    command: &mut Command,
    read: impl FnOnce(&mut BufReader<ChildStdout>) -> io::Result<T>,
) -> io::Result<T> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let outcome = read(&mut BufReader::new(child.stdout.take().expect("it is piped")));
    let is_whole = child.wait()?.success();
    outcome.and_then(|value| {
        if is_whole { Ok(value) } else { Err(io::Error::other("git cannot read the commit")) }
    })
}

/// Reads lines of `MODE TYPE OBJECT SIZE<tab>PATH`.
fn list(lines: &mut BufReader<ChildStdout>) -> io::Result<Vec<Entry>> {
    let (mut entries, mut bytes) = (Vec::new(), 0_u64);
    for _ in 0..=MAX_FILES {
        let mut line = Vec::new();
        if lines.take(MAX_LINE).read_until(0, &mut line)? == 0 {
            return Ok(entries);
        }
        let line =
            line.strip_suffix(&[0]).ok_or(io::Error::other("a path in the commit is too long"))?;
        let line = String::from_utf8_lossy(line);
        let (facts, path) = line.split_once('\t').unwrap_or_default();
        let [mode, "blob", object, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
            tracing::warn!("{path:?} is left out of a git root: it is a submodule");
            continue;
        };
        if SkillUri::from_path(path).is_err() || !names::is_writable(path) {
            tracing::warn!("{path:?} is left out of a git root: its name cannot be served");
        } else if !path.split('/').any(names::is_passed_over) {
            let size = size.parse().map_err(io::Error::other)?;
            bytes = bytes.saturating_add(size);
            entries.push(Entry {
                path: path.into(),
                object: object.into(),
                size,
                is_link: mode == "120000",
            });
        }
        if bytes > MAX_BYTES {
            break;
        }
    }
    Err(io::Error::other(
        "the commit has over 1,000,000 files or 4 GiB; serve a folder of it with #REF:SUBDIR",
    ))
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(windows)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let target = target.replace('/', "\\");
    if path.with_file_name(&target).is_dir() {
        symlink_dir(target, path)
    } else {
        symlink_file(target, path)
    }
}
