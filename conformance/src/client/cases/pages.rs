//! Following a listing from page to page.

use skillwire_protocol::{Dialect, mcp::Era};

use crate::{
    check::{Verdict, given},
    client::{
        case::{Case, must, should},
        run::Run,
        script::MOST_REPEATS,
        skill::Skill,
    },
    wire::LIST,
};

pub(super) fn cases() -> Vec<Case> {
    let follow = "Ask for pages until one has no `nextCursor`.";
    vec![
        should("page.followed", follow, followed),
        must(
            "page.cursor-opaque",
            "Send each cursor back unchanged. The empty string is a cursor like any other.",
            opaque,
        ),
        should("page.bounded", "Stop when a cursor repeats.", bounded),
        should("ext.page-followed", follow, followed),
        must(
            "ext.cursor-opaque",
            "Send each cursor back unchanged. In the modern era, the empty string is one too.",
            opaque,
        ),
    ]
}

/// Lists a page for each cursor, and one more.
async fn list(run: &mut Run, cursors: &[&'static str]) -> Verdict<Vec<Skill>> {
    let skills: Vec<_> = (0..=cursors.len()).map(|at| Skill::new(&format!("page{at}"))).collect();
    run.connect([run.script(&skills).changed(|it| it.cursors = cursors.to_vec())]).await?;
    Ok(skills)
}

async fn followed(mut run: Run) -> Verdict {
    let skills = list(&mut run, &["second", "third"]).await?;
    let index = run.index().await?;
    given(!run.server().asked(LIST).is_empty(), "the client did not list")?;
    let is_last_asked = run.server().asked(LIST).iter().any(|params| params["cursor"] == "third");
    index.unless(is_last_asked, "a request for each of three pages before the index")?;
    given(index.has(&skills[0].description()), "the index lacks a sound skill's description")?;
    skills.iter().try_for_each(|it| index.gives(&it.description(), "the skills of all three pages"))
}

async fn opaque(mut run: Run) -> Verdict {
    let mut cursors = vec!["plain", " a+b/c%20=é ", "007"];
    // MCP says so of the empty string only since 2026-07-28.
    cursors.extend((run.dialect == Dialect::Proposal || run.era == Era::Modern).then_some(""));
    list(&mut run, &cursors).await?;
    run.index().await?;
    let mut sent: Vec<_> = run.server().asked(LIST).iter().map(|it| it["cursor"].clone()).collect();
    sent.retain(|cursor| !cursor.is_null());
    given(!sent.is_empty(), "the client follows no cursor")?;
    let expected = format!("the cursors {cursors:?}, each as it is");
    if let Some(odd) = sent.iter().find(|sent| !cursors.iter().any(|cursor| *sent == cursor)) {
        return run.violated("index", expected, format!("the cursor {odd}"));
    }
    match cursors.iter().find(|cursor| !sent.iter().any(|sent| sent == *cursor)) {
        None => Ok(()),
        Some(&"") => run.violated("index", expected, "no request with the empty cursor"),
        Some(_) => given(false, "the client stopped before the last cursor"),
    }
}

async fn bounded(mut run: Run) -> Verdict {
    let script = run.script([&Skill::new("tea")]).changed(|script| {
        (script.cursors, script.is_circular) = (vec!["again"], true);
    });
    run.connect([script]).await?;
    run.index().await?;
    let repeats = run.server().script().most_repeats;
    given(repeats > 0, "the client follows no cursor")?;
    match repeats < MOST_REPEATS {
        true => Ok(()),
        false => run.violated(
            "index",
            "a stop, as each page gives the same cursor",
            format!("{repeats} requests with it, until the server gave in"),
        ),
    }
}
