//! Signing in at the identity provider: the authorization code flow with PKCE, as a public client.

use axum::http::{Method, StatusCode, header::CONTENT_TYPE};
use oauth2::{CsrfToken, PkceCodeChallenge};
use serde::Deserialize;
use skillwire_protocol::{auth::IssuerMetadata, text::shorten};

use super::{cookie, reply, sign_in, visit::Visit};
use crate::{
    access::{
        issuer::{Issuer, is_secure},
        oidc::discovery,
    },
    error::BoxError,
    gate::{public::scope_path, response::HttpResult},
};

const UNREACHABLE: &str =
    "The identity provider cannot be reached, or is not set up for this page.";

/// The provider, and what both of our requests tell it.
struct Provider {
    issuer: Issuer,
    metadata: IssuerMetadata,
    client_id: String,
    redirect_uri: String,
}

impl Provider {
    async fn of(visit: &Visit<'_>) -> Option<Self> {
        let issuer = visit.gate.issuer()?;
        Some(Self {
            client_id: issuer.client_id.clone()?,
            metadata: visit.gate.access.as_ref()?.verifier()?.metadata().await?,
            redirect_uri: format!("{}/-/callback", visit.base_url()),
            issuer,
        })
    }

    fn parameters(&self, own: &[(&str, &str)]) -> String {
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("client_id", &self.client_id), ("redirect_uri", &self.redirect_uri)])
            .extend_pairs(self.issuer.audience_url().map(|audience| ("resource", audience)))
            .extend_pairs(own)
            .finish()
    }

    async fn exchange(&self, code: &str, verifier: &str) -> Result<String, BoxError> {
        #[derive(Deserialize)]
        struct Tokens {
            access_token: String,
        }
        let url = self.metadata.token_endpoint.as_deref().ok_or("it has no `token_endpoint`")?;
        let own =
            [("grant_type", "authorization_code"), ("code", code), ("code_verifier", verifier)];
        let request = discovery::request(Method::POST, url)?
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(self.parameters(&own));
        Ok(discovery::read::<Tokens>(request).await?.access_token)
    }
}

fn failure(visit: &Visit, status: StatusCode, why: &str) -> HttpResult {
    reply::message(&visit.frame, status, "You are not signed in", why)
}

pub(super) async fn start(visit: &Visit<'_>) -> HttpResult {
    let provider = Provider::of(visit).await;
    let url = provider.as_ref().and_then(|it| it.metadata.authorization_endpoint.as_deref());
    let (Some(provider), Some(url)) = (&provider, url.filter(|url| is_secure(url))) else {
        return failure(visit, StatusCode::SERVICE_UNAVAILABLE, UNREACHABLE);
    };
    let (state, (challenge, verifier)) =
        (CsrfToken::new_random(), PkceCodeChallenge::new_random_sha256());
    let (state, verifier) = (state.secret(), verifier.secret());
    let scopes = provider.issuer.scopes.join(" ");
    let query = provider.parameters(&[
        ("response_type", "code"),
        ("scope", if scopes.is_empty() { "openid" } else { &scopes }),
        ("state", state),
        ("code_challenge", challenge.as_str()),
        ("code_challenge_method", challenge.method()),
    ]);
    let joint = if url.contains('?') { '&' } else { '?' };
    let mut response = reply::redirect(&format!("{url}{joint}{query}"));
    let next = format!("{}/{}", scope_path(&visit.request), shorten(visit.parameter("next"), 1000));
    visit.cookies().set(&mut response, cookie::FLOW, &format!("{state}.{verifier}.{}", &next[1..]));
    Ok(response)
}

pub(super) async fn finish(visit: Visit<'_>) -> HttpResult {
    let Some(provider) = Provider::of(&visit).await else {
        return failure(&visit, StatusCode::SERVICE_UNAVAILABLE, UNREACHABLE);
    };
    let flow = visit.cookies().get(cookie::FLOW).unwrap_or_default();
    let sender = Some(visit.parameter("iss")).filter(|sender| !sender.is_empty());
    let (verifier, next) = match flow.splitn(3, '.').collect::<Vec<_>>()[..] {
        [state, verifier, next]
            if state == visit.parameter("state") && provider.metadata.may_have_sent(sender) =>
        {
            (verifier, next)
        }
        _ => {
            let why =
                "This sign-in was not started in this browser, or a later one has replaced it.";
            return failure(&visit, StatusCode::BAD_REQUEST, why);
        }
    };
    if visit.parameter("code").is_empty() {
        let why = format!("The identity provider says: {}", shorten(visit.parameter("error"), 100));
        return failure(&visit, StatusCode::FORBIDDEN, &why);
    }
    match provider.exchange(visit.parameter("code"), verifier).await {
        Ok(token) => sign_in::admit(visit, &token, next).await,
        Err(error) => {
            tracing::warn!("the identity provider gave the page no token: {error}");
            failure(&visit, StatusCode::BAD_GATEWAY, "The identity provider gave no token.")
        }
    }
}
