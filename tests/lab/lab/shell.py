"""`tests/lab/run shell`: a cluster to try by hand."""

import contextlib
import subprocess

from harness import guest
from harness.paths import SSH_KEY

from . import paths
from .cluster import LabCluster

WELCOME = f"""
You are {guest.USER} on the login node. Slurm creates a VM when a job needs one. Try:

    sinfo
    sbatch -N2 --wait --wrap="srun hostname" && cat slurm-*.out
    module avail
    mill-agent status
    ssh mill-admin@hpc-control sudo journalctl -u mill-agent-boot

Logging out deletes the cluster. Logs are in {paths.LOGS}.
"""


def main() -> None:
    with contextlib.closing(LabCluster()) as cluster:
        print("Booting three VMs, which takes a few minutes.", flush=True)
        try:
            for vm in cluster.create_filer(), cluster.create("control"), cluster.create("login"):
                vm.wait_until_ready()
                print(f"{vm.name} is ready at {vm.address}", flush=True)
            user = cluster.user
            user.run("umask 077; mkdir .ssh; cat >.ssh/id_ed25519", SSH_KEY.read_text())
            print(WELCOME, flush=True)
            subprocess.run(user.ssh, check=False)
        finally:
            cluster.vms.save_logs()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
