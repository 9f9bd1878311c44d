//! Shows on a terminal that a long scan or fetch is under way.

use std::{
    io::{self, IsTerminal},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use indicatif::{HumanCount, ProgressBar};
use skillwire_sources::scan::progress::skills_scanned;

/// Quicker work shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);

static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn with_spinner<T>(work: impl FnOnce(&mut Option<ProgressBar>) -> T) -> T {
    work(&mut SPINNER.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Shows progress until [`end`], which any output calls.
pub(crate) fn start() {
    if !io::stderr().is_terminal() {
        return;
    }
    with_spinner(|spinner| *spinner = Some(ProgressBar::new_spinner()));
    std::thread::spawn(|| {
        std::thread::sleep(DELAY);
        let message = || match skills_scanned() {
            0 => "Reading the sources".into(),
            skills => format!("Reading skills: {}", HumanCount(skills as u64)),
        };
        while with_spinner(|spinner| spinner.as_ref().map(|it| it.set_message(message()))).is_some()
        {
            with_spinner(|spinner| spinner.iter().for_each(ProgressBar::tick));
            std::thread::sleep(INTERVAL);
        }
    });
}

pub(crate) fn end() {
    with_spinner(|spinner| spinner.take().iter().for_each(ProgressBar::finish_and_clear));
}

/// Standard error, for the log. The progress steps aside for each line.
pub(crate) struct Stderr;

impl io::Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let write = || io::stderr().write_all(bytes).map(|()| bytes.len());
        match with_spinner(|spinner| spinner.clone()).filter(|it| !it.message().is_empty()) {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
