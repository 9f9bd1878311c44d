//! The published schemas are current, and take and refuse the right messages.

use std::{fs, path::Path};

use serde_json::{Value, json};
use skillwire_protocol::{proposal, schema};

fn is_valid(name: &str, message: &Value) -> bool {
    let (_, schema) = schema::all().into_iter().find(|(known, _)| *known == name).unwrap();
    jsonschema::draft202012::new(&schema).unwrap().is_valid(message)
}

#[test]
fn the_published_schemas_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas");
    for (name, schema) in schema::all() {
        let path = folder.join(format!("{name}.json"));
        let text = format!("{schema:#}\n");
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, &text).unwrap();
        }
        assert_eq!(fs::read_to_string(path).unwrap(), text, "stale: test with UPDATE_SCHEMAS=1");
    }
    let files = ["proposal", "extension"].map(|name| folder.join(name).read_dir().unwrap().count());
    assert_eq!(files.iter().sum::<usize>(), schema::all().len(), "a schema has no type behind it");
}

#[test]
fn the_proposals_example_messages_validate_and_round_trip() {
    let list = json!({"skills": [{
        "name": "api_error_handling",
        "description": "Patterns for consistent error handling across REST API endpoints. Use when building or reviewing API error responses, retry logic, or status code conventions.",
        "version": "1.2.0",
    }]});
    let request = json!({
        "jsonrpc": "2.0", "id": 1, "method": "skills/get", "params": {"name": "api_error_handling"},
    });
    let get = json!({
        "name": "api_error_handling",
        "version": "1.2.0",
        "content_type": "text/markdown",
        "content": "# API Error Handling Patterns\n\n## Overview\n\nAll API endpoints should follow consistent error handling...\n\n...",
    });
    assert!(is_valid("proposal/list-result", &list));
    assert!(is_valid("proposal/get-request", &request));
    assert!(is_valid("proposal/get-result", &get));
    assert_eq!(json!(serde_json::from_value::<proposal::ListResult>(list.clone()).unwrap()), list);
    assert_eq!(json!(serde_json::from_value::<proposal::GetResult>(get.clone()).unwrap()), get);
    assert!(!is_valid("extension/list-result", &list));
    assert!(!is_valid("extension/get-request", &request));
}

#[test]
fn wrong_shapes_are_refused() {
    let entry = |name: &str, resources: Value| {
        json!({"skill": {
            "uri": "skill://tea/SKILL.md",
            "frontmatter": {"name": name, "description": "Brews tea."},
            "resources": resources,
        }})
    };
    assert!(is_valid("extension/get-result", &entry("tea", json!("dynamic"))));
    let short_digest = json!([{"uri": "skill://tea/SKILL.md", "digest": "sha256:ab", "size": 1}]);
    for (name, message) in [
        ("extension/get-result", entry("Tea", json!("dynamic"))),
        ("extension/get-result", entry("tea", json!([]))),
        ("extension/get-result", entry("tea", short_digest)),
        ("proposal/list-result", json!({"skills": [{"name": "tea"}]})),
        ("proposal/list-result", json!({"skills": [], "nextCursor": null})),
        ("proposal/list-result", json!({"skills": [], "cacheScope": null})),
        ("proposal/list-request", json!({"jsonrpc": "2.0", "id": null, "method": "skills/list"})),
    ] {
        assert!(!is_valid(name, &message), "{name} took {message}");
    }
}
