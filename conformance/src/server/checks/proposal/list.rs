//! Section 3: listing skills.

use std::collections::HashMap;

use serde_json::Value;

use super::common;
use crate::{
    Check,
    check::{Verdict, each, given, must, should, show, some},
    server::evidence::{Ask, Entry, Probe, Skill, Views},
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "list.no-params",
            "Accept `skills/list` with `params` absent, empty, or holding only `_meta`.",
            no_params,
        ),
        must("list.skills-array", "Return `skills`, an array of entries.", common::skills_array),
        must(
            "list.name-required",
            "Give each entry a `name` that is a string and not empty.",
            name_required,
        ),
        must(
            "list.name-unique",
            "Give no two skills in a listing the same `name`.",
            common::keys_unique,
        ),
        must(
            "list.description-required",
            "Give each entry a `description` that is a string.",
            description_required,
        ),
        should(
            "list.description-useful",
            "Give each entry a description that is not blank.",
            description_useful,
        ),
        must("list.version-string", "Send `version`, if at all, as a string.", version_string),
        should(
            "list.metadata-object",
            "Send `metadata`, if at all, as an object.",
            metadata_object,
        ),
        must("list.no-content", "Keep a skill's content out of its entry.", no_content),
        should(
            "list.stable-order",
            "List an unchanged set of skills in the same order each time.",
            stable_order,
        ),
    ]
}

fn no_params(probe: &Probe) -> Verdict {
    probe.of(&Ask::NoParams)?.succeeds()
}

fn name_required(Entry { from, value }: &Entry) -> Verdict {
    from.field(value, "name", "a string that is not empty", |name| name.is_string() && name != "")
}

fn description_required(Entry { from, value }: &Entry) -> Verdict {
    from.field(value, "description", "a string", Value::is_string)
}

fn description_useful(Entry { from, value }: &Entry) -> Verdict {
    let text = some(value["description"].as_str(), "no entry has a description")?;
    from.field(value, "description", "more than white space", |_| !text.trim().is_empty())
}

fn version_string(Entry { from, value }: &Entry) -> Verdict {
    from.optional_field(value, "version", "a string", Value::is_string)
}

fn metadata_object(Entry { from, value }: &Entry) -> Verdict {
    from.optional_field(value, "metadata", "an object", Value::is_object)
}

fn no_content(Skill { entry, get, .. }: &Skill) -> Verdict {
    let content = some(get.given_result()?["content"].as_str(), "no content came")?.trim();
    // A skill of one paragraph may be its own description, and a few words may be anywhere by chance.
    let description = entry.value["description"].as_str().unwrap_or_default();
    let is_telling =
        content.len() >= 16 && (content.contains("\n\n") || !description.contains(content));
    let leak = entry.value.as_object().into_iter().flatten().find(|(key, value)| {
        (*key == "content" && value.as_str().is_some_and(|text| !text.is_empty()))
            || (is_telling && holds(value, content))
    });
    match leak {
        Some((key, value)) => {
            let expected = format!("the entry of {} without its content", entry.value["name"]);
            entry.from.wrong(expected, format!("`{key}`: {}", show(Some(value))))
        }
        None => Ok(()),
    }
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        _ => false,
    }
}

/// Connections are compared too, since the order of a hash table may last as long as a process.
fn stable_order(Views(views): &Views) -> Verdict {
    let mut orders = HashMap::new();
    let listings = views.iter().flat_map(|view| [(view, &view.pages), (view, &view.again)]);
    let verdicts = listings.filter(|(_, pages)| pages.is_whole()).map(|(view, pages)| {
        let names = pages.names();
        given(names.len() > 1, "fewer than two skills are listed")?;
        let mut set = names.clone();
        set.sort_unstable();
        // Each shape of entry may have an order of its own.
        let earlier = orders.insert((view.shape().contains("uri"), set), names.clone());
        let earlier = some(earlier, "no two listings had the same skills")?;
        match earlier.iter().zip(&names).find(|(was, is)| was != is) {
            Some((was, is)) => pages
                .first()?
                .wrong(format!("{was:?} where it was"), format!("{is:?} in its place")),
            None => Ok(()),
        }
    });
    each(verdicts, "no listing came to its end")
}
