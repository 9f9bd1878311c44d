//! Runs `git` on our own bare repository.

use std::{
    io::{self, Read, Seek},
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

/// Long enough for the first fetch of a large repository.
const TIMEOUT: Duration = Duration::from_secs(300);

/// What would point git at another repository's parts, as when we are run from one of its hooks.
const INHERITED: &str = "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_INDEX_FILE GIT_NAMESPACE \
    GIT_OBJECT_DIRECTORY GIT_QUARANTINE_PATH GIT_SHALLOW_FILE GIT_WORK_TREE";

const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    // A reflog quotes the URL, query and all.
    "core.logAllRefUpdates=false",
    // We know which locks of this format a killed git leaves.
    "init.defaultRefFormat=files",
    "fetch.prune=false",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=30",
];

pub(super) fn git(repository: &Path) -> Command {
    let mut command = Command::new("git");
    INHERITED.split(' ').for_each(|name| _ = command.env_remove(name));
    command.env("GIT_DIR", repository).env("GIT_ALLOW_PROTOCOL", "file:http:https:ssh");
    // Nobody is there to answer, and standard input may be an MCP client's.
    command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").stdin(Stdio::null());
    command.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]));
    command
}

/// The first line that the command prints. The error is what it said, which may hold a secret.
pub(super) fn run(command: &mut Command) -> io::Result<String> {
    let (mut output, mut said) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let child = command.stdout(output.try_clone()?).stderr(said.try_clone()?).spawn();
    let mut child = child.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    let started = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if started.elapsed() > TIMEOUT => {
                child.kill().and_then(|()| child.wait())?;
                return Err(io::Error::other(format!("git did not end within {TIMEOUT:?}")));
            }
            None => std::thread::sleep(Duration::from_millis(2).max(started.elapsed() / 50)),
        }
    };
    let (file, mut bytes) = (if status.success() { &mut output } else { &mut said }, Vec::new());
    file.rewind().and_then(|()| file.take(64 << 10).read_to_end(&mut bytes))?;
    let text = String::from_utf8_lossy(&bytes);
    match status.success() {
        true => Ok(text.lines().next().unwrap_or_default().to_owned()),
        // The rest is advice.
        false => Err(io::Error::other(text.split("\n\n").next().unwrap_or_default().to_owned())),
    }
}
