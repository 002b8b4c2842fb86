"""Someone who follows the guide: one bash shell, aimed at the emulator."""

import os
import re
import subprocess
from pathlib import Path

from harness import paths
from harness.cloud import Cloud

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
PLACEHOLDERS = {"my-project": "example-lab", "BAD-IMAGE": "burrmill-compute-v2"}
ENDPOINTS = {
    "COMPUTE": "compute/v1/",
    "STORAGE": "storage/v1/",
    **dict.fromkeys(
        ["CLOUDRESOURCEMANAGER", "IAM", "OSLOGIN", "SECRETMANAGER", "SERVICEUSAGE"], ""
    ),
}
# `auth login` needs a browser. A failure within `$(...)`, `|` or `&&` must count too.
PRELUDE = """
gcloud() { [[ $1 == auth ]] || command gcloud "$@" || { echo "gcloud $*" >>~/failures; false; }; }
set -E
trap 'echo "$BASH_COMMAND" >>~/failures' ERR
"""


def blocks() -> list[str]:
    text = (REPOSITORY / "docs/gcloud.md").read_text()
    for placeholder, value in PLACEHOLDERS.items():
        text = text.replace(placeholder, value)
    return re.findall(r"^```sh\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


class Reader:
    def __init__(self, cloud: Cloud, home: Path) -> None:
        self.home, self.unread = home, blocks()
        checkout = home / "checkout"
        for folder in home / ".ssh", home / "bin", checkout / "target", checkout / "packaging":
            folder.mkdir(parents=True)
        (home / "bin/mill-agent").symlink_to(paths.AGENT)
        (checkout / "examples").symlink_to(REPOSITORY / "examples")
        (checkout / "packaging/build-deb").symlink_to("/bin/true")
        environment = {
            "HOME": str(home),
            "PATH": f"{HERE / 'stand-ins'}:{home / 'bin'}:{os.environ['PATH']}",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "1",
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
            "CLOUDSDK_CORE_DISABLE_PROMPTS": "1",
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "GCE_METADATA_IP": cloud.address,
            "GCE_METADATA_ROOT": cloud.address,
            **cloud.environment,
        }
        for api, path in ENDPOINTS.items():
            environment[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{api}"] = f"http://{cloud.address}/{path}"
        # In a new session there is no terminal, so ssh-keygen can't ask for a passphrase.
        self._shell = subprocess.Popen(
            ["bash"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=checkout,
            env=environment,
            start_new_session=True,
        )
        self.type(PRELUDE)
        self.log_in("owner@example.com")

    def log_in(self, email: str) -> None:
        self.type(f"export CLOUDSDK_CORE_ACCOUNT={email} CLOUDSDK_AUTH_ACCESS_TOKEN=user:{email}")

    def attempt(self, commands: str) -> tuple[str, str]:
        """Returns the commands that failed, and all output."""
        assert self._shell.stdin and self._shell.stdout
        (self.home / "commands").write_text(commands + "\ntrue\n")
        (self.home / "failures").write_text("")
        print("source ~/commands </dev/null >~/output 2>&1; echo", file=self._shell.stdin)
        self._shell.stdin.flush()
        assert self._shell.stdout.readline(), "the shell has ended"
        return (self.home / "failures").read_text(), (self.home / "output").read_text()

    def type(self, commands: str) -> str:
        failures, output = self.attempt(commands)
        assert not failures, f"these failed:\n{failures}\n{output}"
        return output

    def follow(self, last: str) -> str:
        """Runs the next blocks, up to and with the one that contains `last`."""
        count = 1 + next(index for index, block in enumerate(self.unread) if last in block)
        commands, self.unread = self.unread[:count], self.unread[count:]
        return self.type("".join(commands))

    def close(self) -> None:
        self._shell.communicate()
