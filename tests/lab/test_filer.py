"""The filer keeps what is its own, and touches nothing else."""

import hashlib
import os

import pytest
from harness.process import run, until
from lab.machine import Disk, Machine

MIB = 256


def test_the_file_system_follows_a_disk_that_grows_in_use(cluster):
    filer, size = cluster.filer, "df --output=size /srv/mill | tail -1"
    before = int(filer.run(size))
    # This comes before the disk is moved to NVMe, which QEMU can't resize in use.
    filer.qmp("block_resize", device="filer", size=2 * cluster.data_disk.path.stat().st_size)
    until("the file system to grow", lambda: int(filer.run(size)) > 1.9 * before)
    cluster.nodes[0].run("date >/mill/data/after-growing")


def test_data_survives_a_new_boot_disk_a_smaller_machine_and_a_larger_disk(cluster):
    filer, node = cluster.filer, cluster.nodes[0]
    size, threads = "df --output=size /srv/mill | tail -1", "cat /proc/fs/nfsd/threads"
    digest = node.run("head -c1M /dev/urandom | tee /mill/data/kept | sha256sum")
    cluster.user.run("echo 'from before' >letter; sync letter")
    size_before, threads_before = int(filer.run(size)), int(filer.run(threads))

    filer.stop()
    filer.replace_boot_disk()
    os.truncate(cluster.data_disk.path, 2 * cluster.data_disk.path.stat().st_size)
    cluster.data_disk.interface = "NVME"
    filer.machine.cores, filer.machine.memory_mib = 1, 768
    filer.start()
    filer.wait_until_ready()

    assert int(filer.run(size)) > 1.9 * size_before
    assert int(filer.run(threads)) < threads_before
    assert cluster.user.run("sha256sum </mill/data/kept") == digest
    assert cluster.user.run("cat letter") == "from before"
    node.run("echo more >>/mill/data/kept")


def checksum(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def populate(path, label):
    """Formats the disk as BurrMill does, with a file on it."""
    files = path.with_suffix(".files")
    for folder in "data", "etc", "home":
        (files / "burrmill" / folder).mkdir(parents=True, exist_ok=True)
    (files / "burrmill/data/thesis").write_text("years of work\n")
    run("chown", "-R", "60004:60000", files / "burrmill")
    run("mkfs.ext4", "-qF", "-b4096", "-g8192", "-Enodiscard", "-L", label, "-d", files, path)


def another_file_system(path):
    run("mkfs.vfat", path)


def another_label(path):
    populate(path, "backups")


def partition_table(path):
    run("sfdisk", "--quiet", path, stdin="label: gpt\n,\n")


def zeroed_head(path):
    populate(path, "BURRMILL_FILER")
    with path.open("r+b") as file:
        file.write(bytes(16 << 20))


def start_early(cluster):
    path = cluster.blank_disk("foreign", MIB)
    another_file_system(path)
    machine = Machine(memory_mib=768, disks=[Disk("filer", path)])
    cluster.create("filer2", machine)


@pytest.fixture(scope="module")
def spare_filer(cluster):
    """Returns a function that fills a second filer's disk, and runs its agent again."""
    vm = cluster.vm("filer2")
    vm.wait_for_phase("failed")

    def run_with(fill):
        vm.run("systemctl stop mill-agent-boot")
        path = cluster.blank_disk("foreign", MIB)
        fill(path)
        before = checksum(path)
        vm.run("blockdev --flushbufs /dev/sda")
        status = vm.rerun_agent()
        vm.run("sync")
        return vm, status, checksum(path) == before

    yield run_with
    cluster.vms.delete(vm.name)


@pytest.mark.parametrize("fill", [another_file_system, another_label, partition_table, zeroed_head])
def test_foreign_disk_is_refused_untouched(spare_filer, fill):
    vm, status, unchanged = spare_filer(fill)
    assert status["phase"] == "failed"
    assert unchanged
    assert "disk" in until("a signal", lambda: vm.signal("nfsd")).removeprefix("FAILED: ")
    assert vm.attempt("mountpoint -q /srv/mill || systemctl is-active nfs-server").returncode != 0


def test_burrmill_disk_is_adopted_and_exported_only_while_mounted(spare_filer):
    vm, status, _ = spare_filer(lambda path: populate(path, "BURRMILL_FILER"))
    assert status["phase"] == "ready"
    vm.run(f"mount -t nfs4 {vm.address}:/mill/burrmill /mnt")
    assert vm.run("cat /mnt/data/thesis; umount /mnt") == "years of work"
    vm.run("systemctl stop srv-mill.mount")
    assert vm.attempt(f"timeout 20 mount -t nfs4 {vm.address}:/mill/burrmill /mnt").returncode != 0
