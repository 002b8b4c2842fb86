"""The guide's first job, with only the guide's roles, in a cloud as slow and strict as Google's."""

from harness.process import until


def test_a_job_runs_on_nodes_that_are_created_for_it_and_then_deleted(project):
    project.cloud.use_realistic_profile()
    project.start()
    assert "hpc-control: ready" in project.user.run("mill-agent wait hpc-control hpc-login")

    output = project.finish(project.submit("-N2 --wrap='srun hostname'"))
    assert sorted(output.splitlines()) == [node.name for node in project.nodes]

    project.control.run("scontrol update NodeName=hpc-node-std-[1-2] State=POWER_DOWN")
    machines = {"hpc-control", "hpc-login"}
    until("the nodes' VMs to go", lambda: set(project.cloud.call("GET", "vms")) == machines)
    assert project.cloud.denied() == {}
