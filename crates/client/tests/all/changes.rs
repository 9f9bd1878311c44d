//! Following changes, and coming back after a failure.

use serde_json::json;
use skillwire_client::Era;

use crate::{
    script::{Speaks::*, *},
    *,
};

#[tokio::test(start_paused = true)]
async fn a_burst_of_notifications_costs_one_listing() {
    for (speaks, filter) in [(Extension, "resourcesListChanged"), (Bare, "skillsListChanged")] {
        for era in [Era::Modern, Era::Legacy] {
            let server = tea(speaks);
            let (registry, events) = observed(Registry::builder().source(server.source().era(era)));
            registry.skills().await;
            server.serve([skill("jam")]);
            (0..50).for_each(|_| server.notify());
            sleep(5).await;
            assert_eq!(events.take(), ["listed server 1", "changed tea", "listed server 1"]);
            assert_eq!(names(&registry).await, ["server:jam"]);
            let asks =
                |it: &serde_json::Value| it["params"]["notifications"] == json!({filter: true});
            assert_eq!(server.received().iter().any(asks), era == Era::Modern);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_stops_notifying_is_listed_once_a_second() {
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/skills/list_changed"});
    let server = tea(Bare)
        .on("skills/list", move |_, reply| Act::Raw(format!("{reply}\n{notification}\n").into()));
    let registry = registry(&[&server]);
    sleep(60).await;
    assert_eq!(names(&registry).await, ["a:tea"]);
    assert!((55..75).contains(&server.count("skills/list")), "{}", server.count("skills/list"));
}

#[tokio::test(start_paused = true)]
async fn a_listing_is_read_again_when_it_is_stale_and_needed() {
    let server = tea(Bare).edit("skills/list", |it| it["ttlMs"] = 10_000.into());
    let registry = registry(&[&server]);
    registry.skills().await;
    server.serve([skill("jam")]);
    sleep(9).await;
    assert_eq!(names(&registry).await, ["a:tea"]);
    sleep(2).await;
    assert_eq!(server.count("skills/list"), 1);
    assert_eq!(names(&registry).await, ["a:jam"]);
}

#[tokio::test(start_paused = true)]
async fn reconnecting_backs_off_and_tells_what_changed_meanwhile() {
    let server = Server::new(Extension, ["jam", "tea"].map(skill));
    let (registry, events) = observed(builder(&[&server]));
    registry.skills().await;
    server.on("skills/list", |_, _| Act::Crash).act(Act::Crash);
    sleep(300).await;
    assert_eq!(names(&registry).await, [""; 0]);
    let tries = server.count("server/discover");
    assert!((11..=15).contains(&tries), "{tries}");

    server.serve([skill("jam"), skill("tea").body("Pour.")]);
    server.behave();
    sleep(61).await;
    let mut events = events.take();
    events.dedup();
    assert_eq!(events, ["listed a 2", "unavailable a", "changed tea", "listed a 2"]);
    assert_eq!(registry.load("tea").await.unwrap().instructions(), "Pour.");
}

#[tokio::test(start_paused = true)]
async fn a_registry_that_does_not_follow_or_is_closed_leaves_its_server_be() {
    for follows in [false, true] {
        let server = tea(Bare);
        let registry = builder(&[&server]).follow(follows).start().unwrap();
        registry.skills().await;
        if follows {
            registry.close().await
        } else {
            server.act(Act::Crash)
        }
        sleep(300).await;
        assert_eq!(server.count("server/discover"), 1);
        assert_fails(registry.load("tea").await, ErrorKind::Unavailable, "closed");
    }
}

#[cfg(feature = "watch")]
#[tokio::test]
async fn a_local_folder_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "tea.md", "Boil.");
    let source = skillwire_client::Source::folder(folder.path()).label("a");
    let registry = Registry::builder().source(source).patience(LONG).start().unwrap();
    registry.skills().await;
    write(folder.path(), "tea.md", "Pour it.");
    assert_eq!(registry.load("tea").await.unwrap().instructions().trim(), "Pour it.");
    write(folder.path(), "jam.md", "Spread.");
    eventually(async || names(&registry).await == ["a:jam", "a:tea"]).await;
}
