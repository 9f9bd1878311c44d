use jsonrpsee::RpcModule;

use crate::*;

#[tokio::test]
async fn each_malformed_message_gets_its_error_and_the_server_goes_on() {
    let mut client = Client::new(Server::builder());
    let deep = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"skills/get","params":{{"name":{}"#,
        "[".repeat(100_000)
    );
    for (line, code, id) in [
        ("{oops", -32700, None),
        (deep.as_str(), -32700, None),
        ("[]", -32600, None),
        ("7", -32600, None),
        (r#"{"jsonrpc":"1.0","id":-1,"method":"ping"}"#, -32600, Some(json!(-1))),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":"a"}"#, -32600, Some(json!("a"))),
        (r#"{"jsonrpc":"2.0","id":0,"method":"nope"}"#, -32601, Some(json!(0))),
        (
            r#"{"jsonrpc":"2.0","id":2,"method":"skills/get","params":["a"]}"#,
            -32602,
            Some(json!(2)),
        ),
        (
            r#"{"jsonrpc":"2.0","id":3,"method":"skills/get","params":{"name":7}}"#,
            -32602,
            Some(json!(3)),
        ),
        (r#"{"jsonrpc":"2.0","id":4,"method":"server/discover"}"#, -32602, Some(json!(4))),
    ] {
        client.send(line).await;
        let reply = client.next().await;
        assert_eq!(
            (&reply["error"]["code"], reply.get("id")),
            (&json!(code), id.as_ref()),
            "{line:.80}"
        );
    }
    // Nothing answers a blank line, a notification or a response, so the ping's reply is next.
    for silent in
        ["\r", r#"{"jsonrpc":"2.0","method":"nope"}"#, r#"{"jsonrpc":"2.0","id":9,"result":{}}"#]
    {
        client.send(silent).await;
    }
    assert_eq!(
        client.ask("ping", json!({})).await,
        json!({"jsonrpc": "2.0", "id": 1, "result": {}})
    );
}

#[tokio::test]
async fn a_line_over_the_limit_is_refused_once() {
    let mut client = Client::new(Server::builder());
    client.send(request("ping", json!({"pad": "x".repeat(9 << 20)}))).await;
    assert!(client.next().await["error"]["message"].as_str().unwrap().contains("4 MiB"));
    assert_eq!(client.ask("ping", json!({"pad": "x".repeat(3 << 20)})).await["result"], json!({}));
}

#[tokio::test]
async fn versions_are_negotiated_in_each_era() {
    let mut client = Client::new(Server::builder());
    for (asked, given) in
        [("2024-11-05", "2024-11-05"), ("2026-07-28", "2025-11-25"), ("1", "2025-11-25")]
    {
        let reply =
            client.ask("initialize", json!({"protocolVersion": asked, "capabilities": {}})).await;
        assert_eq!(reply["result"]["protocolVersion"], given);
    }
    let mut params = modern(json!({}), json!({}));
    assert_eq!(client.ask("ping", params.clone()).await["error"]["code"], -32601);
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    let error = &client.ask("skills/list", params).await["error"];
    assert_eq!(
        (&error["code"], &error["data"]["supported"][0]),
        (&json!(-32022), &json!("2026-07-28"))
    );
}

#[tokio::test]
async fn merged_methods_see_the_caller_and_may_panic_or_be_cancelled() {
    let mut module = RpcModule::new(());
    let whoami = |_: jsonrpsee::types::Params, _: &(), extensions: &jsonrpsee::Extensions| json!({"name": extensions.get::<Caller>().unwrap().name()});
    module.register_method("shop/whoami", whoami).unwrap();
    module.register_method::<u8, _>("shop/panic", |_, _, _| panic!("on purpose")).unwrap();
    module.register_async_method("shop/hang", |_, _, _| std::future::pending::<u8>()).unwrap();
    let server = Server::builder().methods(module).build().unwrap();
    let mut client = Client::of(&server, Caller::named("support"));

    assert_eq!(client.ask("shop/panic", json!({})).await["error"]["code"], -32603);
    assert_eq!(
        client.result("shop/whoami", json!({})).await,
        json!({"name": "support", "resultType": "complete"})
    );

    // The connection ends only once every request is answered or cancelled.
    client.send(request("shop/hang", json!({}))).await;
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})).await;
    client.0.shutdown().await.unwrap();
    assert_eq!(tokio::time::timeout(PATIENCE, client.0.fill_buf()).await.unwrap().unwrap(), b"");
}

#[test]
fn a_method_of_ours_cannot_be_replaced() {
    let mut module = RpcModule::new(());
    module.register_method("skills/list", |_, _, _| 0).unwrap();
    assert!(
        Server::builder().methods(module).build().unwrap_err().to_string().contains("skills/list")
    );
}

pub(crate) fn initialize_in(version: &str) -> Value {
    request("initialize", json!({"protocolVersion": version, "capabilities": {}}))
}

pub(crate) fn numbered(id: usize, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// A batch with each kind of member, and the id and error code of each reply that it must get.
pub(crate) fn mixed_batch() -> (Value, Value) {
    let batch = json!([
        numbered(7, "ping", json!({})),
        {"jsonrpc": "2.0", "method": "notifications/nope"},
        5,
        [numbered(8, "ping", json!({}))],
        numbered(9, "nope", json!({})),
        initialize_in("2025-06-18"),
        numbered(10, "skills/list", modern(json!({}), json!({}))),
        {"jsonrpc": "2.0", "id": 11, "result": {}},
        numbered(12, "skills/list", json!({})),
    ]);
    let replies = json!([
        [7, null],
        [null, -32600],
        [null, -32600],
        [9, -32601],
        [1, -32600],
        [10, -32600],
        [12, null]
    ]);
    (batch, replies)
}

pub(crate) fn ids_and_codes(replies: &Value) -> Value {
    let replies = replies.as_array().unwrap_or_else(|| panic!("no array: {replies}"));
    replies.iter().map(|reply| json!([reply["id"], reply["error"]["code"]])).collect()
}

/// A client of the one version that has batches.
pub(crate) async fn batching(builder: Builder) -> Client {
    let mut client = Client::new(builder);
    client.send(initialize_in("2025-03-26")).await;
    client.next().await;
    client
}

#[tokio::test]
async fn a_batch_gets_a_reply_for_each_request_and_each_invalid_member() {
    let (mut client, (batch, expected)) = (batching(Server::builder()).await, mixed_batch());
    // Twice, since the `initialize` among them must settle nothing.
    for _ in 0..2 {
        client.send(&batch).await;
        assert_eq!(ids_and_codes(&client.next().await), expected);
    }
    let pings = |count| Value::from_iter((0..count).map(|id| numbered(id, "ping", json!({}))));
    client.send(json!([batch[1], batch[7]])).await;
    client.send(pings(1000)).await;
    assert_eq!(client.next().await[999], json!({"jsonrpc": "2.0", "id": 999, "result": {}}));
    for (line, code) in [("[]", -32600), (&pings(1001).to_string(), -32600), ("[{}", -32700)] {
        client.send(line).await;
        assert_eq!(client.next().await["error"]["code"], code, "{line:.80}");
    }
}

#[tokio::test]
async fn a_batch_is_refused_in_any_other_version() {
    for version in [None, Some("2024-11-05"), Some("2025-06-18"), Some("2025-11-25")] {
        let mut client = Client::new(Server::builder());
        if let Some(version) = version {
            client.send(initialize_in(version)).await;
            client.next().await;
        }
        client.send(json!([request("ping", json!({}))])).await;
        assert_eq!(client.next().await["error"]["code"], -32600, "{version:?}");
    }
}

#[tokio::test]
async fn a_member_of_a_batch_can_be_cancelled() {
    let (mut module, (starts, mut started)) = (RpcModule::new(()), tokio::sync::mpsc::channel(1));
    let hang = move |_, _, _| {
        starts.try_send(()).unwrap();
        std::future::pending::<u8>()
    };
    module.register_async_method("hang", hang).unwrap();
    let mut client = batching(Server::builder().methods(module)).await;
    let members = ["ping", "hang", "ping"].into_iter().enumerate();
    client.send(Value::from_iter(members.map(|(id, it)| numbered(id, it, json!({}))))).await;
    started.recv().await;
    client.send(json!([{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}])).await;
    assert_eq!(ids_and_codes(&client.next().await), json!([[0, null], [2, null]]));
}
