//! From a name to one skill. A name that fits several never picks one of them.

use std::{collections::HashMap, sync::Arc};

use semver::VersionReq;
use skillwire_catalog::LookupError;
use skillwire_protocol::{SkillUri, text::one_line};
use unicode_normalization::UnicodeNormalization;

use crate::{
    entry::Entry,
    error::{Error, ErrorKind},
    fetch,
    origin::Origin,
    version,
};

/// Who is asking. A model is not offered, and cannot load, what only the user is to choose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Host,
    Model,
}

/// The name by which each entry is asked for: its own, or `LABEL:NAME` where that is ambiguous.
pub(crate) fn handles(entries: &[Entry]) -> Vec<String> {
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
pub(crate) fn fitting<'a>(entries: &'a [Entry], name: &str) -> Vec<&'a Entry> {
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

/// The one entry that `wanted` names, and the version that it asks for. `narrow` may rule out
/// some of the entries that fit.
pub(crate) async fn find(
    all: &[Arc<Origin>],
    caller: Caller,
    label: Option<&str>,
    wanted: &str,
    narrow: impl FnOnce(&mut Vec<&Entry>),
) -> Result<(Entry, Option<VersionReq>), Error> {
    let (origins, wanted) = scope(all, label, wanted)?;
    futures_util::future::join_all(origins.iter().map(|origin| origin.refresh_if_stale())).await;
    let is_offered = |entry: &Entry| caller == Caller::Host || entry.is_model_invocable();
    // The names of a source that is down still count, so that no other skill stands in.
    let entries: Vec<_> =
        origins.iter().flat_map(|origin| origin.known().to_vec()).filter(is_offered).collect();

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
    if origins.len() > 1 && is_unsure && name.parse::<SkillUri>().is_ok() {
        return Err(ErrorKind::Ambiguous
            .because(format!("a URI needs its source's label, as in `LABEL:{name}`")));
    }
    let entry = match (&found[..], origins) {
        ([entry], _) => (*entry).clone(),
        ([], [origin]) => fetch::unlisted_entry(origin, name)
            .await
            .map_err(|error| error.of(&origin.label))?
            .filter(is_offered)
            .ok_or_else(unknown)?,
        ([], _) => return Err(unknown()),
        (several, _) => {
            let candidates = several.iter().map(|entry| {
                if origins.len() > 1 { entry.qualified() } else { entry.name().to_owned() }
            });
            return Err(
                ErrorKind::Ambiguous.because(LookupError::ambiguous(name, candidates.collect()))
            );
        }
    };
    Ok((entry, requirement))
}

/// The sources to look in, and the name without any `LABEL:`.
pub(crate) fn scope<'o, 'a>(
    all: &'o [Arc<Origin>],
    label: Option<&str>,
    wanted: &'a str,
) -> Result<(&'o [Arc<Origin>], &'a str), Error> {
    let prefixed = wanted.split_once(':').filter(|(prefix, rest)| {
        !rest.starts_with("//")
            && label.is_none_or(|label| label == *prefix)
            && labelled(all, prefix).is_ok()
    });
    Ok(match (prefixed, label) {
        (Some((label, rest)), _) => (std::slice::from_ref(labelled(all, label)?), rest),
        (None, Some(label)) => (std::slice::from_ref(labelled(all, label)?), wanted),
        (None, None) => (all, wanted),
    })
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

/// The source with this label.
pub(crate) fn labelled<'a>(all: &'a [Arc<Origin>], label: &str) -> Result<&'a Arc<Origin>, Error> {
    all.iter().find(|origin| *origin.label == *label).ok_or_else(|| {
        let labels = labels(all).join("`, `");
        ErrorKind::Unknown
            .because(format!("no source has the label `{label}`; use one of `{labels}`"))
    })
}

/// The labels of the sources that have skills, or may have.
pub(crate) fn labels(all: &[Arc<Origin>]) -> Vec<&str> {
    let has_none = |it: &Origin| it.backend().is_err_and(|it| it.kind() == ErrorKind::NoSkills);
    all.iter().filter(|it| !has_none(it)).map(|it| &*it.label).collect()
}
