//! Follows the cursors of a listing, within the limits.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use skillwire_protocol::{Digest, mcp::PageParams};
use tokio::time::Instant;

use crate::{
    error::{Error, ErrorKind},
    limits::Limits,
};

/// For a server that gives no `ttlMs`, as none does in the legacy era.
const DEFAULT_TTL: Duration = Duration::from_secs(60);
/// So that a `ttlMs` of 0 does not cost a listing for each step of one turn.
const SHORTEST_TTL: Duration = Duration::from_millis(500);
const LONGEST_TTL: Duration = Duration::from_secs(86_400);

/// A page of any listing. Its items stay as text, so that a malformed one does not spoil the rest.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    #[serde(borrow, rename = "skills", alias = "resources", alias = "tools")]
    items: Vec<&'a RawValue>,
    next_cursor: Option<String>,
    ttl_ms: Option<Value>,
    #[serde(default, rename = "skillwire/unreadable")]
    unreadable: Value,
}

/// The state of one listing between its pages.
pub(super) struct Pager<'a> {
    limits: &'a Limits,
    started: Instant,
    /// Digests, since a cursor may be large.
    seen_cursors: HashSet<Digest>,
    bytes: usize,
    /// The parameters that ask for the next page. `None` after the last.
    pub(super) next: Option<PageParams>,
    /// For how long all the pages so far are fresh.
    pub(super) ttl: Duration,
    /// The places that the server could not read.
    pub(super) unreadable: BTreeSet<String>,
}

impl<'a> Pager<'a> {
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            started: Instant::now(),
            seen_cursors: HashSet::new(),
            bytes: 0,
            next: Some(PageParams::default()),
            ttl: LONGEST_TTL,
            unreadable: BTreeSet::new(),
        }
    }

    /// Takes note of a page, and gives its items.
    pub(super) fn read<'p>(&mut self, result: &'p RawValue) -> Result<Vec<&'p RawValue>, Error> {
        let page: Page = serde_json::from_str(result.get())
            .map_err(|error| ErrorKind::Protocol.caused_by(error))?;
        let ttl_ms = page.ttl_ms.and_then(|ttl| ttl.as_f64());
        let ttl = ttl_ms.map_or(DEFAULT_TTL, |ms| Duration::from_millis(ms as u64));
        self.ttl = self.ttl.min(ttl).max(SHORTEST_TTL);
        let places = page.unreadable.as_array().into_iter().flatten().filter_map(Value::as_str);
        self.unreadable.extend(places.map(str::to_owned));
        self.bytes += result.get().len();
        if let Some(cursor) = page.next_cursor {
            self.check_may_follow(&cursor)?;
            self.next.insert(PageParams::default()).cursor = Some(cursor);
        }
        Ok(page.items)
    }

    fn check_may_follow(&mut self, cursor: &str) -> Result<(), Error> {
        let cause = if !self.seen_cursors.insert(Digest::of(cursor)) {
            "a cursor repeats".to_owned()
        } else if self.seen_cursors.len() >= self.limits.pages {
            format!("its cursors pass the limit of {} pages", self.limits.pages)
        } else if self.bytes > self.limits.listing_bytes {
            format!("its pages pass the limit of {} MiB", self.limits.listing_bytes >> 20)
        } else if self.started.elapsed() / 2 > self.limits.timeout {
            format!("its pages have taken {:.0?}", self.started.elapsed())
        } else {
            return Ok(());
        };
        Err(ErrorKind::Unavailable.because(format!("the listing does not end: {cause}")))
    }
}
