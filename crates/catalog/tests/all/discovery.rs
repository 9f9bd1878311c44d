//! Which skills are found, which files they have, and where they are served.

use skillwire_catalog::{LookupError, Root};

use crate::*;

#[test]
fn skills_are_found_at_any_depth_but_not_in_tools_folders() {
    let fixture =
        Fixture::of(&["a/b/tea", ".claude/skills/mate", "node_modules/x", ".git/y", "env/lib/z"]);
    fixture.write("env/pyvenv.cfg", "").write("chai/skill.MD", skill("chai"));
    let snapshot = fixture.scan();
    assert_eq!(paths(&snapshot), [".claude/skills/mate", "a/b/tea", "chai"]);
    assert_eq!(files(&snapshot, "chai"), ["SKILL.md"]);
}

#[test]
fn hidden_and_ignored_files_stay_home() {
    let fixture = Fixture::of(&["tea"]);
    fixture
        .write(".gitignore", "*.tmp")
        .write("tea/.gitignore", "\u{feff}*.log\r\nout/\r\n")
        .write("tea/d/.gitignore", "!keep.log");
    for path in [
        ".env",
        "a.txt",
        "a.log",
        "a.tmp",
        "out/b",
        "d/keep.log",
        "d/drop.log",
        "my notes #1.md",
        "__pycache__/c",
    ] {
        fixture.write(&format!("tea/{path}"), "x");
    }
    assert_eq!(
        files(&fixture.scan(), "tea"),
        ["SKILL.md", "a.txt", "d/keep.log", "my notes #1.md"]
    );
    assert_eq!(files(&sound(fixture.builder().gitignore(false)), "tea").len(), 8);
}

#[test]
fn a_nested_skill_is_listed_by_the_outer_one_as_it_is_served() {
    let fixture = Fixture::of(&["tea"]);
    fixture
        .write("tea/kinds/green/skill.md", format!("\u{feff}{}", skill("green")))
        .write("tea/kinds/green/a", "");
    let snapshot = fixture.scan();
    assert_eq!(paths(&snapshot), ["tea", "tea/kinds/green"]);
    assert_eq!(files(&snapshot, "tea"), ["SKILL.md", "kinds/green/SKILL.md", "kinds/green/a"]);
}

#[test]
fn a_nested_skill_that_the_outer_one_cannot_list_moves_out() {
    let fixture = Fixture::of(&["tea", "tea/.more/white", "tea/old/oolong"]);
    fixture.write("tea/old/SKILL.md", skill("black"));
    let snapshot = fixture.scan();
    assert_eq!(
        paths(&snapshot),
        ["tea", "tea~.more~white/white", "tea~old/black", "tea~old/black/oolong"]
    );
    assert_eq!(files(&snapshot, "tea"), ["SKILL.md", "old/SKILL.md", "old/oolong/SKILL.md"]);
}

#[test]
fn the_root_may_be_a_skill_or_one_file() {
    let fixture = Fixture::of(&["green"]);
    fixture.write("SKILL.md", skill("tea")).write("notes.md", "Notes.");
    assert_eq!(paths(&fixture.scan()), ["tea", "tea/green"]);
    assert_eq!(paths(&sound(Catalog::builder().root(fixture.path("green/SKILL.md")))), ["green"]);
    assert_eq!(paths(&sound(Catalog::builder().root(fixture.path("notes.md")))), ["notes"]);
    assert!(Catalog::builder().root(fixture.path("missing")).scan().is_err());
}

#[test]
fn a_clash_moves_the_skill_with_the_weaker_claim() {
    let (first, second) = (Fixture::of(&["tea", "hot/mate"]), Fixture::of(&["tea"]));
    first.write("a-copy/SKILL.md", skill("tea")).write("b/SKILL.md", skill("hot"));
    let snapshot = sound(first.builder().root(second.path("")).root(first.path("hot")));
    assert_eq!(paths(&snapshot), ["a-copy/tea", "b/hot", "hot/mate", "tea", "tea~2/tea"]);
    assert_eq!(snapshot.find("tea").unwrap().location(), first.path("tea"));
    let prefixed =
        sound(first.builder().root(Root::new(second.path("")).prefix("team")).include("tea"));
    assert_eq!(paths(&prefixed), ["a-copy/tea", "tea", "team/tea"]);
}

#[test]
fn shared_names_are_listed_by_path_for_those_who_see_both() {
    let snapshot = Fixture::of(&["billing/refunds", "support/refunds"]).scan();
    let listed = |snapshot: &Snapshot| {
        snapshot.skills().map(|s| snapshot.listed_name(s).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(listed(&snapshot), ["billing/refunds", "support/refunds"]);
    assert!(
        matches!(snapshot.find("refunds"), Err(LookupError::Ambiguous { candidates, .. }) if candidates.len() == 2)
    );

    let billing = snapshot.restrict(|skill| skill.folder().starts_with("billing"));
    assert_eq!(listed(&billing), ["refunds"]);
    assert!(billing.file("support/refunds/SKILL.md").is_none());
    assert_eq!(
        billing.find("refund").unwrap_err().to_string(),
        "no skill is named `refund`; did you mean `refunds`?"
    );
}

#[test]
fn markdown_files_are_skills_unless_they_are_papers() {
    let fixture = Fixture::new();
    for path in ["Green Tea.MD", "README_zh.md", "security-review.md", ".draft.md", "more/mate.md"]
    {
        fixture.write(path, BODY);
    }
    fixture.write("chai.md", skill("chai"));
    assert_eq!(paths(&fixture.scan()), ["chai", "green-tea", "security-review"]);
    assert!(paths(&sound(fixture.builder().markdown_depth(2))).contains(&"more/mate"));
    assert!(fixture.scan().diagnostics().iter().all(|found| !found.is_failure()));

    fixture.write(".git/HEAD", "");
    assert_eq!(paths(&fixture.scan()).len(), 3);
    assert_eq!(paths(&fixture.skill("tea").scan()), ["chai", "tea"]);
}

#[test]
fn a_name_in_another_script_finds_its_skill() {
    let fixture = Fixture::new();
    fixture
        .write("a/SKILL.md", skill("Чай 2"))
        .write("茶/SKILL.md", BODY)
        .write("b/SKILL.md", skill("緑茶"));
    let snapshot = fixture.scan();
    for (asked, folder) in [("Чай 2", "a"), ("чаи\u{306} 2", "a"), ("茶", "茶"), ("緑茶", "b")]
    {
        let skill = snapshot.find(asked).unwrap();
        assert_eq!(skill.folder(), folder);
        assert_eq!(skill.frontmatter()["metadata"]["written-name"], skill.written_name());
    }
}

#[test]
fn the_type_of_an_image_comes_from_its_bytes() {
    let (fixture, jpeg) = (Fixture::of(&["tea"]), b"\xff\xd8\xff\xe0\x00\x10JFIF\x00");
    fixture
        .write("tea/a.png", jpeg)
        .write("tea/b", jpeg)
        .write("tea/c.png", "<html>")
        .write("tea/d.txt", "BMW");
    let snapshot = fixture.scan();
    let types: Vec<_> =
        snapshot.get("tea").unwrap().files()[1..].iter().map(|it| it.media_type()).collect();
    assert_eq!(types, [Some("image/jpeg"), Some("image/jpeg"), None, Some("text/plain")]);
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let fixture = Fixture::new();
    let text = "---\nname: tea\ndescription: >\n  Brews\n  tea.\nmetadata:\n  cups: two # or three\n---\n# Tea\n";
    for text in [
        text,
        "# Tea\n\nBoil the\nwater.\n\nPour.\n",
        "---\nname: tea\n---\n```\ncode\n```\nBoil.\n",
    ] {
        let read = |text: &str| {
            let snapshot = fixture.write("tea/SKILL.md", text).scan();
            snapshot.get("tea").unwrap().frontmatter()
        };
        assert_eq!(read(&text.replace('\n', "\r")), read(text));
    }
}
