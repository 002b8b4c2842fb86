"""A filer that stops answering holds up its own folders, and nothing else."""

import pytest
from harness.process import until


@pytest.fixture(scope="module", autouse=True)
def frozen_filer(cluster):
    for vm in cluster.control, cluster.login:
        vm.run("ls /home /mill")
    cluster.filer.qmp("stop")
    try:
        # The homes really are out of reach, and what the clients knew of them has expired.
        assert cluster.login.run("timeout -sKILL 4 stat -f /home/. || echo $?") == "137"
        yield
    finally:
        cluster.filer.qmp("cont")
    cluster.user.run("touch back")


def test_services_start(cluster):
    cluster.control.run("systemctl start mill-agent-recover")
    cluster.login.run("systemctl restart slurmconf mill-agent-watch systemd-hostnamed")


def test_no_service_has_a_sandbox_that_waits_for_the_filer(cluster):
    on_demand = "mill-agent-recover systemd-hostnamed systemd-localed systemd-timedated"
    units = cluster.control.run(
        "active=$(systemctl list-units --type=service --state=active --plain --no-legend)\n"
        f"systemctl show -p Id,ProtectHome,ProtectSystem {on_demand} $(cut -d' ' -f1 <<<$active)"
    ).split("\n\n")
    assert any("Id=systemd-networkd.service" in unit for unit in units)
    assert [unit for unit in units if "ProtectHome=no" not in unit or "=strict" in unit] == []


def test_administrator_logs_in_and_is_told(cluster):
    admin = cluster.login.login("mill-admin")
    assert admin.run("sudo -n id -u; sinfo --version").startswith("0\nslurm")

    def banner():
        return admin.run("bash --login -ic true 2>/dev/null")

    until("the banner", lambda: "is not ready: a file server is down" in banner())
    assert "/home is shared by all machines, from hpc-filer, which is down" in banner()
