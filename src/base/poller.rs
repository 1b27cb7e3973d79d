//! Polling: the one way that web-ai waits for something that sends no event.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// A poller that slows down is late by at most this part of the time that it has waited.
const LATENESS: f32 = 0.2;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(8);

pub struct Poller {
    interval: Duration,
    /// From this moment, attempts that began closer together slow down to `interval`.
    slowing_since: Option<Instant>,
    deadline: Option<Instant>,
}

impl Poller {
    /// Polls for as long as the future is kept, which the caller's deadline limits.
    pub fn every(interval: Duration) -> Self {
        Self { interval, slowing_since: None, deadline: None }
    }

    /// For what often comes within a few milliseconds, and may take seconds.
    pub fn slowing_to(interval: Duration) -> Self {
        Self { slowing_since: Some(Instant::now()), ..Self::every(interval) }
    }

    pub fn for_at_most(self, timeout: Duration) -> Self {
        Self { deadline: Some(Instant::now() + timeout), ..self }
    }

    /// Sleeps until the next attempt is due. False, at once, if time is up. The last attempt falls on the deadline.
    pub async fn wait(&self) -> bool {
        let now = Instant::now();
        if self.deadline.is_some_and(|deadline| now >= deadline) {
            return false;
        }
        let grown = self.slowing_since.map(|since| (now - since).mul_f32(LATENESS).max(SHORTEST_INTERVAL));
        let next = now + grown.map_or(self.interval, |grown| grown.min(self.interval));
        sleep_until(self.deadline.map_or(next, |deadline| deadline.min(next))).await;
        true
    }

    /// Repeats `read` until `is_done` or until time is up, and gives the last reading either way.
    pub async fn until<T, E, F: Future<Output = Result<T, E>>>(
        self,
        mut read: impl FnMut() -> F,
        mut is_done: impl FnMut(&T) -> bool,
    ) -> Result<T, E> {
        loop {
            let reading = read().await?;
            if is_done(&reading) || !self.wait().await {
                return Ok(reading);
            }
        }
    }
}
