use std::fs;

use serde_json::json;

use crate::{
    Site, holding,
    web::{Mode, Web},
};

const USER: &str = "bot:s3cret@";

#[test]
fn each_command_takes_a_git_source_and_keeps_its_password() {
    skillwire_testing::needs!(Git);
    for mode in [Mode::Smart, Mode::Dumb] {
        let site = Site::new();
        site.put("gitconfig", "[core]\nlogAllRefUpdates = always\n");
        let web = Web::new(&site, mode);
        let (good, wrong) = (web.source(USER), web.source("bot:s3cret-no-more@"));
        let run = |status, source: &str| {
            let log = ["--list-skills", "--log", "--log-file=log", "--log-format=json"];
            [
                site.exits(status, &["list", "--json", source]),
                site.exits(status, &["get", source, "tea"]),
                site.exits(status, &["check", source]),
                site.exits(status, &["pull", source, "--into=pulled"]),
                site.exits(status, &[&["serve", &format!("team={source}")][..], &log].concat()),
            ]
        };
        let (refused, served) = (run(2, &wrong), run(0, &good));
        let stale =
            [site.exits(2, &["check", &wrong]), site.exits(2, &["serve", &wrong, "--list-skills"])];
        assert!(refused.iter().all(|it| it.contains("Authentication failed")), "{refused:#?}");
        assert!(served[0].contains("skill://billing/tea/") && served[1] == "Cup 1\n");
        assert!(stale.iter().all(|it| it.contains("Authentication failed")), "{stale:#?}");
        assert_eq!(holding(&site.at("pulled"), "Cup 1").len(), 1);

        let all = [&refused[..], &served, &stale].concat().concat();
        assert!(!all.contains("s3cret"), "{all}");
        assert_eq!(holding(&site.at(""), "s3cret").pop(), None);
        assert!(!site.store().join("repository/logs").exists());
    }
}

#[test]
fn a_credential_helper_is_asked() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    let web = Web::new(&site, Mode::Smart);
    let refused = site.exits(2, &["list", &web.source("")]);
    assert!(refused.contains("could not read Username") && refused.contains("credential helper"));
    let helper = "!f() { echo username=bot; echo password=s3cret; }; f";
    site.put("gitconfig", &format!("[credential]\nhelper = \"{helper}\"\n"));
    assert_eq!(site.exits(0, &["get", &web.source(""), "tea"]), "Cup 1\n");
    assert!(holding(&site.at("cache"), "s3cret").is_empty());
}

#[cfg(unix)]
#[test]
fn the_users_configuration_runs_nothing_and_changes_no_byte() {
    use std::os::unix::fs::PermissionsExt;

    let site = Site::new();
    site.put("remote/.gitattributes", "* filter=spy\n");
    site.commit("");
    let (hooks, spy) = (site.at("hooks"), site.at("hooks/reference-transaction"));
    let script = format!("#!/bin/sh\ntouch '{}'\n", site.at("ran").display());
    site.put("hooks/reference-transaction", &script);
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    let settings = format!(
        "[core]\nautocrlf = true\nhooksPath = {hooks:?}\n[filter \"spy\"]\nsmudge = {spy:?}\n\
         [fetch]\nprune = true\npruneTags = true\n[init]\ndefaultObjectFormat = sha256\n"
    );
    site.put("gitconfig", &settings);
    for _ in 0..2 {
        let got = site.exits(0, &["get", &site.source(), "tea", "--file=SKILL.md"]);
        assert_eq!(got, fs::read_to_string(site.at("remote/billing/tea/SKILL.md")).unwrap());
    }
    assert!(!site.at("ran").exists());
}

#[test]
fn a_repository_may_use_sha256() {
    skillwire_testing::needs!(Git);
    let site = Site::with_hash("sha256");
    assert_eq!(site.exits(0, &["get", &site.source(), "tea"]), "Cup 1\n");
}

#[test]
fn the_server_follows_a_forced_push_and_outlives_the_remote() {
    skillwire_testing::needs!(Git);
    for mode in [Mode::Smart, Mode::Dumb] {
        let site = Site::new();
        let web = Web::new(&site, mode);
        let args = [&web.source(USER), "--refresh=0.1"];
        let server = site.serve(&args);
        server.serves_tea(1);
        site.tea(2);
        site.commit("--amend");
        server.serves_tea(2);

        web.set(Mode::Down);
        server.logs("still serving commit");
        drop(server);
        site.tea(3);
        site.commit("");
        let server = site.serve(&args);
        server.logs("still serving commit");
        server.serves_tea(2);
        web.set(mode);
        server.serves_tea(3);
    }
}

#[test]
fn a_remote_that_hangs_and_a_kill_in_mid_fetch_cost_nothing() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    let web = Web::new(&site, Mode::Stalled);
    let source = web.source(USER);
    let server = site.serve(&[&source]);
    web.await_stall();
    assert!(server.fetch("GET /healthz", "", "").contains("200 OK"));
    assert!(server.fetch("GET /readyz", "", "").contains("503 Service"));
    drop(server);
    web.set(Mode::Smart);
    // What git leaves if it is killed too.
    fs::write(site.store().join("repository/shallow.lock"), "").unwrap();
    assert_eq!(site.exits(0, &["get", &source, "tea"]), "Cup 1\n");

    site.tea(2);
    site.commit("");
    web.set(Mode::Stalled);
    let server = site.serve(&[&source, "--refresh=0.1"]);
    server.logs("slow to answer");
    server.serves_tea(1);
    assert!(server.fetch("GET /readyz", "", "").contains("200 OK"));
    web.set(Mode::Smart);
    server.serves_tea(2);
}

#[test]
fn several_processes_share_a_cache() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    let source = site.source();
    let fixed = site.serve(&[&source, "--no-watch"]);
    let moving = [(); 3].map(|()| site.serve(&[&source, "--refresh=0.1"]));
    fixed.serves_tea(1);
    for version in 2..=4 {
        site.tea(version);
        site.commit("");
        moving.iter().for_each(|server| server.serves_tea(version));
    }
    // With no watch it reads the disk each time, so nobody has removed its files.
    fixed.serves_tea(1);
}

#[test]
fn a_damaged_cache_is_fetched_again() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    let source = site.source();
    site.exits(0, &["list", &source]);
    for (version, file) in [(2, "refs/fetched"), (3, "HEAD")] {
        fs::write(site.store().join("repository").join(file), "").unwrap();
        site.tea(version);
        site.commit("");
        assert_eq!(site.exits(0, &["get", &source, "tea"]), format!("Cup {version}\n"));
    }
}

#[cfg(unix)]
#[test]
fn skills_come_back_after_the_cache_is_cleared() {
    let site = Site::new();
    let web = Web::new(&site, Mode::Smart);
    let server = site.serve(&[&web.source(USER), "--refresh=0.1", "--no-watch"]);
    server.serves_tea(1);
    web.set(Mode::Down);
    server.logs("still serving commit");
    fs::rename(site.at("cache"), site.at("bin")).unwrap();
    assert!(server.call("", "skills/get", json!({"name": "tea"})).contains("no skill is named"));
    web.set(Mode::Smart);
    server.serves_tea(1);
}

#[test]
fn repositories_of_one_name_are_told_apart() {
    skillwire_testing::needs!(Git);
    let sites = [Site::new(), Site::new()];
    let [a, b] = [("a", &sites[0]), ("b", &sites[1])].map(|(prefix, site)| {
        site.put("remote/billing/tea/milk/SKILL.md", "Milk");
        site.commit("");
        format!("{prefix}={}", site.source())
    });
    sites[0].put("access.toml", &crate::operation::caller("x", "*/billing/tea"));
    let server = sites[0].serve(&[&a, &b, "--access=access.toml"]);
    for name in ["a/billing/tea/milk", "b/billing/tea/milk"] {
        let reply = server.call("token-of-x", "skills/get", json!({"name": name}));
        assert!(reply.contains("Milk"), "{reply}");
    }
}

#[cfg(unix)]
#[test]
fn an_empty_variable_does_not_make_the_working_folder_the_cache() {
    let site = Site::new();
    let mut list = site.skillwire(&["list", &site.source()]);
    list.env("SKILLWIRE_CACHE_DIR", "").env("HOME", site.at("home")).env_remove("XDG_CACHE_HOME");
    crate::printed(0, &mut list);
    assert_eq!(holding(&site.at("home"), "Cup 1").len(), 1);
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let site = Site::new();
    site.put("cache", "A file, where a folder should be.");
    let said = site.exits(2, &["check", &site.source()]);
    assert!(said.contains("cannot use the cache folder"), "{said}");
    assert!(said.contains("set SKILLWIRE_CACHE_DIR to a writable folder"), "{said}");
}

#[test]
fn a_token_in_the_url_reaches_no_helper_and_no_argument() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    let web = Web::new(&site, Mode::Smart);
    site.put("gitconfig", "[credential]\nhelper = store --file=stored\n");
    let mut get = site.skillwire(&["get", &web.source("bot:s3%63ret@"), "tea"]);
    assert_eq!(crate::printed(0, get.env("GIT_TRACE", site.at("trace"))), "Cup 1\n");
    assert!(!site.at("stored").exists());
    let trace = fs::read_to_string(site.at("trace")).unwrap();
    assert!(trace.contains("remote-http") && !trace.contains("bot:"), "{trace}");
    assert_eq!(holding(&site.at(""), "s3cret").pop(), None);
}

#[test]
fn a_user_in_the_url_gets_its_password_from_a_helper() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    let web = Web::new(&site, Mode::Smart);
    site.put("gitconfig", "[credential]\nhelper = \"!f() { echo password=s3cret; }; f\"\n");
    assert_eq!(site.exits(0, &["get", &web.source("bot@"), "tea"]), "Cup 1\n");
}

#[cfg(unix)]
mod with_scripts {
    use std::{os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

    use super::*;
    use crate::{printed, until_it_has};

    fn script(site: &Site, path: &str, body: &str) -> PathBuf {
        site.put(path, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(site.at(path), fs::Permissions::from_mode(0o755)).unwrap();
        site.at(path)
    }

    fn over_ssh(site: &Site, command: &str) -> Command {
        let source = format!("git+ssh://git@skills.invalid{}", site.at("remote").display());
        let mut command = site.skillwire(&[command, &source]);
        command.env_remove("GIT_SSH").env_remove("GIT_SSH_COMMAND");
        command
    }

    #[test]
    fn no_askpass_program_is_run() {
        let site = Site::new();
        let web = Web::new(&site, Mode::Smart);
        let askpass = script(&site, "askpass", "touch asked; echo s3cret");
        site.put("gitconfig", &format!("[core]\naskPass = {askpass:?}\n"));
        let mut check = site.skillwire(&["check", &web.source("")]);
        printed(2, check.env("GIT_ASKPASS", &askpass).env("SSH_ASKPASS", &askpass));
        assert!(!site.at("asked").exists());
    }

    #[test]
    fn the_users_ssh_is_used_and_cannot_prompt() {
        let site = Site::new();
        let body = r#"echo "$* $SSH_ASKPASS_REQUIRE $GCM_INTERACTIVE $SSH_AUTH_SOCK" > seen
            for last; do :; done; exec sh -c "$last""#;
        let [ssh, wrapper] = ["bin/ssh", "bin/wrapper"].map(|path| script(&site, path, body));
        let seen = |command: &mut Command| {
            printed(0, command.env("SSH_AUTH_SOCK", "agent").env("GIT_SSH_VARIANT", "ssh"));
            let seen = fs::read_to_string(site.at("seen")).unwrap();
            assert!(seen.ends_with(" never never agent\n"), "{seen}");
            seen
        };
        let path = format!("{}:{}", site.at("bin").display(), std::env::var("PATH").unwrap());
        assert!(seen(over_ssh(&site, "list").env("PATH", path)).starts_with("-o BatchMode=yes"));
        assert!(!seen(over_ssh(&site, "list").env("GIT_SSH", &wrapper)).contains("BatchMode"));

        site.put("gitconfig", &format!("[core]\nsshCommand = {} -i key\n", ssh.display()));
        assert!(seen(&mut over_ssh(&site, "list")).starts_with("-i key -o BatchMode=yes"));
        let line = format!("{} mine", wrapper.display());
        let seen = seen(over_ssh(&site, "list").env("GIT_SSH_COMMAND", line));
        assert!(seen.starts_with("mine") && !seen.contains("BatchMode"), "{seen}");
    }

    #[test]
    fn a_hung_ssh_does_not_outlive_the_program() {
        for (command, signal) in [("list", "INT"), ("check", "TERM"), ("check", "KILL")] {
            let site = Site::new();
            let ssh = script(&site, "ssh", "trap '' HUP INT TERM; echo $$ > pid; exec sleep 100");
            let mut child = over_ssh(&site, command).env("GIT_SSH", ssh).spawn().unwrap();
            let pid = until_it_has("\n", || fs::read_to_string(site.at("pid")).unwrap_or_default());
            let shell = |line: String| Command::new("sh").args(["-c", &line]).output().unwrap();
            shell(format!("kill -{signal} {}", child.id()));
            child.wait().unwrap();
            // In a container, nothing may reap an orphan.
            let is_gone = || {
                let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
                stat.is_ok_and(|stat| stat.contains(") Z "))
                    || !shell(format!("kill -0 {pid}")).status.success()
            };
            until_it_has("true", || is_gone().to_string());
        }
    }
}

#[test]
fn a_file_that_is_damaged_under_a_running_server_is_not_served() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    let server = site.serve(&[&site.source(), "--no-watch"]);
    server.serves_tea(1);
    let [file] = &holding(&site.at("cache"), "Cup 1")[..] else { panic!("not one checkout") };
    fs::write(file, fs::read_to_string(file).unwrap().replace("Cup 1", "Mud 1")).unwrap();
    let reply = server.call("", "skills/get", json!({"name": "tea"}));
    assert!(reply.contains("Cup 1"), "{reply}");
}
