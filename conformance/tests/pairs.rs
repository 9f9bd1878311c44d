//! Our client against our server, in each dialect and era, on a byte stream and over HTTP.
//!
//! Stdio needs the binary, so `crates/cli/tests/conform_client.rs` has those four pairs.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use skillwire_client::{Dialect, Era, Registry, Source};
use skillwire_server::{Draft, Server};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

const PAIRS: [(Dialect, Era); 4] = [
    (Dialect::Proposal, Era::Legacy),
    (Dialect::Proposal, Era::Modern),
    (Dialect::Extension, Era::Legacy),
    (Dialect::Extension, Era::Modern),
];

/// The proposal's example, whose name the extension does not allow.
fn server() -> Server {
    let skill = Draft::new("api_error_handling", "Handles the errors of an API.", "Retry a 503.\n");
    let skill = skill.version("1.2.0").file("codes 1.bin", [0, 255]);
    Server::builder().name("shop", "1.0.0").skill(skill).build().unwrap()
}

/// The proposal's five steps, and then a file.
async fn load(source: Source, (dialect, era): (Dialect, Era)) {
    let source = source.label("shop").dialect(dialect).era(era);
    let registry = Registry::builder().source(source).follow(false).start().unwrap();
    let agreed = &registry.status().await[0];
    assert_eq!((agreed.dialect, agreed.era), (Some(dialect), Some(era)));
    let prompt = registry.prompt().await;
    assert!(prompt.text().contains("Handles the errors") && !prompt.text().contains("503"));

    let mut conversation = registry.conversation();
    let call = json!({"name": "api_error_handling"});
    let output = conversation.call(prompt.tools()[0].name(), &call).await.unwrap();
    assert!(output.text().contains("Retry a 503."), "{output:?}");
    let skill = &conversation.loaded()[0];
    assert_eq!((skill.is_verified(), skill.version()), (true, Some("1.2.0")));
    assert_eq!(skill.read("codes 1.bin").await.unwrap(), [0, 255]);
}

async fn relay(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    wire: Arc<Mutex<Vec<Value>>>,
) {
    let mut lines = BufReader::new(from).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let stable = line.replace(env!("CARGO_PKG_VERSION"), "VERSION");
        wire.lock().unwrap().push(serde_json::from_str(&stable).unwrap());
        let _ = to.write_all((line + "\n").as_bytes()).await;
    }
}

#[tokio::test]
async fn the_wire_of_a_stream_is_as_recorded() {
    for pair @ (dialect, era) in PAIRS {
        let (server, wire) = (server(), Arc::new(Mutex::new(Vec::new())));
        let tap = wire.clone();
        let connect = move || {
            let (client, middle) = tokio::io::duplex(1 << 16);
            let ((requests, to_client), (replies, to_server)) =
                (tokio::io::split(middle), tokio::io::split(server.pipe()));
            tokio::spawn(relay(requests, to_server, tap.clone()));
            tokio::spawn(relay(replies, to_client, tap.clone()));
            client
        };
        load(Source::stream(connect), pair).await;
        insta::assert_json_snapshot!(format!("{dialect}-{era}"), *wire.lock().unwrap());
    }
}

#[tokio::test]
async fn each_pair_works_over_http() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(server().http().serve(listener, std::future::pending()).unwrap());
    for pair in PAIRS {
        load(Source::url(&url), pair).await;
    }
}
