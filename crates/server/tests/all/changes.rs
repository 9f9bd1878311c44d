use skillwire_protocol::Digest;

use crate::*;

#[tokio::test]
async fn a_read_agrees_with_the_entry_even_when_nothing_watches() {
    let root = shop();
    let mut client = Client::new(serve(&root).catalog(|catalog| catalog.watch(false)));
    let uri = json!({"uri": "skill://deploy/SKILL.md"});
    client.result("resources/read", uri.clone()).await;

    let edited = skill("deploy", "version: \"2\"\n");
    write(root.path(), "deploy/SKILL.md", &edited);
    assert_eq!(client.result("resources/read", uri.clone()).await["contents"][0]["text"], edited);
    let entry = client.result("skills/get", uri.clone()).await;
    assert_eq!(entry["skill"]["resources"][0]["digest"], json!(Digest::of(&edited)));

    fs::remove_dir_all(root.path().join("deploy")).unwrap();
    client.refusal("resources/read", uri).await;
}

#[tokio::test]
async fn a_modern_subscription_gets_just_what_it_asked_for() {
    let root = shop();
    let server = serve(&root).catalog(|catalog| catalog.watch(false)).build().unwrap();
    let mut client = Client::of(&server, Caller::default());
    let uris = ["skill://deploy/SKILL.md", "skill://api-errors/SKILL.md"];
    let asked =
        json!({"skillsListChanged": true, "toolsListChanged": true, "resourceSubscriptions": uris});
    let granted = json!({"skillsListChanged": true, "resourceSubscriptions": uris});
    assert_eq!(client.listen(asked).await["params"]["notifications"], granted);

    write(root.path(), "deploy/SKILL.md", skill("deploy", ""));
    server.catalog().reload();
    let changed = client.next().await;
    assert_eq!(changed["method"], "notifications/skills/list_changed");
    assert_eq!(changed["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
    assert_eq!(client.next().await["params"]["uri"], uris[0]);

    client.0.shutdown().await.unwrap();
    assert_eq!(client.next().await["result"]["resultType"], "complete");
}

#[tokio::test]
async fn a_legacy_client_is_told_in_the_terms_that_it_knows() {
    let (skills, resources) =
        ("notifications/skills/list_changed", "notifications/resources/list_changed");
    let prompts = "notifications/prompts/list_changed";
    for (declared, expected) in [
        (json!({}), &[skills, resources, prompts, "notifications/resources/updated"][..]),
        (
            json!({"extensions": {"io.modelcontextprotocol/skills": {}}}),
            &[resources, prompts, "notifications/resources/updated"],
        ),
    ] {
        let root = shop();
        let server = serve(&root).catalog(|catalog| catalog.watch(false)).build().unwrap();
        let mut client = Client::of(&server, Caller::default());
        server.catalog().snapshot().await;
        client
            .ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": declared}))
            .await;
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        client.ask("resources/subscribe", json!({"uri": "skill://deploy/SKILL.md"})).await;

        write(root.path(), "deploy/SKILL.md", skill("deploy", ""));
        server.catalog().reload();
        for method in expected {
            assert_eq!(client.next().await["method"], *method);
        }
    }
}
