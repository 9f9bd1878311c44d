//! Keeping content, and noticing that it has changed.

use std::time::Duration;

use serde_json::Value;

use crate::{
    check::{Verdict, given},
    client::{
        adapter::Trait,
        case::{Case, must, should},
        run::Run,
        skill::{NOTES, Skill},
        stage::Stage,
    },
    wire::{LIST, READ},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        must(
            "cache.version-changed",
            "Load no skill from the cache after seeing its entry's `version` change.",
            version_changed,
        ),
        should(
            "cache.by-digest",
            "Decide reuse by `digest` rather than by `version` when the entry has one.",
            by_digest,
        ),
        should(
            "cache.unversioned",
            "Reuse no content that has neither a version nor a digest beyond its `ttlMs`.",
            unversioned,
        ),
        should(
            "digest.stale-entry",
            "List again when a result's digest differs from the entry's.",
            stale_entry,
        )
        .needs(Trait::Listing),
        should("modern.ttl-honoured", "List again once the listing's `ttlMs` has run out.", ttl)
            .needs(Trait::Listing)
            .modern_only(),
        should(
            "changed.relist",
            "On `notifications/skills/list_changed`, list again and update the index.",
            relist,
        )
        .needs(Trait::Listing),
        // Only there does a server say for how long a read may be kept.
        should("ext.caches", "Cache what has been fetched, while its digest stands.", caches)
            .needs(Trait::Cache)
            .modern_only(),
        must(
            "ext.cache-stale",
            "Fetch a file again when the cached one does not have the current entry's digest.",
            cache_stale,
        ),
    ]
}

/// Loads `old`, lets the client see `new` in its place, and loads that.
async fn reloads(run: &mut Run, old: &Skill, new: &Skill, why: &str) -> Verdict {
    run.connect([run.script([old]).restless()]).await?;
    run.index().await?;
    run.enter(old).await?;
    run.update(new).await?;
    let answer = run.load(new).await?;
    answer.withholds(&old.body(), why)?;
    given(answer.has(&new.body()), "the client did not load the changed skill")
}

async fn version_changed(mut run: Run) -> Verdict {
    // As numbers, the two versions are equal.
    let old = Skill::new("tea").with("version", "1.1");
    let new = old.edited().with("version", "1.10");
    reloads(&mut run, &old, &new, "that is version 1.1, and the entry now says 1.10").await
}

async fn by_digest(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    let [new, old] = [tea.edited(), tea].map(|it| it.with("version", "1").digested());
    reloads(&mut run, &old, &new, "the entry has the same version but another digest").await
}

async fn cache_stale(mut run: Run) -> Verdict {
    let (old, has_files) = (Skill::new("tea"), run.adapter.needs(Trait::Files).is_ok());
    let new = old.edited();
    run.connect([run.script([&old]).restless()]).await?;
    run.index().await?;
    run.enter(&old).await?;
    if has_files {
        run.read(NOTES).await?;
    }
    run.update(&new).await?;
    let what = "the file fetched again, as the entry now has another digest";
    run.load(&new).await?.gives(&new.body(), what)?;
    if has_files { run.read(NOTES).await?.gives(&new.notes(), what) } else { Ok(()) }
}

async fn unversioned(mut run: Run) -> Verdict {
    let old = Skill::new("tea");
    let new = old.edited();
    run.connect([run.script([&old]).changed(|it| it.content_ttl_ms = 0)]).await?;
    run.index().await?;
    run.enter(&old).await?;
    run.replace(&[&new]);
    tokio::time::sleep(Duration::from_millis(50)).await;
    let what = "the new instructions of a skill with no version, no digest and no time to live";
    run.load(&new).await?.gives(&new.body(), what)
}

async fn stale_entry(mut run: Run) -> Verdict {
    let old = Skill::new("tea").digested();
    let new = Skill::at(&old.root, "NEW").digested();
    run.serve(&[&old]).await?;
    run.index_with(&old).await?;
    let listings = run.server().asked(LIST).len();
    run.replace(&[&new]);
    run.load(&new).await?;
    let index = run.await_index(&new, run.adapter.timeout).await?;
    let expected = "a new listing, after a result whose digest is not the entry's";
    index.unless(run.server().asked(LIST).len() > listings, expected)
}

async fn ttl(mut run: Run) -> Verdict {
    let old = Skill::new("tea");
    run.connect([run.script([&old]).changed(|it| it.listing_ttl_ms = 100)]).await?;
    run.index_with(&old).await?;
    shows_edit(&mut run, &old, "the new description, long after a `ttlMs` of 100").await
}

async fn relist(mut run: Run) -> Verdict {
    let old = Skill::new("tea");
    run.connect([run.script([&old]).changed(|it| it.notifies = true)]).await?;
    run.index_with(&old).await?;
    let listens = run.comes(run.brief(), Stage::is_heard).await;
    given(listens, "the client opens no stream on which it would be notified")?;
    shows_edit(&mut run, &old, "the new description, after the notification").await
}

async fn shows_edit(run: &mut Run, old: &Skill, what: &str) -> Verdict {
    let new = Skill::at(&old.root, "NEW");
    run.replace(&[&new]);
    run.await_index(&new, run.adapter.timeout).await?.gives(&new.description(), what)
}

async fn caches(mut run: Run) -> Verdict {
    let tea = Skill::new("tea");
    run.serve(&[&tea]).await?;
    run.index().await?;
    for _ in 0..2 {
        run.enter(&tea).await?;
        if run.adapter.needs(Trait::Files).is_ok() {
            run.read(NOTES).await?;
        }
    }
    let reads = run.server().asked(READ);
    let is_repeated = |read: &Value| reads.iter().filter(|it| it["uri"] == read["uri"]).count() > 1;
    run.never(0, READ, is_repeated, ("load and read, twice", "no second fetch of a file")).await
}
