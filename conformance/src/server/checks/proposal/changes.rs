//! Section 7: changes. The runner cannot cause one, so it judges those that happen.

use serde_json::Value;
use skillwire_protocol::{Dialect::Proposal, mcp::Era};

use crate::{
    Check,
    check::{Verdict, each, given, must, should, show, violated},
    server::evidence::View,
    wire::{ACKNOWLEDGED, LIST_CHANGED, SUBSCRIPTION_KEY},
};

const NONE_CAME: &str = "no notification came in this era";

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "changed.advertised",
            "Send `notifications/skills/list_changed` only after advertising `listChanged: true`.",
            advertised,
        ),
        should(
            "changed.sent",
            "With `listChanged`, notify when an entry is added, removed or changed.",
            sent,
        ),
        should(
            "changed.legacy-audience",
            "In the legacy era, notify only initialised clients whose listings have the proposal's fields.",
            legacy_audience,
        ),
        must(
            "changed.modern-subscribed",
            "In the modern era, notify only on an acknowledged subscription to `skillsListChanged`, with its id.",
            modern_subscribed,
        ),
    ]
}

/// Requires `is_due` of each notification, which is given with its request and its place in order.
fn each_change(
    view: &View,
    expected: &str,
    is_due: impl Fn(&str, &Value, usize) -> bool,
) -> Verdict {
    let all = view.heard.notifications.iter().enumerate();
    let changes = all.filter(|(_, (_, message))| message["method"] == LIST_CHANGED);
    let verdicts = changes.map(|(at, (request, message))| match is_due(request, message, at) {
        true => Ok(()),
        false => violated(request, expected, show(Some(message))),
    });
    each(verdicts, NONE_CAME)
}

fn advertised(view: &View) -> Verdict {
    let is_advertised = view.opening.has_setting(Proposal, "listChanged");
    each_change(view, "no notification without `listChanged: true`", |_, _, _| is_advertised)
}

fn sent(view: &View) -> Verdict {
    const NO_CHANGE: &str = "no change was due to be announced during the run";
    given(
        view.opening.has_setting(Proposal, "listChanged"),
        "the server does not advertise `listChanged`",
    )?;
    match &view.subscription {
        Some(listen)
            if listen
                .result()
                .is_none_or(|it| it["notifications"]["skillsListChanged"] != true) =>
        {
            return listen
                .wrong_reply("an acknowledgement with `skillsListChanged`, or no `listChanged`");
        }
        Some(_) => {}
        None => given(view.era() == Era::Legacy && view.shape().contains("name"), NO_CHANGE)?,
    }
    given(view.has_changed() && !view.heard.was_cut, NO_CHANGE)?;
    match view.heard.notifications.iter().any(|(_, message)| message["method"] == LIST_CHANGED) {
        true => Ok(()),
        false => view.again.first()?.wrong("a notification, since the listing has changed", "none"),
    }
}

fn legacy_audience(view: &View) -> Verdict {
    given(view.era() == Era::Legacy, NONE_CAME)?;
    let shape = view.shape();
    let can_use = shape.is_empty() || shape.contains("name");
    each_change(view, "no notification to this client at this time", |request, _, _| {
        can_use && request != view.opening.0.request
    })
}

fn modern_subscribed(view: &View) -> Verdict {
    given(view.era() == Era::Modern, NONE_CAME)?;
    let is_ours = |message: &Value| {
        let id = &message["params"]["_meta"][SUBSCRIPTION_KEY];
        view.subscription.as_ref().is_some_and(|listen| *id == listen.id)
    };
    let acknowledged = view.heard.notifications.iter().position(|(_, message)| {
        message["method"] == ACKNOWLEDGED
            && is_ours(message)
            && message["params"]["notifications"]["skillsListChanged"] == true
    });
    let expected = "the id of a subscription to `skillsListChanged`, after its acknowledgement";
    each_change(view, expected, |_, message, at| {
        is_ours(message) && acknowledged.is_some_and(|first| first < at)
    })
}
