//! A handler with something of everything, wrapped, against rmcp's client and ours.

// The handler uses what rmcp has deprecated, as an old one would.
#![expect(deprecated)]

mod changes;
mod library;
mod requests;

use rmcp::{
    ClientHandler, RoleClient, ServerHandler, ServiceError, ServiceExt,
    model::*,
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skillwire_client::Era;
use skillwire_rmcp::{Draft, Server, WithSkills};
use tokio::io::DuplexStream;

use crate::library::Library;

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];
const TEA: &str = "skill://tea/SKILL.md";

/// A handler that serves nothing.
struct Bare;

impl ServerHandler for Bare {}

fn tea() -> Server {
    let tea = Draft::new("tea", "Brews tea.", "Boil.").file("notes/cup.bin", [0, 255]);
    Server::builder().skill(tea).build().unwrap()
}

fn pipe(handler: impl ServerHandler) -> DuplexStream {
    let (near, far) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move { handler.serve(far).await.ok()?.waiting().await.ok() });
    near
}

async fn connect<C: ClientHandler>(
    client: C,
    handler: impl ServerHandler,
    era: Era,
) -> RunningService<RoleClient, C> {
    let lifecycle = match era {
        Era::Modern => ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        },
        _ => ClientLifecycleMode::Initialize,
    };
    client.serve_with_lifecycle(pipe(handler), lifecycle).await.unwrap()
}

fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// Sends any request, and gives its result or its error's code.
async fn ask(client: &rmcp::Peer<RoleClient>, method: &str, params: Value) -> Result<Value, i32> {
    match client.send_request(from(json!({"method": method, "params": params}))).await {
        Ok(result) => Ok(json!(result)),
        Err(ServiceError::McpError(error)) => Err(error.code.0),
        Err(other) => panic!("{method}: {other}"),
    }
}
