"""Two other ways to make a compute node, each given the files that the agent wrote."""

import base64
import io
import json
import tarfile
from pathlib import Path

from harness.process import run
from harness.vm import Vm
from lab import paths

_CONFIG = "etc/slurm etc/munge/munge.key etc/hostname etc/{profile.d,ld.so.conf.d}/mill-software.*"
_TIME = "run/systemd/timesyncd.conf.d"
_BOOT_ONLY = "run/systemd/system/*mount run/mill-agent/ssh etc/ssh/ssh_config.d/mill.conf"


class AgentsWork:
    """What the agent left on a node that is ready."""

    def __init__(self, node: Vm) -> None:
        self.name = node.name
        self.archive = node.run(f"cd /; tar -c {_CONFIG} {_TIME} {_BOOT_ONLY} | base64")
        self.mounts = node.status()["mounts"]


def set_up_debians_defaults(vm: Vm, work: AgentsWork) -> None:
    """Configures a VM of the base image by hand, and switches it off."""
    fstab = ["LABEL=BURRMILL_CNS /opt ext4 ro,noload,nosuid,nodev"]
    fstab += ["{source} {mountpoint} nfs {options}".format(**mount) for mount in work.mounts]
    vm.run("cat >>/etc/fstab", stdin="\n".join(fstab) + "\n")
    vm.run(
        f"base64 -d | tar -C / -x; cp -r /{_TIME} /etc/systemd/\n"
        "rm /etc/ssh/ssh_config.d/mill.conf; mkdir -p /mill\n"
        # Debian enables these, and image/base/build disables them for Packer's sake.
        "SYSTEMCTL_SKIP_SYSV=1 systemctl --no-reload enable "
        "autofs munge nfs-server slurmctld slurmd",
        stdin=work.archive,
    )
    vm.stop()


def seed_cloud_init(work: AgentsWork, scratch: Path) -> None:
    """Writes a NoCloud seed into the image that add-cloud-init made."""
    user_data = {
        "write_files": _files(work.archive),
        "runcmd": [
            "set -e",
            "systemctl start --no-block systemd-timesyncd",
            "systemctl start mill.automount home.automount opt.mount munge",
            "stat --file-system /mill/. /home/.",
            "systemctl start slurmd",
        ],
    }
    seed = {
        "meta-data": json.dumps({"instance-id": work.name, "local-hostname": work.name}),
        "user-data": "#cloud-config\n" + json.dumps(user_data),
    }
    image = paths.CLOUD_INIT_IMAGE
    start = int(run("partx", "--noheadings", "--output=START", "--nr=1", image)) * 512
    for name, text in seed.items():
        (scratch / name).write_text(text)
        requests = f"cd /var/lib/cloud/seed/nocloud\nwrite {scratch / name} {name}\n"
        run("debugfs", "-w", "-f-", f"{image}?offset={start}", stdin=requests)


def _files(archive: str) -> list[dict[str, str]]:
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(archive))) as tar:
        return [
            {
                "path": f"/{member.name}",
                "owner": f"{member.uname}:{member.gname}",
                "permissions": f"{member.mode:04o}",
                "encoding": "b64",
                "content": base64.b64encode(file.read()).decode(),
            }
            for member in tar
            if (file := tar.extractfile(member))
        ]
