//! From a name to one skill. A name that fits several never picks one of them.

use std::collections::HashMap;

use semver::VersionReq;
use skillwire_protocol::{SKILL_FILE, SkillUri, text::one_line};
use skillwire_skill::LookupError;
use unicode_normalization::UnicodeNormalization;

use super::Reader;
use crate::{
    entry::{Entry, version},
    error::{Error, ErrorKind},
};

/// Who is asking. A model is not offered, and cannot load, what only the user is to choose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The host, for its user.
    Host,
    /// The model, by a tool call.
    Model,
}

/// The name by which each entry is asked for: its own, or `LABEL:NAME` where that is ambiguous.
pub fn handles(entries: &[Entry]) -> Vec<String> {
    let mut counts = HashMap::<_, usize>::new();
    for name in entries.iter().map(|entry| one_line(entry.name())) {
        // `billing/refunds` has a claim to `refunds` too.
        let own = name.rsplit_once('/').map(|(_, own)| own.to_owned());
        own.into_iter().chain([name]).for_each(|name| *counts.entry(name).or_default() += 1);
    }
    // A name with a colon could pass for one of another source.
    let is_plain =
        |entry: &Entry| counts[&one_line(entry.name())] == 1 && !entry.name().contains(':');
    entries
        .iter()
        .map(|entry| if is_plain(entry) { entry.name().to_owned() } else { entry.qualified() })
        .collect()
}

/// `api_error_handling` and `API Error Handling` come to the same.
fn words(name: &str) -> Vec<String> {
    name.nfc()
        .collect::<String>()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// The entries that fit `name` best: exactly, else by URI, path or own name, else by spelling.
pub fn fitting<'a>(entries: &'a [Entry], name: &str) -> Vec<&'a Entry> {
    let (uri, spelling) = (name.parse::<SkillUri>().ok(), words(name));
    let is_at = |entry: &Entry| {
        let (Some(main), Some(folder)) = (entry.uri(), entry.folder()) else { return false };
        let is_uri = |uri: &SkillUri| {
            uri.scheme() == main.scheme() && [main.path(), folder.path()].contains(&uri.path())
        };
        uri.as_ref().is_some_and(is_uri) || folder.path() == name
    };
    let is_exact = |entry: &Entry| entry.name() == name || one_line(entry.name()) == name;
    let is_spelled_so = |entry: &Entry| {
        let own = entry.name().rsplit('/').next().unwrap_or_default();
        let written = entry.uri().map(|_| entry.skill().written_name());
        let is_same = |other: &str| words(other) == spelling;
        !spelling.is_empty()
            && !name.contains('/')
            && (is_same(own) || written.is_some_and(is_same))
    };
    let tests: [&dyn Fn(&Entry) -> bool; 3] = [&is_exact, &is_at, &is_spelled_so];
    let found = tests.map(|test| entries.iter().filter(|entry| test(entry)).collect::<Vec<_>>());
    let Some(best) = found.iter().position(|found| !found.is_empty()) else { return Vec::new() };
    // A source that lists the name twice, by path, still has a claim to it.
    let is_rival = |entry: &&&Entry| {
        entry.name().ends_with(&format!("/{name}"))
            && found[best].iter().all(|other| other.origin() != entry.origin())
    };
    found[best].iter().chain(found[2].iter().filter(is_rival)).copied().collect()
}

/// Splits `LABEL:` off a skill's name, if `is_label` holds for what stands before the colon.
pub fn split_label(wanted: &str, is_label: impl Fn(&str) -> bool) -> (Option<&str>, &str) {
    match wanted.split_once(':') {
        Some((label, rest)) if !rest.starts_with("//") && is_label(label) => (Some(label), rest),
        _ => (None, wanted),
    }
}

/// The one of the `known` entries that `wanted` names, and the version that it asks for.
///
/// If they are all of one source, `only` is that source, which may also have a skill that it does
/// not list. `narrow` may rule out some of the entries that fit.
///
/// # Errors
///
/// If no skill fits, or several do.
pub async fn find(
    known: &[Entry],
    only: Option<Result<Reader, Error>>,
    caller: Caller,
    wanted: &str,
    narrow: impl FnOnce(&mut Vec<&Entry>),
) -> Result<(Entry, Option<VersionReq>), Error> {
    let is_offered = |entry: &Entry| caller == Caller::Host || entry.is_model_invocable();
    let entries: Vec<_> = known.iter().filter(|it| is_offered(it)).cloned().collect();
    let (name, requirement) = match wanted.rsplit_once('@') {
        Some((name, requirement))
            if !requirement.contains('/')
                && !entries.iter().any(|entry| entry.name() == wanted) =>
        {
            let malformed = |error| {
                ErrorKind::Setup
                    .because(format!("`{requirement}` is not a semver requirement: {error}"))
            };
            (name, Some(VersionReq::parse(requirement).map_err(malformed)?))
        }
        _ => (wanted, None),
    };
    let handles = || handles(&entries);
    let unknown = || {
        ErrorKind::Unknown.because(LookupError::unknown(name, handles().iter().map(String::as_str)))
    };
    let mut found = fitting(&entries, name);
    if let Some(requirement) = &requirement {
        found = choose_by_version(found, &entries, name, requirement)?;
    }
    narrow(&mut found);
    // Any server may have the URI without listing it, so a model has to say which it means.
    let is_unsure = found.is_empty() || caller == Caller::Model;
    if only.is_none() && is_unsure && name.parse::<SkillUri>().is_ok() {
        return Err(ErrorKind::Ambiguous
            .because(format!("a URI needs its source's label, as in `LABEL:{name}`")));
    }
    let entry = match (&found[..], only) {
        ([entry], _) => (*entry).clone(),
        ([], Some(reader)) => {
            let reader = reader?;
            let found = unlisted(&reader, known, name).await.map_err(|it| it.of(&reader.label))?;
            found.filter(is_offered).ok_or_else(unknown)?
        }
        ([], _) => return Err(unknown()),
        (several, only) => {
            let candidates = several.iter().map(|entry| {
                if only.is_none() { entry.qualified() } else { entry.name().to_owned() }
            });
            return Err(
                ErrorKind::Ambiguous.because(LookupError::ambiguous(name, candidates.collect()))
            );
        }
    };
    Ok((entry, requirement))
}

/// The entry of a skill that the listing lacks, if `name` is its URI.
async fn unlisted(reader: &Reader, known: &[Entry], name: &str) -> Result<Option<Entry>, Error> {
    let (Some(session), Ok(mut uri)) = (reader.session(), name.parse::<SkillUri>()) else {
        return Ok(None);
    };
    if uri.name() != SKILL_FILE {
        uri = uri.join(SKILL_FILE).unwrap_or(uri);
    }
    let entry = match session.entry(&uri).await {
        // The server was not asked, so the caller can say more than this error does.
        Err(error) if error.kind() == ErrorKind::Unknown && error.code().is_none() => {
            return Ok(None);
        }
        entry => entry?,
    };
    // It must not pass for a listed skill of the same name.
    let is_taken = known.iter().any(|listed| listed.name() == entry.name());
    Ok(Some(match entry.folder().filter(|_| is_taken) {
        Some(folder) => entry.named(&folder.path()),
        None => entry,
    }))
}

/// Keeps those of several namesakes that meet `requirement`.
fn choose_by_version<'a>(
    mut found: Vec<&'a Entry>,
    all: &'a [Entry],
    name: &str,
    requirement: &VersionReq,
) -> Result<Vec<&'a Entry>, Error> {
    let meets =
        |entry: &&Entry| version::check(entry.version().as_deref(), Some(requirement)).is_ok();
    // `refunds` is the exact name of one skill, but if that is too old, its source's `v2/refunds`
    // may do.
    let suffix = format!("/{name}");
    let is_alternative = |entry: &&Entry| {
        entry.name().ends_with(&suffix)
            && !found.contains(entry)
            && !found.iter().any(|best| best.origin() == entry.origin() && meets(best))
    };
    if !name.contains('/') {
        let alternatives: Vec<_> = all.iter().filter(is_alternative).collect();
        found.extend(alternatives);
    }
    // A lone skill is checked when it is loaded, since its version may come only with its content.
    if found.len() < 2 {
        return Ok(found);
    }
    if found.iter().any(meets) {
        found.retain(meets);
        return Ok(found);
    }
    let describe = |entry: &&Entry| {
        format!(
            "`{}` has {}",
            entry.qualified(),
            entry.version().as_deref().unwrap_or("no version")
        )
    };
    let versions = found.iter().map(describe).collect::<Vec<_>>().join(", ");
    Err(ErrorKind::Version.because(format!("no skill `{name}` matches {requirement}: {versions}")))
}
