//! Frontmatter that is valid, and does not do what its author meant.

use skillwire_protocol::text::shorten;

use super::{
    emit, scalar,
    values::{Entries, as_text},
    yaml::{Kind, Node, YamlText},
};
use crate::diagnostic::{Problem, code};

/// Those of the Agent Skills specification, and then of Claude Code, VS Code and OpenClaw.
const KNOWN_KEYS: &str = "name description license compatibility metadata allowed-tools \
    agent argument-hint arguments background context disable-model-invocation disallowed-tools effort \
    hooks model paths shell user-invocable version when_to_use \
    command-arg-mode command-dispatch command-tool homepage";

/// Keys that hosts read as true or false. We also read them under `metadata`.
const SWITCHES: [&str; 2] = ["disable-model-invocation", "user-invocable"];

pub(super) fn of(entries: &Entries, version: Option<&Node>, source: &YamlText) -> Vec<Problem> {
    let mut found = Vec::new();
    for (at, (name, (key, value))) in entries.iter().enumerate() {
        let follows_description = at > 0 && entries.get_index_of("description") == Some(at - 1);
        let unused = KNOWN_KEYS.split(' ').filter(|known| !entries.contains_key(*known));
        let problem = misspelt(name, unused)
            .or_else(|| stray(name, follows_description))
            .or_else(|| misread(name, value, source));
        found.extend(problem.map(|problem| problem.on(key.line)));
    }
    if let Some((_, Node { kind: Kind::Map(pairs), .. })) = entries.get("metadata") {
        let check = |key: &Node| Some(misspelt(key.scalar()?, SWITCHES.into_iter())?.on(key.line));
        found.extend(pairs.iter().filter_map(|(key, _)| check(key)));
    }
    if let Some(node) = version.filter(|node| semver::Version::parse(&as_text(node)).is_err()) {
        let message =
            format!("the version `{}` is not semver, so no host can pin it", as_text(node));
        let problem = code::NOT_SEMVER.problem(message, "write three numbers, such as \"1.2.0\"");
        found.push(problem.on(node.line));
    }
    if let Some((_, node @ Node { kind: Kind::Plain(_), .. })) = entries.get("description")
        && let Some(rest) = source.yaml.get(node.range.end..)
        && rest.trim_start_matches([' ', '\t']).starts_with('#')
    {
        let message = "` #` starts a comment, so the description ends there";
        let problem = code::CUT_BY_COMMENT.problem(message, "put the whole description in quotes");
        found.push(problem.on(node.line));
    }
    found
}

/// Authors add keys of their own, so only one that is very near a known key is a mistake.
fn misspelt<'a>(key: &str, mut known: impl Iterator<Item = &'a str>) -> Option<Problem> {
    let letters = |key: &str| key.to_lowercase().replace(['-', '_', ' '], "");
    let written = letters(key);
    let meant = known.find(|known| {
        let wanted = letters(known);
        let is_shuffled =
            written.len() == wanted.len() && wanted.chars().all(|c| written.contains(c));
        let most_edits = match wanted.len() {
            // `versions` and `description-en` are keys of their own.
            _ if written.starts_with(&wanted) && !known.contains('-') => 0,
            ..7 => usize::from(is_shuffled),
            7..12 => 1,
            _ => 2,
        };
        *known != key && strsim::osa_distance(&written, &wanted) <= most_edits
    })?;
    Some(
        code::MISSPELT_KEY
            .problem(format!("hosts ignore the key `{key}`"), format!("write `{meant}`")),
    )
}

/// A key that reads as prose was meant to go on from the line above.
fn stray(key: &str, follows_description: bool) -> Option<Problem> {
    let is_prose = key.contains(' ') || key.starts_with(char::is_uppercase);
    (is_prose && follows_description).then(|| {
        let message = format!("`{key}:` starts a new key, so it is not part of the description");
        code::STRAY_KEY.problem(message, "write `description: >-`, and indent all its lines below")
    })
}

fn misread(key: &str, value: &Node, source: &YamlText) -> Option<Problem> {
    let written = source.yaml.get(value.range.clone())?;
    let is_switch = |text: &str| text == "0" || text == "1" || scalar::switch(text).is_some();
    let (message, fix) = match (key, value.scalar()) {
        ("argument-hint", None) if written.starts_with(['[', '{']) => (
            "brackets make `argument-hint` a collection, where hosts want text".to_owned(),
            format!("write {}", shorten(&emit::quote(written), 80)),
        ),
        (_, text) if SWITCHES.contains(&key) && !text.is_some_and(|it| is_switch(it.trim())) => (
            format!("`{key}` is neither true nor false, so it has no effect"),
            "write `true` or `false`".into(),
        ),
        _ => return None,
    };
    Some(code::MISREAD_VALUE.problem(message, fix))
}
