//! Installing skills on disk.

use serde_json::json;
use skillwire_client::{
    Digest,
    pull::{Outcome, Pull},
};
use tempfile::TempDir;

use crate::{
    script::{Speaks::*, *},
    *,
};

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn all(&self) -> Pull {
        Pull::new(self.0.path())
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let names = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            names.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Pulls, and checks that the steps' outcomes hold the expected words.
async fn expect(pull: Pull, servers: &[&Server], expected: &[&str]) {
    let sources = servers.iter().zip('a'..).map(|(server, label)| server.source().label(label));
    let mut steps = Vec::new();
    let outcome = pull.run(sources, |step| {
        steps.push(match step.outcome {
            Outcome::Refused(error) => error.to_string(),
            other => format!("{other:?}{}", if step.is_verified { "." } else { " unverified" }),
        });
    });
    let outcome = outcome.await;
    steps.extend(outcome.err().map(|error| format!("stopped: {error}")));
    let count = |all: &[&str], words: &str| all.iter().filter(|it| it.contains(words)).count();
    let steps: Vec<_> = steps.iter().map(String::as_str).collect();
    let fits = expected.iter().all(|words| count(&steps, words) >= count(expected, words));
    assert!(fits && steps.len() == expected.len(), "{steps:?} are not {expected:?}");
}

#[tokio::test(start_paused = true)]
async fn a_pull_writes_records_and_updates() {
    let (server, folder) = (tea(Extension), Folder::new());
    expect(folder.all(), &[&server], &["Written."]).await;
    let [main, notes] = [folder.read("tea/SKILL.md"), "Steep.".into()].map(Digest::of);
    let lock = format!(
        r#"# Written by `skillwire pull`.
version = 1

[labels]

[whole.a]
all = false
skills = [
  "tea",
]

[skills.tea]
source = "a"
request = "*"
name = "tea"
uri = "skill://tea/SKILL.md"
files."SKILL.md" = {{ digest = "{main}", mode = "644" }}
files."notes.md" = {{ digest = "{notes}", mode = "644" }}
"#
    );
    assert_eq!(folder.read("skillwire.lock"), lock);
    expect(folder.all(), &[&server], &["Unchanged."]).await;

    server.serve([skill("tea").file("deep/new.md", "New.")]);
    expect(folder.all(), &[&server], &["Written."]).await;
    assert_eq!(folder.read("tea/deep/new.md"), "New.");
    assert!(!folder.0.path().join("tea/notes.md").exists());

    server.serve([]);
    expect(folder.all(), &[&server], &["--allow-empty"]).await;
    expect(folder.all().allow_empty(true), &[&server], &["Gone."]).await;
    assert_eq!(folder.names(), ["skillwire.lock", "tea"]);
}

#[tokio::test(start_paused = true)]
async fn a_skill_of_the_proposal_gets_frontmatter() {
    let served = skill("Green_Tea").field("version", "1.10").file("notes.md", "Steep.");
    let (server, folder) = (Server::new(Proposal, [served]), Folder::new());
    expect(folder.all(), &[&server], &["Written unverified"]).await;
    let source = skillwire_client::Source::folder(folder.0.path());
    tokio::time::resume();
    let registry = Registry::builder().source(source).follow(false).patience(LONG).start().unwrap();
    let tea = registry.load("green-tea").await.unwrap();
    assert_eq!((tea.instructions().trim(), tea.version()), ("Do Green_Tea.", Some("1.10")));
    assert_eq!(folder.read("green-tea/notes.md"), "Steep.");
}

#[tokio::test(start_paused = true)]
async fn what_the_user_wrote_is_overwritten_only_by_force() {
    for (path, is_pulled, cause) in
        [("tea/notes.md", true, "local edit"), ("tea/SKILL.md", false, "was not installed")]
    {
        let (server, folder) = (tea(Extension), Folder::new());
        if is_pulled {
            expect(folder.all(), &[&server], &["Written."]).await;
        }
        write(folder.0.path(), path, "Mine.");
        expect(folder.all(), &[&server], &[cause]).await;
        assert_eq!(folder.read(path), "Mine.");
        expect(folder.all().force(true), &[&server], &["Written."]).await;
        assert_eq!(folder.read("tea/notes.md"), "Steep.");
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_during_the_pull_is_kept_and_litter_is_no_edit() {
    let server = Server::new(Extension, [skill("tea").file("__pycache__/a", "A")]);
    let folder = Folder::new();
    expect(folder.all(), &[&server], &["Written."]).await;
    write(folder.0.path(), "tea/.DS_Store", "");
    expect(folder.all(), &[&server], &["Unchanged."]).await;

    let path = folder.0.path().to_owned();
    server.serve([skill("tea").file("notes.md", "Steep.")]);
    server.edit("resources/read", move |it| {
        if it["contents"][0]["text"] == "Steep." {
            write(&path, "tea/SKILL.md", "Mine.");
        }
    });
    expect(folder.all(), &[&server], &["local edit"]).await;
}

#[tokio::test(start_paused = true)]
async fn locked_fails_on_any_drift_and_leaves_the_lock_file_be() {
    let (server, folder) = (Server::new(Extension, [skill("tea")]), Folder::new());
    let locked = || folder.all().locked(true);
    expect(locked(), &[&server], &["no lock file"]).await;
    expect(folder.all(), &[&server], &["Written."]).await;
    let lock = folder.read("skillwire.lock");
    fs::remove_dir_all(folder.0.path().join("tea")).unwrap();
    expect(locked(), &[&server], &["Written."]).await;

    for (skills, expected) in [
        (vec![skill("tea").body("Pour.")], &["drifted"][..]),
        (vec![skill("tea").file("new", "")], &["drifted"]),
        (vec![skill("jam"), skill("tea")], &["not in the lock file", "Unchanged."]),
        (vec![skill("jam")], &["no longer lists it", "not in the lock file"]),
    ] {
        expect(locked().force(true), &[&Server::new(Extension, skills)], expected).await;
    }
    write(folder.0.path(), "tea/SKILL.md", "Mine.");
    expect(locked(), &[&server], &["local edit"]).await;
    assert_eq!((folder.read("skillwire.lock"), folder.names().len()), (lock, 2));
}

#[tokio::test(start_paused = true)]
async fn locked_holds_a_choice_of_skills_to_that_choice() {
    let server = Server::new(Extension, ["jam", "tea"].map(skill))
        .edit("skills/list", |it| _ = it["skills"].as_array_mut().unwrap().pop());
    let folder = Folder::new();
    expect(folder.all().skill("skill://tea").skill("cocoa"), &[&server], &["Written.", "cocoa"])
        .await;
    expect(folder.all().locked(true), &[&server, &tea(Bare)], &["Unchanged."]).await;

    write(
        folder.0.path(),
        "skillwire.lock",
        &folder.read("skillwire.lock").replace("\"a\"", "\"z\""),
    );
    expect(folder.all().locked(true), &[&server], &["its labels are `z`"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_unusable_lock_file_stops_the_pull_and_is_kept() {
    let record = json!({"origin": "a", "skill": "tea", "files": {}});
    for (lock, cause) in [
        ("<<<<<<< HEAD".to_owned(), "line 1"),
        (json!({"version": 3, "skills": 0}).to_string(), "newer Skillwire"),
        (json!({"version": 1, "skills": {"../tea": record}}).to_string(), "escape"),
    ] {
        let folder = Folder::new();
        write(folder.0.path(), "skillwire.lock", &lock);
        expect(folder.all().force(true), &[&tea(Extension)], &[cause]).await;
        assert_eq!((folder.read("skillwire.lock"), folder.names().len()), (lock, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_skill_that_is_unsafe_or_unverified_leaves_nothing() {
    let alone = |speaks, skill| Server::new(speaks, [skill]);
    for (server, cause) in [
        (alone(Extension, skill("tea").file("a", "").file("A", "")), "collide"),
        (alone(Extension, skill("tea").file("skill.md", "")), "collide"),
        (alone(Extension, skill("tea").file(".git/config", "")), "escape"),
        (alone(Bare, skill("../tea")), "escape"),
        (
            tea(Bare).edit("skills/get", |it| it["files"][0]["path"] = "../a".into()),
            "leaves the skill",
        ),
        (
            tea(Extension)
                .edit("skills/list", |it| it["skills"][0]["resources"] = "dynamic".into()),
            "dynamic",
        ),
        (
            tea(Extension).on("resources/read", |_, reply| {
                Act::Raw(format!("{reply}\n").replace("Steep", "Sleep").into())
            }),
            "digest",
        ),
    ] {
        let folder = Folder::new();
        expect(folder.all().force(true), &[&server], &[cause]).await;
        assert_eq!(folder.names(), ["skillwire.lock"]);
    }
}

#[tokio::test(start_paused = true)]
async fn skills_of_one_name_never_share_a_folder() {
    let distinct = |path| skill(path).field("description", path);
    let (folder, server) =
        (Folder::new(), Server::new(Extension, ["hot", "hot/tea", "iced/tea"].map(distinct)));
    expect(folder.all(), &[&server], &["Written."; 3]).await;
    expect(folder.all(), &[&server], &["Unchanged."; 3]).await;
    assert_eq!(folder.names(), ["hot", "hot-tea", "iced-tea", "skillwire.lock"]);
    assert!(folder.read("iced-tea/SKILL.md").ends_with("Do iced/tea."));

    let (folder, other) = (Folder::new(), Server::new(Extension, [skill("tea").body("Pour.")]));
    expect(folder.all().force(true), &[&tea(Extension), &other], &["Written."; 2]).await;
    assert!(folder.read("tea/SKILL.md").ends_with("Do tea."));
    assert!(folder.read("b-tea/SKILL.md").ends_with("Pour."));
}

#[tokio::test(start_paused = true)]
async fn an_entry_that_was_dropped_fails_only_a_pull_of_all() {
    let server = Server::new(Extension, ["jam", "tea"].map(skill))
        .edit("skills/list", |it| it["skills"][0]["frontmatter"] = 1.into());
    expect(Folder::new().all(), &[&server], &["skill://jam", "Written."]).await;
    expect(Folder::new().all().skill("tea"), &[&server], &["Written."]).await;
}

#[tokio::test(start_paused = true)]
async fn a_failing_server_costs_only_its_own_skills_and_one_timeout() {
    let hung =
        Server::new(Extension, ["jam", "pie"].map(skill)).on("resources/read", |_, _| Act::Hang);
    let dead = tea(Bare).on("skills/list", |_, _| Act::Crash);
    let plain = tea(Bare).edit("server/discover", |it| it["capabilities"] = json!({}));
    let expected = ["timed out", "not tried", "Written.", "closed the connection"];
    expect(Folder::new().all(), &[&hung, &dead, &plain, &tea(Extension)], &expected).await;
    assert_eq!(hung.fetches(), 1);
    expect(Folder::new().all(), &[&dead], &["stopped: a:"]).await;
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_through_a_link() {
    skillwire_testing::needs!(Links);
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    write(elsewhere.0.path(), "SKILL.md", "Mine.");
    for name in ["hot", "jam"] {
        skillwire_testing::link(elsewhere.0.path(), folder.0.path().join(name)).unwrap();
    }
    let nested =
        json!({"origin": "a", "skill": "hot/tea", "uri": "skill://hot/tea/SKILL.md", "files": {}});
    let lock = json!({"version": 1, "skills": {"hot/tea": nested}});
    write(folder.0.path(), "skillwire.lock", &lock.to_string());
    let server = Server::new(Extension, ["hot/tea", "jam"].map(skill));
    expect(folder.all().force(true), &[&server], &["Written.", "is a link"]).await;
    assert_eq!(
        (elsewhere.names(), elsewhere.read("SKILL.md")),
        (vec!["SKILL.md".into()], "Mine.".into())
    );
}
