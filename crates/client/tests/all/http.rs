//! Streamable HTTP, where it differs from a stream.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::Value;
use skillwire_client::{CredentialRequest, Era, Limits, Session, Source};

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
    let (one, other) = tokio::join!(registry.load("tea"), registry.load("tea"));
    assert_eq!([one.unwrap().instructions(), other.unwrap().instructions()], ["Do tea."; 2]);
    assert_eq!([server.count("initialize"), server.count("notifications/initialized")], [2, 2]);
}

#[tokio::test]
async fn a_server_that_forgets_every_session_is_given_up() {
    let server = tea(Bare);
    let source = serve(&server, |headers, reply| match headers.get("mcp-session-id") {
        Some(_) => StatusCode::NOT_FOUND.into_response(),
        None => ([("mcp-session-id", "same")], reply).into_response(),
    });
    let error = failure(Registry::builder().source(source.await.era(Era::Legacy))).await;
    assert!(error.to_string().contains("forgotten the session"), "{error}");
    assert_eq!(server.count("initialize"), 3);
}

async fn connected(source: Source) -> Option<Era> {
    let registry = Registry::builder().source(source).follow(false).patience(LONG).start().unwrap();
    assert_eq!(registry.load("tea").await.unwrap().instructions(), "Do tea.");
    registry.status().await[0].era
}

#[tokio::test]
async fn a_gateway_that_forbids_discovery_means_the_legacy_era() {
    let server = tea(Bare);
    let source = serve(&server, |headers, reply| match headers.get("mcp-method") {
        Some(_) => StatusCode::FORBIDDEN.into_response(),
        None => reply.into_response(),
    });
    assert_eq!(connected(source.await).await, Some(Era::Legacy));
}

#[tokio::test]
async fn a_request_is_sent_again_after_the_pause_that_the_server_asks_for() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    let server = tea(Extension);
    let source = serve(&server, move |_, reply| {
        let mut seen = seen.lock().unwrap();
        seen.push(std::time::Instant::now());
        let (status, pause) = match seen.len() {
            1 => (StatusCode::TOO_MANY_REQUESTS, "1"),
            2 => (StatusCode::SERVICE_UNAVAILABLE, "Sun, 06 Nov 1994 08:49:37 GMT"),
            _ => return reply.into_response(),
        };
        (status, [("retry-after", pause)]).into_response()
    });
    // In one era, so that falling back to the other cannot stand in for the retry.
    connected(source.await.era(Era::Modern)).await;
    let times = times.lock().unwrap();
    // Only a lower bound, so a slow machine cannot fail this.
    assert!(times[1] - times[0] >= Duration::from_secs(1));
}

#[tokio::test]
async fn retries_are_bounded_and_a_long_pause_holds_for_the_next_connection() {
    for (pause, requests) in [("0", 12), ("600", 1), ("18446744073709551615", 1)] {
        let server = tea(Bare);
        let busy = move |_: &HeaderMap, _| {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", pause)]).into_response()
        };
        let source = serve(&server, busy).await.era(Era::Modern);
        for _ in 0..2 {
            let error = failure(Registry::builder().source(source.clone())).await.to_string();
            assert!(error.contains("HTTP 429") && error.contains("try again in"), "{error}");
        }
        assert_eq!(server.received().len(), requests);
    }
}

#[tokio::test]
async fn a_redirect_within_the_origin_keeps_the_body_and_the_headers() {
    for status in [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT] {
        let is_redirected = Arc::new(std::sync::atomic::AtomicBool::new(false));
        let server = tea(Extension);
        let source = serve(&server, move |headers, reply| {
            if headers.get("authorization").is_none() {
                StatusCode::UNAUTHORIZED.into_response()
            } else if is_redirected.fetch_not(std::sync::atomic::Ordering::Relaxed) {
                reply.into_response()
            } else {
                (status, [("location", "/mcp?moved")]).into_response()
            }
        });
        connected(source.await.era(Era::Modern).header("Authorization", "Bearer a")).await;
    }
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_not_followed() {
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let origin = format!("http://{}", other.local_addr().unwrap());
    let location = format!("{origin}/secret");
    let server = tea(Bare);
    let source = serve(&server, move |_, _| {
        (StatusCode::TEMPORARY_REDIRECT, [("location", location.clone())]).into_response()
    });
    let error = failure(Registry::builder().source(source.await)).await.to_string();
    assert!(error.contains(&format!("another origin, {origin};")), "{error}");
    assert_eq!(other.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn credentials_need_tls_or_loopback() {
    let check = |url: &str| Source::url(url).header("X-Key", "secret").check_credentials();
    for host in ["localhost", "LOCALHOST:80", "127.8.9.10", "[::1]", "[::ffff:127.0.0.1]"] {
        check(&format!("http://{host}/")).unwrap();
    }
    check("https://skills.invalid/").unwrap();
    for host in ["skills.invalid", "localhost.invalid", "127.0.0.1.invalid", "localhost@a.invalid"]
    {
        assert_fails(check(&format!("HTTP://{host}/")), ErrorKind::Setup, "plain HTTP");
    }
}

#[tokio::test]
async fn a_failure_names_its_cause_and_not_the_url() {
    for (status, size, cause) in [
        (401, 0, "HTTP 401 Unauthorized; it needs an Authorization header"),
        (302, 0, "HTTP 302 Found; only 307 and 308 are followed"),
        (307, 0, "HTTP 307 Temporary Redirect more than 5 times"),
        (403, 0, "HTTP 403"),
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
        let error = failure(builder).await;
        assert_eq!(error.http_status(), Some(status.as_u16()).filter(|it| *it != 200));
        let error = format!("{error} {error:?}");
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }
}

/// A server that takes only the token in `valid`.
async fn guarded(server: &Server, valid: &Arc<Mutex<&'static str>>) -> Source {
    let valid = valid.clone();
    let source = serve(server, move |headers, reply| {
        if headers.get("authorization").is_some_and(|it| it == *valid.lock().unwrap()) {
            return reply.into_response();
        }
        (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer realm=\"tea\"")]).into_response()
    });
    source.await.era(Era::Modern)
}

#[tokio::test]
async fn credentials_are_cached_and_refreshed_once_for_concurrent_requests() {
    let (server, valid, log) = (tea(Bare), Arc::new(Mutex::new("Bearer 1")), Log::default());
    let (calls, count) = (log.clone(), AtomicUsize::new(1));
    let source = guarded(&server, &valid).await.credentials(move |request| {
        calls.push(match request {
            CredentialRequest::Rejected { challenge, .. } => challenge.unwrap(),
            _ => "initial".into(),
        });
        std::future::ready(Ok(Some(format!("Bearer {}", count.fetch_add(1, Ordering::Relaxed)))))
    });
    let session = Session::connect(&source).await.unwrap();
    session.list().await.unwrap();
    assert_eq!(log.take(), ["initial"]);

    *valid.lock().unwrap() = "Bearer 2";
    futures_util::future::try_join_all((0..8).map(|_| session.list())).await.unwrap();
    assert_eq!(log.take(), ["Bearer realm=\"tea\""]);

    *valid.lock().unwrap() = "revoked";
    let before = server.received().len();
    let error = session.list().await.unwrap_err();
    assert_eq!((error.http_status(), log.take().len()), (Some(401), 1));
    assert_eq!(server.received().len() - before, 2, "one retry and no more");
}

#[tokio::test]
async fn a_hook_that_fails_is_the_cause_and_is_asked_again() {
    let (server, count) = (tea(Bare), AtomicUsize::new(0));
    let source = guarded(&server, &Arc::new(Mutex::new("Bearer 1"))).await.credentials(move |_| {
        std::future::ready(match count.fetch_add(1, Ordering::Relaxed) {
            0 => Err(std::io::Error::other("the keyring is locked").into()),
            1 => Ok(None),
            _ => Ok(Some("Bearer 1".into())),
        })
    });
    let error = Session::connect(&source).await.unwrap_err();
    assert!(std::error::Error::source(&error).unwrap().is::<std::io::Error>(), "{error:?}");
    assert_eq!(server.received().len(), 0);
    Session::connect(&source).await.unwrap();
}

#[tokio::test]
async fn a_hook_is_not_asked_for_plain_http() {
    // The hook fails, so nothing is sent even if the rule is broken.
    let source = Source::url("http://skills.invalid/").credentials(async |_| Err("asked".into()));
    assert_fails(Session::connect(&source).await, ErrorKind::Setup, "plain HTTP");
}

#[tokio::test]
async fn closing_ends_the_session_at_the_server() {
    let log = Log::default();
    let (deleted, server) = (log.clone(), tea(Bare));
    let open = async move |body: Bytes| {
        let reply = match server.answer(&serde_json::from_slice(&body).unwrap()) {
            Act::Raw(reply) => reply,
            _ => Vec::new(),
        };
        ([("mcp-session-id", "one")], reply)
    };
    let end = async move |headers: HeaderMap| {
        deleted.push(headers["mcp-session-id"].to_str().unwrap());
        deleted.push(headers["mcp-protocol-version"].to_str().unwrap());
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let source = Source::url(format!("http://{}/", listener.local_addr().unwrap()));
    let router = Router::new().route("/", post(open).delete(end));
    tokio::spawn(axum::serve(listener, router).into_future());
    let session = Session::connect(&source.era(Era::Legacy)).await.unwrap();
    session.close().await;
    assert_eq!(log.take(), ["one", "2025-06-18"]);
    assert_eq!(session.closed().await.kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn a_broken_connection_keeps_its_cause_and_not_the_url() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let source = Source::url(format!("http://{}/?key=secret", listener.local_addr().unwrap()));
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let error = Session::connect(&source).await.unwrap_err();
    assert!(std::error::Error::source(&error).is_some());
    assert!(!format!("{error} {error:?}").contains("secret"), "{error:?}");
}
