"""A cluster as gcloud made it by the guide of an earlier release: `released-writes.jsonl`.

To record it again: tests/guide/run --script tests/guide/released.py
"""

import base64
import json
import re
import tempfile
from contextlib import closing
from pathlib import Path

from harness import paths
from harness.cloud import Cloud
from harness.process import run
from project import build_images, call_api, empty_project
from reader import Reader

RELEASE = "5d4e9c4"
RECORDING = Path(__file__).with_name("released-writes.jsonl")


def record(home: Path) -> None:
    guide = run("git", "-C", paths.REPO, "show", f"{RELEASE}:docs/guide.md")
    guide = re.sub("^on login .*", "", guide.replace("my-project", "example-lab"), flags=re.M)
    blocks = re.findall(r"^```sh\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL)
    with closing(empty_project()) as cloud, closing(Reader(cloud, home)) as reader:
        (home / "checkout/examples").unlink()
        reader.type(f"git -C {paths.REPO} archive {RELEASE} examples | tar -x")
        reader.unread = [block for block in blocks if "runtimeconfig" not in block]
        reader.follow("MEMBER=")
        requests = cloud.call("GET", "requests")
    with RECORDING.open("w") as file:
        for request in requests:
            if request["method"] != "GET" and not re.search(":get|:query|/wait", request["path"]):
                body = json.loads(request["body"].replace(cloud.address, "emulator"))
                if "payload" in body:
                    body["payload"] = {}
                print(json.dumps({"path": request["path"], "body": body}), file=file)


def replay(cloud: Cloud, secrets: dict[str, bytes]) -> None:
    """The recording holds no keys, and its etags are those of its day."""
    build_images(cloud)
    for line in RECORDING.read_text().splitlines():
        path, body = json.loads(line).values()
        body.get("policy", {}).pop("etag", None)
        if "fingerprint" in body:
            project = call_api(cloud, "GET", "/compute/v1/projects/example-lab")
            body["fingerprint"] = project["commonInstanceMetadata"]["fingerprint"]
        if secret := re.search(r"secrets/(.*):addVersion", path):
            body["payload"]["data"] = base64.b64encode(secrets[secret[1]]).decode()
        call_api(cloud, "POST", path, body)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
