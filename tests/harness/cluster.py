"""A cluster as its operator would set it up: the starter config, secrets, settings and VMs."""

import os
import re
import shutil
from pathlib import Path

from . import guest, paths
from .cloud import Waiter
from .lab import Lab
from .machine import Disk, Machine
from .process import run, until
from .ssh import Login
from .vm import Vm

NAME = "hpc"
RUNTIME_CONFIG = f"runtimeconfig-{NAME}"
OVERLAY = Path(__file__).parent.parent / "config"


class Cluster:
    """Making one prepares the cloud. The methods that `create_all` calls then start the VMs."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.cloud = lab, lab.cloud
        self._revision = 0

        # Edit the files here, and then `publish`.
        self.config = lab.scratch / "config"
        for source in paths.STARTER_CONFIG, OVERLAY:
            shutil.copytree(source, self.config, dirs_exist_ok=True)
        self.publish()

        host_key = lab.scratch / "host-key"
        run("ssh-keygen", "-q", "-ted25519", "-N", "", "-C", "", "-f", host_key)
        self.public_host_key = host_key.with_suffix(".pub").read_text().strip()
        self.secrets = {"host-key": host_key.read_text(), "munge-key": os.urandom(64).hex()}
        for name, text in self.secrets.items():
            self.cloud.add_secret(name, text.encode())
        self.cloud.call("PUT", f"configs/{RUNTIME_CONFIG}")
        self.cloud.set_project_attribute("enable-guest-attributes", "TRUE")
        # The agent gives an unnamed one 2 s, which an emulated CPU can overrun.
        self.set("runtime-config", RUNTIME_CONFIG)
        self.set("munge-secret", "munge-key/versions/1")
        self.set("ssh-host-key-secret", "host-key")
        self.set("shared-home", "true")
        self.set("node-service-account", "node")

        self.data_disk = Disk("filer", lab.blank_disk("data", 1024))
        self.software_disk = Disk("cns", paths.SOFTWARE_DISK, read_only=True)

    def set(self, setting: str, value: str) -> None:
        self.cloud.set_project_attribute(f"{NAME}_mill-{setting}", value)

    def publish(self) -> str:
        """Packs `config` with the agent and puts it in metadata. Returns its revision."""
        self._revision += 1
        revision = f"lab-{self._revision}"
        self.publish_raw(run(paths.AGENT, "config", "pack", self.config, "--revision", revision))
        return revision

    def publish_raw(self, bundle: str) -> None:
        self.cloud.set_project_attribute(f"{NAME}_slurm_config", bundle)

    def waiter(self, path: str, count: int) -> Waiter:
        return Waiter(self.cloud, RUNTIME_CONFIG, path, count)

    def create(self, suffix: str, machine: Machine | None = None, **settings: str) -> Vm:
        """Starts the VM `hpc-SUFFIX`. Settings of its own are spelt like `join_timeout="1m"`."""
        machine = machine or Machine(disks=[self.software_disk])
        machine.attributes["cluster"] = NAME
        for setting, value in settings.items():
            machine.attributes[f"mill-{setting.replace('_', '-')}"] = value
        return self.lab.create(f"{NAME}-{suffix}", machine)

    def create_all_but_filer(self) -> list[Vm]:
        # On a slow host the filer may come later than ResumeTimeout allows.
        names = "control", "login", "node-std-1", "node-std-2"
        return [self.create(name, join_timeout="30m") for name in names]

    def create_filer(self) -> Vm:
        return self.create("filer", Machine(memory_mib=1536, cores=2, disks=[self.data_disk]))

    def create_all(self) -> list[Vm]:
        return [self.create_filer(), *self.create_all_but_filer()]

    def vm(self, suffix: str) -> Vm:
        return self.lab.vms[f"{NAME}-{suffix}"]

    @property
    def filer(self) -> Vm:
        return self.vm("filer")

    @property
    def control(self) -> Vm:
        return self.vm("control")

    @property
    def login(self) -> Vm:
        return self.vm("login")

    @property
    def nodes(self) -> list[Vm]:
        return [self.vm("node-std-1"), self.vm("node-std-2")]

    @property
    def user(self) -> Login:
        """An ordinary user on the login node, in their home."""
        return self.login.login(guest.USER)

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

        return until(f"{node} to be {pattern}", matching, every=3)[1]

    def submit(self, arguments: str) -> str:
        """Runs sbatch as the user, and returns the job's id."""
        return self.user.run(f"sbatch --parsable {arguments}").splitlines()[-1]

    def job_state(self, job: str) -> str:
        return self.control.run(f"squeue --noheader --states=all --jobs={job} --format=%T")

    def finish(self, job: str) -> str:
        """Waits for a job that must succeed, and returns the output file in the user's home."""
        active = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")
        until(f"job {job} to end", lambda: self.job_state(job) not in active, every=3)
        # Listing the folder renews what this NFS client remembers of it.
        output = self.user.run(f"ls >/dev/null; cat slurm-{job}.out")
        assert self.job_state(job) == "COMPLETED", output
        return output
