//! Decides which of the skills that a scan found are offered a URI.

use std::sync::Arc;

use super::{Find, Kind};
use crate::{
    builder::Settings,
    diagnostic::{Diagnostic, code},
    filters::join,
    place::{first_sightings, mirrored_path},
    skill::{Origin, Placed, Skill},
};

/// The finds of one root, in order of path.
pub(super) struct Group<'a> {
    pub(super) prefix: Option<&'a str>,
    pub(super) is_repository: bool,
    pub(super) finds: Vec<&'a mut Find>,
}

/// The skills to place. What is wrong with them, and with those that are skipped, is added to
/// `diagnostics`.
pub(super) fn admit(
    groups: Vec<Group>,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    let mut selected = Vec::new();
    for (root, Group { prefix, is_repository, finds }) in groups.into_iter().enumerate() {
        // At the top of a repository of skills, plain Markdown is about the repository.
        let has_docs = is_repository && finds.iter().any(|find| find.kind == Kind::Folder);
        let finds = finds.into_iter().filter(|find| {
            !(has_docs && is_plain_markdown_at_top(find)) && is_selected(find, prefix, settings)
        });
        selected.extend(finds.map(|find| (root, prefix.unwrap_or_default(), find)));
    }
    let is_first = first_sightings(
        selected.iter().map(|(_, _, find)| (find.identity.as_deref(), find.is_linked)),
    );
    let mut skills = Vec::with_capacity(selected.len());
    for ((root, prefix, find), is_first) in selected.into_iter().zip(is_first) {
        let refusal = strict_refusal(find).filter(|_| settings.is_strict);
        if is_first {
            diagnostics.extend_from_slice(
                refusal.as_ref().map_or(&find.diagnostics, std::slice::from_ref),
            );
        }
        if refusal.is_none() {
            skills.extend(skill_of(find, root, prefix));
        }
    }
    skills
}

fn is_plain_markdown_at_top(find: &Find) -> bool {
    find.kind == Kind::Markdown
        && !find.folder.contains('/')
        && !find.content.as_ref().is_some_and(|content| content.document.is_described)
}

/// The walk has applied `--exclude` to the skills of roots already, but not to those made in code.
fn is_selected(find: &Find, prefix: Option<&str>, settings: &Settings) -> bool {
    let names = || find.content.iter().flat_map(|content| content.document.names());
    let (include, exclude) = (&settings.filters.include, &settings.filters.exclude);
    let [is_included, is_excluded] = [include, exclude].map(|globs| {
        globs.cover(prefix, &find.folder) | globs.cover_name(prefix, &find.folder, names())
    });
    (include.is_empty() || is_included) && !is_excluded
}

/// Why `--strict` skips a skill that could be served, if it does.
fn strict_refusal(find: &Find) -> Option<Diagnostic> {
    find.content.as_ref()?;
    let repair = find.diagnostics.iter().find(|found| found.fault.is_repair())?;
    let message = format!("it would need a repair, which is turned off ({})", repair.code());
    let fault = code::NEEDS_REPAIR.fault(message, repair.fix());
    Some(fault.on(repair.line().unwrap_or(1)).at(repair.path()))
}

/// The skill of the snapshot before, if nothing about it has changed, so that both share it.
fn skill_of(find: &mut Find, root: usize, prefix: &str) -> Option<Skill> {
    let content = find.content.as_ref()?;
    let origin = Origin {
        root,
        prefix_length: prefix.len(),
        kind: find.kind,
        outer: find.outer,
        identity: find.identity.clone(),
        is_linked: find.is_linked,
        is_repaired: find.diagnostics.iter().any(|found| found.fault.is_repair()),
    };
    let is_same = |old: &Skill| old.0.origin == origin && Arc::ptr_eq(&old.0.content, content);
    if !find.skill.as_ref().is_some_and(is_same) {
        let path = mirrored_path(prefix, &find.folder, &content.document.name).into();
        let (folder, content) = (join(prefix, &find.folder).into(), content.clone());
        find.skill = Some(Skill(Arc::new(Placed::new(path, folder, content, origin))));
    }
    find.skill.clone()
}
