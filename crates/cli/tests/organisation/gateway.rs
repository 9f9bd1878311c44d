//! Servers and sites as the roots of `serve`.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use serde_json::json;

use crate::{Serving, Site, holding, until_it_has};

/// Plain files on loopback. It records the head of each request.
pub(crate) struct Files {
    pub(crate) url: String,
    requests: Arc<Mutex<String>>,
}

impl Files {
    /// A file that starts with `-> ` redirects to the rest of it.
    pub(crate) fn of(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<String>>::default();
        let record = requests.clone();
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                record.lock().unwrap().push_str(&head);
                let path = head.strip_prefix("GET /").and_then(|rest| rest.split(' ').next());
                let response = match path.and_then(|path| fs::read(folder.join(path)).ok()) {
                    Some(bytes) => match bytes.strip_prefix(b"-> ") {
                        Some(to) => [b"302 Found\r\nLocation: ", to, b"\r\n\r\n"].concat(),
                        None => [b"200 OK\r\n\r\n", &bytes[..]].concat(),
                    },
                    None => b"404 Not Found\r\n\r\n".into(),
                };
                let _ = socket.write_all(&[b"HTTP/1.0 ", &response[..]].concat());
            }
        });
        Self { url, requests }
    }

    fn requests(&self) -> String {
        self.requests.lock().unwrap().clone()
    }
}

fn read(server: &Serving, path: &str) -> String {
    server.call("", "resources/read", json!({"uri": format!("skill://{path}")}))
}

/// An export of `tea`, which has a script, and of `coffee`, which is one file.
fn exported(site: &Site) -> Files {
    site.skill("remote/coffee", "Grind.");
    site.put("remote/billing/tea/scripts/brew.sh", "#!/bin/sh\necho brewed\n");
    site.exits(0, &["export", "remote", "--out", "public"]);
    Files::of(site.at("public"))
}

#[test]
fn each_kind_of_upstream_is_served_whole_under_its_label() {
    let site = Site::new();
    site.skill("remote/billing/tea/green", "Cooler water.");
    let new = exported(&site);
    site.exits(0, &["export", "remote", "--out", "older"]);
    fs::remove_dir_all(site.at("older/.well-known/agent-skills")).unwrap();
    let old = Files::of(site.at("older"));
    let extension = site.serve(&["remote", "--dialect=extension", "--no-well-known"]);
    let program = env!("CARGO_BIN_EXE_skillwire");
    let gateway = site.serve(&[
        &format!("ext={}", extension.url("/mcp")),
        &format!("prop=stdio:'{program}' serve remote --dialect proposal"),
        &format!("new={}", new.url),
        &format!("old={}", old.url),
    ]);
    for tea in ["ext/billing/tea", "prop/tea", "new/billing/tea", "old/tea"] {
        gateway.lists(&format!("skill://{tea}/SKILL.md"));
        assert!(read(&gateway, &format!("{tea}/SKILL.md")).contains("Cup 1"), "{tea}");
        assert!(read(&gateway, &format!("{tea}/scripts/brew.sh")).contains("echo brewed"), "{tea}");
    }
    assert!(read(&gateway, "ext/billing/tea/green/SKILL.md").contains("Cooler water."));
    site.exits(0, &["conform", "server", &gateway.url("/mcp"), "--only=ext"]);
    site.exits(0, &["conform", "site", &gateway.url("")]);
}

#[test]
fn an_upstream_is_followed_and_its_last_skills_outlive_it() {
    let site = Site::new();
    let upstream = site.serve(&["remote"]);
    let root = format!("team={}", upstream.url("/mcp"));
    let gateway = site.serve(&[&root]);
    gateway.serves_tea(1);
    site.tea(2);
    gateway.serves_tea(2);
    drop((upstream, gateway));

    let gateway = site.serve(&[&root]);
    assert!(gateway.call("", "skills/get", json!({"name": "tea"})).contains("Cup 2"));
    gateway.logs("still serving what it last had");
    let metrics = until_it_has("source_up{", || gateway.fetch("GET /metrics", "", ""));
    assert!(metrics.lines().any(|it| it.contains("source_up{") && it.ends_with(" 0")), "{metrics}");
}

#[test]
fn an_upstream_that_never_answers_delays_no_other() {
    let site = Site::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let root = format!("silent=http://{}/mcp", silent.local_addr().unwrap());
    site.serve(&[&root, "remote", "--timeout=3600"]).serves_tea(1);
}

#[test]
fn a_skill_that_fails_verification_is_left_out() {
    let site = Site::new();
    let files = exported(&site);
    site.skill("public/.well-known/agent-skills/coffee", "Tampered.");
    let said = site.exits(1, &["check", &format!("docs={}", files.url)]);
    assert!(said.contains("coffee") && said.contains("digest"), "{said}");
    assert!(said.contains("1 skill served"), "{said}");
    assert_eq!(holding(&site.at("cache"), "Tampered."), [""; 0].map(PathBuf::from));
}

#[test]
fn a_url_that_is_neither_says_what_was_tried() {
    let site = Site::new();
    let said = site.exits(2, &["list", &Files::of(site.at("nothing")).url]);
    assert!(said.contains("MCP") && said.contains("well-known"), "{said}");
}

#[test]
fn a_site_is_a_source_for_the_clients_commands() {
    let site = Site::new();
    let url = exported(&site).url;
    assert!(site.exits(0, &["list", &url]).contains("coffee"));
    assert!(site.exits(0, &["search", "coffee", &url]).contains("About remote/coffee."));
    assert_eq!(site.exits(0, &["get", &url, "coffee"]).trim(), "Grind.");
    site.exits(0, &["pull", &url, "--into", "pulled"]);
    assert!(site.at("pulled/tea/scripts/brew.sh").is_file());
    site.exits(0, &["add", &url, "coffee", "--yes"]);
    assert!(site.at(".agents/skills/coffee/SKILL.md").is_file());

    fs::remove_dir_all(site.at("public/.well-known/agent-skills")).unwrap();
    assert!(site.exits(0, &["get", &url, "coffee"]).contains("unverifiable"));
}

#[test]
fn a_site_cannot_lead_us_to_another_private_origin() {
    let site = Site::new();
    let (files, inside) = (exported(&site), Files::of(site.at("remote")));
    let target = format!("-> {}/coffee/SKILL.md", inside.url);
    site.put("public/.well-known/agent-skills/coffee/SKILL.md", &target);
    let said = site.exits(1, &["get", &files.url, "coffee", "-H", "X-Key: s3cret"]);
    assert!(said.contains("private address"), "{said}");
    assert_eq!(inside.requests(), "");
}

#[test]
fn an_upstream_gets_the_operators_credentials_and_never_a_callers() {
    let site = Site::new();
    let files = exported(&site);
    let hash = skillwire_protocol::Digest::of("callers-token").hex();
    site.put(
        "access.toml",
        &format!("[[caller]]\nname='a'\ntoken-sha256='{hash}'\nallow=['docs/coffee']"),
    );
    let root = format!("docs={}", files.url);
    let gateway = site.serve(&[&root, "--access=access.toml", "-H", "X-Key: s3cret"]);
    let listing =
        until_it_has("coffee", || gateway.call("callers-token", "skills/list", json!({})));
    assert!(!listing.contains("tea"), "{listing}");
    assert!(files.requests().contains("s3cret") && !files.requests().contains("callers-token"));
    assert_eq!(holding(&site.at("cache"), "s3cret"), [""; 0].map(PathBuf::from));
}

#[test]
fn gateways_that_point_at_each_other_settle() {
    let site = Site::new();
    site.skill("other/coffee", "Grind.");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let first = site.serve(&["remote", &format!("b=http://127.0.0.1:{port}/mcp"), "--refresh=0.1"]);
    let mut second = site.skillwire(&["serve", "other", "--transport=http", "--refresh=0.1"]);
    let second =
        site.start(second.arg(format!("--port={port}")).arg(format!("a={}", first.url("/mcp"))));
    // Each new skill arrives in a sync that has also seen whatever came back before it.
    for name in ["one", "two", "three"] {
        site.skill(&format!("other/{name}"), "New.");
        first.lists(&format!("skill://b/{name}/"));
        site.skill(&format!("remote/{name}-too"), "New.");
        second.lists(&format!("skill://a/{name}-too/"));
    }
    assert!(!first.lists("skill://b/coffee/").contains("skill://b/a/"));
    assert!(!second.lists("skill://a/billing/tea/").contains("skill://a/b/"));
}
