//! Error Handling.

use skillwire_protocol::mcp::Era;

use super::common;
use crate::{
    Check,
    check::{Verdict, given, must, should, some},
    server::evidence::{Ask, NO_OCCASION, Probe},
    wire::INVALID_PARAMS,
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "ext.error-unknown-skill",
            "Answer `skills/get` with -32602 for a URI that is not that of a skill.",
            unknown_skill,
        ),
        must(
            "ext.error-unknown-file",
            "Answer `resources/read` with -32602 for a file that is not served (or -32002 in the legacy era).",
            unknown_file,
        ),
        must(
            "ext.error-not-directory",
            "Answer `resources/directory/read` with -32602 for a file or a URI that does not exist.",
            not_directory,
        ),
        should(
            "ext.error-invalid-params",
            "Answer with -32602 when `uri` is missing or is not a string.",
            common::invalid_params,
        ),
        should("ext.error-message", "Say in an error's message what caused it.", message),
    ]
}

fn unknown_skill(probe: &Probe) -> Verdict {
    if let Ask::Misplaced(uri) = &probe.ask {
        // A server that makes skills up may have one there.
        let is_served = probe.exchange.result().is_some_and(|it| it["skill"]["uri"] == **uri);
        given(!is_served, NO_OCCASION)?;
        return probe.exchange.fails_with(INVALID_PARAMS);
    }
    probe.of(&Ask::UnknownSkill).or(probe.of(&Ask::FileAsSkill))?.fails_with(INVALID_PARAMS)
}

fn unknown_file(probe: &Probe) -> Verdict {
    let read = probe.of(&Ask::UnknownFile)?;
    match (read.era, read.code()) {
        (Era::Legacy, Some(-32002)) => Ok(()),
        _ => read.fails_with(INVALID_PARAMS),
    }
}

fn not_directory(probe: &Probe) -> Verdict {
    probe.of(&Ask::NotDirectory)?.fails_with(INVALID_PARAMS)
}

fn message(Probe { exchange, .. }: &Probe) -> Verdict {
    let error = some(exchange.error(), "no request gave an error")?;
    exchange.field(error, "message", "some text", |it| {
        it.as_str().is_some_and(|it| !it.trim().is_empty())
    })
}
