//! Section 7: digests, and the modern era.

use std::collections::HashSet;

use serde_json::Value;
use skillwire_protocol::mcp::Era;

use super::common::{self, DIGEST_FORM, is_digest};
use crate::{
    Check,
    check::{Verdict, each, given, must, should, some},
    server::{
        evidence::{Entry, Skill, View, Views},
        exchange::Exchange,
    },
    wire::{GET, LIST, digest},
};

const NO_DIGEST: &str = "the server sends no digest";

pub(super) fn checks() -> Vec<Check> {
    vec![
        should(
            "version.tracks-content",
            "Change a skill's `version` when its content changes, or send a digest.",
            tracks_content,
        ),
        should(
            "version.as-written",
            "Pass on the author's version as text: `1.10` does not become `1.1`.",
            as_written,
        ),
        should(
            "digest.offered",
            "Send `digest` on each entry and each result of `skills/get`.",
            offered,
        ),
        must(
            "digest.format",
            "Write a digest as `sha256:` and 64 lower-case hexadecimal digits.",
            format,
        ),
        must(
            "digest.matches-content",
            "Compute a result's digest from that result's `content`.",
            matches_content,
        ),
        must(
            "digest.entry-matches",
            "Compute an entry's digest from the `content` that `skills/get` returns.",
            entry_matches,
        ),
        must(
            "modern.result-type",
            "In the modern era, set `resultType` to \"complete\" on the results of both methods.",
            |exchange| common::result_type(exchange, &[LIST, GET]),
        ),
        should(
            "modern.cache-hints",
            "In the modern era, put `ttlMs` and `cacheScope` on the results of both methods.",
            |exchange| common::cache_hints(exchange, &[LIST, GET]),
        ),
        must(
            "modern.private-scope",
            "Mark no result \"public\" that depends on the capabilities that the client declared.",
            private_scope,
        ),
    ]
}

fn tracks_content(Views(views): &Views) -> Verdict {
    const SAME: &str = "no content changed during the run";
    let gets: Vec<_> = views.iter().filter_map(|view| view.by_name.as_ref()).collect();
    let verdicts = gets.windows(2).map(|pair| {
        let (old, new) = some(pair[0].result().zip(pair[1].result()), SAME)?;
        given(old["name"] == new["name"] && old["content"] != new["content"], SAME)?;
        if new.get("digest").is_some() {
            return Ok(());
        }
        pair[1].optional_field(new, "version", "new, as its content is", |it| *it != old["version"])
    });
    each(verdicts, SAME)
}

/// An entry may have the author's version a second time, in its metadata or its frontmatter.
fn as_written(Entry { from, value }: &Entry) -> Verdict {
    const UNKNOWN: &str = "no entry shows how its author wrote the version";
    let sent = some(value["version"].as_str(), UNKNOWN)?;
    let places = ["/frontmatter/version", "/frontmatter/metadata/version", "/metadata/version"];
    let written = some(places.iter().find_map(|place| value.pointer(place)), UNKNOWN)?;
    let written = some(written.as_str(), UNKNOWN)?;
    let is_same_number = sent.parse::<f64>().is_ok_and(|number| written.parse() == Ok(number));
    given(sent == written || is_same_number, UNKNOWN)?;
    from.field(value, "version", format!("{written:?}"), |_| sent == written)
}

fn offered(Skill { entry, get, .. }: &Skill) -> Verdict {
    entry.from.field(&entry.value, "digest", "there", |_| true)?;
    get.field(get.given_result()?, "digest", "there", |_| true)
}

fn format(exchange: &Exchange) -> Verdict {
    let result = exchange.given_result().into_iter().filter(|_| exchange.method == GET);
    let objects = exchange.items("skills").iter().chain(result);
    each(objects.map(|it| exchange.optional_field(it, "digest", DIGEST_FORM, is_digest)), NO_DIGEST)
}

fn matches_content(Skill { get, .. }: &Skill) -> Verdict {
    covers(get, get.given_result()?, get)
}

fn entry_matches(Skill { entry, get, .. }: &Skill) -> Verdict {
    covers(&entry.from, &entry.value, get)
}

fn covers(from: &Exchange, object: &Value, get: &Exchange) -> Verdict {
    given(is_digest(&object["digest"]), NO_DIGEST)?;
    let actual =
        digest(some(get.given_result()?["content"].as_str(), "no content came")?.as_bytes());
    from.field(object, "digest", format!("{actual}, the hash of its content"), |it| *it == *actual)
}

fn private_scope(Views(views): &Views) -> Verdict {
    given(views[0].era() == Era::Modern, "the server has no skills in the modern era")?;
    let whole: Vec<_> = views.iter().filter(|view| view.pages.is_whole()).collect();
    given(whole.len() > 1, "there were no two listings to compare")?;
    let names = |view: &'_ View| -> HashSet<Value> {
        view.pages.items("skills").map(|(_, entry)| entry["name"].clone()).collect()
    };
    // Names alone may differ because the skills have changed, so that counts only with none in common.
    let differs = |view: &&View| {
        view.shape() != whole[0].shape()
            || (!view.shape().is_empty() && names(view).is_disjoint(&names(whole[0])))
    };
    if !whole.iter().any(differs) {
        return Ok(());
    }
    whole.iter().flat_map(|view| &view.pages.all).try_for_each(|page| {
        match page.given_result()? {
            result if result["cacheScope"] == "public" => page
                .wrong("\"private\", since another declaration gives other entries", "\"public\""),
            _ => Ok(()),
        }
    })
}
