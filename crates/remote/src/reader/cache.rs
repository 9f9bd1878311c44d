//! Verified content, in memory, within a bound.

use std::sync::Arc;

use lru::LruCache;

/// A source's label, and what names the content there: a digest, or a name and a version.
pub type Key = (String, String);

/// Drops what was used least lately.
pub struct Cache {
    contents: LruCache<Key, Arc<[u8]>>,
    bytes: usize,
    capacity: usize,
}

fn size(key: &Key, content: &[u8]) -> usize {
    key.0.len() + key.1.len() + content.len()
}

impl Cache {
    /// A cache of at most `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        Self { contents: LruCache::unbounded(), bytes: 0, capacity }
    }

    /// The content under `key`, if it is still there.
    pub fn get(&mut self, key: &Key) -> Option<Arc<[u8]>> {
        self.contents.get(key).cloned()
    }

    /// Keeps `content`, unless that alone is too large.
    pub fn put(&mut self, key: Key, content: &[u8]) {
        if size(&key, content) > self.capacity {
            return;
        }
        self.bytes += size(&key, content);
        self.bytes -=
            self.contents.push(key, content.into()).map_or(0, |(key, old)| size(&key, &old));
        while self.bytes > self.capacity
            && let Some((key, old)) = self.contents.pop_lru()
        {
            self.bytes -= size(&key, &old);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_least_used_gives_way() {
        let key = |name: &str| (String::new(), name.to_owned());
        let mut cache = super::Cache::new(25);
        for name in ["a", "b", "a", "c"] {
            cache.put(key(name), &[0; 10]);
        }
        cache.put(key("d"), &[0; 30]);
        assert_eq!(
            ["a", "b", "c", "d"].map(|name| cache.get(&key(name)).is_some()),
            [true, false, true, false]
        );
    }
}
