//! Messages on their way out. The eras' results differ only here.

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};
use skillwire_protocol::mcp::{Era, meta};

use super::{Error, Id, json};

/// How long a client may keep a result.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Freshness {
    /// Not a result that MCP caches.
    Uncached,
    /// Content, which clients keep by its digest. An old copy would only fail to verify.
    Content { is_private: bool },
    /// A listing.
    Listing { is_private: bool },
    /// The result of an SDK user's method, which is sent as it is.
    Foreign,
}

/// A result, less what its era adds.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    /// A JSON object. It may be shared with the cache, and is never copied.
    pub(crate) json: Bytes,
    pub(crate) freshness: Freshness,
}

impl Answer {
    pub(crate) fn uncached(result: &impl Serialize) -> Self {
        Self { json: json(result), freshness: Freshness::Uncached }
    }
}

/// The ends of modern results, written once: uncached, then content and listing, public and private.
pub(crate) struct Stamp([Bytes; 5]);

impl Stamp {
    const LISTING_TTL_MS: u64 = 30_000;

    pub(crate) fn new(info: &Value) -> Self {
        let hints = |ttl, scope| format!(r#""ttlMs":{ttl},"cacheScope":"{scope}","#);
        let ttl = Self::LISTING_TTL_MS;
        let hints = [
            String::new(),
            hints(0, "public"),
            hints(0, "private"),
            hints(ttl, "public"),
            hints(ttl, "private"),
        ];
        let meta = json!({meta::SERVER_INFO: info});
        Self(
            hints.map(|hints| {
                format!(r#","resultType":"complete",{hints}"_meta":{meta}}}}}"#).into()
            }),
        )
    }

    fn end(&self, freshness: Freshness) -> Option<&Bytes> {
        self.0.get(match freshness {
            Freshness::Uncached => 0,
            Freshness::Content { is_private } => 1 + usize::from(is_private),
            Freshness::Listing { is_private } => 3 + usize::from(is_private),
            Freshness::Foreign => return None,
        })
    }
}

/// One message, in parts that are written one after another.
#[derive(Debug)]
pub(crate) struct Frame(pub(crate) [Bytes; 3]);

impl Frame {
    pub(crate) fn whole(message: &impl Serialize) -> Self {
        Self([json(message), Bytes::new(), Bytes::new()])
    }

    pub(crate) fn result(id: &Id, answer: Answer, era: Era, stamp: &Stamp) -> Self {
        let mut head = Vec::with_capacity(64);
        head.extend(br#"{"jsonrpc":"2.0","id":"#);
        serde_json::to_writer(&mut head, id).expect("an id is JSON");
        head.extend(br#","result":"#);
        let Answer { mut json, freshness } = answer;
        let Some(end) = stamp.end(freshness).filter(|_| era == Era::Modern) else {
            return Self([head.into(), json, Bytes::from_static(b"}")]);
        };
        // Reopen the object. If it is empty, the end must lose its comma.
        json.truncate(json.len() - 1);
        let end = end.slice(usize::from(json.len() == 1)..);
        Self([head.into(), json, end])
    }

    /// An error that belongs to no known request has no `id` at all.
    pub(crate) fn error(id: Option<&Id>, error: &Error) -> Self {
        Self::whole(&match id {
            Some(id) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
            None => json!({"jsonrpc": "2.0", "error": error}),
        })
    }
}
