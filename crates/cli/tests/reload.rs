//! A server that is short of file descriptors keeps its skills.
#![cfg(target_os = "linux")]

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use rlimit::{Resource, prlimit};
use serde_json::{Value, json};

#[test]
fn a_rescan_that_fails_for_a_passing_reason_keeps_the_skills_and_is_tried_again() {
    let root = tempfile::tempdir().unwrap();
    let write = |description: &str| {
        fs::create_dir_all(root.path().join("tea")).unwrap();
        let text = format!("---\nname: tea\ndescription: {description}\n---\nBoil the water.\n");
        fs::write(root.path().join("tea/SKILL.md"), text).unwrap();
    };
    write("Old.");
    let mut server = Command::new(env!("CARGO_BIN_EXE_skillwire"));
    server.arg("serve").arg(root.path()).stdin(Stdio::piped());
    let mut server = server.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (id, mut input) = (server.id() as i32, server.stdin.take().unwrap());
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut description = || {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "skills/list"})).unwrap();
        let reply: Value = serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        reply["result"]["skills"][0]["description"].clone()
    };
    assert_eq!(description(), "Old.");

    let (mut soft, mut hard) = (0, 0);
    prlimit(id, Resource::NOFILE, None, Some((&mut soft, &mut hard))).unwrap();
    prlimit(id, Resource::NOFILE, Some((0, hard)), None).unwrap();
    write("New.");
    assert!(log.any(|line| line.contains("until another try succeeds")));
    assert_eq!(description(), "Old.");

    prlimit(id, Resource::NOFILE, Some((soft, hard)), None).unwrap();
    while description() == "Old." {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert_eq!(description(), "New.");
    server.kill().and_then(|()| server.wait()).unwrap();
}
