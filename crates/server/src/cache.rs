//! Results that are ready to send, for the latest snapshot.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use foldhash::HashMap;
use skillwire_catalog::{Skill, Snapshot};

/// Room for a few thousand typical results, or the whole listing of 10,000 skills.
const CAPACITY: usize = 16 << 20;

/// A result this large is kept only once it has been made twice: most clients on stdio list once.
const LARGE: usize = 1 << 20;

/// What kind of result, and of what.
pub(crate) type Key = (&'static str, String);

#[derive(Clone)]
pub(crate) struct Ready {
    pub(crate) json: Bytes,
    /// The skill whose instructions it holds, if any. Sending it counts as a load.
    pub(crate) loads: Option<Skill>,
}

impl From<Bytes> for Ready {
    fn from(json: Bytes) -> Self {
        Self { json, loads: None }
    }
}

/// Only a caller who may see a skill gets as far as asking for it here.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    scan: Option<Snapshot>,
    results: HashMap<Key, Option<Ready>>,
    bytes: usize,
}

impl Cache {
    fn of(&self, snapshot: &Snapshot) -> MutexGuard<'_, Contents> {
        let mut contents = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !contents.scan.as_ref().is_some_and(|scan| scan.has_same_uris(snapshot)) {
            *contents = Contents { scan: Some(snapshot.clone()), ..Contents::default() };
        }
        contents
    }

    pub(crate) fn get(&self, snapshot: &Snapshot, key: &Key) -> Option<Ready> {
        self.of(snapshot).results.get(key)?.clone()
    }

    /// Starts afresh when full: what is wanted often is soon back.
    pub(crate) fn put(&self, snapshot: &Snapshot, key: Key, result: Ready) {
        if result.json.len() > CAPACITY / 3 {
            return;
        }
        let mut contents = self.of(snapshot);
        let is_kept = result.json.len() < LARGE || contents.results.contains_key(&key);
        let result = is_kept.then_some(result);
        let size = 100 + key.1.len() + result.as_ref().map_or(0, |result| result.json.len());
        if contents.bytes + size > CAPACITY {
            (contents.results, contents.bytes) = Default::default();
        }
        contents.bytes += size;
        contents.results.insert(key, result);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_result_is_kept_the_second_time_and_none_outlives_its_scan() {
        let (cache, scan, key) = (Cache::default(), Snapshot::default(), ("page", String::new()));
        let result = Bytes::from(vec![0; LARGE]);
        cache.put(&scan, key.clone(), result.clone().into());
        assert!(cache.get(&scan, &key).is_none());
        cache.put(&scan, key.clone(), result.clone().into());
        assert!(cache.get(&scan, &key).unwrap().json == result);
        assert!(cache.get(&Snapshot::default(), &key).is_none());
    }
}
