//! From a name to one skill. A name that fits several never picks one of them.

use std::{collections::HashMap, sync::Arc};

use semver::VersionReq;
use skillwire_catalog::LookupError;
use skillwire_protocol::{SkillUri, text::one_line};
use unicode_normalization::UnicodeNormalization;

use crate::{Entry, Error, ErrorKind, Loaded, Registry, origin::Origin};

/// Who is asking. A model is not offered, and cannot load, what only the user is to choose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Asker {
    Host,
    Model,
}

/// The name by which each entry is asked for: its own, or `LABEL:NAME` where that is ambiguous.
pub(crate) fn handles(entries: &[Entry]) -> Vec<String> {
    let mut bearers = HashMap::<_, usize>::new();
    for name in entries.iter().map(|entry| one_line(entry.name())) {
        // `billing/refunds` has a claim to `refunds` too.
        let own = name.rsplit_once('/').map(|(_, own)| own.to_owned());
        own.into_iter().chain([name]).for_each(|name| *bearers.entry(name).or_default() += 1);
    }
    // A name with a colon could pass for one of another source.
    let is_plain =
        |entry: &Entry| bearers[&one_line(entry.name())] == 1 && !entry.name().contains(':');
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
    let own = |entry: &Entry| words(entry.name().rsplit('/').next().unwrap_or_default());
    let tests: [&dyn Fn(&Entry) -> bool; 3] =
        [&|entry| entry.name() == name || one_line(entry.name()) == name, &is_at, &|entry| {
            let is_written_so = entry.written_name().is_some_and(|it| words(it) == spelling);
            !spelling.is_empty() && !name.contains('/') && (own(entry) == spelling || is_written_so)
        }];
    let found = tests.map(|test| entries.iter().filter(|entry| test(entry)).collect::<Vec<_>>());
    let Some(best) = found.iter().position(|found| !found.is_empty()) else { return Vec::new() };
    // A source that lists the name twice, by path, still has a claim to it.
    let is_rival = |entry: &&&Entry| {
        entry.name().ends_with(&format!("/{name}"))
            && found[best].iter().all(|other| other.origin() != entry.origin())
    };
    found[best].iter().chain(found[2].iter().filter(is_rival)).copied().collect()
}

impl Registry {
    pub(crate) async fn load_for(
        &self,
        asker: Asker,
        label: Option<&str>,
        wanted: &str,
    ) -> Result<Loaded, Error> {
        let (entry, requirement) = self.find(asker, label, wanted, |_| ()).await?;
        self.origin(entry.origin())?.load(entry, requirement.as_ref()).await
    }

    /// The one entry that `wanted` names, and the version that it asks for. `narrow` may rule out
    /// some of the entries that fit.
    pub(crate) async fn find(
        &self,
        asker: Asker,
        label: Option<&str>,
        wanted: &str,
        narrow: impl FnOnce(&mut Vec<&Entry>),
    ) -> Result<(Entry, Option<VersionReq>), Error> {
        let (origins, wanted) = self.scope(label, wanted)?;
        futures_util::future::join_all(origins.iter().map(|origin| origin.freshen())).await;
        let is_offered = |entry: &Entry| asker == Asker::Host || entry.is_model_invocable();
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
            ErrorKind::Unknown
                .because(LookupError::unknown(name, handles().iter().map(String::as_str)))
        };
        let mut found = fitting(&entries, name);
        narrow(&mut found);
        // Any server may have the URI without listing it, so a model has to say which it means.
        let is_unsure = found.is_empty() || asker == Asker::Model;
        if origins.len() > 1 && is_unsure && name.parse::<SkillUri>().is_ok() {
            return Err(ErrorKind::Ambiguous
                .because(format!("a URI needs its source's label, as in `LABEL:{name}`")));
        }
        let entry = match (&found[..], origins) {
            ([entry], _) => (*entry).clone(),
            ([], [origin]) => origin
                .unlisted(name)
                .await
                .map_err(|error| error.of(&origin.label))?
                .filter(is_offered)
                .ok_or_else(unknown)?,
            ([], _) => return Err(unknown()),
            (several, _) => {
                let candidates = several.iter().map(|entry| {
                    if origins.len() > 1 { entry.qualified() } else { entry.name().to_owned() }
                });
                return Err(ErrorKind::Ambiguous
                    .because(LookupError::ambiguous(name, candidates.collect())));
            }
        };
        Ok((entry, requirement))
    }

    /// The sources to look in, and the name without any `LABEL:`.
    pub(crate) fn scope<'a>(
        &self,
        label: Option<&str>,
        wanted: &'a str,
    ) -> Result<(&[Arc<Origin>], &'a str), Error> {
        let prefixed = wanted.split_once(':').filter(|(prefix, rest)| {
            !rest.starts_with("//")
                && label.is_none_or(|label| label == *prefix)
                && self.origin(prefix).is_ok()
        });
        Ok(match (prefixed, label) {
            (Some((label, rest)), _) => (std::slice::from_ref(self.origin(label)?), rest),
            (None, Some(label)) => (std::slice::from_ref(self.origin(label)?), wanted),
            (None, None) => (&self.0.origins, wanted),
        })
    }
}
