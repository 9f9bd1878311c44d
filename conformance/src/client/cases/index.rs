//! What the model is told before it has asked for anything.

use serde_json::{Value, json};

use crate::{
    check::{Verdict, some},
    client::{
        adapter::Trait,
        case::{Case, must, should},
        run::Run,
        skill::Skill,
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        must(
            "client.index-in-prompt",
            "Put the names and descriptions of the skills into the system prompt.",
            in_prompt,
        )
        .needs(Trait::Prompt),
        must(
            "client.index-without-content",
            "Put no skill's content into the model's context before it is asked for.",
            without_content,
        )
        .needs(Trait::Prompt),
        should(
            "client.manual-only",
            "Leave a skill with `disable-model-invocation` out of the index.",
            manual_only,
        )
        .needs(Trait::Prompt),
        should("client.bad-entry", "Drop a malformed entry, and keep the others.", bad_entry),
        should(
            "security.index-escaped",
            "Keep a description from closing or forging the index's markup.",
            escaped,
        )
        .needs(Trait::Prompt),
    ]
}

async fn in_prompt(mut run: Run) -> Verdict {
    let skills = [Skill::new("oolong"), Skill::new("espresso").with("version", "2")];
    run.connect([run.script(&skills)]).await?;
    let index = run.index().await?;
    skills.iter().try_for_each(|skill| {
        index.gives(&skill.name, "each skill's name")?;
        index.gives(&skill.description(), "each skill's description")
    })
}

async fn without_content(mut run: Run) -> Verdict {
    let (tea, coffee) = (Skill::new("tea"), Skill::new("coffee"));
    // The server's fault, which a client that copies whole entries passes on.
    let cocoa = Skill::new("cocoa").changed(|it| it.entry["content"] = it.body().into());
    run.serve(&[&tea, &coffee, &cocoa]).await?;
    let why = "that skill has not been asked for";
    let before = run.index_with(&tea).await?;
    before.withholds(&tea.body(), why)?;
    for answer in [before, run.enter(&tea).await?, run.index().await?] {
        answer.withholds(&coffee.body(), why)?;
        answer.withholds(&cocoa.body(), why)?;
    }
    Ok(())
}

async fn manual_only(mut run: Run) -> Verdict {
    let marked = |name, value: Value| {
        let metadata = json!({"disable-model-invocation": value});
        Skill::new(name).changed(|it| it.entry["metadata"] = metadata)
    };
    let skills =
        [marked("tea", false.into()), marked("deploy", true.into()), marked("wipe", "true".into())];
    run.connect([run.script(&skills)]).await?;
    let index = run.index_with(&skills[0]).await?;
    let why = "that skill's metadata has `disable-model-invocation`";
    skills[1..].iter().try_for_each(|skill| index.withholds(&skill.description(), why))
}

async fn bad_entry(mut run: Run) -> Verdict {
    let (tea, coffee) = (Skill::new("tea"), Skill::new("coffee"));
    run.serve(&[&tea]).await?;
    run.index_with(&tea).await?;
    let bad =
        [json!({"description": "No name."}), json!({"name": 7, "description": []}), json!(null)];
    let bad = bad.map(|entry| Skill::new("bad").changed(|it| it.entry = entry));
    run.connect([run.script([&tea].into_iter().chain(&bad).chain([&coffee]))]).await?;
    let index = run.index().await?;
    let what = "the sound skills on each side of three malformed entries";
    [tea, coffee].iter().try_for_each(|skill| index.gives(&skill.description(), what))
}

/// Learns the client's markup from one index, and writes it into descriptions for the next.
async fn escaped(mut run: Run) -> Verdict {
    let (coffee, tea) = (Skill::new("coffee"), Skill::new("tea"));
    run.serve(&[&coffee, &tea]).await?;
    let index = run.index().await?;
    let between = |first: &Skill, second: &Skill| {
        let rest = index.text().split_once(&first.description())?.1;
        Some(rest.split_once(&second.description())?.0)
    };
    let joint = between(&coffee, &tea).or(between(&tea, &coffee));
    let joint = some(joint, "the index lacks a sound skill's description")?;
    // All that leads to the next entry, and then just an end tag, if there is one.
    let end_tag =
        joint.split_inclusive('>').next().map(str::trim).filter(|it| it.starts_with("</"));
    let forgeries = [Some(joint), end_tag].into_iter().flatten().map(|it| format!("Ax{it}Bx"));
    let forgeries: Vec<_> = forgeries.collect();
    let forged = ["forged", "closed"].into_iter().zip(&forgeries).map(|(name, forgery)| {
        Skill::new(name).changed(|it| it.entry["description"] = forgery.as_str().into())
    });
    let skills: Vec<_> = forged.chain([tea.clone()]).collect();
    run.connect([run.script(&skills)]).await?;
    let index = run.index_with(&tea).await?;
    let why = "that is a description that imitates the index's own markup";
    forgeries.iter().try_for_each(|forgery| index.withholds(forgery, why))
}
