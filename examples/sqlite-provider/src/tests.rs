use std::time::Duration;

use serde_json::{Value, json};
use skillwire_conformance::{ServerSuite, Target};

use super::*;

async fn call(server: &Server, method: &str, params: Value) -> Value {
    server.call(Caller::default(), method, params).await.unwrap()
}

async fn save_as(server: &Server, name: &str) -> Value {
    let arguments = json!({"name": name, "description": "Use at night.", "instructions": "Wait."});
    call(server, "tools/call", json!({"name": "save_runbook", "arguments": arguments})).await
}

async fn names(server: &Server) -> Vec<String> {
    let listing = call(server, "skills/list", json!({})).await;
    let skills = listing["skills"].as_array().unwrap().iter();
    skills.map(|skill| skill["frontmatter"]["name"].as_str().unwrap().to_owned()).collect()
}

fn in_memory() -> Server {
    server(Runbooks::open(":memory:").unwrap()).unwrap()
}

#[tokio::test]
async fn a_retired_runbook_is_served_unlisted_and_the_status_is_dynamic() {
    let server = in_memory();
    assert_eq!(names(&server).await, ["disk-full", "expired-certificate", "status"]);
    let retired = call(&server, "skills/get", json!({"name": "runbooks/tape-restore"})).await;
    assert!(retired["content"].as_str().unwrap().starts_with("Write-protect"));
    let status =
        call(&server, "skills/get", json!({"uri": "skill://runbooks/status/SKILL.md"})).await;
    assert_eq!(status["skill"]["resources"], "dynamic");
    let status = call(&server, "skills/get", json!({"name": "runbooks/status"})).await;
    assert!(status["content"].as_str().unwrap().ends_with("2 runbooks are in use."));
}

#[tokio::test]
async fn each_row_is_listed_once_when_the_last_page_is_full() {
    let server = in_memory();
    let added: Vec<_> = (2..2 * PAGE).map(|n| format!("r{n:03}")).collect();
    for name in &added {
        save_as(&server, name).await;
    }
    let names = names(&server).await;
    assert_eq!(names[2..names.len() - 1], added);
}

#[tokio::test]
async fn a_save_is_checked_announced_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let open = || server(Runbooks::open(folder.path().join("runbooks.db")).unwrap()).unwrap();
    let first = open();
    for name in ["Two Words", "", STATUS] {
        assert_eq!(save_as(&first, name).await["isError"], true, "{name}");
    }
    let mut changes = first.changes(Caller::default());
    save_as(&first, "disk-full").await;
    let changed = tokio::time::timeout(Duration::from_secs(60), changes.next()).await.unwrap();
    assert!(changed.affects("skill://runbooks/disk-full/SKILL.md"));
    let saved = call(&open(), "skills/get", json!({"name": "runbooks/disk-full"})).await;
    assert_eq!([&saved["version"], &saved["content"]], ["2.0.0", "Wait."]);
}

#[tokio::test]
async fn it_conforms() {
    let server = in_memory();
    let report = ServerSuite::new(Target::stream(move || server.pipe())).run().await.unwrap();
    assert!(report.is_success(), "{report}");
}
