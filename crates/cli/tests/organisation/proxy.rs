//! A proxy on loopback that stands before a real server, and fails the requests that it is told to.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    ops::Range,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Status(u16),
    HangUp,
    CutShort,
    HomePage,
    RpcError,
    /// A listing with no skills, a handshake with no capabilities, or a file with no bytes.
    Nothing,
    /// A listing whose entries have only their names.
    MalformedEntries,
}

#[derive(Default)]
struct Plan {
    /// Which requests fail, counted from when this was set. Only those with `words` in them count.
    failing: Option<(Range<usize>, Fault)>,
    words: &'static str,
    seen: usize,
}

pub(crate) struct Proxy {
    pub(crate) url: String,
    plan: Arc<Mutex<Plan>>,
}

impl Proxy {
    /// `rewrite` may change each request on its way to the server at `address`.
    pub(crate) fn before(address: &str, rewrite: fn(String) -> String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (plan, address) = (Arc::<Mutex<Plan>>::default(), address.to_owned());
        let shared = plan.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (plan, address) = (shared.clone(), address.clone());
                std::thread::spawn(move || relay(client, &address, rewrite, &plan));
            }
        });
        Self { url, plan }
    }

    /// Fails these of the next requests.
    pub(crate) fn fail(&self, requests: Range<usize>, fault: Fault) {
        *self.plan.lock().unwrap() = Plan { failing: Some((requests, fault)), ..Plan::default() };
    }

    /// Fails every request that has these words, from now on.
    pub(crate) fn fail_all(&self, words: &'static str, fault: Fault) {
        *self.plan.lock().unwrap() = Plan { failing: Some((0..usize::MAX, fault)), words, seen: 0 };
    }

    pub(crate) fn mend(&self) {
        *self.plan.lock().unwrap() = Plan::default();
    }
}

fn relay(
    mut client: TcpStream,
    address: &str,
    rewrite: fn(String) -> String,
    plan: &Mutex<Plan>,
) -> io::Result<()> {
    let (mut reader, mut request) = (BufReader::new(client.try_clone()?), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body_at = request.len();
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    let id = serde_json::from_str::<Value>(&request[body_at..]).unwrap_or_default()["id"].clone();
    let is_stream = request.contains("subscriptions/listen");
    let fault = {
        let mut plan = plan.lock().unwrap();
        let counts = request.contains(plan.words);
        plan.seen += usize::from(counts);
        plan.failing.clone().filter(|(range, _)| counts && range.contains(&(plan.seen - 1)))
    };

    // With HTTP/1.0 there is one request on each connection, and no body is in chunks.
    let mut server = TcpStream::connect(address)?;
    server.write_all(rewrite(request).replacen("HTTP/1.1", "HTTP/1.0", 1).as_bytes())?;
    let Some((_, fault)) = fault else { return io::copy(&mut server, &mut client).map(drop) };
    let mut response = Vec::new();
    if !is_stream {
        server.read_to_end(&mut response)?;
    }
    let text = String::from_utf8_lossy(&response);
    let mut json: Value = text
        .split_once("\r\n\r\n")
        .and_then(|it| serde_json::from_str(it.1).ok())
        .unwrap_or_default();
    let (status, kind, body) = match fault {
        Fault::HangUp => return Ok(()),
        Fault::CutShort => return client.write_all(&response[..response.len().saturating_sub(5)]),
        Fault::Status(status) => (status, "text/plain", String::new()),
        Fault::HomePage => (200, "text/html", "<!doctype html><html><body>Welcome".into()),
        Fault::RpcError => {
            let error =
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": "Oops"}});
            (if id.is_null() { 500 } else { 200 }, "application/json", error.to_string())
        }
        // With no digest, nothing can tell that a supporting file should not be empty.
        _ if json.is_null() && !text.contains("name: ") => return client.write_all(&response),
        _ if json.is_null() => (200, "text/plain", String::new()),
        Fault::Nothing | Fault::MalformedEntries => {
            let result = if id.is_null() { &mut json } else { &mut json["result"] };
            let bare = |entry: &Value| json!({"uri": entry["uri"], "name": entry["name"]});
            match result["skills"].as_array().filter(|_| fault == Fault::MalformedEntries) {
                Some(entries) => result["skills"] = entries.iter().map(bare).collect(),
                None => {
                    (result["skills"], result["capabilities"], result["contents"]) =
                        (json!([]), json!({}), json!([]))
                }
            }
            (200, "application/json", json.to_string())
        }
    };
    write!(client, "HTTP/1.0 {status} Fault\r\nContent-Type: {kind}\r\n\r\n{body}")
}
