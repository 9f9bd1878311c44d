//! Servers that break the rules.

use serde_json::{Value, json};
use skillwire_client::Limits;
use tokio::time::Instant;

use crate::{
    script::{Speaks::*, *},
    *,
};

fn with_entries(speaks: Speaks, bad: Vec<Value>) -> Server {
    tea(speaks)
        .edit("skills/list", move |it| it["skills"].as_array_mut().unwrap().extend(bad.clone()))
}

#[tokio::test(start_paused = true)]
async fn a_bad_entry_costs_only_itself() {
    let broken = |pointer, value: Value| {
        let mut entry = skill("jam").file("a", "").extension_entry();
        *entry.pointer_mut(pointer).unwrap() = value;
        entry
    };
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let extension = vec![
        json!(null),
        skill("tea").extension_entry(),
        broken("/resources", json!(null)),
        broken("/resources/1/digest", json!("md5:1")),
        broken("/resources/1/uri", json!("skill://jam/../tea/a")),
        broken("/frontmatter/name", json!("tea")),
        broken("/frontmatter/description", deep),
    ];
    let named = |name: Value| json!({"name": name, "description": "x"});
    let proposal = vec![
        json!("jam"),
        json!({"name": "jam"}),
        named(json!(7)),
        named(json!("\u{1b}")),
        named(json!("x".repeat(2000))),
    ];
    for (speaks, bad) in [(Extension, extension), (Bare, proposal)] {
        let count = bad.len();
        let (registry, events) = observed(builder(&[&with_entries(speaks, bad)]));
        assert_eq!(registry.load("tea").await.unwrap().instructions(), "Do tea.");
        assert_eq!(names(&registry).await, ["a:tea"]);
        assert_eq!(events.take().iter().filter(|it| it.starts_with("dropped")).count(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_bad_entries_is_summed_up() {
    let (registry, events) = observed(builder(&[&with_entries(Bare, vec![json!(0); 5000])]));
    registry.skills().await;
    assert_eq!(events.take()[100..], ["dropped 4900 more malformed entries", "listed a 1"]);
}

#[tokio::test(start_paused = true)]
async fn a_byte_that_is_not_utf8_does_not_cost_the_listing() {
    let server = tea(Bare).on("skills/list", |_, reply| {
        let spoil = |byte| if byte == b'A' { 0xff } else { byte };
        Act::Raw(format!("{reply}\n").bytes().map(spoil).collect())
    });
    assert_eq!(registry(&[&server]).skills().await[0].description(), "\u{fffd}bout tea.");
}

#[tokio::test(start_paused = true)]
async fn an_empty_cursor_is_followed() {
    let server = tea(Bare).on("skills/list", |request, reply| {
        if request["params"]["cursor"] != "" {
            reply["result"] = json!({"skills": [], "nextCursor": ""});
        }
        Act::Reply
    });
    assert_eq!(names(&registry(&[&server])).await, ["a:tea"]);
}

#[tokio::test(start_paused = true)]
async fn an_endless_listing_ends() {
    for (period, padding, cause) in
        [(2, 0, "a cursor repeats"), (u64::MAX, 0, "50 pages"), (u64::MAX, 300_000, "1 MiB")]
    {
        let server = tea(Bare).on("skills/list", move |request, reply| {
            let cursor = (request["id"].as_u64().unwrap() % period).to_string();
            reply["result"] = json!({"skills": [], "nextCursor": cursor, "x": "x".repeat(padding)});
            Act::Reply
        });
        let mut limits = Limits::default();
        (limits.pages, limits.listing_bytes) = (50, 1 << 20);
        let error = failure(builder(&[&server]).limits(limits)).await;
        assert_fails::<()>(Err(error), ErrorKind::Unavailable, cause);
    }
}

#[tokio::test(start_paused = true)]
async fn noise_is_passed_over() {
    let server = tea(Bare).on("skills/list", |request, reply| {
        let id = &request["id"];
        let noise = format!(
            "\nready\r\n{{broken\n[1]\nreceived {request}\n{}\n{}\n{}\nno line end ",
            json!({"id": id, "result": "a line of the log"}),
            json!({"level": "warn", "error": {"code": 5, "message": "another"}}),
            json!({"jsonrpc": "2.0", "id": 999, "result": {}}),
        );
        Act::Raw([b"\xff\n", noise.as_bytes(), format!("{reply}\r\n").as_bytes()].concat())
    });
    assert_eq!(names(&registry(&[&server])).await, ["a:tea"]);
    sleep(1).await;
    assert!(server.received().iter().all(|message| message["method"].is_string()));
}

#[tokio::test(start_paused = true)]
async fn a_request_from_the_server_is_answered() {
    let server = tea(Bare);
    let registry = registry(&[&server]);
    registry.skills().await;
    server.act(line(&json!({"jsonrpc": "2.0", "id": "p", "method": "ping"})));
    server.act(line(&json!({"jsonrpc": "2.0", "id": -1, "method": "roots/list"})));
    sleep(1).await;
    let [.., pong, refusal] = &server.received()[..] else { panic!() };
    assert_eq!(*pong, json!({"jsonrpc": "2.0", "id": "p", "result": {}}));
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!(-1), &json!(-32601)));
}

#[tokio::test(start_paused = true)]
async fn each_failure_of_a_load_names_its_cause_in_bounded_time() {
    type Twist = fn(&Value) -> Act;
    let cases: [(Twist, _, _); 7] = [
        (|_| Act::Hang, ErrorKind::Unavailable, "no reply to skills/get within 30s"),
        (|_| Act::Crash, ErrorKind::Unavailable, "closed the connection"),
        (
            |_| Act::Raw(vec![b'x'; 2 << 20]),
            ErrorKind::Unavailable,
            "larger than the limit of 1 MiB",
        ),
        (|it| line(&json!({"jsonrpc": "2.0", "id": it["id"]})), ErrorKind::Protocol, "no result"),
        (
            |it| line(&json!({"jsonrpc": "2.0", "id": it["id"], "result": {}})),
            ErrorKind::Protocol,
            "no `content`",
        ),
        (
            |it| line(&json!({"jsonrpc": "2.0", "id": it["id"], "error": "full"})),
            ErrorKind::Protocol,
            "full",
        ),
        (|_| line(&error(&json!({}), -32700, "a\u{1b}[2J\nb")), ErrorKind::Protocol, "a [2J b"),
    ];
    for (twist, kind, cause) in cases {
        let server = tea(Bare).on("skills/get", move |request, _| twist(request));
        let mut limits = Limits::default();
        limits.reply_bytes = 1 << 20;
        let registry = builder(&[&server]).limits(limits).follow(false).start().unwrap();
        let start = Instant::now();
        assert_fails(registry.load("tea").await, kind, cause);
        assert!(start.elapsed().as_secs() <= 30);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_answers_is_given_up() {
    let server =
        tea(Bare).on("server/discover", |_, _| Act::Hang).on("initialize", |_, _| Act::Hang);
    let start = Instant::now();
    assert_fails::<()>(
        Err(failure(builder(&[&server])).await),
        ErrorKind::Unavailable,
        "timed out",
    );
    assert_eq!(start.elapsed().as_secs(), 30);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_times_out_is_cancelled_and_the_connection_stands() {
    let server = tea(Bare).on("skills/get", |_, _| Act::Hang);
    let registry = registry(&[&server]);
    registry.load("tea").await.unwrap_err();
    sleep(1).await;
    let [.., get, cancel] = &server.received()[..] else { panic!() };
    assert_eq!(cancel["method"], "notifications/cancelled");
    assert_eq!(cancel["params"]["requestId"], get["id"]);

    server.behave();
    registry.load("tea").await.unwrap();
    assert_eq!(server.count("server/discover"), 1);
}
