//! Tells a client how to sign in: the challenge of a 401, and the metadata that it points to.

use axum::{
    http::{
        HeaderValue, Method, StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
        request::Parts,
    },
    response::IntoResponse,
};
use skillwire_protocol::auth::{RESOURCE_METADATA_PATH, ResourceMetadata};

use super::{
    public::{PublicUrl, scope_path},
    response::{HttpResult, Refusal},
};
use crate::{
    access::{
        authenticator::{Denied, bearer_token},
        issuer::Issuer,
    },
    rpc::encode::encode,
};

pub(crate) fn refusal(
    denied: Denied,
    url: &PublicUrl,
    issuer: Option<&Issuer>,
    request: &Parts,
) -> Refusal {
    let refusal = Refusal::new(denied.status, denied.why);
    let challenge = denied.challenge.or_else(|| challenge(url, issuer?, request));
    match denied.status {
        StatusCode::SERVICE_UNAVAILABLE => refusal.with(RETRY_AFTER, HeaderValue::from_static("2")),
        _ => {
            refusal.with(WWW_AUTHENTICATE, challenge.unwrap_or(HeaderValue::from_static("Bearer")))
        }
    }
}

fn challenge(url: &PublicUrl, issuer: &Issuer, request: &Parts) -> Option<HeaderValue> {
    let (base, scope) = (url.base(Some(issuer), request), scope_path(request));
    let metadata = format!("{base}{RESOURCE_METADATA_PATH}{scope}{}", url.mcp_path);
    let mut challenge = format!("Bearer resource_metadata=\"{metadata}\"");
    if !issuer.scopes.is_empty() {
        challenge += &format!(", scope=\"{}\"", issuer.scopes.join(" "));
    }
    if bearer_token(request).is_some() {
        challenge += ", error=\"invalid_token\"";
    }
    challenge.try_into().ok()
}

pub(crate) fn metadata(url: &PublicUrl, issuer: Option<Issuer>, request: &Parts) -> HttpResult {
    let issuer = issuer.filter(|_| matches!(request.method, Method::GET | Method::HEAD));
    let none = || Refusal::new(StatusCode::NOT_FOUND, "this server has no identity provider");
    let issuer = issuer.ok_or_else(none)?;
    let metadata = ResourceMetadata {
        resource: url.mcp(Some(&issuer), request),
        authorization_servers: vec![issuer.url],
        scopes_supported: issuer.scopes,
        bearer_methods_supported: vec!["header".into()],
    };
    let headers = [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-cache")];
    Ok((headers, encode(&metadata)).into_response())
}
