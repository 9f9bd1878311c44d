//! Rules that both dialects state, each under its own ids.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use jsonschema::Validator;
use serde_json::Value;
use skillwire_protocol::{Dialect, schema};

use crate::{
    check::{Verdict, each, given, some},
    server::{
        evidence::{Ask, File, Listing, Pages, Probe, capability, key},
        exchange::{Exchange, Purpose},
    },
    wire::{GET, INVALID_PARAMS, LIST, METHOD_NOT_FOUND},
};

pub(super) const DIGEST_FORM: &str = "`sha256:` and 64 lower-case hexadecimal digits";
pub(super) const ONE_PAGE: &str = "the listing has one page";

pub(super) fn is_digest(value: &Value) -> bool {
    let hex = value.as_str().and_then(|text| text.strip_prefix("sha256:"));
    hex.is_some_and(|hex| {
        hex.len() == 64 && hex.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    })
}

/// JSON Schema takes `2.0` for an integer, and so does this.
pub(super) fn is_count(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number >= 0.0 && number.fract() == 0.0)
}

pub(super) fn is_markdown(value: &Value) -> bool {
    let essence = value.as_str().and_then(|text| text.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("text/markdown"))
}

pub(super) fn methods(exchange: &Exchange) -> Verdict {
    given(
        [LIST, GET].contains(&exchange.method) && exchange.purpose == Purpose::Ordinary,
        "neither method was called",
    )?;
    match exchange.code() {
        Some(METHOD_NOT_FOUND) => exchange.wrong_reply("the method to exist"),
        Some(_) => Ok(()),
        None => exchange.given_result().map(drop),
    }
}

pub(super) fn skills_array(listing: &Listing) -> Verdict {
    listing.pages.first()?.succeeds()?;
    listing.again.all.first().map_or(Ok(()), |again| again.succeeds())?;
    let is_entries =
        |skills: &Value| skills.as_array().is_some_and(|all| all.iter().all(Value::is_object));
    let page = |page: &Exchange| {
        page.field(page.given_result()?, "skills", "an array of objects", is_entries)
    };
    each(
        listing.pages.all.iter().chain(&listing.again.all).map(|it| page(it)),
        "there was no listing",
    )
}

pub(super) fn cursors_accepted(pages: &Pages) -> Verdict {
    for (index, page) in pages.all.iter().enumerate() {
        if index > 0 {
            page.succeeds()?;
        }
        let is_first_again =
            |key| !page.items(key).is_empty() && page.items(key) == pages.all[0].items(key);
        if index == 1 && ["skills", "resources"].into_iter().any(is_first_again) {
            return page.wrong("the next page", "the first page again");
        }
        if let Some(result) = page.result().filter(|result| !result["nextCursor"].is_null()) {
            page.field(result, "nextCursor", "a string", Value::is_string)?;
        }
    }
    given(pages.all.len() > 1, ONE_PAGE)
}

pub(super) fn ends(pages: &Pages) -> Verdict {
    match (&pages.endless, pages.all.last()) {
        (Some(how), Some(last)) => last.wrong("a page with no `nextCursor`", how),
        _ => Ok(()),
    }
}

/// No two entries have one key. A change between pages can repeat one, but not in both listings.
pub(super) fn keys_unique(listing: &Listing) -> Verdict {
    let key = key(listing.dialect);
    let once = |pages: &Pages| {
        let mut seen = HashSet::new();
        for (page, entry) in pages.items("skills").filter(|(_, entry)| entry[key].is_string()) {
            if !seen.insert(&entry[key]) {
                return page.wrong(format!("each `{key}` once"), format!("{} again", entry[key]));
            }
        }
        given(!seen.is_empty(), "the listing is empty")
    };
    let may_have_changed = listing.pages.all.len() > 1 && listing.again.is_whole();
    once(&listing.pages)
        .or_else(|unmet| if may_have_changed { once(&listing.again) } else { Err(unmet) })
}

pub(super) fn invalid_params(probe: &Probe) -> Verdict {
    probe.of(&Ask::BadParams)?.fails_with(INVALID_PARAMS)
}

pub(super) fn invalid_cursor(probe: &Probe) -> Verdict {
    given(probe.ask == Ask::BadCursor, ONE_PAGE)?;
    probe.exchange.fails_with(INVALID_PARAMS)
}

pub(super) fn readable(file: &File) -> Verdict {
    match file.bytes {
        Some(_) => Ok(()),
        None => file
            .read
            .wrong_reply("`contents` with an item that has `uri`, and `text` or a base64 `blob`"),
    }
}

pub(super) fn result_type(exchange: &Exchange, methods: &[&str]) -> Verdict {
    exchange.field(exchange.modern_result(methods)?, "resultType", "\"complete\"", |it| {
        it == "complete"
    })
}

pub(super) fn cache_hints(exchange: &Exchange, methods: &[&str]) -> Verdict {
    let result = exchange.modern_result(methods)?;
    exchange.field(result, "ttlMs", "an integer of zero or more", is_count)?;
    exchange.field(result, "cacheScope", "\"public\" or \"private\"", |it| {
        it == "public" || it == "private"
    })
}

/// The schemas say what to send, so they ask a little more than the MUSTs do.
pub(super) fn fits_schema(exchange: &Exchange, dialect: Dialect) -> Verdict {
    static SCHEMAS: LazyLock<HashMap<&str, Validator>> = LazyLock::new(|| {
        let compile =
            |(name, schema)| (name, jsonschema::validator_for(&schema).expect("it is ours"));
        schema::all().into_iter().map(compile).collect()
    });
    let result = exchange.given_result()?;
    let (shape, value) = match (exchange.method, exchange.purpose) {
        (LIST, Purpose::Ordinary) => ("list-result", Some(result)),
        (GET, Purpose::Ordinary) => ("get-result", Some(result)),
        ("initialize" | "server/discover", _) => {
            ("capability", capability(&result["capabilities"], dialect))
        }
        _ => ("", None),
    };
    let (name, value) = (format!("{dialect}/{shape}"), some(value, "neither method was called")?);
    SCHEMAS[name.as_str()].validate(value).or_else(|error| {
        let actual = format!("at `{}`, {}", error.instance_path(), error.masked());
        exchange.wrong(format!("a result that fits {name}.json"), actual)
    })
}
