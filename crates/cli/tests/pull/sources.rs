//! Sources are told apart, and never written to.

use crate::*;

#[test]
fn two_sources_never_share_a_label() {
    for (a, b) in [
        ("a/skills".to_owned(), "b/skills".to_owned()),
        ("team=a/skills".into(), "team=b/skills".into()),
        (served("a/skills"), served("b/skills")),
    ] {
        let project = Project::new();
        project.write("a/skills/tea/SKILL.md", tea("Ours."));
        project.write("a/skills/jam/SKILL.md", skill("jam", "Makes jam.", ""));
        project.write("b/skills/tea/SKILL.md", tea("Theirs."));
        project.pull(&format!("{a} --into out"), 0, "");
        let lock = project.lock();
        project.pull(&format!("{b} --into out"), 1, "a label of its own");
        project.pull(&format!("{b} --into out --locked --force"), 1, "drifted");
        assert_eq!((project.read("out/tea/SKILL.md"), project.lock()), (tea("Ours."), lock));

        let said = project.pull(&format!("{b} --into out --force"), 0, "1 skill written");
        assert!(!said.contains("no longer listed"), "{said}");
        project.pull(&format!("{b} --into out --locked"), 0, "1 unchanged");
        assert_eq!(project.names("out"), ["jam", "tea"]);
    }
}

#[test]
fn another_label_keeps_another_source_apart_and_follows_the_same_one() {
    let project = Project::pulled();
    project.write("b/r/tea/SKILL.md", tea("Theirs."));
    project.pull("other=b/r --into out", 0, "installed as `other-tea`");
    project.write("r/tea/SKILL.md", tea("New."));
    project.pull("team=r --into out", 0, "1 skill written");
    assert_eq!(project.names("out"), ["other-tea", "tea"]);
    assert_eq!(project.read("out/tea/SKILL.md"), tea("New."));
}

#[test]
fn a_source_is_the_same_in_another_clone_and_by_another_path() {
    let project = Project::new();
    project.write("one/r/tea/SKILL.md", tea("Old."));
    let args = |clone: &str| {
        let source = project.at(clone).join("r").display().to_string();
        format!("{} --into {clone}/.claude/skills", shlex::try_quote(&source).unwrap())
    };
    project.pull(&args("one"), 0, "");
    fs::rename(project.at("one"), project.at("two")).unwrap();
    project.write("two/r/tea/SKILL.md", tea("New."));
    project.pull(&args("two"), 0, "1 skill written");
    project.pull_in(&project.at("two"), "./r/ --into .claude/skills", 0, "1 unchanged");

    project.write("ci/r/tea/SKILL.md", tea("New.").replace('\n', "\r\n"));
    project.remove("two/.claude/skills/tea");
    project.pull("ci/r --into two/.claude/skills --locked", 0, "1 skill written");
    assert_eq!(project.read("two/.claude/skills/tea/SKILL.md"), tea("New."));
}

#[test]
fn a_target_inside_the_source_is_not_read() {
    for source in ["r".to_owned(), served("r")] {
        let (project, args) = (Project::new(), format!("{source} --into r/out"));
        project.write("r/deep/down/tea/SKILL.md", tea("Old."));
        project.write("r/out/mine/SKILL.md", skill("mine", "Mine.", ""));
        project.pull(&args, 0, "1 skill written, 0 unchanged");
        project.write("r/deep/down/tea/SKILL.md", tea("New."));
        project.pull(&format!("{source} tea --into r/out"), 0, "1 skill written");
        project.pull(&args, 0, "0 skills written, 1 unchanged");
        assert_eq!(project.names("r/out"), ["mine", "tea"]);
        assert_eq!(project.read("r/out/tea/SKILL.md"), tea("New."));
    }
}

#[test]
fn a_target_inside_a_skill_does_not_become_part_of_it() {
    let project = Project::new();
    project.write("tea/SKILL.md", tea("Old."));
    project.pull(&format!("{} --into tea/out", served("tea")), 1, "another folder");
    for words in ["1 skill written", "0 skills written, 1 unchanged"] {
        project.pull("tea --into tea/out", 0, words);
    }
    assert_eq!(project.names("tea/out/tea"), ["SKILL.md"]);
}

#[test]
fn force_never_writes_over_the_source() {
    needs!(Links);
    let project = Project::new();
    let authored = skill("tea", "Brews.\nmetadata:\n  a: [b]", "");
    project.write("r/skills/tea/SKILL.md", &authored);
    project.write("copies/skills/tea/SKILL.md", &authored);
    project.write("copies/plugins/tea/SKILL.md", tea("A copy."));
    project.link("alias", "r/skills");
    project.link("linked/tea", "../r/skills/tea");
    for (source, into) in [
        ("r/skills", "r/skills"),
        ("r/skills", "alias"),
        ("r/skills", "r/none/../skills"),
        ("alias", "r/skills"),
        ("r", "r/skills"),
        ("r", "r/skills/tea"),
        ("r/skills/tea", "r/skills"),
        ("r/skills", "linked"),
        ("copies", "copies/skills"),
    ] {
        for source in [source.to_owned(), served(source)] {
            project.pull(&format!("{source} --into {into} --force"), 1, "another folder");
        }
    }
    for folder in ["r/skills/tea", "copies/skills/tea"] {
        assert_eq!(project.names(folder), ["SKILL.md"]);
        assert_eq!(project.read(&format!("{folder}/SKILL.md")), authored);
    }
    assert!(project.at("linked/tea").is_symlink());
}

#[test]
fn a_target_inside_the_source_is_never_scanned() {
    let project = Project::new();
    project.write("r/tea/SKILL.md", tea("Boil."));
    project.write("r/out/broken/SKILL.md", b"\xff\x00\x01");
    let said = project.pull("r --into r/out", 0, "1 skill written");
    assert!(!said.contains("broken"), "{said}");
}

#[test]
fn a_new_skill_that_cannot_be_read_fails_a_pull_of_all() {
    for source in ["r".to_owned(), served("r")] {
        let project = Project::new();
        project.write("r/tea/SKILL.md", tea("Boil."));
        project.write("r/jam/SKILL.md", b"\xff\xfe\x00");
        project.pull(&format!("{source} --into out"), 1, "1 skill written, 0 unchanged, 1 refused");
        project.pull(&format!("{source} tea --into out"), 0, "1 unchanged");
    }
}
