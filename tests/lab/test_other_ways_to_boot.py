"""One more login node takes every path that the shared cluster doesn't."""

import time
from datetime import timedelta

import pytest
from harness import guest
from harness.process import run, until
from lab.machine import Disk, Machine

BURRMILL_DISK = {
    "etc/environment": (
        "export KALDI_ROOT=/opt/kaldi\n"
        "export PATH=/opt/kaldi/bin:${PATH-}\n"
        "export PATH=/opt/slurm/bin:${PATH-}\n"
    ),
    "etc/sysenvironment": "export MKL_ROOT=/opt/intel/mkl\nexport PATH=/opt/slurm/sbin:${PATH-}\n",
    "etc/ld.so.conf.d/kaldi.conf": "/opt/kaldi/lib\n",
    "etc/ld.so.conf.d/slurm.conf": "/opt/slurm/lib\n",
    "kaldi/bin/decode": "#!/bin/sh\necho decoded\n",
    "slurm/bin/sinfo": "#!/bin/sh\necho slurm 19.05.5\n",
    "slurm/sbin/slurmd": "#!/bin/sh\necho slurm 19.05.5\n",
}


def burrmill_software_disk(cluster):
    files = cluster.zone.scratch / "burrmill-software"
    for name, text in BURRMILL_DISK.items():
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        (files / name).write_text(text)
    for package in "kaldi", "slurm":
        library = files / package / f"lib/lib{package}-old.so.1"
        library.parent.mkdir()
        run("cc", "-shared", "-xc", "-", f"-Wl,-soname,{library.name}", "-o", library)
    run("chmod", "-R", "a+rx", files)
    disk = cluster.blank_disk("burrmill-software", 64)
    run("mkfs.ext4", "-q", "-L", "BURRMILL_CNS", "-d", files, disk)
    return Disk("cns", disk, read_only=True)


def start_early(cluster):
    disks = [burrmill_software_disk(cluster)]
    machine = Machine(uefi=True, disks=disks, clock_error=timedelta(hours=3))
    cluster.create("login2", machine, automount="autofs")


@pytest.fixture(scope="module")
def vm(cluster):
    vm = cluster.vm("login2")
    yield vm
    cluster.vms.delete(vm.name)


@pytest.fixture
def user(vm):
    vm.wait_until_ready()
    return vm.login(guest.USER)


def test_image_boots_through_its_own_bootloader_under_uefi(vm):
    vm.wait_until_ready()
    assert vm.run("test -d /sys/firmware/efi; cat /proc/cmdline").startswith("BOOT_IMAGE=/boot/")


def test_wrong_clock_is_set(vm):
    until("the clock to be set", lambda: abs(int(vm.run("date +%s")) - time.time()) < 60)


def test_autofs_daemon_serves_mill_and_homes(cluster, vm, user):
    assert vm.run("systemctl is-active autofs; test ! -e /run/systemd/system/mill.automount")
    user.run("echo one >/mill/data/autofs; echo two >autofs")
    files = f"/srv/mill/burrmill/data/autofs /srv/mill/home/{guest.USER}/autofs"
    assert cluster.filer.run(f"cat {files}") == "one\ntwo"


def test_burrmill_software_disk_works(vm, user):
    assert user.run("decode; echo $KALDI_ROOT $MKL_ROOT") == "decoded\n/opt/kaldi /opt/intel/mkl"
    assert "/opt/kaldi/lib/libkaldi-old.so.1" in vm.run("ldconfig -p")


def test_its_old_slurm_shadows_nothing_and_gets_a_warning(vm, user):
    assert user.run("sinfo --version").startswith("slurm-wlm 24.11")
    assert "libslurm-old" not in vm.run("ldconfig -p")
    assert "/opt/slurm" not in vm.run("systemd-run -qP printenv PATH")
    warnings = [f["message"] for f in vm.status()["findings"] if f["severity"] == "warning"]
    assert any("/opt/slurm" in message for message in warnings)
