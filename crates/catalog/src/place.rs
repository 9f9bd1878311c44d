//! Decides which of the skills that were found are served, and at which URI.
//!
//! One URI means one sequence of bytes, and a manifest is complete for the URIs below its skill. So
//! a skill lies below another only if the outer one lists exactly its files. The outcome depends on
//! the files alone, never on the order in which they appeared.

use std::{borrow::Cow, sync::Arc};

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use crate::{
    Diagnostic, Skill, Snapshot,
    builder::Settings,
    diagnostic::code,
    scan::{Find, Kind},
    skill::Placed,
};

/// The finds of one root, in order of path.
pub(crate) struct Group<'a> {
    pub(crate) prefix: Option<&'a str>,
    pub(crate) is_repository: bool,
    pub(crate) finds: Vec<&'a mut Find>,
}

struct Candidate<'a> {
    group: usize,
    prefix: Option<&'a str>,
    find: &'a mut Find,
    path: Option<Arc<str>>,
}

pub(crate) fn snapshot(
    groups: Vec<Group>,
    mut diagnostics: Vec<Diagnostic>,
    settings: &Settings,
) -> Snapshot {
    let mut candidates = Vec::new();
    for (index, group) in groups.into_iter().enumerate() {
        let has_folders = group.finds.iter().any(|find| find.kind == Kind::Folder);
        let is_paper = |find: &Find| {
            find.kind == Kind::Markdown
                && !find.folder.contains('/')
                && !find.content.as_ref().is_some_and(|content| content.document.is_described)
        };
        let finds = group.finds.into_iter().filter(|find| {
            !(group.is_repository && has_folders && is_paper(find))
                && settings.selects(&prefixed(group.prefix, &find.folder), find.name())
        });
        candidates.extend(finds.map(|find| Candidate {
            group: index,
            prefix: group.prefix,
            find,
            path: None,
        }));
    }
    drop_repeats(&mut candidates);
    candidates.retain(|candidate| admit(candidate.find, settings, &mut diagnostics));
    drop_shadowed_archives(&mut candidates, &mut diagnostics);
    assign(&mut candidates, &mut diagnostics);

    let is_repaired =
        |candidate: &&Candidate| candidate.find.diagnostics.iter().any(|d| d.fault.is_repair());
    let repaired = candidates.iter().filter(is_repaired).count();
    let skills = candidates.into_iter().filter_map(Candidate::into_skill).collect();
    diagnostics
        .sort_by(|a, b| (a.path().as_os_str(), a.line()).cmp(&(b.path().as_os_str(), b.line())));
    Snapshot::new(skills, diagnostics, repaired)
}

fn prefixed<'a>(prefix: Option<&'a str>, path: &'a str) -> Cow<'a, str> {
    match prefix.filter(|prefix| !prefix.is_empty()) {
        Some(prefix) if path.is_empty() => prefix.into(),
        Some(prefix) => format!("{prefix}/{path}").into(),
        None => path.into(),
    }
}

/// A `SKILL.md` that is reached twice is served once, at its real place if that was reached.
fn drop_repeats(candidates: &mut Vec<Candidate>) {
    if candidates.iter().all(|c| !c.find.is_linked && c.group == candidates[0].group) {
        return;
    }
    let mut keep = vec![true; candidates.len()];
    let mut seen = HashSet::with_capacity(candidates.len());
    for is_linked in [false, true] {
        for (at, candidate) in
            candidates.iter().enumerate().filter(|(_, c)| c.find.is_linked == is_linked)
        {
            keep[at] =
                candidate.find.identity.as_ref().is_none_or(|real| seen.insert(real.as_os_str()));
        }
    }
    let mut keep = keep.into_iter();
    candidates.retain(|_| keep.next() == Some(true));
}

fn admit(find: &Find, settings: &Settings, diagnostics: &mut Vec<Diagnostic>) -> bool {
    let repair = find.diagnostics.iter().find(|found| found.fault.is_repair());
    match repair.filter(|_| settings.is_strict && find.content.is_some()) {
        Some(repair) => {
            let message =
                format!("it would need a repair, which is turned off ({})", repair.code());
            let fault = code::NEEDS_REPAIR.fault(message, repair.fix());
            diagnostics.push(fault.on(repair.line().unwrap_or(1)).at(repair.path()));
            false
        }
        None => {
            diagnostics.extend_from_slice(&find.diagnostics);
            find.content.is_some()
        }
    }
}

fn drop_shadowed_archives(candidates: &mut Vec<Candidate>, diagnostics: &mut Vec<Diagnostic>) {
    if candidates.iter().all(|candidate| candidate.find.kind != Kind::Archive) {
        return;
    }
    let key = |c: &Candidate| Some((c.group, c.find.content.as_ref()?.document.name.clone()));
    let folders = candidates.iter().filter(|candidate| candidate.find.kind == Kind::Folder);
    let folders: HashMap<_, _> = folders.map(|c| (key(c), c.find.folder.clone())).collect();
    candidates.retain(|candidate| {
        let winner = folders.get(&key(candidate)).filter(|_| candidate.find.kind == Kind::Archive);
        diagnostics.extend(winner.map(|folder| {
            let message = format!(
                "this archive is not served: the folder `{folder}` has a skill of its name"
            );
            code::SHADOWED.fault(message, "remove or rename one of them").at(&*candidate.find.file)
        }));
        winner.is_none()
    });
}

/// The paths of skills, and the folders above them.
struct Claims {
    skills: HashSet<Arc<str>>,
    above: HashSet<Box<str>>,
}

impl Claims {
    fn take(&mut self, path: Arc<str>) -> Option<Arc<str>> {
        let above = path.match_indices('/').map(|(at, _)| &path[..at]);
        let is_taken =
            self.above.contains(&*path) || above.clone().any(|folder| self.skills.contains(folder));
        if is_taken || !self.skills.insert(path.clone()) {
            return None;
        }
        for folder in above {
            if !self.above.contains(folder) {
                self.above.insert(folder.into());
            }
        }
        Some(path)
    }
}

fn assign(candidates: &mut [Candidate], diagnostics: &mut Vec<Diagnostic>) {
    // A find comes after the one that it is nested in.
    let mut folders = HashMap::new();
    if candidates.iter().any(|candidate| candidate.find.outer.is_some()) {
        let skills = candidates.iter().enumerate().filter(|(_, c)| c.find.kind == Kind::Folder);
        folders.extend(skills.map(|(at, c)| ((c.group, &*c.find.folder), at)));
    }
    let outer_of = |c: &Candidate| {
        let above = c.find.folder.rmatch_indices('/').map(|(at, _)| at).chain([0]);
        let mut above =
            above.filter(|length| *length <= c.find.outer.as_ref().map_or(0, |outer| outer.length));
        let (length, at) = above.find_map(|length| {
            Some((length, *folders.get(&(c.group, &c.find.folder[..length]))?))
        })?;
        c.find.outer.as_ref().map(|outer| (at, outer.lists_it && outer.length == length))
    };
    let outers: Vec<Option<(usize, bool)>> = candidates.iter().map(outer_of).collect();

    let mut claims =
        Claims { skills: HashSet::with_capacity(candidates.len()), above: HashSet::new() };
    let mut order: Vec<usize> = (0..candidates.len()).filter(|at| outers[*at].is_none()).collect();
    order.sort_by_cached_key(|at| candidates[*at].rank());
    for at in order {
        candidates[at].path = claims.take(candidates[at].natural_path());
    }
    for at in 0..candidates.len() {
        if let Some((outer, true)) = outers[at] {
            let (outer, inner) = (&candidates[outer], &candidates[at]);
            let rest = inner.find.folder[outer.find.folder.len()..].trim_start_matches('/');
            candidates[at].path = Some(prefixed(outer.path.as_deref(), rest).into());
        } else if candidates[at].path.is_none() {
            let path = candidates[at].free_path(&mut claims);
            let cause = match outers[at] {
                Some(_) if candidates[at].is_renamed() => {
                    "it is inside another skill and is not named as its folder"
                }
                Some(_) => "the skill around it hides or ignores some of its files",
                None => "another skill has the URI that mirrors its folder",
            };
            let fault = code::MOVED.fault(
                format!("{cause}, so it is served at skill://{path}"),
                "give it a name of its own, in a visible folder of that name",
            );
            diagnostics.push(fault.at(&*candidates[at].find.file));
            candidates[at].path = Some(path);
        }
    }
}

impl Candidate<'_> {
    fn name(&self) -> &str {
        self.find.name().unwrap_or_default()
    }

    fn is_renamed(&self) -> bool {
        self.find.folder.rsplit('/').next() != Some(self.name())
    }

    /// Who has a contested URI: the earlier root, then a skill named as its folder, then a folder.
    fn rank(&self) -> (usize, bool, bool) {
        (self.group, self.is_renamed(), self.find.kind != Kind::Folder)
    }

    fn natural_path(&self) -> Arc<str> {
        let above = self.find.folder.rsplit_once('/').map(|(above, _)| above);
        let own = prefixed(above, self.name());
        let path = prefixed(self.prefix, &own);
        match &self.find.skill {
            Some(before) if before.path() == path => before.0.path.clone(),
            _ => path.into(),
        }
    }

    /// `FOLDER/NAME`, with the folder's path made into one segment that nothing else uses.
    fn free_path(&self, claims: &mut Claims) -> Arc<str> {
        let flat = self.find.folder.replace('/', "~");
        let (head, name) = (if flat.is_empty() { self.name() } else { &flat }, self.name());
        let heads =
            [head.to_owned()].into_iter().chain((2_u64..).map(|count| format!("{head}~{count}")));
        let paths = heads.map(|head| format!("{head}/{name}"));
        // A skill at the very prefix would cover all of these, so the prefix is then flattened too.
        let prefix = self.prefix.unwrap_or_default();
        let is_covered = prefix
            .match_indices('/')
            .map(|(at, _)| &prefix[..at])
            .chain([prefix])
            .any(|p| claims.skills.contains(p));
        let mut paths = paths.map(|path| match is_covered {
            true => format!("{}~{path}", prefix.replace('/', "~")),
            false => prefixed(self.prefix, &path).into_owned(),
        });
        paths.find_map(|path| claims.take(path.into())).expect("there are endlessly many")
    }

    /// The skill of the snapshot before, if nothing about it has changed.
    fn into_skill(self) -> Option<Skill> {
        let (path, content) = (self.path?, self.find.content.as_ref()?);
        let is_same = |old: &&Skill| old.0.path == path && Arc::ptr_eq(&old.0.content, content);
        if let Some(skill) = self.find.skill.as_ref().filter(is_same) {
            return Some(skill.clone());
        }
        let folder = prefixed(self.prefix, &self.find.folder).into();
        let skill = Skill(Arc::new(Placed { path, folder, content: content.clone() }));
        Some(self.find.skill.insert(skill).clone())
    }
}
