//! Facts about this boot and its processes.

use std::time::Duration;

use jiff::Timestamp;
use mill_core::formats::report::Process;
use nix::time::{ClockId, clock_gettime};
use procfs::process::Process as ProcEntry;

pub fn boot_id() -> String {
    procfs::sys::kernel::random::boot_id().map(|id| id.trim().into()).unwrap_or_default()
}

pub fn uptime() -> Duration {
    clock_gettime(ClockId::CLOCK_BOOTTIME).map(Into::into).unwrap_or_default()
}

/// A moment of this boot, by both the uptime and the wall clock.
#[derive(Clone, Copy)]
pub struct Moment {
    uptime: Duration,
    epoch_second: i64,
}

impl Moment {
    pub fn now() -> Self {
        Self { uptime: uptime(), epoch_second: Timestamp::now().as_second() }
    }

    pub fn boot() -> Self {
        Self::now().at_uptime(Duration::ZERO)
    }

    /// The earliest that the wall clock can have shown since, allowing for its being set meanwhile.
    pub fn earliest_epoch_second(self) -> i64 {
        const ROUNDING: i64 = 2;
        self.epoch_second.min(Self::now().at_uptime(self.uptime).epoch_second) - ROUNDING
    }

    fn at_uptime(self, uptime: Duration) -> Self {
        let age = self.uptime.saturating_sub(uptime).as_secs();
        Self { uptime, epoch_second: self.epoch_second.saturating_sub_unsigned(age) }
    }
}

pub fn this_process() -> Option<Process> {
    let stat = ProcEntry::myself().and_then(|process| process.stat()).ok()?;
    Some(Process { pid: stat.pid, start_ticks: stat.starttime })
}

/// True also when `/proc` hides other users' processes.
pub fn may_be_running(process: Process) -> bool {
    match ProcEntry::new(process.pid).and_then(|entry| entry.stat()) {
        Ok(stat) => stat.starttime == process.start_ticks && stat.state != 'Z',
        Err(_) => {
            let pid = nix::unistd::Pid::from_raw(process.pid);
            process.pid > 0 && nix::sys::signal::kill(pid, None) == Err(nix::errno::Errno::EPERM)
        }
    }
}
