//! Runs a program that may hang, away from the terminal, and leaves nothing of it behind.

use std::{
    io,
    process::{Command, ExitStatus},
    time::{Duration, Instant},
};

use process_wrap::std::{ChildWrapper, CommandWrap};

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    /// How long the program may make no progress.
    pub(super) idle: Duration,
    pub(super) total: Duration,
}

/// Waits for `command`. Any change in what `progress` returns counts as progress.
///
/// Unless the command succeeds, all that it started is killed. After a success, a daemon such as
/// git's credential cache may stay.
pub(super) fn supervise(
    command: Command,
    timeouts: Timeouts,
    progress: impl Fn() -> u64,
) -> io::Result<ExitStatus> {
    let mut command = CommandWrap::from(command);
    // A new session has no terminal, so nothing in it can open /dev/tty to ask a question.
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessSession);
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);

    #[cfg(unix)]
    let mut watchdog = watchdog::Watchdog::start()?;
    let mut child = command.spawn()?;
    #[cfg(unix)]
    watchdog.watch(child.id());

    let outcome = wait(child.inner_mut(), timeouts, progress);
    if !outcome.as_ref().is_ok_and(ExitStatus::success) {
        // This fails if nothing is left to kill.
        let _ = child.start_kill();
        child.inner_mut().wait()?;
    }
    outcome
}

fn wait(
    child: &mut dyn ChildWrapper,
    timeouts: Timeouts,
    progress: impl Fn() -> u64,
) -> io::Result<ExitStatus> {
    let timed_out = |cause| Err(io::Error::new(io::ErrorKind::TimedOut, cause));
    let started = Instant::now();
    let (mut last_progress, mut last_change, mut last_look) = (0, started, started);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if last_look.elapsed() > timeouts.idle / 30 {
            last_look = Instant::now();
            let now = progress();
            if now != last_progress {
                (last_progress, last_change) = (now, last_look);
            } else if last_change.elapsed() > timeouts.idle {
                return timed_out(format!("timed out: no answer for {:?}", timeouts.idle));
            }
        }
        if started.elapsed() > timeouts.total {
            return timed_out(format!("timed out: not done within {:?}", timeouts.total));
        }
        let pause = started.elapsed() / 50;
        std::thread::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

#[cfg(unix)]
mod watchdog {
    use std::{
        io::{self, Write},
        os::unix::process::CommandExt,
        process::{Child, Command, Stdio},
    };

    /// A shell that kills a process group if our own process ends first.
    ///
    /// Ctrl-C does not reach another session, and no destructor runs when we are killed. But the
    /// system closes our end of the shell's input however we end.
    pub(super) struct Watchdog(Child);

    impl Watchdog {
        pub(super) fn start() -> io::Result<Self> {
            const SCRIPT: &str = r#"read group || exit; read end; kill -KILL "-$group""#;
            let mut shell = Command::new("/bin/sh");
            // It has a group of its own so that it outlives a signal to ours.
            shell.args(["-c", SCRIPT]).env_clear().process_group(0);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            shell.spawn().map(Self)
        }

        pub(super) fn watch(&mut self, group: u32) {
            if let Some(input) = &mut self.0.stdin {
                // If the shell is gone, the timeouts still hold.
                let _ = input.write_all(format!("{group}\n").as_bytes());
            }
        }
    }

    impl Drop for Watchdog {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{cell::Cell, io::Read};

    use super::*;

    /// The error of a program that hangs, once neither it nor its child holds their output open.
    fn hang(timeouts: Timeouts, progress: impl Fn() -> u64) -> String {
        let (mut output, writer) = io::pipe().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "(sleep 100; echo survived) & wait"]).stdout(writer);
        let error = supervise(command, timeouts, progress).unwrap_err();
        assert_eq!(output.read(&mut [0]).unwrap(), 0);
        error.to_string()
    }

    #[test]
    fn silence_ends_the_program_and_its_children() {
        let timeouts = Timeouts { idle: Duration::from_millis(100), total: Duration::MAX };
        assert_eq!(hang(timeouts, || 0), "timed out: no answer for 100ms");
    }

    #[test]
    fn progress_puts_off_all_but_the_total_timeout() {
        let timeouts =
            Timeouts { idle: Duration::from_millis(30), total: Duration::from_millis(300) };
        let bytes = Cell::new(1);
        let progress = || bytes.replace(bytes.get() + 1);
        assert_eq!(hang(timeouts, progress), "timed out: not done within 300ms");
    }
}
