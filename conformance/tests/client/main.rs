//! Proof that the suite for clients works: a sound client passes, and each check catches its fault.

mod contract;
mod extension;
mod host;
mod link;
mod proposal;

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use skillwire_conformance::{Checked, ClientSuite, Level, Outcome, Report, Target};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::host::Host;

/// Each check, and the ways in which the scripted client can break it. A fault's name is the id, and
/// after a colon the way.
const PROOFS: &[(&str, &[&str])] = &[
    ("adapter.answers", &[]),
    ("adapter.loads", &[]),
    ("cache.by-digest", &[]),
    ("cache.per-server", &[]),
    ("cache.unversioned", &[]),
    ("cache.version-changed", &["ignored", "number"]),
    ("capability.client-declares", &[]),
    ("capability.gated", &[]),
    ("changed.relist", &[]),
    ("client.bad-entry", &[]),
    ("client.index-in-prompt", &[]),
    ("client.index-without-content", &[]),
    ("client.lazy", &["index", "load"]),
    ("client.lists-on-connect", &[]),
    ("client.manual-only", &["boolean", "string"]),
    ("client.model-signal", &[]),
    ("client.unknown-fields", &[]),
    ("dialect.client-chooses", &[]),
    ("digest.mismatch-refused", &["cached", "quoted"]),
    ("digest.stale-entry", &[]),
    ("digest.verified", &["result", "entry"]),
    ("ext.any-scheme", &[]),
    ("ext.approval-bound", &["content", "server"]),
    ("ext.approval-dynamic", &[]),
    ("ext.approval-nested", &[]),
    ("ext.cache-stale", &["skill", "file"]),
    ("ext.caches", &[]),
    ("ext.cursor-opaque", &[]),
    ("ext.directory-gated", &[]),
    ("ext.escaping-manifest", &["plain", "dots"]),
    ("ext.escaping-path", &["relative", "absolute"]),
    ("ext.gated", &[]),
    ("ext.identity", &[]),
    ("ext.invalid-entry", &[]),
    ("ext.lazy", &["index", "load"]),
    ("ext.limits-supported", &["files", "bytes"]),
    ("ext.names-collide", &["index", "load"]),
    ("ext.no-resolution", &[]),
    ("ext.no-shadowing", &[]),
    ("ext.origin-shown", &[]),
    ("ext.page-followed", &[]),
    ("ext.same-server", &[]),
    ("ext.scheme-no-proof", &["index", "load"]),
    ("ext.unlisted-file", &[]),
    ("ext.unlisted-skill", &[]),
    ("ext.verify-digest", &["skill", "file", "cached"]),
    ("ext.verify-frontmatter", &["values", "more", "less", "dynamic"]),
    ("ext.verify-size", &["skill", "file"]),
    ("files.listed-only", &[]),
    ("files.same-server", &["direct", "first"]),
    ("get.name-sent", &[]),
    ("modern.ttl-honoured", &[]),
    ("page.bounded", &[]),
    ("page.cursor-opaque", &["empty", "trimmed"]),
    ("page.followed", &[]),
    ("security.approval-bound", &["content", "server"]),
    ("security.index-escaped", &["tags", "lines"]),
    ("security.no-shadowing", &[]),
    ("security.origin-shown", &[]),
];

/// These are caught only when the timeout has run out.
const SLOW: [&str; 4] =
    ["changed.relist", "client.lists-on-connect", "digest.stale-entry", "modern.ttl-honoured"];

#[derive(Clone, Copy, Default)]
struct Fault(&'static str);

impl Fault {
    fn is(self, name: &str) -> bool {
        self.0 == name
    }
}

fn suite(fault: &'static str, lacks: &'static [&'static str]) -> ClientSuite {
    let adapter = Target::stream(move || {
        let (theirs, ours) = tokio::io::duplex(1 << 16);
        tokio::spawn(async move {
            let (commands, mut answers) = tokio::io::split(ours);
            let (mut lines, mut host) = (BufReader::new(commands).lines(), Host::new(Fault(fault)));
            while let Ok(Some(line)) = lines.next_line().await {
                let command: Value = serde_json::from_str(&line).unwrap();
                let answer = match command["do"].as_str() {
                    Some("describe") => json!({"lacks": lacks}),
                    Some("load") if fault == "adapter.answers" => json!({"content": "Boil."}),
                    _ => host.obey(&command).await,
                };
                let _ = answers.write_all(format!("{answer}\n").as_bytes()).await;
            }
        });
        theirs
    });
    ClientSuite::new(adapter).timeout(Duration::from_secs(60))
}

fn row<'a>(report: &'a Report, id: &str) -> &'a Checked {
    report.checks().iter().find(|row| row.check().id() == id).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sound_client_passes_every_check() {
    // Spawned, as a user's run may be.
    let report = tokio::spawn(suite("", &[]).run()).await.unwrap().unwrap();
    assert!(report.checks().iter().all(|row| row.outcome() == Outcome::Pass), "{report}");
    assert_eq!(report.checks().len(), ClientSuite::checks().len());
}

#[test]
fn each_check_has_a_proof() {
    let mut ids: Vec<_> = ClientSuite::checks().iter().map(|it| it.id().to_owned()).collect();
    ids.sort();
    assert_eq!(ids, PROOFS.iter().map(|(id, _)| *id).collect::<Vec<_>>());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_fault_is_caught_by_its_check() {
    let faults = PROOFS.iter().flat_map(|(id, ways)| {
        let ways = ways.iter().map(move |way| &*format!("{id}: {way}").leak()).collect::<Vec<_>>();
        if ways.is_empty() { vec![*id] } else { ways }.into_iter().map(move |fault| (*id, fault))
    });
    let prove = async |(id, fault): (&str, &'static str)| {
        let timeout = Duration::from_secs(if SLOW.contains(&id) { 3 } else { 60 });
        let report = suite(fault, &[]).timeout(timeout).only(id).run().await.unwrap();
        let row = row(&report, id);
        let is_must = row.check().level() == Level::Must;
        let is_caught = row.outcome() == if is_must { Outcome::Fail } else { Outcome::Warn };
        (!is_caught || report.is_success() == is_must).then(|| format!("{fault}:\n{report}"))
    };
    let missed: Vec<_> = stream::iter(faults).map(prove).buffer_unordered(8).collect().await;
    let missed: Vec<_> = missed.into_iter().flatten().collect();
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[tokio::test]
async fn a_finding_shows_the_command_what_was_expected_and_what_came() {
    let suite = suite("ext.verify-size: file", &["legacy"]).only("ext.verify-size");
    insta::assert_snapshot!(suite.run().await.unwrap(), @r#"

    fail  ext.verify-size (MUST)
          Refuse a file whose size is not its entry's.
          - request:  read references/notes.md (extension, modern era)
            expected: no `NotesCOFFEEx`, as the file has the digest that its entry gives, but is a byte shorter
            got:      the text "NotesCOFFEEx"

    A client that lacks: legacy.
    0 passed, 0 skipped, 0 warned, 1 failed
    "#);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_client_lacks_is_skipped_with_its_reason() {
    let lacks =
        &["proposal", "legacy", "prompt", "listing", "servers", "files", "cache", "approval"];
    let report = suite("", lacks).run().await.unwrap();
    for (id, reason) in [
        ("client.lazy", "the client lacks the proposal's dialect"),
        ("ext.origin-shown", "the client writes no text for a model"),
        ("ext.identity", "the client takes one server only"),
        ("ext.unlisted-file", "the client reads no supporting files"),
        ("ext.caches", "the client has no cache"),
        ("ext.approval-bound", "the client asks for no approval"),
    ] {
        let row = row(&report, id);
        assert_eq!((row.outcome(), row.message().as_str()), (Outcome::Skip, reason));
    }
    assert_eq!(row(&report, "ext.verify-digest").message(), "met in 1 case");
    // It says that it has no such dialect, and yet it lists a server of that one.
    assert_eq!(row(&report, "ext.gated").outcome(), Outcome::Warn);
}

#[tokio::test]
async fn a_client_that_refuses_everything_earns_no_pass_for_refusing() {
    let report = suite("adapter.loads", &[]).only("ext.verify-digest").run().await.unwrap();
    assert_eq!(row(&report, "ext.verify-digest").outcome(), Outcome::Skip);
    assert_eq!(row(&report, "adapter.loads").outcome(), Outcome::Fail);
    assert!(!report.is_success());
}
