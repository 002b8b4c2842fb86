"""Tries every key and plugin name of a real Slurm against the agent's tables.

The names come from Slurm's binaries, so a key that the tables lack is found too.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from case import Case, Machine
from daemons import Slurm
from draft import BASE
from trial import Trial

from agent import alarms

Result = dict[str, object]
# The agent stops reading a file after 50 errors.
BATCH = 40
MAX_RESTARTS = 20
NO_SUCH_NAME = {"unknown-key", "unknown-plugin", "option-dropped"}


@dataclass(frozen=True, eq=False)
class Place:
    """Somewhere that keys can stand."""

    file: str
    # With `{}` for the key.
    line: str
    # The binary that holds the keys.
    library: str = "libslurmfull"
    settings: dict[str, str] = field(default_factory=dict)


CONTAINERS = {"JobContainerType": "job_container/tmpfs", "PrologFlags": "Contain"}
TREE, BLOCK = ({"TopologyPlugin": f"topology/{name}"} for name in ("tree", "block"))
HELPERS = {"NodeFeaturesPlugins": "helpers"}
DATAWARP = {"BurstBufferType": "burst_buffer/datawarp"}
PLACES = [
    Place("slurm.conf", "{}=1"),
    Place("slurm.conf", "NodeName=z {}=1"),
    Place("slurm.conf", "PartitionName=z {}=1"),
    Place("slurm.conf", "NodeSet=z {}=1"),
    Place("slurm.conf", "DownNodes=z {}=1"),
    Place("gres.conf", "{}=1"),
    Place("gres.conf", "Name=gpu {}=1"),
    Place("cgroup.conf", "{}=1"),
    Place("topology.conf", "SwitchName=z {}=1", "topology_tree", TREE),
    Place("topology.conf", "{}=1", "topology_block", BLOCK),
    Place("job_container.conf", "{}=1", "*_tmpfs", CONTAINERS),
    Place("job_container.conf", "BasePath=/srv {}=1", "*_tmpfs", CONTAINERS),
    Place("helpers.conf", "{}=1", "node_features_helpers", HELPERS),
    # Not its Feature lines: there Slurm stops at the first key that it doesn't know.
    Place("burst_buffer.conf", "{}=1", "burst_buffer_datawarp", DATAWARP),
]

# The key that names each kind of plugin. Slurm chooses the other kinds itself.
PLUGIN_KEYS = {
    "accounting_storage": "AccountingStorageType",
    "acct_gather_energy": "AcctGatherEnergyType",
    "acct_gather_filesystem": "AcctGatherFilesystemType",
    "acct_gather_interconnect": "AcctGatherInterconnectType",
    "acct_gather_profile": "AcctGatherProfileType",
    "auth": "AuthType",
    "burst_buffer": "BurstBufferType",
    "certgen": "CertgenType",
    "certmgr": "CertmgrType",
    "cgroup": "CgroupPlugin",
    "cli_filter": "CliFilterPlugins",
    "core_spec": "CoreSpecPlugin",
    "cred": "CredType",
    "ext_sensors": "ExtSensorsType",
    "hash": "HashPlugin",
    "http_parser": "HttpParserType",
    "job_container": "JobContainerType",
    "job_submit": "JobSubmitPlugins",
    "jobacct_gather": "JobAcctGatherType",
    "jobcomp": "JobCompType",
    "launch": "LaunchType",
    "mcs": "MCSPlugin",
    "metrics": "MetricsType",
    "mpi": "MpiDefault",
    "namespace": "NamespaceType",
    "node_features": "NodeFeaturesPlugins",
    "power": "PowerPlugin",
    "preempt": "PreemptType",
    "prep": "PrEpPlugins",
    "priority": "PriorityType",
    "proctrack": "ProctrackType",
    "route": "RoutePlugin",
    "sched": "SchedulerType",
    "select": "SelectType",
    "site_factor": "PrioritySiteFactorPlugin",
    "slurmctld": "SlurmctldPlugstack",
    "switch": "SwitchType",
    "task": "TaskPlugin",
    "tls": "TLSType",
    "topology": "TopologyPlugin",
    "url_parser": "UrlParserType",
}
UNNAMED = re.compile(
    r"(compress|data_parser|gpu|gres|http_auth|openapi|rest_auth|serializer|spank)_|lib"
)


def compare(trial: Trial, releases: list[Slurm]) -> Iterator[Result]:
    for place in PLACES:
        yield from compare_keys(trial, releases, place)
    own = trial.slurm.plugins()
    for file in sorted(set.union(*(release.plugins() for release in releases))):
        if not UNNAMED.match(file):
            complaint = about_plugin(trial, file, file in own)
            yield result(trial, "plugin names tried", 1, complaint)


def result(trial: Trial, what: str, count: int, complaint: str | None) -> Result:
    complaint = complaint and f"Slurm {trial.version}: {complaint}"
    return {"tally": {what: count}, "reason": None, "complaint": complaint}


def case_with(settings: dict[str, str], file: str = "slurm.conf", text: str = "") -> Case:
    lines = [f"{key}={value}" for key, value in (BASE | settings).items()]
    lines += ["NodeName=n1 State=CLOUD", "PartitionName=p Nodes=ALL Default=YES", ""]
    files = {"slurm.conf": "\n".join(lines)}
    files[file] = files.get(file, "") + text
    return Case("n1", Machine(1, 1, 1, 1000, 100, 0), files, "", [], [], False)


@functools.cache
def words_in(slurm: Slurm, library: str) -> set[str]:
    """What may be a key. The linker keeps `Prolog` only as the end of `TaskProlog`."""
    files = slurm.root.glob(f"usr/lib/*/slurm-wlm/{library}.so")
    words = {w.decode() for f in files for w in re.findall(rb"[A-Za-z0-9_]+(?=\0)", f.read_bytes())}
    ends = {word[start.start() :] for word in words for start in re.finditer("[A-Z]", word)}
    return {end.lower() for end in ends if len(end) > 2 and ("_" not in end or not end.isupper())}


def keys_of(slurm: Slurm, place: Place, words: frozenset[str]) -> set[str]:
    """Slurm's parser goes on after an error, and names each key that it doesn't know."""
    keys, rest = set(), [*sorted(words), "zzzz"]
    for _ in range(MAX_RESTARTS):
        text = "".join(place.line.format(word) + "\n" for word in rest)
        slurm.ask(case_with(place.settings, place.file, text))
        log = (slurm.log("slurmctld") + slurm.log("slurmd")).lower()
        unknown = set(re.findall(r"unrecognized key: (\w+)", log))
        # It does stop at some keys that it knows, so the rest is tried again.
        reached = max((at for at, word in enumerate(rest) if word in unknown), default=-1) + 2
        keys |= set(rest[:reached]) - unknown
        if not (rest := rest[reached:]):
            return keys
    raise RuntimeError(f"Slurm {slurm.version} doesn't read {place}")


def compare_keys(trial: Trial, releases: list[Slurm], place: Place) -> Iterator[Result]:
    if not words_in(trial.slurm, place.library):
        return
    words = frozenset(set.union(*(words_in(release, place.library) for release in releases)))
    keys = {
        release: keys_of(release, place, words)
        for release in releases
        if words_in(release, place.library)
    }
    own, everyones = keys[trial.slurm], sorted(set.union(*keys.values()))
    refused = set()
    for start in range(0, len(everyones), BATCH):
        batch = everyones[start : start + BATCH]
        case = case_with(
            place.settings, place.file, "".join(place.line.format(key) + "\n" for key in batch)
        )
        messages = [f["message"] for f in trial.agent.lint(case) if f["code"] in NO_SUCH_NAME]
        refused |= {key for key in batch if any(f"`{key}`" in message for message in messages)}
    wrong = [
        f"{'refuses' if key in own else 'takes'} {key}"
        for key in everyones
        if (key in own) == (key in refused)
    ]
    complaint = f"in {place.file}, at {place.line}, the agent {', '.join(wrong)}" if wrong else None
    yield result(trial, "keys tried", len(everyones), complaint)


def about_plugin(trial: Trial, file: str, is_installed: bool) -> str | None:
    kind = next((kind for kind in PLUGIN_KEYS if file.startswith(f"{kind}_")), None)
    if not kind:
        return f"{file} is a new kind of plugin"
    key, name = PLUGIN_KEYS[kind], file.removeprefix(f"{kind}_")
    value = name if kind == "mpi" else f"{kind}/{name}"
    in_cgroup_conf = case_with({}, "cgroup.conf", f"{key}={value}\n")
    case = in_cgroup_conf if kind == "cgroup" else case_with({key: value})
    found = alarms(trial.agent.lint(case))
    is_refused = bool(found & (NO_SUCH_NAME | {"not-in-image"}))
    if is_installed and "unknown-key" not in found:
        return f"the agent finds {found} for {key}={value}" if is_refused else None
    # Slurm ignores some names of other releases. Only srun loads an MPI plugin.
    if kind == "mpi":
        return None
    real = trial.slurm.ask(case).slurm
    is_same = (is_refused or "conflicting-settings" in found) == (real == "will-not-start")
    return None if is_same else f"for {key}={value}, Slurm {real}, and the agent finds {found}"
