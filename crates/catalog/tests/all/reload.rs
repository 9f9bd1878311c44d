//! A catalog follows its roots.

use std::time::Duration;

use crate::*;

/// Waits until the catalog agrees with a scan made from nothing. The bound only ends a hang.
async fn catches_up(catalog: &Catalog, fixture: &Fixture, expected: &[&str]) {
    let fresh = fixture.builder().scan().ok();
    assert_eq!(fresh.as_ref().map(paths).unwrap_or_default(), expected);
    let agreed = async {
        let mut seen = catalog.snapshot().await;
        while !seen.skills().eq(fresh.iter().flat_map(Snapshot::skills)) {
            seen = catalog.changed(&seen).await;
        }
    };
    let outcome = tokio::time::timeout(Duration::from_secs(20), agreed).await;
    let entries = |it: &Snapshot| Vec::from_iter(it.skills().map(|it| it.extension_entry()));
    let (wanted, had) = (fresh.as_ref().map(entries), catalog.current().as_ref().map(entries));
    outcome.unwrap_or_else(|_| panic!("wanted {wanted:?}, have {had:?}"));
}

#[tokio::test]
async fn edits_renames_and_deletions_arrive() {
    let fixture = Fixture::of(&["tea", "tea/green"]);
    let catalog = fixture.builder().open().unwrap();
    let rename = |from, to| fs::rename(fixture.path(from), fixture.path(to)).unwrap();
    catches_up(&catalog, &fixture, &["tea", "tea/green"]).await;

    fixture.write("tea/green/SKILL.md", skill("green") + "More.");
    catches_up(&catalog, &fixture, &["tea", "tea/green"]).await;
    fixture
        .write("tea/.tmp", skill("tea") + "Saved by rename.")
        .skill("a/b/mate")
        .write("chai.md", BODY);
    rename("tea/.tmp", "tea/SKILL.md");
    catches_up(&catalog, &fixture, &["a/b/mate", "chai", "tea", "tea/green"]).await;
    rename("a", "c");
    fs::remove_file(fixture.path("tea/SKILL.md")).unwrap();
    catches_up(&catalog, &fixture, &["c/b/mate", "chai", "tea/green"]).await;
    fixture.write("c/b/mate/new/file", "in a folder that was renamed").skill("c");
    catches_up(&catalog, &fixture, &["c", "c/b/mate", "chai", "tea/green"]).await;

    fs::remove_dir_all(fixture.path("")).unwrap();
    catches_up(&catalog, fixture.skill("tea"), &["tea"]).await;
    catches_up(&catalog, fixture.write("tea/a", "in a new root"), &["tea"]).await;
}

#[cfg(all(unix, feature = "archives"))]
#[tokio::test]
async fn links_and_archives_are_followed_through_changes() {
    let fixture = Fixture::of(&["../v1/tea", "../v2/tea"]);
    let archive = |name| archives::zip(&[("SKILL.md", &skill(name))]);
    fixture
        .write("../v2/tea/a", "")
        .link("../current", "v1")
        .link("tea", "../current/tea")
        .write("x.zip", archive("mate"));
    let catalog = fixture.builder().open().unwrap();
    catches_up(&catalog, &fixture, &["mate", "tea"]).await;

    catches_up(
        &catalog,
        fixture.write("../v1/tea/b", "").write("x.zip", archive("chai")),
        &["chai", "tea"],
    )
    .await;
    fs::remove_file(fixture.path("../current")).unwrap();
    catches_up(&catalog, fixture.link("../current", "v2"), &["chai", "tea"]).await;
    catches_up(&catalog, fixture.write("../v2/tea/a", "edited"), &["chai", "tea"]).await;

    // No watched folder sees this, and the link leads to the same path as before.
    for (from, to) in [("../v2", "../old"), ("../v1", "../v2")] {
        fs::rename(fixture.path(from), fixture.path(to)).unwrap();
    }
    catches_up(&catalog, &fixture, &["chai", "tea"]).await;
    catches_up(&catalog, fixture.write("../v2/tea/b", "edited"), &["chai", "tea"]).await;
}

#[tokio::test]
async fn a_stale_read_fails_and_a_refresh_reads_only_that_skill() {
    let fixture = Fixture::of(&["tea", "mate"]);
    let catalog = fixture.builder().watch(false).open().unwrap();
    let before = catalog.snapshot().await;
    fixture
        .write("tea/SKILL.md", skill("tea") + "More.")
        .write("mate/SKILL.md", skill("mate") + "More.");
    assert!(before.get("tea").unwrap().instructions().is_err());

    catalog.refresh(before.get("tea").unwrap());
    let after = catalog.snapshot().await;
    assert!(after.get("tea").unwrap().instructions().unwrap().ends_with("More."));
    assert_eq!(after.get("mate"), before.get("mate"));
}

#[tokio::test]
async fn a_change_to_what_git_ignores_or_tracks_arrives() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["a/tea", "a/mate"]);
    fixture.touch("a/tea/token").git("..", "init -q");
    let catalog = fixture.builder().open().unwrap();
    catches_up(&catalog, &fixture, &["a/mate", "a/tea"]).await;
    catches_up(&catalog, fixture.write("a/.gitignore", "token"), &["a/mate", "a/tea"]).await;
    catches_up(&catalog, fixture.write("../.gitignore", "mate"), &["a/tea"]).await;
    catches_up(&catalog, fixture.write("../.git/info/exclude", "tea"), &[]).await;
    catches_up(&catalog, fixture.git("", "add -f a/mate"), &["a/mate"]).await;
    catches_up(&catalog, fixture.write("a/mate/SKILL.md", skill("mate") + "More."), &["a/mate"])
        .await;
}

#[tokio::test]
async fn polling_follows_changes_too() {
    let fixture = Fixture::of(&["tea"]);
    let catalog = fixture.builder().poll(true).open().unwrap();
    catches_up(&catalog, &fixture, &["tea"]).await;
    catches_up(&catalog, fixture.skill("mate"), &["mate", "tea"]).await;
}

/// Kubernetes writes a new version beside the old, swaps the link `..data`, and deletes the old.
#[cfg(unix)]
#[tokio::test]
async fn a_mounted_config_map_keeps_its_uris_through_an_update() {
    for (mount, key) in [("", "tea"), ("tea", "SKILL.md")] {
        let fixture = Fixture::new();
        let at = |name: &str| format!("./{mount}/{name}");
        let update = |version: &str| {
            let main = if mount.is_empty() { "tea/SKILL.md" } else { key };
            fixture.write(&at(&format!("{version}/{main}")), skill("tea") + version);
            fixture.link(&at("..data_tmp"), version);
            fs::rename(fixture.path(&at("..data_tmp")), fixture.path(&at("..data"))).unwrap();
        };
        update("..2026_01_05.1");
        fixture.link(&at(key), format!("..data/{key}"));
        let catalog = fixture.builder().confine_links(true).open().unwrap();
        catches_up(&catalog, &fixture, &["tea"]).await;
        update("..2026_01_06.2");
        catches_up(&catalog, &fixture, &["tea"]).await;
        fs::remove_dir_all(fixture.path(&at("..2026_01_05.1"))).unwrap();
        let snapshot = fixture.scan();
        assert_eq!((files(&snapshot, "tea"), codes(&snapshot)), (vec!["SKILL.md"], vec![]));
        assert!(snapshot.get("tea").unwrap().instructions().unwrap().ends_with("06.2"));
    }
}
