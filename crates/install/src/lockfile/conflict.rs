//! Reads a file that git has left with conflict marks.

use std::{
    path::Path,
    process::{Command, Stdio},
};

pub(crate) fn has_marks(text: &str) -> bool {
    ["<<<<<<<", ">>>>>>>"].iter().all(|mark| text.lines().any(|line| line.starts_with(mark)))
}

/// The versions of the file at `path`, whose `text` has marks: what both sides started from, ours,
/// and theirs. One that is not known is empty.
pub(crate) fn versions(path: &Path, text: &str) -> [String; 3] {
    // Git merges by lines, so the marks may cut through entries. It still has the whole versions
    // during the merge, and for a while after `git add`.
    let listings = ["--unmerged", "--resolve-undo"];
    listings.into_iter().find_map(|it| from_index(path, it)).unwrap_or_else(|| from_marks(text))
}

fn from_index(path: &Path, listing: &str) -> Option<[String; 3]> {
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        // Nothing that the repository configures is to be run.
        git.args(["-c", "core.fsmonitor=false"]).env("GIT_ALLOW_PROTOCOL", "").stdin(Stdio::null());
        let output = git.args(args).current_dir(path.parent()?).output().ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    };
    let mut versions = <[String; 3]>::default();
    for line in git(&["ls-files", listing, "--", path.file_name()?.to_str()?])?.lines() {
        let [_mode, id, stage, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let at = stage.parse::<usize>().ok()?.checked_sub(1)?;
        *versions.get_mut(at)? = git(&["cat-file", "blob", id])?;
    }
    versions[1..].iter().all(|side| !side.is_empty()).then_some(versions)
}

/// Each side also gets the lines that lie outside the marks, which git has merged already.
fn from_marks(text: &str) -> [String; 3] {
    let (mut versions, mut takers) = (<[String; 3]>::default(), &[1, 2][..]);
    for line in text.split_inclusive('\n') {
        match line.get(..7) {
            Some("<<<<<<<") => takers = &[1],
            Some("|||||||") => takers = &[],
            Some("=======") => takers = &[2],
            Some(">>>>>>>") => takers = &[1, 2],
            _ => takers.iter().for_each(|at| versions[*at].push_str(line)),
        }
    }
    versions
}
