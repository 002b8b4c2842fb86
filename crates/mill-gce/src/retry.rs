//! The retry policy: a time limit on each try, jittered pauses, and a deadline for the last try.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// With jitter, this stays under the guest attributes' limit of ten requests a minute.
const LONGEST_THROTTLED_PAUSE: Duration = Duration::from_secs(16);
const SHORTEST_TRY: Duration = Duration::from_millis(2500);
/// Most stalls are a lost connection, which a second try mends sooner than waiting does.
const LONGEST_FIRST_TRY: Duration = Duration::from_secs(5);

/// When to stop trying. Calls that share one share its time.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    span: Duration,
    /// No try begins after this. One that began before it gets its full time.
    end: Instant,
    throttled_end: Instant,
    stalled_end: Instant,
    /// Even a try is cut short here.
    cutoff: Option<Instant>,
    try_limit: Duration,
}

impl Deadline {
    /// Begins new tries for `span`.
    pub fn after(span: Duration) -> Self {
        let end = Instant::now() + span;
        let try_limit = (span / 3).clamp(SHORTEST_TRY, LONGEST_FIRST_TRY);
        Self { span, end, throttled_end: end, stalled_end: end, cutoff: None, try_limit }
    }

    /// Is over after `span`, for a caller to whom a later answer is of no use.
    pub fn within(span: Duration) -> Self {
        Self::after(span).cut_off_after(span)
    }

    /// One try, and no more.
    pub fn once(limit: Duration) -> Self {
        Self::after(Duration::ZERO).each_try(limit).cut_off_after(limit)
    }

    /// Once a rate limit is met, goes on until `span` from now.
    pub fn if_throttled(self, span: Duration) -> Self {
        Self { throttled_end: Instant::now() + span, ..self }
    }

    /// For one step of this work. It gives up after `span` on a service that is down, and only at
    /// this deadline on one that throttles or stalls.
    pub fn step(&self, span: Duration) -> Self {
        let own = Self::after(span.min(self.remaining()));
        Self { span, throttled_end: self.end, stalled_end: self.end, cutoff: self.cutoff, ..own }
    }

    fn cut_off_after(self, span: Duration) -> Self {
        Self { cutoff: Some(Instant::now() + span), ..self }
    }

    /// For calls that are slow by nature.
    pub fn each_try(self, try_limit: Duration) -> Self {
        Self { try_limit, ..self }
    }

    /// For the next of a series of calls, such as the pages of a list: progress earns new time.
    pub(crate) fn renewed(self) -> Self {
        Self { end: Instant::now() + self.span, ..self }
    }

    /// How long new tries may still begin.
    pub fn remaining(&self) -> Duration {
        self.end.saturating_duration_since(Instant::now()).min(self.until_cutoff())
    }

    fn until_cutoff(&self) -> Duration {
        self.cutoff.map_or(Duration::MAX, |cutoff| cutoff.saturating_duration_since(Instant::now()))
    }
}

/// Repeats `attempt`, which is given its time limit, while it fails in a way that may pass.
pub async fn retry<T, F>(deadline: Deadline, attempt: impl Fn(Duration) -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let mut tries = Tries::new(deadline);
    loop {
        match attempt(tries.limit()).await {
            Err(error) if error.is_transient() => sleep(tries.pause_after(error)?).await,
            outcome => return outcome,
        }
    }
}

struct Tries {
    deadline: Deadline,
    started: Instant,
    count: u32,
    /// Doubles at each stall, so that a service that is only slow gets to answer.
    wanted_limit: Duration,
    pause: Duration,
    longest_pause: Duration,
    last: Option<Error>,
}

impl Tries {
    fn new(deadline: Deadline) -> Self {
        Self {
            deadline,
            started: Instant::now(),
            count: 0,
            wanted_limit: deadline.try_limit,
            pause: FIRST_PAUSE,
            longest_pause: (deadline.span / 10).clamp(FIRST_PAUSE, LONGEST_PAUSE),
            last: None,
        }
    }

    fn limit(&self) -> Duration {
        let limit = self.wanted_limit.min(self.deadline.remaining()).max(self.deadline.try_limit);
        limit.min(self.deadline.until_cutoff())
    }

    /// How long to pause before the next try, unless it is time to give up.
    fn pause_after(&mut self, error: Error) -> Result<Duration, Error> {
        self.count += 1;
        let deadline = &mut self.deadline;
        match error {
            Error::Throttled(_) if deadline.throttled_end > deadline.end => {
                deadline.end = deadline.throttled_end;
                self.longest_pause = LONGEST_THROTTLED_PAUSE;
            }
            Error::Stalled(limit) => {
                deadline.end = deadline.end.max(deadline.stalled_end);
                self.wanted_limit = (limit * 2).min(deadline.try_limit * 4);
            }
            _ => {}
        }
        let last = match (error, self.last.take()) {
            // A try that was cut off says less than the one before it.
            (Error::Stalled(limit), Some(earlier)) if limit < deadline.try_limit => earlier,
            (error, _) => error,
        };
        let remaining = deadline.remaining();
        if remaining.is_zero() {
            let waited = self.started.elapsed();
            return Err(Error::GaveUp { last: Box::new(last), tries: self.count, waited });
        }
        if self.count.is_power_of_two() && self.count > 2 {
            tracing::info!(tries = self.count, "retrying: {last}");
        }
        self.last = Some(last);
        self.pause = (self.pause * 2).min(self.longest_pause);
        Ok(self.pause.mul_f32(0.5 + fastrand::f32() / 2.0).min(remaining))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Tries a server on a simulated clock. `reply` gives, for the time of a request, how long
    /// the reply takes and whether it is a 429. The result has the time that it all took.
    async fn ask(
        deadline: impl FnOnce() -> Deadline,
        reply: impl Fn(Duration) -> (Duration, bool),
    ) -> (Result<(), Error>, Duration) {
        let started = Instant::now();
        let attempt = async |limit| {
            let (delay, is_throttled) = reply(started.elapsed());
            sleep(delay.min(limit)).await;
            match (delay > limit, is_throttled) {
                (true, _) => Err(Error::Stalled(limit)),
                (false, true) => Err(Error::Throttled("429".into())),
                (false, false) => Ok(()),
            }
        };
        (retry(deadline(), attempt).await, started.elapsed())
    }

    #[tokio::test(start_paused = true)]
    async fn the_last_try_gets_its_full_time() {
        let reply =
            |at| if at < 20 * SECOND { (Duration::ZERO, true) } else { (2 * SECOND, false) };
        assert!(ask(|| Deadline::after(20 * SECOND), reply).await.0.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn so_does_a_try_after_the_time_is_spent() {
        let (result, _) = ask(|| Deadline::after(Duration::ZERO), |_| (2 * SECOND, false)).await;
        assert!(result.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_service_gets_to_answer() {
        assert!(ask(|| Deadline::after(30 * SECOND), |_| (9 * SECOND, false)).await.0.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_step_outlasts_stalls() {
        let reply = |at| (if at < 100 * SECOND { Duration::MAX } else { SECOND }, false);
        assert!(ask(|| Deadline::after(200 * SECOND).step(20 * SECOND), reply).await.0.is_ok());
        let (result, took) = ask(|| Deadline::after(20 * SECOND), reply).await;
        assert!(result.is_err() && took <= 20 * SECOND + LONGEST_FIRST_TRY, "{took:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_cutoff_ends_a_try_and_keeps_the_better_error() {
        let reply = |at| (if at < 9 * SECOND { SECOND } else { Duration::MAX }, true);
        let (result, took) = ask(|| Deadline::within(10 * SECOND).step(2 * SECOND), reply).await;
        assert!(result.unwrap_err().is_throttled());
        assert!(took < 11 * SECOND, "{took:?}");
    }
}
