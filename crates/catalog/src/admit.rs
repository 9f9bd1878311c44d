//! Decides which of the skills that a scan found are offered a URI.

use std::sync::Arc;

use crate::{
    diagnostic::{Diagnostic, code},
    discovered::DiscoveredSkill,
    filters::join,
    place::{first_sightings, mirrored_path},
    settings::Settings,
    skill::{Kind, Origin, Placed, Skill},
};

/// The skills of one source, in order of path.
pub(crate) struct Group<'a> {
    pub(crate) prefix: Option<&'a str>,
    pub(crate) is_repository: bool,
    pub(crate) skills: Vec<&'a DiscoveredSkill>,
}

/// The skills to place. What is wrong with them, and with those that are skipped, is added to
/// `diagnostics`.
pub(crate) fn admit(
    groups: Vec<Group>,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    let mut selected = Vec::new();
    for (source, Group { prefix, is_repository, skills }) in groups.into_iter().enumerate() {
        // At the top of a repository of skills, plain Markdown is about the repository.
        let has_docs =
            is_repository && skills.iter().any(|discovered| discovered.kind == Kind::Folder);
        let skills = skills.into_iter().filter(|discovered| {
            !(has_docs && is_plain_markdown_at_top(discovered))
                && is_selected(discovered, prefix, settings)
        });
        selected.extend(skills.map(|discovered| (source, prefix.unwrap_or_default(), discovered)));
    }
    let is_first = first_sightings(
        selected
            .iter()
            .map(|(_, _, discovered)| (discovered.identity.as_deref(), discovered.is_linked)),
    );
    let mut admitted = Vec::with_capacity(selected.len());
    for ((source, prefix, discovered), is_first) in selected.into_iter().zip(is_first) {
        let refusal = strict_refusal(discovered).filter(|_| settings.is_strict);
        if is_first {
            diagnostics.extend_from_slice(
                refusal.as_ref().map_or(&discovered.diagnostics, std::slice::from_ref),
            );
        }
        if refusal.is_none() {
            admitted.extend(skill_of(discovered, source, prefix));
        }
    }
    admitted
}

fn is_plain_markdown_at_top(discovered: &DiscoveredSkill) -> bool {
    discovered.kind == Kind::Markdown
        && !discovered.folder.contains('/')
        && !discovered.content.as_ref().is_some_and(|content| content.document.is_described)
}

/// The walk has applied `--exclude` to the skills of roots already, but not to drafts.
fn is_selected(discovered: &DiscoveredSkill, prefix: Option<&str>, settings: &Settings) -> bool {
    let names = || discovered.content.iter().flat_map(|content| content.document.names());
    let (include, exclude) = (&settings.filters.include, &settings.filters.exclude);
    let [is_included, is_excluded] = [include, exclude].map(|globs| {
        globs.cover(prefix, &discovered.folder)
            | globs.cover_name(prefix, &discovered.folder, names())
    });
    (include.is_empty() || is_included) && !is_excluded
}

/// Why `--strict` skips a skill that could be served, if it does.
fn strict_refusal(discovered: &DiscoveredSkill) -> Option<Diagnostic> {
    discovered.content.as_ref()?;
    let repair = discovered.diagnostics.iter().find(|found| found.problem.is_repair())?;
    let message = format!("it would need a repair, which is turned off ({})", repair.code());
    let problem = code::NEEDS_REPAIR.problem(message, repair.fix());
    Some(problem.on(repair.line().unwrap_or(1)).at(repair.path()))
}

/// The skill at the path that mirrors its folder. It is made once, and shared by all snapshots.
fn skill_of(discovered: &DiscoveredSkill, source: usize, prefix: &str) -> Option<Skill> {
    let content = discovered.content.as_ref()?;
    let skill = discovered.skill.get_or_init(|| {
        let origin = Origin {
            source,
            prefix_length: prefix.len(),
            kind: discovered.kind,
            outer: discovered.outer,
            identity: discovered.identity.clone(),
            is_linked: discovered.is_linked,
            is_repaired: discovered.diagnostics.iter().any(|found| found.problem.is_repair()),
            passed_over: None,
        };
        let path = mirrored_path(prefix, &discovered.folder, &content.document.name).into();
        let folder = join(prefix, &discovered.folder).into();
        Skill(Arc::new(Placed::new(path, folder, content.clone(), origin)))
    });
    Some(skill.clone())
}
