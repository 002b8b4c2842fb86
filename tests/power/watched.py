"""`mill-agent watch` beside real Slurm daemons, as one VM of the cluster."""

import json
import shutil
from typing import Any

from harness.process import until
from power_cluster import AGENT, VM, Cluster

NODE = "qw-node-std-1"
# The tests start slurmd themselves.
BY_HAND = [f"{verb}Program=/bin/true" for verb in ("Resume", "Suspend", "ResumeFail")]
IGNORES_SIGTERM = "trap '' TERM; touch /tmp/started; while :; do sleep 1; done"


def become(cluster: Cluster, name: str, role: str, **machine: object) -> None:
    """Makes requests from the chroot this VM's, and leaves the report of a finished boot."""
    cluster.cloud.call("DELETE", "vms/qw-control")
    attributes = {"cluster": "qw", "enable-guest-attributes": "TRUE"}
    cluster.cloud.call(
        "PUT", f"vms/{name}", {"ip": "127.0.0.1", "attributes": attributes} | machine
    )
    cluster.cloud.configure(guest_window_ms=0)
    report = {"vm": name, "role": role, "phase": "ready"}
    cluster.write("run/mill-agent/status.json", json.dumps(report))


def start_slurmd(cluster: Cluster) -> None:
    (cluster.root / "var/spool" / NODE).mkdir(parents=True, exist_ok=True)
    cluster.start_daemon(NODE, *VM, "/usr/sbin/slurmd", "-D", "-b", "-N", NODE)


def start_node(cluster: Cluster, *lines: str) -> None:
    """A controller and one idle node. Nothing but the agent returns a node that is DOWN."""
    cluster.start(*BY_HAND, *lines, idle_on_suspend=False, boot_vms=False)
    start_slurmd(cluster)
    cluster.wait_for(NODE, "idle")


def start_watch(cluster: Cluster) -> None:
    cluster.cloud.call("DELETE", "requests")
    cluster.start_daemon("watch", AGENT, "watch")
    until("watch to poll", lambda: len(cluster.cloud.requests("GET", "instance/preempted")) > 1)


def start_job(cluster: Cluster) -> str:
    job = cluster.submit(NODE, IGNORES_SIGTERM)
    until("the job to start", (cluster.root / "tmp/started").exists)
    return job


def set_metadata(cluster: Cluster, key: str, value: str) -> None:
    cluster.cloud.call("PUT", f"vms/{NODE}/metadata/{key}", json.dumps(value))


def status(cluster: Cluster) -> Any:
    return json.loads(cluster.attempt(AGENT, "status", "--json").stdout)


def finding(cluster: Cluster, code: str) -> str | None:
    found = (entry["message"] for entry in status(cluster)["findings"] if entry["code"] == code)
    return next(found, None)


def take_over_config(cluster: Cluster) -> None:
    """Copies the config to /tmp/config, from where `publish` packs it, and installs that."""
    shutil.copytree(cluster.root / "etc/slurm", cluster.root / "tmp/config")
    # A folder of an overlay's lower layer can't be renamed.
    shutil.rmtree(cluster.root / "etc/slurm")
    publish(cluster, "r1")
    cluster.agent("slurmconf")


def pack(cluster: Cluster, revision: str) -> str:
    return cluster.run(AGENT, "config", "pack", "--no-lint", "/tmp/config", "--revision", revision)


def publish(cluster: Cluster, revision: str) -> None:
    cluster.cloud.call("PUT", "project/attributes/qw_slurm_config", pack(cluster, revision))
