//! The wait before reconnecting.

use std::time::Duration;

use tokio::time::Instant;

const MINUTE: Duration = Duration::from_secs(60);

/// Exponential backoff with jitter. It starts over after a minute without a failure.
pub(crate) struct Backoff {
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

    pub(crate) async fn wait(&mut self) {
        if self.last_attempt.is_some_and(|last| last.elapsed() > MINUTE) {
            self.failures = 0;
        }
        let delay = Duration::from_millis(250 << self.failures.min(16)).min(self.longest);
        tokio::time::sleep(delay.mul_f32(1.0 - fastrand::f32() / 4.0)).await;
        self.failures += 1;
        self.last_attempt = Some(Instant::now());
    }
}
