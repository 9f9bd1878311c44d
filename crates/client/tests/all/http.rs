//! Streamable HTTP, where it differs from a stream.

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::Value;
use skillwire_client::{Era, Limits, Source};

use crate::{
    script::{Speaks::*, *},
    *,
};

/// Serves `server` on loopback, with `wrap` making each response from the headers and the reply.
async fn serve(
    server: &Server,
    wrap: impl Fn(&HeaderMap, String) -> Response + Clone + Send + Sync + 'static,
) -> Source {
    let server = server.clone();
    let handler = move |headers: HeaderMap, body: Bytes| async move {
        match server.answer(&serde_json::from_slice::<Value>(&body).unwrap()) {
            Act::Raw(reply) => wrap(&headers, String::from_utf8(reply).unwrap()),
            _ => StatusCode::ACCEPTED.into_response(),
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp?key=secret", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/mcp", post(handler))).into_future());
    Source::url(url)
}

#[tokio::test]
async fn headers_go_out_and_a_stream_of_events_comes_back() {
    let (server, log) = (tea(Extension), Log::default());
    let seen = log.clone();
    let source = serve(&server, move |headers, reply| {
        let sent = ["x-team", "mcp-protocol-version", "mcp-method", "mcp-name"];
        let sent = sent.iter().filter_map(|name| headers.get(*name)?.to_str().ok());
        seen.push(sent.collect::<Vec<_>>().join(" "));
        let ping = r#"{"jsonrpc":"2.0","id":"p","method":"ping"}"#;
        let events = format!(": hello\n\nid: 1\ndata:\n\ndata: {ping}\n\ndata: {reply}\n");
        ([("content-type", "text/event-stream")], events).into_response()
    });
    let builder =
        Registry::builder().source(source.await.era(Era::Modern).header("X-Team", "blue"));
    let registry = builder.follow(false).patience(LONG).start().unwrap();
    assert_eq!(registry.load("tea").await.unwrap().instructions(), "Do tea.");
    assert_eq!(log.take().pop().unwrap(), "blue 2026-07-28 resources/read skill://tea/SKILL.md");
    assert_eq!(server.received().iter().filter(|message| message["id"] == "p").count(), 3);
}

#[tokio::test]
async fn a_forgotten_session_is_opened_again() {
    let (server, session) = (tea(Bare), Arc::new(Mutex::new("one")));
    let current = session.clone();
    let source = serve(&server, move |headers, reply| {
        let current = *current.lock().unwrap();
        match headers.get("mcp-session-id") {
            Some(id) if id != current => StatusCode::NOT_FOUND.into_response(),
            _ => ([("mcp-session-id", current)], reply).into_response(),
        }
    });
    let registry = Registry::builder().source(source.await.era(Era::Legacy)).patience(LONG);
    let registry = registry.start().unwrap();
    registry.load("tea").await.unwrap();
    *session.lock().unwrap() = "two";
    assert_fails(registry.load("tea").await, ErrorKind::Unavailable, "forgotten the session");
    eventually(async || registry.load("tea").await.is_ok()).await;
    assert_eq!(server.count("initialize"), 2);
}

#[tokio::test]
async fn a_failure_names_its_cause_and_not_the_url() {
    for (status, size, cause) in [
        (401, 0, "HTTP 401 Unauthorized; it needs an Authorization header"),
        (307, 0, "HTTP 307"),
        (500, 9, "HTTP 500 Internal Server Error with no JSON-RPC reply"),
        (200, 2 << 20, "larger than the limit of 1 MiB"),
    ] {
        let status = StatusCode::from_u16(status).unwrap();
        let respond = move |_: &HeaderMap, _| {
            (status, [("location", "/mcp")], "x".repeat(size)).into_response()
        };
        let mut limits = Limits::default();
        limits.reply_bytes = 1 << 20;
        let builder = Registry::builder().source(serve(&tea(Bare), respond).await).limits(limits);
        let error = failure(builder).await.to_string();
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }
}
