//! Section 7: changes. The runner cannot cause one, so it judges the notifications that come.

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
        view.subscription.is_some_and(|id| message["params"]["_meta"][SUBSCRIPTION_KEY] == id)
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
