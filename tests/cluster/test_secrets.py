"""No key and no token is in anything that an operator might read or pass on."""

import pytest
from lab import guest
from lab.vm import REPORT

TOKEN_PREFIX = "ya29."


def traces(secret):
    """Pieces of a secret as it is stored, and as Secret Manager sends it."""
    lines = [line for line in secret.splitlines() if len(line) >= 64]
    # An OpenSSH key's first line holds only its format.
    return [*lines[-3:], guest.encode(secret)[-80:-8]]


@pytest.mark.parametrize("name", ["filer", "control", "login", "node-std-1"])
def test_logs_and_reports_hold_no_secret(cluster, name):
    vm = cluster.vm(name)
    texts = {
        "journal": vm.run("journalctl --output=export"),
        "console": (vm.logs / "serial.log").read_text(errors="replace"),
        "report": vm.run(f"cat {REPORT}"),
        "bug report": vm.run("cd $(mktemp -d); mill-agent bug-report bug.tgz; tar xzOf bug.tgz"),
    }
    forbidden = [TOKEN_PREFIX, *(t for secret in cluster.secrets.values() for t in traces(secret))]
    for what, text in texts.items():
        assert "ready" in text, f"the {what} is incomplete"
        assert [trace for trace in forbidden if trace in text] == [], what
