"""`tests/lab/run shell`: a cluster to try by hand."""

import contextlib
import subprocess

from . import guest, paths
from .cluster import Cluster
from .lab import Lab

WELCOME = f"""
You are {guest.USER} on the login node. Try:

    sinfo
    sbatch -N2 --wait --wrap="srun hostname" && cat slurm-*.out
    module avail
    mill-agent status
    ssh mill-admin@hpc-control sudo journalctl -u mill-agent-boot

Logging out deletes the cluster. Logs are in {paths.LOGS}.
"""


def main() -> None:
    with contextlib.closing(Lab()) as lab:
        cluster = Cluster(lab)
        print("Booting five VMs, which takes a few minutes.", flush=True)
        try:
            for vm in cluster.create_all():
                vm.wait_until_ready()
                print(f"{vm.name} is ready at {vm.address}", flush=True)
            user = cluster.user
            user.run("umask 077; mkdir .ssh; cat >.ssh/id_ed25519", paths.SSH_KEY.read_text())
            print(WELCOME, flush=True)
            subprocess.run(user.ssh, check=False)
        finally:
            lab.save_logs()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
