"""What is asked, of Slurm and of the agent alike, and what comes back."""

from dataclasses import dataclass, field, replace

VERSIONS = ("22.05", "24.11", "26.05")
# Stands for the node's own line in the files of a case.
NODE_LINE = "@NODE_LINE@"
# Declared in every case, as cloud nodes that are powered down.
NEIGHBOURS = "other[1-2]"
# A path that the image has. Here the program only logs its argument.
RESUME_PROGRAM = "/usr/local/sbin/slurm_suspend.sh"


@dataclass(frozen=True)
class Machine:
    sockets: int
    cores: int
    threads: int
    memory_mib: int
    tmp_mib: int
    gpus: int

    @property
    def cpus(self) -> int:
        return self.sockets * self.cores * self.threads

    def as_slurmd_prints_it(self) -> str:
        gres = f" Gres=gpu:tesla_t4:{self.gpus}" if self.gpus else ""
        return (
            f"NodeName=any CPUs={self.cpus} Boards=1 SocketsPerBoard={self.sockets}"
            f" CoresPerSocket={self.cores} ThreadsPerCore={self.threads}"
            f" RealMemory={self.memory_mib} TmpDisk={self.tmp_mib}{gres}\nUpTime=0-00:01:00\n"
        )


@dataclass(frozen=True)
class Case:
    host: str
    machine: Machine
    templates: dict[str, str]
    node_line: str
    # The lines of gres.conf that apply to this node, and those that don't.
    own_gres: list[str]
    other_gres: list[str]
    # Whether every fault is on lines that a suggestion replaces.
    is_fixable: bool
    twists: list[str] = field(default_factory=list)
    # The files that have a run bit.
    programs: tuple[str, ...] = ()
    # False where the bare chroot or the node's state stands in a job's way.
    takes_jobs: bool = True

    def files(self) -> dict[str, str]:
        files = {
            name: text.replace(NODE_LINE, self.node_line) for name, text in self.templates.items()
        }
        if self.own_gres or self.other_gres:
            files["gres.conf"] = "".join(f"{line}\n" for line in self.other_gres + self.own_gres)
        return files

    def fixed(self, slurm_conf: str, gres_conf: str | None) -> "Case":
        own_gres = self.own_gres if gres_conf is None else gres_conf.splitlines()
        return replace(self, node_line=slurm_conf, own_gres=own_gres)


@dataclass(frozen=True)
class Answer:
    slurm: str
    reason: str | None = None
    # The NodeName that the host registered as.
    node: str | None = None
    log: str = field(default="", compare=False)
    # How the first job failed: empty if all ran, and None if none was tried.
    job_failure: str | None = field(default=None, compare=False)
