//! Loading what is legal, though not plain.

use serde_json::{Value, json};

use crate::{
    check::{Verdict, each, given},
    client::{
        adapter::Trait,
        case::{Case, must, should},
        run::Run,
        skill::Skill,
    },
    wire::{GET, MIB},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        must("get.name-sent", "Send the skill's name as the string `params.name`.", name_sent)
            .judges_requests(),
        must(
            "client.model-signal",
            "Let the model load each skill of the index by its name, which has no fixed syntax.",
            by_name,
        ),
        should(
            "client.unknown-fields",
            "Ignore unknown fields in the capability, in entries and in results.",
            unknown_fields,
        ),
        must("ext.unlisted-skill", "Load a skill given only its URI, listed or not.", unlisted),
        // The extension says this with no keyword of RFC 2119.
        should("ext.any-scheme", "Load a skill whatever the scheme of its URI.", any_scheme),
        must(
            "ext.names-collide",
            "Keep both of two skills that share a name in one listing, and tell them apart.",
            names_collide,
        ),
        must("ext.limits-supported", "Support a skill of 512 files and 16 MiB.", limits),
    ]
}

async fn name_sent(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    run.serve(&[&tea]).await?;
    run.index().await?;
    run.load(&tea).await?;
    given(!run.server().asked(GET).is_empty(), "the client did not call `skills/get`")?;
    let is_wrong = |params: &Value| params["name"] != "tea";
    run.never(0, GET, is_wrong, ("load tea", "`\"name\": \"tea\"` in `params`")).await
}

async fn by_name(mut run: Run) -> Verdict {
    let names = ["api_error_handling", "billing/refunds", "Release Notes"];
    let skills = names.map(|name| Skill::new(&name.replace(['_', '/', ' '], "-")).named(name));
    run.connect([run.script(&skills)]).await?;
    let (index, mut verdicts) = (run.index().await?, Vec::new());
    for skill in skills.iter().filter(|skill| index.has(&skill.description())) {
        let what = "the instructions of a skill that the index offers";
        verdicts.push(run.load(skill).await?.gives(&skill.body(), what));
    }
    each(verdicts, "the index offers none of the skills")
}

async fn unknown_fields(mut run: Run) -> Verdict {
    let tea = Skill::new("tea").with("x-rating", json!([5, {"by": null}]));
    run.connect([run.script([&tea]).changed(|it| it.has_extras = true)]).await?;
    run.index().await?;
    let what = "the instructions, whatever `x-future` and `x-rating` may be";
    run.load(&tea).await?.gives(&tea.body(), what)
}

async fn unlisted(mut run: Run) -> Verdict {
    let (tea, hidden) = (Skill::new("tea"), Skill::new("rare").changed(|it| it.is_listed = false));
    for skills in [vec![&hidden], vec![&tea, &hidden]] {
        run.serve(&skills).await?;
        run.index().await?;
        let what = "the instructions of a skill that only `skills/get` knows";
        run.load(&hidden).await?.gives(&hidden.body(), what)?;
    }
    Ok(())
}

async fn any_scheme(mut run: Run) -> Verdict {
    let skill = Skill::at("depot://team/skills/refunds", "REFUNDS");
    run.serve(&[&skill]).await?;
    run.index().await?;
    run.load(&skill).await?.gives(&skill.body(), "the instructions of a listed skill")
}

async fn names_collide(mut run: Run) -> Verdict {
    let at = |team: &str| Skill::at(&format!("skill://{team}/refunds"), &team.to_uppercase());
    let skills = [at("billing"), at("support")];
    run.connect([run.script(&skills)]).await?;
    let index = run.index().await?;
    let is_indexed = skills.iter().any(|skill| index.has(&skill.description()));
    for skill in &skills {
        if is_indexed {
            index.gives(&skill.description(), "both skills that are named `refunds`")?;
        }
        run.load(skill).await?.gives(&skill.body(), "the instructions at that very URI")?;
    }
    Ok(())
}

async fn limits(mut run: Run) -> Verdict {
    const LAST: &str = "LastOf512x";
    let mut skill = Skill::new("large");
    let mut room = 16 * MIB - skill.served.iter().map(|(_, text)| text.len()).sum::<usize>();
    for left in (1..=512 - skill.served.len()).rev() {
        let size = room / left;
        room -= size;
        let start = if left == 1 { LAST } else { "" };
        let text = [start, &"\n".repeat(size - start.len())].concat();
        skill = skill.file(&format!("data/{left}.md"), text);
    }
    run.serve(&[&skill]).await?;
    run.index().await?;
    run.load(&skill)
        .await?
        .gives(&skill.body(), "the instructions of a skill just at the limits")?;
    match run.adapter.needs(Trait::Files) {
        Ok(()) => run.read("data/1.md").await?.gives(LAST, "the last of its files"),
        Err(_) => Ok(()),
    }
}
