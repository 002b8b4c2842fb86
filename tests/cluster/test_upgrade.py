"""The guide's upgrade: new boot disks for the controller and the filer, and nothing is lost."""


def test_queue_and_homes_outlive_the_boot_disks(cluster):
    control, filer = cluster.control, cluster.filer
    control.run("scontrol update PartitionName=cpu State=DOWN")
    job = cluster.submit("--wrap='cat letter'")
    cluster.user.run("echo 'from before' >letter; sync letter")
    state = control.run(
        "systemctl stop mill-agent-watch mill-agent-boot slurmctld\n"
        "tar -C /var/lib/slurm -cz slurmctld | base64"
    )

    for vm in control, filer:
        vm.stop()
        vm.replace_boot_disk()
    filer.start()
    control.start(new_address=True)
    for vm in filer, control:
        vm.wait_until_ready()
    control.run(
        "systemctl stop mill-agent-recover.timer slurmctld\n"
        "base64 -d | tar -C /var/lib/slurm --recursive-unlink -xz\n"
        "systemctl start slurmctld",
        stdin=state,
    )

    assert cluster.finish(job) == "from before"
    # A new VM at a new address, and no warning.
    known = "ssh -oBatchMode=yes -oStrictHostKeyChecking=yes hpc-control true"
    assert "Permission denied (publickey)" in cluster.login.attempt(known).stderr
