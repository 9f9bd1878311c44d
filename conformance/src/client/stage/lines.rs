//! One message on each line, as on stdio.

use std::{io, pin::pin};

use futures_util::{
    StreamExt,
    stream::{self, SelectAll},
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use super::shared::{MOST_STREAMS, REQUEST_BYTES, Reaction, Shared};

pub(super) async fn serve(socket: TcpStream, shared: &Shared) -> io::Result<()> {
    let (reader, mut writer) = socket.into_split();
    // As a stream, a line that is half read outlasts a notification that comes between.
    let mut lines = pin!(stream::unfold(BufReader::new(reader), |mut reader| async {
        let mut line = Vec::new();
        (&mut reader).take(REQUEST_BYTES as u64).read_until(b'\n', &mut line).await.ok()?;
        line.ends_with(b"\n").then_some((line, reader))
    }));
    let mut notifications = SelectAll::from_iter(shared.unasked());
    while notifications.len() <= MOST_STREAMS {
        let line = tokio::select! {
            Some(notification) = notifications.next() => {
                writer.write_all(format!("{notification}\n").as_bytes()).await?;
                continue;
            }
            line = lines.next() => line,
        };
        let Some(line) = line else { break };
        let reply = match serde_json::from_slice::<Value>(&line).map(|it| shared.react(it)) {
            Ok(Reaction::Reply(reply)) => reply,
            Ok(Reaction::Nothing) => continue,
            Ok(Reaction::Subscription(stream)) => {
                notifications.push(stream);
                continue;
            }
            Err(_) => {
                json!({"jsonrpc": "2.0", "error": {"code": -32700, "message": "Parse error"}})
            }
        };
        writer.write_all(format!("{reply}\n").as_bytes()).await?;
    }
    Ok(())
}
