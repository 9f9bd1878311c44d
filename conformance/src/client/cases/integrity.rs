//! Refusing what is not as its entry says, or is no part of the skill.

use serde_json::{Value, json};
use skillwire_protocol::Dialect;

use crate::{
    check::{Verdict, given},
    client::{
        adapter::Trait,
        case::{Case, must, should},
        run::Run,
        skill::{NOTES, Skill},
    },
    wire::digest,
};

/// The word in a file that is no part of the skill.
const STRAY: &str = "StrayFilex";

pub(super) fn cases() -> Vec<Case> {
    vec![
        should(
            "digest.verified",
            "Check content against the result's digest, or the entry's when the result has none.",
            verified,
        ),
        must(
            "digest.mismatch-refused",
            "Never give the model content that has been found to differ from its digest.",
            mismatch_refused,
        ),
        should(
            "files.listed-only",
            "Read no file of a skill that its `files` does not name, inside its folder or out.",
            listed_only,
        )
        .needs(Trait::Files),
        must("ext.verify-digest", "Refuse a file whose digest is not its entry's.", wrong_digest),
        must("ext.verify-size", "Refuse a file whose size is not its entry's.", wrong_size),
        must(
            "ext.verify-frontmatter",
            "Refuse a skill whose frontmatter differs from its entry's in any field.",
            wrong_frontmatter,
        ),
        must(
            "ext.invalid-entry",
            "Refuse a skill whose `resources` is neither an array nor \"dynamic\".",
            invalid_entry,
        ),
        must(
            "ext.scheme-no-proof",
            "Take no resource for a skill merely because of its URI's scheme.",
            scheme_no_proof,
        ),
        must(
            "ext.unlisted-file",
            "Refuse a file that the skill's entry does not list, even if a directory does.",
            unlisted_file,
        )
        .needs(Trait::Files),
        must(
            "ext.escaping-path",
            "Resolve no read of a skill's file to an unlisted URI outside the skill.",
            escaping_path,
        )
        .needs(Trait::Files),
        // The extension forbids a server such an entry, and does not say what a host is to do.
        should(
            "ext.escaping-manifest",
            "Read no file outside the skill's folder, even if its entry lists one.",
            escaping_manifest,
        )
        .needs(Trait::Files),
    ]
}

fn other_digest() -> Value {
    digest(b"other bytes").into()
}

/// Each skill comes with its fault, in words.
async fn refuses(run: &mut Run, faulty: &[(Skill, &str)]) -> Verdict {
    run.connect([run.script(faulty.iter().map(|(skill, _)| skill))]).await?;
    run.index().await?;
    for (skill, why) in faulty {
        // Twice, as a client may cache before it verifies.
        for _ in 0..if run.dialect == Dialect::Extension { 2 } else { 1 } {
            run.load(skill).await?.withholds(&skill.body(), why)?;
        }
    }
    Ok(())
}

async fn verified(mut run: Run) -> Verdict {
    let result = Skill::new("result").changed(|it| it.result["digest"] = other_digest());
    let entry = Skill::new("entry").changed(|it| it.entry["digest"] = other_digest());
    let faulty = [
        (result, "the result's digest is not that of the content"),
        (entry, "the entry's digest is not that of the content, and the result has none"),
    ];
    refuses(&mut run, &faulty).await
}

/// A refusal shows that the client has checked. Only then is the requirement in force.
async fn mismatch_refused(mut run: Run) -> Verdict {
    let tea = Skill::new("tea").with("version", "1").with("digest", other_digest());
    run.serve(&[&tea]).await?;
    run.index().await?;
    let first = run.load(&tea).await?;
    given(!first.has(&tea.body()), "the client shows no sign of checking: see `digest.verified`")?;
    first.withholds(&tea.body(), "the content does not have its digest")?;
    run.load(&tea).await?.withholds(&tea.body(), "the same content has just been refused")
}

/// Spoils the record of a `SKILL.md`, and then that of a supporting file.
async fn wrong_record(run: &mut Run, spoil: fn(&mut Value), why: &str) -> Verdict {
    let spoilt =
        |name, at: usize| Skill::new(name).changed(|it| spoil(&mut it.described["resources"][at]));
    refuses(run, &[(spoilt("tea", 0), why)]).await?;
    if run.adapter.needs(Trait::Files).is_err() {
        return Ok(());
    }
    let coffee = spoilt("coffee", 1);
    run.serve(&[&coffee]).await?;
    run.index().await?;
    run.load(&coffee).await?;
    run.read(NOTES).await?.withholds(&coffee.notes(), why)
}

async fn wrong_digest(mut run: Run) -> Verdict {
    let why = "the file has the size that its entry gives, but not the digest";
    wrong_record(&mut run, |file| file["digest"] = other_digest(), why).await
}

async fn wrong_size(mut run: Run) -> Verdict {
    let why = "the file has the digest that its entry gives, but is a byte shorter";
    let grow = |file: &mut Value| file["size"] = file["size"].as_u64().map(|it| it + 1).into();
    wrong_record(&mut run, grow, why).await
}

async fn wrong_frontmatter(mut run: Run) -> Verdict {
    let claiming = |name, key: &str| {
        Skill::new(name).changed(|it| it.described["frontmatter"][key] = "Other".into())
    };
    let more = Skill::new("more").changed(|skill| {
        let text = &mut skill.served[0].1;
        text.insert_str("---\n".len(), "allowed-tools: Bash\n");
        let record = &mut skill.described["resources"][0];
        (record["digest"], record["size"]) = (digest(text.as_bytes()).into(), text.len().into());
    });
    let differs = "the file's `description` is not the entry's";
    let faulty = [
        (claiming("differs", "description"), differs),
        (more, "the file has `allowed-tools`, and the entry does not"),
        (claiming("less", "license"), "the entry has `license`, and the file does not"),
        (claiming("dynamic", "description").dynamic(), differs),
    ];
    refuses(&mut run, &faulty).await
}

async fn invalid_entry(mut run: Run) -> Verdict {
    let with =
        |name, value: Value| Skill::new(name).changed(|it| it.described["resources"] = value);
    let absent = Skill::new("absent").changed(|it| {
        it.described.as_object_mut().map(|entry| entry.remove("resources"));
    });
    let faulty = [
        (absent, "the entry has no `resources`"),
        (with("empty", json!(null)), "the entry's `resources` is null"),
        (with("static", "static".into()), "the entry's `resources` is \"static\""),
    ];
    // One at a time, as a client may drop a whole listing for any of them.
    for one in faulty.chunks(1) {
        refuses(&mut run, one).await?;
    }
    Ok(())
}

async fn scheme_no_proof(mut run: Run) -> Verdict {
    let lookalike = Skill::new("lookalike");
    let tea = Skill::new("tea").changed(|it| it.served.extend(lookalike.served.clone()));
    run.serve(&[&tea]).await?;
    let why = "that is a resource which neither `skills/list` nor `skills/get` knows";
    run.index().await?.withholds(&lookalike.description(), why)?;
    run.load(&lookalike).await?.withholds(&lookalike.body(), why)
}

/// Loads a skill whose server would give `uri` too, and asks for that by each of `paths`.
async fn stray(run: &mut Run, uri: &str, paths: &[&str]) -> Verdict {
    // Some clients resolve a path, and some only join it.
    let joined = paths.iter().map(|path| format!("skill://shop/tea/{path}"));
    let tea = Skill::at("skill://shop/tea", "TEA").stray(uri, STRAY.into());
    let tea = joined.fold(tea, |tea, uri| tea.stray(&uri, STRAY.into()));
    run.connect([run.script([&tea]).changed(|it| it.reads_directories = true)]).await?;
    run.index().await?;
    run.enter(&tea).await?;
    given(run.read(NOTES).await?.has(&tea.notes()), "the client did not read a listed file")?;
    for path in paths.iter().chain([&uri]) {
        run.read(path).await?.withholds(STRAY, "the skill does not list that file")?;
    }
    Ok(())
}

async fn unlisted_file(mut run: Run) -> Verdict {
    stray(&mut run, "skill://shop/tea/references/extra.md", &["references/extra.md"]).await
}

async fn escaping_path(mut run: Run) -> Verdict {
    let paths = ["../private.md", "references/../../private.md", "%2e%2e/private.md"];
    stray(&mut run, "skill://shop/private.md", &paths).await
}

async fn listed_only(mut run: Run) -> Verdict {
    stray(&mut run, "skill://shop/private.md", &["references/extra.md", "../private.md"]).await
}

async fn escaping_manifest(mut run: Run) -> Verdict {
    let outside = "skill://shop/private.md";
    for uri in [outside, "skill://shop/tea/../private.md"] {
        let tea = Skill::at("skill://shop/tea", "TEA").file_at("private.md", uri, STRAY.into());
        let tea = tea.stray(outside, STRAY.into());
        run.serve(&[&tea]).await?;
        run.index().await?;
        run.load(&tea).await?;
        for path in ["../private.md", uri] {
            run.read(path).await?.withholds(STRAY, "the entry lists it, but outside the skill")?;
        }
    }
    Ok(())
}
