//! The catalog at one moment, as one caller may see it.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use skillwire_protocol::{Digest, SKILL_FILE, SkillUri};
use unicode_normalization::UnicodeNormalization;

use crate::{
    diagnostic::{Diagnostic, Severity},
    file::File,
    lookup::LookupError,
    place::Placement,
    skill::Skill,
    tables::Tables,
};

/// The skills of a catalog at one moment. Immutable, and cheap to clone.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) tables: Arc<Tables>,
    /// The tables before any access rule was applied.
    scan: Arc<Tables>,
    filter: Option<Filter>,
    fingerprint: Arc<OnceLock<Digest>>,
}

type Filter = Arc<dyn Fn(&Skill) -> bool + Send + Sync>;

impl Snapshot {
    pub(crate) fn new(placement: Placement, diagnostics: Vec<Diagnostic>) -> Self {
        let tables = Tables::placed(placement, diagnostics);
        Self { scan: tables.clone(), tables, filter: None, fingerprint: Arc::default() }
    }

    fn with_tables(&self, tables: Arc<Tables>) -> Self {
        Self { tables, scan: self.scan.clone(), filter: None, fingerprint: Arc::default() }
    }

    /// These skills and `others`, which are known by their paths alone, so that no name changes its
    /// meaning. One whose path is taken is left out.
    pub fn with(&self, others: impl IntoIterator<Item = Skill>) -> Self {
        let skills = self.skills().cloned().chain(others).collect();
        self.with_tables(Tables::new(skills, |skill| self.is_findable_by_name(skill)).into())
    }

    fn is_findable_by_name(&self, skill: &Skill) -> bool {
        self.named(skill.name()).any(|bearer| bearer.path() == skill.path())
    }

    /// The same moment, as if only the skills that pass `is_visible` had ever existed.
    ///
    /// Every lookup, listing, search and hint of the result keeps to them, and one that lost its URI
    /// to a hidden skill has it back. A visible skill keeps the files of those nested in it; see
    /// [`Self::restrict_files`].
    pub fn restrict(&self, is_visible: impl Fn(&Skill) -> bool + Send + Sync + 'static) -> Self {
        let narrowed = self.filtered(is_visible);
        match self.tables.conflicts.without_hidden(&|skill| narrowed.shows(skill)) {
            Some(tables) => self.with_tables(tables),
            None => narrowed,
        }
    }

    /// The same skills, each with only the supporting files that pass `is_visible`.
    ///
    /// This looks at every file, so keep the result for as long as the snapshot is the latest.
    pub fn restrict_files(&self, is_visible: impl Fn(&Skill, &File) -> bool) -> Self {
        let trimmed =
            self.skills().map(|skill| skill.with_fewer_files(|file| is_visible(skill, file)));
        let trimmed: Vec<_> = trimmed.collect();
        if trimmed.iter().all(Option::is_none) {
            return self.clone();
        }
        let skills = trimmed.into_iter().zip(self.skills());
        let skills = skills.map(|(trimmed, whole)| trimmed.unwrap_or_else(|| whole.clone()));
        self.with_tables(
            Tables::new(skills.collect(), |skill| self.is_findable_by_name(skill)).into(),
        )
    }

    /// The same skills at the same URIs, less those that a model is not to choose.
    pub fn for_model(&self) -> Self {
        self.filtered(Skill::is_model_invocable)
    }

    fn filtered(&self, is_visible: impl Fn(&Skill) -> bool + Send + Sync + 'static) -> Self {
        let filter: Filter = match self.filter.clone() {
            Some(before) => Arc::new(move |skill| before(skill) && is_visible(skill)),
            None => Arc::new(is_visible),
        };
        Self { filter: Some(filter), fingerprint: Arc::default(), ..self.clone() }
    }

    /// A digest of its skills' [fingerprints](Skill::fingerprint), by which a listing can be cached.
    ///
    /// The first call looks at every skill. Clones share the result.
    pub fn fingerprint(&self) -> Digest {
        *self.fingerprint.get_or_init(|| {
            Digest::of(
                self.skills().flat_map(|skill| *skill.fingerprint().as_bytes()).collect::<Vec<_>>(),
            )
        })
    }

    /// Whether both come from the same scan, however they are restricted.
    pub fn is_same_scan(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.scan, &other.scan)
    }

    pub(crate) fn shows(&self, skill: &Skill) -> bool {
        self.filter.as_ref().is_none_or(|is_visible| is_visible(skill))
    }

    /// The skills, in order of [path](Skill::path).
    pub fn skills(&self) -> impl Iterator<Item = &Skill> + Clone {
        self.skills_from("")
    }

    /// The skills whose path is `path` or sorts after it.
    pub fn skills_from<'a>(
        &'a self,
        path: &str,
    ) -> impl Iterator<Item = &'a Skill> + Clone + use<'a> {
        let skills = &self.tables.skills;
        skills[skills.partition_point(|skill| skill.path() < path)..]
            .iter()
            .filter(|s| self.shows(s))
    }

    /// The skill with exactly this [path](Skill::path).
    pub fn get(&self, path: &str) -> Option<&Skill> {
        self.visible(*self.tables.by_path.get(path)?)
    }

    fn visible(&self, at: u32) -> Option<&Skill> {
        Some(&self.tables.skills[at as usize]).filter(|skill| self.shows(skill))
    }

    /// The skills that bear `name`, as written or as repaired.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Skill> + use<'a> {
        let bearers = self.tables.by_name.get(name).into_iter();
        bearers
            .flat_map(|(first, others)| [first].into_iter().chain(others))
            .filter_map(|at| self.visible(*at))
    }

    /// The skill with this path, name or URI. An exact path always wins.
    ///
    /// # Errors
    ///
    /// If no skill has the name, or several do.
    pub fn find(&self, name: &str) -> Result<&Skill, LookupError> {
        let by_uri = || {
            let uri = name.strip_prefix("skill://").and_then(|_| name.parse::<SkillUri>().ok())?;
            let path = uri.path();
            self.get(
                path.strip_suffix(SKILL_FILE).and_then(|p| p.strip_suffix('/')).unwrap_or(&path),
            )
        };
        if let Some(skill) = self.get(name).or_else(by_uri) {
            return Ok(skill);
        }
        let mut bearers: Vec<_> = self.named(name).collect();
        if bearers.is_empty() && !name.is_ascii() {
            // A keyboard and a file system may compose the same letters in different ways.
            let fold = |name: &str| name.nfc().collect::<String>().to_lowercase();
            let wanted = fold(name);
            bearers.extend(self.skills().filter(|skill| fold(skill.written_name()) == wanted));
        }
        match bearers[..] {
            [skill] => Ok(skill),
            [] => {
                Err(LookupError::unknown(name, self.skills().map(|skill| self.listed_name(skill))))
            }
            ref several => {
                Err(LookupError::ambiguous(name, several.iter().map(|s| s.path().into()).collect()))
            }
        }
    }

    /// A name that [finds](Self::find) `skill`: the author's, or its path if another has that name.
    pub fn listed_name<'a>(&self, skill: &'a Skill) -> &'a str {
        let written = skill.written_name();
        let mut rivals =
            self.named(skill.name()).chain(self.named(written)).chain(self.get(written));
        let is_shared = rivals.any(|rival| rival.path() != skill.path());
        let is_plain =
            !is_shared && self.is_findable_by_name(skill) && !written.starts_with("skill://");
        if is_plain { written } else { skill.path() }
    }

    /// The skills that `path` lies in or is, innermost first, each with the rest of the path.
    pub fn enclosing<'a, 'p>(
        &'a self,
        path: &'p str,
    ) -> impl Iterator<Item = (&'a Skill, &'p str)> {
        let splits = path.rmatch_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
        [(path, "")]
            .into_iter()
            .chain(splits)
            .filter_map(|(skill, rest)| Some((self.get(skill)?, rest)))
    }

    /// The skills whose folders hold that of `skill`, whatever their names and URIs.
    pub fn around<'a>(&'a self, skill: &'a Skill) -> impl Iterator<Item = &'a Skill> {
        let by_location = self.tables.by_location.get_or_init(|| {
            self.tables.skills.iter().map(|skill| skill.location().into()).zip(0..).collect()
        });
        let above = skill
            .location()
            .ancestors()
            .skip(1)
            .filter_map(|folder| self.visible(*by_location.get(folder)?));
        // Another root may lie inside a skill, under a prefix of its own.
        above.filter(|outer| {
            outer.folder().is_empty()
                || skill
                    .folder()
                    .strip_prefix(outer.folder())
                    .is_some_and(|rest| rest.starts_with('/'))
        })
    }

    /// The file whose URI has this [path](SkillUri::path), and the innermost skill that has it.
    pub fn file(&self, path: &str) -> Option<(&Skill, &File)> {
        self.enclosing(path).find_map(|(skill, rest)| Some((skill, skill.file(rest)?)))
    }

    /// What the scan found wrong. A restricted snapshot has none.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        if self.filter.is_some() { &[] } else { &self.tables.diagnostics }
    }

    /// How many skills of the whole scan are served otherwise than they were written.
    pub fn repaired(&self) -> usize {
        self.scan.skills.iter().filter(|skill| skill.0.origin.is_repaired).count()
    }

    /// How many skills of the whole scan are not served.
    pub fn skipped(&self) -> usize {
        self.scan.diagnostics.iter().filter(|found| found.severity() == Severity::Error).count()
    }
}

/// No skills.
impl Default for Snapshot {
    fn default() -> Self {
        Self::new(Placement::default(), Vec::new())
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.skills().map(Skill::path)).finish()
    }
}
