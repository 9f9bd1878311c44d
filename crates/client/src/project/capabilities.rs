//! What a skill can do beyond giving instructions.

use std::{fmt, path::Path};

use serde_json::Value;
use skillwire_catalog::parse_frontmatter;

use crate::install::lock::Record;

const SCRIPT_ENDINGS: [&str; 17] = [
    "bash", "bat", "cjs", "cmd", "exe", "fish", "js", "lua", "mjs", "php", "pl", "ps1", "py", "r",
    "rb", "sh", "ts",
];

/// What scripts read, and authors keep beside them. Listing these would bury the scripts.
const DATA_ENDINGS: [&str; 10] =
    ["csv", "json", "md", "png", "toml", "txt", "xml", "xsd", "yaml", "yml"];

/// A way in which a skill can act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CapabilityKind {
    /// A file that the model may be told to run.
    Script,
    /// A command that a host runs by itself, at some event.
    Hook,
    /// A command in the text, written ``!`command` ``, that some hosts run when they load the skill.
    Command,
    /// Tools that a host lets the model use without asking.
    AllowedTools,
}

impl fmt::Display for CapabilityKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Script => "scripts",
            Self::Hook => "hooks",
            Self::Command => "commands",
            Self::AllowedTools => "allowed-tools",
        })
    }
}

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
    let is_script = |path: &&String| {
        let ending = Path::new(path).extension().unwrap_or_default();
        let is_among = |known: &[&str]| known.iter().any(|it| ending.eq_ignore_ascii_case(it));
        record.executable.contains(*path)
            || is_among(&SCRIPT_ENDINGS)
            || (path.starts_with("scripts/") && !is_among(&DATA_ENDINGS))
    };
    let paths = record.files.keys();
    let scripts = paths.clone().filter(is_script).map(|it| (CapabilityKind::Script, it.clone()));
    let hook_files = paths.filter(|path| path.rsplit('/').next() == Some("hooks.json"));
    let mut found: Vec<_> =
        scripts.chain(hook_files.map(|path| (CapabilityKind::Hook, path.clone()))).collect();

    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let fields = [(CapabilityKind::Hook, "hooks"), (CapabilityKind::AllowedTools, "allowed-tools")];
    let frontmatter = parse_frontmatter(&text).ok();
    for (kind, key) in fields {
        let detail = match &frontmatter {
            Some((frontmatter, _)) => frontmatter.get(key).filter(|it| !it.is_null()).map(show),
            // A host may read frontmatter that we cannot, so it is shown whole.
            None => text.split("\n---").next().filter(|it| it.contains(key)).map(str::to_owned),
        };
        found.extend(detail.map(|detail| (kind, detail)));
    }
    for (at, _) in text.match_indices("!`") {
        let starts_word = text[..at].chars().next_back().is_none_or(char::is_whitespace);
        if starts_word && let Some((command, _)) = text[at + 2..].split_once('`') {
            found.push((CapabilityKind::Command, command.into()));
        }
    }
    let blocks = text.split("```!").skip(1).filter_map(|rest| rest.split("```").next());
    found.extend(blocks.map(|block| (CapabilityKind::Command, block.trim().into())));
    found
}

fn show(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(show).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use skillwire_protocol::Digest;

    use super::*;

    #[test]
    fn data_beside_the_scripts_is_no_script_unless_it_is_executable() {
        let paths = ["a.py", "notes", "scripts/a.xsd", "scripts/b.txt", "scripts/run"];
        let record = Record {
            files: paths.iter().map(|path| (path.to_string(), Digest::of(""))).collect(),
            executable: ["scripts/b.txt".to_owned()].into(),
            ..Record::default()
        };
        let scripts: Vec<_> = list(&record, "").into_iter().map(|(_, path)| path).collect();
        assert_eq!(scripts, ["a.py", "scripts/b.txt", "scripts/run"]);
    }
}
