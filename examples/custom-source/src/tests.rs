use std::{fs, time::Duration};

use serde_json::json;
use skillwire_server::catalog::Snapshot;

fn prompts(name: &str, instructions: &str) -> String {
    json!({name: {"description": "Use to brew.", "instructions": instructions}}).to_string()
}

fn served(snapshot: &Snapshot) -> Vec<String> {
    let skills = snapshot.skills();
    skills.map(|skill| format!("{} {}", skill.uri(), skill.instructions().unwrap())).collect()
}

#[tokio::test]
async fn it_changes_and_keeps_its_last_good_skills_when_it_fails() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("prompts.json");
    fs::write(&path, prompts("tea", "Steep.")).unwrap();
    let server = super::server(path.clone()).unwrap();
    let catalog = server.catalog();
    let first = catalog.snapshot().await;
    assert_eq!(served(&first), ["skill://prompts/tea/SKILL.md Steep."]);

    fs::write(&path, "{").unwrap();
    catalog.reload();
    assert_eq!(served(&catalog.snapshot().await), served(&first));
    assert!(catalog.status()[0].error.as_ref().unwrap().is::<serde_json::Error>());

    // Nothing reloads it this time. The timeout only ends a hang.
    fs::write(&path, prompts("coffee", "Grind.")).unwrap();
    let next = tokio::time::timeout(Duration::from_secs(60), catalog.changed(&first)).await;
    assert_eq!(served(&next.unwrap()), ["skill://prompts/coffee/SKILL.md Grind."]);
    assert!(catalog.status()[0].error.is_none());
}
