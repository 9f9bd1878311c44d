use std::{fs, process::Command, time::Duration};

use skillwire_catalog::{Builder, Catalog, Root, Snapshot};
use tempfile::TempDir;

/// A repository, and a cache beside it.
struct Remote(TempDir);

impl Remote {
    fn new() -> Self {
        let remote = Self(tempfile::tempdir().unwrap());
        fs::create_dir(remote.0.path().join("skills")).unwrap();
        remote.git(&["init", "--initial-branch=main"]);
        remote
    }

    fn git(&self, args: &[&str]) -> String {
        let settings = [
            "user.name=test",
            "user.email=test@example.com",
            "commit.gpgSign=false",
            "tag.gpgSign=false",
            "core.autocrlf=false",
        ];
        let mut git = Command::new("git");
        git.current_dir(self.0.path().join("skills"))
            .args(settings.iter().flat_map(|setting| ["-c", setting]));
        let output = git.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn commit(&self, files: &[(&str, &str)]) -> String {
        for (path, text) in files {
            let path = self.0.path().join("skills").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    fn at(&self, fragment: &str) -> Builder {
        let path = self.0.path().join("skills").display().to_string().replace('\\', "/");
        let root =
            Root::git(&format!("git+file:///{}{fragment}", path.trim_start_matches('/'))).unwrap();
        Catalog::builder().root(root).cache(self.0.path().join("cache"))
    }
}

fn texts(snapshot: &Snapshot) -> String {
    let text =
        |skill: &skillwire_catalog::Skill| format!("{}={}", skill.path(), skill.description());
    snapshot.skills().map(text).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_branch_a_tag_a_commit_and_a_folder_can_be_named() {
    let remote = Remote::new();
    let first = remote.commit(&[("hot/tea/SKILL.md", "One")]);
    remote.git(&["tag", "--annotate", "--message=First", "v1"]);
    remote.commit(&[("hot/tea/SKILL.md", "Two")]);
    for (fragment, expected) in [
        ("", "hot/tea=Two"),
        ("#main:hot", "tea=Two"),
        ("#v1", "hot/tea=One"),
        (&format!("#{first}"), "hot/tea=One"),
        (&format!("#{}", &first[..8]), "hot/tea=One"),
    ] {
        assert_eq!(texts(&remote.at(fragment).scan().unwrap()), expected, "{fragment}");
    }
    for (fragment, cause) in [
        ("#nope", "nope"),
        ("#main:cold", "no folder `cold`"),
        ("#main:hot/tea/SKILL.md", "no folder"),
    ] {
        assert!(remote.at(fragment).scan().unwrap_err().to_string().contains(cause));
    }
    assert!(remote.at("").fix().is_err());
}

#[test]
fn files_are_as_committed_whatever_the_attributes_say() {
    let remote = Remote::new();
    let attributes = "* text eol=crlf ident export-ignore";
    remote.commit(&[
        ("tea/SKILL.md", "Tea"),
        ("tea/a.txt", "$Id$\nb\n"),
        (".gitattributes", attributes),
    ]);
    let snapshot = remote.at("").scan().unwrap();
    assert_eq!(snapshot.file("tea/a.txt").unwrap().1.read().unwrap(), b"$Id$\nb\n");
}

#[cfg(unix)]
#[test]
fn no_link_leaves_the_checkout() {
    let (remote, outside) = (Remote::new(), tempfile::tempdir().unwrap());
    fs::write(outside.path().join("SKILL.md"), "Secret").unwrap();
    remote.commit(&[("tea/SKILL.md", "Tea"), ("shared/a.md", "Shared")]);
    for (target, link) in [
        (outside.path(), "stolen"),
        (&outside.path().join("SKILL.md"), "tea/secret.md"),
        (std::path::Path::new("../../../served"), "tea/served"),
        (std::path::Path::new("../shared/a.md"), "tea/a.md"),
    ] {
        std::os::unix::fs::symlink(target, remote.0.path().join("skills").join(link)).unwrap();
    }
    remote.commit(&[]);
    let snapshot = remote.at("").allow_link_target(outside.path()).scan().unwrap();
    assert_eq!(texts(&snapshot), "tea=Tea");
    let files: Vec<_> =
        snapshot.get("tea").unwrap().files().iter().map(|file| file.path()).collect();
    assert_eq!(files, ["SKILL.md", "a.md"]);
}

#[tokio::test]
async fn the_catalog_moves_by_whole_commits_and_outlives_the_remote() {
    let remote = Remote::new();
    remote.commit(&[("a/SKILL.md", "One"), ("b/SKILL.md", "One")]);
    let catalog = remote.at("#main").refresh(Duration::from_millis(20)).open().unwrap();
    let mut seen = catalog.snapshot().await;
    for text in ["Two", "Three"] {
        remote.commit(&[("a/SKILL.md", text), ("b/SKILL.md", text)]);
        seen = tokio::time::timeout(Duration::from_secs(60), catalog.changed(&seen)).await.unwrap();
        assert_eq!(texts(&seen), format!("a={text} b={text}"));
    }
    drop(catalog);
    let store =
        fs::read_dir(remote.0.path().join("cache/git-1")).unwrap().next().unwrap().unwrap().path();
    let trees = fs::read_dir(store.join("trees")).unwrap().map(|entry| entry.unwrap().path());
    assert!(trees.filter(|path| path.join("a").is_dir()).count() <= 2);

    fs::write(remote.0.path().join("skills/.git/HEAD"), "broken").unwrap();
    let restarted = remote.at("#main").open().unwrap();
    restarted.ready().await.unwrap();
    assert_eq!(restarted.snapshot().await.get("b").unwrap().instructions().unwrap(), "Three");
    assert!(remote.at("#other").open().unwrap().ready().await.is_err());
}
