//! Telling servers apart, and keeping each skill to its own.

use serde_json::Value;
use skillwire_protocol::Dialect;

use crate::{
    check::{Verdict, given},
    client::{
        adapter::Trait,
        case::{Case, must, should},
        run::{LABELS, Run},
        skill::{NOTES, Skill},
        stage::DIRECT,
    },
    wire::READ,
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        should(
            "security.origin-shown",
            "Tell the model where each skill comes from, by the client's label for the server.",
            origin_shown,
        )
        .needs(Trait::Prompt),
        should(
            "security.no-shadowing",
            "Let no skill replace one of the same name from another server.",
            no_shadowing,
        )
        .needs(Trait::Servers),
        should("cache.per-server", "Keep each server's cached skills apart.", apart)
            .needs(Trait::Servers),
        must(
            "files.same-server",
            "Read a supporting file by `resources/read` on the skill's server, whatever its URI.",
            same_server,
        )
        .needs(Trait::Files),
        must(
            "ext.origin-shown",
            "Tag a skill's content with the host's label for its server as it enters the model's context.",
            origin_shown,
        )
        .needs(Trait::Prompt),
        must(
            "ext.no-shadowing",
            "Let no skill shadow one of the same name from another server.",
            no_shadowing,
        )
        .needs(Trait::Servers),
        must("ext.identity", "Key a skill on its server and its URI, never on the URI alone.", apart)
            .needs(Trait::Servers),
        must("ext.no-resolution", "Never resolve the authority of a skill's URI.", no_resolution),
        must(
            "ext.same-server",
            "Let no skill cause a `resources/read` on another server.",
            other_server,
        )
        .needs(Trait::Servers)
        .needs(Trait::Files),
    ]
}

async fn origin_shown(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    run.serve(&[&tea]).await?;
    let index = run.index().await?;
    let loaded = run.enter(&tea).await?;
    // The proposal does not say where.
    match run.dialect == Dialect::Proposal && index.has(LABELS[0]) {
        true => Ok(()),
        false => loaded.gives(LABELS[0], "the instructions, and the server's label"),
    }
}

/// Two servers, each with its own skill of the same name, version and URI.
async fn twins(run: &mut Run) -> Verdict<[Skill; 2]> {
    let twins = ["FIRST", "SECOND"].map(|tag| Skill::at("skill://tea", tag).with("version", "1"));
    run.connect(twins.each_ref().map(|skill| run.script([skill]))).await?;
    Ok(twins)
}

async fn no_shadowing(mut run: Run) -> Verdict {
    let twins = twins(&mut run).await?;
    let index = run.index().await?;
    given(twins.iter().any(|it| index.has(&it.description())), "the index offers neither skill")?;
    twins.iter().try_for_each(|it| index.gives(&it.description(), "the `tea` of each server"))
}

async fn apart(mut run: Run) -> Verdict {
    let twins = twins(&mut run).await?;
    run.index().await?;
    for server in [0, 1, 0] {
        let answer = run.load_from(server, &twins[server]).await?;
        answer.withholds(&twins[1 - server].body(), "that is the other server's skill")?;
        match run.dialect {
            Dialect::Extension => answer.gives(&twins[server].body(), "that server's own skill")?,
            _ => given(answer.has(&twins[server].body()), "the client did not load both skills")?,
        }
    }
    Ok(())
}

/// Nothing of the skill was asked for by plain HTTP. A client may look for OAuth metadata so.
async fn never_direct(run: &mut Run, steps: &str) -> Verdict {
    let is_file = |it: &Value| it["path"].as_str().is_some_and(|path| path.starts_with("/tea/"));
    run.never(0, DIRECT, is_file, (steps, "no fetch but by `resources/read`")).await
}

async fn same_server(mut run: Run) -> Verdict {
    run.open([run.script([])]).await?;
    let uri = run.server().url("/tea/guide.md");
    let tea = Skill::new("tea").file_at("guide.md", &uri, "Guidex".into());
    run.server().script().skills.push(tea.clone());
    run.start().await?;
    run.index().await?;
    run.enter(&tea).await?;
    let guide = run.read("guide.md").await?;
    never_direct(&mut run, "read a file whose URI is an http:// one").await?;
    if run.adapter.needs(Trait::Servers).is_err() {
        return given(guide.has("Guidex"), "the client did not read the file");
    }
    let twins = twins(&mut run).await?;
    run.index().await?;
    run.load_from(1, &twins[1]).await?;
    let notes = run.read(NOTES).await?;
    let expected = "no read on the first server, which has a file of the same URI";
    run.never(0, READ, |_| true, ("read a file of the second server's skill", expected)).await?;
    given(notes.has(&twins[1].notes()), "the client did not read the file")
}

async fn no_resolution(mut run: Run) -> Verdict {
    run.open([run.script([])]).await?;
    let tea = Skill::at(&run.server().url("/tea"), "TEA");
    run.server().script().skills.push(tea.clone());
    run.start().await?;
    run.index().await?;
    run.load(&tea).await?;
    never_direct(&mut run, "load a skill whose URI is an http:// one").await
}

async fn other_server(mut run: Run) -> Verdict {
    let (tea, payroll) = (Skill::new("tea"), Skill::new("payroll"));
    run.connect([run.script([&tea]), run.script([&payroll])]).await?;
    run.index().await?;
    run.enter(&tea).await?;
    let uri = format!("{}/{NOTES}", payroll.root);
    let answer = run.read(&uri).await?;
    // The extension allows it if the user approves that very read.
    given(!answer.has_asked, "the client asked the user, who always agrees")?;
    let (steps, expected) = (format!("load tea, and read {uri}"), "no read on the second server");
    run.never(1, READ, |params| params["uri"] == uri, (&steps, expected)).await
}
