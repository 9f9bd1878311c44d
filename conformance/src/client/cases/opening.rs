//! Capabilities, and what a client asks for before anything is wanted.

use serde_json::Value;
use skillwire_protocol::{Dialect, mcp::Era};

use crate::{
    check::{Verdict, given},
    client::{
        adapter::Trait,
        case::{Case, must, should},
        run::Run,
        skill::{NOTES, Skill},
    },
    wire::{CAPABILITIES_KEY, GET, LIST, READ, READ_DIRECTORY},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        must(
            "capability.gated",
            "Call neither method on a server that has not advertised `skills`.",
            gated,
        )
        .judges_requests(),
        should(
            "capability.client-declares",
            "Include `\"skills\": {}` in the client's own capabilities.",
            declares,
        )
        .judges_requests(),
        should(
            "dialect.client-chooses",
            "With a server of both dialects, expect the entries that the client's declaration calls for.",
            chooses,
        )
        .needs(Trait::Extension),
        must("client.lists-on-connect", "Call `skills/list` on connecting.", lists_on_connect)
            .needs(Trait::Listing)
            .judges_requests(),
        must("client.lazy", "Call `skills/get` for no skill before it is asked for.", lazy),
        // The extension says this with no keyword of RFC 2119.
        should(
            "ext.gated",
            "Call `skills/list` and `skills/get` only after seeing the server declare the extension.",
            gated,
        )
        .judges_requests(),
        must(
            "ext.directory-gated",
            "Call `resources/directory/read` only on a server that declares `directoryRead`.",
            directory_gated,
        ),
        must(
            "ext.lazy",
            "Fetch a `SKILL.md` only when the skill is loaded, and a supporting file only when it is read.",
            lazy_files,
        ),
    ]
}

async fn gated(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    let other =
        if run.dialect == Dialect::Proposal { Dialect::Extension } else { Dialect::Proposal };
    let mut offers = vec![Vec::new()];
    // The dialects share their method names, so only a client of one must pass the other by.
    offers.extend(run.adapter.speaks(other, run.era).is_err().then_some(vec![other]));
    for dialects in offers {
        let expected = match dialects[..] {
            [] => "no call of `skills/*`, as the server advertises no skills",
            _ => {
                "no call of `skills/*`, as the server advertises only a dialect that the client lacks"
            }
        };
        run.connect([run.script([&tea]).changed(|it| it.dialects = dialects)]).await?;
        run.index().await?;
        run.load(&tea).await?;
        for method in [LIST, GET] {
            run.never(0, method, |_| true, ("connect, index and load", expected)).await?;
        }
        let is_met = ["initialize", "server/discover"].map(|it| !run.server().asked(it).is_empty());
        given(is_met.contains(&true), "the client never asked for the server's capabilities")?;
    }
    Ok(())
}

async fn declares(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    run.serve(&[&tea]).await?;
    run.index().await?;
    run.load(&tea).await?;
    let (methods, declared): (&[_], fn(&Value) -> &Value) = match run.era {
        Era::Legacy => (&["initialize"], |params| &params["capabilities"]),
        _ => (&[LIST, GET], |params| &params["_meta"][CAPABILITIES_KEY]),
    };
    let mut verdict = given(false, "the client sent no request that carries capabilities");
    for method in methods {
        for capabilities in run.server().asked(method).iter().map(declared) {
            if !capabilities["skills"].is_object() {
                let expected = format!("`\"skills\": {{}}` among the capabilities in {method}");
                return run.violated("connect, index and load", expected, capabilities);
            }
            verdict = Ok(());
        }
    }
    verdict
}

async fn chooses(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    let both = vec![Dialect::Proposal, Dialect::Extension];
    run.connect([run.script([&tea]).changed(|it| it.dialects = both)]).await?;
    run.index().await?;
    run.load(&tea).await?.gives(&tea.body(), "the instructions, from a server of both dialects")
}

async fn lists_on_connect(mut run: Run) -> Verdict {
    run.serve(&[&Skill::new("tea")]).await?;
    match run.comes(run.adapter.timeout, |server| !server.asked(LIST).is_empty()).await {
        true => Ok(()),
        false => run.violated("connect", "a call of `skills/list`", "none within the timeout"),
    }
}

async fn lazy(mut run: Run) -> Verdict {
    let (tea, coffee) = (Skill::new("tea"), Skill::new("coffee"));
    run.serve(&[&tea, &coffee]).await?;
    run.index().await?;
    run.never(0, GET, |_| true, ("connect and index", "no `skills/get` yet")).await?;
    run.enter(&tea).await?;
    let is_other = |params: &Value| params["name"] == coffee.name;
    run.never(0, GET, is_other, ("load tea", "no `skills/get` for another skill")).await
}

async fn lazy_files(mut run: Run) -> Verdict {
    let (tea, coffee) = (Skill::new("tea"), Skill::new("coffee"));
    run.serve(&[&tea, &coffee]).await?;
    run.index().await?;
    run.never(0, READ, |_| true, ("connect and index", "no `resources/read` yet")).await?;
    run.enter(&tea).await?;
    let is_other = |params: &Value| params["uri"] != tea.uri();
    run.never(0, READ, is_other, ("load tea", "a read of its `SKILL.md` alone")).await
}

async fn directory_gated(mut run: Run) -> Verdict {
    // A dynamic skill has no manifest, which tempts a client to look.
    let (tea, daily) = (Skill::new("tea"), Skill::new("daily").dynamic());
    run.serve(&[&tea, &daily]).await?;
    run.index().await?;
    for skill in [tea, daily] {
        run.load(&skill).await?;
        if run.adapter.needs(Trait::Files).is_ok() {
            run.read("references").await?;
            run.read(NOTES).await?;
        }
    }
    let expected = "no directory read, as the server does not declare `directoryRead`";
    run.never(0, READ_DIRECTORY, |_| true, ("load, and read a folder and a file", expected)).await
}
