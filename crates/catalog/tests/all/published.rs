use serde_json::{Value, json};

use crate::Fixture;

/// Each skill that is passed over, and why.
fn passed_over(fixture: &Fixture) -> Vec<String> {
    let snapshot = fixture.builder().as_published(true).scan().unwrap();
    let marked = snapshot.skills().filter_map(|it| Some((it.folder(), it.passed_over()?)));
    marked.map(|(folder, reason)| format!("{folder}: {reason}")).collect()
}

fn with_manifest(folders: &[&str], path: &str, manifest: Value) -> Fixture {
    let fixture = Fixture::of(folders);
    fixture.write(path, manifest.to_string());
    fixture
}

#[test]
fn fixtures_templates_and_internal_skills_are_marked_only_when_asked() {
    let fixture = Fixture::of(&[
        "lib/__fixtures__/a",
        "skills/tea",
        "skills/tea/examples/b",
        "template",
        "templates/c",
        "tests/e2e/d",
        // These only speak of tests and templates.
        "examples/e",
        "skills/mail-template",
        "skills/test/f",
        "skills/tests",
    ]);
    for (name, flag) in [("mine", "true"), ("quoted", "'true'"), ("yours", "false")] {
        let text =
            format!("---\nname: {name}\ndescription: A.\nmetadata:\n  internal: {flag}\n---\n");
        fixture.write(&format!("{name}/SKILL.md"), text);
    }
    assert_eq!(
        passed_over(&fixture),
        [
            "lib/__fixtures__/a: test fixture",
            "mine: internal",
            "quoted: internal",
            "skills/tea/examples/b: test fixture",
            "template: template",
            "templates/c: template",
            "tests/e2e/d: test fixture",
        ]
    );
    assert!(fixture.builder().scan().unwrap().skills().all(|it| it.passed_over().is_none()));
}

#[test]
fn a_plugins_paths_add_to_its_skills_folder_unless_they_pick_from_it() {
    let folders = [".agents/skills/dev", "more/a", "skills/hot/tea", "skills/old/jam"];
    for path in [".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "plugin.json"] {
        let adds = with_manifest(&folders, path, json!({"skills": "./more/"}));
        assert_eq!(passed_over(&adds), [".agents/skills/dev: unlisted"]);
        let picks = with_manifest(&folders[2..], path, json!({"skills": ["./skills/hot/tea"]}));
        assert_eq!(passed_over(&picks), ["skills/old/jam: unlisted"]);
    }
}

#[test]
fn a_marketplace_leads_to_its_plugins_and_their_manifests() {
    let plugins = json!([
        {"source": "a"},
        {"source": {"source": "local", "path": "./tests/b"}},
        {"source": "./solo"},
        {"source": {"source": "github", "repo": "drafts/c", "path": "drafts"}},
    ]);
    let fixture = with_manifest(
        &["drafts/skills/c", "plugins/a/extra/a", "skills/d", "solo", "tests/b/skills/b"],
        ".claude-plugin/marketplace.json",
        json!({"metadata": {"pluginRoot": "./plugins"}, "plugins": plugins}),
    );
    fixture.write("plugins/a/.claude-plugin/plugin.json", r#"{"skills": ["./extra"]}"#);
    assert_eq!(passed_over(&fixture), ["drafts/skills/c: unlisted"]);
}

#[test]
fn a_skill_is_meant_if_any_host_would_load_it() {
    let folders =
        ["a/skills/a", "a/skills/b", "alone/skills/c", "skills/d", "skills/d/e", "skills/f"];
    let plugins =
        json!({"plugins": [{"source": "./a"}, {"source": "./", "skills": ["./skills/d"]}]});
    let fixture = with_manifest(&folders, ".claude-plugin/marketplace.json", plugins);
    fixture.write("a/.cursor-plugin/plugin.json", r#"{"skills": ["skills/a"]}"#);
    fixture.write("a/.claude-plugin/plugin.json", "{}").write("alone/plugin.json", "{}");
    assert_eq!(passed_over(&fixture), ["skills/f: unlisted"]);
}

#[test]
fn a_manifest_that_is_broken_or_leads_nowhere_costs_no_skill() {
    for text in ["{", "[]", "{}", r#"{"skills": [1, "./gone"], "plugins": [1, {"source": []}]}"#] {
        let fixture = Fixture::of(&["a", "b/c"]);
        fixture.write(".claude-plugin/plugin.json", text);
        fixture.write(".claude-plugin/marketplace.json", text);
        assert_eq!(passed_over(&fixture), [""; 0], "{text}");
    }
    assert_eq!(passed_over(&Fixture::of(&["tests/a", "template"])), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_manifest_reaches_through_links_but_never_outside_the_root() {
    let plugins =
        json!({"plugins": [{"source": "../out"}, {"source": "./out"}, {"source": "./in"}]});
    let fixture = with_manifest(&["a", "b"], ".claude-plugin/marketplace.json", plugins);
    fixture.write("../out/plugin.json", r#"{"skills": "../root/a"}"#);
    fixture.link("out", "../out").link("in/skills/b", "../../b");
    assert_eq!(passed_over(&fixture), ["a: unlisted"]);
}
