"""The guide's walk-through. Its user is known only through NSS, and has an id above 2^31."""

from harness import guest, paths
from harness.process import until

HOME = f"/home/{guest.USER}"


def test_wait_and_the_banner_say_that_the_cluster_is_ready(cluster):
    said = cluster.user.run("mill-agent wait hpc-filer hpc-control hpc-login")
    assert said.count(": ready") == 3
    until("the banner", lambda: "Cluster hpc is ready." in cluster.banner())
    assert "/mill is shared by all machines, from hpc-filer" in cluster.banner()


def test_mpi_job_runs_on_nodes_that_slurm_created(cluster):
    for file in (paths.REPO / "examples/hello-mpi").iterdir():
        cluster.user.run(f"cat >{file.name}", stdin=file.read_text())
    job = cluster.user.run(
        "module load openmpi; mpicc -o hello hello.c; sbatch --parsable hello.sbatch"
    )
    assert sorted(cluster.finish(job).splitlines()) == [
        "rank 0 of 2 on hpc-node-std-1",
        "rank 1 of 2 on hpc-node-std-2",
    ]
    ordered = "".join(order["body"] for order in cluster.cloud.requests("POST", "bulkInsert"))
    assert all(node.name in ordered for node in cluster.nodes)
    assert cluster.cloud.denied() == {}


def test_home_is_made_at_first_login_and_keeps_its_owner(cluster):
    assert cluster.user.run("pwd; test -f .profile") == HOME
    on_disk = cluster.filer.run(f"stat -c '%u:%g %a' /srv/mill{HOME}")
    assert on_disk == f"{guest.USER_ID}:{guest.USER_ID} 700"
    cluster.login.run(f"if grep -q {guest.USER} /etc/passwd; then exit 1; fi")


def test_jobs_have_the_user_and_the_software_on_every_node(cluster):
    job = cluster.submit("-N2 --wrap='srun sh -c \"echo \\$(id -u) \\$SITE_TOOLS \\$(whereami)\"'")
    assert sorted(cluster.finish(job).splitlines()) == [
        f"{guest.USER_ID} /opt/site-tools/1 job {job}, task {task}: {guest.USER}"
        f" on hpc-node-std-{task + 1} in {HOME}"
        for task in (0, 1)
    ]


def test_software_disk_is_read_only_and_known_to_services(cluster):
    node = cluster.nodes[0]
    assert "ro" in node.run("findmnt -no OPTIONS /opt").split(",")
    environment = node.run("tr '\\0' '\\n' </proc/$(pidof -s slurmd)/environ").splitlines()
    assert "SITE_TOOLS=/opt/site-tools/1" in environment
    status = cluster.user.run("mill-agent status")
    assert "openmpi" in status and "5.0.8" in status
