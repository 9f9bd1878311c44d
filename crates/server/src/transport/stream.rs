//! One message on each line of a byte stream: MCP's stdio transport.

use std::io;

use futures_util::StreamExt;
use tokio::{
    io::{
        AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter,
        DuplexStream,
    },
    sync::mpsc,
};

use super::connection::{Connection, Outgoing, Permits};
use crate::{
    Caller, Server,
    rpc::{Error, Frame, MAX_MESSAGE, Payload},
};

const BUFFER: usize = 64 << 10;

impl Server {
    /// Serves the client on standard input and output, until it closes either.
    pub async fn serve_stdio(&self) -> io::Result<()> {
        self.serve(tokio::io::stdin(), tokio::io::stdout()).await
    }

    /// Serves one client on any byte stream, until it closes either side.
    pub async fn serve(
        &self,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        self.serve_as(Caller::default(), reader, writer).await
    }

    /// As [`Self::serve`], for a client who is known to be `caller`.
    pub async fn serve_as(
        &self,
        caller: Caller,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (connection, frames) = Connection::new(self.clone(), caller);
        match tokio::try_join!(read(reader, connection), write(writer, frames)) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }

    /// The client's end of a new connection in memory, for tests. Needs a Tokio runtime.
    pub fn pipe(&self) -> DuplexStream {
        let (theirs, ours) = tokio::io::duplex(BUFFER);
        let (server, (reader, writer)) = (self.clone(), tokio::io::split(ours));
        tokio::spawn(async move { server.serve(reader, writer).await });
        theirs
    }
}

async fn read(reader: impl AsyncRead + Unpin, mut connection: Connection) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(BUFFER, reader);
    // A line that is too long is refused at once, and the rest of it is read and dropped.
    let mut is_refused = false;
    loop {
        let mut line = Vec::new();
        if (&mut reader).take(MAX_MESSAGE as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
            connection.close().await;
            return Ok(());
        }
        let is_cut = line.len() > MAX_MESSAGE && !line.ends_with(b"\n");
        match std::mem::replace(&mut is_refused, is_cut) {
            false if is_cut => connection.send(Frame::error(None, &Error::too_large())).await,
            false if !line.trim_ascii().is_empty() => {
                let message = Payload::parse(&line);
                drop(line);
                match message {
                    Ok(message) => connection.receive(message, Permits::new()).await,
                    Err(refusal) => connection.send(refusal).await,
                }
            }
            _ => {}
        }
    }
}

async fn write(
    writer: impl AsyncWrite + Unpin,
    mut frames: mpsc::Receiver<Outgoing>,
) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER, writer);
    while let Some(outgoing) = frames.recv().await {
        match outgoing {
            Outgoing::Message(Frame(parts)) => {
                for part in &parts {
                    writer.write_all(part).await?;
                }
            }
            Outgoing::Batch(mut parts) => {
                // Earlier replies must not stay in the buffer while a slow member is answered.
                writer.flush().await?;
                while let Some(part) = parts.next().await {
                    writer.write_all(&part).await?;
                }
            }
        }
        writer.write_all(b"\n").await?;
        if frames.is_empty() {
            writer.flush().await?;
        }
    }
    writer.shutdown().await
}
