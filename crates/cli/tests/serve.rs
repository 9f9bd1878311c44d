//! `skillwire serve`, and the same binary under the name `skillz`.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_skillwire");

/// A home folder, which is the working directory too. `~/.skillz` holds the skill `tea`.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        home.skill(".skillz/tea", "tea");
        home
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn skill(&self, folder: &str, name: &str) {
        let text = format!("---\nname: {name}\ndescription: In {folder}.\n---\nDo it.\n");
        self.write(&format!("{folder}/SKILL.md"), &text);
    }

    fn start(&self, program: &Path, args: &str) -> Running {
        let mut command = Command::new(program);
        command.args(args.split_whitespace()).current_dir(&self.0);
        command.env("HOME", self.0.path()).env("USERPROFILE", self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Running(command.spawn().unwrap())
    }

    fn serve(&self, args: &str) -> Running {
        self.start(BINARY.as_ref(), &format!("serve {args}"))
    }

    fn skillz(&self, args: &str) -> Running {
        let link = self.0.path().join(format!("skillz{}", std::env::consts::EXE_SUFFIX));
        if !link.exists() {
            fs::hard_link(BINARY, &link).unwrap();
        }
        self.start(&link, args)
    }
}

/// Is killed if a test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Reads no further than `end`, so that the rest is there for the next call.
fn read_through(from: &mut impl Read, end: &str) -> String {
    let (mut read, mut byte) = (Vec::new(), [0]);
    while !read.ends_with(end.as_bytes()) {
        let outcome = from.read_exact(&mut byte);
        assert!(outcome.is_ok(), "no {end:?} in {:?}", String::from_utf8_lossy(&read));
        read.extend(byte);
    }
    String::from_utf8(read).unwrap()
}

fn request(method: &str, mut params: Value) -> String {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

impl Running {
    fn result(&mut self, method: &str, params: Value) -> Value {
        writeln!(self.0.stdin.as_mut().unwrap(), "{}", request(method, params)).unwrap();
        let line = BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    fn tools(&mut self) -> Vec<Value> {
        let listed = self.result("tools/list", json!({}));
        listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
    }

    fn log_through(&mut self, end: &str) -> String {
        read_through(self.0.stderr.as_mut().unwrap(), end)
    }

    /// The address and the path in the start-up line.
    fn url(&mut self) -> (String, String) {
        self.log_through("listening on http://");
        let line = self.log_through("\n");
        let (address, path) = line.trim_end().split_at(line.find('/').unwrap());
        (address.into(), path.into())
    }

    /// Closes its input, and gives its exit status, output and log.
    fn finish(mut self) -> (Option<i32>, String, String) {
        let status = self.0.wait().unwrap().code();
        let out = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        (status, out, std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap())
    }

    fn refuses(self, reason: &str) {
        let (status, out, log) = self.finish();
        assert!(status == Some(2) && out.is_empty() && log.contains(reason), "{status:?} {log}");
    }
}

/// Sends the head of a request, and gives the head of the first response.
fn send(address: &str, start: &str, headers: &[&str]) -> (String, TcpStream) {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    write!(socket, "{start} HTTP/1.1\r\nHost: {address}\r\n{headers}\r\n").unwrap();
    (read_through(&mut socket, "\r\n\r\n").to_lowercase(), socket)
}

#[test]
fn the_name_chooses_the_tools_and_both_serve_the_default_root() {
    let home = Home::new();
    assert_eq!(home.skillz("").tools(), ["list_skills", "fetch_resource", "tea"]);
    for mut compact in [home.serve(""), home.skillz("--tools compact")] {
        assert_eq!(compact.tools(), ["list_skills", "load_skill", "read_skill_file"]);
        assert_eq!(compact.result("skills/get", json!({"name": "tea"}))["content"], "Do it.\n");
    }
}

#[test]
fn with_no_root_it_names_the_folders_that_it_sees() {
    let home = Home::new();
    fs::remove_dir_all(home.0.path().join(".skillz")).unwrap();
    home.skillz("").refuses("~/.skillz does not exist");
    home.skill(".claude/skills/tea", "tea");
    home.serve("").refuses("skillwire serve ~/.claude/skills");
    home.skillz("missing").refuses("missing");
}

#[test]
fn list_skills_prints_what_skillz_prints() {
    let home = Home::new();
    home.skill("mine/green", "Green_Tea v2");
    for args in ["mine --list-skills", "~/mine --list", "mine --port 1 --port 2 --list-skills"] {
        let (status, out, _) = home.skillz(args).finish();
        let (entry, place) = out.trim_end().split_once(" -> ").unwrap();
        assert_eq!((status, entry), (Some(0), "- Green_Tea v2 (slug: green-tea-v2)"));
        assert!(Path::new(place).is_absolute() && Path::new(place).ends_with("mine/green"));
    }
    home.write("empty/notes.txt", "");
    assert_eq!(home.skillz("empty --list-skills").finish().1, "No valid skills discovered.\n");
}

#[test]
fn a_shared_slug_stays_with_the_skill_that_skillz_served() {
    let home = Home::new();
    home.write(".skillz/a.md", "---\nname: tea\ndescription: Loose.\n---\n");
    home.skill(".skillz/b", "b");
    for folder in ["b/tea", "c/d/tea", "c-d/tea"] {
        home.skill(&format!(".skillz/{folder}"), "tea");
    }
    let call = json!({"name": "tea", "arguments": {"task": "Brew"}});
    let result = home.skillz("").result("tools/call", call);
    assert_eq!(result["structuredContent"]["metadata"]["description"], "In .skillz/c/d/tea.");
}

#[test]
fn bad_network_flags_are_refused() {
    let home = Home::new();
    for flag in ["--cors-allow-credentials", "--cors-allow-private-network"] {
        let running = home.skillz(&format!("--transport http --port 0 --cors-origin * {flag}"));
        running.refuses(&format!("{flag} cannot be used with --cors-origin '*'"));
    }
    home.skillz("--transport http --port 0 --cors-origin localhost").refuses("not an origin");
    home.skillz("--transport pigeon").refuses("stdio, http, sse");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    home.skillz(&format!("--transport http --port {port}")).refuses("cannot listen on");
}

#[test]
fn the_network_flags_have_the_defaults_and_meanings_of_skillz() {
    let home = Home::new();
    assert!(home.skillz("--help").finish().1.contains("[default: 8000]"));
    let mut running = home.skillz(
        "--transport http --host 127.0.0.1 --port 0 --path /skills --cors-origin https://a.test \
         --cors-origin https://b.test --cors-allow-credentials --cors-allow-private-network",
    );
    let (address, path) = running.url();
    assert_eq!(path, "/skills");
    let preflight = |origin: &str| {
        let origin = format!("Origin: {origin}");
        let private = "Access-Control-Request-Private-Network: true";
        send(
            &address,
            "OPTIONS /skills",
            &[&origin, "Access-Control-Request-Method: POST", private],
        )
        .0
    };
    for origin in ["https://a.test", "https://b.test"] {
        let head = preflight(origin);
        for allowed in [&format!("origin: {origin}"), "credentials: true", "private-network: true"]
        {
            assert!(head.contains(&format!("access-control-allow-{allowed}")), "{head}");
        }
    }
    assert!(preflight("https://c.test").starts_with("http/1.1 403"));

    let mut running = home.skillz("--transport sse --port 0");
    let (address, path) = running.url();
    let (_, mut events) = send(&address, &format!("GET {path}"), &["Accept: text/event-stream"]);
    assert_eq!(path, "/sse");
    assert!(read_through(&mut events, "/messages/").contains("event: endpoint"));
}

#[test]
fn log_mirrors_the_verbose_log_to_a_file() {
    let home = Home::new();
    let log_of = |args| {
        let mut running = home.skillz(args);
        running.tools();
        running.finish().2
    };
    let file = |path| fs::read_to_string(home.0.path().join(path)).ok();
    assert!(log_of("--verbose").contains("tools/list"));
    assert!(log_of("--log-file logs/mine.log").contains("does nothing without --log"));
    assert_eq!(file("logs/mine.log"), None);
    log_of("--log --log-file logs/mine.log");
    assert!(file("logs/mine.log").unwrap().contains("tools/list"));
    assert_eq!(file(".skillz/skillz.log"), None);
    assert!(!log_of("--log").contains("tools/list"));
    assert!(file(".skillz/skillz.log").unwrap().contains("tools/list"));
    home.skillz("--log --log-file logs").refuses("cannot write logs");
}

#[test]
fn on_start_it_prints_the_url_and_the_counts() {
    let home = Home::new();
    home.skill(".skillz/odd", "Odd Name");
    home.write(".skillz/blank/SKILL.md", "");
    home.serve("--transport http --port 0").log_through("2 skills served, 1 repaired, 1 skipped\n");
    let (address, path) = home.serve("--transport http --port 0").url();
    assert!(address.starts_with("127.0.0.1:") && path == "/mcp", "{address}{path}");
}

#[cfg(unix)]
#[test]
fn sigterm_lets_an_open_request_finish() {
    let home = Home::new();
    let mut running = home.serve("--transport http --port 0");
    let (address, _) = running.url();
    let body = request("skills/list", json!({}));
    let headers = [
        "Content-Type: application/json",
        "Accept: application/json, text/event-stream",
        "MCP-Protocol-Version: 2026-07-28",
        "Mcp-Method: skills/list",
        "Expect: 100-continue",
        &format!("Content-Length: {}", body.len()),
    ];
    let (head, mut socket) = send(&address, "POST /mcp", &headers);
    assert!(head.starts_with("http/1.1 100"), "{head}");

    // An idle connection is closed once the server has begun to drain.
    let (_, idle) = send(&address, "GET /", &[]);
    let kill = format!("kill -TERM {}", running.0.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    std::io::read_to_string(idle).unwrap();

    socket.write_all(body.as_bytes()).unwrap();
    let response = std::io::read_to_string(socket).unwrap();
    assert!(
        response.starts_with("HTTP/1.1 200") && response.contains("skill://tea/"),
        "{response}"
    );
    assert_eq!(running.finish().0, Some(0));
}

#[test]
fn a_standard_error_that_is_unread_or_closed_stalls_nothing() {
    let home = Home::new();
    // Their warnings are several times what a pipe holds.
    for at in 0..600 {
        home.skill(&format!(".skillz/{at}"), &"Odd Name ".repeat(20));
    }
    for is_closed in [false, true] {
        let mut running = home.serve("--verbose --no-watch");
        running.0.stderr.take_if(|_| is_closed);
        assert_eq!(running.result("skills/get", json!({"name": "tea"}))["content"], "Do it.\n");
        assert_eq!(running.0.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn over_stdio_the_model_is_told_a_folder_unless_that_is_turned_off() {
    let home = Home::new();
    home.write(".skillz/jam.md", "Make jam.\n");
    let load = |args, name| {
        let params = json!({"name": "load_skill", "arguments": {"name": name}});
        home.serve(args).result("tools/call", params)["content"][0]["text"].to_string()
    };
    assert!(load("", "tea").contains(".skillz"));
    assert!(load("--cache-dir kept", "jam").contains("skills-1"));
    assert!(home.0.path().join("kept/skills-1").exists());
    assert!(!load("--no-local-paths", "tea").contains(".skillz"));
}

#[test]
fn prompt_prints_what_a_host_is_told() {
    let home = Home::new();
    let told = home.serve("").result("server/discover", json!({}))["instructions"].take();
    let print = |args| home.start(BINARY.as_ref(), args).finish().1;
    assert_eq!(print("prompt --host gemini .skillz"), told);
    assert!(print("prompt --host codex .skillz").ends_with("Skills: tea.\n"));
}

#[test]
fn it_warns_of_a_set_up_in_which_a_model_misses_skills() {
    let home = Home::new();
    let mut toolless = home.serve("--tools none");
    toolless.result("server/discover", json!({}));
    assert!(toolless.finish().2.contains("use --tools compact"));

    (0..100).for_each(|n| home.skill(&format!(".skillz/s{n}"), &format!("s{n}")));
    let mut crowded = home.serve("");
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/skills": {}}});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities});
    let opening = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let list = json!({"jsonrpc": "2.0", "id": 2, "method": "skills/list"});
    writeln!(crowded.0.stdin.as_mut().unwrap(), "{opening}\n{list}").unwrap();
    let output = BufReader::new(crowded.0.stdout.as_mut().unwrap());
    assert_eq!(output.lines().take(2).count(), 2);
    assert_eq!(crowded.finish().2.matches("is offered 101 skills").count(), 1);
}
