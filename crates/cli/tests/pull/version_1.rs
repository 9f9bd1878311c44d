//! A lock file of version 1 still holds, restores and updates.

use crate::*;

/// What release 0.1.0 wrote for `pull r --into out`, given [`SOURCE`].
const LOCK: &str = include_str!("version_1.lock");

const JAM: &str = "---\nname: jam\ndescription: Makes jam.\nallowed-tools: [Read, Bash(git add:*)]\nmetadata:\n  tags: [red]\n---\nStir.\n";
const PIE: &str =
    "---\nname: pie\ndescription: Bakes.\nallowed-tools:\n  - Read\n  - Grep\n---\nBake.\n";
const TEA: &str = "---\nname: tea\ndescription: Brews tea.\n---\nBoil.\n";
const ICED: &str = "---\nname: tea\ndescription: Iced.\n---\nCool.\n";

const SOURCE: [(&str, &str); 6] = [
    ("jam/SKILL.md", JAM),
    ("jam/stir.sh", "#!/bin/sh\n"),
    ("pie/SKILL.md", PIE),
    ("hot/tea/SKILL.md", TEA),
    ("plugins/one/tea/SKILL.md", TEA),
    ("iced/tea/SKILL.md", ICED),
];

const INSTALLED: [(&str, &str); 6] = [
    (
        "jam/SKILL.md",
        "---\nname: \"jam\"\ndescription: \"Makes jam.\"\nallowed-tools: [\"Read\", \"Bash(git add:*)\"]\nmetadata:\n  tags: \"[\\\"red\\\"]\"\n---\nStir.\n",
    ),
    ("jam/stir.sh", "#!/bin/sh\n"),
    ("pie/SKILL.md", PIE),
    ("hot/tea/SKILL.md", TEA),
    ("plugins~one/tea/SKILL.md", TEA),
    ("iced/tea/SKILL.md", ICED),
];

fn pulled_by_version_1() -> Project {
    let project = Project::new();
    SOURCE.iter().for_each(|(path, text)| project.write(&format!("r/{path}"), text));
    INSTALLED.iter().for_each(|(path, text)| project.write(&format!("out/{path}"), text));
    project.write("out/skillwire.lock", LOCK);
    project
}

fn git(project: &Project, args: &str) {
    let mut git = Command::new("git");
    assert!(git.args(args.split(' ')).current_dir(project.at("r")).status().unwrap().success());
}

#[test]
fn it_passes_locked_and_restores_the_same_bytes() {
    skillwire_testing::needs!(Git);
    let project = pulled_by_version_1();
    // Version 1 never listed a hidden file.
    project.write("r/jam/.env.example", "KEY=");
    git(&project, "init -q");
    git(&project, "add .");
    project.set_mode("r/jam/stir.sh", 0o755);
    for source in ["r".to_owned(), format!("r={}", served("r"))] {
        project.pull(&format!("{source} --into out --locked"), 0, "5 unchanged");
    }
    project.remove("out");
    project.write("out/skillwire.lock", LOCK);
    project.pull("r --into out --locked", 0, "5 skills written");
    for (path, text) in INSTALLED {
        assert_eq!(project.read(&format!("out/{path}")), text);
    }
    assert_eq!(project.names("out/jam"), ["SKILL.md", "stir.sh"]);
    assert_eq!(project.read("out/skillwire.lock"), LOCK);

    project.write("r/jam/SKILL.md", JAM.replace("Read", "Write"));
    project.pull("r --into out --locked", 1, "r:jam: its source has drifted");
}

#[test]
fn it_updates_to_flat_folders_with_no_copy_left() {
    let project = pulled_by_version_1();
    project.write("out/hot/tea/.env", "Mine.");
    project.pull("r --into out", 0, "Removed 1 nested folder");
    assert_eq!(project.names("out"), ["hot-tea", "iced-tea", "jam", "pie"]);
    assert_eq!(
        [project.read("out/jam/SKILL.md"), project.read("out/hot-tea/.env")],
        [JAM, "Mine."]
    );
    assert!(
        project.lock().contains("[labels]\nr = \"../r\"\n")
            && !project.lock().contains("as_served")
    );
    project.pull("r --into out --locked", 0, "4 unchanged");
}

#[test]
fn skills_that_are_not_updated_still_hold_in_the_new_lock_file() {
    let project = pulled_by_version_1();
    project.pull("r pie --into out", 0, "1 unchanged");
    assert_eq!(project.lock().matches("as_served = true").count(), 4);
    project.pull("r --into out --locked", 0, "5 unchanged");
}

#[test]
fn an_edit_in_a_nested_folder_is_kept() {
    for path in ["out/hot/tea/SKILL.md", "out/plugins~one/tea/SKILL.md"] {
        let project = pulled_by_version_1();
        project.write(path, "Mine.");
        project.pull("r --into out", 1, "local edit");
        assert_eq!(project.read(path), "Mine.");
        project.pull("r --into out --force", 0, "SKILL.md.orig");
        let kept = if path.contains("hot") { "out/hot-tea/SKILL.md" } else { path };
        assert_eq!(project.read(&format!("{kept}.orig")), "Mine.");
        assert!(
            project
                .names("out")
                .starts_with(&["hot-tea", "iced-tea", "jam", "pie"].map(Into::into))
        );
    }
}

#[test]
fn a_source_with_none_of_its_skills_is_another_source() {
    let project = pulled_by_version_1();
    project.write("b/r/soup/SKILL.md", skill("soup", "Makes soup.", ""));
    project.pull("b/r --into out", 1, "a label of its own");
    assert_eq!(project.read("out/skillwire.lock"), LOCK);
}
