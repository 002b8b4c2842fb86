"""Reads a boot's times from systemd and the controller, once the boot is over."""

import json
import time
from dataclasses import dataclass

from harness.vm import Vm

AGENT_UNITS = ("mill-agent-boot", "mill-agent-watch")
CLOUD_INIT_UNITS = (
    *("cloud-init-main", "cloud-init-local", "cloud-init-network"),
    *("cloud-config", "cloud-final"),
)


@dataclass
class Share:
    """What a tool took of a boot, in seconds."""

    elapsed: float
    cpu: float


def kernel_start(vm: Vm) -> float:
    """When the VM's kernel started, by this machine's monotonic clock."""

    def estimate() -> float:
        uptime = vm.run("echo $(</proc/uptime)").split()[0]
        return time.monotonic() - float(uptime)

    # The quickest answer is the nearest.
    return min(estimate() for _ in range(3))


def wait_for_acceptance(control: Vm, node: str) -> float:
    """When this run of slurmctld took the node's registration, by the controller's uptime."""
    entry = control.run(
        "id=$(systemctl show --value -p InvocationID slurmctld)\n"
        "exec 3< <(exec journalctl --follow --no-tail --output=json _SYSTEMD_INVOCATION_ID=$id)\n"
        f"grep --max-count=1 'Node {node} now responding' <&3; kill $!"
    )
    return int(json.loads(entry)["__MONOTONIC_TIMESTAMP"]) / 1e6


def share(vm: Vm, units: tuple[str, ...]) -> Share:
    """The time before slurmd's start during which any of `units` was starting, and their CPU."""
    slurmd, *tool = _properties(vm, "slurmd", *units)
    end = slurmd["ExecMainStartTimestampMonotonic"]
    elapsed = reached = 0
    for unit in sorted(tool, key=lambda unit: unit["InactiveExitTimestampMonotonic"]):
        began = max(unit["InactiveExitTimestampMonotonic"], reached)
        reached = max(began, min(unit["ActiveEnterTimestampMonotonic"], end))
        elapsed += reached - began
    cpu = sum(unit["CPUUsageNSec"] for unit in tool) / 1e9
    if units == AGENT_UNITS:
        # Its refresh of the config runs in slurmd's unit, so count all of that time as CPU time.
        cpu += (end - slurmd["InactiveExitTimestampMonotonic"]) / 1e6
    return Share(elapsed / 1e6, cpu)


def _properties(vm: Vm, *units: str) -> list[dict[str, int]]:
    events = ("InactiveExit", "ActiveEnter", "ExecMainStart")
    names = ",".join(["CPUUsageNSec", *(f"{event}TimestampMonotonic" for event in events)])
    shown = vm.run(
        "systemctl is-system-running --wait >/dev/null\n"
        f"systemctl show --property={names} {' '.join(units)}"
    )
    return [
        {key: int(value) for key, value in (line.split("=") for line in block.splitlines())}
        for block in shown.split("\n\n")
    ]
