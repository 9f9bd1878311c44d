//! A host's `mcpServers` file.

use skillwire_client::Source;

use crate::*;

fn sources(bytes: impl AsRef<[u8]>) -> Result<Vec<Source>, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Source::from_config(&file)
}

/// Why each source cannot be used.
async fn causes(text: &str) -> Vec<String> {
    let builder = Registry::builder().sources(sources(text).unwrap()).patience(LONG).follow(false);
    let all = builder.start().unwrap().status().await;
    all.into_iter().map(|it| format!("{}: {}", it.origin, it.error.unwrap())).collect()
}

#[test]
fn the_file_may_be_as_editors_leave_it() {
    let text = "\u{feff}{ // mine\r\n\"servers\": {\"a\": {\"command\": \"x\"},\r\n\
                \"b\": {\"command\": \"x\", \"disabled\": true},},}";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(format!("{:?}", sources(bytes).unwrap()), r#"[Source("a")]"#);
    }
}

#[test]
fn an_unusable_file_says_why() {
    for (bytes, cause) in [
        (&b"{\"mcpServers\": {\n\"a\" {}}}"[..], "line 2"),
        (b"{}", "no `mcpServers`"),
        (b"[]", "no `mcpServers`"),
        (b"{\"mcpServers\": []}", "`mcpServers` is not an object"),
        (b"{\"mcpServers\": {\"\xe9\": {}}}", "not UTF-8"),
    ] {
        assert_fails(sources(bytes), ErrorKind::Setup, cause);
    }
}

#[tokio::test]
async fn an_unusable_entry_fails_alone_and_shows_no_secret() {
    let text = r#"{"mcpServers": {
        "a:b": {"command": "x", "args": "--token=secret"},
        "a-b": {"command": "${SKILLWIRE_TEST_UNSET}"},
        "": 7,
        " old ": {"type": "sse", "url": "http://127.0.0.1/secret"}
    }}"#;
    let expected = [
        "a-b: `SKILLWIRE_TEST_UNSET` is not set in the environment",
        "a-b-2: `args` is not an array",
        "old: the old SSE transport is not supported; use the server's Streamable HTTP URL",
        "skills: the entry has neither `command` nor `url`",
    ];
    assert_eq!(causes(text).await, expected);
}

#[cfg(unix)]
#[tokio::test]
async fn arguments_environment_and_folder_reach_the_server() {
    let text = r#"{"mcpServers": {"a": {
        "command": "sh",
        "args": ["-c", "echo $0 $1 $A $B $(pwd) >&2", "${env:CARGO_PKG_NAME}", 8080],
        "env": {"A": "${SKILLWIRE_TEST_UNSET:-plain}", "B": true, "C": null},
        "cwd": "${SKILLWIRE_TEST_UNSET:-/}",
        "headers": null
    }}}"#;
    let causes = causes(text).await;
    assert!(causes[0].ends_with("said: skillwire-client 8080 plain true /"), "{causes:?}");
}
