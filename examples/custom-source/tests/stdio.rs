//! The example's program, as a host starts it.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

#[test]
fn a_host_reads_a_skill_of_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("prompts.json");
    let prompts = json!({"tea": {"description": "Use to brew.", "instructions": "Steep."}});
    std::fs::write(&path, prompts.to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_custom-source"));
    let mut server =
        command.arg(path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut call = |id: u32, method: &str, params: Value| -> Value {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(input, "{request}").unwrap();
        serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap()
    };

    let client = json!({"name": "test", "version": "1"});
    call(
        1,
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
    );
    let reply = call(2, "resources/read", json!({"uri": "skill://prompts/tea/SKILL.md"}));
    assert!(
        reply["result"]["contents"][0]["text"].as_str().unwrap().ends_with("Steep."),
        "{reply}"
    );
    drop(input);
    assert!(server.wait().unwrap().success());
}
