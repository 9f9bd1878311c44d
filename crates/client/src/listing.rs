//! Reads all the pages of a listing. One bad entry costs only itself.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use skillwire_protocol::{
    Dialect, Digest, LIST, SKILL_FILE, SkillUri,
    extension::{self, Manifest},
    proposal,
    text::{one_line, shorten},
};

use crate::{
    Entry, Error, ErrorKind, Event, connection::Connection, entry::Kind, registry::Common,
};

/// For a server that gives no `ttlMs`, as none does in the legacy era.
const DEFAULT_TTL: Duration = Duration::from_secs(60);
/// So that a `ttlMs` of 0 does not cost a listing for each step of one turn.
const SHORTEST_TTL: Duration = Duration::from_millis(500);
const MOST_WARNINGS: usize = 100;
/// The proposal sets no limit, but a name goes into prompts whole.
const LONGEST_NAME: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    #[serde(borrow, alias = "resources")]
    skills: Vec<&'a RawValue>,
    next_cursor: Option<String>,
    ttl_ms: Option<Value>,
}

/// All that a source lists.
pub(crate) struct Listing {
    pub(crate) entries: Vec<Entry>,
    /// Why other entries were dropped.
    pub(crate) dropped: Vec<Error>,
    /// For how long it is fresh, unless changes arrive by themselves.
    pub(crate) ttl: Option<Duration>,
}

/// Reads the listing of a server.
pub(crate) async fn list(
    connection: &Connection,
    origin: &Arc<str>,
    common: &Common,
) -> Result<Listing, Error> {
    let limits = &common.settings.limits;
    let method = if connection.dialect.is_some() { LIST } else { "resources/list" };
    let endless = |cause: String| {
        Err(ErrorKind::Unavailable.because(format!("the listing does not end: {cause}")))
    };
    let (mut entries, mut keys, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut params, mut bytes, mut ttl, mut dropped) =
        (json!({}), 0, Duration::from_secs(86_400), 0_usize);
    let mut errors = Vec::new();
    let mut report = |error: Error| {
        common.emit(Event::Dropped { origin, error: &error });
        errors.push(error);
    };
    let started = tokio::time::Instant::now();
    loop {
        let raw: Box<RawValue> =
            connection.request(method, params).await.map_err(|error| error.of(method))?;
        let page: Page = serde_json::from_str(raw.get())
            .map_err(|error| ErrorKind::Protocol.because(error).of(method))?;
        let hint =
            page.ttl_ms.and_then(|ttl| ttl.as_f64()).map(|ms| Duration::from_millis(ms as u64));
        ttl = ttl.min(hint.unwrap_or(DEFAULT_TTL));
        // A page that comes twice is the cursor's fault, not its entries'.
        if page.next_cursor.as_ref().is_some_and(|cursor| !cursors.insert(Digest::of(cursor))) {
            return endless("a cursor repeats".into());
        }
        for item in page.skills {
            let entry = parse(connection.dialect, item.get())
                .map(|kind| kind.map(|kind| Entry::new(origin, kind)));
            let error = match entry {
                Ok(None) => continue,
                Ok(Some(entry)) if keys.insert(entry.key().to_owned()) => {
                    entries.push(entry);
                    continue;
                }
                Ok(Some(_)) => ErrorKind::Protocol.because("it is listed twice"),
                Err(error) => error,
            };
            dropped += 1;
            if dropped <= MOST_WARNINGS {
                report(error.of(describe(item.get())));
            }
        }
        let Some(cursor) = page.next_cursor else {
            if let untold @ 1.. = dropped.saturating_sub(MOST_WARNINGS) {
                report(ErrorKind::Protocol.because(format!("{untold} more malformed entries")));
            }
            return Ok(Listing { entries, dropped: errors, ttl: Some(ttl.max(SHORTEST_TTL)) });
        };
        bytes += raw.get().len();
        match () {
            () if cursors.len() >= limits.pages => {
                return endless(format!("its cursors pass the limit of {} pages", limits.pages));
            }
            () if bytes > limits.listing_bytes => {
                return endless(format!(
                    "its pages pass the limit of {} MiB",
                    limits.listing_bytes >> 20
                ));
            }
            () if started.elapsed() / 2 > limits.timeout => {
                return endless(format!("its pages have taken {:.0?}", started.elapsed()));
            }
            () => params = json!({"cursor": cursor}),
        }
    }
}

fn describe(item: &str) -> String {
    let item: Value = serde_json::from_str(item).unwrap_or_default();
    let name = item["uri"].as_str().or(item["name"].as_str());
    name.map_or("an entry".to_owned(), |name| format!("the entry `{}`", shorten(name, 200)))
}

/// `None` for a resource that is not a skill.
fn parse(dialect: Option<Dialect>, item: &str) -> Result<Option<Kind>, Error> {
    let malformed = |error: serde_json::Error| ErrorKind::Protocol.because(error);
    match dialect {
        Some(Dialect::Proposal) => {
            let mut item: Value = serde_json::from_str(item).map_err(malformed)?;
            // The proposal gives `metadata` no type.
            if let Some(fields) = item.as_object_mut() {
                fields.retain(|key, value| key != "metadata" || value.is_object());
            }
            let entry: proposal::Entry = serde_json::from_value(item).map_err(malformed)?;
            match one_line(&entry.name).chars().count() {
                0 => Err(ErrorKind::Protocol.because("its name is empty")),
                1..=LONGEST_NAME => Ok(Some(Kind::Proposal(entry))),
                _ => Err(ErrorKind::Protocol.because("its name is over 1,024 characters")),
            }
        }
        Some(_) => checked(serde_json::from_str(item).map_err(malformed)?).map(Some),
        None => {
            let item: Value = serde_json::from_str(item).map_err(malformed)?;
            let uri = item["uri"].as_str().and_then(|uri| uri.parse().ok());
            Ok(uri.and_then(|uri| by_uri(uri, item["description"].as_str().unwrap_or_default())))
        }
    }
}

pub(crate) fn checked(entry: extension::Entry) -> Result<Kind, Error> {
    entry.check().map_err(|error| ErrorKind::Verification.because(error))?;
    Ok(Kind::Extension(entry))
}

/// The skill that a resource is by convention, if it is `skill://…/SKILL.md`.
pub(crate) fn by_uri(uri: SkillUri, description: &str) -> Option<Kind> {
    let folder = uri.parent().filter(|_| uri.scheme() == "skill" && uri.name() == SKILL_FILE)?;
    let fields =
        [("name".into(), folder.name().into()), ("description".into(), description.into())];
    Some(Kind::Resource(extension::Entry::new(
        uri,
        fields.into_iter().collect(),
        Manifest::Dynamic,
    )))
}

/// Gives each entry a name of its own, and an order that does not depend on the server's.
pub(crate) fn arrange(mut entries: Vec<Entry>) -> Vec<Entry> {
    // By its path if it shares a name, and by its URI if it shares that too.
    for longer in [
        |entry: &Entry| entry.folder().map(|uri| uri.path().into_owned()),
        |entry: &Entry| entry.uri().map(SkillUri::to_string),
    ] {
        let mut bearers = HashMap::<String, usize>::new();
        entries.iter().for_each(|entry| *bearers.entry(entry.name().into()).or_default() += 1);
        for entry in entries.iter_mut().filter(|entry| bearers[entry.name()] > 1) {
            if let Some(name) = longer(entry) {
                *entry = entry.clone().named(&name);
            }
        }
    }
    entries.sort_by(|a, b| a.name().cmp(b.name()));
    entries
}
