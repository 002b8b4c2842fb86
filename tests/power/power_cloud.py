"""The emulator, with a controller in it."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

ADDRESS = "127.0.0.1:8080"
OURS = {"cluster": "qw", "cluster_role": "compute"}
SOFTWARE_IMAGE = "projects/example-lab/global/images/cns-v7"


def until(what: str, probe: Callable[[], T | None], timeout: float = 120) -> T:
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.25)
    return value


class Cloud:
    def __init__(self) -> None:
        command = [os.environ["MILL_EMULATOR"], "--listen", ADDRESS]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.process.stdout and self.process.stdout.readline()
        self._http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        attributes = {"cluster": "qw", "cns_disk": "qw-cns"}
        self.call("PUT", "vms/qw-control", {"ip": "127.0.0.1", "attributes": attributes})
        self.add_software_disk("pd-ssd")

    def call(self, method: str, path: str, body: object = "") -> Any:
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        request = urllib.request.Request(f"http://{ADDRESS}/_emulator/{path}", data, method=method)
        with self._http.open(request, timeout=60) as reply:
            return json.load(reply)

    def configure(self, **options: object) -> None:
        self.call("PATCH", "options", options)

    def set(self, **settings: str) -> None:
        for key, value in settings.items():
            self.call("PUT", f"project/attributes/qw_mill-{key.replace('_', '-')}", value)

    def add_software_disk(self, kind: str, image: str | None = SOFTWARE_IMAGE) -> None:
        self.call("PUT", "disks/qw-cns", {"type": kind, "size_gb": 20, "source_image": image})

    def add_vm(self, name: str, labels: dict[str, str] = OURS, age_s: int = 3600) -> str:
        """Returns its id."""
        self.call("PUT", f"vms/{name}", {"labels": labels})
        self.call("POST", f"vms/{name}/start?ago_s={age_s}")
        return self.id_of(name)

    def id_of(self, name: str) -> str:
        return str(self.call("GET", f"vms/{name}")["id"])

    def nodes(self) -> list[str]:
        return [name for name in self.call("GET", "vms") if name != "qw-control"]

    def fault(self, path: str, effect: object, **terms: object) -> int:
        return int(self.call("POST", "faults", {"path": path, "effect": effect, **terms}))

    def wait_for_hit(self, fault: int) -> None:
        until("a request to meet the fault", lambda: self.call("GET", f"faults/{fault}")["hits"])

    def requests(self, method: str, path: str) -> list[Any]:
        log = self.call("GET", "requests")
        return [entry for entry in log if entry["method"] == method and path in entry["path"]]

    def orders(self) -> list[Any]:
        """The body of each bulkInsert."""
        return [json.loads(entry["body"]) for entry in self.requests("POST", "bulkInsert")]
