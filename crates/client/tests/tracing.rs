//! What goes to `tracing`. It has a process to itself, since a subscriber is global.

use std::fs;

use skillwire_client::{Registry, Source};

#[tokio::test]
async fn loads_and_reads_have_spans() {
    let (folder, log) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    fs::write(folder.path().join("tea.md"), "Brews tea.").unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    subscriber.with_writer(log.reopen().unwrap()).with_ansi(false).init();

    let builder = Registry::builder().source(Source::folder(folder.path()).label("mine"));
    let registry = builder.patience(std::time::Duration::from_secs(120)).start().unwrap();
    registry.load("tea").await.unwrap().read("SKILL.md").await.unwrap();
    registry.load("tea@1").await.unwrap_err();

    let log = fs::read_to_string(log).unwrap();
    let has =
        |span: &str, event: &str| log.lines().any(|it| it.contains(span) && it.contains(event));
    let load = r#"load{origin="mine" skill="tea"}"#;
    assert!(has("", "listed") && has(load, "loaded") && has(load, "refused"), "{log}");
    assert!(has(r#"path="SKILL.md"}"#, "served from the cache"), "{log}");
}
