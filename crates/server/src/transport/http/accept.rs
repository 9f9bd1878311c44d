//! Takes connections, bounds what each can hold, and drains them at the end.

use std::{sync::Arc, time::Duration};

use axum::{Router, body::Body, http::Request, response::IntoResponse};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::Semaphore};
use tokio_io_timeout::TimeoutStream;

use super::{Endpoint, streamable};

/// More wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 2048;
/// As Node.js has it. Each connection may hold this much.
const MAX_HEAD_BYTES: usize = 16 << 10;
/// Less than Docker waits before it kills.
const DRAIN: Duration = Duration::from_secs(8);

pub(super) async fn run(
    listener: TcpListener,
    router: Router,
    endpoint: &Arc<Endpoint>,
    stop: impl Future<Output = ()>,
) {
    let (graceful, seats) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(endpoint.timeout)
        .max_buf_size(MAX_HEAD_BYTES);
    let accept = async {
        while let Ok(seat) = seats.clone().acquire_owned().await {
            let socket = match listener.accept().await {
                Ok((socket, _)) => socket,
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let _ = socket.set_nodelay(true);
            let mut socket = TimeoutStream::new(socket);
            socket.set_write_timeout(Some(endpoint.timeout));
            let shared = Arc::new((endpoint.clone(), TowerToHyperService::new(router.clone())));
            let service = service_fn(move |request: Request<Incoming>| {
                let shared = shared.clone();
                async move {
                    let (endpoint, router) = &*shared;
                    if endpoint.direct.as_deref() != Some(request.uri().path()) {
                        return Box::pin(router.call(request)).await;
                    }
                    let reply = streamable::answer(endpoint, request.map(Body::new)).await;
                    Ok(reply.into_response())
                }
            });
            let connection =
                graceful.watch(http.serve_connection(TokioIo::new(Box::pin(socket)), service));
            tokio::spawn(async move { (connection.await, drop(seat)) });
        }
    };
    tokio::select! { () = accept => {}, () = stop => {} }
    drop(listener);
    endpoint.is_closing.send_replace(true);
    if tokio::time::timeout(DRAIN, graceful.shutdown()).await.is_err() {
        tracing::warn!("some requests were still open after {DRAIN:?}");
    }
}
