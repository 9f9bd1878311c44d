//! What an access file hides stays hidden, and only an admin sees the server's own affairs.

use serde_json::json;
use skillwire_protocol::Digest;

use crate::{Site, until_it_has};

fn caller(token: &str, rules: &str) -> String {
    format!("[[caller]]\nname = '{token}'\ntoken-sha256 = '{}'\n{rules}\n", Digest::of(token).hex())
}

#[test]
fn an_edit_moves_no_other_skill() {
    let site = Site::new();
    site.put("remote/hr-tools/SKILL.md", "---\nname: hr\ndescription: People.\n---\nHire.");
    site.skill("remote/hr-tools/pay", "Private.");
    let server = site.serve(&["remote"]);
    server.lists("\"uri\":\"skill://hr/pay/SKILL.md\",\"front");
    site.tea(2);
    assert!(!server.lists("\"2\"").contains("skill://hr-tools"));
}

#[test]
fn a_deny_holds_in_either_unicode_form_and_one_that_matches_nothing_is_named() {
    let site = Site::new();
    site.skill("remote/cafe\u{301}/pay", "Private.");
    site.skill("remote/th\u{e9}/bonus", "Private.");
    site.skill("remote/d\u{e9}mo/draft", "Private.");
    let rules = "allow = ['**']\ndeny = ['caf\u{e9}/**', 'the\u{301}', 'secrte/**']";
    site.put("access.toml", &caller("a", rules));
    let server = site.serve(&["remote", "--access=access.toml", "--exclude=de\u{301}mo"]);
    let listing = server.call("a", "skills/list", json!({}));
    assert!(
        listing.contains("tea") && ["pay", "bonus", "draft"].iter().all(|it| !listing.contains(it))
    );
    assert_eq!(
        server.logs("\"secrte/**\", which matches nothing").matches("matches nothing").count(),
        1
    );
    std::fs::rename(site.at("remote/th\u{e9}"), site.at("remote/moved")).unwrap();
    until_it_has("2", || server.logs("").matches("matches nothing").count().to_string());
}

#[test]
fn with_a_public_url_status_and_paths_need_an_admin() {
    let site = Site::new();
    let root = site.at("remote").display().to_string();
    for (options, is_shown) in
        [(&[][..], true), (&["--public-url=https://skills.example.com"], false)]
    {
        let server = site.serve(&[&[&*root], options].concat());
        server.serves_tea(1);
        for page in ["/-/status", "/-/skill/billing/tea"] {
            assert_eq!(
                server.fetch(&format!("GET {page}"), "", "").contains(&root),
                is_shown,
                "{page}"
            );
        }
    }
}

#[test]
fn an_admin_with_narrow_globs_sees_their_own_findings_and_nothing_of_others() {
    skillwire_testing::needs!(Git);
    let site = Site::new();
    site.put("remote/billing/broken/SKILL.md", "");
    site.put("remote/legal/lawsuit/SKILL.md", "");
    site.commit("");
    site.skill("mergers/offer", "Private.");
    let admin = |token, glob| caller(token, &format!("admin = true\nallow = ['{glob}']"));
    site.put("access.toml", &(admin("narrow", "team/billing/**") + &admin("wide", "**")));
    let server =
        site.serve(&[&format!("team={}", site.source()), "board=mergers", "--access=access.toml"]);
    server.call(
        "wide",
        "tools/call",
        json!({"name": "list_skills", "arguments": {"query": "layoffs"}}),
    );
    let [narrow, wide] = ["narrow", "wide"].map(|token| server.fetch("GET /-/status", token, ""));
    assert!(narrow.contains("billing/broken"), "{narrow}");
    for hidden in ["lawsuit", "mergers", "<b>board", "layoffs"] {
        assert!(wide.contains(hidden) && !narrow.contains(hidden), "{hidden}");
    }
}
