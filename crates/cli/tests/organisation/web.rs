//! A git host on loopback, which wants the user `bot` with the password `s3cret`.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
};

use crate::Site;

const CREDENTIALS: &str = "Basic Ym90OnMzY3JldA==";

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Smart,
    /// Plain files.
    Dumb,
    /// Says what it has, and keeps a request for it unanswered.
    Stalled,
    Down,
}

struct State {
    mode: Mode,
    stalled: Vec<TcpStream>,
}

pub(crate) struct Web {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Web {
    pub(crate) fn new(site: &Site, mode: Mode) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { mode, stalled: Vec::new() }));
        let web = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        let repository = site.at("remote/.git");
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                // A git that is killed leaves in the middle.
                let _ = answer(socket, &repository, &state);
            }
        });
        web
    }

    /// `user` is empty, or ends in `@`.
    pub(crate) fn source(&self, user: &str) -> String {
        format!("git+http://{user}{}/skills#main", self.address)
    }

    /// Hangs up on the stalled requests, too.
    pub(crate) fn set(&self, mode: Mode) {
        *self.state.lock().unwrap() = State { mode, stalled: Vec::new() };
    }

    pub(crate) fn await_stall(&self) {
        crate::until_it_has("true", || {
            (!self.state.lock().unwrap().stalled.is_empty()).to_string()
        });
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.set(Mode::Down);
    }
}

fn answer(mut socket: TcpStream, repository: &Path, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(socket.try_clone()?);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or("");
    let mut body = vec![0; header("Content-Length: ").parse().unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let start = head.first().and_then(|line| line.split_once(" /skills"));
    let (method, rest) = start.ok_or(io::ErrorKind::InvalidData)?;
    let target = rest.split(' ').next().unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));

    let mut state = state.lock().unwrap();
    let (status, rest) = match state.mode {
        Mode::Down => ("503 Down", b"\r\n".into()),
        _ if header("Authorization: ") != CREDENTIALS => {
            ("401 Unauthorized", b"WWW-Authenticate: Basic realm=\"git\"\r\n\r\n".into())
        }
        Mode::Dumb => match fs::read(repository.join(&path[1..])) {
            Ok(bytes) => ("200 OK", [b"\r\n".into(), bytes].concat()),
            Err(_) => ("404 Not Found", b"\r\n".into()),
        },
        Mode::Stalled if method == "POST" => {
            state.stalled.push(socket);
            return Ok(());
        }
        Mode::Smart | Mode::Stalled => {
            let mut git = Command::new("git");
            git.arg("http-backend").env("GIT_PROJECT_ROOT", repository).envs([
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("REQUEST_METHOD", method),
                ("PATH_INFO", path),
                ("QUERY_STRING", query),
                ("CONTENT_TYPE", header("Content-Type: ")),
            ]);
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut git = git.spawn()?;
            git.stdin.take().unwrap().write_all(&body)?;
            ("200 OK", git.wait_with_output()?.stdout)
        }
    };
    socket.write_all(&[format!("HTTP/1.0 {status}\r\n").into(), rest].concat())
}
