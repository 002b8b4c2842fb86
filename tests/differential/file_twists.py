"""Changes to the rest of the config, which Slurm may or may not put up with."""

from draft import Draft

LINES = [
    "SlurmdTimeot=30",
    "CacheGroups=0",
    "FastSchedule=1",
    "FastSchedule=2",
    "MaxBatchRequeue=3",
    "SchedulerAuth=x",
    "SlurmctldPlugstack=",
    "CoreSpecPlugin=core_spec/none",
    "AccountingStoreJobComment=YES",
    "AccountingStorageLoc=/x",
    "KillWait=10 MinJobAge=300",
    "KillWait=70000",
    "KillWait=1k",
    "MinJobAge=1k",
    "KillWait+=10",
    "KillWait 10",
    "DisableRootJobs=maybe",
    "DisableRootJobs=up",
    "RebootProgram=/bin/true now",
    'RebootProgram="/bin/true now"',
    'RebootProgram="/bin/true #1"',
    'RebootProgram="/bin/true \\#1"',
    "RealMemory=100",
    "SelectType=select/cons_res",
    "SelectType=select/linear",
    "SelectType=select/cons_tre",
    "SelectTypeParameters=CR_Core_Memory",
    "SelectTypeParameters=CR_Core,CR_Memory",
    "SelectTypeParameters=CR_Cores",
    "SelectTypeParameters=CR_Memory",
    "SelectTypeParameters=CR_CPU,CR_ONE_TASK_PER_CORE",
    "SelectType=select/linear\nMaxNodeCount=100",
    "SelectType=select/linear\nSelectTypeParameters=CR_Memory",
    "PreemptMode=REQUEUE",
    "PreemptType=preempt/partition_prio",
    "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND",
    "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG",
    "JobContainerType=job_container/tmpfs",
    "AccountingStorageType=accounting_storage/mysql",
    "AccountingStorageEnforce=none",
    "EnforcePartLimits=some",
    "TaskPluginParam=Sched",
    "TaskPluginParam=autobind=cores",
    "SelectType=select/linear\nSelectTypeParameters=CR_Core",
    "SelectType=cons_tres",
    "AuthType=none",
    "TaskPlugin=none",
    "SlurmctldHost=localhost",
    "SlurmctldPort=abc",
    "FirstJobId=0",
    "FastSchedule=01",
    "PartitionName=q OverSubscribe=maybe",
    "PartitionName=q OverSubscribe=FORCE:2",
    "NodeSet=s Nodes=zz\nPartitionName=q Nodes=s",
    "NodeSet=s Nodes=zz",
    "NodeName=z1 NodeHostname=z2 State=CLOUD\nNodeName=z2 NodeHostname=z3 State=CLOUD",
    "NodeName=z1 NodeHostname=other1 State=CLOUD",
    "NodeName=z[1-2] NodeHostname=y State=CLOUD",
    "TopologyPlugin=topology/tree",
    "JobAcctGatherType=jobacct_gather/proc",
    "AccountingStorageType=accounting_storage/filetxt",
    "AccountingStorageTRES=gres/gpu",
    "PrologFlags=X11",
    "SchedulerType=sched/wiki",
    "DebugFlags=Gres,NO_CONF_HASH",
    "DebugFlags=TimeCray",
    "SlurmdDebug=loud",
    "SlurmdDebug=3",
    "AccountingStorageEnforce=limitz",
    "PriorityMaxAge=7d",
    "PriorityMaxAge=7-0",
    "RoutePlugin=route/default",
    "TopologyPlugin=topology/none",
    "CommunicationParameters=NoAddrCache",
    "PartitionName=p",
    "PartitionName=q MaxTime=2h",
    "PartitionName=q MaxTime=1-12 State=OFF",
    "PartitionName=DEFAULT MaxTime=INFINITE",
    "NodeName=DEFAULT NodeAddr=x",
    "NodeName=ALL",
    "NodeName=other2",
    "NodeName=other02,other[3-4] State=CLOUD",
    "NodeName=z[1-2],z[2-3] State=CLOUD",
    "NodeName=z[3-1]",
    "NodeName=z[a-c]",
    "NodeName=z[1-2 State=CLOUD",
    "NodeName=z[1-99999999]",
    "NodeName=z[1-3] NodeAddr=y[1-2] State=CLOUD",
    "NodeName=z[1-2] Port=7001-7002 State=CLOUD",
    "NodeName=z1 Port=0",
    "NodeSet=other1 Nodes=other2",
    "NodeSet=s Nodes=other1\nNodeSet=s Nodes=other2",
    "NodeName=z1 State=CLOUD CPUs=1 CoresPerSocket=2",
    "\u00a0KillWait=10",
    "Include missing.conf",
    "Include *.conf",
    " Include /dev/null",
    "Include /dev/null",
    "Include slurm.conf",
]


def some_line(draft: Draft) -> None:
    draft.before.append(draft.rng.choice(LINES))
    draft.is_fixable = False


def garbled_node_line(draft: Draft) -> None:
    endings = [
        "Memory=100",
        "CPUs=two",
        "Weight=",
        "oops",
        "Feature=a b",
        "CPUs=65536",
        "Sockets:1",
    ]
    draft.suffix += " " + draft.rng.choice(endings)


def byte_order_mark(draft: Draft) -> None:
    draft.prefix = "\ufeff" + draft.rng.choice(["", "# Saved on Windows\n"])
    draft.is_fixable = False


def text_after_bracket(draft: Draft) -> None:
    draft.names, draft.host, draft.name = "n[1-3]-ib0", "n2-ib0", "n2-ib0"
    draft.keys.pop("NodeHostname", None)
    draft.is_fixable = False


def nested_include(draft: Draft) -> None:
    inner = draft.rng.choice(["inner.conf", "more/inner.conf"])
    draft.files |= {"more/outer.conf": "Include inner.conf\n", inner: "KillWait=10\n"}
    draft.before.append("Include more/outer.conf")
    draft.is_fixable = False


def partition_nodes(draft: Draft) -> None:
    draft.before.append("NodeSet=spare Nodes=other[1-2]")
    others = ["other[1-2]", "other[1-3]", "other01", "spare", "Other1", "ALL"]
    draft.partition_nodes = f"{draft.names},{draft.rng.choice(others)}"
    draft.is_fixable = False


def required_key_missing(draft: Draft) -> None:
    draft.settings.pop(draft.rng.choice(["ClusterName", "SlurmctldHost"]), None)
    draft.is_fixable = False


def cgroup_conf(draft: Draft) -> None:
    lines = [
        "TaskAffinity=no",
        "CgroupAutomount=no",
        "ConstrainKmemSpace=no",
        "ConstrainCores=no",
        "MaxSwapPercent=0",
        "AllowedRAMSpace=lots",
        "CgroupReleaseAgentDir=/x",
    ]
    draft.files["cgroup.conf"] = draft.rng.choice(lines) + "\n"
    draft.is_fixable = False


TWISTS = [
    *[some_line] * 5,
    garbled_node_line,
    byte_order_mark,
    text_after_bracket,
    nested_include,
    partition_nodes,
    required_key_missing,
    cgroup_conf,
]
