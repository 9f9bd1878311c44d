//! The catalog at one moment, as one caller may see it.

use std::{collections::hash_map::Entry, fmt, sync::Arc};

use foldhash::{HashMap, HashMapExt};
use skillwire_protocol::{
    SKILL_FILE, SkillUri,
    text::{one_line, shorten},
};

use crate::{Diagnostic, File, Severity, Skill, document::name::slug};

/// The skills of a catalog at one moment. Immutable, and cheap to clone.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) tables: Arc<Tables>,
    filter: Option<Filter>,
}

type Filter = Arc<dyn Fn(&Skill) -> bool + Send + Sync>;

pub(crate) struct Tables {
    /// In order of path.
    pub(crate) skills: Vec<Skill>,
    by_path: HashMap<Arc<str>, u32>,
    /// The skills that bear a name, legal or written: the first, and any others.
    by_name: HashMap<Arc<str>, (u32, Vec<u32>)>,
    diagnostics: Vec<Diagnostic>,
    repaired: usize,
    /// Made when it is first needed.
    by_location: std::sync::OnceLock<HashMap<Box<std::path::Path>, u32>>,
    #[cfg(feature = "search")]
    pub(crate) search: std::sync::OnceLock<crate::search::SearchIndex>,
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
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn ambiguous(name: &str, candidates: Vec<String>) -> Self {
        Self::Ambiguous { name: one_line(name), candidates }
    }
}

impl Snapshot {
    pub(crate) fn new(skills: Vec<Skill>, diagnostics: Vec<Diagnostic>, repaired: usize) -> Self {
        Self::index(skills, diagnostics, repaired, |_| true)
    }

    /// These skills and `others`, which are known by their paths alone, so that no name changes its
    /// meaning. One whose path is taken is left out.
    #[doc(hidden)]
    pub fn with(&self, others: impl IntoIterator<Item = Skill>) -> Self {
        let skills = self.skills().cloned().chain(others).collect();
        Self::index(skills, Vec::new(), 0, |skill| self.has_name(skill))
    }

    fn has_name(&self, skill: &Skill) -> bool {
        self.named(skill.name()).any(|bearer| bearer.path() == skill.path())
    }

    fn index(
        mut skills: Vec<Skill>,
        diagnostics: Vec<Diagnostic>,
        repaired: usize,
        has_name: impl Fn(&Skill) -> bool,
    ) -> Self {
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
        let tables = Tables {
            skills,
            by_path,
            by_name,
            diagnostics,
            repaired,
            by_location: Default::default(),
            #[cfg(feature = "search")]
            search: Default::default(),
        };
        Self { tables: Arc::new(tables), filter: None }
    }

    /// The same moment, in which only the skills that pass `is_visible` exist.
    ///
    /// Every lookup, listing, search and hint of the result keeps to them. A visible skill keeps
    /// all its files, those of the skills nested in it too.
    pub fn restrict(&self, is_visible: impl Fn(&Skill) -> bool + Send + Sync + 'static) -> Self {
        let filter: Filter = match self.filter.clone() {
            Some(before) => Arc::new(move |skill| before(skill) && is_visible(skill)),
            None => Arc::new(is_visible),
        };
        Self { tables: self.tables.clone(), filter: Some(filter) }
    }

    /// Whether both come from the same scan, however they are restricted.
    #[doc(hidden)]
    pub fn is_same_scan(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tables, &other.tables)
    }

    pub(crate) fn shows(&self, skill: &Skill) -> bool {
        self.filter.as_ref().is_none_or(|is_visible| is_visible(skill))
    }

    /// The skills, in order of [path](Skill::path).
    pub fn skills(&self) -> impl Iterator<Item = &Skill> + Clone {
        self.skills_from("")
    }

    /// The skills whose path is `path` or sorts after it.
    #[doc(hidden)]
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
        match self.named(name).collect::<Vec<_>>()[..] {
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
    #[doc(hidden)]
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
    #[doc(hidden)]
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
        self.tables.repaired
    }

    /// How many skills of the whole scan are not served.
    pub fn skipped(&self) -> usize {
        self.tables.diagnostics.iter().filter(|found| found.severity() == Severity::Error).count()
    }
}

/// No skills.
impl Default for Snapshot {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new(), 0)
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
