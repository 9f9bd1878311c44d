//! Tokens of an identity provider, which a small server on loopback plays.

use std::{
    sync::{Arc, Mutex},
    time::UNIX_EPOCH,
};

use axum::{Router, http::StatusCode, routing::get};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::signature::{Ed25519KeyPair, KeyPair};
use tokio::net::TcpListener;

use crate::{http::Site, *};

const AUDIENCE: &str = "https://skills.example.com/mcp";
const GROUPS: &str = "
[[group]]
name = 'support'
allow = ['billing/**', 'support/**']
[[group]]
name = 'interns'
deny = ['billing/refunds/audit']
[[group]]
name = '*'
allow = ['api']
";

#[derive(Default)]
struct Keys {
    /// The seeds of those that are published. With none, the provider is down.
    seeds: Vec<u8>,
    fetches: usize,
}

struct Company {
    site: Site,
    issuer: String,
    keys: Arc<Mutex<Keys>>,
    root: TempDir,
}

fn key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

impl Company {
    async fn new(settings: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let keys = Arc::new(Mutex::new(Keys { seeds: vec![1], fetches: 0 }));
        let metadata = json!({"issuer": issuer, "jwks_uri": format!("{issuer}/keys")}).to_string();
        let published = keys.clone();
        let key_set = async move || {
            let mut keys = published.lock().unwrap();
            keys.fetches += 1;
            let jwk = |seed: &u8| json!({"kty": "OKP", "crv": "Ed25519", "kid": seed.to_string(), "x": BASE64.encode(key(*seed).public_key())});
            let secret = json!({"kty": "oct", "kid": "1", "k": BASE64.encode("secret")});
            let all: Vec<_> = [json!({"kty": "new"}), secret]
                .into_iter()
                .chain(keys.seeds.iter().map(jwk))
                .collect();
            if keys.seeds.is_empty() {
                Err(StatusCode::BAD_GATEWAY)
            } else {
                Ok(json!({"keys": all}).to_string())
            }
        };
        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(metadata))
            .route("/keys", get(key_set));
        tokio::spawn(axum::serve(listener, routes).into_future());

        let root = shop();
        write(
            root.path(),
            "access.toml",
            format!("[oidc]\nissuer = '{issuer}'\naudience = '{AUDIENCE}'\n{settings}{GROUPS}"),
        );
        let server =
            serve(&root).access_file(root.path().join("access.toml")).unwrap().build().unwrap();
        Self { site: Site::new(server.http()).await, issuer, keys, root }
    }

    /// A null in `changes` takes a claim away.
    fn claims(&self, changes: Value) -> Value {
        let mut claims =
            json!({"iss": self.issuer, "aud": AUDIENCE, "sub": "one", "exp": now() + 600});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    fn token(&self, seed: u8, changes: Value) -> String {
        let signed =
            unsigned(json!({"alg": "EdDSA", "kid": seed.to_string()}), self.claims(changes));
        format!("{signed}.{}", BASE64.encode(key(seed).sign(signed.as_bytes())))
    }

    async fn get(&self, path: &str, token: &str) -> http::Response {
        self.site
            .send(&format!("GET {path}"), &[&format!("Authorization: Bearer {token}")], "")
            .await
    }

    async fn status(&self, token: &str) -> u16 {
        self.get("/.well-known/skills/index.json", token).await.status
    }

    async fn folders(&self, token: &str) -> Vec<String> {
        let header = format!("Authorization: Bearer {token}");
        let text = self.site.modern("skills/list", json!({}), &[&header]).await.text().await;
        let reply: Value = serde_json::from_str(&text).unwrap();
        let uris = reply["result"]["skills"]
            .as_array()
            .expect(&text)
            .iter()
            .map(|it| it["uri"].as_str().unwrap());
        uris.map(|uri| uri.trim_start_matches("skill://").trim_end_matches("/SKILL.md").into())
            .collect()
    }
}

fn unsigned(header: Value, claims: Value) -> String {
    [header, claims].map(|part| BASE64.encode(part.to_string())).join(".")
}

#[tokio::test]
async fn a_person_sees_what_any_group_allows_less_what_any_denies() {
    let company = Company::new("").await;
    let sees =
        async |groups: Value| company.folders(&company.token(1, json!({"groups": groups}))).await;
    assert_eq!(sees(Value::Null).await, ["api-errors"]);
    assert_eq!(sees(json!("support")).await.len(), 4);
    assert_eq!(
        sees(json!(["interns", "support", "other"])).await,
        ["api-errors", "billing/refunds", "support/refunds"]
    );
}

#[tokio::test]
async fn a_group_that_is_written_as_a_path_denies_and_allows_nothing() {
    let company = Company::new("").await;
    let sees =
        async |groups: Value| company.folders(&company.token(1, json!({"groups": groups}))).await;
    for interns in ["/interns", "/staff/Interns", "/interns/summer"] {
        assert_eq!(sees(json!(["support", interns])).await.len(), 3, "{interns}");
    }
    assert_eq!(sees(json!(["support", "/former-interns"])).await.len(), 4);
    assert_eq!(sees(json!(["/guests/support", "/support/guests"])).await, ["api-errors"]);
}

#[tokio::test]
async fn the_groups_may_lie_at_a_path_whose_keys_hold_dots() {
    let company = Company::new("groups-claim = 'https://example.com/app.roles'").await;
    let token = company.token(1, json!({"https://example.com/app": {"roles": ["support"]}}));
    assert_eq!(company.folders(&token).await.len(), 4);
}

#[tokio::test]
async fn a_token_that_is_wrong_in_any_way_is_refused() {
    let company = Company::new("").await;
    assert_eq!(
        company.status(&company.token(1, json!({"aud": ["other", AUDIENCE], "nbf": now()}))).await,
        200
    );
    for changes in [
        json!({"iss": null}),
        json!({"aud": null}),
        json!({"exp": null}),
        json!({"iss": "https://other.example.com"}),
        json!({"aud": "https://skills.example.com/other"}),
        json!({"aud": "https://skills.example.com/in/api/mcp"}),
        json!({"exp": now() - 1}),
        json!({"nbf": now() + 300}),
        json!({"groups": [1]}),
        json!({"_claim_names": {"groups": "elsewhere"}}),
        json!({"padding": "x".repeat(30_000)}),
    ] {
        assert_ne!(company.status(&company.token(1, changes.clone())).await, 200, "{changes}");
    }
    let with = |alg| unsigned(json!({"alg": alg, "kid": "1"}), company.claims(json!({})));
    let mac = ring::hmac::sign(
        &ring::hmac::Key::new(ring::hmac::HMAC_SHA256, b"secret"),
        with("HS256").as_bytes(),
    );
    let forged =
        format!("{}.{}", with("EdDSA"), BASE64.encode(key(2).sign(with("EdDSA").as_bytes())));
    for token in [
        format!("{}.", with("none")),
        format!("{}.{}", with("HS256"), BASE64.encode(mac)),
        forged,
        "x".into(),
    ] {
        assert_eq!(company.status(&token).await, 401, "{token}");
    }
}

#[tokio::test]
async fn the_challenge_leads_to_the_metadata_of_the_url_that_was_used() {
    let company = Company::new("scopes = ['skills']").await;
    for scope in ["", "/in/billing"] {
        let refusal = company.site.send(&format!("POST {scope}/mcp"), &[], "{}").await;
        let path = format!("/.well-known/oauth-protected-resource{scope}/mcp");
        let expected = format!(
            "Bearer resource_metadata=\"https://skills.example.com{path}\", scope=\"skills\""
        );
        assert_eq!((refusal.status, refusal.header("www-authenticate")), (401, Some(&*expected)));

        let text = company
            .site
            .send(&format!("GET {path}"), &["Host: skills.example.com"], "")
            .await
            .text()
            .await;
        let metadata: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(metadata["resource"], format!("https://skills.example.com{scope}/mcp"));
        assert_eq!(metadata["authorization_servers"], json!([company.issuer]));
        let token = company.token(1, json!({"aud": metadata["resource"]}));
        assert_eq!(company.get(&format!("{scope}/mcp"), &token).await.status, 405, "it is let in");
    }
}

#[tokio::test]
async fn keys_rotate_and_unknown_ones_cause_no_flood() {
    let company = Company::new("").await;
    let (old, new) = (company.token(1, json!({})), company.token(2, json!({})));
    assert_eq!(company.status(&old).await, 200);
    company.keys.lock().unwrap().seeds = vec![2];
    assert_eq!((company.status(&new).await, company.status(&old).await), (200, 401));
    for seed in 3..40 {
        assert_eq!(company.status(&company.token(seed, json!({}))).await, 401);
    }
    assert!(company.keys.lock().unwrap().fetches < 10);
}

#[tokio::test]
async fn while_the_provider_is_down_only_known_keys_work() {
    let (warm, cold) = (Company::new("").await, Company::new("").await);
    assert_eq!(warm.status(&warm.token(1, json!({}))).await, 200);
    for company in [&warm, &cold] {
        company.keys.lock().unwrap().seeds.clear();
        assert_eq!(company.status(&company.token(2, json!({}))).await, 503);
    }
    assert_eq!(warm.status(&warm.token(1, json!({"sub": "two"}))).await, 200);
    assert_eq!(cold.status(&cold.token(1, json!({}))).await, 503);
}

#[tokio::test]
async fn a_stream_ends_when_its_token_expires() {
    let company = Company::new("").await;
    let token = company.token(1, json!({"exp": now() + 4}));
    let params = json!({"notifications": {"resourcesListChanged": true}});
    let stream = company
        .site
        .modern("subscriptions/listen", params, &[&format!("Authorization: Bearer {token}")])
        .await;
    assert_eq!(stream.status, 200);
    assert!(tokio::time::timeout(PATIENCE, stream.text()).await.unwrap().contains("acknowledged"));
    assert_eq!(company.status(&token).await, 401);
}

#[tokio::test]
async fn an_edit_that_breaks_the_file_still_revokes_the_groups_that_it_took_out() {
    let company = Company::new("").await;
    let token = company.token(1, json!({"groups": ["support"]}));
    let text = fs::read_to_string(company.root.path().join("access.toml")).unwrap();
    write(
        company.root.path(),
        "access.toml",
        text.replace("name = 'support'", "# name = 'support'"),
    );
    let revoked = async { while company.folders(&token).await != ["api-errors"] {} };
    tokio::time::timeout(PATIENCE, revoked).await.unwrap();
}

#[test]
fn an_unsafe_or_senseless_provider_is_refused() {
    let root = shop();
    for (text, cause) in [
        ("[oidc]\nissuer = 'http://login.example.com'\naudience = 'a'", "https://"),
        ("[oidc]\nissuer = 'http://localhost@login.example.com'\naudience = 'a'", "https://"),
        ("[oidc]\nissuer = 'https://login.example.com'", "audience"),
        ("[[group]]\nname = '*'", "[oidc]"),
    ] {
        write(root.path(), "access.toml", text);
        let error = serve(&root).access_file(root.path().join("access.toml")).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
