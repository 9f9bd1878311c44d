//! Section 2: the capability.

use serde_json::Value;
use skillwire_protocol::Dialect::Proposal;

use super::common;
use crate::{
    Check,
    check::{Verdict, each, given, must, some},
    server::evidence::{Declared, Greeting, Greetings, Views},
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "capability.advertised",
            "Include `skills`, an object, in the capabilities of each era that offers skills.",
            advertised,
        )
        .vital(),
        must("capability.methods", "Answer both `skills/list` and `skills/get`.", common::methods),
        must(
            "capability.undeclared-client",
            "Serve a client that has not declared `skills`.",
            undeclared_client,
        ),
    ]
}

fn advertised(Greetings(greetings): &Greetings) -> Verdict {
    let has_none = greetings.iter().all(|greeting| greeting.opening.dialects().is_empty());
    let era = |Greeting { opening, unadvertised, .. }: &Greeting| {
        let entries = unadvertised.iter().flat_map(|list| list.items("skills"));
        let lists_anyway =
            entries.take(1).any(|entry| entry.get("name").is_some() && entry.get("uri").is_none());
        let is_due = has_none || lists_anyway || opening.capability(Proposal).is_some();
        given(is_due, "the server offers only the extension")?;
        let kind =
            if has_none { "an object, or the extension to be declared" } else { "an object" };
        opening.0.field(opening.capabilities(), "skills", kind, Value::is_object)
    };
    each(greetings.iter().filter(|greeting| greeting.is_open).map(era), "no connection opened")
}

fn undeclared_client(Views(views): &Views) -> Verdict {
    let bare = views.iter().find(|view| view.declared == Declared::Neither);
    let bare = some(bare, "the server had stopped answering")?;
    bare.opening.0.succeeds()?;
    bare.opening
        .0
        .field(bare.opening.capabilities(), "skills", "there for any client", |it| !it.is_null())?;
    // What it refuses to all is the matter of other checks.
    given(views[0].pages.is_whole(), "the server gives no client a listing")?;
    bare.pages.first()?.succeeds()?;
    let mut gets = views.iter().filter_map(|view| view.by_name.as_ref());
    match &bare.by_name {
        Some(get) if gets.any(|get| get.result().is_some()) => get.succeeds(),
        _ => Ok(()),
    }
}
