//! Serves a folder of skills with rmcp's own catalog.
//!
//! This is also the baseline for speed, so wherever rmcp offers a choice it takes the faster one:
//! non-blocking pipes on stdio, and plain JSON replies with no sessions over HTTP.

use std::{net::Ipv4Addr, path::PathBuf, sync::Arc};

use anyhow::Result;
use axum::serve::ListenerExt;
use clap::Parser;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    handler::server::skill_catalog::SkillCatalog,
    model::{
        GetSkillRequestParams, GetSkillResult, ListResourcesResult, ListSkillsResult,
        PaginatedRequestParams, ReadResourceDirectoryRequestParams, ReadResourceDirectoryResult,
        ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
    transport::{
        io::stdio_pipes,
        streamable_http_server::{
            StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
        },
    },
};
use tokio::net::TcpListener;
use tracing_subscriber::filter::LevelFilter;

/// Serve a folder of skills with rmcp.
#[derive(Parser)]
struct Args {
    /// The folder of skills.
    folder: PathBuf,
    /// Serve Streamable HTTP on this loopback port instead of stdio; 0 takes a free one.
    #[arg(long)]
    port: Option<u16>,
}

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
struct Peer(Arc<SkillCatalog>);

impl ServerHandler for Peer {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_resources().enable_skills_with_directory_read();
        ServerConfig::new(capabilities.build())
    }

    async fn list_skills(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListSkillsResult, ErrorData> {
        Ok(self.0.list_skills())
    }

    async fn get_skill(
        &self,
        params: GetSkillRequestParams,
        _: Context,
    ) -> Result<GetSkillResult, ErrorData> {
        self.0.get_skill(&params.uri)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(self.0.resources()))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        match self.0.read_resource(&params.uri) {
            Some(result) => Ok(result.into()),
            None => Err(ErrorData::resource_not_found(params.uri, None)),
        }
    }

    async fn read_resource_directory(
        &self,
        params: ReadResourceDirectoryRequestParams,
        _: Context,
    ) -> Result<ReadResourceDirectoryResult, ErrorData> {
        self.0.read_resource_directory(&params.uri)
    }
}

async fn serve_http(peer: Peer, port: u16) -> Result<()> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .enforce_origin_validation();
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(peer.clone()), sessions, config);

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    let listener = listener.tap_io(|stream| {
        if let Err(error) = stream.set_nodelay(true) {
            eprintln!("cannot set TCP_NODELAY: {error}");
        }
    });
    axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    // The catalog names the skills that it skips in warnings.
    tracing_subscriber::fmt().with_max_level(LevelFilter::WARN).with_writer(std::io::stderr).init();

    let catalog = tokio::task::spawn_blocking(|| SkillCatalog::from_dir(args.folder)).await??;
    let peer = Peer(Arc::new(catalog));
    match args.port {
        Some(port) => serve_http(peer, port).await,
        None => {
            peer.serve(stdio_pipes()).await?.waiting().await?;
            Ok(())
        }
    }
}
