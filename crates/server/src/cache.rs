//! The one cache of encoded results.
//!
//! A result is keyed by the content that it was made from, so an entry never goes stale, and
//! callers who see the same skills share it. A key can only be made from a skill or a snapshot that
//! the caller's view has given, so the cache needs no access rules of its own.

use bytes::Bytes;
use foldhash::fast::RandomState;
use quick_cache::{OptionsBuilder, Weighter, sync};
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::Digest;

/// A result this large is kept only once it has been made twice: most clients on stdio list once.
const LARGE: usize = 1 << 20;
/// About how many bytes an entry takes beside its text.
const OVERHEAD: usize = 150;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    kind: &'static str,
    content: Digest,
    /// Whatever else the result depends on, such as a cursor.
    variant: String,
}

impl Key {
    pub(crate) fn of_skill(kind: &'static str, skill: &Skill, variant: &str) -> Self {
        Self { kind, content: skill.fingerprint(), variant: variant.into() }
    }

    /// `version` is that of a file of the site that was made from a view's snapshot.
    #[cfg(feature = "http")]
    pub(crate) fn of_site_file(version: Digest, path: &str) -> Self {
        Self { kind: "site", content: version, variant: path.into() }
    }

    /// For a result that depends on nothing but a text that the caller was given.
    #[cfg(feature = "page")]
    pub(crate) fn of_text(kind: &'static str, text: &str, variant: &str) -> Self {
        Self { kind, content: Digest::of(text), variant: variant.into() }
    }

    pub(crate) fn of_snapshot(kind: &'static str, snapshot: &Snapshot, variant: &str) -> Self {
        Self { kind, content: snapshot.fingerprint(), variant: variant.into() }
    }
}

pub(crate) struct Cache {
    capacity: usize,
    /// `None` marks a large result that has been made once.
    results: sync::Cache<Key, Option<Bytes>, BySize, RandomState>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Key, Option<Bytes>> for BySize {
    fn weight(&self, key: &Key, result: &Option<Bytes>) -> u64 {
        (OVERHEAD + key.variant.len() + result.as_ref().map_or(0, Bytes::len)) as u64
    }
}

impl Cache {
    pub(crate) fn new(capacity: usize) -> Self {
        // In one shard, so that a large result has all of the room to fit in.
        let mut options = OptionsBuilder::new();
        options.shards(1).weight_capacity(capacity as u64).estimated_items_capacity(1000);
        let options = options.build().expect("both capacities are set");
        let results =
            sync::Cache::with_options(options, BySize, Default::default(), Default::default());
        Self { capacity, results }
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Bytes> {
        self.results.get(key)?
    }

    pub(crate) fn put(&self, key: Key, result: &Bytes) {
        if result.len() + key.variant.len() <= self.capacity / 3 {
            let is_kept = result.len() < LARGE || self.results.contains_key(&key);
            self.results.insert(key, is_kept.then(|| result.clone()));
        }
    }

    /// For a result that is quick to make.
    pub(crate) fn get_or_put(&self, key: Key, make: impl FnOnce() -> Bytes) -> Bytes {
        self.get(&key).unwrap_or_else(|| {
            let result = make();
            self.put(key, &result);
            result
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_result_is_kept_the_second_time_and_the_cache_stays_in_its_bounds() {
        let key = |variant| Key::of_snapshot("page", &Snapshot::default(), variant);
        let (cache, result) = (Cache::new(3 * LARGE + 100), Bytes::from(vec![0; LARGE]));
        cache.put(key("a"), &result);
        assert!(cache.get(&key("a")).is_none());
        cache.put(key("a"), &result);
        assert!(cache.get(&key("a")).unwrap() == result);
        for variant in ["b", "b", "c", "c"] {
            cache.put(key(variant), &result);
        }
        let kept = ["a", "b", "c"].into_iter().filter(|it| cache.get(&key(it)).is_some());
        assert_eq!(kept.count(), 2);
    }
}
