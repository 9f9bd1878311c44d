//! Listings in pages. A cursor names the last key served, so it outlives a reload and works on any
//! replica.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use serde::Serialize;
use skillwire_catalog::{Skill, Snapshot};

use crate::{
    context::{Context, blocking},
    rpc::Error,
};

/// Some hosts read one page only, some stop after 64, and one hangs up at a message of 10 MiB.
pub(crate) const FULL: usize = 4 << 20;

const MARK: &str = "after:";

pub(crate) fn cursor(last_key: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode([MARK, last_key].concat())
}

/// The key that a cursor names. Every key sorts after the empty one, which no cursor gives.
pub(crate) fn last_key(cursor: Option<&str>) -> Result<String, Error> {
    let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) else { return Ok(String::new()) };
    let text =
        BASE64_URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let key = text.and_then(|text| text.strip_prefix(MARK).map(str::to_owned));
    key.ok_or_else(|| {
        Error::params("the cursor is not one that this server gave; list again without it")
    })
}

/// A result whose one field is an array, and perhaps `nextCursor`.
pub(crate) struct Page {
    json: Vec<u8>,
    start: usize,
}

impl Page {
    pub(crate) fn new(field: &str) -> Self {
        let json = format!("{{\"{field}\":[").into_bytes();
        Self { start: json.len(), json }
    }

    pub(crate) fn push(&mut self, item: &impl Serialize) {
        if self.json.len() > self.start {
            self.json.push(b',');
        }
        serde_json::to_writer(&mut self.json, item).expect("our types are JSON");
    }

    /// Has `write` push the items of each key, while the page stays within `size` bytes.
    pub(crate) fn fill<K: AsRef<str>, T>(
        mut self,
        size: usize,
        keyed: impl Iterator<Item = (K, T)>,
        mut write: impl FnMut(&mut Self, T),
    ) -> Bytes {
        let mut last: Option<K> = None;
        for (key, value) in keyed {
            let before = self.json.len();
            write(&mut self, value);
            if let Some(last) =
                last.as_ref().filter(|_| self.json.len() > size && before > self.start)
            {
                self.json.truncate(before);
                return self.finish(Some(cursor(last.as_ref())));
            }
            last = Some(key);
        }
        self.finish(None)
    }

    fn finish(mut self, next: Option<String>) -> Bytes {
        let end = next.map_or("]}".to_owned(), |cursor| format!("],\"nextCursor\":\"{cursor}\"}}"));
        self.json.extend(end.as_bytes());
        self.json.into_boxed_slice().into()
    }
}

/// A listing with some items for each skill.
#[derive(Clone, Copy)]
pub(crate) struct Listing {
    /// Its name in the cache.
    pub(crate) kind: &'static str,
    pub(crate) field: &'static str,
    pub(crate) size: usize,
    pub(crate) is_for_model: bool,
}

impl Context {
    /// The page of `listing` at `cursor`. `writer` makes what pushes each skill's items, and may
    /// push some of its own first.
    pub(crate) async fn page<W: FnMut(&mut Page, &Skill)>(
        &self,
        listing: Listing,
        cursor: Option<&str>,
        writer: impl FnOnce(&mut Page, Snapshot) -> W + Send + 'static,
    ) -> Result<Bytes, Error> {
        let last = last_key(cursor)?;
        let snapshot =
            if listing.is_for_model { self.model_skills().await } else { self.skills().await };
        let cache = Some(&self.server.0.cache).filter(|_| !self.settings().is_personal());
        let key = (listing.kind, last.clone());
        if let Some(page) = cache.and_then(|cache| cache.get(&snapshot, &key)) {
            return Ok(page);
        }
        let skills = snapshot.clone();
        let page = blocking(move || {
            let mut page = Page::new(listing.field);
            let write = writer(&mut page, skills.clone());
            let rest = skills.skills_from(&last).filter(|skill| skill.path() != last);
            page.fill(listing.size, rest.map(|skill| (skill.path(), skill)), write)
        })
        .await?;
        if let Some(cache) = cache {
            cache.put(&snapshot, key, &page);
        }
        Ok(page)
    }
}
