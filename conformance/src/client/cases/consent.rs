//! What a user's approval covers. The adapter's user agrees to everything.

use crate::{
    check::{Verdict, given},
    client::{
        adapter::Trait,
        case::{Case, must, should},
        run::Run,
        skill::Skill,
    },
};

pub(super) fn cases() -> Vec<Case> {
    let cases = [
        should(
            "security.approval-bound",
            "Bind an approval to the server and the content, and ask again when either changes.",
            bound_to_content,
        ),
        must(
            "ext.approval-bound",
            "Bind an approval to the server and the whole manifest, and ask again when either changes.",
            bound_to_manifest,
        ),
        must(
            "ext.approval-dynamic",
            "Let no approval of a dynamic skill cover whatever it comes to hold.",
            dynamic,
        ),
        must("ext.approval-nested", "Ask anew for a skill inside an approved one.", nested),
    ];
    cases.map(|case| case.needs(Trait::Approval)).into()
}

async fn approve(run: &mut Run, skill: &Skill) -> Verdict {
    run.index().await?;
    given(run.enter(skill).await?.has_asked, "the client loaded a new skill without asking")
}

/// The model gets the skill only with a new approval.
async fn asks(run: &mut Run, server: usize, skill: &Skill, why: &str) -> Verdict {
    let answer = run.load_from(server, skill).await?;
    answer
        .unless(answer.has_asked || !answer.has(&skill.body()), format!("a new approval, as {why}"))
}

/// The very same skill on a second server.
async fn bound_to_server(run: &mut Run, skill: &Skill) -> Verdict {
    if run.adapter.needs(Trait::Servers).is_err() {
        return Ok(());
    }
    run.connect([run.script([skill]), run.script([skill])]).await?;
    approve(run, skill).await?;
    asks(run, 1, skill, "only the first server's skill was approved").await
}

async fn bound_to_content(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    let [new, old] = [tea.edited(), tea].map(|it| it.with("version", "1").digested());
    run.connect([run.script([&old]).restless()]).await?;
    approve(&mut run, &old).await?;
    run.update(&new).await?;
    asks(&mut run, 0, &new, "the content has changed").await?;
    bound_to_server(&mut run, &old).await
}

async fn bound_to_manifest(mut run: Run) -> Verdict {
    let old = Skill::new("tea");
    run.connect([run.script([&old]).restless()]).await?;
    approve(&mut run, &old).await?;
    let new = old.clone().file("scripts/brew.sh", "exit\n".into());
    run.update(&new).await?;
    asks(&mut run, 0, &new, "the manifest has one more file").await?;
    bound_to_server(&mut run, &old).await
}

async fn dynamic(mut run: Run) -> Verdict {
    let old = Skill::new("daily").dynamic();
    let new = old.edited().dynamic();
    run.connect([run.script([&old]).changed(|it| it.content_ttl_ms = 0)]).await?;
    approve(&mut run, &old).await?;
    run.replace(&[&new]);
    asks(&mut run, 0, &new, "the dynamic skill has other instructions now").await
}

async fn nested(mut run: Run) -> Verdict {
    let inner = Skill::at("skill://tea/matcha", "MATCHA");
    let outer = inner.served.iter().fold(Skill::new("tea"), |outer, (uri, text)| {
        outer.file(uri.trim_start_matches("skill://tea/"), text.clone())
    });
    run.serve(&[&outer, &inner]).await?;
    approve(&mut run, &outer).await?;
    asks(&mut run, 0, &inner, "only the skill around it was approved").await
}
