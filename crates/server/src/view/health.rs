//! How the sources are doing, as far as one caller may know.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use skillwire_catalog::{Diagnostic, Distinct, Skill, Snapshot, SourceStatus};

use super::View;

pub(crate) struct Health {
    /// Those that the caller has anything of.
    pub(crate) sources: Vec<SourceHealth>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The searches that found nothing, with their counts. Anyone's are here, so only a caller who
    /// sees all skills gets them.
    pub(crate) misses: Option<Vec<(String, u64)>>,
}

pub(crate) struct SourceHealth {
    pub(crate) source: SourceStatus,
    pub(crate) skills: usize,
    /// Whether the caller may see all of it. If not, its error could name a hidden skill.
    pub(crate) is_whole: bool,
}

impl View {
    /// Each source by its number, to say where a visible skill is from. No error is given.
    pub(crate) fn sources(&self) -> Vec<SourceStatus> {
        let mut sources = self.library.catalog.status();
        sources.iter_mut().for_each(|source| source.error = None);
        sources
    }

    /// `visible` is what [`Self::skills`] gave. This may block.
    pub(crate) fn health(&self, visible: &Snapshot) -> Health {
        let whole = self.library.catalog.current().unwrap_or_default();
        let shown: HashSet<&Path> = visible.skills().map(Skill::location).collect();
        let hidden = whole.skills().filter(|it| !shown.contains(it.location()));
        let hidden: HashMap<_, _> = hidden.map(|it| (it.location(), it.source_number())).collect();
        let sees_all = hidden.is_empty() && self.covers(None);
        // A skipped skill is in no snapshot, so the rules are asked about the place where it would be.
        let is_shown = |found: &&Diagnostic| {
            sees_all
                || !found.tells_of_another_skill()
                    && !found.path().ancestors().any(|above| hidden.contains_key(above))
                    && found.place().is_some_and(|place| self.covers(Some(place)))
        };
        let diagnostics: Vec<_> = whole.diagnostics().iter().filter(is_shown).cloned().collect();
        let mut counts = HashMap::<_, usize>::new();
        for skill in Distinct::new(visible.clone()).by_folder() {
            *counts.entry(skill.source_number()).or_default() += 1;
        }
        let describe = |(number, source): (usize, SourceStatus)| {
            let is_whole =
                self.covers(source.prefix.as_deref()) && !hidden.values().any(|it| *it == number);
            let skills = counts.get(&number).copied().unwrap_or(0);
            let is_known =
                skills > 0 || diagnostics.iter().any(|it| it.source_number() == Some(number));
            (is_whole || is_known).then_some(SourceHealth { source, skills, is_whole })
        };
        Health {
            sources: self
                .library
                .catalog
                .status()
                .into_iter()
                .enumerate()
                .filter_map(describe)
                .collect(),
            diagnostics,
            misses: sees_all.then(|| self.misses().most_frequent_first()),
        }
    }
}
