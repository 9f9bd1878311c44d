use serde_json::{Value, json};
use skillwire_conformance::{ServerSuite, Target};

use super::*;

#[tokio::test]
async fn the_tools_share_one_board() {
    let server = server().unwrap();
    let call = async |name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments});
        server.call(Caller::default(), "tools/call", params).await.unwrap()
    };
    for title in ["Buy paint", "Paint the door"] {
        call("add_task", json!({"title": title})).await;
    }
    call("move_task", json!({"id": 2, "status": "doing"})).await;
    assert_eq!(
        call("list_tasks", json!({"status": "doing"})).await["content"][0]["text"],
        r#"[{"id":2,"title":"Paint the door","status":"doing"}]"#
    );
    assert_eq!(call("move_task", json!({"id": 3, "status": "done"})).await["isError"], true);
    assert_eq!(call("add_task", json!({"title": " "})).await["isError"], true);
}

#[tokio::test]
async fn it_conforms() {
    let server = server().unwrap();
    let report = ServerSuite::new(Target::stream(move || server.pipe())).run().await.unwrap();
    assert!(report.is_success(), "{report}");
}
