//! When a machine may ask which config the controller runs. A publish wakes every node at once, so
//! each takes its turn by its place in slurm.conf, and the load doesn't grow with the cluster.

use std::time::Duration;

use mill_core::cluster::role::Role;
use tokio::time::Instant;

use super::TICK;
use crate::config::slurm_config;
use crate::host::Host;
use crate::watch::{VmSettings, jittered};

pub const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// Twenty nodes ask slurmctld each second.
const SLURM_SLOT: Duration = Duration::from_millis(50);
/// One node reads the controller's guest attributes in each slot: four a minute, of Google's ten.
const ATTRIBUTE_SLOT: Duration = Duration::from_secs(15);

pub struct Pace {
    began: Instant,
    /// `None` on the few machines that are not compute nodes.
    place: Option<Place>,
    /// This node's next attribute slot, counted from 1. Each node begins at an odd number of its
    /// own and doubles it, so no two ever share a slot.
    slot: u32,
}

#[derive(Clone, Copy)]
struct Place {
    position: u32,
    nodes: u32,
}

impl Pace {
    pub fn of(host: &Host, machine: &VmSettings) -> Self {
        let config =
            (machine.role == Role::Compute).then(|| slurm_config::installed(host)).flatten();
        let place = config.map(|config| {
            let small = |number: u64| number.min(1 << 20) as u32;
            let nodes = small(config.node_count()).max(1);
            let position =
                config.node(&machine.vm.name).and_then(|node| config.node_position(node.name()));
            Place { position: position.map_or_else(|| fastrand::u32(..nodes), small), nodes }
        });
        Self::new(Instant::now(), place)
    }

    fn new(began: Instant, place: Option<Place>) -> Self {
        Self { began, place, slot: 2 * place.map_or(0, |place| place.position) + 1 }
    }

    pub fn first_turn(&self) -> Instant {
        self.began + SLURM_SLOT * self.place.map_or(0, |place| place.position)
    }

    /// The longer a machine has waited, the less often it asks.
    pub fn next_turn(&mut self, now: Instant) -> Instant {
        let pause = ((now - self.began) / 3).clamp(TICK, LONGEST_PAUSE);
        let Some(Place { nodes, .. }) = self.place else { return now + jittered(pause) };
        while self.slot_start() <= now && self.slot < u32::MAX {
            self.slot = self.slot.saturating_mul(2);
        }
        // The jitter may take a quarter off.
        self.slot_start().min(now + jittered(pause.max(SLURM_SLOT * nodes * 4 / 3)))
    }

    /// Whether this turn may read the controller's guest attributes.
    pub fn may_read_attribute(&self, now: Instant) -> bool {
        self.place.is_none() || self.slot_start() <= now
    }

    fn slot_start(&self) -> Instant {
        self.began + ATTRIBUTE_SLOT * (self.slot - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most that `nodes` nodes, all waiting for three hours, ask in any minute: of slurmctld,
    /// and of the Compute API if Slurm never tells them.
    fn busiest_minute(nodes: u32) -> (u32, u32) {
        let (began, mut minutes) = (Instant::now(), [(0, 0); 180]);
        for position in 0..nodes {
            let mut pace = Pace::new(began, Some(Place { position, nodes }));
            let mut now = pace.first_turn();
            while let Some(minute) = minutes.get_mut((now - began).as_secs() as usize / 60) {
                *minute = (minute.0 + 1, minute.1 + u32::from(pace.may_read_attribute(now)));
                now = pace.next_turn(now);
            }
        }
        minutes.into_iter().fold((0, 0), |most, one| (most.0.max(one.0), most.1.max(one.1)))
    }

    #[test]
    fn the_load_does_not_grow_with_the_cluster() {
        fastrand::seed(1);
        for nodes in [10, 300, 5000, 20_000] {
            let (slurm, compute) = busiest_minute(nodes);
            println!("{nodes} nodes: {slurm} turns and {compute} reads in the busiest minute");
            assert!(slurm <= 1300 && compute < 5, "{nodes} nodes: {slurm}, {compute}");
        }
    }
}
