//! The diagnostics of a snapshot, in a form that a change updates without copying the rest.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use imbl::OrdMap;

use skillwire_skill::{
    Diagnostic,
    discovery::{DiscoveredSkill, Discovery, filters::join},
    files::names,
    skill::Placement,
};

use crate::uris::{assignment::Assignment, place::first_sightings};

/// Which diagnostics of one [`Discovery`] are to be shown.
pub(crate) struct Report {
    pub(crate) discovery: Arc<Discovery>,
    /// Whether to show those that are about none of its skills.
    pub(crate) shows_own: bool,
    /// The position of each skill to show them for, and any diagnostic that stands in for them.
    pub(crate) skills: Vec<(usize, Option<Diagnostic>)>,
}

#[derive(Clone, Default)]
pub(crate) struct Reports {
    /// By the number of the source and the path there.
    pub(crate) by_discovery: OrdMap<(usize, Arc<Path>), Arc<Report>>,
    /// Those about a whole source, or about the filters.
    pub(crate) general: Vec<Diagnostic>,
    /// By the number of the source.
    pub(crate) tops: Vec<Top>,
}

/// Where the paths of a source's diagnostics start.
#[derive(Clone, Default)]
pub(crate) struct Top {
    pub(crate) source: usize,
    #[cfg_attr(not(feature = "publish"), expect(dead_code))]
    pub(crate) name: String,
    pub(crate) prefix: Option<String>,
    pub(crate) path: PathBuf,
}

impl Top {
    /// A copy of a diagnostic of this source, with its place filled in.
    pub(crate) fn locate(&self, diagnostic: &Diagnostic) -> Diagnostic {
        let under = diagnostic.path().strip_prefix(&self.path).ok().map(names::folder);
        let place = under.map(|it| join(self.prefix.as_deref().unwrap_or_default(), &it));
        let mut located = diagnostic.clone();
        located.place = place.map(|place| (self.source, place).into());
        located
    }
}

impl Reports {
    /// All diagnostics, in order of path and line. A file that is reached in several ways is
    /// reported once.
    pub(crate) fn collect(&self, assignment: &Assignment) -> Vec<Diagnostic> {
        let (mut all, mut sightings) = (Vec::new(), Vec::new());
        for ((source, _), report) in &self.by_discovery {
            if report.shows_own {
                let own = report.discovery.diagnostics.iter();
                all.extend(own.map(|it| self.tops[*source].locate(it)));
            }
            for (at, refusal) in &report.skills {
                sightings.push((*source, &report.discovery.skills[*at], refusal));
            }
        }
        all.extend_from_slice(&self.general);
        let is_first = first_sightings(
            sightings.iter().map(|(_, it, _)| (it.identity.as_deref(), it.is_linked)),
        );
        for ((source, skill, refusal), is_first) in sightings.into_iter().zip(is_first) {
            if is_first && !is_served_from_elsewhere(source, skill, assignment) {
                let shown = refusal.as_ref().map_or(&skill.diagnostics[..], std::slice::from_ref);
                all.extend(shown.iter().map(|it| self.tops[source].locate(it)));
            }
        }
        all.extend(assignment.diagnostics().cloned());
        all.sort_by(|a, b| (a.path().as_os_str(), a.line()).cmp(&(b.path().as_os_str(), b.line())));
        all
    }
}

/// Whether an earlier sighting of the same file is served. It may have no diagnostics of its own.
fn is_served_from_elsewhere(
    source: usize,
    skill: &DiscoveredSkill,
    assignment: &Assignment,
) -> bool {
    let served = skill.identity.as_deref().and_then(|real| assignment.tables.read_from(real));
    served.is_some_and(|served| {
        let (origin, file) = (served.origin(), &served.content().main_location);
        (origin.is_linked, origin.source, file) < (skill.is_linked, source, &skill.file)
    })
}
