//! What keeps many messages, each within the limit, from adding up. `bench/sturdy` weighs it.

use std::sync::Arc;

use skillwire_server::{BoxError, Draft, Limits, Tool};
use tokio::sync::{Semaphore, mpsc};

use crate::*;

/// A server whose tool `wait` says that it has started, and then waits at the gate.
fn gated() -> (Server, mpsc::UnboundedReceiver<()>, Arc<Semaphore>) {
    let ((starts, started), gate) = (mpsc::unbounded_channel(), Arc::new(Semaphore::new(0)));
    let wait = async |(starts, gate): (mpsc::UnboundedSender<()>, Arc<Semaphore>), _, ()| {
        starts.send(())?;
        Ok::<_, BoxError>(gate.acquire().await.map(|_| "done")?)
    };
    let wait = Tool::with_state("wait", "Waits.", (starts, gate.clone()), wait);
    (Server::builder().tool(wait).build().unwrap(), started, gate)
}

fn wait(bytes: usize) -> String {
    request("tools/call", json!({"name": "wait", "arguments": {"pad": "x".repeat(bytes)}}))
        .to_string()
}

#[tokio::test(start_paused = true)]
async fn a_large_request_waits_until_the_one_before_is_answered() {
    let (server, started, gate) = gated();
    let mut client = Client::of(&server, Caller::default());
    for bytes in [3 << 20, 0, 3 << 20] {
        client.send(wait(bytes)).await;
    }
    tokio::time::sleep(PATIENCE).await;
    assert_eq!(started.len(), 2);
    gate.add_permits(1);
    for _ in 0..3 {
        assert_eq!(client.next().await["result"]["content"][0]["text"], "done");
    }
}

#[cfg(feature = "http")]
#[tokio::test]
async fn large_bodies_count_until_answered_and_only_so_many_wait() {
    use futures_util::{StreamExt, stream::FuturesUnordered};

    let (server, mut started, gate) = gated();
    let site = http::Site::new(server.http().timeout(10 * PATIENCE)).await;
    let post = |bytes| site.send("POST /mcp", &[], wait(bytes));
    let mut posts: FuturesUnordered<_> = [(4 << 20) - 200; 2].map(post).into_iter().collect();
    for _ in 0..2 {
        tokio::select! { _ = started.recv() => {}, _ = posts.next() => panic!("the gate is shut") }
    }
    posts.extend([9 << 10; 129].map(post));
    let refused = posts.next().await.unwrap();
    assert_eq!((refused.status, refused.header("retry-after")), (503, Some("1")));
    assert_eq!(site.modern("skills/list", json!({}), &[]).await.status, 200);
    assert!(started.is_empty());
    gate.add_permits(1);
    assert_eq!(posts.map(|response| response.status).collect::<Vec<_>>().await, [200; 130]);
}

#[tokio::test]
async fn an_id_is_at_most_a_kibibyte() {
    let mut client = Client::new(Server::builder());
    for (length, code) in [(1022, Value::Null), (1023, json!(-32600))] {
        client.send(json!({"jsonrpc": "2.0", "id": "x".repeat(length), "method": "ping"})).await;
        assert_eq!(client.next().await["error"]["code"], code);
    }
}

#[tokio::test]
async fn arguments_are_an_object_and_those_unused_are_passed_over() {
    let mut client = Client::new(Server::builder().skill(Draft::new("tea", "Tea.", "Steep.")));
    let call = |arguments| json!({"name": "load_skill", "arguments": arguments});
    assert!(client.refusal("tools/call", call(json!(["tea"]))).await.contains("must be an object"));
    let missing = client.result("tools/call", call(json!({}))).await;
    assert_eq!(missing["content"][0]["text"], "invalid arguments: missing field `name`");
    // Too deep to be made into a tree.
    let deep = (0..200).fold(json!(0), |inner, _| json!([inner]));
    let result = client.result("tools/call", call(json!({"name": "tea", "unused": deep}))).await;
    assert_eq!(result["content"][0]["text"], "Steep.");
}

#[tokio::test]
async fn all_subscriptions_share_one_budget_for_their_uris() {
    let server = Server::builder().build().unwrap();
    let uris: Vec<_> = (0..1000).map(|number| format!("skill://{number:04000}")).collect();
    let mut clients = Vec::new();
    for followed in [json!(uris), json!(uris), Value::Null] {
        let mut client = Client::of(&server, Caller::default());
        let wanted = json!({"resourceSubscriptions": uris, "skillsListChanged": true});
        let granted = &client.listen(wanted).await["params"]["notifications"];
        assert!(
            granted["resourceSubscriptions"] == followed && granted["skillsListChanged"] == true
        );
        clients.push(client);
    }
}

#[tokio::test]
async fn large_files_are_all_served_though_one_at_a_time() {
    let text = "x".repeat(2 << 20);
    let tea = Draft::new("tea", "Tea.", "Steep.").file("large.txt", text.as_str());
    let mut client = Client::new(Server::builder().skill(tea).catalog(|it| it.watch(false)));
    for _ in 0..3 {
        client.send(request("resources/read", json!({"uri": "skill://tea/large.txt"}))).await;
    }
    for _ in 0..3 {
        assert!(client.next().await["result"]["contents"][0]["text"] == text);
    }
}

/// Two of these are more than the budget that all large replies share.
const LARGE: usize = 200 << 10;

fn with_large_file() -> Builder {
    let tea = Draft::new("tea", "Tea.", "Steep.").file("large.txt", "x".repeat(LARGE).as_str());
    let mut limits = Limits::default();
    limits.reply_bytes = LARGE * 3 / 2;
    Server::builder().skill(tea).limits(limits).catalog(|it| it.watch(false))
}

fn read_large(id: usize) -> Value {
    envelope::numbered(id, "resources/read", json!({"uri": "skill://tea/large.txt"}))
}

fn is_large(reply: &Value) -> bool {
    reply["result"]["contents"][0]["text"].as_str().map(str::len) == Some(LARGE)
}

#[tokio::test(start_paused = true)]
async fn a_large_reply_waits_until_the_one_before_has_been_read() {
    let server = with_large_file().build().unwrap();
    server.catalog().ready().await.unwrap();
    let mut slow = Client::of(&server, Caller::default());
    slow.send(read_large(1)).await;
    slow.0.fill_buf().await.unwrap();
    let read = || server.call(Caller::default(), "resources/read", read_large(2)["params"].take());
    assert!(tokio::time::timeout(PATIENCE, read()).await.is_err());
    assert!(is_large(&slow.next().await));
    read().await.unwrap();
}

#[tokio::test]
async fn a_batch_of_large_reads_is_answered_beside_another_large_read() {
    let mut client = envelope::batching(with_large_file()).await;
    client.send(json!([read_large(1), read_large(2)])).await;
    client.send(read_large(3)).await;
    let mut replies = [client.next().await, client.next().await];
    replies.sort_by_key(Value::is_array);
    assert!([&replies[0], &replies[1][0], &replies[1][1]].into_iter().all(is_large));
}

#[cfg(feature = "http")]
#[tokio::test]
async fn a_batch_of_large_reads_is_answered_over_http() {
    let site = http::Site::new(with_large_file().build().unwrap().http()).await;
    let batch = json!([read_large(1), read_large(2)]);
    let replies = site.send("POST /mcp", &[], batch).await.json().await;
    assert!(is_large(&replies[0]) && is_large(&replies[1]));
}

#[cfg(feature = "http")]
#[tokio::test]
async fn sessions_of_the_old_transport_share_the_budget_for_large_bodies() {
    let (server, mut started, _gate) = gated();
    let site = http::Site::new(server.http().sse(true).timeout(Duration::from_secs(3))).await;
    let mut streams = Vec::new();
    for _ in 0..2 {
        let mut stream = site.send("GET /sse", &[], "").await;
        let post = format!("POST {}", stream.event().await);
        assert_eq!(site.send(&post, &[], wait((4 << 20) - 200)).await.status, 202);
        started.recv().await;
        streams.push(stream);
    }
    let mut stream = site.send("GET /sse", &[], "").await;
    let post = format!("POST {}", stream.event().await);
    assert_eq!(site.send(&post, &[], wait(9 << 10)).await.status, 408);
    assert_eq!(site.send(&post, &[], wait(0)).await.status, 202);
}
