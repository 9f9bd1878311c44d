//! Copies are installed once, and namesakes under flat names.

use crate::*;

#[test]
fn copies_are_installed_once_and_a_bare_name_means_the_first() {
    let project = Project::new();
    for folder in [".claude", "plugins/one", "skills"] {
        project.write(&format!("r/{folder}/tea/SKILL.md"), tea(folder));
    }
    for (into, args, expected) in [
        ("a", "r".to_owned(), "skills"),
        ("b", "r tea".into(), "skills"),
        ("c", "r plugins/one/tea".into(), "plugins/one"),
        ("d", format!("{} tea", served("r")), "skills"),
        ("e", format!("{} --dialect proposal", served("r")), "skills"),
    ] {
        project.pull(&format!("{args} --into {into}"), 0, "1 skill written");
        assert_eq!(project.names(into), ["tea"]);
        assert!(project.read(&format!("{into}/tea/SKILL.md")).ends_with(&format!("{expected}\n")));
    }
    project.write("r/tea/SKILL.md", tea("top"));
    for into in ["a", "c"] {
        project.pull(&format!("r --into {into} --locked"), 0, "1 unchanged");
    }
    project.pull("r --into a", 0, "1 skill written");
    assert_eq!((project.names("a").len(), project.read("a/tea/SKILL.md")), (1, tea("top")));
}

#[test]
fn namesakes_get_flat_names_that_their_frontmatter_bears() {
    let project = Project::new();
    for kind in ["hot", "iced"] {
        project.write(&format!("r/{kind}/skills/tea/SKILL.md"), skill("tea", kind, ""));
    }
    project.pull("r tea --into out", 1, "several skills");
    project.pull("r --into out", 0, "installed as `iced-tea`");
    assert_eq!(project.names("out"), ["hot-tea", "iced-tea"]);
    assert_eq!(project.read("out/hot-tea/SKILL.md"), skill("hot-tea", "hot", ""));
    project.remove("out/hot-tea");
    project.pull("r --into out --locked", 0, "1 skill written, 1 unchanged");

    project.remove("r/iced");
    project.write("r/hot/skills/tea/SKILL.md", skill("tea", "hot", "New."));
    project.pull("r --into out", 0, "iced/skills/tea is no longer listed");
    assert_eq!(project.read("out/hot-tea/SKILL.md"), skill("hot-tea", "hot", "New."));
}

#[test]
fn a_new_namesake_neither_freezes_nor_moves_an_installed_skill() {
    for source in ["r".to_owned(), format!("r={} --dialect proposal", served("r"))] {
        for (newcomer, folder) in [("iced/tea", "iced-tea"), ("tea", "r-tea")] {
            let (project, args) = (Project::new(), format!("{source} --into out"));
            project.write("r/hot/tea/SKILL.md", tea("Old."));
            project.pull(&args, 0, "");
            project.write("r/hot/tea/SKILL.md", tea("New."));
            project.write(&format!("r/{newcomer}/SKILL.md"), skill("tea", "Another.", "Other."));
            project.pull(&args, 0, "2 skills written");
            assert_eq!(project.names("out"), [folder, "tea"]);
            assert!(project.read("out/tea/SKILL.md").ends_with("New.\n"), "{args}");
            project.pull(&format!("{args} --locked"), 0, "2 unchanged");
        }
    }
}

#[test]
fn a_skill_that_moves_upstream_keeps_its_folder() {
    let project = Project::pulled();
    project.remove("r/tea");
    project.write("r/hot/tea/SKILL.md", tea("New."));
    project.write("r/iced/tea/SKILL.md", skill("tea", "Another.", ""));
    project.pull("r --into out", 0, "2 skills written");
    assert_eq!(project.read("out/tea/SKILL.md"), tea("New."));
}
