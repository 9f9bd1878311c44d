use std::net::SocketAddr;

use axum::http::request::Parts;
use skillwire_server::http::{Authenticator, Denied, Http, bearer_token};
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, TcpStream},
    sync::oneshot,
    task::JoinHandle,
};

use crate::*;

pub(crate) struct Site {
    address: SocketAddr,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: BufReader<TcpStream>,
}

impl Site {
    pub(crate) async fn new(http: Http) -> Self {
        let (listener, (stop, stopped)) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), oneshot::channel());
        let address = listener.local_addr().unwrap();
        let serving = tokio::spawn(http.serve(listener, async { _ = stopped.await }).unwrap());
        Self { address, stop, serving }
    }

    /// HTTP/1.0, so that a stream comes with no chunk marks.
    pub(crate) async fn send(&self, line: &str, headers: &[&str], body: impl ToString) -> Response {
        let (body, mut request) = (body.to_string(), format!("{line} HTTP/1.0\r\n"));
        let defaults =
            [format!("Host: {}", self.address), format!("Content-Length: {}", body.len())];
        let is_given = |default: &&String| {
            headers.iter().any(|header| header.split(':').next() == default.split(':').next())
        };
        for header in defaults
            .iter()
            .filter(|default| !is_given(default))
            .map(String::as_str)
            .chain(headers.iter().copied())
        {
            request.extend([header, "\r\n"]);
        }
        let mut stream = BufReader::new(TcpStream::connect(self.address).await.unwrap());
        stream.write_all(format!("{request}\r\n{body}").as_bytes()).await.unwrap();
        let mut head = String::new();
        while tokio::time::timeout(PATIENCE, stream.read_line(&mut head)).await.unwrap().unwrap()
            > 2
        {}
        Response { status: head[9..12].parse().unwrap(), head, body: stream }
    }

    /// A modern request with the headers that it needs, and `more`.
    pub(crate) async fn modern(&self, method: &str, params: Value, more: &[&str]) -> Response {
        let name = params["uri"].as_str().or(params["name"].as_str()).unwrap_or_default();
        let (method_header, name_header) =
            (format!("Mcp-Method: {method}"), format!("Mcp-Name: {name}"));
        let headers = [&[VERSION, &method_header, &name_header], more].concat();
        self.send("POST /mcp", &headers, request(method, modern(params, json!({})))).await
    }
}

impl Response {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) async fn text(mut self) -> String {
        let mut text = String::new();
        tokio::time::timeout(PATIENCE, self.body.read_to_string(&mut text)).await.unwrap().unwrap();
        text
    }

    pub(crate) async fn json(self) -> Value {
        serde_json::from_str(&self.text().await).unwrap()
    }

    /// The data of the next event.
    pub(crate) async fn event(&mut self) -> String {
        // One deadline for all the lines, since a silent stream still has its keep-alives.
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            let mut line = String::new();
            let read = tokio::time::timeout_at(deadline, self.body.read_line(&mut line));
            assert!(read.await.unwrap().unwrap() > 0);
            if let Some(data) = line.strip_prefix("data: ") {
                return data.trim_end().into();
            }
        }
    }
}

const VERSION: &str = "MCP-Protocol-Version: 2026-07-28";

fn initialize(capabilities: Value) -> Value {
    request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": capabilities}))
}

#[tokio::test]
async fn modern_requests_get_the_status_that_the_specification_gives() {
    let root = shop();
    let site = Site::new(serve(&root).build().unwrap().http()).await;
    let read =
        request("resources/read", modern(json!({"uri": "skill://deploy/SKILL.md"}), json!({})));
    let (method, name) = ("Mcp-Method: resources/read", "Mcp-Name: skill://deploy/SKILL.md");
    let encoded = "Mcp-Name: =?base64?c2tpbGw6Ly9kZXBsb3kvU0tJTEwubWQ=?=";
    let future = read.to_string().replace("2026-07-28", "2099-01-01");
    for (headers, body, status, code) in [
        (&[VERSION, method, name][..], read.to_string(), 200, None),
        (&[VERSION, method, encoded, "Mcp-Session-Id: ignored"], read.to_string(), 200, None),
        (&[method, name], read.to_string(), 400, Some(-32020)),
        (&[VERSION, name], read.to_string(), 400, Some(-32020)),
        (&[VERSION, method], read.to_string(), 400, Some(-32020)),
        (&[VERSION, method, name, "Mcp-Name: other"], read.to_string(), 400, Some(-32020)),
        (&[VERSION, method, name], future.clone(), 400, Some(-32020)),
        (&["MCP-Protocol-Version: 2099-01-01"], future, 400, Some(-32022)),
        (&[VERSION], request("skills/list", json!({})).to_string(), 400, Some(-32602)),
        (
            &[VERSION, "Mcp-Method: nope"],
            request("nope", modern(json!({}), json!({}))).to_string(),
            404,
            Some(-32601),
        ),
        (&[], request("nope", json!({})).to_string(), 200, Some(-32601)),
        (&[], "{oops".into(), 400, Some(-32700)),
        (&["Content-Type: text/plain"], read.to_string(), 415, Some(-32600)),
        (&["Content-Length: 5000000"], String::new(), 413, Some(-32600)),
    ] {
        let response = site.send("POST /mcp", headers, &body).await;
        assert_eq!(
            (response.status, response.json().await["error"]["code"].as_i64()),
            (status, code),
            "{headers:?}"
        );
    }
    let accepted = site
        .send("POST /mcp/", &[], json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        .await;
    assert_eq!((accepted.status, accepted.text().await), (202, String::new()));
    for line in ["GET /mcp", "DELETE /mcp"] {
        assert_eq!(site.send(line, &[VERSION], "").await.status, 405);
    }
}

#[tokio::test]
async fn a_legacy_session_goes_on_at_another_replica() {
    let root = shop();
    let servers =
        [(); 2].map(|()| serve(&root).catalog(|catalog| catalog.watch(false)).build().unwrap());
    let (first, second) = (Site::new(servers[0].http()).await, Site::new(servers[1].http()).await);
    let opened = first.send("POST /mcp", &[], initialize(json!({"skills": {}}))).await;
    let session = format!("Mcp-Session-Id: {}", opened.header("mcp-session-id").unwrap());
    assert_eq!(opened.json().await["result"]["capabilities"]["resources"]["subscribe"], false);

    let list = request("skills/list", json!({}));
    let entry =
        &second.send("POST /mcp", &[&session], &list).await.json().await["result"]["skills"][0];
    assert_eq!((&entry["name"], entry.get("uri")), (&json!("api_errors"), None));
    assert_eq!(second.send("POST /mcp", &["Mcp-Session-Id: foreign"], &list).await.status, 404);
    assert_eq!(second.send("DELETE /mcp", &[&session], "").await.status, 405);

    let mut stream = second.send("GET /mcp", &[&session], "").await;
    write(root.path(), "new/SKILL.md", skill("new", ""));
    servers[1].catalog().reload();
    assert!(stream.event().await.contains("notifications/skills/list_changed"));
}

#[tokio::test]
async fn foreign_hosts_and_pages_are_refused() {
    let server = Server::builder().build().unwrap();
    let plain = Site::new(server.http()).await;
    let open = server
        .http()
        .allow_host("skills.example.com")
        .allow_origin("HTTPS://chat.example.com:443/");
    let open = Site::new(open.allow_credentials(true).allow_private_network(true)).await;
    let own = format!("Origin: http://localhost:{}", plain.address.port());
    let page = "Origin: https://chat.example.com";
    for (header, at_plain, at_open) in [
        ("Host: localhost:1", 200, 200),
        ("Host: [::1]:1", 200, 200),
        ("Host: skills.example.com:443", 403, 200),
        ("Host: localhost.example.com", 403, 403),
        ("Host: 192.0.2.1", 403, 403),
        (&own, 200, 403),
        (page, 403, 200),
        ("Origin: https://chat.example.com:8443", 403, 403),
        ("Origin: null", 403, 403),
    ] {
        for (site, status) in [(&plain, at_plain), (&open, at_open)] {
            assert_eq!(
                site.modern("skills/list", json!({}), &[header]).await.status,
                status,
                "{header}"
            );
        }
    }
    let asks =
        ["Access-Control-Request-Method: POST", "Access-Control-Request-Private-Network: true"];
    let preflight = open.send("OPTIONS /mcp", &[page, asks[0], asks[1]], "").await;
    assert_eq!(preflight.header("access-control-allow-origin"), Some("https://chat.example.com"));
    assert_eq!(preflight.header("access-control-allow-private-network"), Some("true"));
    assert_eq!(preflight.header("access-control-allow-credentials"), Some("true"));
    assert_eq!(
        open.send("OPTIONS /mcp", &["Origin: https://example.com", asks[0]], "").await.status,
        403
    );

    for wrong in [
        server.http().allow_origin("*").allow_credentials(true),
        server.http().allow_origin("chat.example.com"),
        server.http().allow_origin("https://chat.example.com/app"),
        server.http().allow_host("https://example.com"),
        server.http().path("/{any}"),
    ] {
        assert!(wrong.router().is_err());
    }
}

#[tokio::test]
async fn slow_clients_are_cut_off() {
    let site =
        Site::new(Server::builder().build().unwrap().http().timeout(Duration::from_millis(500)))
            .await;
    let mut idle = TcpStream::connect(site.address).await.unwrap();
    assert_eq!(site.send("POST /mcp", &["Content-Length: 99"], "{").await.status, 408);
    // Shorter than the default timeout, which would otherwise close the connection too.
    assert!(tokio::time::timeout(PATIENCE / 3, idle.read_to_end(&mut Vec::new())).await.is_ok());
}

#[tokio::test]
async fn draining_answers_what_was_asked_and_ends_the_streams() {
    let (mut module, (started, mut has_started)) =
        (jsonrpsee::RpcModule::new(()), tokio::sync::mpsc::channel(1));
    let gate = std::sync::Arc::new(tokio::sync::Notify::new());
    let opened = gate.clone();
    let slow = move |_, _, _| {
        started.try_send(()).unwrap();
        let opened = opened.clone();
        async move { opened.notified().await }
    };
    module.register_async_method("slow", slow).unwrap();
    let mut site = Site::new(Server::builder().methods(module).build().unwrap().http()).await;
    let mut stream = site.modern("subscriptions/listen", json!({"notifications": {}}), &[]).await;
    assert_eq!(stream.header("x-accel-buffering"), Some("no"));
    assert!(stream.event().await.contains("acknowledged"));

    let stop = std::mem::replace(&mut site.stop, oneshot::channel().0);
    let mut serving = std::mem::replace(&mut site.serving, tokio::spawn(async {}));
    let (answer, _) = tokio::join!(site.modern("slow", json!({}), &[]), async {
        has_started.recv().await;
        drop(stop);
        // The end of the stream proves that the server is draining while the request is open.
        assert!(stream.event().await.contains(r#""resultType":"complete""#));
        let ended = tokio::time::timeout(Duration::from_millis(200), &mut serving).await;
        assert!(ended.is_err(), "the server must wait for the open request");
        gate.notify_one();
    });
    assert_eq!(answer.status, 200);
    serving.await.unwrap();
}

#[tokio::test]
async fn the_old_transport_replies_down_its_stream() {
    let root = shop();
    let site = Site::new(serve(&root).build().unwrap().http().sse(true)).await;
    let mut stream = site.send("GET /sse", &[], "").await;
    let post = format!("POST {}", stream.event().await);
    assert_eq!(site.send(&post, &[], initialize(json!({}))).await.status, 202);
    assert!(stream.event().await.contains("2025-06-18"));
    site.send(&post, &[], request("skills/get", json!({"name": "audit"}))).await;
    assert!(stream.event().await.contains("Do audit."));
    assert_eq!(
        site.send("POST /messages/?session_id=0", &[], initialize(json!({}))).await.status,
        404
    );
}

#[tokio::test]
async fn a_batch_is_answered_unless_the_header_or_the_session_names_another_version() {
    let site = Site::new(Server::builder().build().unwrap().http()).await;
    let session = async |version| {
        let opened = site.send("POST /mcp", &[], envelope::initialize_in(version)).await;
        format!("Mcp-Session-Id: {}", opened.header("mcp-session-id").unwrap())
    };
    let (march, june) = (session("2025-03-26").await, session("2025-06-18").await);
    let (batch, expected) = envelope::mixed_batch();
    let in_march = "MCP-Protocol-Version: 2025-03-26";
    for headers in [&[][..], &[in_march], &[&march]] {
        let response = site.send("POST /mcp", headers, &batch).await;
        assert_eq!(response.header("content-type"), Some("application/json"));
        assert_eq!(envelope::ids_and_codes(&response.json().await), expected, "{headers:?}");
    }
    let in_june = "MCP-Protocol-Version: 2025-06-18";
    for headers in [&[VERSION][..], &[in_june], &[&june], &[&june, in_march], &[&march, in_june]] {
        let response = site.send("POST /mcp", headers, &batch).await;
        assert_eq!(response.status, 400, "{headers:?}");
        assert_eq!(response.json().await["error"]["code"], -32600);
    }
    let silent = site.send("POST /mcp", &[], json!([batch[1], batch[7]])).await;
    assert_eq!((silent.status, silent.text().await), (202, String::new()));
    assert_eq!(site.send("POST /mcp", &[], "[]").await.status, 400);
    assert_eq!(site.send("POST /mcp", &["Mcp-Session-Id: foreign"], &batch).await.status, 404);
}

#[tokio::test]
async fn the_old_transport_answers_a_batch_in_one_event() {
    let site = Site::new(Server::builder().build().unwrap().http().sse(true)).await;
    let mut stream = site.send("GET /sse", &[], "").await;
    let (post, (batch, expected)) =
        (format!("POST {}", stream.event().await), envelope::mixed_batch());
    site.send(&post, &[], &batch).await;
    assert!(stream.event().await.contains("only MCP 2025-03-26 has batches"));
    site.send(&post, &[], envelope::initialize_in("2025-03-26")).await;
    stream.event().await;
    site.send(&post, &[], &batch).await;
    assert_eq!(envelope::ids_and_codes(&stream.event().await.parse().unwrap()), expected);
}

#[tokio::test]
async fn streams_of_each_kind_leave_connections_for_the_probes() {
    for kind in ["GET /mcp", "GET /sse", "subscriptions/listen"] {
        let http = Server::builder().build().unwrap().http().sse(kind == "GET /sse");
        let site = Site::new(http.max_connections(4)).await;
        let open = async || match kind {
            "subscriptions/listen" => site.modern(kind, json!({"notifications": {}}), &[]).await,
            _ => site.send(kind, &["Mcp-Session-Id: 2025-06-18.none.0"], "").await,
        };
        let mut held = vec![open().await, open().await, open().await];
        assert!(held.iter().all(|stream| stream.status == 200), "{kind}");
        let refused = open().await;
        assert_eq!((refused.status, refused.header("retry-after")), (503, Some("5")), "{kind}");
        assert_eq!(site.send("GET /healthz", &[], "").await.status, 200);

        held.pop();
        let reopen = async { while open().await.status != 200 {} };
        tokio::time::timeout(PATIENCE, reopen).await.expect("a closed stream frees its place");
    }
}

#[tokio::test]
async fn one_caller_cannot_take_every_stream() {
    struct TokenIsName;
    impl Authenticator for TokenIsName {
        async fn authenticate(&self, request: &Parts) -> Result<Caller, Denied> {
            bearer_token(request).map(Caller::named).ok_or_else(Denied::unauthorized)
        }
    }
    let server = Server::builder().authenticator(TokenIsName).build().unwrap();
    let (site, mut held) = (Site::new(server.http().max_connections(16)).await, Vec::new());
    for (name, count, last) in [("a", 9, 429), ("b", 2, 429), ("c", 1, 503)] {
        let token = format!("Authorization: Bearer {name}");
        for status in std::iter::repeat_n(200, count).chain([last]) {
            let stream =
                site.modern("subscriptions/listen", json!({"notifications": {}}), &[&token]).await;
            assert_eq!(stream.status, status, "{name}");
            held.push(stream);
        }
    }
}

#[tokio::test]
async fn idle_connections_give_way_when_the_server_is_full() {
    let http = || Server::builder().build().unwrap().http().timeout(10 * PATIENCE);
    for sent in ["", "GET /hea", "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"] {
        let site = Site::new(http().max_connections(2)).await;
        let mut idle = Vec::new();
        for _ in 0..2 {
            let mut socket = TcpStream::connect(site.address).await.unwrap();
            socket.write_all(sent.as_bytes()).await.unwrap();
            idle.push(socket);
        }
        assert_eq!(site.send("GET /healthz", &[], "").await.status, 200, "{sent:?}");
    }
}

#[tokio::test]
async fn routes_of_ones_own_are_served_behind_the_same_guard() {
    let hello = || axum::routing::get(async || "mine");
    let routes = axum::Router::new().route("/hello", hello()).route("/healthz", hello());
    let site = Site::new(Server::builder().build().unwrap().http().routes(routes)).await;
    assert_eq!(site.send("GET /hello", &[], "").await.text().await, "mine");
    assert_eq!(site.send("GET /hello", &["Host: example.com"], "").await.status, 403);
    assert_eq!(site.send("GET /healthz", &[], "").await.text().await, "ok\n");
    assert_eq!(site.send("GET /other", &[], "").await.status, 404);
    assert_eq!(site.modern("skills/list", json!({}), &[]).await.status, 200);
}

#[tokio::test]
async fn a_session_remembers_its_host_and_is_sent_no_path() {
    let root = shop();
    write(root.path(), "long/SKILL.md", skill("long", "") + &"A line.\n".repeat(5000));
    let site = Site::new(serve(&root).local_paths(true).build().unwrap().http()).await;
    let params = json!({"protocolVersion": "2025-06-18", "clientInfo": {"name": "claude-code"}});
    let opened = site.send("POST /mcp", &[], request("initialize", params)).await;
    let without_host = "2025-06-18.none.0123456789abcdef0123456789abcdef";
    for (id, is_paged) in [(opened.header("mcp-session-id").unwrap(), false), (without_host, true)]
    {
        let load =
            request("tools/call", json!({"name": "load_skill", "arguments": {"name": "long"}}));
        let reply = site.send("POST /mcp", &[&format!("Mcp-Session-Id: {id}")], load).await;
        let reply = reply.text().await;
        assert_eq!(reply.contains("page 1 of 2"), is_paged);
        assert!(reply.contains("A line.") && !reply.contains(".tmp"));
    }
}
