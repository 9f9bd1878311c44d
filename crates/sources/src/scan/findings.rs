//! What a scan finds at one path, and what is kept of that for the next scan.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use skillwire_skill::{
    Diagnostic,
    discovery::{DiscoveredSkill, Discovery},
};

use super::disk;

/// What one entry outside any skill turned out to be.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Findings {
    /// Each skill comes before those nested in it.
    pub(super) skills: Vec<DiscoveredSkill>,
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) links: Vec<Link>,
}

/// [`Findings`] in the form that is shared with the catalog.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) discovery: Arc<Discovery>,
    pub(super) links: Box<[Link]>,
}

/// By path under the root.
pub(super) type StoredByPath = BTreeMap<Arc<Path>, Stored>;

impl Stored {
    pub(super) fn new(mut findings: Findings) -> Self {
        findings.skills.shrink_to_fit();
        let discovery = Discovery { skills: findings.skills, diagnostics: findings.diagnostics };
        Self { discovery: discovery.into(), links: findings.links.into() }
    }

    pub(super) fn equals(&self, findings: &Findings) -> bool {
        self.discovery.skills == findings.skills
            && self.discovery.diagnostics == findings.diagnostics
            && *self.links == findings.links
    }

    /// Why it could not be read whole, if another try may well succeed.
    pub(super) fn transient_failure(&self) -> Option<&Diagnostic> {
        let of_skills = self.discovery.skills.iter().flat_map(|skill| &skill.diagnostics);
        self.discovery.diagnostics.iter().chain(of_skills).find(|found| found.problem.is_transient)
    }
}

/// A link, and where it led when it was scanned.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Link {
    path: PathBuf,
    pub(super) target: Option<PathBuf>,
    /// Of the folder that is watched for it, which is another if one above it was replaced.
    identity: Option<(u64, u64)>,
}

impl Link {
    pub(super) fn at(path: &Path) -> Self {
        let target = path.canonicalize().ok();
        let folder = target.iter().flat_map(|real| real.ancestors()).find(|real| real.is_dir());
        Self { path: path.into(), identity: folder.and_then(disk::identity), target }
    }

    #[cfg(feature = "watch")]
    pub(super) fn has_moved(&self) -> bool {
        Self::at(&self.path) != *self
    }
}
