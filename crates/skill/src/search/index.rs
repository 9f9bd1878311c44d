//! Gathers the segments that hold the words of some skills, and ranks those skills by BM25F.

use std::{cmp::Reverse, collections::BinaryHeap, fmt, sync::Arc};

use foldhash::HashMap;
use rayon::prelude::*;

use super::{
    segment::{CAPACITY, Counted, PerField, Segment},
    words,
};
use crate::skill::Placement;
use crate::skill::Skill;

// docs/performance.md says how these were measured.
/// What one occurrence weighs in each field.
const WEIGHTS: PerField = [8.0, 4.0, 0.5];
/// How much a long field is discounted. A steeper discount for the body would let one word of a
/// stub outweigh another skill's name.
const LENGTH_DISCOUNTS: PerField = [0.5, 0.5, 0.95];
/// How slowly further occurrences of a word in a skill stop counting.
const SATURATION: f32 = 6.0;
/// The same for the request. A long one repeats what it is about, and mentions much else once.
const REQUEST_SATURATION: f32 = 4.0;
/// The bonus for a word that is all of a skill's name. A part earns the square of its share, since
/// `api` says less of `api-error-handling` than `pdf` does of `pdf`.
const NAME_BONUS: f32 = 1.0;
/// Only so much of a request is read.
const MAX_REQUEST: usize = 16 << 10;
/// Each edit leaves a small segment behind. Beyond this many, they are made into one.
const MAX_SMALL_SEGMENTS: usize = 32;

/// An index over any skills, such as those that a host has gathered from several servers.
///
/// A [remote](Skill::is_remote) skill is known by its name and its description alone.
pub struct SearchIndex {
    skills: Vec<Skill>,
    parts: Vec<Part>,
}

/// A segment, and where each of its skills is in the index, if it is there.
struct Part {
    segment: Arc<Segment>,
    positions: Vec<Option<u32>>,
}

/// The skills of an index that a search may find.
///
/// How rare a word is, and how long a field, is counted among those alone, or the order of the hits
/// would tell of the others.
pub struct Scope {
    is_visible: Vec<bool>,
    size: f32,
    mean_lengths: PerField,
}

impl SearchIndex {
    /// Indexes skills, blocking. It reads the body of each that no index has had before.
    pub fn new(skills: impl IntoIterator<Item = Skill>) -> Self {
        let skills: Vec<_> = skills.into_iter().collect();
        let (mut parts, mut unread) = (HashMap::default(), Vec::new());
        for (position, skill) in (0..).zip(&skills) {
            let place = skill.content().indexed.get().map(|(segment, at)| {
                let part = parts.entry(Arc::as_ptr(&segment)).or_insert_with(|| Part {
                    positions: vec![None; segment.lengths.len()],
                    segment,
                });
                &mut part.positions[usize::from(at)]
            });
            match place {
                Some(place @ None) => *place = Some(position),
                _ => unread.push(position),
            }
        }

        let is_small = |part: &Part| part.positions.len() < CAPACITY / 8;
        let has_many_small = parts.values().filter(|it| is_small(it)).count() > MAX_SMALL_SEGMENTS;
        // Each skill that is still in use holds on to its segment.
        let is_mostly_gone =
            |part: &Part| Arc::strong_count(&part.segment) < part.positions.len() / 4;
        let (wasteful, mut parts): (Vec<_>, Vec<_>) = parts
            .into_values()
            .partition(|part| is_mostly_gone(part) || has_many_small && is_small(part));
        unread.extend(wasteful.into_iter().flat_map(|part| part.positions).flatten());
        parts.extend(unread.chunks(CAPACITY).map(|positions| Part::read(&skills, positions)));
        Self { skills, parts }
    }

    /// The positions of the skills that share a word with `request`, best first, ties in order.
    pub fn search(&self, request: &str) -> impl Iterator<Item = usize> + use<> {
        self.search_in(&self.scope(|_| true), request)
    }

    pub fn skill(&self, position: usize) -> &Skill {
        &self.skills[position]
    }

    pub fn scope(&self, is_visible: impl Fn(&Skill) -> bool) -> Scope {
        let is_visible: Vec<_> = self.skills.iter().map(is_visible).collect();
        let mut sums = [(0.0_f64, 0_u32); 3];
        for part in &self.parts {
            for (position, lengths) in part.positions.iter().zip(&part.segment.lengths) {
                if position.is_some_and(|at| is_visible[at as usize]) {
                    for (sum, length) in sums.iter_mut().zip(lengths) {
                        *sum = (sum.0 + f64::from(*length), sum.1 + u32::from(*length > 0.0));
                    }
                }
            }
        }
        Scope {
            size: is_visible.iter().filter(|is_visible| **is_visible).count() as f32,
            mean_lengths: sums.map(|(sum, count)| (sum / f64::from(count.max(1))).max(1.0) as f32),
            is_visible,
        }
    }

    pub fn search_in(&self, scope: &Scope, request: &str) -> impl Iterator<Item = usize> + use<> {
        let mut words = Vec::new();
        words::each(&request[..request.floor_char_boundary(MAX_REQUEST)], |word| words.push(word));
        words.sort_unstable();
        let (mut scores, mut holders) = (vec![0.0_f32; self.skills.len()], Vec::new());
        for repeats in words.chunk_by(PartialEq::eq) {
            holders.clear();
            for Part { segment, positions } in &self.parts {
                holders.extend(segment.postings(repeats[0]).filter_map(|posting| {
                    let at = usize::from(posting.skill);
                    let position = positions[at].filter(|it| scope.is_visible[*it as usize])?;
                    Some((position, scope.fit(posting.counts(), segment.lengths[at])))
                }));
            }
            let (count, repeats) = (holders.len() as f32, repeats.len() as f32);
            let rarity = ((scope.size - count + 0.5) / (count + 0.5)).ln_1p();
            let weight = rarity * repeats / (repeats + REQUEST_SATURATION);
            holders.iter().for_each(|(position, fit)| scores[*position as usize] += weight * fit);
        }
        // A heap orders only as many hits as are asked for. Positive floats order as their bits do.
        let hits = (0_u32..).zip(scores).filter(|(_, score)| *score > 0.0);
        let mut hits: BinaryHeap<_> = hits.map(|(at, it)| (it.to_bits(), Reverse(at))).collect();
        std::iter::from_fn(move || hits.pop().map(|(_, Reverse(position))| position as usize))
    }
}

impl Scope {
    /// How well a skill with these `lengths` fits a word that it has so many times.
    fn fit(&self, counts: PerField, lengths: PerField) -> f32 {
        let weighted = |field: usize| {
            let discount = LENGTH_DISCOUNTS[field];
            let scale = 1.0 - discount + discount * lengths[field] / self.mean_lengths[field];
            counts[field] * WEIGHTS[field] / scale
        };
        let frequency: f32 = (0..3).map(weighted).sum();
        let share_of_name = counts[0].min(1.0) / lengths[0].max(1.0);
        frequency / (frequency + SATURATION) + NAME_BONUS * share_of_name * share_of_name
    }
}

impl Part {
    /// Makes a segment of the skills at these positions.
    fn read(skills: &[Skill], positions: &[u32]) -> Self {
        let count = |position: &u32| {
            let skill = &skills[*position as usize];
            let name =
                if skill.written_name().is_ascii() { skill.name() } else { skill.written_name() };
            let body = skill.instructions();
            let is_whole = body.is_ok() || skill.is_remote();
            (Counted::new(name, skill.description(), &body.unwrap_or_default()), is_whole)
        };
        let (counted, is_whole): (Vec<_>, Vec<_>) = positions.par_iter().map(count).unzip();
        let segment = Arc::new(Segment::new(counted));
        // A body that could not be read gets another try with the next index.
        for ((at, position), _) in (0..).zip(positions).zip(is_whole).filter(|(_, it)| *it) {
            skills[*position as usize].content().indexed.set(segment.clone(), at);
        }
        Self { segment, positions: positions.iter().copied().map(Some).collect() }
    }
}

impl fmt::Debug for SearchIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SearchIndex").field("skills", &self.skills.len()).finish_non_exhaustive()
    }
}
