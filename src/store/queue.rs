//! The order of turns in one chat, and each vendor's pace.

use std::time::Duration;

use rusqlite::params;

use super::{Database, now};
use crate::base::error::Result;
use crate::profile::Pace;

const MINUTE_MS: i64 = 60_000;

impl Database {
    /// Joins the end of a queue, and clears out the places of leases that have ended.
    pub fn enqueue(&self, queue: &str, lease_id: &str) -> Result<()> {
        for other in self.column::<String>("SELECT DISTINCT owner FROM queue", [])? {
            if !self.is_held(&other)? {
                self.leave_queues(&other)?;
            }
        }
        self.run("INSERT INTO queue (line, owner) VALUES (?, ?)", [queue, lease_id]).map(drop)
    }

    /// Whether every lease ahead of this one has left the queue or ended.
    pub fn is_first_in(&self, queue: &str, lease_id: &str) -> Result<bool> {
        let leases = self.column::<String>("SELECT owner FROM queue WHERE line = ? ORDER BY seq", [queue])?;
        for other in leases.iter().take_while(|other| *other != lease_id) {
            if self.is_held(other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn leave_queues(&self, lease_id: &str) -> Result<()> {
        self.run("DELETE FROM queue WHERE owner = ?", [lease_id]).map(drop)
    }

    /// Takes a slot to send now, or says how long it is until the next one.
    pub fn take_slot(&self, vendor: &str, pace: Pace) -> Result<Option<Duration>> {
        let at = now().as_millisecond();
        let memory = (pace.interval.0.as_millis() as i64).saturating_mul(pace.burst.get().into()).max(10 * MINUTE_MS);
        // Sends from the future were made before the clock was set back.
        let sql = "DELETE FROM sends WHERE vendor = ? AND at_ms NOT BETWEEN ? AND ?";
        self.run(sql, params![vendor, at.saturating_sub(memory), at])?;
        let sends = self.column("SELECT at_ms FROM sends WHERE vendor = ? ORDER BY at_ms", [vendor])?;
        match next_slot(pace, &sends).saturating_sub(at) {
            wait @ 1.. => Ok(Some(Duration::from_millis(wait as u64))),
            _ => self.run("INSERT INTO sends VALUES (?, ?)", params![vendor, at]).map(|_| None),
        }
    }
}

/// A bucket of `burst` sends that refills by one per `interval`, under a ceiling per minute.
fn next_slot(pace: Pace, sends: &[i64]) -> i64 {
    let interval = pace.interval.0.as_millis() as i64;
    let full_again = sends.iter().fold(i64::MIN, |full, &at| full.max(at).saturating_add(interval));
    let by_bucket = full_again.saturating_sub(interval.saturating_mul(i64::from(pace.burst.get()) - 1));
    let by_minute =
        sends.iter().rev().nth(usize::from(pace.per_minute.get()) - 1).map_or(i64::MIN, |at| at + MINUTE_MS);
    by_bucket.max(by_minute)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_steady_pace_under_the_ceiling() {
        let pace = crate::profile::for_test("muse", None).pace().unwrap();
        let mut sends = Vec::new();
        for _ in 0..21 {
            sends.push(next_slot(pace, &sends).max(0));
        }
        assert_eq!(sends[..7], [0, 0, 0, 0, 0, 3000, 6000]);
        assert_eq!(sends[19..], [45_000, 60_000]);
    }
}
