//! Decides what one pass of `power recover` does. Nothing here has an effect.

use std::collections::{BTreeMap, BTreeSet};

use mill_core::cluster::names::guess_class;
use mill_gce::compute::Instance;
use serde::{Deserialize, Serialize};

use super::backoff::{self, Backoffs};
use crate::power::cluster::Vms;
use crate::slurmctl::node_reason::PREEMPTED;
use crate::slurmctl::node_state::{Flag, StateChange};
use crate::slurmctl::nodes::{NodeStatus, Nodes};
use crate::slurmctl::reason::VANISHED;

/// What a pass leaves for the next.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecoverState {
    /// The ids of VMs that were found running for no node.
    suspects: BTreeSet<String>,
    classes: Backoffs,
}

pub struct Facts {
    /// Only those that held still while the VMs were listed.
    pub nodes: Nodes,
    /// The VMs that are labelled as this cluster's compute nodes.
    pub vms: Vms,
    /// Names that some other VM has.
    pub foreign: BTreeSet<String>,
    /// The cluster's VMs that Slurm has no cloud node for.
    pub strays: Vec<String>,
    /// Nodes with an end-of-life reservation.
    pub reserved: BTreeSet<String>,
    pub now: i64,
    /// A VM is starting for this long.
    pub resume_timeout_s: i64,
    pub backoff_s: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    /// Requeues the jobs of a node whose VM is lost.
    PowerDown {
        reason: &'static str,
    },
    /// Back to `idle~`.
    Return,
    BackOff {
        reason: String,
    },
    /// The first pass that finds a VM with no use.
    Suspect,
    DeleteVm,
    DeleteReservation,
    /// A VM that is billed, but is not the agent's to delete.
    Report {
        reason: &'static str,
    },
}

pub type Plan = BTreeMap<Action, Vec<String>>;

pub fn plan(facts: &Facts, memory: &mut RecoverState) -> Plan {
    let paused = backoff::update(&mut memory.classes, &facts.nodes, facts.backoff_s, facts.now);
    let suspected = std::mem::take(&mut memory.suspects);
    let mut plan = Plan::new();
    let mut add = |action, name: &String| plan.entry(action).or_default().push(name.clone());

    for (name, node) in facts.nodes.iter().filter(|(name, _)| !facts.foreign.contains(*name)) {
        let class = guess_class(name, None).unwrap_or_default();
        let backoff = memory.classes.get(class).filter(|backoff| backoff.is_on(facts.now));
        let is_powered_down =
            node.state.has(Flag::PoweredDown) && !node.state.has(Flag::PoweringUp) && !node.state.has(Flag::PowerUp);
        match facts.vms.get(name) {
            Some(vm) if is_powered_down && is_starting(vm, facts) => {}
            Some(_) if is_powered_down && node.is_held() => {
                add(
                    Action::Report {
                        reason: "Slurm has powered it down, but an administrator holds it",
                    },
                    name,
                );
            }
            _ if node.is_held() => {}
            Some(vm) if is_powered_down => {
                memory.suspects.insert(vm.id.clone());
                add(
                    if suspected.contains(&vm.id) { Action::DeleteVm } else { Action::Suspect },
                    name,
                );
            }
            None if is_powered_down => match backoff {
                // Only as the pause begins, so that an administrator can cut it short.
                Some(backoff) if node.state.is_asleep() && paused.iter().any(|own| own == class) => {
                    add(Action::BackOff { reason: backoff.reason() }, name);
                }
                None if node.state.is_out_of_service() => add(Action::Return, name),
                _ => {}
            },
            _ if !needs_its_vm(node) => {}
            None => add(Action::PowerDown { reason: VANISHED }, name),
            Some(vm) if vm.is_stopped() => add(Action::PowerDown { reason: PREEMPTED }, name),
            Some(_) => {}
        }
    }
    for name in &facts.strays {
        add(Action::Report { reason: "Slurm has no such cloud node" }, name);
    }
    for name in facts.reserved.iter().filter(|name| !facts.foreign.contains(*name)) {
        if facts.vms.get(name).is_none_or(Instance::is_stopped) {
            add(Action::DeleteReservation, name);
        }
    }
    plan
}

/// Whether Slurm counts on the node's VM. One that is to power down waits for its jobs to end.
fn needs_its_vm(node: &NodeStatus) -> bool {
    let is_leaving =
        node.state.has(Flag::PowerDown) && !node.state.has(Flag::Completing) && (node.state.has(Flag::Idle) || node.state.has(Flag::Down));
    node.state.is_on() && !is_leaving
}

fn is_starting(vm: &Instance, facts: &Facts) -> bool {
    let started = vm.last_start_timestamp.or(vm.creation_timestamp);
    let is_young =
        started.is_none_or(|start| facts.now - start.as_second() < facts.resume_timeout_s);
    vm.is_starting() || (vm.is_running() && is_young)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    const NAME: &str = "qw-node-a-1";

    /// `vm` is a status and an age in seconds.
    fn facts(state: &str, reason: &str, vm: Option<(&str, i64)>) -> Facts {
        let reason = (!reason.is_empty()).then(|| reason.into());
        let vm = vm.map(|(status, age)| Instance {
            id: "1".into(),
            status: status.into(),
            last_start_timestamp: Timestamp::from_second(10_000 - age).ok(),
            ..Instance::default()
        });
        Facts {
            nodes: Nodes::from([(
                NAME.into(),
                NodeStatus { state: state.into(), reason, ..NodeStatus::default() },
            )]),
            vms: vm.map(|vm| (NAME.into(), vm)).into_iter().collect(),
            foreign: BTreeSet::new(),
            strays: Vec::new(),
            reserved: BTreeSet::new(),
            now: 10_000,
            resume_timeout_s: 600,
            backoff_s: 60,
        }
    }

    fn decided(facts: &Facts, memory: &mut RecoverState) -> String {
        let action = plan(facts, memory).into_keys().next();
        action
            .map(|action| serde_json::json!(action)["action"].as_str().unwrap().into())
            .unwrap_or_default()
    }

    #[test]
    fn each_state_has_its_action() {
        let (old, young, stopped) =
            (Some(("RUNNING", 900)), Some(("RUNNING", 30)), Some(("TERMINATED", 30)));
        for (state, reason, vm, expected) in [
            ("IDLE+POWERED_DOWN", "", None, ""),
            ("IDLE+POWERED_DOWN", "", old, "suspect"),
            ("IDLE+POWERED_DOWN", "", stopped, "suspect"),
            ("IDLE+POWERED_DOWN", "", young, ""),
            ("IDLE+POWERED_DOWN", "", Some(("STAGING", 900)), ""),
            ("IDLE+POWERED_DOWN+POWER_UP", "", old, ""),
            ("IDLE+DRAIN+POWERED_DOWN", "bad disk", old, "report"),
            ("IDLE+DRAIN+POWERED_DOWN", "bad disk", None, ""),
            ("DOWN+POWERED_DOWN", "ResumeTimeout reached", None, "return"),
            ("DOWN+POWERED_DOWN", "mill: preempted", None, "return"),
            ("DOWN+POWERING_DOWN", "mill: preempted", None, ""),
            ("ALLOCATED+POWERING_UP", "", None, ""),
            ("ALLOCATED", "", old, ""),
            ("ALLOCATED", "", Some(("REPAIRING", 900)), ""),
            ("ALLOCATED", "", None, "power-down"),
            ("ALLOCATED", "", stopped, "power-down"),
            ("ALLOCATED+DRAIN", "bad disk", None, ""),
            ("DOWN+NOT_RESPONDING", "Not responding", None, "power-down"),
            ("IDLE+POWER_DOWN", "", None, ""),
            ("IDLE+COMPLETING+POWER_DOWN", "mill: preempted", None, "power-down"),
        ] {
            assert_eq!(
                decided(&facts(state, reason, vm), &mut RecoverState::default()),
                expected,
                "{state} {vm:?}"
            );
        }
    }

    #[test]
    fn two_passes_in_a_row_must_agree_on_the_very_vm() {
        let orphan = || facts("IDLE+POWERED_DOWN", "", Some(("RUNNING", 900)));
        let mut successor = orphan();
        successor.vms.values_mut().for_each(|vm| vm.id = "2".into());
        let in_use = facts("IDLE", "", Some(("RUNNING", 900)));
        let memory = &mut RecoverState::default();
        let passes = [orphan(), in_use, orphan(), successor, orphan(), orphan()];
        let decided = passes.map(|facts| decided(&facts, memory));
        assert_eq!(decided, ["suspect", "", "suspect", "suspect", "suspect", "delete-vm"]);
    }
}
