//! A cloned project is a stranger's.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc,
};

use crate::World;

fn manifest(from: &str) -> String {
    format!("version = 1\n[[source]]\nfrom = '{from}'\n")
}

#[test]
fn what_a_skill_can_do_is_shown() {
    skillwire_testing::needs!(Git);
    let world = World::new();
    let text = "---\nname: jam\ndescription: Jam.\nallowed-tools: [Read, \"Bash(git:*)\"]\nhooks:\n  \
                Stop:\n    - command: ./tidy\n---\nToday is !`date`.\n";
    world.write("upstream/skills/jam/SKILL.md", text);
    world.commit("upstream");
    insta::assert_snapshot!("capabilities", world.user("ann").ok("add CAFE"));
}

#[test]
fn no_command_is_run() {
    let world = World::new();
    let ann = world.user("ann");
    ann.run("add 'stdio:touch ran'", 1, "skillwire pull");
    for (from, status) in
        [("stdio:touch ran", 1), ("x=stdio:touch ran", 1), ("git+ext::sh -c touch% ran", 2)]
    {
        ann.write("skillwire.toml", &manifest(from));
        ann.run("install --yes --force --allow-outside", status, "source 1");
    }
    assert_eq!(world.names("ann"), ".git skillwire.toml src");
}

#[test]
fn the_lock_file_names_nothing_outside_a_skills_folder() {
    skillwire_testing::needs!(Git);
    let world = World::new();
    let (ann, bob) = (world.user("ann"), world.user("bob"));
    ann.ok("add CAFE tea");
    for (old, new) in [
        ("[skills.tea]", r#"[skills."../../tea"]"#),
        ("[skills.tea]", r#"[skills."/tea"]"#),
        ("[skills.tea]", r#"[skills.".hidden"]"#),
        ("scripts/brew.sh", "../brew.sh"),
        ("scripts/brew.sh", ".git/config"),
        ("commit = \"", "commit = \"--upload-pack="),
    ] {
        bob.pull_from(&ann);
        bob.edit("skillwire.lock", old, new);
        bob.run("install --force", 2, "skillwire.lock");
        assert!(!bob.at(".agents").exists());
    }
}

#[test]
fn no_link_leads_a_write_out_of_the_project() {
    skillwire_testing::needs!(Links);
    for link in [
        ".agents",
        ".agents/skills",
        ".agents/.skillwire",
        ".claude",
        ".claude/skills",
        "skillwire.lock",
        "skillwire.toml",
    ] {
        let world = World::new();
        let ann = world.user("ann");
        world.write("outside/kept", "");
        for target in ["outside", "outside/new", "ann/.git"] {
            world.link(&format!("ann/{link}"), world.at(target).to_str().unwrap());
            ann.run("add CAFE --host claude --force", 1, "no part of the project");
            std::fs::remove_file(ann.at(link)).unwrap();
        }
        assert_eq!(world.names("outside"), "kept");
    }
}

#[test]
fn a_skills_folder_that_is_a_link_is_not_followed() {
    skillwire_testing::needs!(Links);
    let world = World::new();
    let ann = world.user("ann");
    ann.ok("add CAFE tea jam");
    for name in ["tea", "jam"] {
        let place = format!("ann/.agents/skills/{name}");
        std::fs::rename(world.at(&place), world.at(name)).unwrap();
        world.link(&place, &format!("../../../{name}"));
    }
    world.skill("upstream/skills/tea", "New.");
    world.commit("upstream");
    ann.ok("remove jam --force");
    ann.run("update", 1, "--force");
    ann.ok("update --force");
    assert!(
        ann.read("../tea/SKILL.md").contains("Boil water.") && ann.at("../jam/SKILL.md").exists()
    );
}

#[test]
fn what_is_outside_the_project_is_read_only_with_consent() {
    skillwire_testing::needs!(Links);
    let world = World::new();
    let ann = world.user("ann");
    world.link("ann/inside", "../upstream");
    for from in ["../upstream", "./inside", "./inside/skills"] {
        ann.write("skillwire.toml", &manifest(from));
        ann.run("install --yes", 1, "--allow-outside");
        assert_eq!(ann.installed(), "");
    }
    ann.run("install --allow-outside", 0, "2 skills added");
    let cat = world.user("cat");
    let [outside, inside] = ["upstream", "cat"].map(|it| world.at(it).display().to_string());
    world.link("cat/linked.git", "../upstream/.git");
    cat.write("named", &format!("gitdir: {outside}/.git"));
    for from in [
        format!("git+file://{outside}"),
        format!("file://localhost{outside}/.git"),
        format!("git+file://{inside}/%2e%2e/upstream"),
        format!("git+file://{inside}/linked"),
        format!("git+file://{inside}/named"),
        format!("git+ssh://localhost{outside}"),
    ] {
        cat.write("skillwire.toml", &manifest(&from));
        cat.run("install --yes", 1, "--allow-outside");
    }
    cat.write("skillwire.toml", "version = 1\n");
    cat.ok(&format!("add git+file://{outside}"));
    cat.run("update", 0, "2 skills unchanged");

    let bob = world.user("bob");
    bob.ok("add ../upstream");
    bob.ok("update");
    // The consent was for that project alone.
    ann.pull_from(&bob);
    let mut update = ann.command("update");
    assert_eq!(update.env("HOME", world.at("bob-home")).output().unwrap().status.code(), Some(1));
}

#[test]
fn a_folder_of_the_project_brings_nothing_in_by_a_link() {
    skillwire_testing::needs!(Links);
    let world = World::new();
    let ann = world.user("ann");
    world.skill("ann/own/pie", "Bake.");
    world.link("ann/own/tea", "../../upstream/skills/tea");
    world.link("ann/own/pie/notes.md", "../../../upstream/skills/jam/SKILL.md");
    ann.write("skillwire.toml", &manifest("./own"));
    assert!(ann.run("install", 1, "--allow-outside").contains("notes.md: this link is left out"));
    assert!(
        !ann.at(".agents/skills/tea").exists() && !ann.at(".agents/skills/pie/notes.md").exists()
    );
}

/// A server that refuses every request. Gives its URL and the requests' header lines.
fn recording_server() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, lines)) =
        (format!("http://{}/mcp", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok);
            head.take_while(|line| !line.is_empty()).for_each(|line| _ = sender.send(line));
            let _ = stream.write_all(b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n");
        }
    });
    (url, lines)
}

#[test]
fn a_header_goes_only_to_the_server_that_the_user_names() {
    let world = World::new();
    let ann = world.user("ann");
    let ((ours, to_ours), (theirs, to_theirs)) = (recording_server(), recording_server());
    ann.write("skillwire.toml", &format!("{}[[source]]\nfrom = '{ours}'\n", manifest(&theirs)));
    ann.run("install -H 'X-Key: s3cret'", 2, "--server");
    ann.run(&format!("install -H 'X-Key: s3cret' --server {ours}"), 2, "");
    assert!(to_ours.try_iter().any(|line| line.contains("s3cret")));
    let heard: String = to_theirs.try_iter().collect();
    assert!(heard.contains("/mcp") && !heard.contains("s3cret"), "{heard}");
}

#[test]
fn a_token_in_an_address_is_not_recorded() {
    skillwire_testing::needs!(Git);
    let world = World::new();
    let ann = world.user("ann");
    let said = ann.ok("add git+https://bot:s3cret@skills.invalid/cafe");
    let files = ["skillwire.toml", "skillwire.lock", ".agents/.skillwire/installed.json"];
    assert!(files.iter().all(|file| !ann.read(file).contains("s3cret")));
    assert_eq!(said.matches("s3cret").count(), 1, "only in the command line: {said}");
    let said = ann.run("add CAFE?token=s3cret", 2, "git cannot keep secret");
    assert_eq!(said.matches("s3cret").count(), 1, "only in the command line: {said}");
}
