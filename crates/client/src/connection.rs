//! Finds out a server's era and dialect. The eras differ only here.

use std::time::Duration;

use jsonrpsee::core::{ClientError, client::ClientT};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skillwire_protocol::{
    Dialect, Object, extension,
    mcp::{Era, LEGACY_VERSIONS, MODERN_VERSION, code, meta},
    proposal,
};

use crate::{Error, ErrorKind, Limits, Source, source::Wanted, transport::Peer};

/// Some legacy servers never answer `server/discover`. After this long we try `initialize` too.
const PROBE: Duration = Duration::from_secs(2);

pub(crate) struct Connection {
    pub(crate) peer: Peer,
    pub(crate) era: Era,
    /// `None` if skills are found among the resources.
    pub(crate) dialect: Option<Dialect>,
    /// What we declared.
    ours: Value,
    theirs: Value,
}

/// The era, and the server's capabilities.
type Opening = Result<(Era, Value), Error>;

impl Connection {
    pub(crate) async fn open(source: &Source, limits: &Limits) -> Result<Self, Error> {
        let ours = match source.wanted {
            Wanted::Either => json!({proposal::CAPABILITY: {}, "extensions": {extension::ID: {}}}),
            Wanted::Only(Dialect::Proposal) => json!({proposal::CAPABILITY: {}}),
            Wanted::Only(_) => json!({"extensions": {extension::ID: {}}}),
            Wanted::Resources => json!({}),
        };
        source.check_credentials()?;
        let mut peer = Peer::open(&source.place, limits)?;
        let mut opening = match source.era {
            Some(Era::Legacy) => initialize(&peer, &ours).await,
            Some(_) => discover(&peer, &ours).await,
            None => probe(&peer, &ours, PROBE.min(limits.timeout / 2)).await,
        };
        // And some exit on any first request but `initialize`.
        if source.era.is_none() && opening.is_err() && peer.signals.has_ended() {
            peer = Peer::open(&source.place, limits)?;
            opening = initialize(&peer, &ours).await;
        }
        match opening.and_then(|(era, theirs)| Ok((era, choose(source.wanted, &theirs)?, theirs))) {
            Ok((era, dialect, theirs)) => Ok(Self { peer, era, dialect, ours, theirs }),
            Err(error) => {
                peer.close().await;
                Err(error)
            }
        }
    }

    pub(crate) async fn request<R: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<R, Error> {
        let params =
            if self.era == Era::Modern { with_meta(params, &self.ours) } else { object(params) };
        Ok(self.peer.request(method, params).await?)
    }

    /// Keeps a stream of notifications open for as long as the server will have one.
    pub(crate) async fn listen(&self) {
        let offers = |capability: &str| self.theirs[capability]["listChanged"] == true;
        let wanted = match self.dialect {
            Some(Dialect::Proposal) => {
                offers(proposal::CAPABILITY).then(|| json!({"skillsListChanged": true}))
            }
            // The extension has no notification, but its files are resources.
            _ => offers("resources").then(|| json!({"resourcesListChanged": true})),
        };
        let Some(wanted) = wanted else { return };
        let params = serde_json::value::to_raw_value(&with_meta(
            json!({"notifications": wanted}),
            &self.ours,
        ))
        .ok();
        let mut backoff = Backoff::default();
        loop {
            let outcome = match self.era {
                Era::Modern => {
                    self.peer.call("subscriptions/listen", params.clone()).await.map(drop)
                }
                _ => self.peer.listen().await,
            };
            if matches!(outcome, Err(ClientError::Call(_))) {
                return;
            }
            backoff.wait().await;
            // We may have missed one.
            self.peer.signals.changed.notify_one();
        }
    }
}

/// Waits longer each time, by chance a little less, and starts again after a long calm.
#[derive(Default)]
pub(crate) struct Backoff {
    failures: u32,
    last: Option<tokio::time::Instant>,
}

impl Backoff {
    pub(crate) async fn wait(&mut self) {
        const LONGEST: Duration = Duration::from_secs(60);
        if self.last.is_some_and(|last| last.elapsed() > LONGEST) {
            self.failures = 0;
        }
        let delay = Duration::from_millis(250 << self.failures.min(8)).min(LONGEST);
        tokio::time::sleep(delay.mul_f32(1.0 - fastrand::f32() / 4.0)).await;
        (self.failures, self.last) = (self.failures + 1, Some(tokio::time::Instant::now()));
    }
}

fn object(params: Value) -> Object {
    if let Value::Object(params) = params { params } else { Object::new() }
}

fn client_info() -> Value {
    json!({"name": "skillwire", "version": env!("CARGO_PKG_VERSION")})
}

fn with_meta(mut params: Value, capabilities: &Value) -> Object {
    params["_meta"] = json!({
        meta::PROTOCOL_VERSION: MODERN_VERSION,
        meta::CLIENT_CAPABILITIES: capabilities,
        meta::CLIENT_INFO: client_info(),
    });
    object(params)
}

/// Asks in the modern way, and falls back on any answer but a modern one.
async fn probe(peer: &Peer, ours: &Value, patience: Duration) -> Opening {
    let mut modern = std::pin::pin!(discover(peer, ours));
    let mut legacy = std::pin::pin!(initialize(peer, ours));
    let mut answer = tokio::time::timeout(patience, &mut modern).await;
    // A server that has asked us to wait is not ignoring the request.
    while answer.is_err() && peer.was_paused_within(patience) {
        answer = tokio::time::timeout(patience, &mut modern).await;
    }
    let first = match answer {
        Ok(opening) => opening,
        // A modern server that is slow to start still answers the earlier request first.
        Err(_) => tokio::select! {
            biased;
            opening = &mut modern => opening,
            opening = &mut legacy => return if opening.is_ok() { opening } else { modern.await.or(opening) },
        },
    };
    match first {
        // A gateway may answer 403 to any method that it does not know.
        Err(error) if error.kind() == ErrorKind::Protocol || error.status == Some(403) => {
            let is_modern = error.code == Some(code::UNSUPPORTED_VERSION);
            legacy.await.map_err(|other| if is_modern { error } else { other })
        }
        opening => opening,
    }
}

async fn discover(peer: &Peer, ours: &Value) -> Opening {
    let mut result: Value = peer.request("server/discover", with_meta(json!({}), ours)).await?;
    match result["supportedVersions"]
        .as_array()
        .is_some_and(|versions| versions.contains(&MODERN_VERSION.into()))
    {
        true => Ok((Era::Modern, result["capabilities"].take())),
        false => {
            Err(ErrorKind::Protocol
                .because(format!("the server does not speak MCP {MODERN_VERSION}")))
        }
    }
}

async fn initialize(peer: &Peer, ours: &Value) -> Opening {
    let params = json!({"protocolVersion": LEGACY_VERSIONS[0], "capabilities": ours, "clientInfo": client_info()});
    let mut result: Value = peer.request("initialize", object(params)).await?;
    let version = &result["protocolVersion"];
    if !LEGACY_VERSIONS.iter().any(|known| version == known) {
        return Err(ErrorKind::Protocol
            .because(format!("the server speaks MCP {version}, which this client does not")));
    }
    peer.notification("notifications/initialized", Object::new()).await?;
    Ok((Era::Legacy, result["capabilities"].take()))
}

/// No method of a dialect is called unless the server has advertised it.
fn choose(wanted: Wanted, theirs: &Value) -> Result<Option<Dialect>, Error> {
    let offered = [
        (Dialect::Extension, &theirs["extensions"][extension::ID]),
        (Dialect::Proposal, &theirs[proposal::CAPABILITY]),
    ];
    let mut offered = offered
        .into_iter()
        .filter(|(_, capability)| capability.is_object())
        .map(|(dialect, _)| dialect);
    let (chosen, lack) = match wanted {
        Wanted::Either => {
            (offered.next().map(Some), "the skills capability, in either dialect".to_owned())
        }
        Wanted::Only(only) => (
            offered.find(|dialect| *dialect == only).map(Some),
            format!("skills in the {only} dialect"),
        ),
        Wanted::Resources => {
            (theirs["resources"].is_object().then_some(None), "resources".to_owned())
        }
    };
    chosen
        .ok_or_else(|| ErrorKind::NoSkills.because(format!("the server does not advertise {lack}")))
}
