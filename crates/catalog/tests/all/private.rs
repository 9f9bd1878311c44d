//! What stays private: what git ignores, hidden files that were not shipped, and likely secrets.

use crate::*;

pub(crate) const KEY: &str =
    "-----BEGIN OPENSSH PRIVATE KEY-----\nbm90IGEga2V5\n-----END OPENSSH PRIVATE KEY-----\n";

impl Fixture {
    pub(crate) fn git(&self, folder: &str, args: &str) -> &Self {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let mut git = std::process::Command::new("git");
        git.current_dir(self.path(folder)).args(identity).args(args.split(' '));
        let output = git.output().unwrap();
        assert!(output.status.success(), "git {args}: {output:?}");
        self
    }

    /// Makes `folder` a repository, with all in it that is not ignored.
    pub(crate) fn commit(&self, folder: &str) -> &Self {
        self.git(folder, "init -q").git(folder, "add .").git(folder, "commit -qm first")
    }

    pub(crate) fn touch(&self, paths: &str) -> &Self {
        paths.split(' ').fold(self, |fixture, path| fixture.write(path, "x"))
    }

    fn scan_at(&self, path: &str) -> Snapshot {
        sound(Catalog::builder().root(self.path(path)))
    }
}

#[test]
fn the_rules_apply_from_the_top_of_the_repository_down() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["a/skills/tea"]);
    fixture
        .write(".gitignore", "*.json\r\n/a/skills/tea/anchored\r\n")
        .write("a/.gitignore", "!kept.json\ndata/")
        .touch("a/skills/tea/token.json a/skills/tea/kept.json a/skills/tea/anchored")
        .touch("a/skills/tea/data/rows a/skills/tea/data/forced")
        .commit("")
        .git("", "add -f a/skills/tea/data/forced")
        .write(".git/info/exclude", "mine.txt")
        .touch("a/skills/tea/mine.txt a/skills/tea/new.txt");
    for (root, skill) in
        [("", "a/skills/tea"), ("a/skills", "tea"), ("a/skills/tea/SKILL.md", "tea")]
    {
        let expected = ["SKILL.md", "data/forced", "kept.json", "new.txt"];
        assert_eq!(files(&fixture.scan_at(root), skill), expected, "{root}");
    }
    assert_eq!(files(&sound(fixture.builder().gitignore(false)), "a/skills/tea").len(), 8);
}

#[test]
fn a_linked_work_tree_has_its_own_index_and_the_common_excludes() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["tea"]);
    fixture
        .commit("")
        .write(".git/info/exclude", "*.txt")
        .git("", "worktree add -q ../other")
        .touch("../other/tea/mine.txt ../other/tea/.added")
        .git("../other", "add tea/.added");
    assert_eq!(files(&fixture.scan_at("../other"), "tea"), [".added", "SKILL.md"]);
}

#[test]
fn every_form_of_index_is_read() {
    skillwire_testing::needs!(Git);
    for (init, change) in [
        ("init -q --object-format=sha256", "status"),
        ("init -q", "update-index --index-version 4"),
        ("init -q", "update-index --split-index"),
    ] {
        let fixture = Fixture::of(&["tea"]);
        fixture.touch("tea/.shipped").git("", init).git("", "add .").git("", change);
        assert_eq!(files(&fixture.scan(), "tea"), [".shipped", "SKILL.md"], "{init}; {change}");
    }
}

#[test]
fn the_rules_above_an_ignored_root_do_not_apply() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&[".claude/skills/tea"]);
    fixture
        .write(".gitignore", ".claude/\n*.txt")
        .write(".claude/skills/.gitignore", "*.log")
        .touch(".claude/skills/tea/a.txt .claude/skills/tea/a.log")
        .commit("");
    assert_eq!(files(&fixture.scan_at(".claude/skills"), "tea"), ["SKILL.md", "a.txt"]);
}

#[test]
fn an_ignored_skill_is_left_out_with_a_warning() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["tea", "tea/private/pay", "private/hr", "private/open", "own"]);
    fixture
        .write(".gitignore", "private/\nnotes.md")
        .write("own/.gitignore", "*")
        .write("notes.md", BODY)
        .commit("")
        .git("", "add -f private/open/SKILL.md");
    let snapshot = fixture.scan();
    assert_eq!(
        (paths(&snapshot), files(&snapshot, "tea")),
        (vec!["private/open", "tea"], vec!["SKILL.md"])
    );
    assert_eq!(codes(&snapshot), ["ignored"; 4]);
    assert!(snapshot.diagnostics().iter().all(|found| found.fix().contains("--no-ignore")));
}

#[test]
fn a_repository_inside_the_root_has_its_own_rules() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["clone/tea"]);
    fixture.touch("clone/tea/.shipped").commit("clone");
    fixture.write("clone/.git/info/exclude", "mine").touch("clone/tea/mine");
    assert_eq!(files(&fixture.scan(), "clone/tea"), [".shipped", "SKILL.md"]);
}

#[cfg(unix)]
#[test]
fn nothing_runs_that_the_repository_configures() {
    let fixture = Fixture::of(&["tea"]);
    fixture.touch("tea/.shipped").commit("");
    let monitor = format!("[core]\nfsmonitor = touch {}\n", fixture.path("../ran").display());
    fixture
        .write(".git/config", fs::read_to_string(fixture.path(".git/config")).unwrap() + &monitor);
    assert_eq!(files(&fixture.scan(), "tea").len(), 2);
    assert!(!fixture.path("../ran").exists());
    // Git itself would have run it.
    assert!(fixture.git("", "status").path("../ran").exists());
}

#[cfg(unix)]
#[test]
fn no_link_leads_around_the_rules() {
    let fixture = Fixture::of(&["skills/tea", "private/pay", "../other/mate"]);
    fixture
        .write(".gitignore", "private/\n*.json")
        .touch("skills/shared/token.json skills/shared/a skills/tea/.env ../other/mate/token.json")
        .write("../other/.gitignore", "*.json")
        .link("skills/pay", "../private/pay")
        .link("skills/mate", "../../other/mate")
        .link("skills/tea/lib", "../shared")
        .link("skills/tea/token", "../shared/token.json")
        .link("skills/tea/settings", ".env")
        .commit("")
        .commit("../other");
    let snapshot = fixture.scan();
    assert_eq!(paths(&snapshot), ["skills/mate", "skills/tea"]);
    assert_eq!(files(&snapshot, "skills/tea"), ["SKILL.md", "lib/a"]);
    assert_eq!(files(&snapshot, "skills/mate"), ["SKILL.md"]);
}

#[test]
fn hidden_files_are_served_if_they_are_tracked() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["tea", "tea/.kinds/green"]);
    fixture
        .touch("tea/.env.example tea/template/.gitignore tea/template/_rels/.rels tea/.DS_Store")
        .touch("tea/node_modules/a")
        .commit("")
        .touch("tea/.mine tea/.idea/a tea/.idea/b tea/.kinds/green/new");
    let snapshot = fixture.scan();
    let shipped = [
        ".env.example",
        ".kinds/green/SKILL.md",
        "SKILL.md",
        "template/.gitignore",
        "template/_rels/.rels",
    ];
    assert_eq!(files(&snapshot, "tea"), shipped);
    assert_eq!(codes(&snapshot), ["hidden-file", "moved", "hidden-file", "tool-folder"]);
    let allowed = sound(fixture.builder().allow_file(".idea"));
    assert!(allowed.file("tea/.idea/b").is_some() && allowed.file("tea/.mine").is_none());
}

#[test]
fn likely_secrets_are_left_out_even_if_committed() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["tea"]);
    let padding = "x".repeat((64 << 10) - 20);
    let utf16: Vec<u8> =
        format!("\u{feff}{KEY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fixture
        .touch(
            "tea/.env tea/a/.env.production tea/.netrc tea/.npmrc tea/.pypirc tea/.git-credentials",
        )
        .write("tea/notes.txt", KEY)
        .write("tea/across-two-pieces", format!("{padding}\n{KEY}"))
        .write("tea/from-powershell", utf16)
        .write("tea/keys.md", "Never paste a -----BEGIN OPENSSH PRIVATE KEY----- block.")
        .commit("");
    let snapshot = fixture.scan();
    assert_eq!(
        (files(&snapshot, "tea"), codes(&snapshot)),
        (vec!["SKILL.md", "keys.md"], vec!["likely-secret"; 9])
    );
    assert!(!snapshot.diagnostics().iter().any(|found| found.is_omission()));
    let allowed = sound(fixture.builder().allow_file(".npmrc").allow_file("tea/notes.txt"));
    assert_eq!(files(&allowed, "tea"), [".npmrc", "SKILL.md", "keys.md", "notes.txt"]);
}

#[test]
fn a_skill_whose_own_text_holds_a_key_is_skipped() {
    let fixture = Fixture::new();
    let key = KEY.replace("bm90IGEga2V5", &"bm90IGEga2V5".repeat(8));
    let snapshot = fixture.write("tea/SKILL.md", skill("tea") + &key).scan();
    assert_eq!((paths(&snapshot), codes(&snapshot)), (vec![], vec!["secret-in-skill"]));
}

#[test]
fn a_skill_file_as_the_root_is_alone_unless_its_folder_has_its_name() {
    for (folder, text, count) in [
        ("tea", skill("tea"), 2),
        ("Green Tea", skill("green-tea"), 2),
        ("downloads", skill("tea"), 1),
        ("downloads", skill("茶"), 1),
        ("downloads", "---\ndescription: Brews tea.\n---\n".into(), 1),
        ("downloads", BODY.into(), 1),
    ] {
        let (fixture, main) = (Fixture::new(), format!("{folder}/SKILL.md"));
        let snapshot =
            fixture.write(&main, &text).write(&format!("{folder}/payslip.pdf"), "x").scan_at(&main);
        let counts: Vec<_> = snapshot.skills().map(|skill| skill.files().len()).collect();
        assert_eq!(counts, [count], "{folder}: {text}");
    }
}

#[test]
fn a_pointer_of_git_lfs_and_an_empty_submodule_are_named() {
    skillwire_testing::needs!(Git);
    let fixture = Fixture::of(&["tea"]);
    let gitlink = format!("update-index --add --cacheinfo 160000,{},tea/vendor", "1".repeat(40));
    fixture
        .write("tea/cup.png", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
        .commit("")
        .git("", &gitlink);
    fs::create_dir(fixture.path("tea/vendor")).unwrap();
    let snapshot = fixture.scan();
    let named: Vec<_> =
        snapshot.diagnostics().iter().map(|it| (it.code(), it.path().to_owned())).collect();
    assert_eq!(
        named,
        [("lfs-pointer", fixture.path("tea/cup.png")), ("submodule", fixture.path("tea/vendor"))]
    );
}
