//! How long things take.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use crate::cloud::Cloud;
use crate::control::Control;
use crate::options::{Options, Span};

/// How many times were drawn so far, by caller and subject.
#[derive(Default)]
pub struct Draws(HashMap<(String, String), u64>);

impl Cloud {
    /// A time within the span, uniform in its logarithm: most are short, and a few are long.
    ///
    /// A seed gives each caller the same times for a subject, however the callers interleave.
    pub fn draw(&mut self, [least, most]: Span, caller: &str, subject: &str) -> Duration {
        if most <= least {
            return self.options.scaled(least);
        }
        let count = self.draws.0.entry((caller.into(), subject.into())).or_default();
        *count += 1;
        let mut hasher = DefaultHasher::new();
        (self.options.seed, caller, subject, *count).hash(&mut hasher);
        let share = fastrand::Rng::with_seed(hasher.finish()).f64();
        let least = least.max(1) as f64;
        self.options.scaled((least * (most as f64 / least).powf(share)) as u64)
    }
}

/// Holds a reply back.
pub async fn pause(
    control: &Control,
    span: impl FnOnce(&Options) -> Span,
    caller: &str,
    method: &str,
) {
    let time = {
        let mut cloud = control.lock();
        let span = span(&cloud.options);
        cloud.draw(span, caller, method)
    };
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(seed: u64, time_scale: f64, with_another_caller: bool) -> Vec<Duration> {
        let mut cloud = Cloud::default();
        cloud.options.make_realistic(seed, time_scale);
        let draw = |_| {
            if with_another_caller {
                cloud.draw(cloud.options.list_ms, "b", "list");
            }
            cloud.draw(cloud.options.list_ms, "a", "list")
        };
        (0..1000).map(draw).collect()
    }

    #[test]
    fn times_fill_their_span_and_scale() {
        for (scale, least, most) in [(1.0, 100, 30_000), (0.1, 10, 3000)] {
            let mut times: Vec<_> =
                times(1, scale, false).iter().map(Duration::as_millis).collect();
            times.sort();
            assert!((least..least * 2).contains(&times[0]), "{times:?}");
            assert!((most * 9 / 10..=most).contains(&times[999]), "{times:?}");
        }
    }

    #[test]
    fn a_callers_times_depend_on_the_seed_alone() {
        assert_eq!(times(1, 1.0, false), times(1, 1.0, true));
        assert_ne!(times(1, 1.0, false), times(2, 1.0, false));
    }
}
