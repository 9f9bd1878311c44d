//! Waits for as long as a server has asked in `Retry-After`.

use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::{base::sync::locked, error::Error};

/// A server's latest request for a pause.
#[derive(Default)]
pub(crate) struct Throttle(Mutex<Option<Pause>>);

#[derive(Clone)]
struct Pause {
    until: Instant,
    /// For a request that cannot wait so long.
    error: Error,
}

impl Throttle {
    /// Holds back every request for `delay`.
    pub(super) fn pause(&self, delay: Duration, error: Error) {
        // One wrong header must not cut a long-running host off for good.
        const LONGEST: Duration = Duration::from_secs(3600);
        let until = Instant::now() + delay.min(LONGEST);
        let mut pause = locked(&self.0);
        if pause.as_ref().is_none_or(|pause| pause.until < until) {
            *pause = Some(Pause { until, error });
        }
    }

    /// Waits out any pause. It fails at once if that would take until `deadline`.
    pub(super) async fn wait(&self, deadline: Option<Instant>) -> Result<(), Error> {
        while let Some(pause) = self.latest().filter(|pause| pause.until > Instant::now()) {
            if deadline.is_some_and(|deadline| pause.until >= deadline) {
                return Err(pause.error);
            }
            tokio::time::sleep_until(pause.until).await;
        }
        Ok(())
    }

    /// Whether requests have been held back at any time in the last `period`.
    pub(super) fn was_paused_within(&self, period: Duration) -> bool {
        self.latest().is_some_and(|pause| pause.until.elapsed() < period)
    }

    fn latest(&self) -> Option<Pause> {
        locked(&self.0).clone()
    }
}
