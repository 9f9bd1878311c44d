//! Advice for authors, and repairs written back.

use crate::*;

#[test]
fn advice_points_at_its_line() {
    let fixture = Fixture::of(&["b/tea"]);
    let body = "[ok](my%20notes/a.md#top) [ok](my%20notes/) [ok](https://example.com) [ok](#x) <a@example.com>\n\
                `[code](no)`\n[gone](gone.md)\n![out](../../b/tea/SKILL.md)\n";
    fixture.write(
        "a/tea/SKILL.md",
        format!("---\nname: tea\ndescription: Fix bug #1 fast\nversion: v2\n---\n{body}"),
    );
    fixture.write("a/tea/my notes/a.md", "[ok](../SKILL.md)\n\n[gone](b.md)");
    let (_, found) = skillwire_lint::check(fixture.builder()).unwrap();
    assert!(found.iter().all(|found| !found.is_failure()));
    let found: Vec<_> =
        found.iter().map(|found| (found.code(), found.line().unwrap_or(0))).collect();
    let expected = [
        ("name-clash", 0),
        ("cut-by-comment", 3),
        ("not-semver", 4),
        ("broken-link", 8),
        ("escaping-link", 9),
        ("broken-link", 3),
        ("name-clash", 0),
    ];
    assert_eq!(found, expected);
}

fn link_faults(body: &str) -> Vec<String> {
    let fixture = Fixture::of(&["tea"]);
    let (_, found) =
        skillwire_lint::check(fixture.write("tea/notes/a.md", body).builder()).unwrap();
    found.iter().map(|found| format!("{}: {}", found.line().unwrap(), found.message())).collect()
}

#[test]
fn a_variable_or_a_placeholder_is_no_broken_link() {
    let body = "[a]({baseDir}/notes/a.md) [a](${CLAUDE_SKILL_DIR}/SKILL.md) [a](URL) [a]({{page}}.md)\n\
                [a]({baseDir}/a.md)";
    assert_eq!(link_faults(body), ["2: the skill serves no file at `{baseDir}/a.md`"]);
}

#[test]
fn a_file_reports_each_broken_target_once_and_fifty_at_most() {
    assert_eq!(link_faults("[a](b.md#x)\n[a](b.md#y)"), ["1: the skill serves no file at `b.md`"]);
    assert_eq!(link_faults(&(0..60).map(|n| format!("[a]({n})\n")).collect::<String>()).len(), 50);
}

fn fixed(text: &str) -> String {
    let fixture = Fixture::new();
    skillwire_lint::fix(fixture.write("tea/SKILL.md", text).builder()).unwrap();
    assert_eq!(fixture.path("tea").read_dir().unwrap().count(), 1);
    fs::read_to_string(fixture.path("tea/SKILL.md")).unwrap()
}

#[test]
fn fix_touches_only_the_lines_at_fault() {
    let before = "\u{feff}\n--- \n# kept\ndescription: Use when: thirsty\nmetadata:\n\tversion: 1.10 # kept too\n\
                  \ttags:\n\t  - a\nx: [a,\n  b] # c\nupdated:\n  - 2026-01-05\nheat:   0.5\n---\nBody: kept: too\n";
    let after = "---\nname: \"tea\"\n# kept\ndescription: \"Use when: thirsty\"\nmetadata:\n  version: \"1.10\" # kept too\n  \
                 tags:\n    - a\nx: [\"a\", \"b\"] # c\nupdated:\n  - \"2026-01-05\"\nheat:   0.5\n---\nBody: kept: too\n";
    assert_eq!(fixed(before), after);
    assert_eq!(fixed(&before.replace('\n', "\r\n")), after.replace('\n', "\r\n"));
}

#[test]
fn fix_spaces_out_compact_json() {
    let with = |extra| skill("tea").replace("tea.\n", &format!("tea.\n{extra}\n"));
    assert_eq!(
        fixed(&with("metadata: {\"cups\":\"2\"}\nx: [{\"a\":{\"b\":1}}]")),
        with("metadata: {\"cups\": \"2\"}\nx: [{\"a\": {\"b\": 1}}]")
    );
}

#[test]
fn fix_leaves_what_it_cannot_mend_without_loss() {
    let head = "---\nname: tea\ndescription: Brews tea.\n";
    let long = skill("tea").replace("Brews", &"long ".repeat(300));
    for text in [
        skill("Green Tea"),
        long,
        format!("```markdown\n{}```\n", skill("tea")),
        format!("{head}metadata:\n  host:\n    needs: [kettle]\n---\n"),
        format!("{head}metadata:\n  {{\n    \"host\": {{\"needs\": [\"kettle\"]}}\n  }}\n---\n"),
        format!("{head}x: 1\nx: 2\n---\n"),
        format!("{head}metadata:\n  tags:\n    - a # why\n    - b\n---\n"),
    ] {
        assert_eq!(fixed(&text), text);
    }
}

#[test]
fn fix_changes_no_meaning() {
    for extra in [
        "metadata:\n  internal: true\n  tags: [hot, green]\n  cups: 2\n  heat: 0.70\n  beta: yes\n  none:",
        "metadata: {\"cups\":2}",
        "license: {{ license }}",
        "license: {{ a }} or {{ b }}",
        "license: [MIT, Apache-2.0]",
        "allowed-tools:\n  - Read\n  - Bash(git add:*)",
        "mode: 0755\nbackground: no\nlimits: [1.0,\n  2.0]",
        "steps: !include steps.yaml",
    ] {
        let text = skill("tea").replace("tea.\n", &format!("tea.\n{extra}\n"));
        assert_eq!(fixed(&text), text);
    }
}

#[cfg(unix)]
#[test]
fn fix_keeps_the_owner_and_mode_and_writes_through_no_link() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let (fixture, broken) = (Fixture::new(), |name| format!("\u{feff}{}", skill(name)));
    fixture
        .write("tea/SKILL.md", broken("tea"))
        .write("../store/mate/SKILL.md", broken("mate"))
        .write("docs/chai.txt", broken("chai"))
        .link("mate", "../store/mate")
        .link("chai/SKILL.md", "../docs/chai.txt");
    let main = fixture.path("tea/SKILL.md");
    fs::set_permissions(&main, fs::Permissions::from_mode(0o640)).unwrap();
    // Only root can give a file away, and only root's fix would take one over.
    let _ = chown(&main, Some(1234), Some(1234));
    let facts = || main.metadata().map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = facts();
    assert_eq!(skillwire_lint::fix(fixture.builder()).unwrap(), std::slice::from_ref(&main));
    assert_eq!(facts(), before);
    for (path, name) in [("mate/SKILL.md", "mate"), ("chai/SKILL.md", "chai")] {
        assert_eq!(fs::read_to_string(fixture.path(path)).unwrap(), broken(name));
    }
}

#[test]
fn names_that_another_system_refuses_or_merges_are_found() {
    let paths = ["aux.md", "what?.md", "last.", "A/x", "a/y", "e\u{301}", "\u{e9}", "fine.md"];
    let draft = skillwire_catalog::Draft::new("tea", "Use for tea.", "Boil.");
    let draft = paths.into_iter().fold(draft, |draft, path| draft.file(path, ""));
    let (_, found) =
        skillwire_lint::check(skillwire_catalog::Catalog::builder().skill(draft)).unwrap();
    let found = found.iter().filter(|it| it.code() == "unportable-name");
    let names: Vec<_> = found.map(|it| it.path().file_name().unwrap().to_str().unwrap()).collect();
    assert_eq!(names, ["a", "aux.md", "last.", "what?.md", "\u{e9}"]);
}
