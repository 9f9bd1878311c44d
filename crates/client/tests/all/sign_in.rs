//! Signing in, against one mock that is both the MCP server and its identity provider.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use skillwire_client::{Digest, Era, Error, ErrorKind, Session, SignIn, Source};

type Fields = HashMap<String, String>;

#[derive(Default)]
struct Provider {
    origin: String,
    /// The query of the last visit to the sign-in page.
    authorization: Fields,
    /// How many tokens it has given. Only the last is good, unless that `is_expired`.
    tokens: usize,
    is_expired: bool,
    grants: Vec<String>,
    revoked: Vec<String>,
    /// Replaces members of the documents that it publishes.
    overrides: Value,
}

type Shared = Arc<Mutex<Provider>>;

fn fields(text: &str) -> Fields {
    url::form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}

async fn answer(
    State(shared): State<Shared>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let it = &mut *shared.lock().unwrap();
    let (origin, form) = (it.origin.clone(), fields(&body));
    let authorization = headers.get("authorization").map_or("", |it| it.to_str().unwrap());
    let (status, mut document) = match uri.path() {
        "/mcp" if authorization != format!("Bearer access-{}", it.tokens) || it.is_expired => {
            let challenge =
                format!(r#"Bearer resource_metadata="{origin}/resource", scope="read""#);
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        }
        "/mcp" => {
            let Ok(Value::Number(id)) =
                serde_json::from_str::<Value>(&body).map(|it| it["id"].clone())
            else {
                return StatusCode::ACCEPTED.into_response();
            };
            let result = json!({"protocolVersion": "2025-11-25", "capabilities": {"skills": {}}});
            (StatusCode::OK, json!({"jsonrpc": "2.0", "id": id, "result": result}))
        }
        "/resource" => (
            StatusCode::OK,
            json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}),
        ),
        "/.well-known/oauth-authorization-server" => {
            let mut metadata =
                json!({"issuer": origin, "code_challenge_methods_supported": ["S256"]});
            for name in ["authorization", "token", "registration", "revocation"] {
                metadata[format!("{name}_endpoint")] = format!("{origin}/{name}").into();
            }
            (StatusCode::OK, metadata)
        }
        "/registration" => (StatusCode::CREATED, json!({"client_id": "registered"})),
        "/token" => {
            it.grants.push(form["grant_type"].clone());
            let is_good = match &*form["grant_type"] {
                "authorization_code" => {
                    let challenge = BASE64_URL_SAFE_NO_PAD
                        .encode(Digest::of(&form["code_verifier"]).as_bytes());
                    form["code"] == "code" && it.authorization["code_challenge"] == challenge
                }
                "refresh_token" => form["refresh_token"] == format!("refresh-{}", it.tokens),
                // `robot:secret`.
                _ => authorization == "Basic cm9ib3Q6c2VjcmV0",
            };
            if is_good && form["resource"] == format!("{origin}/mcp") {
                (it.tokens, it.is_expired) = (it.tokens + 1, false);
                let [access, refresh] =
                    ["access", "refresh"].map(|kind| format!("{kind}-{}", it.tokens));
                (
                    StatusCode::OK,
                    json!({"token_type": "Bearer", "access_token": access, "refresh_token": refresh}),
                )
            } else {
                (StatusCode::BAD_REQUEST, json!({"error": "invalid_grant"}))
            }
        }
        "/revocation" => {
            it.revoked.push(form["token"].clone());
            (StatusCode::OK, json!({}))
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    for (key, value) in it.overrides.as_object().into_iter().flatten() {
        document.get_mut(key).into_iter().for_each(|old| *old = value.clone());
    }
    (status, [("content-type", "application/json")], document.to_string()).into_response()
}

struct World {
    provider: Shared,
    url: String,
    tokens: tempfile::TempDir,
}

impl World {
    async fn new() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let url = format!("{origin}/mcp");
        let provider = Arc::new(Mutex::new(Provider { origin, ..Provider::default() }));
        let routes = Router::new().fallback(answer).with_state(provider.clone());
        tokio::spawn(async { axum::serve(listener, routes).await });
        Self { provider, url, tokens: tempfile::tempdir().unwrap() }
    }

    fn unattended(&self) -> SignIn {
        SignIn::new().folder(self.tokens.path())
    }

    /// With a user who signs in, and whose browser is sent back with this query.
    fn attended(&self, query: &'static str) -> SignIn {
        let provider = self.provider.clone();
        self.unattended().browser(move |url| {
            let asked = fields(url.split_once('?').unwrap().1);
            let back = format!("{}?state={}&{query}", asked["redirect_uri"], asked["state"]);
            provider.lock().unwrap().authorization = asked;
            async { Some(back) }
        })
    }

    async fn connect(&self, sign_in: &SignIn) -> Result<Session, Error> {
        Session::connect(&Source::url(&self.url).era(Era::Legacy).sign_in(sign_in)).await
    }

    fn provider(&self) -> std::sync::MutexGuard<'_, Provider> {
        self.provider.lock().unwrap()
    }
}

#[tokio::test]
async fn a_login_is_stored_refreshed_once_and_revoked() {
    let world = World::new().await;
    assert_eq!(world.connect(&world.unattended()).await.unwrap_err().http_status(), Some(401));
    world.attended("code=code").login(&world.url).await.unwrap();
    assert_eq!(world.provider().authorization["scope"], "read");
    world.connect(&world.unattended()).await.unwrap();

    // Two programs share the login, and a refresh token is good only once.
    world.provider().is_expired = true;
    let sign_in = world.unattended();
    tokio::try_join!(world.connect(&sign_in), world.connect(&sign_in)).unwrap();
    assert_eq!(world.provider().grants, ["authorization_code", "refresh_token"]);

    assert!(sign_in.logout(&world.url).await.unwrap());
    assert_eq!(world.provider().revoked, ["refresh-2"]);
    assert_eq!(world.connect(&sign_in).await.unwrap_err().http_status(), Some(401));
    assert!(!sign_in.logout(&world.url).await.unwrap());
}

#[tokio::test]
async fn a_refused_refresh_says_how_to_sign_in_again() {
    let world = World::new().await;
    world.connect(&world.attended("code=code")).await.unwrap();
    world.provider().tokens += 1;
    let error = world.connect(&world.unattended()).await.unwrap_err();
    assert!(error.to_string().contains(&format!("skillwire login {}", world.url)), "{error}");
}

#[tokio::test]
async fn a_machine_signs_in_with_its_secret() {
    let world = World::new().await;
    assert!(world.connect(&world.unattended().client_credentials("robot", "wrong")).await.is_err());
    world.connect(&world.unattended().client_credentials("robot", "secret")).await.unwrap();
}

#[tokio::test]
async fn no_code_is_redeemed_where_it_could_be_stolen() {
    for (overrides, query, kind) in [
        (
            json!({"resource": "https://other.example.com/mcp"}),
            "code=code",
            ErrorKind::Verification,
        ),
        (json!({"issuer": "https://other.example.com"}), "code=code", ErrorKind::Verification),
        (
            json!({"code_challenge_methods_supported": ["plain"]}),
            "code=code",
            ErrorKind::Verification,
        ),
        (json!({}), "code=code&iss=https://other.example.com", ErrorKind::Verification),
        (json!({}), "error=access_denied", ErrorKind::Declined),
    ] {
        let world = World::new().await;
        world.provider().overrides = overrides;
        let error = world.attended(query).login(&world.url).await.unwrap_err();
        assert!(error.kind() == kind && world.provider().grants.is_empty(), "{error}");
    }
}
