//! Any bytes as one line to the server: a request gets exactly one well-formed answer under its
//! id, a notification none, and the next request is answered as ever. The same holds for each
//! member of a batch, in the one version of MCP that has them.

#![no_main]

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Value, json, value::RawValue};
use skillwire_server::{Draft, Server};
use tokio::runtime::{Builder, Runtime};

const PING: &str = r#"{"jsonrpc":"2.0","id":"the ping that follows the input","method":"ping"}"#;
const INITIALIZE: &str =
    r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}"#;
/// The server's limit on the messages in a batch.
const MAX_MEMBERS: usize = 1000;
/// The server's limit on an id, in bytes as it is written.
const MAX_ID: usize = 1 << 10;
const METHODS: [&str; 12] = [
    "initialize",
    "server/discover",
    "skills/list",
    "skills/get",
    "resources/list",
    "resources/read",
    "resources/directory/read",
    "resources/subscribe",
    "subscriptions/listen",
    "completion/complete",
    "tools/list",
    "tools/call",
];
const MODERN: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&first, rest)) = bytes.split_first().filter(|_| !bytes.contains(&b'\n')) else {
        return;
    };
    // Few mutations keep a whole request, so most inputs are a part of one.
    let method = METHODS[usize::from(first / 4) % METHODS.len()];
    let head = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{"#);
    let line = match first % 4 {
        0 => rest.to_vec(),
        1 => [br#"{"jsonrpc":"2.0","method":"ping","#, rest, b"}"].concat(),
        2 => [head.as_bytes(), rest, b"}}"].concat(),
        _ => [head.as_bytes(), MODERN.as_bytes(), rest, b"}}"].concat(),
    };
    if first < 128 {
        check(&line);
    } else {
        check_batch(&[b"[", &line[..], b"]"].concat());
    }
});

fn converse(line: &[u8]) -> Vec<Value> {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    static SERVER: LazyLock<Server> = LazyLock::new(|| {
        let tea = Draft::new("tea", "Use for tea.", "Steep.").file("notes/water.md", "Soft.");
        Server::builder().skill(tea).build().unwrap()
    });
    let (input, mut output) = ([line, b"\n", PING.as_bytes(), b"\n"].concat(), Vec::new());
    RUNTIME.block_on(SERVER.serve(&input[..], &mut output)).unwrap();
    let output = String::from_utf8(output).expect("the output is UTF-8");
    output.lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
}

/// What the server sends in answer to `lines`, less its notifications.
fn replies(lines: &[u8]) -> Vec<Value> {
    let mut replies = converse(lines);
    let pong = json!({"jsonrpc": "2.0", "id": "the ping that follows the input", "result": {}});
    replies.remove(replies.iter().position(|reply| *reply == pong).expect("the server goes on"));
    assert!(replies.iter().all(|it| it.is_array() || it["jsonrpc"] == "2.0"), "{replies:?}");
    replies.retain(|reply| reply.get("method").is_none());
    replies
}

fn check(line: &[u8]) {
    let replies = replies(line);
    assert!(replies.len() <= 1, "{replies:?}");
    check_reply(line, replies.first());
}

fn check_batch(line: &[u8]) {
    let replies = replies(&[INITIALIZE.as_bytes(), b"\n", line].concat()).split_off(1);
    assert!(replies.len() <= 1, "{replies:?}");
    let members = serde_json::from_slice::<Vec<&RawValue>>(line).unwrap_or_default();
    if !(1..=MAX_MEMBERS).contains(&members.len()) {
        return check_reply(line, replies.first());
    }
    let array = replies.first().map(|reply| reply.as_array().expect("a batch gets an array"));
    assert!(array.is_none_or(|array| !array.is_empty()));
    // A cancelled member gets no reply, so the rest could not be matched by their order.
    let cancels = |member: &&RawValue| {
        let fields = serde_json::from_str::<HashMap<String, &RawValue>>(member.get());
        let method = fields.ok().and_then(|it| serde_json::from_str(it.get("method")?.get()).ok());
        method == Some(json!("notifications/cancelled"))
    };
    if members.iter().any(cancels) {
        return;
    }
    let mut answers = array.into_iter().flatten();
    for member in members.iter().map(|member| member.get().as_bytes()) {
        // A member is owed a reply just if it would get one by itself.
        let is_owed = !self::replies(member).is_empty();
        check_reply(member, is_owed.then(|| answers.next().expect("each request is answered")));
    }
    assert_eq!(answers.next(), None);
}

fn check_reply(line: &[u8], reply: Option<&Value>) {
    if let Some(reply) = reply {
        assert_eq!(reply["jsonrpc"], "2.0", "{reply}");
        assert!(reply.get("id").is_none_or(is_id), "{reply}");
        match (reply.get("result"), reply.get("error")) {
            (Some(result), None) => assert!(result.is_object() && is_id(&reply["id"]), "{reply}"),
            (None, Some(error)) => {
                assert!(error["code"].is_i64() && error["message"].is_string(), "{reply}");
                assert_ne!(error["code"], -32603, "bad input is no internal error");
            }
            _ => panic!("not one of a result and an error: {reply}"),
        }
    }
    let code = reply.and_then(|reply| reply["error"]["code"].as_i64());

    let text = str::from_utf8(line).ok();
    let text = text.map(|text| text.trim_start_matches('\u{feff}').trim_start());
    let Some(text) = text.filter(|text| serde_json::from_str::<&RawValue>(text).is_ok()) else {
        let is_blank = line.trim_ascii().is_empty();
        return assert!(is_blank || matches!(code, Some(-32700 | -32600)), "{reply:?}");
    };
    let Ok(fields) = serde_json::from_str::<HashMap<String, &RawValue>>(text) else {
        return assert!(matches!(code, Some(-32700 | -32600)), "{reply:?}");
    };
    // A message with a repeated member has no one meaning, and may be refused under no id.
    if code == Some(-32600)
        && reply.is_some_and(|reply| reply.to_string().contains("duplicate field"))
    {
        return;
    }
    let field =
        |name| fields.get(name).map(|raw| serde_json::from_str(raw.get()).unwrap_or(Value::Null));
    if field("method").is_some_and(|method| method.is_string()) {
        match field("id") {
            Some(_) if fields["id"].get().len() > MAX_ID => {
                assert_eq!((code, reply.and_then(|reply| reply.get("id"))), (Some(-32600), None));
            }
            Some(id) if is_id(&id) => assert_eq!(reply.map(|reply| &reply["id"]), Some(&id)),
            Some(_) => assert_eq!(code, Some(-32600)),
            None => assert_eq!(reply.is_none(), field("jsonrpc") == Some(json!("2.0"))),
        }
    }
}

fn is_id(id: &Value) -> bool {
    id.is_string() || id.is_i64() || id.is_u64()
}
