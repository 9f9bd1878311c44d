//! Servers that break the specification in `spec/`.

use serde_json::{Value, json};

use crate::{
    Proof,
    script::{Call, GET, LIST, LISTEN, READ, Script, both, proposal, push, remove},
    sound::{Skill, digest, join},
};

fn rivals() -> Script {
    proposal().with(Skill::new("billing/returns")).with(Skill::new("support/returns"))
}

/// With no digests, which would show a wrong content as well.
fn undigested(script: Script) -> Script {
    script.entry(|it| remove(it, "digest")).omit("/digest")
}

fn is_unknown(call: &Call) -> bool {
    call.asks(GET, "no--such--skill")
}

#[rustfmt::skip]
pub(crate) fn listings() -> Vec<Proof> {
    let paged = || proposal().pages_of(3);
    let reversed = || proposal().edit("/skills", |it| it.as_array_mut().unwrap().reverse());
    vec![
        ("capability.advertised", proposal().omit("/capabilities/skills")),
        ("capability.advertised", proposal().omit("/capabilities/skills").when(|call| call.is_modern)),
        ("capability.advertised", proposal().set("/capabilities/skills", true)),
        ("capability.methods list.skills-array list.no-params",
            proposal().refuse(-32601, |call| call.method == LIST)),
        ("capability.methods error.unknown-code error.invalid-params",
            proposal().set("/skills", json!([])).refuse(-32601, |call| call.method == GET)),
        ("capability.undeclared-client",
            proposal().refuse(-32602, |call| call.opens() && call.is_undeclared())),
        ("capability.undeclared-client list.skills-array",
            proposal().refuse(-32021, |call| call.method == LIST && call.is_undeclared())),
        ("list.no-params", proposal().refuse(-32602, |call| call.method == LIST && call.params.is_null())),
        ("list.skills-array", proposal().set("/skills", Value::Null)),
        ("list.skills-array", proposal().set("/skills/3", "refunds")),
        ("list.name-required", proposal().entry(|it| remove(it, "name"))),
        ("list.name-required page.large", paged().entry(|it| it["name"] = 7.into())),
        ("list.name-unique", proposal().with(Skill::new("green-tea"))),
        ("list.description-required", proposal().entry(|it| remove(it, "description"))),
        ("list.description-required",
            proposal().entry(|it| it["description"] = Value::Null).when(|call| !call.is_modern)),
        ("list.description-useful", proposal().entry(|it| it["description"] = " ".into())),
        ("list.version-string get.version-matches", proposal().entry(|it| it["version"] = 1.1.into())),
        ("list.metadata-object", proposal().entry(|it| it["metadata"] = "team".into())),
        ("list.no-content", proposal().entry(|it| it["content"] = "Sign.".into())),
        ("list.no-content",
            proposal().entry(|it| it["metadata"]["text"] = Skill::new("refunds").body.into())),
        ("list.stable-order", reversed().when(|call| call.follows_get)),
        ("list.stable-order", reversed().when(|call| call.connection % 2 == 1)),
        ("page.cursor-accepted", paged().set("/nextCursor", 3)),
        ("page.cursor-accepted", paged().refuse(-32602, Call::has_cursor)),
        ("page.cursor-accepted page.complete list.name-unique page.invalid-cursor",
            paged().mistake(json!({}), Call::has_cursor)),
        ("page.complete list.name-unique page.large", paged().set("/nextCursor", "2")),
        ("page.complete", paged().edit("", |it| it["nextCursor"] = "4".into())
            .when(|call| call.method == LIST && call.has_cursor())),
        ("page.large", paged()),
        ("page.invalid-cursor page.large", paged().error("code", -32603).when(Call::has_cursor)),
        ("schema.proposal", proposal().edit("", |it| it["nextCursor"] = Value::Null)
            .when(|call| call.method == LIST)),
        ("schema.proposal", proposal().set("/capabilities/skills/listChanged", "yes")),
    ]
}

#[rustfmt::skip]
pub(crate) fn gets() -> Vec<Proof> {
    let path = |path: &'static str| proposal().set("/files/0/path", path);
    vec![
        ("get.listed-available", proposal().refuse(-32603, |call| call.asks(GET, "refunds"))),
        ("get.listed-available page.large",
            proposal().pages_of(1).refuse(-32603, |call| call.asks(GET, "refunds") && call.is_modern)),
        ("get.name-matches", proposal().got(|it| it["name"] = "Refunds".into())),
        ("get.content-required", proposal().got(|it| remove(it, "content"))),
        ("get.content-required", proposal().got(|it| it["content"] = json!([{"type": "text"}]))),
        ("get.content-required digest.offered", undigested(both()).got(|it| it["content"] = "# ref".into())),
        ("get.content-type-required", proposal().got(|it| remove(it, "content_type"))),
        ("get.content-markdown", proposal().got(|it| it["content_type"] = "text/html".into())),
        ("get.content-markdown",
            proposal().with(Skill { body: Skill::new("raw").head(), ..Skill::new("raw") })),
        ("get.version-matches", proposal().got(|it| it["version"] = "2".into())),
        ("get.version-repeated", proposal().got(|it| remove(it, "version"))),
        ("get.read-only", proposal().omit("/capabilities/skills/listChanged")
            .omit("/skills/1").when(|call| call.follows_get)),
        ("name.exact-wins get.name-matches digest.entry-matches", proposal()
            .with(Skill::new("green_tea"))
            .mistake(json!({"name": "green-tea"}), |call| call.asks(GET, "green_tea"))),
        ("files.shape", proposal().set("/files", json!({}))),
        ("files.shape", proposal().omit("/files/0/uri")),
        ("files.shape", path("logo.bin")),
        ("files.path-relative", path("../notes.md")),
        ("files.path-relative", path("/notes.md")),
        ("files.path-relative", proposal().got(|it| it["files"][0]["path"] = "forms/by%20post.md".into())),
        ("files.path-relative", proposal().got(|it| it["files"][0]["path"] = "forms\\by post.md".into())),
        ("files.supporting-only", proposal().set("/files", json!([]))),
        ("files.supporting-only", proposal()
            .got(|it| push(&mut it["files"], json!({"path": "SKILL.md", "uri": "skill://refunds/SKILL.md"})))),
        ("files.readable", proposal().omit("/capabilities/resources")),
        ("files.readable", proposal().refuse(-32602, |call| call.asks(READ, "logo.bin"))),
        ("error.unknown-fails", proposal().mistake(json!({"name": "refunds"}), is_unknown)),
        ("error.unknown-fails", proposal().respond("result", json!({})).when(is_unknown)),
        ("error.unknown-fails", proposal().mistake(json!({"name": "refunds"}), |call| call.params["name"] == "")),
        ("error.unknown-code", proposal().refuse(-32603, |call| call.asks(GET, "__proto__"))),
        ("error.unknown-code", proposal().refuse(-32603, is_unknown)),
        ("error.near-names", proposal().error("message", "No such skill")),
        ("error.ambiguous-name",
            rivals().mistake(json!({"name": "billing/returns"}), |call| call.params["name"] == "returns")),
        ("error.ambiguous-name", rivals().refuse(-32602, |call| call.params["name"] == "returns")),
        ("error.invalid-params", proposal().refuse(-32603, |call| call.params["name"] == 7)),
        ("error.internal get.listed-available", proposal().refuse(-32602, |call| call.asks(GET, "refunds"))),
        ("error.keeps-serving mcp.answers", proposal().twist(|_, reply| reply.exits = true).when(is_unknown)),
    ]
}

#[rustfmt::skip]
pub(crate) fn caching() -> Vec<Proof> {
    let notifying = || proposal().twist(|call, reply| reply.before.push(call.change().to_string()));
    vec![
        ("version.tracks-content digest.offered", undigested(proposal())
            .edit("/skills", |it| *it = json!([it[3]]))
            .set("/content", "Edited.").when(|call| call.connection % 2 == 1)),
        ("version.as-written", proposal().entry(|it| it["version"] = "1.1".into()).set("/version", "1.1")),
        ("digest.offered", proposal().entry(|it| remove(it, "digest"))),
        ("digest.offered", proposal().got(|it| remove(it, "digest"))),
        ("digest.format", proposal().entry(|it| it["digest"] = digest("")[7..].into())),
        ("digest.format", proposal().got(|it| it["digest"] = digest("").to_uppercase().into())),
        ("digest.matches-content", proposal().got(|it| it["digest"] = digest("").into())),
        ("digest.entry-matches", proposal().entry(|it| it["digest"] = digest("").into())),
        ("modern.result-type", proposal().got(|it| remove(it, "resultType"))),
        ("modern.result-type page.large", proposal().pages_of(3).omit("/resultType").when(Call::has_cursor)),
        ("modern.cache-hints", proposal().set("/ttlMs", -1).when(|call| call.method == LIST)),
        ("modern.cache-hints", proposal().got(|it| remove(it, "cacheScope"))),
        ("modern.private-scope", proposal().set("/cacheScope", "public")
            .entry(|it| it["hint"] = "more".into()).when(|call| call.declares_skills)),
        ("changed.advertised", proposal().set("/capabilities/skills", json!({})).announcing()),
        ("changed.sent", proposal().rewording()),
        ("changed.sent", proposal().refuse(-32601, |call| call.method == LISTEN)),
        ("changed.legacy-audience", notifying().when(|call| call.method == "initialize")),
        ("changed.legacy-audience", both().twist(|call, reply| reply.after.push(call.change()))
            .when(|call| call.method == GET && !call.is_modern)),
        ("changed.modern-subscribed", notifying().when(|call| call.method == GET && call.is_undeclared())),
        ("changed.modern-subscribed", notifying().when(|call| call.id == call.subscription && call.is_modern)),
    ]
}

#[rustfmt::skip]
pub(crate) fn dialects() -> Vec<Proof> {
    vec![
        ("dialect.get-by-parameter",
            both().refuse(-32602, |call| call.asks(GET, "green-tea") && call.declares_extension)),
        ("dialect.get-ambiguous", both().mistake(json!({"name": "refunds"}),
            |call| call.params.get("name").is_some() && call.params.get("uri").is_some())),
        ("dialect.list-extension portable.extra-keys",
            both().edit("/skills/3", |it| it["name"] = "refunds".into())),
        ("dialect.list-proposal", both().entry(|it| join(it, json!({"uri": "skill://refunds/SKILL.md"})))),
        ("dialect.list-merged ext.resources-required ext.get-matches",
            both().omit("/skills/3/resources").when(Call::is_undeclared)),
        ("dialect.list-private modern.private-scope", both().set("/cacheScope", "public")),
        // The TypeScript and Rust clients get just this listing.
        ("ext.get-matches",
            both().set("/skills/3/resources/2/digest", digest("")).when(Call::is_undeclared)),
    ]
}
