//! A target that hangs, crashes or floods still yields a report.

use std::{convert::Infallible, time::Duration};

use axum::{Router, body::Body, http::StatusCode, routing::post};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use skillwire_conformance::{Error, Outcome, Report, ServerSuite, Target};
use tokio::{
    io::AsyncWriteExt,
    time::{sleep, timeout},
};

use crate::{
    outcome,
    script::{GET, LIST, READ_DIRECTORY, both, extension, proposal, push},
    serve::{EVENTS, host, on_stream},
    sound::Skill,
};

const LOG: &str = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\"}\n";

/// Requires that the check `id` fails with these words. Where time is paused, the limit counts the
/// runner's waits, and not the speed of the machine.
async fn fails(suite: ServerSuite, id: &str, words: &str) -> Report {
    let report = timeout(Duration::from_secs(90), suite.run()).await.unwrap().unwrap();
    let row = report.checks().iter().find(|row| row.check().id() == id).unwrap();
    assert!(row.outcome() == Outcome::Fail && row.message().contains(words), "{report}");
    assert!(!report.is_success());
    report
}

/// Writes `text` without end, and reads nothing.
fn repeating(text: String, pause: Duration) -> ServerSuite {
    ServerSuite::new(on_stream(move |mut stream| {
        let text = text.clone();
        async move {
            while stream.write_all(text.as_bytes()).await.is_ok() {
                if !pause.is_zero() {
                    sleep(pause).await;
                }
            }
        }
    }))
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_opens_passes_nothing() {
    let second = Duration::from_secs(1);
    for (suite, words) in [
        (repeating(String::new(), second), "timeout"),
        (repeating(LOG.into(), second), "timeout"),
        (repeating("{\n  \"id\": 1\n}\n".into(), second), "not a JSON object"),
        (ServerSuite::new(on_stream(async |stream| drop(stream))), "closed"),
    ] {
        let report = fails(suite, "mcp.opening", words).await;
        assert!(report.checks()[1..].iter().all(|row| row.outcome() == Outcome::Skip), "{report}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_hangs_or_crashes_on_each_of_many_skills_is_given_up() {
    for (exits, words) in [(false, "timeout"), (true, "closed")] {
        let many = (0..100).fold(proposal(), |script, n| script.with(Skill::new(&format!("n{n}"))));
        let script = many
            .twist(move |_, reply| (reply.message, reply.exits) = (Value::Null, exits))
            .when(|call| call.method == GET);
        let report = fails(script.suite(), "mcp.answers", words).await;
        assert!(report.to_string().contains("the runner gave up"), "{report}");
        assert_eq!(outcome(&report, "get.content-required"), Outcome::Skip);
    }
}

#[tokio::test(start_paused = true)]
async fn the_checks_go_on_after_one_crash() {
    let script = both()
        .twist(|_, reply| (reply.message, reply.exits) = (Value::Null, true))
        .when(|call| call.asks(GET, "matcha"))
        .got(|it| it["version"] = "2".into());
    let report = fails(script.suite(), "mcp.answers", "matcha").await;
    assert_eq!(outcome(&report, "get.version-matches"), Outcome::Fail);
    assert_eq!(outcome(&report, "ext.file-digest"), Outcome::Pass);
}

#[tokio::test(start_paused = true)]
async fn a_listing_with_ever_new_cursors_is_cut_off() {
    let script = proposal()
        .twist(|call, reply| {
            let page = json!({"skills": [], "nextCursor": call.id.to_string()});
            reply.message = json!({"jsonrpc": "2.0", "id": call.id, "result": page});
            reply.delay = Duration::from_secs(1);
        })
        .when(|call| call.method == LIST && call.is_undeclared() && !call.is_modern);
    let _ = fails(script.suite(), "page.complete", "yet another cursor after 61 pages").await;
}

#[tokio::test(start_paused = true)]
async fn directories_without_a_bottom_are_cut_off() {
    let script = extension()
        .twist(|call, reply| {
            if reply.code().is_some() {
                let empty = json!({"resultType": "complete", "resources": []});
                reply.message = json!({"jsonrpc": "2.0", "id": call.id, "result": empty});
            }
            let uri = format!("{}/deeper", call.params["uri"].as_str().unwrap());
            let child = json!({"uri": uri, "name": "deeper", "mimeType": "inode/directory"});
            push(&mut reply.message["result"]["resources"], child);
        })
        .when(|call| call.method == READ_DIRECTORY);
    let _ = fails(script.suite(), "ext.error-not-directory", "deeper").await;
}

#[tokio::test]
async fn a_flood_is_cut_off() {
    let brief = Duration::from_millis(50);
    for text in [LOG, "\n"] {
        let suite = repeating(text.repeat(1000), Duration::ZERO).timeout(brief);
        let _ = fails(suite, "mcp.opening", "timeout").await;
    }
    let endless_line = repeating("x".repeat(1 << 16), Duration::ZERO);
    let _ = fails(endless_line.timeout(Duration::from_secs(40)), "mcp.opening", "64 MiB").await;
}

#[tokio::test]
async fn a_flood_or_a_silence_over_http_is_cut_off() {
    for (kind, text) in [(EVENTS, ": wait\n"), (EVENTS, "data: {}\n\n"), ("application/json", " ")]
    {
        let flood = post(async move || {
            let chunks = stream::repeat(Ok::<_, Infallible>(text.repeat(100)));
            let chunks = chunks.then(async |chunk| (tokio::task::yield_now().await, chunk).1);
            ([("content-type", kind)], Body::from_stream(chunks))
        });
        let suite = ServerSuite::new(host(Router::new().route("/mcp", flood)));
        let _ = fails(suite.timeout(Duration::from_millis(50)), "mcp.opening", "").await;
    }
    let silence = Router::new().route("/mcp", post(std::future::pending::<()>));
    let suite = ServerSuite::new(host(silence)).timeout(Duration::from_millis(50));
    let _ = fails(suite, "mcp.opening", "timeout").await;
}

#[tokio::test]
async fn a_server_that_does_not_let_the_runner_in_is_not_judged() {
    let locked = host(Router::new().route("/mcp", post(async || StatusCode::UNAUTHORIZED)));
    let missing = Target::command("skillwire-has-no-such-program", [""; 0]);
    for (target, words) in [(locked, "HTTP 401"), (missing, "cannot start")] {
        let error = ServerSuite::new(target).run().await.unwrap_err();
        assert!(matches!(&error, Error::Unreachable(why) if why.contains(words)), "{error}");
    }
}
