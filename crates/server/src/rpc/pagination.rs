//! One page of a listing. A cursor names the last key served, so it outlives a reload and works on
//! any replica.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use serde::Serialize;
use skillwire_protocol::jsonrpc::ErrorObject;

const MARK: &str = "after:";
/// How the last page of a listing ends.
const END: &str = "]}";
const LARGE: usize = 64 << 10;
const MOST_RESERVED: usize = 16 << 20;

fn cursor(last_key: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode([MARK, last_key].concat())
}

/// The key that a cursor names. Every key sorts after the empty one, which no cursor gives.
pub(crate) fn last_key(cursor: Option<&str>) -> Result<String, ErrorObject> {
    let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) else { return Ok(String::new()) };
    let text =
        BASE64_URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.and_then(|text| text.strip_prefix(MARK).map(str::to_owned)).ok_or_else(foreign_cursor)
}

pub(crate) fn foreign_cursor() -> ErrorObject {
    ErrorObject::invalid_params(
        "the cursor is not one that this server gave; list again without it",
    )
}

/// Whether a [finished](Page::finish) page has a `nextCursor`.
pub(crate) fn has_next(page: &[u8]) -> bool {
    !page.ends_with(END.as_bytes())
}

/// A result whose one field is an array, and perhaps `nextCursor`.
pub(crate) struct Page {
    json: Vec<u8>,
    /// Where the first item goes.
    start: usize,
}

impl Page {
    pub(crate) fn new(field: &str) -> Self {
        let json = format!("{{\"{field}\":[").into_bytes();
        Self { start: json.len(), json }
    }

    pub(crate) fn size(&self) -> usize {
        self.json.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.json.len() == self.start
    }

    /// Adds the items of a finished page that has the same field, and no `nextCursor`.
    pub(crate) fn append(&mut self, page: &[u8]) {
        let items = &page[self.start..page.len() - END.len()];
        if !self.is_empty() && !items.is_empty() {
            self.json.push(b',');
        }
        self.json.extend(items);
    }

    pub(crate) fn push(&mut self, item: &impl Serialize) {
        if !self.is_empty() {
            self.json.push(b',');
        }
        serde_json::to_writer(&mut self.json, item).expect("our types are JSON");
    }

    /// Has `write` push the items of each key, while the page stays within `size` bytes. If there
    /// are more, gives the last key that is on the page.
    pub(crate) fn fill<K: AsRef<str>, T>(
        &mut self,
        size: usize,
        keyed: impl Iterator<Item = (K, T)>,
        mut write: impl FnMut(&mut Self, T),
    ) -> Option<String> {
        let mut last: Option<K> = None;
        for (key, value) in keyed {
            let before = self.size();
            // Doubling up to megabytes would leave each smaller buffer behind in the heap. What is
            // reserved and not written takes no memory.
            if before > LARGE && size <= MOST_RESERVED {
                self.json.reserve((2 * size).saturating_sub(before));
            }
            write(self, value);
            if let Some(last) = &last
                && self.size() > size
                && before > self.start
            {
                self.json.truncate(before);
                return Some(last.as_ref().into());
            }
            last = Some(key);
        }
        None
    }

    pub(crate) fn finish(mut self, last_key: Option<String>) -> Bytes {
        let end =
            last_key.map_or(END.into(), |key| format!("],\"nextCursor\":\"{}\"}}", cursor(&key)));
        self.json.extend(end.as_bytes());
        self.json.into_boxed_slice().into()
    }
}
