"""What real sites get wrong beyond a node's line: plugins, scripts, topology and defaults."""

from case import NEIGHBOURS, RESUME_PROGRAM
from draft import Draft
from gres_twists import equip

SCRIPT = "#!/bin/sh\nexit 0\n"


def setting(draft: Draft, *choices: str) -> None:
    """Each choice is settings, with a space between them."""
    for pair in draft.rng.choice(choices).split():
        key, _, value = pair.partition("=")
        draft.settings[key] = value


def alike_neighbours(draft: Draft, more: str = "") -> None:
    keys = ("Sockets", "CoresPerSocket", "ThreadsPerCore", "RealMemory", "MemSpecLimit")
    words = [f" {key}={draft.keys[key]}" for key in keys if key in draft.keys]
    draft.neighbour_cpus = ("".join(words) + more,)


def plugin_name(draft: Draft) -> None:
    rng = draft.rng
    key, kind, name = rng.choice(
        [
            ("AcctGatherEnergyType", "acct_gather_energy", "rapl"),
            ("AcctGatherFilesystemType", "acct_gather_filesystem", "lustre"),
            ("BurstBufferType", "burst_buffer", "datawarp"),
            ("CliFilterPlugins", "cli_filter", "user_defaults"),
            ("JobAcctGatherType", "jobacct_gather", "linux"),
            ("JobCompType", "jobcomp", "none"),
            ("JobSubmitPlugins", "job_submit", "logging"),
            ("MCSPlugin", "mcs", "user"),
            ("PrEpPlugins", "prep", "script"),
            ("PriorityType", "priority", "multifactor"),
            ("ProctrackType", "proctrack", "pgid"),
            ("SchedulerType", "sched", "builtin"),
            ("SwitchType", "switch", "none"),
            ("TaskPlugin", "task", "none"),
            ("TopologyPlugin", "topology", rng.choice(["flat", "default", "none"])),
        ]
    )
    forms = ["{0}/{1}", "{0}/{1}", "{1}", "{0}/{1}s", "{0}/{2}", "{0}/none", "{0}/{1},{0}/zz", ""]
    draft.settings[key] = rng.choice(forms).format(kind, name, name.title())


def switches(draft: Draft) -> None:
    ours, theirs = f"SwitchName=a Nodes={draft.names}", f"SwitchName=b Nodes={NEIGHBOURS}"
    both = [ours, theirs]
    lines = draft.rng.choice(
        [
            [f"{ours},{NEIGHBOURS}"],
            [f"{ours},{NEIGHBOURS},unknown[1-2] LinkSpeed=100"],
            [*both, "SwitchName=top Switches=a,b"],
            ["SwitchName=top Switches=mid,b", "SwitchName=mid Switches=a", *both],
            both,
            [ours],
            [theirs],
            ["# filled in later"],
            [*both, "SwitchName=top"],
            [*both, "SwitchName=top Switches=a,c"],
            [*both, "SwitchName=top Switches=a,b Nodes=other1"],
            [*both, "SwitchName=x Switches=a,y", "SwitchName=y Switches=b,x"],
            [*both, "SwitchName=a Nodes=other1"],
            ["SwitchName=a Node=other1"],
            ["SwitchName=a Nodes=other[2-1]"],
        ]
    )
    draft.settings["TopologyPlugin"] = "topology/tree"
    setting(draft, *[""] * 6, "TopologyParam=TopoOptional", "SelectType=select/linear")
    draft.files["topology.conf"] = "".join(f"{line}\n" for line in lines)


def blocks(draft: Draft) -> None:
    ours, theirs = f"BlockName=a Nodes={draft.names}", f"BlockName=b Nodes={NEIGHBOURS}"
    lines = draft.rng.choice(
        [
            [ours, theirs],
            [theirs, ours],
            [ours],
            [theirs, "BlockName=a"],
            [],
            ["SwitchName=a Nodes=other1"],
        ]
    )
    lines += draft.rng.choice([[], ["BlockSizes=1"], ["BlockSizes=1,2,4"], ["BlockSizes=2,6"]])
    draft.settings["TopologyPlugin"] = "topology/block"
    draft.files["topology.conf"] = "".join(f"{line}\n" for line in lines)


def plugin_file(draft: Draft) -> None:
    def lua(*functions: str) -> str:
        return "".join(f"function slurm_{name}() return 0 end\n" for name in functions)

    rng = draft.rng
    cli = lua("cli_setup_defaults", "cli_pre_submit", "cli_post_submit")
    settings, file, text = rng.choice(
        [
            ("JobSubmitPlugins=lua", "job_submit.lua", lua("job_submit", "job_modify")),
            ("JobSubmitPlugins=logging,job_submit/lua", "job_submit.lua", lua("job_submit")),
            ("CliFilterPlugins=lua", "cli_filter.lua", cli),
            ("JobCompType=jobcomp/lua", "jobcomp.lua", lua("jobcomp_log_record")),
            ("BurstBufferType=burst_buffer/lua", "burst_buffer.lua", lua("bb_pools")),
            ("NodeFeaturesPlugins=helpers", "helpers.conf", "Feature=a Helper=/bin/true\n"),
            (
                "JobContainerType=job_container/tmpfs PrologFlags=Contain",
                "job_container.conf",
                "Base=/tmp\n",
            ),
            ("NodeFeaturesPlugins=helpers", "helpers.conf", rng.choice(["", "Features=a\n"])),
            ("BurstBufferType=burst_buffer/datawarp", "burst_buffer.conf", "Pool=a\n"),
            ("", "acct_gather.conf", "ProfileHDF5Dir=/tmp\n"),
        ]
    )
    setting(draft, settings)
    if rng.random() < 0.6:
        draft.files[file] = text


def lua_script(draft: Draft) -> None:
    submit, modify = (
        f"function slurm_job_{name}() return 0 end\n" for name in ("submit", "modify")
    )
    draft.settings["JobSubmitPlugins"] = "lua"
    draft.files["job_submit.lua"] = draft.rng.choice(
        [
            f"#!/usr/bin/lua\n--[[ end\n]] s = 'if\\''\n{submit}{modify}",
            f"{submit}slurm_job_modify = slurm_job_submit\n",
            f"{submit}{modify}".replace("\n", "\r\n"),
            f"\ufeff{submit}{modify}",
            f"{submit}-- {modify}",
            f"{submit}local {modify}",
            f"{submit}if true then {modify}",
            f"{submit}{modify}end\n",
            f"{submit}{modify}s = 'a\n",
        ]
    )


def disabled_cgroups(draft: Draft) -> None:
    draft.files["cgroup.conf"] = "CgroupPlugin=disabled\n"
    setting(draft, "", "TaskPlugin=task/cgroup", "JobAcctGatherType=jobacct_gather/cgroup")


def limits(draft: Draft) -> None:
    setting(
        draft,
        "MaxJobCount=0",
        "MaxStepCount=0",
        "PriorityDecayHalfLife=0",
        "PriorityDecayHalfLife=0 PriorityUsageResetPeriod=NONE",
        "PropagateResourceLimits=NONE",
        "PropagateResourceLimits=none",
        "PropagateResourceLimitsExcept=MEMLOCK,RLIMIT_AS",
        "PropagateResourceLimitsExcept=memlock",
    )


def script(draft: Draft) -> None:
    rng = draft.rng
    keys = ["Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld", "TaskProlog", "TaskEpilog"]
    key = rng.choice([*keys, "Prolog", "SrunProlog", "HealthCheckProgram", "JobCompLoc"])
    paths = ["/etc/slurm/bin/a.sh"] * 4 + [
        "/etc//slurm/./bin/a.sh",
        "/etc/slurm/bin/*.sh",
        "bin/a.sh",
    ]
    draft.settings[key] = rng.choice(paths)
    if key == "JobCompLoc":
        draft.settings["JobCompType"] = "jobcomp/script"
    if rng.random() < 0.8:
        draft.files["bin/a.sh"] = rng.choice(
            [SCRIPT] * 4 + ["exit 0\n", SCRIPT.replace("\n", "\r\n")]
        )
        draft.programs += ["bin/a.sh"] * (rng.random() < 0.7)


def tres_weights(draft: Draft) -> None:
    rng = draft.rng
    items = ["CPU=1.0", "cpu=2", "Mem=0.25G", "Node=1e1", "CPU=one", "CPU", "Mem=1X", "GRES/gpu=8"]
    weights = ",".join(rng.sample(items, rng.choice([1, 1, 2])))
    match rng.choice(["partition", "partition", "node", "priority"]):
        case "partition":
            draft.partition += f' TRESBillingWeights="{weights}"'
        case "node":
            draft.keys["TRESWeights"] = weights
        case _:
            draft.settings["PriorityWeightTRES"] = weights
            setting(draft, "", "PriorityType=priority/multifactor", "PriorityType=priority/basic")


def licenses(draft: Draft) -> None:
    items = ["solver", "a:4", "b=4", "c@db:2", "d:", "e:many", "f:2x", "g:-1", "h=x", "i:1.5", " j"]
    draft.settings["Licenses"] = draft.rng.choice(",;").join(draft.rng.sample(items, 2))


def gres_for_some_nodes(draft: Draft) -> None:
    rng = draft.rng
    draft.names, draft.host = "n[1-4]", f"n{rng.randint(1, 4)}"
    draft.name = draft.host
    equip(draft, 1, "gpu:1")
    covered = rng.choice(["n[1-2]", "n[1,3-4]", "n[2-4]", "n[1-4]", "n[01-04]"])
    draft.other_gres = [f"NodeName={covered} Name=gpu File=/dev/nvidia0"]


def device_spelling(draft: Draft) -> None:
    paths = [
        "/dev//nvidia0",
        "/dev/./nvidia0",
        "//dev/../dev/nvidia0",
        "/dev/nvidia0/",
        "nvidia0",
        '""',
    ]
    equip(draft, draft.rng.choice([0, 1, 1]), "gpu:1", f"Name=gpu File={draft.rng.choice(paths)}")


def default_memory(draft: Draft) -> None:
    rng, memory = draft.rng, draft.machine.memory_mib * 98 // 100
    if rng.random() < 0.3:
        draft.keys["MemSpecLimit"] = 256
    usable = memory - rng.choice([0, 256])
    key, amount = rng.choice(
        [("DefMemPerCPU", usable // draft.machine.cpus)] * 3
        + [("DefMemPerNode", usable), ("MaxMemPerNode", usable)]
    )
    pair = f"{key}={amount + rng.randint(-1, 1)}"
    if rng.random() < 0.5:
        draft.partition += f" {pair}"
    else:
        setting(draft, pair)
    setting(
        draft, "", *(f"SelectTypeParameters=CR_{r}" for r in ("Core", "Core_Memory", "CPU_Memory"))
    )
    alike_neighbours(draft)


def maximum_memory(draft: Draft) -> None:
    rng, memory = draft.rng, draft.machine.memory_mib * 98 // 100
    share = memory // draft.machine.cpus
    pairs = rng.choice(
        [
            f"MaxMemPerCPU={share + rng.choice([-1, 1])}",
            f"MaxMemPerNode={memory - rng.choice([0, 1])}",
            f"DefMemPerNode={memory // 2} MaxMemPerCPU={share // 2 + rng.choice([-1, 1])}",
            f"DefMemPerCPU={share // 2} MaxMemPerNode={rng.choice([share // 2 - 1, memory])}",
        ]
    )
    if rng.random() < 0.5:
        draft.partition += f" {pairs}"
    else:
        setting(draft, pairs)
    setting(draft, "", "SelectTypeParameters=CR_Core", "SelectTypeParameters=CR_CPU_Memory")
    alike_neighbours(draft)


def defaults_per_gpu(draft: Draft) -> None:
    rng = draft.rng
    equip(draft, 2, "gpu:2", "Name=gpu File=/dev/nvidia[0-1]")
    memory, cpus = draft.machine.memory_mib * 98 // 100, draft.machine.cpus
    key, amount = rng.choice([("DefMemPerGPU", memory // 2), ("DefCpuPerGPU", max(cpus // 2, 1))])
    pair = f"{key}={amount + rng.randint(0, 1)}"
    if rng.random() < 0.5:
        draft.partition += f" {pair}"
    else:
        setting(draft, pair)
    alike_neighbours(draft)


def power_saving(draft: Draft) -> None:
    rng = draft.rng
    match rng.choice(["time", "time", "absent", "program"]):
        case "time":
            del draft.settings["SuspendTime"]
            setting(draft, "", "", "SuspendTime=INFINITE", "SuspendTime=-1")
            draft.partition += rng.choice(["", " SuspendTime=600", " SuspendTime=INFINITE"])
            draft.before += rng.choice([[], ["PartitionName=DEFAULT SuspendTime=600"]])
        case "absent":
            del draft.settings[rng.choice(["ResumeProgram", "SuspendProgram"])]
        case _:
            draft.settings[rng.choice(["ResumeProgram", "SuspendProgram"])] = rng.choice(
                ["/etc/slurm/up.sh", "/etc/slurm/up.sh", "/etc/slurm/absent.sh", "up.sh"]
            )
            draft.files["up.sh"] = f'#!/bin/sh\nexec {RESUME_PROGRAM} "$@"\n'
            draft.programs += ["up.sh"] * (rng.random() < 0.6)


def partitions(draft: Draft) -> None:
    usual = draft.partition
    endings = ["State=DOWN", "State=INACTIVE", "MaxTime=0", "MinNodes=99", "ReqResv=YES", "QOS=low"]
    endings += ["MinNodes=2 MaxNodes=1", "MaxCPUsPerSocket=0"]
    draft.partition = draft.rng.choice(
        [
            "",
            "PartitionName=default Nodes={} Default=YES",
            "PartitionName=p Nodes={}",
            "PartitionName=p Default=YES",
            "PartitionName=DEFAULT Default=YES\nPartitionName=p Nodes={}",
            f"{usual}\nPartitionName=q Default=YES",
            f"{usual} State=DRAIN Alternate=q\nPartitionName=q Nodes=ALL",
            *(f"{usual} {ending}" for ending in endings),
        ]
    )


def beyond_the_image(draft: Draft) -> None:
    if draft.rng.random() < 0.3:
        lines = [
            "required boxes.so",
            "optional boxes.so",
            "required /usr/lib/boxes.so",
            "required spank_pbs.so",
        ]
        draft.files["spank/a.conf"] = draft.rng.choice(lines) + "\n"
        draft.files["plugstack.conf"] = draft.rng.choice(
            ["include spank/*.conf\n", "include /etc/slurm/spank/a.conf\n"]
        )
        return
    setting(
        draft,
        "AuthAltTypes=auth/jwt",
        "AcctGatherEnergyType=acct_gather_energy/ipmi",
        "AcctGatherProfileType=acct_gather_profile/hdf5",
        "FrontendName=door",
        "SlurmUser=nobodyhere",
        "SlurmdUser=nobodyhere",
        "StateSaveLocation=/srv/none/state",
        "StateSaveLocation=/srv/state",
        "StateSaveLocation=/etc/slurm/none/state",
        "SlurmdSpoolDir=/srv/none/%n",
        "SlurmdLogFile=/srv/none/log",
        "SlurmSchedLogFile=/srv/none/log",
        "JobCompType=jobcomp/filetxt JobCompLoc=/srv/none/jobs",
        "PluginDir=/srv/none",
        "PrologSlurmctld=/srv/none/before.sh",
    )


TWISTS = [
    *[plugin_name] * 3,
    *[switches] * 3,
    blocks,
    *[plugin_file] * 2,
    lua_script,
    disabled_cgroups,
    limits,
    *[script] * 3,
    tres_weights,
    licenses,
    gres_for_some_nodes,
    device_spelling,
    *[default_memory] * 2,
    maximum_memory,
    defaults_per_gpu,
    *[power_saving] * 2,
    *[partitions] * 2,
    *[beyond_the_image] * 3,
]
