"""The power programs when the runtime config fails, and what they hand to new nodes."""

import json
import stat

import pytest
from booting import acting_as, boot, bundle, root_of
from harness.process import until
from power_cluster import AGENT, SLURM_CONF, SLURM_USER

ONE, TWO = "qw-node-std-1", "qw-node-std-2"
CONFIG = "runtimeconfig-qw"
ELSEWHERE = "us-central1-f"
SAVED = "var/lib/mill-agent/runtime-config.json"
USER = 12345


def store(cloud, **settings):
    cloud.add_runtime_config()
    for key, value in settings.items():
        cloud.call("PUT", f"configs/{CONFIG}/variables/settings/{key.replace('_', '-')}", value)


def refuse(cloud, status):
    cloud.fault("/v1beta1/", {"status": {"status": status, "body": "no"}})


def attributes(cloud, vm):
    return cloud.call("GET", f"vms/{vm}")["vm"]["attributes"]


@pytest.mark.parametrize("status", [403, 404, 429])
@pytest.mark.parametrize("is_named", [False, True])
def test_saved_values_outlive_the_runtime_config(cluster, cloud, is_named, status):
    store(cloud, node_zone=ELSEWHERE)
    if is_named:
        cloud.set(runtime_config=CONFIG)
    cluster.start()
    cluster.recover()
    job = cluster.submit(ONE, "sleep 600")
    cluster.wait_for_job(job, "RUNNING")

    refuse(cloud, status)
    assert cluster.recover() == {}
    assert cluster.job(job) == "RUNNING"
    assert cluster.power("resume", TWO) == {"created": [TWO]}
    assert cloud.call("GET", f"vms/{TWO}")["vm"]["zone"] == ELSEWHERE
    done = cluster.attempt(AGENT, "power", "suspend", f"{ONE},{TWO}", user=SLURM_USER)
    assert (done.returncode, cloud.nodes()) == (0, [])
    assert "its last values stand" in done.stderr


def test_settings_that_were_never_read_stop_creation_and_not_deletion(cluster, cloud):
    store(cloud, node_zone=ELSEWHERE)
    cloud.set(runtime_config=CONFIG)
    cluster.power("resume", ONE)
    refuse(cloud, 403)
    assert CONFIG in cluster.agent("power", "resume", TWO, code=78)["error"]["message"]
    assert cluster.power("suspend", ONE) == {"deleted": [ONE]}


def test_no_bad_setting_stops_deletion(cluster, cloud):
    cluster.start(boot_vms=False)
    for name in ONE, TWO:
        cloud.add_vm(name)
    cloud.set(share="?", node_provisioning="spto", recover_backoff="soon", waiter_path="/")
    assert cluster.power("suspend", ONE) == {"deleted": [ONE]}
    assert [cluster.recover(), cluster.recover()] == [{"suspect": [TWO]}, {"delete-vm": [TWO]}]


def test_only_root_and_slurm_read_the_saved_values(cluster, cloud):
    store(cloud, node_metadata="token=hunter2")
    cluster.start(boot_vms=False)
    released = {"format": 1, "config": CONFIG, "variables": {"node-metadata": "token=older"}}
    saved = cluster.write(SAVED, json.dumps(released))
    for config, token in ("off", "older"), (CONFIG, "hunter2"):
        cloud.set(runtime_config=config)
        cluster.recover()
        file = saved.stat()
        assert (file.st_uid, file.st_gid, stat.S_IMODE(file.st_mode)) == (0, SLURM_USER, 0o640)
        assert token in saved.read_text()

    cloud.call("PUT", "project/attributes/qw_slurm_config", bundle(cluster))
    cloud.call("PUT", "project/attributes/enable-guest-attributes", "TRUE")
    cluster.write("run/mill-agent/status.json", json.dumps(boot(cluster, "qw-control")))
    for command in ["status"], ["banner"], ["wait", "qw-control"]:
        assert "hunter2" not in json.dumps(cluster.agent(*command, user=USER))


def test_a_new_node_has_its_controllers_values_while_the_config_is_throttled(cluster, cloud):
    store(cloud, share="big:/data", shared_home="true", node_metadata="k=v", node_tags="secret")
    cloud.call("PUT", "project/attributes/qw_slurm_config", bundle(cluster))
    cloud.grant("roles/runtimeconfig.admin", "compute")
    cluster.power("resume", ONE)
    cloud.fault("returnValues", {"status": {"status": 429, "body": "slow down"}})
    report = boot(cluster, ONE)
    assert [mount["source"] for mount in report["mounts"]] == ["big:/data", "qw-filer:/mill/home"]
    assert report["settings"]["share"]["source"] == "runtime-config"
    assert report["signals"]["waiter"] == "sent"
    assert "node-" not in attributes(cloud, ONE)["mill_inherited"]


@pytest.mark.parametrize("has_config", [False, True])
def test_a_boot_in_a_large_cluster_makes_no_call_to_runtime_configurator(
    cluster, cloud, has_config
):
    if has_config:
        store(cloud, shared_home="true")
    cloud.call("PUT", "project/attributes/qw_slurm_config", bundle(cluster))
    cluster.write("etc/slurm/slurm.conf", SLURM_CONF + "NodeName=qw-node-std-[4-4996]\n")
    cluster.power("resume", ONE)
    cloud.call("DELETE", "requests")
    assert len(boot(cluster, ONE)["mounts"]) == 1 + has_config
    with acting_as(cluster, ONE):
        cluster.start_daemon("watch", AGENT, "watch", root_of(ONE))
        until("watch to poll", lambda: len(cloud.requests("GET", "recursive=true&wait")) > 1)
        cloud.set(hook_timeout="soon")
        until("watch to see it", lambda: "soon" in str(cluster.agent("status", root_of(ONE))))
    assert [entry for entry in cloud.call("GET", "requests") if "v1beta1" in entry["path"]] == []


def test_a_crowd_takes_turns_at_the_waiter_of_a_named_config(cluster, cloud):
    store(cloud, shared_home="true")
    cloud.set(runtime_config=CONFIG)
    cluster.write("etc/slurm/slurm.conf", SLURM_CONF + "NodeName=qw-node-std-[4-4996]\n")
    cluster.power("resume", ONE)
    minutes = json.loads(attributes(cloud, ONE)["mill_inherited"])["signal_within_s"] / 60
    assert 5000 / minutes < 1200 / 2
