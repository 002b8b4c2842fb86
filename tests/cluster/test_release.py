"""What release 5d4e9c4 printed and stored, where that takes Slurm. tests/release has the rest."""

import json
import time

import pytest
from harness import paths
from harness.process import until

STORED = paths.REPO / "tests/release/5d4e9c4/recover.json"


@pytest.fixture(scope="module")
def control(project):
    project.configure_slurm(SuspendTimeout=2)
    project.publish()
    project.cloud.configure(stock={"g2-standard-4": 0})
    vm = project.create("control")
    vm.wait_until_ready()
    vm.run("systemctl stop mill-agent-recover.timer")
    return vm


def answer(vm, words):
    done = vm.attempt(f"mill-agent {words} --json")
    return done.returncode, json.loads(done.stdout)


def test_resume_and_suspend(project, control):
    node = "hpc-node-std-2"

    def outcome(verb):
        code, printed = answer(control, f"power {verb} {node}")
        [result] = printed["results"]
        assert (code, result["nodes"], result["reason"]) == (0, [node], None)
        assert isinstance(printed["findings"], list)
        return result["outcome"]

    assert outcome("resume") == "created"
    assert project.vms[node].running
    assert outcome("suspend") == "deleted"
    until("the VM to go", lambda: node not in project.cloud.call("GET", "vms"))
    assert outcome("suspend") == "already-gone"


def test_smoke_test(control):
    code, printed = answer(control, "smoke-test --class l4")
    [row] = printed["classes"]
    assert set(row) >= {"node", "ready_after_s", "reason", "fix", "left_running"}
    assert (code, row["class"], row["verdict"]) == (1, "l4", "out-of-stock")


def test_recover_goes_on_from_its_stored_state(project, control):
    lost, failed = "hpc-node-std-1", "hpc-node-l4-2"
    project.cloud.call(
        "PUT", f"vms/{lost}", {"labels": {"cluster": "hpc", "cluster_role": "compute"}}
    )
    project.cloud.call("POST", f"vms/{lost}/start?ago_s=3600")
    control.run(f"scontrol update NodeName={failed} State=DOWN Reason='mill: out of stock'")
    # The stored file, moved to this VM and this hour.
    state = json.loads(STORED.read_text())
    state["suspects"] = [str(project.cloud.call("GET", f"vms/{lost}")["id"])]
    state["classes"]["l4"]["until"] = int(time.time()) + 3600
    control.run("install -Dm644 /dev/stdin /var/lib/mill-agent/recover.json", json.dumps(state))

    code, printed = answer(control, "power recover --dry-run")
    assert (code, printed["dry_run"]) == (0, True)
    steps = [(step["action"], step["nodes"], step["error"]) for step in printed["actions"]]
    assert ("delete-vm", [lost], None) in steps
    assert [step for step in steps if failed in step[1]] == [], "its class is paused"

    control.run("rm /var/lib/mill-agent/recover.json")
    fresh = answer(control, "power recover --dry-run")[1]["actions"]
    assert {step["action"] for step in fresh} >= {"suspect", "return"}
