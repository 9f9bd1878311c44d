//! Section 10: a server that offers both dialects.

use serde_json::Value;
use skillwire_protocol::mcp::Era;

use crate::{
    Check,
    check::{Verdict, each, given, must, should},
    server::evidence::{Ask, Declared, Probe, View, Views},
    wire::INVALID_PARAMS,
};

const ONE_DIALECT: &str = "the server offers one dialect";
const EMPTY: &str = "the listing is empty";

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "dialect.get-by-parameter",
            "Answer `skills/get` by the proposal for `name` and by the extension for `uri`, whatever was declared.",
            get_by_parameter,
        ),
        should(
            "dialect.get-ambiguous",
            "Answer a `skills/get` with both parameters, or neither, with -32602.",
            get_ambiguous,
        ),
        should(
            "dialect.list-extension",
            "Give a client that declares the extension none of the proposal's fields.",
            list_extension,
        ),
        should(
            "dialect.list-proposal",
            "Give a client that declares only `skills` none of the extension's fields.",
            list_proposal,
        ),
        must(
            "dialect.list-merged",
            "Give a client that declares neither dialect entries that are valid in each.",
            list_merged,
        ),
        must(
            "dialect.list-private",
            "Mark each page \"private\" in the modern era if the shape of entries depends on the client.",
            list_private,
        ),
    ]
}

fn has_both(view: &View) -> Verdict {
    given(view.opening.dialects().len() == 2, ONE_DIALECT)
}

fn get_by_parameter(view: &View) -> Verdict {
    has_both(view)?;
    let by_name = view.by_name.iter().map(|get| (get, "content"));
    let gets = by_name.chain(view.by_uri.iter().map(|get| (get, "skill")));
    let verdicts = gets.map(|(get, key)| {
        get.succeeds()?;
        get.field(get.given_result()?, key, "there", |_| true)
    });
    each(verdicts, EMPTY)
}

fn get_ambiguous(probe: &Probe) -> Verdict {
    probe.of(&Ask::NoDialect)?.fails_with(INVALID_PARAMS)
}

fn list_extension(view: &View) -> Verdict {
    given(matches!(view.declared, Declared::Both | Declared::Extension), ONE_DIALECT)?;
    lacks(view, &["name", "description", "version", "metadata", "digest"])
}

fn list_proposal(view: &View) -> Verdict {
    given(view.declared == Declared::Proposal, ONE_DIALECT)?;
    lacks(view, &["uri", "frontmatter", "resources"])
}

fn lacks(view: &View, foreign: &[&str]) -> Verdict {
    has_both(view)?;
    let shape = view.shape();
    match foreign.iter().find(|key| shape.contains(**key)) {
        Some(key) => view.pages.first()?.wrong("no field of the other dialect", format!("`{key}`")),
        None => given(!shape.is_empty(), EMPTY),
    }
}

/// The checks of each dialect judge the values.
fn list_merged(view: &View) -> Verdict {
    has_both(view)?;
    given(view.declared == Declared::Neither, ONE_DIALECT)?;
    let verdicts = view.pages.items("skills").map(|(page, entry)| {
        let mut keys = ["name", "description", "uri", "frontmatter", "resources"].into_iter();
        keys.try_for_each(|key| page.field(entry, key, "there", |_: &Value| true))
    });
    each(verdicts, EMPTY)
}

fn list_private(Views(views): &Views) -> Verdict {
    let shapes: Vec<_> = views.iter().map(View::shape).filter(|shape| !shape.is_empty()).collect();
    let depends = shapes.windows(2).any(|pair| pair[0] != pair[1]);
    has_both(&views[0])?;
    given(
        depends && views[0].era() == Era::Modern,
        "no shape depends on the client in the modern era",
    )?;
    let verdicts = views.iter().flat_map(|view| &view.pages.all).map(|page| {
        page.field(page.given_result()?, "cacheScope", "\"private\"", |it| it == "private")
    });
    each(verdicts, EMPTY)
}
