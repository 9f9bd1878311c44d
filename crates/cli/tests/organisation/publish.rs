//! The well-known index of `serve`, and `export`.

use std::fs;

use serde_json::{Value, json};
use skillwire_protocol::Digest;

use crate::{Serving, Site};

const INDEX: &str = "/.well-known/agent-skills/index.json";

fn index(server: &Serving, path: &str, token: &str) -> Vec<Value> {
    let response = server.fetch(&format!("GET {path}"), token, "");
    let body: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
    body["skills"].as_array().expect(&response).clone()
}

fn names(server: &Serving, path: &str, token: &str) -> Vec<Value> {
    index(server, path, token).iter().map(|entry| entry["name"].clone()).collect()
}

fn site() -> Site {
    let site = Site::new();
    site.put("remote/billing/tea/notes.md", "Warm the pot.");
    site.skill("remote/legal/holds", "Keep it all.");
    site
}

#[test]
fn replicas_and_an_export_agree_on_every_digest() {
    let (one, other) = (site(), site());
    let listed = index(&one.serve(&["remote"]), INDEX, "");
    assert_eq!(listed.len(), 2);
    assert_eq!(listed, index(&other.serve(&["remote"]), &format!("/mcp{INDEX}"), ""));
    one.exits(0, &["export", "remote", "--out=public"]);
    for entry in listed {
        let path = format!("public/.well-known/agent-skills/{}", entry["url"].as_str().unwrap());
        assert_eq!(Digest::of(fs::read(one.at(&path)).unwrap()).to_string(), entry["digest"]);
    }
}

#[test]
fn a_copy_that_is_current_is_not_sent_again() {
    let site = site();
    let server = site.serve(&["remote"]);
    let head = server.fetch(&format!("HEAD {INDEX}"), "", "");
    assert!(head.ends_with("\r\n\r\n"), "{head}");
    let etag = head.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    let again =
        || server.fetch(&format!("GET {INDEX} HTTP/1.0\r\nIf-None-Match: {etag}\r\nX:"), "", "");
    assert!(again().contains(" 304 "));
    site.tea(2);
    crate::until_it_has(" 200 ", again);
}

#[test]
fn access_rules_cover_the_index_and_a_prefix_only_narrows_it() {
    let site = site();
    let hash = Digest::of("token").hex();
    site.put(
        "access.toml",
        &format!("[[caller]]\nname='a'\ntoken-sha256='{hash}'\nallow=['billing/**']"),
    );
    let server = site.serve(&["remote", "--access=access.toml"]);
    assert!(server.fetch(&format!("GET {INDEX}"), "", "").contains(" 401 "));
    assert!(server.fetch(&format!("GET {INDEX}"), "token", "").contains("cache-control: private"));
    for path in [INDEX, "/.well-known/skills/index.json", &format!("/in/billing/mcp{INDEX}")] {
        assert_eq!(names(&server, path, "token"), ["tea"]);
    }
    assert_eq!(names(&server, &format!("/in/legal{INDEX}"), "token"), [""; 0]);
    for path in ["/.well-known/skills/holds/SKILL.md", "/.well-known/agent-skills/holds/SKILL.md"] {
        assert!(server.fetch(&format!("GET {path}"), "token", "").contains(" 404 "));
    }
    let resource = server.call("token", "resources/read", json!({"uri": "skill://index.json"}));
    assert!(resource.contains("skill://billing/tea/SKILL.md") && !resource.contains("holds"));
}

#[test]
fn a_prefix_narrows_mcp_too() {
    let site = site();
    let server = site.serve(&["remote"]);
    let listed = site.exits(0, &["list", &server.url("/in/legal/mcp")]);
    assert!(listed.contains("holds") && !listed.contains("tea"), "{listed}");
}

#[test]
fn a_second_export_changes_only_what_changed_and_deletes_only_its_own() {
    let site = site();
    let export = || site.exits(0, &["export", "remote", "--out=remote/public"]);
    export();
    site.put("remote/public/.well-known/skills/holds/mine.txt", "Mine.");
    assert!(export().contains("2 skills in remote/public: 0 files written"));
    fs::remove_dir_all(site.at("remote/legal")).unwrap();
    assert!(export().contains("2 files written"));
    assert!(!site.at("remote/public/.well-known/skills/holds/SKILL.md").exists());
    assert!(site.at("remote/public/.well-known/skills/holds/mine.txt").exists());
}

#[test]
fn a_redirect_to_a_name_that_only_the_proxy_knows_goes_through_the_proxy() {
    use std::io::{BufRead, BufReader, Write};
    for (target, is_followed) in [
        ("https://cdn.invalid", true),
        ("https://wiki.internal", false),
        ("https://10.0.0.1", false),
    ] {
        // One listener is the site, and the proxy too. It connects to nothing.
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (seen, requests) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let _ = seen.send(head.join("\n"));
                let _ = write!(
                    stream,
                    "HTTP/1.1 302 Found\r\nLocation: {target}/index.json\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                );
            }
        });
        let site = Site::new();
        let mut list = site.skillwire(&["list", &format!("{url}/index.json")]);
        assert!(!list.env("HTTPS_PROXY", &url).output().unwrap().status.success());
        assert_eq!(
            requests.try_iter().any(|it| it.starts_with("CONNECT ")),
            is_followed,
            "{target}"
        );
    }
}
