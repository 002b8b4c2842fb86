//! Seeded boots against a cloud that drops, stalls, truncates, garbles and throttles at random.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use gce_emulator::{Effect, Fault, Object, RandomFaults, Secret};

use crate::archives::*;
use crate::support::*;

const KEY: &str = "a munge key that is long enough to use";
const SHORT_TIMEOUT_MS: f64 = 1000.0;
/// For a machine that is too busy to run the agent when its time is up.
const SLACK_MS: f64 = 15_000.0;
const CAUSES: [&str; 8] = [
    "dropped",
    "stalled",
    "cut short",
    "bytes of",
    "not JSON",
    "Metadata-Flavor",
    "HTTP 429",
    "HTTP 50",
];

struct Case {
    node: Node,
    conf: String,
    is_fit: bool,
    has_munge: bool,
    has_named_config: bool,
}

impl Case {
    fn draw(random: &mut fastrand::Rng) -> Self {
        let node = Node::compute();
        let (is_fit, has_munge, has_named_config) =
            (random.u8(..4) > 0, random.bool(), random.bool());
        let mut conf = slurm_conf(if is_fit { "" } else { "RealMemory=99999" });
        if has_munge {
            conf = conf.replace("auth/none", "auth/munge");
            node.gce.add_secret("munge", Secret::new(KEY));
            node.vm.set_attribute("mill-munge-secret", "munge");
        }
        if has_named_config {
            node.vm.set_attribute("mill-runtime-config", CONFIG);
            node.gce.set_variable(CONFIG, "settings/share", "other:/share");
        }
        let bundle = bundle_of("r2", &[file("slurm.conf", &conf)]);
        node.gce.put_object("b-1", "conf", Object::new(bundle.clone()));
        node.publish(if random.bool() { "gs://b-1/conf" } else { &bundle });
        Self { node, conf, is_fit, has_munge, has_named_config }
    }

    fn assert_usable(&self) {
        assert!(self.is_fit);
        assert_eq!(self.node.report()["phase"], "ready");
        assert_eq!(self.node.read("etc/slurm/slurm.conf"), self.conf);
        assert!(!self.has_munge || self.node.read("etc/munge/munge.key") == KEY);
        let share = if self.has_named_config { "What=other:/share" } else { "What=qw-filer:" };
        has(&self.node.read("run/systemd/system/mill.mount"), share);
    }

    /// By what was sent, whether or not it arrived.
    fn assert_no_false_ready(&self) {
        if self.node.gce.requests().iter().any(|request| request.body.contains("READY")) {
            self.assert_usable();
        }
    }
}

fn with_passing_faults(seed: u64, random: &mut fastrand::Rng) {
    let case = Case::draw(random);
    let faults =
        RandomFaults { seed, rate: 0.7 * random.f64(), for_requests: Some(random.u32(..30)) };
    case.node.gce.set_random_faults(faults);
    let ran = case.node.run("boot --timeout 5m");
    case.assert_no_false_ready();

    let (signal, verdict) = (case.node.vm.guest_attribute(READINESS).unwrap(), case.is_fit);
    if verdict {
        ran.succeeds();
        assert_eq!(signal, "READY");
    } else {
        ran.fails(1, "Low RealMemory");
        has(&signal, "FAILED: Slurm drains");
    }
    assert_eq!(case.node.summary()["phase"], if verdict { "ready" } else { "failed" });
    if case.has_named_config {
        let variable = |outcome| case.node.gce.variable(CONFIG, &format!("ready/{outcome}/{NODE}"));
        assert_eq!(
            (variable("success").is_some(), variable("failure").is_some()),
            (verdict, !verdict)
        );
    }
}

/// Gives how far the latest step of a boot that gave up ran past the timeout.
fn with_lasting_faults(seed: u64, random: &mut fastrand::Rng) -> Option<f64> {
    let case = Case::draw(random);
    let node = &case.node;
    node.gce.set_random_faults(RandomFaults { seed, rate: random.f64(), for_requests: None });
    let boot = node.spawn(&format!("boot --timeout {SHORT_TIMEOUT_MS}ms"));
    let has_ended = || matches!(node.report()["phase"].as_str(), Some("ready" | "failed"));
    node.wait_until("the boot ended", has_ended);
    // A throttled signal is retried for ten minutes.
    node.gce.clear_faults();
    let ran = boot.finish();
    case.assert_no_false_ready();

    let report = node.report();
    let reason = report["reason"].as_str().filter(|reason| !reason.contains("Low RealMemory"))?;
    assert!(CAUSES.iter().any(|cause| reason.contains(cause)), "{reason}");
    ran.fails(69, "gave up");
    let times =
        report["steps"].as_array().unwrap().iter().map(|s| s["duration_ms"].as_f64().unwrap());
    let late_ms = times.fold(0.0, f64::max) - SHORT_TIMEOUT_MS;
    assert!(late_ms < SLACK_MS, "{}", report["steps"]);
    Some(late_ms)
}

/// Odd seeds have faults that never end.
fn boots(count: u64, at_once: usize) {
    let next = AtomicU64::new(0);
    let boot = |seed| {
        let random = &mut fastrand::Rng::with_seed(seed);
        if seed % 2 == 1 {
            return with_lasting_faults(seed, random);
        }
        with_passing_faults(seed, random);
        None
    };
    // A thread for each, so that a panic names its seed.
    let named =
        |seed| thread::Builder::new().name(format!("seed {seed}")).spawn(move || boot(seed));
    let work = || -> Vec<_> {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        seeds.take_while(|&seed| seed < count).map(|seed| named(seed).unwrap().join()).collect()
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..at_once).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_err()).count(), 0, "seeds that failed");
    let late: Vec<f64> = outcomes.into_iter().flatten().flatten().collect();
    assert!(!late.is_empty(), "the faults never made a boot give up");
    let latest = late.iter().copied().fold(0.0, f64::max);
    println!("{count} boots: {} gave up, at most {latest:.0} ms after the timeout", late.len());
}

#[test]
fn a_web_page_in_place_of_any_one_reply_loses_no_signal() {
    for request in 0.. {
        let node = Node::compute();
        node.vm.set_attribute("mill-runtime-config", CONFIG);
        node.gce.set_variable(CONFIG, &format!("ready/failure/{NODE}"), "an earlier boot");
        let fault = node.gce.add_fault(Fault::on("", Effect::Garbage).after(request).times(1));
        node.run("boot").succeeds();
        assert_eq!(node.vm.guest_attribute(READINESS).as_deref(), Some("READY"), "{request}");
        assert_eq!(node.summary()["phase"], "ready", "{request}");
        assert!(node.gce.variables(CONFIG).into_keys().eq([format!("ready/success/{NODE}")]));
        if node.gce.fault_hits(fault) == 0 {
            return assert!(request > 8);
        }
    }
}

#[test]
fn twenty_boots_succeed_or_fail_with_a_cause() {
    boots(20, 20);
}

#[test]
#[ignore = "takes a minute or two"]
fn a_thousand_boots_succeed_or_fail_with_a_cause() {
    boots(1000, 100);
}
