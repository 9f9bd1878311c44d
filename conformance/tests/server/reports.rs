//! Selections, baselines, and the forms of a report.

use std::sync::{Arc, Mutex};

use serde_json::json;
use skillwire_conformance::{Baseline, Outcome, Report, ServerSuite};

use crate::{
    outcome,
    script::{GET, proposal, remove},
    sound::Skill,
    violated,
};

/// One check of each outcome.
async fn report() -> Report {
    let script = proposal()
        .got(|it| it["name"] = "<b>\u{1b}[2J\n\u{202e}&".into())
        .got(|it| remove(it, "version"))
        .refuse(-32601, |call| call.is_modern);
    let ids = ["list.name-unique", "get.name-matches", "get.version-repeated", "ext.limits"];
    ids.into_iter().fold(script.suite(), ServerSuite::only).run().await.unwrap()
}

fn baseline(text: &str) -> Baseline {
    Baseline::parse(text, &ServerSuite::checks()).unwrap()
}

#[tokio::test]
async fn each_form_is_as_recorded() {
    let report = report().await;
    insta::assert_snapshot!("text", report);
    insta::assert_json_snapshot!("json", report.to_json());
    insta::assert_snapshot!("junit", report.to_junit());
    for form in [report.to_string(), report.to_json().to_string(), report.to_junit()] {
        assert!(!form.contains(['\u{1b}', '\u{202e}']), "{form:?}");
    }
}

#[tokio::test]
async fn a_junit_report_has_no_character_that_xml_forbids() {
    let script =
        proposal().got(|it| it["name"] = "a\u{fffe}\u{ffff}b\u{1f375}\0\u{b}\u{1f}".into());
    let junit = script.suite().only("get.name-matches").run().await.unwrap().to_junit();
    assert!(junit.contains("a\u{fffd}\u{fffd}b\u{1f375}"), "{junit}");
    assert!(!junit.contains(['\u{fffe}', '\u{ffff}', '\0', '\u{b}', '\u{1f}']), "{junit:?}");
}

#[tokio::test]
async fn a_baseline_excuses_what_it_names_and_fails_when_stale() {
    let report = report().await;
    for (text, is_success, marks) in [
        ("", false, json!([null, null, null, null])),
        ("get.version-repeated", false, json!([null, null, "expected", null])),
        (
            "\u{feff}# Known.\r\n\r\nget.name-matches # too\r\n",
            true,
            json!([null, "expected", null, null]),
        ),
        ("get.name-matches\nlist.name-unique", false, json!(["stale", "expected", null, null])),
        ("get.name-matches\next.limits", false, json!([null, "expected", null, "stale"])),
        (
            "get.name-matches\npage.large # not selected",
            true,
            json!([null, "expected", null, null]),
        ),
    ] {
        let report = report.clone().with_baseline(&baseline(text));
        let json = report.to_json();
        let rows = json["checks"].as_array().unwrap().iter();
        assert_eq!(
            marks,
            rows.map(|row| row["baseline"].clone()).collect::<serde_json::Value>(),
            "{text}"
        );
        assert_eq!(
            (report.is_success(), &json["success"]),
            (is_success, &json!(is_success)),
            "{text}"
        );
        assert_eq!(report.to_junit().contains("<failure"), !is_success, "{text}");
        assert_eq!(
            report.to_string().contains("remove its line"),
            marks.to_string().contains("stale")
        );
        assert_eq!(outcome(&report, "get.name-matches"), Outcome::Fail);
    }
    assert!(Baseline::parse("# known\rlist", &ServerSuite::checks()).is_err());
    let error = Baseline::parse("\r\nlist", &ServerSuite::checks()).unwrap_err();
    assert_eq!(error.to_string(), "line 2: no check has the id \"list\"");
}

#[tokio::test]
async fn a_selection_takes_whole_groups_and_hides_no_dead_server() {
    let ids = |report: Report| {
        Vec::from_iter(report.checks().iter().map(|row| row.check().id().to_owned()))
    };
    let faulty = proposal().got(|it| remove(it, "content")).suite();
    let report = faulty.only("version").run().await.unwrap();
    assert!(report.is_success());
    assert_eq!(ids(report), ["version.tracks-content", "version.as-written"]);

    let dead = proposal().refuse(-32603, |_| true).suite();
    let report = dead.only("ext.limits").run().await.unwrap();
    assert!(!report.is_success());
    assert_eq!(ids(report), ["mcp.opening", "ext.limits"]);

    let error = proposal().suite().only("vers").run().await.unwrap_err();
    assert_eq!(error.to_string(), "no check has the id or the group \"vers\"");
}

#[tokio::test]
async fn a_sample_reads_few_skills_and_checks_every_entry() {
    let script = proposal()
        .entry(|it| remove(it, "description"))
        .refuse(-32603, |call| call.asks(GET, "refunds"));
    let steps = Arc::new(Mutex::new(Vec::new()));
    let seen = steps.clone();
    let suite = script
        .suite()
        .sample(2)
        .on_progress(move |done, total| seen.lock().unwrap().push((done, total)));
    let report = suite.run().await.unwrap();
    assert_eq!(Vec::from_iter(violated(&report)), ["list.description-required", "schema.proposal"]);
    assert_eq!(*steps.lock().unwrap(), [(1, 2), (2, 2)].repeat(4));
}

#[tokio::test]
async fn a_fault_in_many_skills_shows_a_few_examples() {
    let script = proposal().with(Skill::new("fifth")).omit("/content_type");
    let report = script.suite().only("get.content-type-required").run().await.unwrap();
    assert_eq!(report.checks()[0].findings().len(), 3);
    assert!(report.to_string().contains("and 17 more"), "{report}");
}
