"""The emulator, and the controls of it that tests use most. tests/emulator lists them all."""

import json
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from . import paths
from .network import HOST
from .process import end, spawn, until

ADDRESS = f"{HOST}:8080"


class Cloud:
    def __init__(self, logs: Path) -> None:
        log = logs / "emulator.log"
        self._http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._process = spawn(paths.EMULATOR, "--listen", ADDRESS, log=log)
        until("the emulator", lambda: "listening on" in log.read_text(), 30, every=0.05)

    def call(self, method: str, path: str, body: object = b"") -> Any:
        """Sends text and bytes as they are, and anything else as JSON."""
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        request = urllib.request.Request(f"http://{ADDRESS}/_emulator/{path}", body, method=method)
        try:
            with self._http.open(request, timeout=60) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{method} {path}: {error.read()!r}") from error

    def set_project_attribute(self, key: str, value: str) -> None:
        self.call("PUT", f"project/attributes/{key}", value)

    def add_secret(self, name: str, data: bytes) -> None:
        self.call("POST", f"secrets/{name}", data)

    def guest_attributes(self, vm: str) -> dict[str, str]:
        return dict(self.call("GET", f"vms/{vm}/guest-attributes"))

    def close(self) -> None:
        end(self._process)


class Waiter:
    """A Runtime Configurator waiter for `count` machines whose `waiter-path` is `path`."""

    def __init__(self, cloud: Cloud, config: str, path: str, count: int) -> None:
        self._cloud, self._config, self._path = cloud, f"configs/{config}", path
        terms = {"success": [f"/{path}/success", count], "failure": [f"/{path}/failure", 1]}
        cloud.call("PUT", f"{self._config}/waiters/{path}", terms | {"timeout_s": 3600})

    def state(self) -> str:
        return str(self._cloud.call("GET", f"{self._config}/waiters/{self._path}"))

    def outcome(self) -> str:
        """Waits for `succeeded`, `failed` or `timed_out`."""
        until(f"the waiter on {self._path}", lambda: self.state() != "pending")
        return self.state()

    def variables(self) -> dict[str, str]:
        """What it counts, by `success/VM` and `failure/VM`."""
        prefix = f"{self._path}/"
        return {
            name.removeprefix(prefix): text
            for name, text in self._cloud.call("GET", f"{self._config}/variables").items()
            if name.startswith(prefix)
        }
