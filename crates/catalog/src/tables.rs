//! The lookup tables behind a snapshot.

use std::{
    collections::hash_map::Entry,
    path::Path,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use foldhash::{HashMap, HashMapExt};

use crate::{
    diagnostic::Diagnostic,
    place::{Placement, place},
    skill::Skill,
};

pub(crate) struct Tables {
    /// In order of path.
    pub(crate) skills: Vec<Skill>,
    pub(crate) by_path: HashMap<Arc<str>, u32>,
    /// The skills that bear a name, legal or written: the first, and any others.
    pub(crate) by_name: HashMap<Arc<str>, (u32, Vec<u32>)>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) conflicts: UriConflicts,
    /// Made when it is first needed.
    pub(crate) by_location: OnceLock<HashMap<Box<Path>, u32>>,
    #[cfg(feature = "search")]
    pub(crate) search: OnceLock<crate::search::ranking::SearchIndex>,
}

/// What it takes to place the skills again without some of them. Empty if none displaced another.
#[derive(Default)]
pub(crate) struct UriConflicts {
    /// Every skill that wanted a URI, served or not.
    skills: Vec<Skill>,
    /// The positions of those that were moved or pushed out.
    displaced: Vec<usize>,
    /// The outcomes for the latest few choices among `skills`.
    outcomes: Mutex<HashMap<Vec<bool>, Arc<Tables>>>,
}

impl Tables {
    pub(crate) fn placed(placement: Placement, mut diagnostics: Vec<Diagnostic>) -> Arc<Self> {
        let Placement { skills, displaced, diagnostics: of_placing } = placement;
        diagnostics.extend(of_placing);
        diagnostics.sort_by(|a, b| {
            (a.path().as_os_str(), a.line()).cmp(&(b.path().as_os_str(), b.line()))
        });
        let mut conflicts = UriConflicts::default();
        if !displaced.is_empty() {
            conflicts.skills = skills.iter().map(|(skill, _)| skill.clone()).collect();
            conflicts.displaced = displaced;
        }
        let served = skills.into_iter().filter_map(|(skill, is_served)| is_served.then_some(skill));
        Arc::new(Self { diagnostics, conflicts, ..Self::new(served.collect(), |_| true) })
    }

    pub(crate) fn new(
        mut skills: Vec<Skill>,
        is_findable_by_name: impl Fn(&Skill) -> bool,
    ) -> Self {
        skills.sort_by(|a, b| a.path().cmp(b.path()));
        skills.dedup_by(|a, b| a.path() == b.path());
        let mut by_path = HashMap::with_capacity(skills.len());
        let mut by_name = HashMap::<_, (_, Vec<_>)>::with_capacity(skills.len());
        for (at, skill) in (0..).zip(&skills) {
            by_path.insert(skill.0.path.clone(), at);
            let document = skill.document();
            let names = [&document.name].into_iter().chain(&document.written_name);
            for name in names.filter(|_| is_findable_by_name(skill)) {
                match by_name.entry(name.clone()) {
                    Entry::Vacant(entry) => _ = entry.insert((at, Vec::new())),
                    Entry::Occupied(entry) => entry.into_mut().1.push(at),
                }
            }
        }
        Self {
            skills,
            by_path,
            by_name,
            diagnostics: Vec::new(),
            conflicts: UriConflicts::default(),
            by_location: Default::default(),
            #[cfg(feature = "search")]
            search: Default::default(),
        }
    }
}

impl UriConflicts {
    /// The tables as they would be with only the visible skills, if those would lie elsewhere then.
    pub(crate) fn without_hidden(
        &self,
        is_visible: &dyn Fn(&Skill) -> bool,
    ) -> Option<Arc<Tables>> {
        const REMEMBERED: usize = 16;
        if !self.displaced.iter().any(|at| is_visible(&self.skills[*at])) {
            return None;
        }
        let choice: Vec<_> = self.skills.iter().map(is_visible).collect();
        if !choice.contains(&false) {
            return None;
        }
        let mut outcomes = self.outcomes.lock().unwrap_or_else(PoisonError::into_inner);
        if outcomes.len() >= REMEMBERED && !outcomes.contains_key(&choice) {
            outcomes.clear();
        }
        let outcome = outcomes.entry(choice).or_insert_with_key(|choice| {
            let visible = self.skills.iter().zip(choice).filter(|(_, is_visible)| **is_visible);
            Tables::placed(place(visible.map(|(skill, _)| skill.clone()).collect()), Vec::new())
        });
        Some(outcome.clone())
    }
}
