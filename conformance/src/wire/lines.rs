//! One message on each line of a byte stream.

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::no_reply::{MESSAGE_BYTES, NoReply};
use crate::process::Process;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(crate) struct Lines {
    stream: BufReader<Box<dyn Stream>>,
    process: Option<Process>,
}

impl Lines {
    pub(crate) fn new(stream: Box<dyn Stream>, process: Option<Process>) -> Self {
        Self { stream: BufReader::with_capacity(1 << 16, stream), process }
    }

    pub(crate) async fn send(&mut self, message: &Value) -> Result<(), NoReply> {
        let written = self.stream.write_all(format!("{message}\n").as_bytes()).await;
        written.and(self.stream.flush().await).map_err(|_| closed())
    }

    pub(crate) async fn receive(&mut self) -> Result<Vec<u8>, NoReply> {
        let mut line = Vec::new();
        match (&mut self.stream).take(MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => Err(closed()),
            Ok(MESSAGE_BYTES) => Err(NoReply::Flood),
            Ok(_) => Ok(line),
        }
    }

    pub(crate) async fn close(self) -> String {
        drop(self.stream);
        match self.process {
            Some(process) => process.end().await,
            None => String::new(),
        }
    }
}

fn closed() -> NoReply {
    NoReply::Closed("the connection closed".into())
}
