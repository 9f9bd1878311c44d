//! Which symbolic links are followed.

use crate::*;

#[test]
fn a_linked_skill_folder_is_followed_and_served_once() {
    let fixture = Fixture::of(&["../store/tea", "real/mate", "../more/chai"]);
    fixture
        .link("tea", "../store/tea")
        .link("again", "../store/tea")
        .link("a/mate", "../real/mate");
    fixture
        .link("b/mate/SKILL.md", "../../real/mate/SKILL.md")
        .link("more", "../more")
        .link("loop", ".");
    assert_eq!(paths(&fixture.scan()), ["real/mate", "tea"]);
    assert_eq!(
        paths(&sound(fixture.builder().allow_link_target(fixture.path("../more")))),
        ["more/chai", "real/mate", "tea"]
    );
}

#[test]
fn a_linked_skill_file_needs_frontmatter_and_a_place_in_the_roots() {
    let fixture = Fixture::new();
    fixture
        .write("docs/tea.txt", skill("tea"))
        .write("docs/plain.txt", "KEY=1")
        .write("../out.md", skill("out"));
    fixture.link("tea/SKILL.md", "../docs/tea.txt").link("plain/SKILL.md", "../docs/plain.txt");
    let snapshot = fixture.link("out/SKILL.md", "../../out.md").scan();
    assert_eq!((paths(&snapshot), snapshot.skipped()), (vec!["tea"], 2));
}

#[test]
fn links_among_files_reach_only_the_skill_and_shared_places() {
    let fixture = Fixture::of(&[".claude/tea", ".claude/mate"]);
    for path in [
        ".claude/tea/own",
        ".claude/tea/.env",
        ".claude/shared/a",
        ".claude/shared/.env",
        ".claude/mate/b",
        "key.pem",
        "../secret",
    ] {
        fixture.write(path, "x");
    }
    fixture.write(".gitignore", "*.pem");
    let refused = [
        ".env",
        "../shared/.env",
        "../mate/b",
        "../mate",
        "../../key.pem",
        "../../../secret",
        "..",
        ".",
        "gone",
    ];
    for (at, target) in refused.iter().enumerate() {
        fixture.link(&format!(".claude/tea/no-{at}"), target);
    }
    fixture.link(".claude/tea/copy", "own").link(".claude/tea/lib", "../shared");
    let snapshot = fixture.scan();
    assert_eq!(files(&snapshot, ".claude/tea"), ["SKILL.md", "copy", "lib/a", "own"]);
    assert_eq!(codes(&snapshot)[2..], ["link-left-out"; 9]);
    assert!(snapshot.diagnostics()[7].to_string().contains("--allow-link-target DIR"));
}

#[test]
fn links_in_a_circle_end() {
    let fixture = Fixture::of(&["tea"]);
    fixture
        .write("a/x", "")
        .write("b/y", "")
        .link("a/b", "../b")
        .link("b/a", "../a")
        .link("tea/a", "../a");
    assert_eq!(files(&fixture.scan(), "tea"), ["SKILL.md", "a/b/y", "a/x"]);
}

#[test]
fn a_folder_swapped_for_a_link_after_the_scan_is_not_read() {
    let fixture = Fixture::of(&["tea"]);
    let snapshot = fixture.write("tea/notes/a", "same").write("../private/a", "same").scan();
    fs::remove_dir_all(fixture.path("tea/notes")).unwrap();
    fixture.link("tea/notes", "../../private");
    assert!(snapshot.file("tea/notes/a").unwrap().1.read().is_err());
}

#[test]
fn what_is_not_a_file_hangs_nothing() {
    let fixture = Fixture::of(&["tea"]);
    let pipes =
        ["tea/pipe", "mate/SKILL.md", "chai.md", "juice.zip"].map(|path| fixture.prepare(path));
    assert!(std::process::Command::new("mkfifo").args(pipes).status().unwrap().success());
    let snapshot = fixture.write("tea/back\\slash", "").scan();
    assert_eq!((paths(&snapshot), files(&snapshot, "tea")), (vec!["tea"], vec!["SKILL.md"]));
    assert_eq!(snapshot.diagnostics().len(), 5);
}

#[test]
fn a_confined_link_leaves_its_skill_only_for_an_allowed_folder() {
    let fixture = Fixture::of(&["public/tea", "public/tea/hr", "hr/pay", "../store/mate"]);
    fixture
        .touch("hr/pay.csv public/tea/own public/tea/hr/wages shared/a")
        .write("hr/plan.txt", skill("plan"))
        .link("public/tea/copy", "own")
        .link("public/tea/pay.csv", "../../hr/pay.csv")
        .link("public/tea/wages", "hr/wages")
        .link("public/tea/lib", "../../shared")
        .link("public/plan/SKILL.md", "../../hr/plan.txt")
        .link("plan.md", "hr/plan.txt")
        .link("public/mate", "../../store/mate");
    let snapshot =
        sound(fixture.builder().confine_links(true).allow_link_target(fixture.path("shared")));
    assert_eq!(paths(&snapshot), ["hr/pay", "public/tea", "public/tea/hr"]);
    assert_eq!(
        files(&snapshot, "public/tea"),
        ["SKILL.md", "copy", "hr/SKILL.md", "hr/wages", "lib/a", "own"]
    );
    assert_eq!(
        snapshot.diagnostics().iter().filter(|it| it.fix().contains("--allow-link-target")).count(),
        5
    );
}
