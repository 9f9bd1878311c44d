//! `skillwire conform client` and `conform adapter`, through the real binary.

use std::{fs, process::Command};

use serde_json::Value;
use skillwire_client::{Dialect, Era, Registry, Source};

const BINARY: &str = env!("CARGO_BIN_EXE_skillwire");

/// Checks the exit status, and gives standard output and then standard error.
#[track_caller]
fn conform(args: &[&str], status: i32) -> String {
    let output = Command::new(BINARY).args(["conform", "client"]).args(args).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

fn ours(args: &str) -> String {
    format!("'{BINARY}' {args}")
}

fn passes_every_check(adapter: &str) {
    let args = ["--command", &ours(adapter), "--format", "json", "--timeout", "60"];
    let report: Value = serde_json::from_str(&conform(&args, 0)).unwrap();
    let checks = report["checks"].as_array().unwrap();
    let others: Vec<_> = checks.iter().filter(|check| check["outcome"] != "pass").collect();
    assert!(others.is_empty(), "{others:#?}");
    assert_eq!(checks.len(), conform(&["--list"], 0).lines().count());
}

#[test]
fn our_client_passes_every_check_over_http() {
    passes_every_check("conform adapter");
}

#[test]
fn our_client_passes_every_check_over_lines() {
    passes_every_check("conform adapter --lines");
}

#[test]
fn only_selects_and_a_stale_baseline_fails() {
    let (folder, adapter) = (tempfile::tempdir().unwrap(), ours("conform adapter"));
    let baseline = folder.path().join("baseline");
    fs::write(&baseline, "ext.lazy # mended since\n").unwrap();
    let args = ["--command", &adapter, "--only", "ext.lazy", "--format", "junit"];
    assert_eq!(conform(&args, 0).matches("<testcase ").count(), 1);
    let args = [&args[..], &["--baseline", baseline.to_str().unwrap()]].concat();
    assert!(conform(&args, 1).contains("remove its line"));
}

#[test]
fn a_program_that_is_no_adapter_fails_with_its_last_words() {
    assert!(conform(&["--command", &ours("--version")], 1).contains("fail  adapter.answers"));
    let report = conform(&["--command", &ours("list"), "--only", "ext.lazy"], 1);
    assert!(report.contains("its log ends") && report.contains("0 passed"), "{report}");
}

#[test]
fn a_run_that_cannot_begin_is_2() {
    assert!(conform(&["--command", "./no-such-adapter"], 2).contains("cannot start"));
    assert!(conform(&["--command", " "], 2).contains("the command is empty"));
    assert!(conform(&["--command", "x", "--only", "list"], 2).contains("no check has the id"));
}

#[cfg(unix)]
#[test]
fn a_program_that_hangs_floods_or_echoes_fails() {
    for command in ["sleep 600", "yes", "cat /dev/zero", "cat", r#"yes '{"lacks":[],"text":""}'"#] {
        let report = conform(&["--command", command, "--timeout", "1", "--only", "adapter"], 1);
        assert!(report.contains("fail  adapter."), "{command}: {report}");
    }
}

#[tokio::test]
async fn our_client_and_our_server_agree_over_stdio_in_each_dialect_and_era() {
    let skills = tempfile::tempdir().unwrap();
    let folder = skills.path().join("tea");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("SKILL.md"), "---\nname: tea\ndescription: Brews.\n---\nBoil.\n")
        .unwrap();
    fs::write(folder.join("leaf 1.bin"), [0, 255]).unwrap();
    for dialect in [Dialect::Proposal, Dialect::Extension] {
        for era in [Era::Legacy, Era::Modern] {
            let server = Source::command(BINARY, ["serve", skills.path().to_str().unwrap()]);
            let registry = Registry::builder().source(server.dialect(dialect).era(era));
            let registry = registry.patience(std::time::Duration::from_secs(60)).start().unwrap();
            let agreed = &registry.status().await[0];
            assert_eq!((agreed.dialect, agreed.era), (Some(dialect), Some(era)));
            let skill = registry.load("tea").await.unwrap();
            assert_eq!((skill.instructions(), skill.is_verified()), ("Boil.\n", true));
            assert_eq!(skill.read("leaf 1.bin").await.unwrap(), [0, 255]);
            registry.close().await;
        }
    }
}
