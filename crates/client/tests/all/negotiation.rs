//! Finding out a server's era and dialect.

use serde_json::json;
use skillwire_client::{Dialect, Era};

use crate::{
    script::{Speaks::*, *},
    *,
};

#[tokio::test(start_paused = true)]
async fn each_era_and_dialect_lists_first_and_fetches_on_demand() {
    for (speaks, dialect) in [(Extension, Dialect::Extension), (Bare, Dialect::Proposal)] {
        for era in [Era::Modern, Era::Legacy] {
            let server = tea(speaks);
            if era == Era::Legacy {
                server.on("server/discover", |request, _| line(&error(request, -32601, "what?")));
            }
            let registry = registry(&[&server]);
            let status = registry.status().await.remove(0);
            assert_eq!((status.era, status.dialect, status.skills), (Some(era), Some(dialect), 1));
            assert!(!registry.prompt().await.text().contains("Do tea."));
            assert_eq!(server.fetches(), 0);

            assert_eq!(registry.load("tea").await.unwrap().instructions(), "Do tea.");
            assert_eq!(server.fetches(), 1);
            let has_meta = server.received().pop().unwrap()["params"]["_meta"].is_object();
            assert_eq!(has_meta, era == Era::Modern);
            assert_eq!(server.count("notifications/initialized"), usize::from(!has_meta));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_legacy_server_may_ignore_the_modern_opening_or_die_of_it() {
    for (is_fatal, seconds) in [(true, 30), (false, 30), (false, 1)] {
        let act = move || if is_fatal { Act::Crash } else { Act::Hang };
        let server = tea(Bare).on("server/discover", move |_, _| act());
        let mut limits = skillwire_client::Limits::default();
        limits.timeout = Duration::from_secs(seconds);
        let registry = builder(&[&server]).limits(limits).start().unwrap();
        assert_eq!(registry.status().await[0].era, Some(Era::Legacy), "{is_fatal} {seconds}");
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_asked_of_a_server_that_has_not_advertised_it() {
    let none = tea(Bare).edit("server/discover", |it| it["capabilities"] = json!({"tools": {}}));
    let other = tea(Bare);
    for source in [none.source(), other.source().dialect(Dialect::Extension)] {
        let error = failure(Registry::builder().source(source)).await;
        assert_fails::<()>(Err(error), ErrorKind::NoSkills, "does not advertise");
    }
    assert_eq!(none.count("skills/list") + other.count("skills/list"), 0);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_revision_is_named() {
    let server = tea(Bare).edit("initialize", |it| it["protocolVersion"] = "1999-01-01".into());
    let error = failure(Registry::builder().source(server.source().era(Era::Legacy))).await;
    assert_fails::<()>(Err(error), ErrorKind::Protocol, "1999-01-01");
}

#[tokio::test(start_paused = true)]
async fn instructions_may_stand_for_content() {
    let server = tea(Bare)
        .edit("skills/get", |it| *it = json!({"name": "tea", "instructions": "Boil.", "new": 1}));
    assert_eq!(registry(&[&server]).load("tea").await.unwrap().instructions(), "Boil.");
}

#[tokio::test(start_paused = true)]
async fn the_scheme_is_trusted_only_on_request() {
    let server =
        tea(Extension).edit("server/discover", |it| it["capabilities"] = json!({"resources": {}}));
    assert_eq!(failure(builder(&[&server])).await.kind(), ErrorKind::NoSkills);

    let registry = Registry::builder().source(server.source().by_resources()).start().unwrap();
    assert_eq!(names(&registry).await, ["server:tea"]);
    let tea = registry.load("tea").await.unwrap();
    assert_eq!((tea.instructions(), tea.is_verified()), ("Do tea.", false));
    assert_eq!(tea.read("notes.md").await.unwrap(), b"Steep.");
}
