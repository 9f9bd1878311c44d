//! The catalog at one moment, as one caller may see it.

use std::{
    collections::hash_map::Entry,
    fmt,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use foldhash::{HashMap, HashMapExt};
use skillwire_protocol::{
    Digest, SKILL_FILE, SkillUri,
    text::{one_line, shorten},
};

use unicode_normalization::UnicodeNormalization;

use crate::{
    Diagnostic, File, Severity, Skill,
    document::name::slug,
    place::{Placement, place},
};

/// The skills of a catalog at one moment. Immutable, and cheap to clone.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) tables: Arc<Tables>,
    /// Those of the whole scan. A caller's own differ if hidden skills had shaped them.
    scan: Arc<Tables>,
    filter: Option<Filter>,
    fingerprint: Arc<OnceLock<Digest>>,
}

type Filter = Arc<dyn Fn(&Skill) -> bool + Send + Sync>;

pub(crate) struct Tables {
    /// In order of path.
    pub(crate) skills: Vec<Skill>,
    by_path: HashMap<Arc<str>, u32>,
    /// The skills that bear a name, legal or written: the first, and any others.
    by_name: HashMap<Arc<str>, (u32, Vec<u32>)>,
    diagnostics: Vec<Diagnostic>,
    contest: Contest,
    /// Made when it is first needed.
    by_location: std::sync::OnceLock<HashMap<Box<std::path::Path>, u32>>,
    #[cfg(feature = "search")]
    pub(crate) search: std::sync::OnceLock<crate::search::SearchIndex>,
}

/// What it takes to place the skills again without some of them. Empty if none displaced another.
#[derive(Default)]
struct Contest {
    /// Every skill that wanted a URI, served or not.
    skills: Vec<Skill>,
    /// The positions of those that were moved or pushed out.
    displaced: Vec<usize>,
    /// The outcomes for the latest few choices among `skills`.
    outcomes: Mutex<HashMap<Vec<bool>, Arc<Tables>>>,
}

/// A name did not lead to one skill.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LookupError {
    /// No skill has the name.
    #[error("no skill is named `{name}`{}", listing("; did you mean", near, "?"))]
    #[non_exhaustive]
    Unknown {
        /// What was asked for.
        name: String,
        /// The names most like it.
        near: Vec<String>,
    },
    /// Several skills have the name.
    #[error("several skills are named `{name}`{}", listing("; ask for one of", candidates, ""))]
    #[non_exhaustive]
    Ambiguous {
        /// What was asked for.
        name: String,
        /// A name for each that no other has.
        candidates: Vec<String>,
    },
}

fn listing(before: &str, names: &[String], after: &str) -> String {
    let quoted: Vec<_> =
        names.iter().take(20).map(|name| format!("`{}`", one_line(name))).collect();
    if names.is_empty() { String::new() } else { format!("{before} {}{after}", quoted.join(", ")) }
}

impl LookupError {
    /// Says that `name` is unknown, and finds what is near it among the `known` names.
    pub fn unknown<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let name = one_line(&shorten(name, 200));
        let last = |name: &str| name.rsplit(['/', ':']).next().unwrap_or(name).to_lowercase();
        let wanted = slug(&last(name.trim_end_matches("/SKILL.md"))).unwrap_or_default();
        let likeness = |known: &str| {
            let own = last(known);
            let is_part = wanted.len() > 3 && own.contains(&wanted);
            strsim::jaro_winkler(&wanted, &own).max(if is_part { 0.85 } else { 0.0 })
        };
        let scored = known.into_iter().map(|known| (likeness(known), known));
        let mut near: Vec<_> = scored.filter(|(likeness, _)| *likeness >= 0.8).collect();
        // Of skills that share a name, those in a folder like the one asked for come first.
        let whole = |known| strsim::jaro_winkler(&name, known);
        near.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| whole(b.1).total_cmp(&whole(a.1))));
        Self::Unknown {
            name,
            near: near.iter().take(3).map(|(_, known)| (*known).to_owned()).collect(),
        }
    }

    /// Says that `name` fits each of the `candidates`.
    pub fn ambiguous(name: &str, candidates: Vec<String>) -> Self {
        Self::Ambiguous { name: one_line(name), candidates }
    }
}

impl Tables {
    fn placed(placement: Placement, mut diagnostics: Vec<Diagnostic>) -> Arc<Self> {
        let Placement { skills, displaced, diagnostics: of_placing } = placement;
        diagnostics.extend(of_placing);
        diagnostics.sort_by(|a, b| {
            (a.path().as_os_str(), a.line()).cmp(&(b.path().as_os_str(), b.line()))
        });
        let mut contest = Contest::default();
        if !displaced.is_empty() {
            (contest.skills, contest.displaced) =
                (skills.iter().map(|it| it.0.clone()).collect(), displaced);
        }
        let served = skills.into_iter().filter_map(|(skill, is_served)| is_served.then_some(skill));
        Arc::new(Self { diagnostics, contest, ..Self::new(served.collect(), |_| true) })
    }

    fn new(mut skills: Vec<Skill>, has_name: impl Fn(&Skill) -> bool) -> Self {
        skills.sort_by(|a, b| a.path().cmp(b.path()));
        skills.dedup_by(|a, b| a.path() == b.path());
        let mut by_path = HashMap::with_capacity(skills.len());
        let mut by_name = HashMap::<_, (_, Vec<_>)>::with_capacity(skills.len());
        for (at, skill) in (0..).zip(&skills) {
            by_path.insert(skill.0.path.clone(), at);
            let document = skill.document();
            let names = [&document.name].into_iter().chain(&document.written_name);
            for name in names.filter(|_| has_name(skill)) {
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
            contest: Contest::default(),
            by_location: Default::default(),
            #[cfg(feature = "search")]
            search: Default::default(),
        }
    }
}

impl Contest {
    /// The tables as they would be with only the visible skills, if those would lie elsewhere then.
    fn without_hidden(&self, is_visible: &dyn Fn(&Skill) -> bool) -> Option<Arc<Tables>> {
        const REMEMBERED: usize = 16;
        self.displaced.iter().find(|at| is_visible(&self.skills[**at]))?;
        let choice: Vec<_> = self.skills.iter().map(is_visible).collect();
        choice.iter().find(|is_visible| !**is_visible)?;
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
        self.with_tables(Tables::new(skills, |skill| self.has_name(skill)).into())
    }

    fn has_name(&self, skill: &Skill) -> bool {
        self.named(skill.name()).any(|bearer| bearer.path() == skill.path())
    }

    /// The same moment, as if only the skills that pass `is_visible` had ever existed.
    ///
    /// Every lookup, listing, search and hint of the result keeps to them, and one that lost its URI
    /// to a hidden skill has it back. A visible skill keeps the files of those nested in it; see
    /// [`Self::restrict_files`].
    pub fn restrict(&self, is_visible: impl Fn(&Skill) -> bool + Send + Sync + 'static) -> Self {
        let narrowed = self.filtered(is_visible);
        match self.tables.contest.without_hidden(&|skill| narrowed.shows(skill)) {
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
        self.with_tables(Tables::new(skills.collect(), |skill| self.has_name(skill)).into())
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

    /// Whether a URI means the same in both, however they are restricted.
    pub fn has_same_uris(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tables, &other.tables)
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
        let is_plain = !is_shared && self.has_name(skill) && !written.starts_with("skill://");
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_name_is_found_however_it_is_qualified() {
        for asked in ["warm/teq", "docs:warm/teq", "skill://warm/teq/SKILL.md"] {
            let error = LookupError::unknown(asked, ["coffee", "iced/tea", "warm/tea"]);
            assert!(error.to_string().ends_with("mean `warm/tea`, `iced/tea`?"), "{error}");
        }
    }
}
