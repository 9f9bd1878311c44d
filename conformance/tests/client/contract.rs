//! Adapters that break the contract, or keep it and do nothing.

use std::time::Duration;

use skillwire_conformance::{ClientSuite, Error, Outcome, Report, Target};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::row;

#[derive(Clone, Copy)]
enum Then {
    Says(&'static str),
    Hangs,
    Ends,
    Floods,
}

/// Runs an adapter that answers `describe` in one way and the other commands in another.
async fn run(describe: Then, others: Then) -> Report {
    let adapter = Target::stream(move || {
        let (theirs, ours) = tokio::io::duplex(1 << 20);
        tokio::spawn(async move {
            let (commands, mut answers) = tokio::io::split(ours);
            let mut lines = BufReader::new(commands).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                match if line.contains("describe") { describe } else { others } {
                    Then::Says(text) => _ = answers.write_all(format!("{text}\n").as_bytes()).await,
                    Then::Hangs => {}
                    Then::Ends => return,
                    Then::Floods => {
                        let chunk = vec![b' '; 1 << 20];
                        while answers.write_all(&chunk).await.is_ok() {}
                    }
                }
            }
        });
        theirs
    });
    let report = ClientSuite::new(adapter).run().await.unwrap();
    assert!(!report.is_success(), "{report}");
    let others = report.checks().iter().filter(|row| !row.check().matches("adapter"));
    assert!(others.into_iter().all(|row| row.outcome() != Outcome::Pass), "{report}");
    report
}

const COMPLETE: Then = Then::Says(r#"{"lacks": []}"#);

#[tokio::test(start_paused = true)]
async fn a_breach_is_named_and_costs_a_few_timeouts_at_most() {
    for (describe, others, words) in [
        (Then::Hangs, Then::Hangs, "no reply within the timeout"),
        (COMPLETE, Then::Hangs, "no reply within the timeout"),
        (COMPLETE, Then::Ends, "the connection closed"),
        (Then::Floods, Then::Floods, "had not ended at 64 MiB"),
        (COMPLETE, Then::Says("Connecting..."), "not JSON"),
        (COMPLETE, Then::Says("{}"), "either `text` or `error`"),
        (COMPLETE, Then::Says(r#"{"text": "", "error": ""}"#), "either `text` or `error`"),
        (Then::Says("{}"), Then::Hangs, "expected `lacks`"),
        (Then::Says(r#"{"lacks": ["promt"]}"#), Then::Hangs, "promt"),
        (Then::Says(r#"{"lacks": ["proposal", "extension"]}"#), Then::Hangs, "leaves a dialect"),
    ] {
        let start = tokio::time::Instant::now();
        let report = run(describe, others).await;
        assert!(row(&report, "adapter.answers").message().contains(words), "{report}");
        assert!(start.elapsed() <= Duration::from_secs(20), "{words}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_adapter_with_no_client_behind_it_fails() {
    for answer in [r#"{"text": ""}"#, r#"{"error": "no"}"#] {
        let report = run(COMPLETE, Then::Says(answer)).await;
        let loads = row(&report, "adapter.loads");
        assert_eq!(loads.outcome(), Outcome::Fail);
        assert_eq!(loads.message().contains("`connect` gave: no"), answer.contains("error"));
    }
}

#[tokio::test]
async fn a_run_that_cannot_begin_is_an_error() {
    let missing = || ClientSuite::new(Target::command("./no-such-adapter", [""; 0]));
    assert!(matches!(missing().run().await, Err(Error::Unreachable(_))));
    assert!(matches!(missing().only("nothing").run().await, Err(Error::Setup(_))));
}
