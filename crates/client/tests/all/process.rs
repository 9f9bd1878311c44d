//! Servers that are child processes.

use std::process::Command;

use skillwire_client::{Era, Source};

use crate::*;

fn shell(script: &str, folder: &Path) -> Builder {
    let source = Source::command("sh", ["-c", script]).env("DIR", folder.to_str().unwrap());
    Registry::builder().source(source.era(Era::Modern))
}

fn is_running(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

/// Answers the opening and the listing, and then ignores the end of its input.
const STUBBORN: &str = r#"
    read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"supportedVersions":["2026-07-28"],"capabilities":{"skills":{}}}}'
    read -r _; echo '{"jsonrpc":"2.0","id":2,"result":{"skills":[]}}'
"#;

#[tokio::test]
async fn a_crash_is_told_with_the_servers_last_words() {
    let error = failure(shell(r"printf 'no \033[1mkey\n' >&2; exit 3", Path::new(""))).await;
    assert_eq!(error.to_string(), "the server exited (exit status: 3); it last said: no [1mkey");

    let missing = Source::command("/nonexistent/server", ["--token=secret"]);
    let error = failure(Registry::builder().source(missing)).await.to_string();
    assert!(error.starts_with("cannot start `/nonexistent/server`") && !error.contains("secret"));
}

#[tokio::test]
async fn no_process_is_left_behind() {
    for (opening, closes) in [(STUBBORN, true), (STUBBORN, false), ("", true), ("", false)] {
        let folder = tempfile::tempdir().unwrap();
        let script =
            format!("trap '' TERM; {opening}\nsleep 600 & echo $$ $! > \"$DIR/pids\"; wait");
        let registry = shell(&script, folder.path()).patience(LONG).start().unwrap();
        if !opening.is_empty() {
            assert!(registry.status().await[0].error.is_none());
        }
        let pids = || fs::read_to_string(folder.path().join("pids")).unwrap_or_default();
        eventually(async || pids().ends_with('\n')).await;
        assert!(pids().split_whitespace().all(is_running));
        if closes {
            registry.close().await
        } else {
            drop(registry)
        }
        eventually(async || !pids().split_whitespace().any(is_running)).await;
    }
}
