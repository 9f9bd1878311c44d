//! A program under test, with all that it starts.

use std::{ffi::OsString, process::Stdio, time::Duration};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::{
    io::{AsyncReadExt, Join},
    process::{ChildStderr, ChildStdin, ChildStdout},
    task::JoinHandle,
    time::timeout,
};

use crate::Error;

/// How long a program has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_millis(500);

/// How much of the end of its log goes into a report.
const LOG_BYTES: usize = 300;

#[derive(Clone)]
pub(crate) struct Command {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(OsString, OsString)>,
}

impl Command {
    pub(crate) fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self { program: program.into(), args, env: Vec::new() }
    }

    /// Gives its standard output and input as one stream, and the process.
    pub(crate) fn start(&self) -> Result<(Join<ChildStdout, ChildStdin>, Process), Error> {
        let program = self.program.clone();
        // A bare `npx` is `npx.cmd` on Windows.
        #[cfg(windows)]
        let program = which::which(&program).map_or(program, Into::into);
        let mut command = CommandWrap::with_new(program, |command| {
            command.args(&self.args).envs(self.env.iter().cloned());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        });
        #[cfg(unix)]
        let group = process_wrap::tokio::ProcessGroup::leader();
        #[cfg(windows)]
        let group = process_wrap::tokio::JobObject;
        let mut child = command.wrap(KillOnDrop).wrap(group).spawn().map_err(|error| {
            Error::Unreachable(format!("cannot start `{}`: {error}", self.program.display()))
        })?;
        let (Some(input), Some(output), Some(log)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            unreachable!("all three are piped")
        };
        let process = Process { child, log: tokio::spawn(tail(log)) };
        Ok((tokio::io::join(output, input), process))
    }
}

/// Reads a log to its end, since a full pipe would block the program.
async fn tail(mut log: ChildStderr) -> String {
    let (mut kept, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
    while let Ok(length @ 1..) = log.read(&mut chunk).await {
        kept.extend(&chunk[length.saturating_sub(LOG_BYTES)..length]);
        kept.drain(..kept.len().saturating_sub(LOG_BYTES));
    }
    String::from_utf8_lossy(&kept).trim().to_owned()
}

/// Dropping it kills the whole process group.
pub(crate) struct Process {
    child: Box<dyn ChildWrapper>,
    log: JoinHandle<String>,
}

impl Process {
    /// Ends it, and gives its exit status and the end of its log, as far as there are any.
    pub(crate) async fn end(mut self) -> String {
        let mut words = match timeout(GRACE, self.child.inner_mut().wait()).await {
            Ok(Ok(status)) => format!(" ({status})"),
            _ => String::new(),
        };
        let _ = self.child.start_kill();
        let _ = timeout(GRACE, self.child.inner_mut().wait()).await;
        if let Ok(Ok(log)) = timeout(GRACE, &mut self.log).await
            && !log.is_empty()
        {
            words += &format!("; its log ends: {log}");
        }
        words
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.log.abort();
        let _ = self.child.start_kill();
    }
}
