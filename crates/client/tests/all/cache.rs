//! What is fetched again, and what the host is told of it.

use skillwire_client::Limits;

use crate::{
    script::{Speaks::*, *},
    *,
};

#[tokio::test(start_paused = true)]
async fn content_is_reused_by_digest_or_else_by_version() {
    let versioned = |version, body| skill("tea").field("version", version).body(body);
    for (speaks, before, after, expected, fetches) in [
        (Extension, skill("tea"), skill("tea").file("new", ""), "Do tea.", 1),
        (Extension, versioned("1", "Old."), versioned("1", "New."), "New.", 2),
        (Proposal, skill("tea"), skill("tea"), "Do tea.", 1),
        (Proposal, versioned("1", "Old."), versioned("1", "New."), "New.", 2),
        (Bare, versioned("1", "Old."), versioned("1", "New."), "Old.", 1),
        (Bare, versioned("1", "Old."), versioned("2", "New."), "New.", 2),
        (Bare, skill("tea"), skill("tea"), "Do tea.", 2),
    ] {
        let server = Server::new(speaks, [before]);
        let registry = registry(&[&server]);
        registry.load("tea").await.unwrap();
        server.serve([after]);
        sleep(61).await;
        let tea = registry.load("tea").await.unwrap();
        assert_eq!((tea.instructions(), server.fetches()), (expected, fetches), "{speaks:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_source_is_served_from_anothers_cache() {
    for speaks in [Extension, Bare] {
        let servers = [(); 2].map(|()| Server::new(speaks, [skill("tea").field("version", "1")]));
        let registry = registry(&servers.each_ref());
        for name in ["a:tea", "b:tea"] {
            registry.load(name).await.unwrap();
        }
        assert_eq!(servers.map(|server| server.fetches()), [1, 1]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_cache_keeps_to_its_size() {
    let server = Server::new(Extension, ["x", "y", "z"].map(|it| skill(it).body(&it.repeat(1000))));
    let mut limits = Limits::default();
    limits.cache_bytes = 2500;
    let registry = builder(&[&server]).limits(limits).start().unwrap();
    let mut fetches = Vec::new();
    for name in ["x", "y", "x", "z", "x", "y"] {
        registry.load(name).await.unwrap();
        fetches.push(server.fetches());
    }
    assert_eq!(fetches, [1, 2, 2, 3, 3, 4]);
}

#[tokio::test(start_paused = true)]
async fn events_and_counts_tell_what_happened() {
    let server = tea(Extension);
    let (registry, events) = observed(builder(&[&server]));
    registry.load("tea").await.unwrap();
    registry.load("tea").await.unwrap();
    registry.load("tea@1").await.unwrap_err();
    server.serve([skill("tea")]);
    server.notify();
    sleep(1).await;
    let expected = [
        "listed a 1",
        "loaded tea",
        "cached tea",
        "loaded tea",
        "refused tea Version",
        "changed tea",
        "listed a 1",
    ];
    assert_eq!(events.take(), expected);
    let counts = registry.counts(&registry.skills().await[0]);
    assert_eq!((counts.loaded, counts.cached, counts.refused, counts.changed), (2, 1, 1, 1));
}
