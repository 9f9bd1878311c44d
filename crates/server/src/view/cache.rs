//! The one cache of encoded results.
//!
//! A result is keyed by the content that it was made from, so an entry never goes stale, and
//! callers who see the same skills share it. A key can only be made from a skill or a snapshot that
//! the caller's view has given, so the cache needs no access rules of its own.

use std::sync::{
    Weak,
    atomic::{AtomicI64, Ordering},
};

use bytes::Bytes;
use foldhash::fast::RandomState;
use quick_cache::{OptionsBuilder, Weighter, sync};
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::Digest;
use skillwire_skill::skill::Placement;

/// A result this large is kept only once it has been made twice: most clients on stdio list once.
const LARGE: usize = 1 << 20;
/// About how many bytes an entry takes beside its text.
const OVERHEAD: usize = 150;
const SWEEP_AFTER: i64 = 1 << 20;

/// Names a result, and knows what it is made from.
#[derive(Clone)]
pub(crate) struct Key {
    name: Name,
    origin: Origin,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Name {
    kind: &'static str,
    content: Digest,
    /// Whatever else the result depends on, such as a cursor.
    variant: String,
}

/// The skill or the snapshot that a result was made from. Once that is gone, nobody asks for the result.
type Origin = Option<Weak<dyn Send + Sync>>;

impl Key {
    fn new(kind: &'static str, content: Digest, variant: &str, origin: Origin) -> Self {
        Self { name: Name { kind, content, variant: variant.into() }, origin }
    }

    pub(crate) fn of_skill(kind: &'static str, skill: &Skill, variant: &str) -> Self {
        Self::new(kind, skill.fingerprint(), variant, Some(skill.downgrade()))
    }

    /// `version` is that of a file of the site that was made from a view's snapshot.
    #[cfg(feature = "http")]
    pub(crate) fn of_site_file(version: Digest, path: &str) -> Self {
        Self::new("site", version, path, None)
    }

    /// For a result that depends on nothing but a text that the caller was given.
    #[cfg(feature = "page")]
    pub(crate) fn of_text(kind: &'static str, text: &str, variant: &str) -> Self {
        Self::new(kind, Digest::of(text), variant, None)
    }

    pub(crate) fn of_snapshot(kind: &'static str, snapshot: &Snapshot, variant: &str) -> Self {
        Self::new(kind, snapshot.fingerprint(), variant, Some(snapshot.downgrade()))
    }
}

#[derive(Clone)]
struct Entry {
    /// `None` marks a large result that has been made once.
    result: Option<Bytes>,
    origin: Origin,
}

pub(crate) struct Cache {
    capacity: usize,
    entries: sync::Cache<Name, Entry, BySize, RandomState>,
    /// How many more bytes may be put before the results of old editions are dropped.
    until_sweep: AtomicI64,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Name, Entry> for BySize {
    fn weight(&self, name: &Name, entry: &Entry) -> u64 {
        (OVERHEAD + name.variant.len() + entry.result.as_ref().map_or(0, Bytes::len)) as u64
    }
}

impl Cache {
    pub(crate) fn new(capacity: usize) -> Self {
        // In one shard, so that a large result has all of the room to fit in.
        let mut options = OptionsBuilder::new();
        options.shards(1).weight_capacity(capacity as u64).estimated_items_capacity(1000);
        let options = options.build().expect("both capacities are set");
        let entries =
            sync::Cache::with_options(options, BySize, Default::default(), Default::default());
        Self { capacity, entries, until_sweep: SWEEP_AFTER.into() }
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Bytes> {
        self.entries.get(&key.name)?.result
    }

    pub(crate) fn put(&self, Key { name, origin }: Key, result: &Bytes) {
        if result.len() + name.variant.len() > self.capacity / 3 {
            return;
        }
        // Under steady edits, old editions would otherwise take all the room, and keep it.
        if self.until_sweep.fetch_sub(result.len() as i64, Ordering::Relaxed) < 0 {
            self.until_sweep.store(SWEEP_AFTER, Ordering::Relaxed);
            self.entries.retain(|_, it| it.origin.as_ref().is_none_or(|it| it.strong_count() > 0));
        }
        let is_kept = result.len() < LARGE || self.entries.contains_key(&name);
        self.entries.insert(name, Entry { result: is_kept.then(|| result.clone()), origin });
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
        let snapshot = Snapshot::default();
        let key = |variant| Key::of_snapshot("page", &snapshot, variant);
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

        let keys = ["a", "b", "c"].map(key);
        drop(snapshot);
        (0..3).for_each(|_| cache.put(Key::new("other", Digest::of(""), "", None), &result));
        assert!(keys.iter().all(|key| cache.get(key).is_none()));
    }
}
