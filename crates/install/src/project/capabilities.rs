//! What an install or an update lets a skill do that it could not before.

use skillwire_skill::inspect::{CapabilityKind, capabilities};

use crate::disk::record::Record;

/// One thing that a skill can do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capability {
    /// What sort of thing it is.
    pub kind: CapabilityKind,
    /// The file's path, or the author's own text.
    pub detail: String,
    /// Whether what is installed lacks it, or has other bytes in that file.
    pub is_new: bool,
}

/// The capabilities of the skill `new`, whose `SKILL.md` has `text`. `old` is what is installed.
pub(super) fn compare(new: &Record, text: &str, old: Option<(&Record, &str)>) -> Vec<Capability> {
    let before = old.map(|(record, text)| list(record, text)).unwrap_or_default();
    let describe = |found: (CapabilityKind, String)| {
        let is_same_file =
            old.is_some_and(|(old, _)| old.files.get(&found.1) == new.files.get(&found.1));
        let is_new = !(is_same_file && before.contains(&found));
        Capability { kind: found.0, detail: found.1, is_new }
    };
    list(new, text).into_iter().map(describe).collect()
}

fn list(record: &Record, text: &str) -> Vec<(CapabilityKind, String)> {
    capabilities(record.files.keys().map(|it| (it.as_str(), record.executable.contains(it))), text)
}
