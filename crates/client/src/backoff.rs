//! The wait before reconnecting.

use std::time::Duration;

use tokio::time::Instant;

const LONGEST: Duration = Duration::from_secs(60);

/// Exponential backoff with jitter. It starts over after a minute without a failure.
#[derive(Default)]
pub(crate) struct Backoff {
    failures: u32,
    last_attempt: Option<Instant>,
}

impl Backoff {
    pub(crate) async fn wait(&mut self) {
        if self.last_attempt.is_some_and(|last| last.elapsed() > LONGEST) {
            self.failures = 0;
        }
        let delay = Duration::from_millis(250 << self.failures.min(8)).min(LONGEST);
        tokio::time::sleep(delay.mul_f32(1.0 - fastrand::f32() / 4.0)).await;
        self.failures += 1;
        self.last_attempt = Some(Instant::now());
    }
}
