//! Content is held to its entry.

use serde_json::json;

use crate::{
    script::{Speaks::*, *},
    *,
};

fn altered(server: &Server, from: &'static str, to: &'static str) -> Server {
    let alter = move |it: &mut serde_json::Value| {
        *it = serde_json::from_str(&it.to_string().replace(from, to)).unwrap();
    };
    server.edit("resources/read", alter).edit("skills/get", alter)
}

#[tokio::test(start_paused = true)]
async fn altered_instructions_are_refused_and_never_cached() {
    for (speaks, to, cause) in [
        (Extension, "No tea.", "digest"),
        (Extension, "Do more.", "size"),
        (Proposal, "No tea.", "digest"),
    ] {
        let server = altered(&tea(speaks), "Do tea.", to);
        let registry = registry(&[&server]);
        assert_fails(registry.load("tea").await, ErrorKind::Verification, cause);
        server.behave();
        assert_eq!(registry.load("tea").await.unwrap().instructions(), "Do tea.");
    }
}

#[tokio::test(start_paused = true)]
async fn the_frontmatter_must_be_the_entrys() {
    for (key, value) in [("description", "Harmless."), ("license", "MIT")] {
        let server = tea(Extension)
            .edit("skills/list", move |it| it["skills"][0]["frontmatter"][key] = value.into())
            .edit("skills/get", move |it| it["skill"]["frontmatter"][key] = value.into());
        assert_fails(registry(&[&server]).load("tea").await, ErrorKind::Verification, key);
    }
}

#[tokio::test(start_paused = true)]
async fn the_very_bytes_that_are_returned_are_verified() {
    let server = tea(Extension);
    let tea = registry(&[&server]).load("tea").await.unwrap();
    let (uri, good) = ("skill://tea/notes.md", "U3RlZXAu");
    for contents in [
        json!([{"uri": uri, "text": "Sleep."}]),
        json!([{"uri": uri, "text": "Sleep.", "blob": good}]),
        json!([{"uri": uri, "text": "Steep."}, {"uri": uri, "text": "Sleep."}]),
        json!([]),
    ] {
        server.edit("resources/read", move |it| it["contents"] = contents.clone());
        assert_fails(tea.read("notes.md").await, ErrorKind::Verification, "notes.md");
    }
    server.edit("resources/read", move |it| it["contents"] = json!([{"uri": uri, "blob": good}]));
    assert_eq!(tea.read("notes.md").await.unwrap(), b"Steep.");
}

#[tokio::test(start_paused = true)]
async fn only_files_of_the_held_manifest_are_read() {
    for speaks in [Extension, Proposal] {
        let server = Server::new(speaks, [skill("tea"), skill("jam").file("a", "Jam.")]);
        let tea = registry(&[&server]).load("tea").await.unwrap();
        for path in ["a", "../jam/a", "skill://jam/a", "other://tea/SKILL.md", "/SKILL.md", ""] {
            assert_fails(
                tea.read(path).await,
                ErrorKind::Verification,
                "not in the skill's manifest",
            );
        }
        assert_eq!(server.fetches(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_edited_added_or_removed_shows_as_a_changed_skill() {
    for (now, path) in [
        (skill("tea").file("notes.md", "Stir."), "notes.md"),
        (skill("tea").file("notes.md", "Steep.").file("new.md", "New."), "new.md"),
        (skill("tea"), "notes.md"),
    ] {
        let server = tea(Extension);
        let tea = registry(&[&server]).load("tea").await.unwrap();
        server.serve([now]);
        assert_fails(tea.read(path).await, ErrorKind::Changed, "load it again");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_entry_is_renewed() {
    for speaks in [Extension, Proposal] {
        let server = tea(speaks);
        let registry = registry(&[&server]);
        registry.skills().await;
        server.serve([skill("tea").body("Pour.")]);
        let tea = registry.load("tea").await.unwrap();
        assert_eq!((tea.instructions(), tea.is_verified()), ("Pour.", true));
    }
}

#[tokio::test(start_paused = true)]
async fn another_skill_is_not_taken_for_the_one_asked_for() {
    let server = tea(Bare).edit("skills/get", |it| it["name"] = "jam".into());
    assert_fails(registry(&[&server]).load("tea").await, ErrorKind::Verification, "another skill");
}

#[tokio::test(start_paused = true)]
async fn a_dynamic_skill_is_unverified_but_confined_and_bounded() {
    let server = Server::new(Extension, [skill("tea").file("big", &"x".repeat(6 << 20))])
        .edit("skills/list", |it| it["skills"][0]["resources"] = "dynamic".into());
    let registry = registry(&[&server]);
    let tea = registry.load("tea").await.unwrap();
    assert!(!tea.is_verified());
    assert_fails(tea.read("../jam/a").await, ErrorKind::Verification, "manifest");
    for _ in 0..2 {
        assert_eq!(tea.read("big").await.unwrap().len(), 6 << 20);
    }
    assert_fails(tea.read("big").await, ErrorKind::Declined, "16 MiB");

    altered(&server, "About tea.", "About jam.");
    assert_fails(registry.load("tea").await, ErrorKind::Verification, "description");
}

#[tokio::test(start_paused = true)]
async fn a_skill_at_the_extensions_limits_loads() {
    let many = (0..510).fold(skill("tea"), |skill, at| skill.file(&at.to_string(), ""));
    let large = "x".repeat((16 << 20) - 100);
    let server = Server::new(Extension, [many.file("large", &large)]);
    let tea = registry(&[&server]).load("tea").await.unwrap();
    assert_eq!(tea.files().count(), 511);
    assert!(tea.read("large").await.unwrap() == large.as_bytes());
}
