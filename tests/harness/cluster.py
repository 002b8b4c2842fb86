"""A cluster as the guide sets it up: the starter config, secrets, roles, settings and VMs."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic

from . import guest, paths
from .cloud import Waiter
from .fleet import Fleet, V
from .process import run, until
from .ssh import Login
from .vm import REPORT
from .zone import Zone

NAME = "hpc"
NODES = "node-std-1", "node-std-2"
RUNTIME_CONFIG = f"runtimeconfig-{NAME}"
ROLES = "filer", "control", "login", "compute"
TOKEN_PREFIX = "ya29."


def account(role: str) -> str:
    return f"{NAME}-{role}@example-lab.iam.gserviceaccount.com"


class Cluster(ABC, Generic[V]):
    def __init__(self, zone: Zone, *, shuts_down: bool = False) -> None:
        self.zone, self.cloud = zone, zone.cloud
        self.vms = Fleet(self.cloud, self._ordered_vm, shuts_down)
        self._revision = 0

    def _prepare_by_hand(self, overlay: Path) -> None:
        """Makes the config, the secrets, the settings and the roles, and boots nothing."""
        zone = self.zone

        # Edit the files here, and then `publish`.
        self.config = zone.scratch / "config"
        for source in paths.STARTER_CONFIG, overlay:
            shutil.copytree(source, self.config, dirs_exist_ok=True)

        host_key = zone.scratch / "host-key"
        run("ssh-keygen", "-q", "-ted25519", "-N", "", "-C", "", "-f", host_key)
        self.public_host_key = host_key.with_suffix(".pub").read_text().strip()
        self.secrets = {"hpc-host-key": host_key.read_text(), "hpc-munge": os.urandom(64).hex()}
        for name, text in self.secrets.items():
            self.cloud.add_secret(name, text.encode())
        self.cloud.set_project_attribute("enable-guest-attributes", "TRUE")
        self.set("runtime-config", "off")
        self.set("munge-secret", "hpc-munge/versions/1")
        self.set("ssh-host-key-secret", "hpc-host-key/versions/1")
        # The emulator reads these from docs/gcloud.md, and forbids all else.
        self.cloud.call("PUT", f"guide-roles/{NAME}")

    @abstractmethod
    def _ordered_vm(self, name: str, record: Any) -> V:
        """The machine for a VM that the controller has ordered."""

    def set(self, setting: str, value: str) -> None:
        self.cloud.set_project_attribute(f"{NAME}_mill-{setting}", value)

    def configure_slurm(self, **values: object) -> None:
        """Sets keys in the slurm.conf that `publish` packs."""
        file = self.config / "slurm.conf"
        kept = [line for line in file.read_text().splitlines() if line.split("=")[0] not in values]
        file.write_text("\n".join([*(f"{k}={v}" for k, v in values.items()), *kept, ""]))

    def publish(self, *flags: str, revision: str | None = None) -> str:
        """Packs `config` with the agent and puts it in metadata. Returns its revision."""
        self._revision += 1
        revision = revision or f"test-{self._revision}"
        pack = "config", "pack", self.config, "--revision", revision
        self.publish_raw(run(paths.AGENT, *pack, *flags))
        return revision

    def publish_raw(self, bundle: str) -> None:
        self.cloud.set_project_attribute(f"{NAME}_slurm_config", bundle)

    def waiter(self, path: str, count: int) -> Waiter:
        """With a role beyond the guide's. A VM signals it if `runtime-config` names the config."""
        for role in ROLES:
            grant = {
                "role": "roles/runtimeconfig.admin",
                "member": f"serviceAccount:{account(role)}",
            }
            self.cloud.call("POST", "grants", grant)
        self.cloud.call("PUT", f"configs/{RUNTIME_CONFIG}")
        return Waiter(self.cloud, RUNTIME_CONFIG, path, count)

    def _create(self, vm: V, settings: dict[str, str], **attributes: str) -> V:
        attributes["cluster"] = NAME
        attributes |= {f"mill-{key.replace('_', '-')}": value for key, value in settings.items()}
        role = next((role for role in ROLES if vm.name.startswith(f"{NAME}-{role}")), "compute")
        return self.vms.create(vm, {"attributes": attributes, "service_account": account(role)})

    def wake_nodes(self) -> list[V]:
        """Has Slurm create the two standard nodes, and returns while they boot."""
        names = ",".join(f"{NAME}-{node}" for node in NODES)
        self.control.run(f"scontrol update NodeName={names} State=POWER_UP")
        return self.nodes

    def vm(self, suffix: str) -> V:
        return self.vms[f"{NAME}-{suffix}"]

    @property
    def control(self) -> V:
        return self.vm("control")

    @property
    def login(self) -> V:
        return self.vm("login")

    @property
    def nodes(self) -> list[V]:
        return [self.vm(node) for node in NODES]

    @property
    def user(self) -> Login:
        """An ordinary user on the login node, in their home."""
        return self.login.login(guest.USER)

    def banner(self) -> str:
        return self.user.run("bash --login -ic true 2>/dev/null")

    def node_state(self, node: str) -> tuple[str, str]:
        """Slurm's short state, such as `idle` or `down~`, and its reason."""
        line = self.control.run(f"sinfo --noheader --Node --nodes={node} --format='%t %E'")
        state, _, reason = line.splitlines()[0].partition(" ")
        return state, reason

    def wait_for_node(self, node: str, pattern: str) -> str:
        """Waits until the node's short state matches, and returns its reason."""

        def matching() -> tuple[str, str] | None:
            seen = self.node_state(node)
            return seen if re.fullmatch(pattern, seen[0]) else None

        return until(f"{node} to be {pattern}", matching)[1]

    def submit(self, arguments: str) -> str:
        """Runs sbatch as the user, and returns the job's id."""
        return self.user.run(f"sbatch --parsable {arguments}").splitlines()[-1]

    def job_state(self, job: str) -> str:
        return self.control.run(f"squeue --noheader --states=all --jobs={job} --format=%T")

    def finish(self, job: str) -> str:
        """Waits for a job that must succeed, and returns the output file in the user's home."""
        active = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")
        until(f"job {job} to end", lambda: self.job_state(job) not in active)
        # Listing the folder renews what an NFS client remembers of it.
        output = self.user.run(f"ls >/dev/null; cat slurm-{job}.out")
        assert self.job_state(job) == "COMPLETED", output
        return output

    def leaks(self, vm: V) -> list[str]:
        """Which of the texts that an operator might read or pass on hold a key or a token."""
        texts = {
            "journal": vm.run("journalctl --output=export"),
            "console": (vm.logs / "console.log").read_text(errors="replace"),
            "report": vm.run(f"cat {REPORT}"),
            "bug report": vm.run("cd $(mktemp -d); mill-agent bug-report b.tgz; tar xzOf b.tgz"),
        }
        traces = [TOKEN_PREFIX]
        for secret in self.secrets.values():
            # An OpenSSH key's first line holds only its format.
            traces += [line for line in secret.splitlines() if len(line) >= 64][-3:]
            # As Secret Manager sends it.
            traces.append(guest.encode(secret)[-80:-8])
        for what, text in texts.items():
            assert "ready" in text, f"the {what} is incomplete"
        return [what for what, text in texts.items() if any(trace in text for trace in traces)]

    def close(self) -> None:
        self.vms.close()
        self.zone.close()
