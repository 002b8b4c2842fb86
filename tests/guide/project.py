"""A project in the emulator, and someone who runs `mill` on it."""

import json
import socket
import urllib.request
from pathlib import Path
from typing import Any

from harness import paths
from harness.cloud import Cloud
from harness.operator import Operator
from harness.process import run

USERS = "users: [alice@example.com]"
# What the guide says that the starter config needs.
QUOTAS = {"N2_CPUS": 34, "CPUS_ALL_REGIONS": 46, "NVIDIA_L4_GPUS": 2, "GPUS_ALL_REGIONS": 2}


def empty_project(**options: object) -> Cloud:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "start it with tests/guide/run"
    run("ip", "link", "set", "lo", "up")
    # Each VM has a loopback address of its own.
    cloud = Cloud("0.0.0.0:0")
    cloud.configure(strict=True, guest_window_ms=0, resource_quotas=QUOTAS, **options)
    return cloud


def build_images(cloud: Cloud) -> None:
    for family in "burrmill-compute", "burrmill-cns":
        cloud.call("PUT", f"images/{family}-v1", {"family": family})


def call_api(cloud: Cloud, method: str, path: str, body: object = None) -> Any:
    """As the project's owner. It waits for a Compute operation."""
    data = b"" if body is None else json.dumps(body).encode()
    headers = {"Authorization": "Bearer owner"}
    request = urllib.request.Request(f"http://{cloud.address}{path}", data, headers, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        found = json.load(reply)
    if found.get("kind") == "compute#operation" and found["status"] != "DONE":
        return call_api(cloud, "POST", found["selfLink"].partition(".com")[2] + "/wait")
    return found


class SampleOperator(Operator):
    """Has the sample cluster file, which is the guide's cluster."""

    def __init__(self, cloud: Cloud, home: Path) -> None:
        super().__init__(cloud, home)
        self._cloud = cloud
        self.write_file()

    def write_file(self, *more: str) -> None:
        sample = (paths.REPO / "examples/hpc.cluster.yaml").read_text()
        text = sample.replace("my-project", "example-lab") + "".join(f"{x}\n" for x in more)
        (self.folder / "hpc.cluster.yaml").write_text(text)

    def run(self, *arguments: str, code: int = 0) -> str:
        """Returns all its output."""
        done = self.attempt(*arguments)
        assert done.returncode == code
        return done.stderr + done.stdout

    def go_through_a_clusters_life(self) -> None:
        """It makes the changes that the guide makes, so that the two can be compared."""
        up = "up", "--yes", "--no-wait"
        self.write_file(USERS)
        self.run(*up, code=1)
        build_images(self._cloud)
        self.run(*up)
        for snapshots in "hourly", "weekly":
            data = f"data: {{size: 500GB, snapshots: {snapshots}}}"
            self.write_file(USERS, data, "filer: {high: e2-small}")
            self.run(*up)
        self.run("status", code=1)
        self.run("destroy", "--yes", "--delete-data")
