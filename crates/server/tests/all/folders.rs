//! The folder in which a skill's scripts run.

use std::path::PathBuf;

use skillwire_server::Draft;

use crate::*;

/// `tea` refers to `kettle`, which refers to `water` and to the hidden `vault`.
fn kitchen(cache: &Path) -> Builder {
    let draft = |name: &str, body: &str| Draft::new(name, "A skill.", body);
    Server::builder()
        .skill(
            draft("tea", "Run `{baseDir}/run.sh`. See ../kettle/.").file("run.sh", "#!/bin/sh\n"),
        )
        .skill(draft("kettle", "See ../water/SKILL.md and ../vault/SKILL.md."))
        .skills(["water", "vault", "jam"].map(|name| draft(name, "Nothing.")))
        .visible(|_, skill| skill.name() != "vault")
        .catalog(|catalog| catalog.cache(cache))
        .local_paths(true)
}

async fn folder(client: &mut Client, name: &str) -> PathBuf {
    let result = client.tool("load_skill", json!({"name": name})).await;
    let (_, rest) = text(&result).split_once("folder is `").unwrap();
    rest.split('`').next().unwrap().into()
}

#[tokio::test]
async fn a_copy_has_the_visible_siblings_and_is_replaced_once_changed() {
    let cache = tempfile::tempdir().unwrap();
    let mut client = Client::new(kitchen(cache.path()));
    let tea = folder(&mut client, "tea").await;
    let loaded = client.tool("load_skill", json!({"name": "tea"})).await;
    assert!(text(&loaded).contains(&format!("Run `{}/run.sh`", tea.display())));
    let beside = ["kettle", "water", "vault", "jam"].map(|name| tea.with_file_name(name).exists());
    assert_eq!(beside, [true, true, false, false]);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let mode = |path: &Path| path.metadata().unwrap().mode() & 0o777;
        assert_eq!([mode(&tea.join("run.sh")), mode(&tea.join("SKILL.md"))], [0o700, 0o600]);
        assert_eq!(mode(&cache.path().join("skills-1")), 0o700);
    }
    for path in ["run.sh", "added.py", "../water/SKILL.md"] {
        let before = fs::read(tea.join(path)).ok();
        write(&tea, path, "#!/bin/no\n");
        assert_eq!(fs::read(folder(&mut client, "tea").await.join(path)).ok(), before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_copy_is_removed_when_long_unused_but_not_while_in_use() {
    let cache = tempfile::tempdir().unwrap();
    let mut first = Client::new(kitchen(cache.path()));
    let held = folder(&mut first, "jam").await;
    let abandoned = cache.path().join("skills-1/abandoned/jam");
    write(&abandoned, "SKILL.md", "");
    for copy in [&held, &abandoned] {
        let marker = fs::File::create(copy.parent().unwrap().with_extension("use")).unwrap();
        marker.set_modified(std::time::UNIX_EPOCH).unwrap();
        fs::File::open(copy.parent().unwrap())
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    folder(&mut Client::new(kitchen(cache.path())), "water").await;
    assert!(held.exists() && !abandoned.exists());
}

#[tokio::test]
async fn only_a_local_client_is_sent_a_path() {
    let (root, cache) = (shop(), tempfile::tempdir().unwrap());
    write(root.path(), "api/font.ttf", b"\0\x01\xff");
    let server = kitchen(cache.path()).root(root.path()).build().unwrap();
    let mut local = Client::of(&server, Caller::default());
    assert_eq!(folder(&mut local, "api_errors").await, root.path().join("api"));
    let font = json!({"name": "api_errors", "path": "font.ttf"});
    for (method, params) in [
        ("tools/call", json!({"name": "load_skill", "arguments": {"name": "tea"}})),
        ("tools/call", json!({"name": "load_skill", "arguments": {"name": "api_errors"}})),
        ("tools/call", json!({"name": "read_skill_file", "arguments": font})),
        ("prompts/get", json!({"name": "tea"})),
    ] {
        let has_path = |result: Value| result.to_string().contains(".tmp");
        assert!(has_path(local.result(method, params.clone()).await));
        let remote = server.call(Caller::default(), method, params.clone()).await.unwrap();
        assert!(remote.to_string().contains("read_skill_file") && !has_path(remote));
        assert!(has_path(local.result(method, params).await));
    }
}

#[tokio::test]
async fn a_skill_loads_even_if_it_cannot_be_copied() {
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let mut client = Client::new(kitchen(not_a_folder.path()));
    let loaded = client.tool("load_skill", json!({"name": "tea"})).await;
    assert!(
        text(&loaded).contains("{baseDir}/run.sh") && text(&loaded).contains("To run a script")
    );
}
