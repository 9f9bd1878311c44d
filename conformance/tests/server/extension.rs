//! Servers that break the extension's specification.

use serde_json::{Value, json};

use crate::{
    Proof,
    script::{Call, EXTENSION, GET, LIST, READ, READ_DIRECTORY, Script, extension, push, remove},
    sound::{Skill, digest},
};

fn odd() -> Skill {
    Skill::new("odd")
}

fn field(key: &str, value: impl Into<Value>) -> Script {
    extension().with(odd().field(key, value))
}

fn head(head: &str) -> Script {
    extension().with(Skill { head: Some(head.into()), ..odd() })
}

/// Changes the manifest of `refunds`: `SKILL.md`, `forms/by post.md` and `logo.bin`.
fn manifest(edit: fn(&mut Value)) -> Script {
    extension().entry(move |entry| edit(&mut entry["resources"]))
}

fn without_directories(script: Script) -> Script {
    script.set("/capabilities/extensions", json!({EXTENSION: {}}))
}

#[rustfmt::skip]
pub(crate) fn entries() -> Vec<Proof> {
    let many = (0..512).fold(odd(), |skill, n| skill.file(&n.to_string(), ""));
    let mentioning = Skill { body: "See `refs/more.md`.".into(), ..odd().file("refs/more.md", "More.") };
    vec![
        ("ext.format-frontmatter", head("")),
        ("ext.format-frontmatter", head("---\nname: odd\ndescription: Use when: asked\n---\n")),
        ("ext.format-frontmatter ext.frontmatter-identical", head("---\nname: odd\n---\n")),
        ("ext.format-name", extension().with(Skill::new("Odd"))),
        ("ext.format-name", extension().with(Skill::new("odd_one"))),
        ("ext.format-name", extension().with(Skill::new("odd--one"))),
        ("ext.format-name", extension().with(Skill::new(&"o".repeat(65)))),
        ("ext.format-description", field("description", "")),
        ("ext.format-description", field("description", "x".repeat(1025))),
        ("ext.format-optional", field("compatibility", "x".repeat(501))),
        ("ext.format-optional", field("metadata", json!(["a"]))),
        ("ext.format-strings", field("metadata", json!({"rank": 1}))),
        ("ext.uri-form ext.uri-prefix", extension().with(Skill { root: "skills/odd".into(), ..odd() })),
        ("ext.uri-form ext.get-available ext.manifest-self ext.file-readable",
            extension().entry(|it| it["uri"] = "skill://refunds".into())),
        ("ext.uri-name", field("name", "even")),
        ("ext.uri-encoding", extension().with(odd().file("two words.md", ""))),
        ("ext.uri-encoding", extension().with(odd().file("c#.md", ""))),
        ("ext.uri-prefix", extension().with(Skill::new("my team/odd"))),
        ("ext.resource-metadata", extension().set("/contents/0/mimeType", "text/plain")),
        ("ext.resource-metadata",
            extension().set("/resources/3/name", "SKILL.md").when(|call| call.method == "resources/list")),
        ("ext.resource-meta-prefix", extension().set("/resources/3/_meta", json!({"license": "MIT"}))),
        ("ext.frontmatter-required ext.frontmatter-identical ext.resource-metadata",
            extension().entry(|it| remove(it, "frontmatter"))),
        ("ext.frontmatter-identical", extension().entry(|it| remove(&mut it["frontmatter"], "license"))),
        ("ext.frontmatter-identical", extension().entry(|it| it["frontmatter"]["author"] = "me".into())),
        ("ext.frontmatter-identical",
            extension().entry(|it| it["frontmatter"]["metadata"]["version"] = "1.1".into())),
        ("ext.frontmatter-identical", extension().with(odd().written("beta", "true", "true"))),
        ("ext.frontmatter-identical",
            extension().with(Skill { is_dynamic: true, ..odd().written("tags", "[a, b]", json!(["b", "a"])) })),
        ("ext.name-unique", extension().with(Skill::new("support/refunds"))),
        ("ext.resources-required", extension().entry(|it| remove(it, "resources"))),
        ("ext.resources-required", manifest(|it| *it = "static".into())),
        ("ext.resources-required", manifest(|it| *it = Value::Null).when(Call::is_undeclared)),
        ("ext.manifest-items", manifest(|it| remove(&mut it[2], "size"))),
        ("ext.manifest-items", manifest(|it| it[2]["size"] = "3".into())),
        ("ext.manifest-items ext.file-digest",
            manifest(|it| it[2]["digest"] = it[2]["digest"].as_str().unwrap()[7..].into())),
        ("ext.manifest-self ext.manifest-complete", manifest(|it| remove(it, "0"))),
        ("ext.manifest-once", manifest(|it| { let again = it[2].clone(); push(it, again) })),
        ("ext.manifest-inside", manifest(|it| push(it, item("skill://refunds-old/notes.md")))),
        ("ext.manifest-inside", manifest(|it| push(it, item("skill://refunds/%2E%2E/notes.md")))),
        ("ext.manifest-complete", manifest(|it| remove(it, "1"))),
        ("ext.manifest-complete", without_directories(extension().with(mentioning))
            .omit("/skills/4/resources/1").omit("/skill/resources/1").when(|call| call.asks(GET, "odd/SKILL.md"))),
        ("ext.manifest-nested", without_directories(extension())
            .omit("/skills/0/resources/2")
            .omit("/skill/resources/2").when(|call| call.asks(GET, "green-tea/SKILL.md"))),
        ("ext.limits", without_directories(extension().with(many)).refuse(-32601, |call| call.is_modern)),
        ("ext.limits ext.file-size", manifest(|it| it[2]["size"] = (16 << 20).into())),
        ("schema.extension", extension().with(Skill::new("th%C3%A9").field("name", "thé"))),
    ]
}

fn item(uri: &str) -> Value {
    json!({"uri": uri, "digest": digest(""), "size": 0})
}

#[rustfmt::skip]
pub(crate) fn methods() -> Vec<Proof> {
    let paged = || extension().pages_of(3);
    let refunds = || json!({"uri": "skill://refunds/SKILL.md"});
    let in_root = |call: &Call| call.asks(READ_DIRECTORY, "refunds");
    vec![
        ("ext.declared", extension().omit("/capabilities/extensions").when(|call| call.is_modern)),
        ("ext.declared", extension().set("/capabilities/extensions", json!({EXTENSION: true}))),
        ("ext.declared", extension().set("/capabilities/extensions", json!({EXTENSION: {"directoryRead": 1}}))),
        ("ext.resources-declared", extension().omit("/capabilities/resources")),
        ("ext.methods ext.list-array", extension().refuse(-32601, |call| call.method == LIST && call.is_modern)),
        ("ext.methods portable.legacy-declaration",
            extension().refuse(-32601, |call| call.method != "initialize")),
        ("ext.methods ext.get-available ext.error-unknown-skill ext.error-invalid-params",
            extension().refuse(-32601, |call| call.method == GET)),
        ("ext.list-array", extension().omit("/skills")),
        ("ext.list-array", paged().set("/skills", json!({})).when(Call::has_cursor)),
        ("ext.list-array", extension().refuse(-32603, |call| call.method == LIST && call.follows_get)),
        ("ext.list-array", extension().set("/skills", Value::Null).when(|call| call.follows_get)),
        ("ext.list-once", paged().set("/nextCursor", "2").when(|call| call.method == LIST)),
        ("ext.list-pages", paged().refuse(-32602, |call| call.method == LIST && call.has_cursor())),
        ("ext.list-pages", paged().edit("", |it| it["nextCursor"] = "4".into())
            .when(|call| call.method == LIST && call.has_cursor())),
        ("ext.list-invalid-cursor", paged().error("code", -32603).when(Call::has_cursor)),
        ("ext.get-available", paged().refuse(-32602, |call| call.asks(GET, "//refunds/SKILL.md"))),
        ("ext.get-available", extension().omit("/skill")),
        ("ext.get-matches", extension().set("/skill/frontmatter/license", "ISC")),
        ("ext.get-matches", extension().set("/skill/resources/2/size", 4)),
        ("ext.get-matches", extension().mistake(refunds(), |call| call.asks(GET, "daily/SKILL.md"))),
        ("ext.get-no-cursor",
            extension().edit("", |it| it["nextCursor"] = "1".into()).when(|call| call.method == GET)),
        ("ext.result-type", extension().omit("/resultType").when(|call| call.method == READ_DIRECTORY)),
        ("ext.result-type", paged().set("/resultType", "partial").when(Call::has_cursor)),
        ("ext.cache-hints", extension().omit("/ttlMs").when(|call| call.method == GET)),
        ("ext.cache-hints", extension().set("/cacheScope", "shared").when(|call| call.method == LIST)),
        ("ext.file-readable", extension().refuse(-32602, |call| call.asks(READ, "by%20post.md"))),
        ("ext.file-readable", extension().set("/contents/0/blob", "not base64!")),
        ("ext.file-readable", extension().set("/contents", json!([])).when(|call| call.asks(READ, "daily/SKILL.md"))),
        ("ext.file-size", manifest(|it| it[1]["size"] = "Señor, sign here.\r\n".chars().count().into())),
        ("ext.file-digest", manifest(|it| it[2]["digest"] = digest("AJ//").into()).pages_of(1)),
        ("ext.file-digest", extension().set("/contents/0/blob", "AAAA").when(|call| !call.is_modern)),
        ("ext.file-digest ext.file-size", extension()
            .edit("/contents/0/text", |it| *it = it.as_str().unwrap().replace('\r', "").into())),
        ("ext.file-digest", extension().with(Skill { is_listed: false, ..odd().file("a.bin", [255; 3]) })
            .set("/contents/0/blob", "AAAA").when(|call| call.asks(READ, "a.bin"))),
        ("ext.directory-read", extension().refuse(-32602, |call| call.asks(READ_DIRECTORY, "forms"))),
        ("ext.directory-read", extension().pages_of(2)
            .refuse(-32602, |call| call.method == READ_DIRECTORY && call.has_cursor())),
        ("ext.directory-complete", extension().omit("/resources/2").when(in_root)),
        ("ext.directory-direct", extension().set("/resources/1/uri", "skill://refunds/forms/").when(in_root)),
        ("ext.directory-direct", extension()
            .edit("/resources", |it| push(it, json!({"uri": "skill://refunds/forms/by%20post.md", "name": "x"})))
            .when(in_root)),
        ("ext.directory-metadata", extension().omit("/resources/1/mimeType").when(in_root)),
        ("ext.directory-metadata", extension().omit("/resources/0/name").when(in_root)),
        ("ext.error-unknown-skill", extension().error("code", -32002).when(|call| call.asks(GET, "SKILL.md"))),
        ("ext.error-unknown-skill", extension().mistake(refunds(), |call| call.asks(GET, ".md") && !call.asks(GET, "SKILL.md"))),
        ("ext.error-unknown-skill", extension()
            .mistake(json!({"uri": "skill://green-tea/SKILL.md"}), |call| call.asks(GET, "/green-tea/SKILL.md"))),
        ("ext.error-unknown-file", extension().error("code", -32002).when(|call| call.method == READ)),
        ("ext.error-unknown-file", extension().respond("result", json!({"contents": []}))
            .when(|call| call.asks(READ, "no-such-file.md"))),
        ("ext.error-not-directory", extension().respond("result", json!({"resources": []}))
            .when(|call| call.asks(READ_DIRECTORY, "SKILL.md"))),
        ("ext.error-invalid-params", extension().refuse(-32603, |call| call.params["uri"] == 7)),
        ("ext.error-message", extension().error("message", "")),
    ]
}
