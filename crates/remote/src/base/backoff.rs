//! The wait before reconnecting.

use std::time::Duration;

use crate::error::Error;

use tokio::time::Instant;

const MINUTE: Duration = Duration::from_secs(60);

/// Exponential backoff with jitter. It starts over after a minute without a failure.
pub struct Backoff {
    longest: Duration,
    failures: u32,
    last_attempt: Option<Instant>,
}

impl Default for Backoff {
    fn default() -> Self {
        Self::up_to(MINUTE)
    }
}

impl Backoff {
    pub(crate) fn up_to(longest: Duration) -> Self {
        Self { longest, failures: 0, last_attempt: None }
    }

    /// Waits, for longer each time.
    pub async fn wait(&mut self) {
        if self.last_attempt.is_some_and(|last| last.elapsed() > MINUTE) {
            self.failures = 0;
        }
        let delay = Duration::from_millis(250 << self.failures.min(16)).min(self.longest);
        tokio::time::sleep(delay.mul_f32(1.0 - fastrand::f32() / 4.0)).await;
        self.failures += 1;
        self.last_attempt = Some(Instant::now());
    }
}

/// A few quick tries after content did not match its entry. Replicas of a server take a moment to
/// agree after a change.
#[derive(Default)]
pub struct Retries(usize);

impl Retries {
    /// Waits before the next try.
    ///
    /// # Errors
    ///
    /// Gives `error` back if the tries are used up.
    pub async fn wait(&mut self, error: Error) -> Result<(), Error> {
        let wait = *[0, 50, 200, 750].get(self.0).ok_or(error)?;
        self.0 += 1;
        tokio::time::sleep(Duration::from_millis(wait)).await;
        Ok(())
    }
}
