//! A pull deletes only what it wrote, and takes only an edit for an edit.

use crate::*;

#[test]
fn what_the_user_added_survives_every_update() {
    for flag in ["", "--force"] {
        let project = Project::pulled();
        let mine = [".env", ".git/HEAD", "data/a/b.csv", "notes/mine.md"];
        mine.iter().for_each(|path| project.write(&format!("out/tea/{path}"), path));
        fs::create_dir(project.at("out/tea/empty")).unwrap();
        project.pull("r --into out --locked", 0, "1 unchanged");

        project.write("r/tea/SKILL.md", tea("New."));
        project.remove("r/tea/notes");
        project.pull(&format!("r --into out {flag}"), 0, "1 skill written");
        assert_eq!(project.read("out/tea/SKILL.md"), tea("New."));
        assert_eq!(mine.map(|path| project.read(&format!("out/tea/{path}"))), mine);
        assert_eq!(project.names("out/tea/notes"), ["mine.md"]);
        assert!(project.at("out/tea/empty").is_dir());
    }
}

#[test]
fn added_links_and_modes_survive_too() {
    needs!(Links, Modes);
    let project = Project::pulled();
    project.link("out/tea/dangling", "nowhere");
    project.link("out/tea/shared", "../../r");
    project.write("out/tea/private/key", "Mine.");
    project.set_mode("out/tea/private/key", 0o600);
    project.set_mode("out/tea/private", 0o500);
    project.write("r/tea/SKILL.md", tea("New."));
    project.pull("r --into out", 0, "1 skill written");
    assert_eq!(project.at("out/tea/dangling").read_link().unwrap(), Path::new("nowhere"));
    assert_eq!(project.at("out/tea/shared").read_link().unwrap(), Path::new("../../r"));
    assert_eq!(
        ["out/tea/private", "out/tea/private/key"].map(|it| project.mode(it)),
        [0o500, 0o600]
    );
    assert_eq!(project.names("out"), ["tea"]);
    project.set_mode("out/tea/private", 0o700);
}

#[test]
fn a_new_file_where_the_user_has_one_is_a_conflict_that_loses_neither() {
    for (mine, theirs, kept) in
        [("a", "a", "a.orig"), ("a", "a/b", "a.orig"), ("a/b", "a", "a.orig/b")]
    {
        let project = Project::pulled();
        project.write(&format!("out/tea/{mine}"), "Mine.");
        project.write(&format!("r/tea/{theirs}"), "Theirs.");
        project.pull("r --into out", 1, "--force keeps yours as `a.orig`");
        assert_eq!(project.read(&format!("out/tea/{mine}")), "Mine.");
        project.pull("r --into out --force", 0, "yours is kept as `a.orig`");
        let found = [kept, theirs].map(|path| project.read(&format!("out/tea/{path}")));
        assert_eq!(found, ["Mine.", "Theirs."]);
    }
}

#[test]
fn force_overwrites_a_skill_but_nothing_else() {
    let project = Project::new();
    project.write("r/tea/SKILL.md", tea("Theirs."));
    for (into, mine) in [("a", "a/tea/thesis.txt"), ("b", "b/tea")] {
        project.write(mine, "Mine.");
        project.pull(&format!("r --into {into} --force"), 1, "holds no skill");
        assert_eq!(project.read(mine), "Mine.");
    }
    project.write("a/tea/SKILL.md", tea("Mine."));
    project.pull("r --into a --force", 0, "");
    assert_eq!(project.read("a/tea/SKILL.md"), tea("Theirs."));
    assert_eq!(project.read("a/tea/thesis.txt"), "Mine.");
}

#[test]
fn converted_line_ends_are_no_edit_except_in_a_binary_file() {
    for (authored, converted, status) in [
        ("a\nb\n", "a\r\nb\r\n", 0),
        ("a\r\nb\r\n", "a\nb\n", 0),
        ("a\r\nb\n", "a\nb\n", 0),
        ("a\r\nb\n", "a\r\nb\r\n", 0),
        ("\0\n", "\0\r\n", 1),
    ] {
        let project = Project::pulled();
        project.write("r/tea/file", authored);
        project.pull("r --into out", 0, "");
        project.write("out/tea/file", converted);
        project.pull("r --into out --locked", status, "");
        project.pull("r --into out", status, "0 skills written");
        project.write("r/tea/file", "New.");
        project.pull("r --into out", status, "");
    }
}

#[test]
fn a_source_that_changes_its_line_ends_is_an_update() {
    let project = Project::pulled();
    project.write("r/tea/notes/water.md", "Soft.\r\nCold.\r\n");
    project.pull("r --into out", 0, "1 skill written");
    assert_eq!(project.read("out/tea/notes/water.md"), "Soft.\r\nCold.\r\n");
}

#[test]
fn a_file_that_a_full_disk_cut_short_is_no_edit() {
    let (project, text) = (Project::pulled(), "Steep.\n".repeat(1000));
    project.write("r/tea/long.md", &text);
    project.pull("r --into out", 0, "");
    for (length, status) in [(0, 0), (4096, 0), (70, 1)] {
        project.write("out/tea/long.md", &text[..length]);
        project.pull("r --into out", status, "");
        assert_eq!(project.read("out/tea/long.md") == text, status == 0);
    }
    project.write("out/tea/long.md", &text);
    project.write("out/skillwire.lock", "");
    project.pull("r --into out", 0, "1 unchanged");
}

#[cfg(unix)]
#[test]
fn a_pull_that_could_not_write_its_lock_file_leaves_no_local_edit() {
    let project = Project::new();
    let publish = |body: &str| {
        for name in (0..40).map(|number| format!("s{number}")) {
            project.write(&format!("r/{name}/SKILL.md"), skill(&name, "A skill.", body));
        }
    };
    publish("First.");
    project.pull("r --into out", 0, "");
    let lock = project.read("out/skillwire.lock");
    publish("Second.");
    // No file may grow past a few blocks, which is room for a skill but not for the lock file.
    let script = r#"trap '' XFSZ; ulimit -f 4; exec "$0" pull r --into out"#;
    let output =
        Command::new("sh").args(["-c", script, BINARY]).current_dir(project.at("")).output();
    assert_eq!(output.unwrap().status.code(), Some(2));
    assert!(project.read("out/s0/SKILL.md").contains("Second."));
    assert_eq!(project.read("out/skillwire.lock"), lock);

    publish("Third.");
    project.pull("r --into out", 0, "40 skills written");
    assert_eq!(project.names("out").len(), 40);
}

#[test]
fn a_skill_that_a_kill_left_between_two_renames_is_put_back() {
    let project = Project::pulled();
    project.write("out/tea/.env", "Mine.");
    project.write("out/.skillwire-staging-x/destination", "tea");
    fs::rename(project.at("out/tea"), project.at("out/.skillwire-staging-x/old")).unwrap();
    project.pull("r --into out", 0, "1 unchanged");
    assert_eq!(project.read("out/tea/.env"), "Mine.");
}
