//! Plain BM25, from the `bm25` crate with its default English tokenizer and parameters.

use bm25::{Language, SearchEngine, SearchEngineBuilder};

pub(crate) struct Plain(SearchEngine<u32>);

impl Plain {
    pub(crate) fn new(texts: impl Iterator<Item = String>) -> Self {
        Self(SearchEngineBuilder::<u32>::with_corpus(Language::English, texts).build())
    }

    /// Positions, best first. The crate leaves ties unordered, so they are put in order here.
    pub(crate) fn search(&self, query: &str) -> Vec<usize> {
        let mut hits = self.0.search(query, None);
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
        hits.iter().map(|hit| hit.document.id as usize).collect()
    }
}
