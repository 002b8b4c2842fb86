"""Runs real slurmctld and slurmd on pretended hardware. The caller provides fresh namespaces."""

import contextlib
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from case import RESUME_PROGRAM, Answer, Case
from jobs import first_failure

TIMEOUT_S = 60
NVIDIA_MAJOR = 195


def sh(*words: str | Path) -> None:
    subprocess.run(words, check=True)


def bring_up_loopback() -> None:
    sh("ip", "link", "set", "lo", "up")
    # getaddrinfo wants some address besides 127.0.0.1 before the daemons can bind.
    sh("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")


class Slurm:
    """One version, in a scratch overlay on its root file system."""

    def __init__(self, cache: Path, version: str, scratch: Path) -> None:
        self.version = version
        self.root, upper, work = (scratch / version / name for name in ("root", "upper", "work"))
        for folder in (self.root, upper, work):
            folder.mkdir(parents=True)
        layers = f"lowerdir={cache / version},upperdir={upper},workdir={work}"
        sh("mount", "-t", "overlay", "root", "-o", layers, self.root)
        sh("mount", "-t", "proc", "proc", self.root / "proc")
        sh("mount", "-t", "sysfs", "-o", "ro", "sysfs", self.root / "sys")
        sh("mount", "-t", "tmpfs", "tmp", self.root / "tmp")
        shutil.copy(cache / "pretend.so", self.root)
        script = {RESUME_PROGRAM.lstrip("/"): '#!/bin/sh\necho "$1" >>/resume.log\n'}
        write_files(self.root, script, tuple(script))
        (self.root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
        (self.root / "etc/group").write_text("root:x:0:\n")
        (self.root / "etc/nsswitch.conf").write_text("hosts: files\npasswd: files\ngroup: files\n")

    def ask(self, case: Case, resume_timeout_s: int | None = None) -> Answer:
        """Starts both daemons. Given a time for the ResumeProgram to be run, it tries jobs too."""
        self.install(case)
        machine = case.machine
        hardware = {
            "HWLOC_SYNTHETIC": f"package:{machine.sockets} core:{machine.cores}"
            f" pu:{machine.threads}",
            "PRETEND_MEMORY_MIB": str(machine.memory_mib),
        }
        with self.process(["/usr/sbin/slurmctld", "-D", "-i"], {}) as controller:
            for _ in self.moments():
                if controller.poll() is not None:
                    return self._died("slurmctld")
                if "Running as primary controller" in self.log("slurmctld"):
                    break
            with self.process(["/usr/sbin/slurmd", "-D"], hardware) as slurmd:
                for _ in self.moments():
                    for name, daemon in (("slurmctld", controller), ("slurmd", slurmd)):
                        if daemon.poll() is not None:
                            return self._died(name)
                    if "slurmd started on" in self.log("slurmd") and (found := self._registered()):
                        if resume_timeout_s and found.slurm == "accepts" and found.node:
                            failure = first_failure(self, found.node, resume_timeout_s)
                            return replace(found, job_failure=failure)
                        return found
        raise AssertionError("moments ends by raising")

    def run_agent(self, agent: str, *words: str) -> str:
        """Runs the agent on this root file system, as on a node."""
        if not (self.root / "mill-agent").exists():
            (self.root / "mill-agent").touch()
            sh("mount", "--bind", agent, self.root / "mill-agent")
        done = subprocess.run(
            ["/mill-agent", *words], preexec_fn=self._enter, stdout=subprocess.PIPE
        )
        return done.stdout.decode()

    def plugins(self) -> set[str]:
        """The files' names, such as `select_linear`."""
        return {file.stem for file in self.root.glob("usr/lib/*/slurm-wlm/*.so")}

    def install(self, case: Case) -> None:
        for name in ("etc/slurm", "var/spool/ctl", "var/spool/d"):
            shutil.rmtree(self.root / name, ignore_errors=True)
            (self.root / name).mkdir(parents=True)
        shutil.rmtree(self.root / "srv", ignore_errors=True)
        (self.root / "srv").mkdir()
        files = case.files()
        plugin = "cgroup/v1" if self.version == "22.05" else "disabled"
        files["cgroup.conf"] = f"CgroupPlugin={plugin}\n" + files.get("cgroup.conf", "")
        write_files(self.root / "etc/slurm", files, case.programs)
        for leftover in (*self.root.glob("*.log"), *self.root.glob("run/*.pid")):
            leftover.unlink()

        socket.sethostname(case.host)
        (self.root / "etc/hosts").write_text(f"127.0.0.1 localhost {case.host}\n")
        sh("mount", "-o", f"remount,size={case.machine.tmp_mib}m", self.root / "tmp")
        for device in (self.root / "dev").glob("nvidia*"):
            device.unlink()
        for minor in range(case.machine.gpus):
            os.mknod(
                self.root / f"dev/nvidia{minor}", stat.S_IFCHR, os.makedev(NVIDIA_MAJOR, minor)
            )

    @contextlib.contextmanager
    def process(self, words: list[str], env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
        with (self.root / f"{Path(words[0]).name}.log").open("wb") as log:
            daemon = subprocess.Popen(
                words,
                env={"LD_PRELOAD": "/pretend.so", **env},
                preexec_fn=self._enter,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield daemon
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()
            # This process is the namespace's init, so the daemon's orphans end up here.
            with contextlib.suppress(ChildProcessError):
                while True:
                    os.waitpid(-daemon.pid, 0)

    def _enter(self) -> None:
        os.chroot(self.root)
        os.chdir("/")

    def moments(self, timeout_s: int = TIMEOUT_S) -> Iterator[None]:
        start = time.monotonic()
        while (waited := time.monotonic() - start) < timeout_s:
            time.sleep(0.01 + waited / 10)
            yield
        raise TimeoutError(f"Slurm gave no answer:\n{self.log('slurmctld')}{self.log('slurmd')}")

    def log(self, name: str) -> str:
        file = self.root / f"{name}.log"
        return file.read_text(errors="replace") if file.exists() else ""

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        """Runs one of Slurm's client commands."""
        command = [f"/usr/bin/{words[0]}", *words[1:]]
        return subprocess.run(
            command, env={}, preexec_fn=self._enter, capture_output=True, text=True
        )

    def _died(self, name: str) -> Answer:
        lines = [line for line in self.log(name).splitlines() if re.search("error|fatal", line)]
        return Answer("will-not-start", log="\n".join(lines[-4:]))

    def _registered(self) -> Answer | None:
        shown = self.run("scontrol", "--all", "--future", "show", "node")
        for record in shown.stdout.split("\n\n"):
            if name := re.match(r"NodeName=(\S+).*SlurmdStartTime=\d", record, re.DOTALL):
                if "INVALID_REG" not in record:
                    return Answer("accepts", node=name[1])
                reason = re.search(r"Reason=(.*?)( \[\w+@[^]]*\])?$", record, re.MULTILINE)
                return Answer("drains", reason[1] if reason else None, name[1])
        return None


def write_files(folder: Path, files: dict[str, str], programs: tuple[str, ...]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
        (folder / name).chmod(0o755 if name in programs else 0o644)
