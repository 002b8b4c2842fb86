//! Keeps this process within one of Google's rate limits, so that it never has to be refused.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

/// At most so many calls in any span of this length.
pub struct Pace {
    calls: usize,
    window: Duration,
    state: Mutex<State>,
}

/// The server counts a call at some moment before its reply, so a call is timed from its end.
#[derive(Default)]
struct State {
    in_flight: usize,
    ended: VecDeque<Instant>,
}

/// A call in flight, until dropped.
pub struct Turn<'a> {
    pace: &'a Pace,
    counts: bool,
}

impl Pace {
    pub fn new(calls: usize, window: Duration) -> Self {
        Self { calls, window, state: Mutex::default() }
    }

    /// How many calls could begin now.
    pub fn spare(&self) -> usize {
        let state = self.state();
        self.calls.saturating_sub(state.in_flight + state.ended.len())
    }

    /// A turn, or how long it is at least until there is one.
    pub fn try_turn(&self) -> Result<Turn<'_>, Duration> {
        let mut state = self.state();
        if state.in_flight + state.ended.len() >= self.calls {
            let oldest = state.ended.front().map_or(Duration::ZERO, Instant::elapsed);
            return Err(self.window.saturating_sub(oldest));
        }
        state.in_flight += 1;
        Ok(Turn { pace: self, counts: true })
    }

    pub async fn turn(&self) -> Turn<'_> {
        loop {
            match self.try_turn() {
                Ok(turn) => return turn,
                Err(wait) => sleep(wait).await,
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let expired = state.ended.partition_point(|end| end.elapsed() >= self.window);
        state.ended.drain(..expired);
        state
    }
}

impl Turn<'_> {
    /// For a call that the server didn't take.
    pub fn give_back(mut self) {
        self.counts = false;
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.pace.state();
        state.in_flight -= 1;
        state.ended.extend(self.counts.then(Instant::now));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn a_call_counts_until_a_window_after_its_end() {
        let (pace, started) = (Pace::new(2, 10 * SECOND), Instant::now());
        pace.turn().await.give_back();
        let (quick, slow) = (pace.turn().await, pace.turn().await);
        assert_eq!((pace.spare(), started.elapsed()), (0, Duration::ZERO));
        drop(quick);
        sleep(4 * SECOND).await;
        drop(slow);

        let _third = pace.turn().await;
        assert_eq!(started.elapsed().as_secs(), 10);
        let _fourth = pace.turn().await;
        assert_eq!(started.elapsed().as_secs(), 14);
    }
}
