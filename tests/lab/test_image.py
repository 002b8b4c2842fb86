"""The image as Packer leaves it, read without booting it."""

import re

import pytest
from harness.process import run
from lab import paths


def debugfs(request):
    start = int(run("partx", "--noheadings", "--output=START", "--nr=1", paths.IMAGE)) * 512
    return run("debugfs", "-R", request, f"{paths.IMAGE}?offset={start}")


def listing(folder):
    """The sizes of a folder's plain files, and its other entries with no size."""
    rows = [line.split("/") for line in debugfs(f"ls -p {folder}").splitlines()]
    assert rows, f"{folder} is not in the image"
    return {row[5]: row[6] for row in rows if row[5] not in ("", ".", "..")}


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("/etc/ssh", "ssh_host_.*"),
        ("/etc/munge", ".*"),
        ("/etc/default", "mill-agent"),
        ("/home", ".*"),
        ("/root", r"\.ssh"),
        ("/var/lib/systemd", "random-seed|credential.secret"),
        ("/var/log/journal", ".*"),
    ],
)
def test_image_holds_no_secret_and_no_log(folder, forbidden):
    assert [name for name in listing(folder) if re.fullmatch(forbidden, name)] == []


def test_image_has_no_identity():
    files = listing("/etc")
    assert files["machine-id"] == "0"
    assert "hostname" not in files
