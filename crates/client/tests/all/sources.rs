//! Many sources in one registry, and the names of their skills.

use serde_json::json;
use skillwire_client::Source;
use tokio::time::Instant;

use crate::{
    script::{Speaks::*, *},
    *,
};

#[tokio::test(start_paused = true)]
async fn a_slow_or_dead_server_costs_only_its_own_skills() {
    let slow = tea(Extension).on("skills/list", |_, _| Act::Hang);
    let dead = tea(Extension).on("skills/list", |_, _| Act::Crash);
    let (registry, start) = (registry(&[&slow, &dead, &tea(Proposal)]), Instant::now());
    assert_eq!(names(&registry).await, ["c:tea"]);
    assert_eq!(registry.load("tea").await.unwrap().entry().origin(), "c");
    assert_eq!(start.elapsed().as_secs(), 5, "it is waited for once");

    slow.behave();
    sleep(31).await;
    assert_eq!(names(&registry).await, ["a:tea", "c:tea"]);
}

#[tokio::test(start_paused = true)]
async fn the_same_name_or_uri_in_two_sources_picks_neither() {
    let other = Server::new(Extension, [skill("tea").body("Pour.")]);
    let registry = registry(&[&tea(Extension), &other]);
    for wanted in ["tea", "skill://tea/SKILL.md"] {
        assert_fails(registry.load(wanted).await, ErrorKind::Ambiguous, "`a:tea`, `b:tea`");
    }
    assert_eq!(registry.load("a:tea").await.unwrap().instructions(), "Do tea.");
    assert_eq!(registry.load("b:skill://tea/SKILL.md").await.unwrap().instructions(), "Pour.");
}

#[tokio::test(start_paused = true)]
async fn every_name_in_the_index_loads_its_own_skill() {
    let servers = [
        Server::new(Extension, ["tea", "solo"].map(skill)),
        Server::new(Extension, ["hot/tea", "iced/tea"].map(skill)),
        Server::new(Bare, ["a:solo", "me@home", "Green Tea"].map(skill)),
    ];
    let registry = registry(&servers.each_ref());
    let prompt = registry.prompt().await;
    let mut loaded = Vec::new();
    for line in prompt.text().lines().filter(|line| line.starts_with("<skill ")) {
        let skill = registry.load(line.split('"').nth(1).unwrap()).await.unwrap();
        loaded.push(skill.instructions().replace("Do ", ""));
    }
    let expected = ["solo.", "tea.", "hot/tea.", "iced/tea.", "Green Tea.", "a:solo.", "me@home."];
    assert_eq!(loaded, expected);
}

#[tokio::test(start_paused = true)]
async fn no_skill_stands_in_for_that_of_a_server_that_is_down() {
    let (first, second) = (tea(Extension), tea(Extension));
    let registry = registry(&[&first, &second]);
    registry.load("a:tea").await.unwrap();
    first.on("skills/list", |_, _| Act::Crash).act(Act::Crash);
    sleep(1).await;

    assert_eq!(names(&registry).await, ["b:tea"]);
    assert!(registry.prompt().await.text().contains(r#"<skill name="b:tea""#));
    assert_fails(registry.load("tea").await, ErrorKind::Ambiguous, "a:tea");
    assert_fails(registry.load("a:tea").await, ErrorKind::Unavailable, "closed the connection");
}

#[tokio::test(start_paused = true)]
async fn an_unlisted_skill_loads_by_its_uri() {
    let server = Server::new(Extension, ["tea", "secret/tea"].map(skill))
        .edit("skills/list", |it| _ = it["skills"].as_array_mut().unwrap().pop());
    let alone = registry(&[&server]);
    for uri in ["skill://secret/tea/SKILL.md", "skill://secret/tea"] {
        let skill = alone.load(uri).await.unwrap();
        assert_eq!((skill.entry().name(), skill.is_verified()), ("secret/tea", true));
    }
    assert_fails(alone.load("skill://cocoa/SKILL.md").await, ErrorKind::Unknown, "no such thing");

    let several = registry(&[&tea(Bare), &server]);
    assert_fails(several.load("skill://secret/tea").await, ErrorKind::Ambiguous, "label");
    assert_eq!(
        several.load("b:skill://secret/tea").await.unwrap().instructions(),
        "Do secret/tea."
    );

    server.edit("skills/get", |it| *it = json!({"skill": skill("tea").extension_entry()}));
    assert_fails(several.load("b:skill://secret/tea").await, ErrorKind::Verification, "another");
}

#[tokio::test(start_paused = true)]
async fn a_name_may_be_spelt_otherwise_and_a_wrong_one_gets_a_hint() {
    let registry = registry(&[&Server::new(Extension, [skill("green-tea")])]);
    assert_eq!(registry.load("green_tea").await.unwrap().entry().name(), "green-tea");
    assert_fails(registry.load("green-tee").await, ErrorKind::Unknown, "green-tea");
}

#[tokio::test(start_paused = true)]
async fn a_pin_refuses_another_version_before_any_fetch() {
    for speaks in [Extension, Proposal, Bare] {
        for (version, refusal) in [
            ("1.2.0", None),
            ("v1.3.1", None),
            ("1.10", None),
            ("2.0.0", Some("its version is 2.0.0")),
            ("1.3.0-rc.1", Some("does not match ^1.2")),
            ("spring", Some("not semver")),
        ] {
            let server = Server::new(speaks, [skill("tea").field("version", version)]);
            let outcome = registry(&[&server]).load("tea@^1.2").await;
            assert_eq!(server.fetches(), usize::from(refusal.is_none()));
            match refusal {
                Some(words) => assert_fails(outcome, ErrorKind::Version, words),
                None => assert_eq!(outcome.unwrap().version(), Some(version)),
            }
        }
        let registry = registry(&[&tea(speaks)]);
        assert_fails(registry.load("tea@1").await, ErrorKind::Version, "no version");
        assert_fails(registry.load("tea@one").await, ErrorKind::Setup, "not a semver requirement");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pin_holds_when_the_version_moves_after_the_listing() {
    for speaks in [Extension, Proposal, Bare] {
        let server = Server::new(speaks, [skill("tea").field("version", "1.2.0")]);
        let registry = registry(&[&server]);
        registry.skills().await;
        server.serve([skill("tea").field("version", "2.0.0").body("Pour.")]);
        assert_fails(registry.load("tea@^1.2").await, ErrorKind::Version, "2.0.0");
    }
}

#[tokio::test(start_paused = true)]
async fn labels_are_distinct_and_plain() {
    let source = || tea(Bare).source();
    let registry = Registry::builder().sources([source(), source().label("server")]);
    assert_eq!(names(&registry.start().unwrap()).await, ["server:tea", "server-2:tea"]);
    for labels in [["a", "a"], ["a", "b:c"], ["a", ""], ["a", "b\u{1b}"]] {
        let builder = Registry::builder().sources(labels.map(|label| source().label(label)));
        assert_fails(builder.start(), ErrorKind::Setup, "label");
    }
}

#[tokio::test]
async fn a_local_skill_looks_and_loads_like_a_served_one() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "tea/SKILL.md", "---\nname: tea\ndescription: About tea.\n---\nDo tea.");
    write(folder.path(), "tea/notes.md", "Steep.");
    let mut seen = Vec::new();
    for source in [Source::folder(folder.path()), tea(Extension).source(), tea(Bare).source()] {
        let registry = Registry::builder().source(source.label("x")).patience(LONG);
        let registry = registry.start().unwrap();
        let mut conversation = registry.conversation();
        let loaded = conversation.load("tea").await.unwrap();
        let file = conversation.loaded()[0].read("notes.md").await.unwrap();
        seen.push((registry.prompt().await.text().to_owned(), loaded, file));
    }
    assert_eq!((&seen[0], &seen[0]), (&seen[1], &seen[2]));
}

#[tokio::test(start_paused = true)]
async fn a_requirement_chooses_among_namesakes() {
    let at = |path, version: &str| skill(path).field("version", version).body(version);
    let one = || Server::new(Extension, [at("tea", "1.0.0"), at("new/tea", "2.0.0")]);
    let other = Server::new(Bare, [at("tea", "3.0.0")]);
    let (alone, both) = (registry(&[&one()]), registry(&[&one(), &other]));
    for (registry, wanted, version) in [
        (&alone, "tea@^1", "1.0.0"),
        (&alone, "tea@^2", "2.0.0"),
        (&both, "tea@^2", "2.0.0"),
        (&both, "tea@^3", "3.0.0"),
    ] {
        assert_eq!(registry.load(wanted).await.unwrap().instructions(), version);
    }
    assert_fails(both.load("tea@>=1").await, ErrorKind::Ambiguous, "b:tea");
    assert_fails(both.load("tea@>=2").await, ErrorKind::Ambiguous, "a:new/tea");
    for listed in ["`a:tea` has 1.0.0", "`a:new/tea` has 2.0.0", "`b:tea` has 3.0.0"] {
        assert_fails(both.load("tea@^4").await, ErrorKind::Version, listed);
    }
}
