//! The URIs in requests.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use skillwire_protocol::{jsonrpc::ErrorObject, resource::UriParams, text::shorten};

/// The path that a `skill://` URI stands for. It is only ever looked up, never opened, so any
/// spelling will do: a template's expansion, for one, encodes the `/` of a nested skill.
pub(crate) fn path_of(uri: &str) -> Option<Cow<'_, str>> {
    percent_decode_str(uri.strip_prefix("skill://")?).decode_utf8().ok()
}

pub(crate) fn not_served(what: &str, uri: &str) -> ErrorObject {
    let uri = shorten(uri, 1000).to_string();
    ErrorObject::invalid_params(format!("no {what} is served at {uri}"))
        .with_data(UriParams { uri })
}
