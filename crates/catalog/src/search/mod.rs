//! Ranks skills for a request in plain words: BM25F over name, description and body.

pub(crate) mod ranking;
mod words;

use rayon::prelude::*;

pub use self::ranking::{SearchIndex, Terms};
use crate::{skill::Skill, snapshot::Snapshot};

impl Skill {
    /// Its words, for a [`SearchIndex`]. The first call reads the body, blocking.
    pub fn terms(&self) -> &Terms {
        self.0.content.terms.get_or_init(|| {
            let name =
                if self.written_name().is_ascii() { self.name() } else { self.written_name() };
            Terms::new(name, self.description(), &self.instructions().unwrap_or_default())
        })
    }
}

impl Snapshot {
    /// The skills that fit `query`, best first; ties are in order of path.
    ///
    /// The first search reads every body, blocking. After a reload, it reads those that changed.
    pub fn search(&self, query: &str) -> impl Iterator<Item = &Skill> + use<'_> {
        let skills = &self.tables.skills;
        let index = self.tables.search.get_or_init(|| {
            SearchIndex::new(skills.par_iter().map(Skill::terms).collect::<Vec<_>>())
        });
        let is_visible: Vec<_> = skills.iter().map(|skill| self.shows(skill)).collect();
        index.search_among(query, &is_visible).into_iter().map(|at| &skills[at])
    }
}
