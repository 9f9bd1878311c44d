//! Section 5: errors.

use super::common;
use crate::{
    Check,
    check::{Unmet, Verdict, given, should, some},
    server::{
        evidence::{Ask, NO_OCCASION, Probe, Skill},
        exchange::{Exchange, Reply},
    },
    wire::INVALID_PARAMS,
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        should(
            "error.unknown-fails",
            "Answer a name that fits no skill with an error.",
            unknown_fails,
        ),
        should("error.unknown-code", "Use -32602 for an unknown name.", unknown_code),
        should(
            "error.near-names",
            "Name the skills with similar names in that error's message.",
            near_names,
        ),
        should(
            "error.ambiguous-name",
            "Answer an unlisted name that fits several skills with -32602 and the candidates.",
            ambiguous_name,
        ),
        should(
            "error.invalid-params",
            "Answer with -32602 when `name` is missing or is not a string.",
            common::invalid_params,
        ),
        should(
            "error.internal",
            "Answer with -32603 when a skill exists but its content cannot be produced.",
            internal,
        ),
        should("error.keeps-serving", "Go on answering after an error.", keeps_serving),
    ]
}

fn unknown_fails(probe: &Probe) -> Verdict {
    let get = probe.of(&Ask::UnknownSkill)?;
    if get.error().is_some() { Ok(()) } else { get.wrong_reply("an error") }
}

fn unknown_code(probe: &Probe) -> Verdict {
    let get = probe.of(&Ask::UnknownSkill)?;
    given(get.error().is_some(), "an unknown name gave no error")?;
    get.fails_with(INVALID_PARAMS)
}

fn near_names(probe: &Probe) -> Verdict {
    let Ask::Near(name) = &probe.ask else { return Err(Unmet::Skipped(NO_OCCASION)) };
    mentions(&probe.exchange, name)
}

fn ambiguous_name(probe: &Probe) -> Verdict {
    let Ask::Ambiguous(names) = &probe.ask else { return Err(Unmet::Skipped(NO_OCCASION)) };
    probe.exchange.fails_with(INVALID_PARAMS)?;
    // A message may cut a long list short.
    names.iter().take(2).try_for_each(|name| mentions(&probe.exchange, name))
}

fn mentions(get: &Exchange, name: &str) -> Verdict {
    let error = some(get.error(), "a name that is not listed gave no error")?;
    let kind = format!("a text that names {name:?}");
    get.field(error, "message", kind, |it| it.as_str().is_some_and(|it| it.contains(name)))
}

fn internal(Skill { get, .. }: &Skill) -> Verdict {
    given(get.error().is_some(), "no listed skill failed")?;
    get.fails_with(-32603)
}

fn keeps_serving(Probe { exchange, next, .. }: &Probe) -> Verdict {
    if matches!(exchange.reply, Reply::Missing(_)) {
        return exchange.wrong_reply("an error, and the server to go on");
    }
    let next = some(next.as_ref(), "no request gave an error")?;
    match &next.reply {
        Reply::Missing(how) => exchange.wrong("an answer to the request after this one", how),
        reply => given(!matches!(reply, Reply::Void(_)), "the server had stopped answering"),
    }
}
