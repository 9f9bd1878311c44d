//! The BM25F ranking, over any texts.

use foldhash::{HashMap, HashMapExt};

use super::words;

/// For the name, the description and the body: what one occurrence weighs, and how much a long
/// field is discounted. docs/search.md says how these were measured. A steeper discount for the
/// body would let one word of a stub outweigh another skill's name.
const FIELDS: [(f32, f32); 3] = [(8.0, 0.5), (4.0, 0.5), (1.0, 0.8)];
/// How slowly further occurrences of a word stop counting.
const SATURATION: f32 = 6.0;
/// Only so much of a body is indexed, and of a query read.
const MAX_BODY: usize = 256 << 10;
const MAX_QUERY: usize = 4 << 10;

/// The words of one skill, counted.
#[derive(Clone, Debug)]
pub struct Terms {
    counts: Box<[(words::Word, [u8; 3])]>,
    lengths: [u32; 3],
}

impl Terms {
    /// Counts the words of a skill. `body` is Markdown, and may be empty.
    pub fn new(name: &str, description: &str, body: &str) -> Self {
        let (mut counts, mut lengths) = (HashMap::<_, [u8; 3]>::new(), [0; 3]);
        let mut count = |field: usize, text: &str| {
            words::each(text, |word| {
                let count = &mut counts.entry(word).or_default()[field];
                *count = count.saturating_add(1);
                lengths[field] += 1;
            });
        };
        count(0, name);
        count(1, description);
        crate::markdown::prose(&body[..body.floor_char_boundary(MAX_BODY)])
            .for_each(|text| count(2, &text));
        Self { counts: counts.into_iter().collect(), lengths }
    }
}

/// An index over any skills, such as those that a host has gathered from several servers.
#[derive(Debug)]
pub struct SearchIndex {
    /// For each word, the skills that have it, and how often in each field.
    postings: HashMap<words::Word, Vec<(u32, [u8; 3])>>,
    /// For each skill, the words in each field.
    lengths: Vec<[u32; 3]>,
}

impl SearchIndex {
    /// Indexes skills, which are then known by their position.
    pub fn new<'a>(skills: impl IntoIterator<Item = &'a Terms>) -> Self {
        let (mut postings, mut lengths) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (at, terms) in (0..).zip(skills) {
            lengths.push(terms.lengths);
            for (word, counts) in &terms.counts {
                postings.entry(*word).or_default().push((at, *counts));
            }
        }
        Self { postings, lengths }
    }

    /// The positions of the skills that share a word with `query`, best first, ties in order.
    pub fn search(&self, query: &str) -> Vec<usize> {
        self.search_among(query, &vec![true; self.lengths.len()])
    }

    /// Ranks as an index of the visible skills alone would. How rare a word is, and how long a
    /// field, is counted among those, or the order would tell of the others.
    pub(super) fn search_among(&self, query: &str, is_visible: &[bool]) -> Vec<usize> {
        let mut words = Vec::new();
        words::each(&query[..query.floor_char_boundary(MAX_QUERY)], |word| words.push(word));
        words.sort_unstable();
        words.dedup();
        let visible = self.lengths.iter().zip(is_visible).filter(|(_, is_visible)| **is_visible);
        let means = [0, 1, 2].map(|field| {
            let lengths = visible.clone().map(|(it, _)| it[field]).filter(|length| *length > 0);
            let (sum, count) = lengths.fold((0, 0), |(sum, n), it| (sum + u64::from(it), n + 1));
            (sum as f32 / count.max(1) as f32).max(1.0)
        });
        let (size, mut scores) = (visible.count() as f32, vec![0.0_f32; self.lengths.len()]);
        for postings in words.iter().filter_map(|word| self.postings.get(word)) {
            let postings = postings.iter().filter(|(at, _)| is_visible[*at as usize]);
            let holders = postings.clone().count() as f32;
            let rarity = ((size - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &(at, counts) in postings {
                let weighted = |field: usize| {
                    let ((weight, discount), length) =
                        (FIELDS[field], self.lengths[at as usize][field]);
                    let scale = 1.0 - discount + discount * length as f32 / means[field];
                    f32::from(counts[field]) * weight / scale
                };
                let frequency: f32 = (0..3).map(weighted).sum();
                scores[at as usize] += rarity * frequency / (frequency + SATURATION);
            }
        }
        let mut hits: Vec<usize> = (0..scores.len()).filter(|at| scores[*at] > 0.0).collect();
        hits.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        hits
    }
}
