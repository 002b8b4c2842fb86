//! The retry policy: a time limit on each try, jittered pauses, and one deadline.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{Instant, sleep};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(40);
/// With jitter, this stays under the guest attributes' limit of ten requests a minute.
const LONGEST_THROTTLED_PAUSE: Duration = Duration::from_secs(8);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const SHORTEST_TRY: Duration = Duration::from_millis(200);

/// When to give up. Calls that share one share its time.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    end: Instant,
    throttled_end: Instant,
    try_limit: Duration,
    shortest_try: Duration,
    longest_pause: Duration,
}

impl Deadline {
    pub fn after(span: Duration) -> Self {
        let end = Instant::now() + span;
        Self {
            end,
            throttled_end: end,
            try_limit: (span / 3).clamp(Duration::from_millis(1500), Duration::from_secs(5)),
            shortest_try: SHORTEST_TRY,
            longest_pause: (span / 10).clamp(FIRST_PAUSE, LONGEST_PAUSE),
        }
    }

    /// One try, and no more.
    pub fn once(limit: Duration) -> Self {
        Self { shortest_try: limit, ..Self::after(Duration::ZERO) }
    }

    /// Once a rate limit is met, goes on until `span` from now.
    pub fn if_throttled(self, span: Duration) -> Self {
        Self { throttled_end: self.end.max(Instant::now() + span), ..self }
    }

    /// For calls that are slow by nature: long polls and downloads.
    pub fn each_try(self, try_limit: Duration) -> Self {
        Self { try_limit, ..self }
    }

    pub fn remaining(&self) -> Duration {
        self.end.saturating_duration_since(Instant::now())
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
    pauses: backon::ExponentialBackoff,
    last: Option<Error>,
}

impl Tries {
    fn new(deadline: Deadline) -> Self {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(LONGEST_THROTTLED_PAUSE)
            .with_jitter()
            .without_max_times()
            .build();
        Self { deadline, started: Instant::now(), count: 0, pauses, last: None }
    }

    fn limit(&self) -> Duration {
        self.deadline.try_limit.min(self.deadline.remaining()).max(self.deadline.shortest_try)
    }

    /// How long to pause before the next try, unless it is time to give up.
    fn pause_after(&mut self, error: Error) -> Result<Duration, Error> {
        self.count += 1;
        if error.is_throttled() && self.deadline.throttled_end > self.deadline.end {
            self.deadline.end = self.deadline.throttled_end;
            self.deadline.longest_pause = LONGEST_THROTTLED_PAUSE * 2;
        }
        let last = match (error, self.last.take()) {
            // A try that the deadline cut short says less than the one before it.
            (Error::Stalled(limit), Some(earlier)) if limit < self.deadline.try_limit => earlier,
            (error, _) => error,
        };
        let Some(spare) = self.deadline.remaining().checked_sub(SHORTEST_TRY) else {
            let waited = self.started.elapsed();
            return Err(Error::GaveUp { last: Box::new(last), tries: self.count, waited });
        };
        if self.count.is_power_of_two() && self.count > 2 {
            tracing::info!(tries = self.count, "retrying: {last}");
        }
        self.last = Some(last);
        let ceiling = self.deadline.longest_pause.mul_f32(0.5 + fastrand::f32() / 2.0);
        Ok(self.pauses.next().unwrap_or(ceiling).min(ceiling).min(spare))
    }
}
