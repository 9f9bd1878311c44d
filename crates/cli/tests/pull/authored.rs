//! Skills are installed whole and as their authors wrote them.

use crate::*;

#[test]
fn the_authors_bytes_are_installed_unless_no_host_could_read_them() {
    let project = Project::new();
    let nested_metadata = |name| skill(name, "Brews.\nmetadata:\n  needs:\n    bins: [kettle]", "");
    project.write("r/tea/SKILL.md", nested_metadata("tea"));
    project.write("r/tea/green/SKILL.md", nested_metadata("green"));
    project.write("r/jam/SKILL.md", "Makes jam.\n");
    let said =
        project.pull("r --into out", 0, "jam: SKILL.md is installed repaired, since it has no");
    assert_eq!(said.matches("installed repaired").count(), 1);
    assert_eq!(project.read("out/tea/SKILL.md"), nested_metadata("tea"));
    for inner in ["out/tea/green/SKILL.md", "out/green/SKILL.md"] {
        assert_eq!(project.read(inner), nested_metadata("green"));
    }
    assert!(project.read("out/jam/SKILL.md").starts_with("---\nname: \"jam\""));
    project.pull("r --into out --locked", 0, "3 unchanged");
}

#[test]
fn executable_bits_follow_the_source() {
    needs!(Modes);
    let project = Project::pulled();
    project.write("r/tea/boil", "boil\n");
    project.write("r/tea/pour.sh", "#!/bin/sh\n");
    let modes = |into: &str| {
        ["boil", "pour.sh"].map(|name| project.is_executable(&format!("{into}/tea/{name}")))
    };
    project.pull("r --into out", 0, "");
    assert_eq!(modes("out"), [false, false]);
    for (mode, expected) in [(0o755, true), (0o644, false)] {
        project.set_mode("r/tea/boil", mode);
        project.pull("r --into out --locked", 1, "drifted");
        project.pull("r --into out", 0, "1 skill written");
        assert_eq!(modes("out"), [expected, false]);
    }
    for dialect in ["extension", "proposal"] {
        let args = format!("{} --into {dialect} --dialect {dialect}", served("r"));
        project.pull(&args, 0, "1 skill written");
        assert_eq!(modes(dialect), [false, true]);
        project.pull(&format!("{args} --locked"), 0, "1 unchanged");
        project.set_mode(&format!("{dialect}/tea/pour.sh"), 0o644);
        project.pull(&args, 0, "1 skill written");
        assert_eq!(modes(dialect), [false, true]);
    }
}

#[test]
fn what_is_left_out_fails_the_pulls_that_asked_for_it() {
    let project = Project::pulled();
    project.write("r/jam/SKILL.md", skill("jam", "Makes jam.", ""));
    project.write("r/pie/SKILL.md", b"\xff\xfd");
    project.pull("r --into out", 1, "not-unicode");
    assert_eq!(project.names("out"), ["jam", "tea"]);
    project.pull("r jam --into out", 0, "");

    project.remove("r/pie");
    fs::File::create(project.at("r/tea/notes/water.md")).unwrap().set_len(17 << 20).unwrap();
    for args in ["r --into out", "r tea --into out --force"] {
        project.pull(args, 1, "it would be incomplete");
    }
    assert_eq!(project.read("out/tea/notes/water.md"), "Soft.\nCold.\n");
    project.pull("r jam --into out", 0, "");
}
