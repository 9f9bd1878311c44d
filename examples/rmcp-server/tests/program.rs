//! Drives the real program.

use std::process::Stdio;

use rmcp::ServiceExt;
use serde_json::{Value, json};
use skillwire_conformance::{ServerSuite, Target};

const PROGRAM: &str = env!("CARGO_BIN_EXE_rmcp-server");

#[tokio::test]
async fn it_serves_its_tools_beside_the_skills_from_any_folder() {
    let mut command = tokio::process::Command::new(PROGRAM);
    command.current_dir(std::env::temp_dir()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().unwrap();
    let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
    let client = ().serve(pipes).await.unwrap();

    let skills = client.list_all_skills().await.unwrap();
    assert_eq!(
        skills.iter().map(|skill| skill.name()).collect::<Vec<_>>(),
        ["fill-order", "stocktake"]
    );
    let call = async |name: &str, arguments: Value| {
        let params = serde_json::from_value(json!({"name": name, "arguments": arguments}));
        json!(client.call_tool(params.unwrap()).await.unwrap())
    };
    call("adjust_stock", json!({"item": "mug", "change": 3})).await;
    assert_eq!(call("adjust_stock", json!({"item": "mug", "change": -4})).await["isError"], true);
    assert_eq!(call("list_stock", json!({})).await["content"][0]["text"], "Items: 1\n\"mug\": 3\n");
}

#[tokio::test]
async fn it_conforms() {
    let report = ServerSuite::new(Target::command(PROGRAM, [""; 0])).run().await.unwrap();
    assert!(report.is_success(), "{report}");
}
