"""A filer's data disk that grows in use. It is a loop device, and a container serves no NFS."""

import os
import re
from pathlib import Path

import pytest
from harness.process import run, until

MIB = 1 << 20
CAP_SYS_RESOURCE = 24
FAILS = "#!/bin/sh\necho 'resize2fs: no luck' >&2; exit 1\n"
SIZE = "df --output=size --block-size=1M /srv/mill | tail -1"


def may_resize_ext4():
    effective = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[0]
    return int(effective, 16) >> CAP_SYS_RESOURCE & 1


@pytest.fixture(scope="module")
def disk(project):
    image = project.zone.scratch / "data.raw"
    image.touch()
    os.truncate(image, 256 * MIB)
    run("mkfs.ext4", "-q", "-b4096", "-LBURRMILL_FILER", image)
    device = run("losetup", "--find", "--show", image).strip()
    # The kernel detaches it when its last user has gone.
    with open(device, "rb"):
        run("losetup", "--detach", device)
        yield image, device


@pytest.fixture(scope="module")
def filer(project, disk):
    vm = project.create("filer", join_timeout="1s")
    number = os.stat(disk[1]).st_rdev
    vm.run(f"""
        mkdir -p /dev/disk/by-id /srv/mill
        mknod {disk[1]} b {os.major(number)} {os.minor(number)}
        mount {disk[1]} /srv/mill
        ln -s {disk[1]} /dev/disk/by-id/google-filer
    """)
    assert "nfs" in vm.rerun_agent()["reason"].lower()
    # Its retries would grow the disk too.
    vm.run("systemctl stop mill-agent-boot")
    return vm


def resize(disk, mib):
    os.truncate(disk[0], mib * MIB)
    run("losetup", "--set-capacity", disk[1])


def warnings(filer):
    return filer.attempt("mill-agent status").stdout


def test_a_disk_that_is_not_filled_is_reported_until_it_is(filer, disk):
    tool = "/usr/local/sbin/resize2fs"
    filer.run(f"cat >{tool}; chmod +x {tool}", FAILS)
    resize(disk, 512)
    with filer.attribute("note", "a change of the metadata"):
        until("the warning", lambda: "no luck" in warnings(filer))
        resize(disk, 256)
    until("it to go", lambda: "no luck" not in warnings(filer))
    filer.run(f"rm {tool}")


@pytest.mark.skipif(not may_resize_ext4(), reason="resizing a mounted ext4 takes CAP_SYS_RESOURCE")
def test_the_file_system_follows_the_disk(filer, disk):
    resize(disk, 512)
    until("the file system to grow", lambda: int(filer.run(SIZE)) > 400)
