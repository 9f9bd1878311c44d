//! A lock file of version 2, which is JSON, still holds, restores and updates.

use crate::*;

/// What commit 0167dfd wrote for a pull of all of `r`, and of `jam` from a server over `s`.
const LOCK: &str = include_str!("version_2.lock");

const TEA: &str =
    "---\nname: tea\ndescription: Brews tea.\nmetadata:\n  version: 1.2.0\n---\nBoil.\n";

#[test]
fn it_passes_locked_and_is_rewritten_whole() {
    needs!(Modes);
    let (project, shop) = (Project::new(), format!("shop={} --into out", served("s")));
    project.write("r/tea/SKILL.md", TEA);
    project.write("r/tea/steep.sh", "#!/bin/sh\n");
    project.set_mode("r/tea/steep.sh", 0o755);
    project.write("s/jam/SKILL.md", skill("jam", "Makes jam.", "Stir."));
    project.write("s/pie/SKILL.md", skill("pie", "Bakes.", ""));
    project.write("out/skillwire.lock", LOCK);
    project.pull("r --into out --locked", 0, "1 skill written");
    project.pull(&format!("{shop} --locked"), 0, "1 skill written");
    assert!(project.lock() == LOCK && project.is_executable("out/tea/steep.sh"));

    project.write("b/r/tea/SKILL.md", tea("Theirs."));
    project.pull("b/r --into out", 1, "a label of its own");
    project.write("u/jam/SKILL.md", skill("jam", "Makes jam.", "Theirs."));
    project.pull(&format!("shop={} --into out", served("u")), 1, "a label of its own");
    project.write("s/jam/SKILL.md", skill("jam", "Makes jam.", "Boil."));
    project.pull(&format!("{shop} jam"), 0, "1 skill written");
    let lock = project.lock();
    for kept in ["r = \"../r\"", "[whole.r]", "version = \"1.2.0\"", "mode = \"755\""] {
        assert!(lock.contains(kept), "{kept}: {lock}");
    }
    project.pull("r --into out --locked", 0, "1 unchanged");
    project.pull(&format!("{shop} --locked"), 0, "1 unchanged");
}

#[test]
fn neither_a_project_nor_a_pull_takes_the_other_s_lock_file() {
    let project = Project::pulled();
    project.write("out/skillwire.toml", "version = 1");
    let install = Command::new(BINARY).arg("install").current_dir(project.at("out")).output();
    assert!(String::from_utf8_lossy(&install.unwrap().stderr).contains("is not a project's"));
    project.write("out/skillwire.lock", "version = 1\n");
    project.pull("r --into out --force", 2, "it is a project's");
}
