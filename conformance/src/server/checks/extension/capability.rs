//! Capability Negotiation.

use serde_json::Value;
use skillwire_protocol::{Dialect::Extension, mcp::Era};

use super::common;
use crate::{
    Check,
    check::{Verdict, each, given, must},
    server::evidence::{Greeting, Greetings, Opening},
    wire::EXTENSION,
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "ext.declared",
            "Declare the extension under `extensions` as an object, with `directoryRead` a boolean if it is there.",
            declared,
        ),
        must(
            "ext.resources-declared",
            "Declare the `resources` capability too.",
            resources_declared,
        ),
        must("ext.methods", "Implement `skills/list` and `skills/get`.", common::methods),
    ]
}

fn declared(Greetings(greetings): &Greetings) -> Verdict {
    let era = |Greeting { opening, unadvertised, .. }: &Greeting| {
        let (exchange, extensions) = (&opening.0, &opening.capabilities()["extensions"]);
        // The legacy era has no `extensions`, so a server need not declare one there.
        let lists_anyway = exchange.era == Era::Modern
            && unadvertised
                .iter()
                .flat_map(|list| list.items("skills"))
                .any(|it| it.get("frontmatter").is_some());
        given(
            lists_anyway || opening.capability(Extension).is_some(),
            "the server does not declare the extension",
        )?;
        exchange.field(extensions, EXTENSION, "an object", Value::is_object)?;
        match extensions[EXTENSION]["directoryRead"] {
            Value::Null => Ok(()),
            _ => exchange.field(
                &extensions[EXTENSION],
                "directoryRead",
                "a boolean",
                Value::is_boolean,
            ),
        }
    };
    each(greetings.iter().filter(|greeting| greeting.is_open).map(era), "no connection opened")
}

fn resources_declared(opening: &Opening) -> Verdict {
    opening.0.field(opening.capabilities(), "resources", "an object", Value::is_object)
}
