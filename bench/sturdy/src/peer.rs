//! A client that sends whatever bytes it is given.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Shutdown, SocketAddr, TcpStream},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::server::{Server, Transport};

/// Longer than any of the server's own timeouts.
pub(crate) const PATIENCE: Duration = Duration::from_secs(40);

pub(crate) fn request(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#)
}

/// The head of a POST, with one more header line.
pub(crate) fn head(header: &str) -> String {
    format!("POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{header}\r\n\r\n")
}

pub(crate) fn post(body: &str) -> String {
    head(&format!("Content-Length: {}", body.len())) + body
}

/// The start of what comes, once the server has closed the connection.
pub(crate) fn response(mut socket: &TcpStream) -> Result<String> {
    socket.set_read_timeout(Some(PATIENCE))?;
    let mut start = Vec::new();
    let outcome = socket.take(1000).read_to_end(&mut start);
    match outcome.and_then(|_| std::io::copy(&mut socket, &mut std::io::sink())) {
        // That is how a connection ends when the server leaves some of a request unread.
        Err(error) if error.kind() != std::io::ErrorKind::ConnectionReset => Err(error.into()),
        _ => Ok(String::from_utf8_lossy(&start).into()),
    }
}

/// Sends raw HTTP on a new connection. The server may answer before it has read it all.
pub(crate) fn exchange(address: SocketAddr, raw: &str) -> Result<String> {
    let socket = TcpStream::connect(address)?;
    thread::scope(|scope| {
        scope.spawn(|| (&socket).write_all(raw.as_bytes()));
        let response = response(&socket);
        let _ = socket.shutdown(Shutdown::Both);
        response
    })
}

pub(crate) enum Peer {
    /// Output is read only as fast as `replies` is.
    Stdio {
        requests: mpsc::Sender<Arc<str>>,
        replies: mpsc::Receiver<String>,
    },
    Http(SocketAddr),
}

impl Peer {
    pub(crate) fn new(server: &mut Server, transport: Transport) -> Result<Self> {
        if transport == Transport::Http {
            return server.address().map(Self::Http);
        }
        let (output, mut input) = server.pipes()?;
        let ((requests, outbox), (inbox, replies)) =
            (mpsc::channel::<Arc<str>>(), mpsc::sync_channel(0));
        thread::spawn(move || outbox.iter().try_for_each(|line| writeln!(input, "{line}")));
        thread::spawn(move || {
            let mut lines = BufReader::with_capacity(1 << 20, output).lines().map_while(Result::ok);
            lines.try_for_each(|line| inbox.send(line.chars().take(1000).collect()))
        });
        Ok(Self::Stdio { requests, replies })
    }

    /// Sends a message `count` times at once, reads nothing for `pause`, and then checks that the
    /// start of each reply holds `words`. Over HTTP, each has a connection of its own.
    pub(crate) fn expect(
        &self,
        message: &str,
        count: usize,
        pause: Duration,
        words: &str,
    ) -> Result<()> {
        let check = |reply: String| {
            ensure!(reply.contains(words), "expected {words:?}, got {reply:?}");
            Ok(())
        };
        match self {
            Self::Stdio { requests, replies } => {
                std::iter::repeat_n(Arc::from(message), count)
                    .try_for_each(|line| requests.send(line))?;
                thread::sleep(pause);
                (0..count)
                    .try_for_each(|_| check(replies.recv_timeout(PATIENCE).context("no reply")?))
            }
            &Self::Http(address) => {
                let raw = post(message);
                thread::scope(|scope| {
                    let ask = || scope.spawn(|| exchange(address, &raw));
                    let asked: Vec<_> = std::iter::repeat_with(ask).take(count).collect();
                    asked
                        .into_iter()
                        .try_for_each(|asked| check(asked.join().expect("it has no panic")?))
                })
            }
        }
    }

    /// Checks that the server serves a sound skill.
    pub(crate) fn probe(&self) -> Result<()> {
        self.expect(&request("skills/get", r#"{"name":"tea"}"#), 1, Duration::ZERO, "Steep.")
    }
}
