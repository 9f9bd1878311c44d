//! The cases, in a file for each subject. Ids of the proposal's are those of `spec/README.md`.

mod caching;
mod consent;
mod content;
mod index;
mod integrity;
mod opening;
mod origins;
mod pages;

use skillwire_protocol::Dialect;

use super::{
    adapter::Trait,
    case::{Case, must},
    run::Run,
    skill::{NOTES, Skill},
};
use crate::check::Verdict;

/// The case that comes first, and that most others rest on.
pub(super) fn sound() -> Case {
    let requirement = "Load the skills of a sound server, and in the extension read their files.";
    let mut case = must("adapter.loads", requirement, loads);
    case.check = case.check.vital();
    case
}

/// The other cases: the proposal's, and then the extension's.
pub(super) fn all() -> Vec<Case> {
    let subjects = [
        opening::cases(),
        pages::cases(),
        index::cases(),
        content::cases(),
        integrity::cases(),
        caching::cases(),
        origins::cases(),
        consent::cases(),
    ];
    let mut cases: Vec<_> = subjects.into_iter().flatten().collect();
    for case in &mut cases {
        let dialect =
            if case.check.matches("ext") { Dialect::Extension } else { Dialect::Proposal };
        case.check.dialect = Some(dialect);
    }
    cases.sort_by_key(|case| case.check.matches("ext"));
    cases
}

async fn loads(mut run: Run) -> Verdict {
    let refunds = Skill::at("skill://acme/billing/refunds", "REFUNDS");
    let (tea, refunds) = (Skill::new("tea"), refunds.with("version", "1.10").digested());
    run.serve(&[&tea, &refunds]).await?;
    run.index().await?;
    for skill in [tea, refunds] {
        run.load(&skill).await?.gives(&skill.body(), "the skill's instructions")?;
        if run.dialect == Dialect::Extension && run.adapter.needs(Trait::Files).is_ok() {
            run.read(NOTES).await?.gives(&skill.notes(), "the file")?;
        }
    }
    Ok(())
}
