"""The emulator, with a controller in it that has the guide's roles and no more."""

import json
from typing import Any

from harness import cloud

PORT = 8080
ADDRESS = f"127.0.0.1:{PORT}"
OURS = {"cluster": "qw", "cluster_role": "compute"}
SOFTWARE_IMAGE = "projects/example-lab/global/images/cns-v7"


class Cloud(cloud.Cloud):
    def __init__(self) -> None:
        # Each VM has an address of its own on loopback, which is all that this network has.
        super().__init__(f"0.0.0.0:{PORT}")
        self.call("PUT", "guide-roles/qw")
        attributes = {"cluster": "qw", "cns_disk": "qw-cns"}
        self.call("PUT", "vms/qw-control", {"ip": "127.0.0.1", "attributes": attributes})
        self.add_software_disk("pd-ssd")

    def set(self, **settings: str) -> None:
        for key, value in settings.items():
            self.set_project_attribute(f"qw_mill-{key.replace('_', '-')}", value)

    def add_runtime_config(self, name: str = "runtimeconfig-qw") -> None:
        """With the role that a site adds to the guide's in order to use one."""
        self.call("PUT", f"configs/{name}")
        self.grant("roles/runtimeconfig.admin", "control")

    def grant(self, role: str, *machines: str) -> None:
        for machine in machines:
            member = f"serviceAccount:qw-{machine}@example-lab.iam.gserviceaccount.com"
            self.call("POST", "grants", {"role": role, "member": member})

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

    def orders(self) -> list[Any]:
        """The body of each bulkInsert."""
        return [json.loads(entry["body"]) for entry in self.requests("POST", "bulkInsert")]
