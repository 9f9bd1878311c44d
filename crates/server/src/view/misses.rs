//! The searches that found nothing, which tell an operator what skills people want.

use std::{
    collections::VecDeque,
    sync::{Mutex, PoisonError},
};

use skillwire_protocol::text::{one_line, shorten};

const MAX_QUERIES: usize = 200;
const MAX_CHARACTERS: usize = 200;

/// The latest such queries, each with its count. The newest is first.
#[derive(Default)]
pub(crate) struct Misses(Mutex<VecDeque<(String, u64)>>);

impl Misses {
    pub(crate) fn record(&self, query: &str) {
        let query = one_line(&shorten(query, MAX_CHARACTERS)).to_lowercase();
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let before = known.iter().position(|(it, _)| *it == query).and_then(|at| known.remove(at));
        known.push_front((query, before.map_or(1, |(_, count)| count + 1)));
        known.truncate(MAX_QUERIES);
    }

    pub(crate) fn most_frequent_first(&self) -> Vec<(String, u64)> {
        let mut all = Vec::from(self.0.lock().unwrap_or_else(PoisonError::into_inner).clone());
        all.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_that_recurs_outlives_any_number_of_others() {
        let misses = Misses::default();
        for number in 0..1000 {
            misses.record(&number.to_string());
            misses.record(" Green  tea");
        }
        let all = misses.most_frequent_first();
        assert_eq!((all.len(), &all[0]), (MAX_QUERIES, &("green tea".to_owned(), 1000)));
    }
}
