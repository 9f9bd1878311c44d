//! How a source asks for its next scan.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

/// Asks the catalog to scan a [`Source`](crate::Source) again. Cheap to clone.
///
/// It never blocks, so any thread or async task may use it. Several requests lead to one scan, at
/// the earliest time that was asked for.
#[derive(Clone, Debug)]
pub struct Waker(mpsc::Sender<Instant>);

impl Waker {
    pub(crate) fn new() -> (Self, Wakeups) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), Wakeups(receiver))
    }

    /// Asks for a scan as soon as can be.
    pub fn wake(&self) {
        self.wake_after(Duration::ZERO);
    }

    /// Asks for a scan within `delay`. A source that polls calls this in each scan.
    pub fn wake_after(&self, delay: Duration) {
        if let Some(due) = Instant::now().checked_add(delay) {
            // If the catalog has gone, there is nobody to tell.
            let _ = self.0.send(due);
        }
    }
}

/// The catalog's end of a [`Waker`].
pub struct Wakeups(mpsc::Receiver<Instant>);

impl Wakeups {
    /// Blocks until a scan is due. False if no waker is left.
    pub fn wait(&self) -> bool {
        let Ok(mut due) = self.0.recv() else { return false };
        loop {
            due = self.0.try_iter().fold(due, Instant::min);
            let Some(left) = due.checked_duration_since(Instant::now()) else { return true };
            match self.0.recv_timeout(left) {
                Ok(other) => due = due.min(other),
                Err(RecvTimeoutError::Timeout) => return true,
                Err(RecvTimeoutError::Disconnected) => return false,
            }
        }
    }
}
