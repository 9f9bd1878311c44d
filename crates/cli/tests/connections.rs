//! What the real binary gives away to a network, a proxy or a child process.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    sync::mpsc,
};

fn skillwire(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skillwire"));
    command.args(args);
    command
}

/// What a command that cannot run says.
fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// A server on loopback that keeps the head of each request, and answers 401.
struct Recorder {
    url: String,
    heads: mpsc::Receiver<String>,
}

impl Recorder {
    fn on(address: &str) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, heads) = mpsc::channel();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let _ = sender.send(lines.take_while(|line| !line.is_empty()).collect());
                let _ = (&socket).write_all(b"HTTP/1.0 401 Unauthorized\r\n\r\n");
            }
        });
        Self { url, heads }
    }

    /// Runs the binary with this as its proxy.
    fn as_proxy_of(&self, args: &[&str]) -> String {
        let mut command = skillwire(args);
        command.envs(["http_proxy", "HTTP_PROXY"].map(|name| (name, &self.url)));
        failure(command.env_remove("no_proxy").env_remove("NO_PROXY"))
    }

    fn take(&self) -> String {
        self.heads.try_iter().collect()
    }
}

#[test]
fn credentials_go_over_plain_http_only_when_allowed() {
    let (proxy, folder) = (Recorder::on("127.0.0.1"), tempfile::tempdir().unwrap());
    let config = folder.path().join("mcp.json");
    let entry = r#"{"url": "http://skills.invalid/", "headers": {"X-Key": "s3cret"}}"#;
    fs::write(&config, format!(r#"{{"mcpServers": {{"a": {entry}}}}}"#)).unwrap();
    for args in [
        &["list", "http://skills.invalid/", "-H", "X-Key: s3cret"][..],
        &["list", "http://bot:s3cret@skills.invalid/"],
        &["list", "http://skills.invalid/?key=s3cret"],
        &["list", "--config", config.to_str().unwrap()],
        &["conform", "server", "http://skills.invalid/", "-H", "X-Key: s3cret"],
        &["conform", "server", "http://s3cret@skills.invalid/"],
    ] {
        let said = proxy.as_proxy_of(args);
        assert!(said.contains("--allow-insecure-http") && !said.contains("s3cret"), "{said}");
        assert_eq!(proxy.take(), "");
        proxy.as_proxy_of(&[args, &["--allow-insecure-http"]].concat());
        assert!(proxy.take().contains("skills.invalid"), "{args:?}");
    }
    proxy.as_proxy_of(&["list", "http://skills.invalid/"]);
    assert!(proxy.take().contains("skills.invalid"));
}

/// Other systems have only 127.0.0.1 by default.
#[cfg(target_os = "linux")]
#[test]
fn no_loopback_address_goes_through_a_proxy() {
    let (proxy, server) = (Recorder::on("127.0.0.1"), Recorder::on("127.0.0.2"));
    for command in [&["list"][..], &["conform", "server"]] {
        proxy.as_proxy_of(&[command, &[&server.url, "-H", "X-Key: s3cret"]].concat());
        assert!(server.take().contains("s3cret"));
        assert_eq!(proxy.take(), "");
    }
}

#[cfg(unix)]
#[test]
fn a_configured_child_gets_a_small_environment_and_its_home_folder() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path().canonicalize().unwrap();
    std::os::unix::fs::symlink("/bin/sh", home.join("sh")).unwrap();
    let config = r#"{"mcpServers": {"a": {
        "command": "~/sh",
        "args": ["-c", "echo $0 $1 $(pwd -P) $HOME $DATA $ASKED [$UNASKED$TERM] >&2", "~/a", "~b"],
        "env": {"DATA": "~/data", "ASKED": "${UNASKED}"},
        "cwd": "~"
    }}}"#;
    fs::write(home.join("mcp.json"), config).unwrap();
    let mut list = skillwire(&["list", "--config=~/mcp.json"]);
    let said = failure(list.env("HOME", &home).env("UNASKED", "key").env("TERM", "() { :; }"));
    let said = said.replace(home.to_str().unwrap(), "HOME");
    assert!(said.contains("HOME/a ~b HOME HOME HOME/data key []"), "{said}");
}
