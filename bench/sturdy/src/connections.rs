//! HTTP clients that are too large, too slow, or silent.

use std::{
    io::Write,
    net::{SocketAddr, TcpStream},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use crate::peer::{self, Peer, head};

/// The server's timeout, and some slack.
const HELD: Duration = Duration::from_secs(22);
/// The longest that another client may wait for a skill meanwhile.
const PROMPT: Duration = Duration::from_secs(2);

fn has(response: &str, status: &str) -> bool {
    response.starts_with(&format!("HTTP/1.1 {status} "))
}

pub(crate) fn refused(address: SocketAddr, raw: &str, status: &str) -> Result<()> {
    let response = peer::exchange(address, raw)?;
    ensure!(has(&response, status), "got {response:?}");
    Ok(())
}

/// A body of 100 MB that does not say how long it is.
pub(crate) fn chunked() -> String {
    let chunk = format!("{:x}\r\n{}\r\n", 1_000_000, " ".repeat(1_000_000));
    head("Transfer-Encoding: chunked") + &chunk.repeat(100) + "0\r\n\r\n"
}

/// Opens `count` connections that send `opening`, then `drip` each second, and read nothing. Checks
/// that others are served all the while, and that the server ends each, with one of `statuses`
/// or in silence.
pub(crate) fn hold(
    address: SocketAddr,
    count: usize,
    opening: &str,
    drip: &str,
    statuses: &[&str],
) -> Result<()> {
    let mut sockets = Vec::new();
    for _ in 0..count {
        let mut socket = TcpStream::connect(address)?;
        socket.set_write_timeout(Some(peer::PATIENCE))?;
        socket.write_all(opening.as_bytes())?;
        sockets.push(socket);
    }
    let started = Instant::now();
    while started.elapsed() < HELD {
        let asked = Instant::now();
        Peer::Http(address).probe()?;
        ensure!(asked.elapsed() < PROMPT, "another client waited {:?}", asked.elapsed());
        // This fails on those that the server has closed.
        sockets.iter().for_each(|mut socket| _ = socket.write_all(drip.as_bytes()));
        thread::sleep(Duration::from_secs(1));
    }
    thread::scope(|scope| {
        // A reply may be waiting for the room that another holds, so all are read at once.
        let each = count.div_ceil(64);
        let check = |socket| {
            let response = peer::response(socket)?;
            ensure!(
                response.is_empty() || statuses.iter().any(|status| has(&response, status)),
                "got {response:?}"
            );
            Ok(())
        };
        let readers =
            sockets.chunks(each).map(|some| scope.spawn(move || some.iter().try_for_each(check)));
        readers
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|reader| reader.join().expect("it has no panic"))
    })
}
