use std::fs;

use serde_json::json;

use crate::{
    Site, holding,
    web::{Mode, Web},
};

const USER: &str = "bot:s3cret@";

#[test]
fn each_command_takes_a_git_source_and_keeps_its_password() {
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
        let (refused, served, stale) = (run(2, &wrong), run(0, &good), run(0, &wrong));
        assert!(refused.iter().all(|it| it.contains("Authentication failed")), "{refused:#?}");
        assert!(served[0].contains("skill://billing/tea/") && served[1] == "Cup 1\n");
        assert!(stale.iter().all(|it| it.contains("still serving commit")), "{stale:#?}");
        assert_eq!(holding(&site.at("pulled"), "Cup 1").len(), 1);

        let all = [refused, served, stale].concat().concat();
        assert!(!all.contains("s3cret"), "{all}");
        assert_eq!(holding(&site.at(""), "s3cret").pop(), None);
        assert!(!site.store().join("repository/logs").exists());
    }
}

#[test]
fn a_credential_helper_is_asked() {
    let site = Site::new();
    let web = Web::new(&site, Mode::Smart);
    assert!(site.exits(2, &["list", &web.source("")]).contains("could not read Username"));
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
    let site = Site::with_hash("sha256");
    assert_eq!(site.exits(0, &["get", &site.source(), "tea"]), "Cup 1\n");
}

#[test]
fn the_server_follows_a_forced_push_and_outlives_the_remote() {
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
