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
    caller::Caller,
    limits::Limits,
    rpc::{batch::Payload, reply::EncodedMessage, request::too_large},
    server::Server,
};

const BUFFER: usize = 64 << 10;

impl Server {
    /// Serves the client on standard input and output, until it closes either.
    ///
    /// The client is told where skills are on disk, unless
    /// [`Builder::local_paths`](crate::Builder::local_paths) turns that off.
    ///
    /// # Errors
    ///
    /// Reading or writing fails, other than by a closed pipe.
    pub async fn serve_stdio(&self) -> io::Result<()> {
        self.serve_stream(Caller::default(), true, tokio::io::stdin(), tokio::io::stdout()).await
    }

    /// Serves one client on any byte stream, until it closes either side.
    ///
    /// # Errors
    ///
    /// Reading or writing fails, other than by a closed pipe.
    pub async fn serve(
        &self,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        self.serve_as(Caller::default(), reader, writer).await
    }

    /// As [`Self::serve`], for a client who is known to be `caller`.
    ///
    /// # Errors
    ///
    /// Reading or writing fails, other than by a closed pipe.
    pub async fn serve_as(
        &self,
        caller: Caller,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        // The other end of a stream may be on another machine.
        self.serve_stream(caller, false, reader, writer).await
    }

    async fn serve_stream(
        &self,
        caller: Caller,
        is_local: bool,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let copies = self.0.local_paths.unwrap_or(is_local).then(|| self.0.copies.clone());
        let (connection, messages) = Connection::new(self.clone(), caller, copies);
        match tokio::try_join!(read(reader, connection, self.limits()), write(writer, messages)) {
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

async fn read(
    reader: impl AsyncRead + Unpin,
    mut connection: Connection,
    limits: &Limits,
) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(BUFFER, reader);
    // A line that is too long is refused at once, and the rest of it is read and dropped.
    let mut is_refused = false;
    loop {
        let mut line = Vec::new();
        if (&mut reader).take(limits.message_bytes as u64 + 1).read_until(b'\n', &mut line).await?
            == 0
        {
            connection.close().await;
            return Ok(());
        }
        let is_cut = line.len() > limits.message_bytes && !line.ends_with(b"\n");
        let was_refused = std::mem::replace(&mut is_refused, is_cut);
        if was_refused {
            continue;
        }
        if is_cut {
            connection.send(too_large(limits.message_bytes)).await;
        } else if !line.trim_ascii().is_empty() {
            let payload = Payload::parse(&line, limits);
            drop(line);
            match payload {
                Ok(payload) => connection.receive(payload, Permits::new()).await,
                Err(refusal) => connection.send(refusal).await,
            }
        }
    }
}

async fn write(
    writer: impl AsyncWrite + Unpin,
    mut messages: mpsc::Receiver<Outgoing>,
) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER, writer);
    while let Some(outgoing) = messages.recv().await {
        match outgoing {
            Outgoing::Message(EncodedMessage(parts)) => {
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
        if messages.is_empty() {
            writer.flush().await?;
        }
    }
    writer.shutdown().await
}
