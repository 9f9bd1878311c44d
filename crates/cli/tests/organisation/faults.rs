//! An upstream that falters costs a gateway, an export and a project no skill, and leaks none.

use std::fs;

use fastrand::Rng;
use serde_json::json;
use skillwire_protocol::Digest;

use crate::{
    Serving, Site,
    gateway::Files,
    proxy::{Fault, Proxy},
    seeds::seeds,
    until_it_has,
};

const FAULTS: [Fault; 9] = [
    Fault::Status(404),
    Fault::Status(500),
    Fault::Status(503),
    Fault::HangUp,
    Fault::CutShort,
    Fault::HomePage,
    Fault::RpcError,
    Fault::Nothing,
    Fault::MalformedEntries,
];
/// No first sync of these skills takes more requests.
const REQUESTS: usize = 7;

/// The paths of the skills that a server lists, with spaces between them.
fn paths(server: &Serving) -> String {
    let listing = server.call("", "skills/list", json!({}));
    let uris =
        listing.split("\"uri\":\"skill://").filter_map(|it| it.split_once("/SKILL.md\",\"front"));
    format!("[{}]", uris.map(|(path, _)| path).collect::<Vec<_>>().join(" "))
}

fn is_up(server: &Serving) -> String {
    let metrics = server.fetch("GET /metrics", "", "");
    let line = metrics.lines().find(|line| line.starts_with("skillwire_source_up{")).unwrap();
    format!("up: {}", line.ends_with(" 1"))
}

/// Has each request of a sync fail in each way. The seeds pick from a fixed order of all of those.
fn fail_each_request(options: &[&str], path: &str, rewrite: fn(String) -> String) {
    let site = Site::new();
    site.skill("remote/coffee", "Grind.");
    let upstream = site.serve(&[&["remote"], options].concat());
    let proxy = Proxy::before(&upstream.address, rewrite);
    let root = format!("up={}{path}", proxy.url);
    let all = {
        let gateway = site.serve(&[&root]);
        gateway.serves_tea(1);
        paths(&gateway)
    };
    let mut trials: Vec<_> = (0..REQUESTS).flat_map(|at| FAULTS.map(|fault| (at, fault))).collect();
    Rng::with_seed(options.len() as u64 + path.len() as u64).shuffle(&mut trials);
    for seed in seeds(8) {
        let (first, fault) = trials[seed as usize % trials.len()];
        let (requests, version) =
            (first..first + 1 + seed as usize / trials.len() % 3, 1000 + seed as u32);
        let trial = format!("seed {seed}: {fault:?} for the requests {requests:?}");
        site.put("remote/billing/tea/leaves.md", &format!("Leaf {version}"));
        site.tea(version);
        upstream.lists(&format!("\"{version}\""));
        proxy.fail(requests, fault);
        let gateway = site.serve(&[&root]);
        until_it_has(&format!("Cup {version} Leaf {version} up: true"), || {
            assert_eq!(paths(&gateway), all, "{trial}");
            let read = |file: &str| {
                let response =
                    gateway.fetch(&format!("GET /.well-known/skills/tea/{file}"), "", "");
                assert!(!response.contains("Welcome"), "{trial}");
                response.lines().last().unwrap().to_owned()
            };
            format!("{trial}: {} {} {}", read("SKILL.md"), read("leaves.md"), is_up(&gateway))
        });
    }
}

#[test]
fn no_fault_of_a_server_of_the_extension_loses_a_skill() {
    fail_each_request(&[], "/mcp", |request| request);
}

#[test]
fn no_fault_of_a_server_of_the_proposal_loses_a_skill() {
    fail_each_request(&["--dialect=proposal"], "/mcp", |request| request);
}

#[test]
fn no_fault_of_a_site_loses_a_skill() {
    fail_each_request(&[], "", |request| request.replace("POST / ", "POST /none "));
}

#[test]
fn no_fault_of_a_site_with_no_digests_loses_a_skill() {
    fail_each_request(&[], "/.well-known/skills", |request| request);
}

#[test]
fn a_failed_read_shows_and_an_empty_listing_is_believed_in_the_end() {
    let site = Site::new();
    let upstream = site.serve(&["remote"]);
    let proxy = Proxy::before(&upstream.address, |request| request);
    let gateway = site.serve(&[&format!("up={}/mcp", proxy.url)]);
    gateway.serves_tea(1);
    proxy.fail_all("resources/read", Fault::Status(500));
    site.tea(2);
    until_it_has("up: false", || is_up(&gateway));
    assert!(gateway.fetch("GET /-/status", "", "").contains("HTTP 500"));
    gateway.serves_tea(1);
    proxy.mend();
    gateway.serves_tea(2);

    fs::remove_dir_all(site.at("remote/billing")).unwrap();
    gateway.logs("it lists no skills, and had some before; that is now believed");
    until_it_has("[]", || paths(&gateway));
    site.tea(3);
    gateway.serves_tea(3);
}

#[test]
fn an_upstream_that_refuses_us_is_not_served_even_after_a_restart() {
    for status in [401, 403] {
        let site = Site::new();
        let upstream = site.serve(&["remote"]);
        let proxy = Proxy::before(&upstream.address, |request| request);
        let args = [&*format!("up={}/mcp", proxy.url), "--refresh=0.1"];
        let gateway = site.serve(&args);
        gateway.serves_tea(1);
        proxy.fail_all("", Fault::Status(status));
        until_it_has("[]", || paths(&gateway));
        proxy.fail_all("", Fault::Status(502));
        let restarted = site.serve(&[args[0], "remote"]);
        assert_eq!(paths(&restarted), "[billing/tea]");
        proxy.mend();
        gateway.serves_tea(1);
    }
}

#[cfg(unix)]
#[test]
fn a_relays_cache_belongs_to_its_login() {
    let site = Site::new();
    site.skill("remote/pay", "Private.");
    let caller = |token: &str, glob: &str| {
        format!(
            "[[caller]]\nname='a'\ntoken-sha256='{}'\nallow=['{glob}']\n",
            Digest::of(token).hex()
        )
    };
    site.put("access.toml", &(caller("hr", "pay") + &caller("support", "billing/**")));
    let team = site.serve(&["remote", "--access=access.toml"]);
    let url = team.url("/mcp");
    let command = |user: &str, args: &[&str]| {
        let mut command = site.skillwire(args);
        command.env("HOME", site.at(user)).env_remove("XDG_CONFIG_HOME");
        command
    };
    let relay = |user: &str| {
        site.start(&mut command(
            user,
            &["serve", "--transport=http", "--port=0", &format!("team={url}")],
        ))
    };
    for user in ["hr", "support"] {
        let login = json!({"resource": url, "issuer": url, "token_endpoint": url, "scopes": [], "is_machine": false,
            "client": {"id": "c", "posts_secret": false}, "access_token": user});
        let settings =
            if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        let file = format!("{user}/{settings}/skillwire/tokens/{}.json", Digest::of(&url).hex());
        site.put(&file, &json!({"version": 1, "server": url, "login": login}).to_string());
    }
    let hr = relay("hr");
    assert_eq!(paths(&hr), "[team/pay]");
    assert_eq!(paths(&relay("support")), "[team/billing/tea]");
    drop(team);
    assert_eq!(paths(&relay("hr")), "[team/pay]");
    assert!(command("hr", &["logout", &url]).output().unwrap().status.success());
    until_it_has("[]", || paths(&hr));
    assert_eq!(paths(&relay("hr")), "[]");
    assert_eq!(paths(&relay("support")), "[team/billing/tea]");
}

#[test]
fn a_relays_cache_belongs_to_its_childs_environment() {
    let site = Site::new();
    site.skill("private/pay", "Private.");
    let child = format!("team=stdio:'{}' serve", env!("CARGO_BIN_EXE_skillwire"));
    let list = |root: &str| {
        let mut relay = site.skillwire(&["serve", "--transport=http", "--port=0", &child]);
        paths(&site.start(relay.env("SKILLWIRE_ROOT", root)))
    };
    assert_eq!([list("private"), list("missing")], ["[team/pay]", "[]"]);
}

#[test]
fn a_folder_that_is_named_as_the_label_is_no_circle() {
    let site = Site::new();
    for folder in ["review", "acme/team/review", "team/team"] {
        site.skill(&format!("remote/{folder}"), "Read.");
    }
    let upstream = site.serve(&["remote"]);
    let gateway = site.serve(&[&format!("team={}", upstream.url("/mcp"))]);
    assert_eq!(
        paths(&gateway),
        "[team/acme/team/review team/billing/tea team/review team/team/team]"
    );
}

#[test]
fn a_root_that_has_vanished_is_failing_until_it_is_back() {
    let site = Site::new();
    let server = site.serve(&["remote"]);
    server.serves_tea(1);
    // Windows renames no folder while anything in it is being read.
    until_it_has("Ok", || format!("{:?}", fs::rename(site.at("remote"), site.at("away"))));
    until_it_has("up: false", || is_up(&server));
    assert_eq!(paths(&server), "[billing/tea]");
    site.skill("remote/coffee", "Grind.");
    until_it_has("[coffee] up: true", || format!("{} {}", paths(&server), is_up(&server)));
}

#[test]
fn update_pull_and_export_keep_what_a_server_could_not_give() {
    let site = Site::new();
    site.skill("remote/coffee", "Grind.");
    site.skill("own/soup", "Simmer.");
    let upstream = site.serve(&["remote"]);
    let proxy = Proxy::before(&upstream.address, |request| request);
    let url = format!("{}/mcp", proxy.url);
    let commands: [&[&str]; 3] =
        [&["update"], &["pull", &url, "--into=pulled"], &["export", "own", &url, "--out=public"]];
    let teas = [".agents/skills", "pulled", "public/.well-known/skills"]
        .map(|it| site.at(it).join("tea/SKILL.md"));
    let all_have =
        |words: &str| teas.iter().all(|it| fs::read_to_string(it).unwrap().contains(words));
    site.exits(0, &["add", &url]);
    commands.iter().for_each(|args| _ = site.exits(0, args));
    site.tea(2);
    upstream.serves_tea(2);
    for (words, fault) in [
        ("resources/read", Fault::Status(500)),
        ("resources/read", Fault::Status(503)),
        ("resources/read", Fault::RpcError),
        ("skills/list", Fault::Nothing),
        ("skills/list", Fault::MalformedEntries),
    ] {
        proxy.fail_all(words, fault);
        commands.iter().for_each(|args| _ = site.exits(1, args));
        assert!(all_have("Cup 1"), "{fault:?}");
        assert_eq!(site.exits(0, &["get", &Files::of(site.at("public")).url, "tea"]), "Cup 1\n");
    }
    proxy.mend();
    commands.iter().for_each(|args| _ = site.exits(0, args));
    assert!(all_have("Cup 2"));
}

#[test]
fn export_keeps_an_unreadable_skill_and_an_edited_file() {
    let site = Site::new();
    ["coffee", "soup"].iter().for_each(|it| site.skill(&format!("remote/{it}"), "Heat."));
    let (export, at) = (["export", "remote", "--out=public"], |it: &str| {
        site.at("public/.well-known/skills").join(it)
    });
    site.exits(0, &export);
    site.put("remote/billing/tea/SKILL.md", "");
    site.skill("remote/soup", "Simmer.");
    fs::remove_dir_all(site.at("remote/coffee")).unwrap();
    fs::write(at("coffee/SKILL.md"), "Mine.").unwrap();
    assert!(site.exits(1, &export).contains("tea stays as it was exported"));
    let [index, soup, coffee] = ["index.json", "soup/SKILL.md", "coffee/SKILL.md"]
        .map(|it| fs::read_to_string(at(it)).unwrap());
    assert!(index.contains("\"tea\"") && !index.contains("coffee") && at("tea/SKILL.md").exists());
    assert!(soup.contains("Simmer.") && coffee == "Mine.");
    site.exits(1, &["export", "other=./remote", "--out=public"]);
    assert!(at("tea/SKILL.md").exists());

    fs::remove_dir_all(site.at("remote")).and_then(|()| fs::create_dir(site.at("remote"))).unwrap();
    assert!(site.exits(1, &export).contains("--allow-empty") && at("soup").exists());
    site.exits(0, &[&export[..], &["--allow-empty"]].concat());
    assert!(!at("soup").exists());
}

#[test]
fn a_query_that_chooses_the_skills_is_not_dropped_in_silence() {
    let site = Site::new();
    site.skill("remote/coffee", "Grind.");
    let upstream = site.serve(&["remote"]);
    let proxy = Proxy::before(&upstream.address, |it| it.replace("/mcp?team=x", "/in/billing/mcp"));
    let add =
        |status, query: &str| site.exits(status, &["add", &format!("{}/mcp?{query}", proxy.url)]);
    assert!(add(1, "team=x").contains("has other skills") && !site.at("skillwire.toml").exists());
    assert!(add(0, "key=s3cret").contains("it is not recorded"));
}

#[test]
fn a_sites_archive_may_be_larger_than_a_reply() {
    let site = Site::new();
    let mut noise = vec![0; 15 << 20];
    for number in 0..5 {
        Rng::with_seed(number).fill(&mut noise);
        fs::write(site.at(&format!("remote/billing/tea/{number}.bin")), &noise).unwrap();
    }
    fs::create_dir(site.at("public")).unwrap();
    let mut archive = tar::Builder::new(fs::File::create(site.at("public/tea.tar")).unwrap());
    archive
        .append_dir_all("", site.at("remote/billing/tea"))
        .and_then(|()| archive.finish())
        .unwrap();
    let digest = Digest::of(fs::read(site.at("public/tea.tar")).unwrap());
    let entry = json!({"name": "tea", "type": "archive", "description": "Tea.", "url": "tea.tar", "digest": digest});
    let index = json!({"$schema": skillwire_protocol::well_known::SCHEMA_0_2, "skills": [entry]});
    site.put("public/index.json", &index.to_string());
    let url = format!("{}/index.json", Files::of(site.at("public")).url);
    assert_eq!(site.exits(0, &["get", &url, "tea"]), "Cup 1\n");
}

#[test]
fn what_a_server_could_not_read_is_not_deleted_from_its_clients() {
    let site = Site::new();
    site.skill("own/soup", "Simmer.");
    site.skill("own/jam", "Boil.");
    site.skill("own/pie", "Bake.");
    let upstream = site.serve(&["remote"]);
    let proxy = Proxy::before(&upstream.address, |request| request);
    let roots = ["own", &format!("up={}/mcp", proxy.url)];
    let gateway = site.serve(&roots);
    gateway.serves_tea(1);
    let (url, port) = (gateway.url("/mcp"), gateway.address.replace("127.0.0.1:", "--port="));
    site.exits(0, &["add", &url]);
    site.exits(0, &["export", &url, "--out=public"]);

    drop(gateway);
    fs::remove_dir_all(site.at("cache"))
        .and_then(|()| fs::remove_dir_all(site.at("own/jam")))
        .unwrap();
    site.put("own/soup/SKILL.md", "");
    proxy.fail_all("", Fault::Status(502));
    let _gateway = site.start(site.skillwire(&["serve", "--transport=http", &port]).args(roots));
    site.exits(1, &["update"]);
    site.exits(1, &["export", &url, "--out=public"]);
    for folder in [".agents/skills", "public/.well-known/skills"] {
        assert_eq!(
            ["tea", "soup", "jam"].map(|it| site.at(folder).join(it).exists()),
            [true, true, false]
        );
    }
}
