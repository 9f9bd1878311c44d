//! The MCP endpoint as a plain service: the guard, then CORS, then the transport's handler.
//!
//! A router would clone its route and box several futures for each request, which costs as much
//! as answering from the cache.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Router,
    extract::Request,
    response::{IntoResponse, Response},
    routing::any,
};
use tower::{Layer, ServiceExt, service_fn};
use tower_http::cors::CorsLayer;

use super::{endpoint::Endpoint, sse, streamable};

#[derive(Clone, Copy)]
pub(super) enum Route {
    Streamable,
    SseStream,
    SseMessages,
}

pub(super) struct McpService {
    pub(super) endpoint: Arc<Endpoint>,
    cors: Option<CorsLayer>,
    /// Each path without a last slash. People write the URL with one and without.
    routes: Vec<(String, Route)>,
}

impl McpService {
    pub(super) fn new(
        endpoint: Endpoint,
        cors: Option<CorsLayer>,
        routes: &[(&str, Route)],
    ) -> Self {
        let routes = routes.iter().map(|(path, route)| (path.trim_end_matches('/').into(), *route));
        Self { endpoint: Arc::new(endpoint), cors, routes: routes.collect() }
    }

    /// `None` if the path is not one of the endpoint's.
    pub(super) fn route(&self, path: &str) -> Option<Route> {
        let path = path.strip_suffix('/').unwrap_or(path);
        self.routes.iter().find(|(known, _)| known == path).map(|(_, route)| *route)
    }

    pub(super) async fn respond(&self, route: Route, request: Request) -> Response {
        // The CORS layer answers preflights itself, so the guard must stand before it.
        if let Err(refusal) = self.endpoint.guard.check(request.headers(), request.uri()) {
            return refusal.into_response();
        }
        let endpoint = &self.endpoint;
        // The rarer futures are boxed, so that every request's future stays small.
        let handle = move |request| async move {
            let response = match route {
                Route::Streamable => streamable::handle(endpoint, request).await,
                Route::SseStream => Box::pin(sse::open(endpoint, request)).await,
                Route::SseMessages => Box::pin(sse::receive(endpoint, request)).await,
            };
            Ok::<_, Infallible>(response.into_response())
        };
        let Ok(response) = match &self.cors {
            Some(cors) => Box::pin(cors.layer(service_fn(handle)).oneshot(request)).await,
            None => handle(request).await,
        };
        response
    }

    /// The same service, for an application's router.
    pub(super) fn into_router(self) -> Router {
        let service = Arc::new(self);
        let mut router = Router::new();
        for (path, route) in service.routes.clone() {
            let service = service.clone();
            let handler =
                any(move |request: Request| async move { service.respond(route, request).await });
            router = router.route(&format!("{path}/"), handler.clone());
            if !path.is_empty() {
                router = router.route(&path, handler);
            }
        }
        router
    }
}
