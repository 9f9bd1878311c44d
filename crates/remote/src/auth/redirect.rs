//! The port on this machine to which the browser comes back.

use std::{collections::HashMap, io, net::Ipv4Addr};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 64;

/// The query of a redirect.
pub(super) type Parameters = HashMap<String, String>;

pub(super) struct Listener {
    socket: TcpListener,
    pub(super) uri: String,
}

/// The parameters of `url`, if it answers the request that had this `state`.
pub(super) fn parameters(url: &str, state: &str) -> Option<Parameters> {
    let query = url.trim().split('#').next()?.split_once('?')?.1;
    let all: Parameters = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    (all.get("state")? == state).then_some(all)
}

impl Listener {
    pub(super) async fn bind(port: u16) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { uri: format!("http://{}/callback", socket.local_addr()?), socket })
    }

    /// Waits for the redirect. Any page can send a request here, so others are turned away.
    pub(super) async fn receive(&self, state: &str) -> Parameters {
        // A browser opens connections that it never uses.
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                Ok((socket, _)) = self.socket.accept() => {
                    if open.len() == MAX_CONNECTIONS {
                        open.clear();
                    }
                    open.push(answer(socket, state));
                }
                Some(answered) = open.next() => if let Some(parameters) = answered {
                    return parameters;
                },
                else => tokio::task::yield_now().await,
            }
        }
    }
}

async fn answer(mut socket: TcpStream, state: &str) -> Option<Parameters> {
    let mut lines = BufReader::new((&mut socket).take(MAX_HEAD_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let found = first.split(' ').nth(1).and_then(|target| parameters(target, state));
    let (status, text) = match found {
        Some(_) => ("200 OK", "You can close this tab, and go back to where you started."),
        None => ("400 Bad Request", "This is not the answer to the sign-in that is under way."),
    };
    let head =
        format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", text.len());
    let _ = socket.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{text}").as_bytes()).await;
    found
}
