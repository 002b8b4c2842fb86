"""A correct config for a random machine, which twists then spoil, and its spelling as files."""

from dataclasses import dataclass, field
from random import Random

from case import NEIGHBOURS, NODE_LINE, RESUME_PROGRAM, Case, Machine

# What the daemons need in order to run in a bare chroot.
BASE = {
    "ClusterName": "Lab",
    "SlurmctldHost": "localhost",
    "SlurmUser": "root",
    "AuthType": "auth/none",
    "CredType": "cred/none",
    "MpiDefault": "none",
    "MailProg": "/bin/true",
    "StateSaveLocation": "/var/spool/ctl",
    "SlurmdSpoolDir": "/var/spool/d",
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/none",
    "SelectType": "select/cons_tres",
    "SuspendProgram": "/bin/true",
    "ResumeProgram": RESUME_PROGRAM,
    "SuspendTime": "600",
    "PrivateData": "cloud",
    "GresTypes": "gpu,cuda,gcecpu,scratch",
}
# Host lists, each with a name in it.
NAMES = [
    ("n1", "n1"),
    ("n[1-4]", "n3"),
    ("n[08-11]", "n09"),
    ("n[8-011]", "n10"),
    ("n[001-003,7]", "n7"),
    ("n1[0-2]", "n11"),
    ("a,n[1-2],b", "b"),
    ("r[1-2]n[01-03]", "r2n02"),
    ("r[1-2]c[3-4]n[5-6]", "r2c3n6"),
    ("xc-node-c2-[1-12]", "xc-node-c2-12"),
]
Keys = dict[str, str | int]


@dataclass
class Draft:
    rng: Random
    machine: Machine
    names: str
    host: str
    # The NodeName of the host.
    name: str
    keys: Keys = field(default_factory=dict)
    defaults: list[Keys] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=lambda: dict(BASE))
    # Written as they are: after the node's keys, before the node lines, and after them.
    suffix: str = ""
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    partition_nodes: str = "ALL"
    # With `{}` for the nodes.
    partition: str = "PartitionName=p Nodes={} Default=YES"
    own_gres: list[str] = field(default_factory=list)
    other_gres: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    programs: list[str] = field(default_factory=list)
    takes_jobs: bool = True
    prefix: str = ""
    is_fixable: bool = True
    # A neighbour with one CPU stops the controller on any shared gres.conf line with Cores.
    neighbour_cpus: tuple[str, ...] = ("", " CPUs=128", " CPUs=128")


def correct(rng: Random) -> Draft:
    machine = Machine(
        sockets=rng.choice([1, 1, 2, 4]),
        cores=rng.choice([1, 2, 2, 3, 4, 8, 15]),
        threads=rng.choice([1, 2, 2]),
        memory_mib=rng.choice([3683, 5970, 16041, 128827, rng.randrange(1000, 900_000)]),
        tmp_mib=rng.randrange(100, 20_000),
        gpus=0,
    )
    names, host = rng.choice(NAMES)
    draft = Draft(rng, machine, names, host, host)
    draft.keys = {
        "Sockets": machine.sockets,
        "CoresPerSocket": machine.cores,
        "ThreadsPerCore": machine.threads,
        "RealMemory": machine.memory_mib * 98 // 100,
    }
    extras: Keys = {"State": "CLOUD", "Weight": 10, "Feature": "fast,big"}
    draft.keys |= {key: value for key, value in extras.items() if rng.random() < 0.4}
    return draft


def spell(draft: Draft, twists: list[str]) -> Case:
    rng, files = draft.rng, dict(draft.files)
    newline = rng.choice(["\n", "\n", "\n", "\r\n"])
    keys, defaults = dict(draft.keys), list(draft.defaults)
    for key in [key for key in keys if key not in ("NodeHostname", "NodeAddr")]:
        if rng.random() < 0.15:
            defaults.insert(rng.randint(0, len(defaults)), {key: keys.pop(key)})

    def record(head: str, pairs: Keys) -> str:
        gaps = [" "] * 12 + ["\t", "   ", f" \\{newline}  ", f" \\ # more{newline} "]
        words = [spell_pair(rng, key, value) for key, value in pairs.items()]
        rng.shuffle(words)
        return spell_pair(rng, "NodeName", head) + "".join(rng.choice(gaps) + w for w in words)

    nodes = [record(rng.choice(["DEFAULT", "default"]), pairs) for pairs in defaults]
    nodes.append(NODE_LINE + rng.choice(["", "", " # ours", "#ours \\"]))
    if rng.random() < 0.3:
        nodes.append("NodeName=DEFAULT RealMemory=9999999 CPUs=999 # too late to matter")
    if rng.random() < 0.25:
        name, path = rng.choice(
            [
                ("nodes.conf", "nodes.conf"),
                ("nodes.conf", "/etc/slurm/nodes.conf"),
                ("lab.conf", "%c.conf"),
                ("more/nodes.conf", "./more/nodes.conf"),
            ]
        )
        cut = rng.randrange(len(nodes))
        files[name] = "".join(line + newline for line in nodes[cut:])
        nodes[cut:] = [f"{rng.choice(['Include', 'include', 'INCLUDE '])} {path}"]

    lines = [
        *(spell_pair(rng, key, value) for key, value in draft.settings.items()),
        rng.choice(["", "# Nodes", "   ", "#NodeName=n1 CPUs=999"]),
        f"NodeName={NEIGHBOURS} State=CLOUD" + rng.choice(draft.neighbour_cpus),
        *draft.before,
        *nodes,
        *draft.after,
        draft.partition.format(draft.partition_nodes),
    ]
    files["slurm.conf"] = draft.prefix + newline.join(lines) + rng.choice([newline, ""])
    line = record(draft.names, keys) + draft.suffix
    return Case(
        draft.host,
        draft.machine,
        files,
        line,
        draft.own_gres,
        draft.other_gres,
        draft.is_fixable,
        twists,
        tuple(draft.programs),
        draft.takes_jobs,
    )


def spell_pair(rng: Random, key: str, value: str | int) -> str:
    text = str(value)
    if isinstance(value, int):
        text = rng.choice([text] * 12 + [hex(value), f"0{value:o}", f"+{value}"])
    if " " in text or not text or rng.random() < 0.05:
        text = f'"{text}"'
    key = rng.choice([key] * 6 + [key.lower(), key.upper()])
    return key + rng.choice(["="] * 20 + [" = ", "= "]) + text
