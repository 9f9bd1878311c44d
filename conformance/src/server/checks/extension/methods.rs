//! Listing Skills, and Getting a Skill.

use std::collections::HashMap;

use serde_json::Value;

use super::common;
use crate::{
    Check,
    check::{Verdict, must, should, show, some},
    server::evidence::{Listing, Skill},
    wire::{GET, LIST, READ_DIRECTORY},
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        must("ext.list-array", "Return `skills`, an array of entries.", common::skills_array),
        must(
            "ext.list-once",
            "List each `uri` once, and split no entry across pages.",
            common::keys_unique,
        ),
        must(
            "ext.list-pages",
            "Answer each `nextCursor` with the next page, until a page has none.",
            list_pages,
        ),
        should(
            "ext.list-invalid-cursor",
            "Answer a cursor that cannot be interpreted with -32602.",
            common::invalid_cursor,
        ),
        must(
            "ext.get-available",
            "Answer `skills/get` with `skill`, an entry, for every skill that is served.",
            get_available,
        ),
        must(
            "ext.get-matches",
            "Return from `skills/get` the entry that the listing has.",
            get_matches,
        ),
        should("ext.get-no-cursor", "Put no cursor on a result of `skills/get`.", get_no_cursor),
        must(
            "ext.result-type",
            "In the modern era, set `resultType` to \"complete\" on the results of all three methods.",
            |exchange| common::result_type(exchange, &[LIST, GET, READ_DIRECTORY]),
        ),
        must(
            "ext.cache-hints",
            "In the modern era, put `ttlMs` and `cacheScope` on results of `skills/list` and `skills/get`.",
            |exchange| common::cache_hints(exchange, &[LIST, GET]),
        ),
    ]
}

fn list_pages(listing: &Listing) -> Verdict {
    common::ends(&listing.pages)?;
    common::cursors_accepted(&listing.pages)
}

fn get_available(Skill { get, .. }: &Skill) -> Verdict {
    get.succeeds()?;
    get.field(get.given_result()?, "skill", "an object", Value::is_object)
}

fn get_matches(Skill { entry, get, .. }: &Skill) -> Verdict {
    let skill = some(get.given_result()?.get("skill"), "no entry came")?;
    for key in ["uri", "frontmatter", "resources"] {
        let (listed, got) = (&entry.value[key], &skill[key]);
        let (expected, actual) = match (listed.as_array(), got.as_array()) {
            (Some(listed), Some(got)) => match manifest_difference(listed, got) {
                Some(difference) => difference,
                None => continue,
            },
            _ if listed == got => continue,
            _ => (Some(listed), skill.get(key)),
        };
        return get.wrong(format!("{} in `{key}`, as listed", show(expected)), show(actual));
    }
    Ok(())
}

/// A manifest is a set, so the order of its items is free.
fn manifest_difference<'a>(
    one: &'a [Value],
    other: &'a [Value],
) -> Option<(Option<&'a Value>, Option<&'a Value>)> {
    let by_uri =
        |items: &'a [Value]| items.iter().map(|it| (&it["uri"], it)).collect::<HashMap<_, _>>();
    let promise = |item: Option<&'a Value>| item.map(|it| (&it["digest"], it["size"].as_f64()));
    let (ones, others) = (by_uri(one), by_uri(other));
    let pairs = one
        .iter()
        .chain(other)
        .map(|it| (ones.get(&it["uri"]).copied(), others.get(&it["uri"]).copied()));
    pairs.into_iter().find(|(one, other)| promise(*one) != promise(*other))
}

fn get_no_cursor(Skill { get, .. }: &Skill) -> Verdict {
    match get.given_result()?.get("nextCursor") {
        Some(cursor) => get.wrong("no `nextCursor`", cursor),
        None => Ok(()),
    }
}
