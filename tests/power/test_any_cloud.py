"""A node's whole life, with the guide's roles, however Google behaves where that is unconfirmed."""

import pytest
from booting import CONTROLLER, acting_as, boot, bundle, root_of
from harness.process import until
from power_cluster import AGENT, SLURM_CONF

ONE, TWO = "qw-node-std-1", "qw-node-std-2"
MUNGE_KEY = "a munge key that is long enough to use"
# Each is the opposite of the emulator's default.
VARIANTS = {
    "guest_throttle_status": 503,
    "guest_limit_counts_api_reads": True,
    "guest_attributes_forbidden": True,
    "guest_attributes_in_tree": True,
    "guest_put_echoes": True,
    "wait_on_missing_key": True,
    "empty_access_config": True,
    "runtime_config_enabled": False,
    "omit_empty_lists": False,
    "missing_secret_status": 403,
    "secret_name_has_number": False,
    "storage_media_headers": False,
    "bulk_refuses_up_front": True,
}
# The guide gives no access to Runtime Configurator, without which these would change nothing.
OF_RUNTIME_CONFIG = {"runtime_config_enabled", "omit_empty_lists"}


def set_up(cluster, cloud, option):
    cloud.call("POST", "profiles/realistic", {"seed": 1, "time_scale": 0.02 if option else 1})
    if option:
        assert cloud.call("GET", "options")[option] != VARIANTS[option]
        cloud.configure(**{option: VARIANTS[option]})
    if option in OF_RUNTIME_CONFIG:
        cloud.add_runtime_config()
        cloud.grant("roles/runtimeconfig.admin", "compute")
    if option == "guest_throttle_status":
        # Shorter limits than Google's would never be met.
        cloud.configure(guest_window_ms=60_000 * 50)
    cloud.grant("roles/storage.objectViewer", "control", "compute")
    conf = SLURM_CONF.replace("auth/none", "auth/munge")
    cloud.call("PUT", "objects/qw-config/bundle", bundle(cluster, conf))
    cloud.call("PUT", "project/attributes/qw_slurm_config", "gs://qw-config/bundle")
    cloud.call("PUT", "project/attributes/enable-guest-attributes", "TRUE")
    cloud.call("POST", "secrets/qw-munge", MUNGE_KEY)
    # The second secret doesn't exist.
    cloud.set(munge_secret="qw-munge", ssh_host_key_secret="qw-host-key")


def preempt(cluster, cloud, vm):
    cloud.call("PUT", f"vms/{vm}/metadata/maintenance-event", "null")
    with acting_as(cluster, vm):
        cluster.start_daemon("watch", AGENT, "watch", root_of(vm))
        until("watch to poll", lambda: len(cloud.requests("GET", "instance/preempted")) > 1)
        cloud.call("PUT", f"vms/{vm}/metadata/preempted", '"TRUE"')
        until("the withdrawal", lambda: not cluster.agent("status", root_of(vm))["signals"])
        cluster.stop("watch")


@pytest.mark.parametrize("option", [pytest.param(None, id="realistic"), *VARIANTS])
def test_a_node_is_created_boots_and_is_deleted(cluster, cloud, option):
    set_up(cluster, cloud, option)
    can_signal = option != "guest_attributes_forbidden"
    assert boot(cluster, CONTROLLER)["phase"] == "ready"
    cluster.start(boot_vms=False)

    assert cluster.power("resume", ONE) == {"created": [ONE]}
    report = boot(cluster, ONE)
    assert (cluster.root / "tmp" / ONE / "etc/munge/munge.key").read_text() == MUNGE_KEY
    assert "ssh-host-key" in [finding["code"] for finding in report["findings"]]
    assert report["signals"] == {
        "guest_attribute": "sent" if can_signal else "off",
        "waiter": "sent" if option == "omit_empty_lists" else "off",
    }
    assert cloud.call("GET", "stats")["quotas"].get("guest_attributes", {}).get("refused", 0) == 0
    if can_signal:
        assert cluster.agent("wait", ONE)["vms"][0]["phase"] == "ready"

    preempt(cluster, cloud, ONE)
    assert "oobe-service-ping/slurmd" not in cloud.call("GET", f"vms/{ONE}/guest-attributes")
    assert cluster.power("suspend", ONE) == {"deleted": [ONE]}

    cloud.add_vm(TWO)
    assert [cluster.recover(), cluster.recover()] == [{"suspect": [TWO]}, {"delete-vm": [TWO]}]
    until("its VM to go", lambda: not cloud.nodes())
