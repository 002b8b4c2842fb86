"""Boots the agent, in a folder of its own, whenever the Compute API creates or starts a VM."""

import subprocess
import threading
from pathlib import Path

from harness import paths
from harness.cloud import Cloud
from harness.process import attempt, output_of, until

HARDWARE = "NodeName=x CPUs=4 SocketsPerBoard=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16000"
CONTROLLER = "hpc-control"
# `power` has no --root. No Slurm runs here, so it gets no PATH to find scontrol on.
IN_THE_VMS_FOLDERS = """
for folder in /run /var/lib; do mount --no-mtab --bind "$0$folder" $folder; done
SLURM_CONF=$0/etc/slurm/slurm.conf PATH=/nowhere exec "$@"
"""


class Machines:
    def __init__(self, cloud: Cloud, folder: Path) -> None:
        self._cloud, self._folder = cloud, folder
        self._boots: list[tuple[str, subprocess.CompletedProcess[str]]] = []
        self._seen, self._closing = 0, False
        (folder / "hardware").write_text(HARDWARE)
        self._thread = threading.Thread(target=self._follow_the_api)
        self._thread.start()

    def root(self, name: str) -> Path:
        return self._folder / f"{name}-{self._cloud.call('GET', f'vms/{name}')['id']}"

    def _run_as(self, name: str, *command: str | Path) -> subprocess.CompletedProcess[str]:
        address = (self._folder / f"{name}.address").read_text()
        variables = [f"GCE_METADATA_HOST={address}", f"MILL_API_ENDPOINT=http://{address}"]
        return attempt("env", *variables, *command)

    def power(self, verb: str, nodes: str) -> None:
        inside: list[str | Path] = [
            "unshare",
            "--mount",
            "sh",
            "-ec",
            IN_THE_VMS_FOLDERS,
            self.root(CONTROLLER),
        ]
        output_of(self._run_as(CONTROLLER, *inside, paths.AGENT, "power", verb, nodes), verb)

    def booted(self) -> list[str]:
        """The VMs that have booted since the last call. Each boot must have succeeded."""
        until("the boots", lambda: not self._cloud.call("GET", f"events?after={self._seen}"))
        boots, self._boots = self._boots, []
        for name, boot in boots:
            output_of(boot, f"the boot of {name}")
        return sorted(name for name, _ in boots)

    def _follow_the_api(self) -> None:
        port = self._cloud.address.split(":")[1]
        while not self._closing:
            for event in self._cloud.call("GET", f"events?after={self._seen}"):
                name = event["name"]
                # A GPU node would wait for its GPU.
                if event["event"] in ("created", "started") and "-l4-" not in name:
                    (self._folder / f"{name}.address").write_text(f"{event['loopback']}:{port}")
                    flags = f"--root={self.root(name)}", f"--hardware={self._folder}/hardware"
                    self._boots.append((name, self._run_as(name, paths.AGENT, "boot", *flags)))
                self._seen += 1

    def close(self) -> None:
        self._closing = True
        self._thread.join()
